#pragma once

#include "core/compute/items/item.hpp"

// The two halves of a projected gradient step on the dual of total variation (Chambolle 2004). D takes forward
// differences, which are 0 at the far border. The dual p has one image for each axis longer than 1, in order.
namespace volute::items {

/// p ← p + step · D image; then its spatial parts are brought into one ball, and its temporal part into another.
struct VariationAscend {
    static constexpr const char* stage = "total variation";
    Box box;
    View<const Value> image;
    View<Value> dual;
    float step;
    float spaceRadius;
    float timeRadius;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const Value here = at(image, place.index);
        std::array<Value, 4> parts{};
        std::size_t slot = place.index;
        VOLUTE_UNROLLED
        for (unsigned axis = 0; axis < 4; ++axis) {
            if (place.along[axis] + 1 < box[axis]) {
                parts[axis] = at(dual, slot) + (at(image, place.index + strideOf(box, axis)) - here) * step;
            }
            slot += box[axis] > 1 ? image.size : 0;
        }
        const float inSpace = intoBall(squared(parts[0]) + squared(parts[1]) + squared(parts[2]), spaceRadius);
        slot = place.index;
        VOLUTE_UNROLLED
        for (unsigned axis = 0; axis < 4; ++axis) {
            if (box[axis] > 1) {
                at(dual, slot) = parts[axis] * (axis < 3 ? inSpace : intoBall(squared(parts[3]), timeRadius));
                slot += image.size;
            }
        }
    }
};

/// image = given - Dᵀ p
struct VariationDescend {
    static constexpr const char* stage = "total variation";
    Box box;
    View<const Value> given;
    View<const Value> dual;
    View<Value> image;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        Value sum = at(given, place.index);
        std::size_t slot = place.index;
        VOLUTE_UNROLLED
        for (unsigned axis = 0; axis < 4; ++axis) {
            if (box[axis] > 1) {
                const Value ahead = place.along[axis] + 1 < box[axis] ? at(dual, slot) : Value{};
                sum = sum + ahead - (place.along[axis] > 0 ? at(dual, slot - strideOf(box, axis)) : Value{});
                slot += image.size;
            }
        }
        at(image, place.index) = sum;
    }
};

} // namespace volute::items
