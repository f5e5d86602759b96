#pragma once

#include "core/compute/items/item.hpp"

// The two halves of a projected gradient step on the dual of total variation (Chambolle 2004). D takes forward
// differences, which are 0 at the far border. The dual p has one image for each axis of space that is longer than 1,
// and then one for each axis of time.
namespace volute::items {

inline constexpr unsigned mostTimeAxes = 4;

/// The frames on either side of one frame, along one axis of time. A frame that has none names itself.
struct alignas(8) Adjacent {
    std::uint32_t next;
    std::uint32_t previous;
};

/// p ← p + step · D image; then its spatial parts are brought into one ball, and each temporal part into its own.
struct VariationAscend {
    static constexpr const char* stage = "total variation";
    Box box;
    /// [axis][frame]
    View<const Adjacent> frames;
    View<const Value> image;
    View<Value> dual;
    float step;
    float spaceRadius;
    std::array<float, mostTimeAxes> timeRadii;

    /// A run reads one place past its end.
    [[nodiscard]] VOLUTE_ITEM bool takesRun(const Place& place, std::size_t count) const {
        return place.index + count < image.size;
    }
    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        using Values = ValueIn<Memory>;
        const Values here = at(image, place.index);
        std::array<Values, 3> parts{};
        std::size_t slot = place.index;
        VOLUTE_UNROLLED
        for (unsigned axis = 0; axis < 3; ++axis) {
            if (place.along[axis] + 1 < box[axis]) {
                parts[axis] = at(dual, slot) + (at(image, place.index + strideOf(box, axis)) - here) * step;
            }
            slot += box[axis] > 1 ? image.size : 0;
        }
        parts[0] = beforeRowEnd(parts[0], box[0] - place.along[0]);
        const auto inSpace = intoBall(squared(parts[0]) + squared(parts[1]) + squared(parts[2]), spaceRadius);
        slot = place.index;
        VOLUTE_UNROLLED
        for (unsigned axis = 0; axis < 3; ++axis) {
            if (box[axis] > 1) {
                at(dual, slot) = parts[axis] * inSpace;
                slot += image.size;
            }
        }
        const std::size_t voxel = place.index - place.along[3] * strideOf(box, 3);
        VOLUTE_UNROLLED
        for (std::size_t axis = 0; axis < mostTimeAxes; ++axis) {
            if (axis * box[3] < frames.size) {
                const std::size_t next = at(frames, axis * box[3] + place.along[3]).next;
                const Values part = at(dual, slot) + (at(image, voxel + next * strideOf(box, 3)) - here) * step;
                at(dual, slot) = part * intoBall(squared(part), timeRadii[axis]);
                slot += image.size;
            }
        }
    }
};

/// image = given - Dᵀ p
struct VariationDescend {
    static constexpr const char* stage = "total variation";
    Box box;
    View<const Adjacent> frames;
    View<const Value> given;
    View<const Value> dual;
    View<Value> image;

    [[nodiscard]] VOLUTE_ITEM static bool takesRun(const Place& /*place*/, std::size_t /*count*/) { return true; }
    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        using Values = ValueIn<Memory>;
        Values sum = at(given, place.index);
        std::size_t slot = place.index;
        if (box[0] > 1) {
            const Values ahead = beforeRowEnd(at(dual, slot), box[0] - place.along[0]);
            sum = sum + ahead - (place.along[0] > 0 ? at(dual, slot - 1) : movedOn(ahead));
            slot += image.size;
        }
        VOLUTE_UNROLLED
        for (unsigned axis = 1; axis < 3; ++axis) {
            if (box[axis] > 1) {
                const Values ahead = place.along[axis] + 1 < box[axis] ? at(dual, slot) : Values{};
                sum = sum + ahead - (place.along[axis] > 0 ? at(dual, slot - strideOf(box, axis)) : Values{});
                slot += image.size;
            }
        }
        const std::uint32_t frame = place.along[3];
        for (std::size_t row = 0; row < frames.size; row += box[3], slot += image.size) {
            const Adjacent beside = at(frames, row + frame);
            const std::size_t behind = slot - frame * strideOf(box, 3) + beside.previous * strideOf(box, 3);
            sum = sum + (beside.next != frame ? at(dual, slot) : Values{}) -
                  (beside.previous != frame ? at(dual, behind) : Values{});
        }
        at(image, place.index) = sum;
    }
};

} // namespace volute::items
