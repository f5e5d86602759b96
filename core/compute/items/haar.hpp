#pragma once

#include "core/compute/items/item.hpp"

// One level of the undecimated Haar transform on the first `Axes` axes, with periodic borders. Every place is the
// first corner of a cell whose 2^Axes corners lie `step` apart. Its coefficients are their signed means.
namespace volute::items {

template <unsigned Axes> struct HaarCell {
    static constexpr unsigned corners = 1U << Axes;

    /// The indices of the cell's corners; or, going back, of the cells that have this place as each corner.
    VOLUTE_ITEM static std::array<std::size_t, corners> indices(const Place& place, const Box& box, const Box& step,
                                                                bool back) {
        std::array<std::size_t, corners> found;
        found[0] = place.index;
        VOLUTE_UNROLLED
        for (unsigned axis = 0; axis < Axes; ++axis) {
            const std::size_t ahead = back ? box[axis] - step[axis] : step[axis];
            const std::size_t wrap = place.along[axis] + ahead >= box[axis] ? box[axis] : 0;
            const std::size_t jump = (ahead - wrap) * strideOf(box, axis); // modulo 2^64
            VOLUTE_UNROLLED
            for (unsigned corner = 0; corner < 1U << axis; ++corner) {
                found[corner + (1U << axis)] = found[corner] + jump;
            }
        }
        return found;
    }

    /// Whether a run lies on one side of the x from which neighbours wrap round.
    VOLUTE_ITEM static bool wrapsAlike(const Place& place, std::size_t count, std::size_t border) {
        return place.along[0] >= border || place.along[0] + count <= border;
    }

    /// Sums and differences along every axis. Done twice, it multiplies by `corners`.
    template <class Values> VOLUTE_ITEM static void butterflies(std::array<Values, corners>& values) {
        VOLUTE_UNROLLED
        for (unsigned axis = 0; axis < Axes; ++axis) {
            VOLUTE_UNROLLED
            for (unsigned corner = 0; corner < corners; ++corner) {
                if (const unsigned other = corner | 1U << axis; other != corner) {
                    const Values first = values[corner];
                    values[corner] = first + values[other];
                    values[other] = first - values[other];
                }
            }
        }
    }
};

/// The next level's approximation: each cell's mean.
template <unsigned Axes> struct HaarSmooth {
    static constexpr const char* stage = "the wavelet transform";
    Box box;
    Box step;
    View<const Value> fine;
    View<Value> coarse;

    [[nodiscard]] VOLUTE_ITEM bool takesRun(const Place& place, std::size_t count) const {
        return HaarCell<Axes>::wrapsAlike(place, count, box[0] - step[0]);
    }
    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const auto corners = HaarCell<Axes>::indices(place, box, step, false);
        ValueIn<Memory> sum{};
        VOLUTE_UNROLLED
        for (unsigned corner = 0; corner < HaarCell<Axes>::corners; ++corner) {
            sum = sum + at(fine, corners[corner]);
        }
        at(coarse, place.index) = sum * (1.0F / HaarCell<Axes>::corners);
    }
};

/// Soft-thresholds each cell's details, takes its mean from the coarser level, and stores the corners that result.
template <unsigned Axes> struct HaarShrink {
    static constexpr const char* stage = "wavelet thresholding";
    Box box;
    Box step;
    View<const Value> fine;
    View<const Value> coarse;
    View<Value> cells; ///< [corner][place]
    float threshold;

    [[nodiscard]] VOLUTE_ITEM bool takesRun(const Place& place, std::size_t count) const {
        return HaarCell<Axes>::wrapsAlike(place, count, box[0] - step[0]);
    }
    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        using Cell = HaarCell<Axes>;
        const auto corners = Cell::indices(place, box, step, false);
        std::array<ValueIn<Memory>, Cell::corners> values;
        VOLUTE_UNROLLED
        for (unsigned corner = 0; corner < Cell::corners; ++corner) {
            values[corner] = at(fine, corners[corner]) * (1.0F / Cell::corners);
        }
        Cell::butterflies(values);
        values[0] = at(coarse, place.index);
        VOLUTE_UNROLLED
        for (unsigned band = 1; band < Cell::corners; ++band) {
            values[band] = values[band] * (1 - intoBall(squared(values[band]), threshold));
        }
        Cell::butterflies(values);
        VOLUTE_UNROLLED
        for (unsigned corner = 0; corner < Cell::corners; ++corner) {
            at(cells, corner * fine.size + place.index) = values[corner];
        }
    }
};

/// Each place becomes the mean of what the cells that share it made of it.
template <unsigned Axes> struct HaarGather {
    static constexpr const char* stage = "the inverse wavelet transform";
    Box box;
    Box step;
    View<const Value> cells;
    View<Value> fine;

    [[nodiscard]] VOLUTE_ITEM bool takesRun(const Place& place, std::size_t count) const {
        return HaarCell<Axes>::wrapsAlike(place, count, step[0]);
    }
    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const auto owners = HaarCell<Axes>::indices(place, box, step, true);
        ValueIn<Memory> sum{};
        VOLUTE_UNROLLED
        for (unsigned corner = 0; corner < HaarCell<Axes>::corners; ++corner) {
            sum = sum + at(cells, corner * fine.size + owners[corner]);
        }
        at(fine, place.index) = sum * (1.0F / HaarCell<Axes>::corners);
    }
};

} // namespace volute::items
