#pragma once

#include "core/compute/items/item.hpp"

#include <limits>

namespace volute::items {

/// Gauss-Jordan elimination with row pivoting, in double precision. The box is (matrices).
struct Invert {
    struct alignas(16) Wide {
        double real;
        double imag;
    };

    static constexpr const char* stage = "inverting matrices";
    Box box;
    View<const Value> matrices;
    /// [row][column of (A | I)][matrix], so that neighbouring threads use neighbouring memory.
    View<Wide> work;
    View<Value> inverses;
    View<float> conditions;
    std::uint32_t side;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t first = place.index * side * side;
        const double size = load(place.index, at);
        bool regular = size <= std::numeric_limits<double>::max();
        for (std::uint32_t column = 0; column < side && regular; ++column) {
            regular = eliminate(place.index, column, at);
        }
        const double inverseSize = regular ? normOf(place.index, side, at) : 0;
        // Beyond 2^24, a change in the last bit of an entry could make the matrix singular.
        regular = regular && size * inverseSize < 0x1p24 && inverseSize <= std::numeric_limits<float>::max();
        for (std::uint32_t entry = 0; entry < side * side; ++entry) {
            const Wide value = regular ? at(work, slot(place.index, entry / side, side + entry % side)) : Wide{};
            at(inverses, first + entry) = {static_cast<float>(value.real), static_cast<float>(value.imag)};
        }
        at(conditions, place.index) =
            regular ? static_cast<float>(size * inverseSize) : std::numeric_limits<float>::infinity();
    }

private:
    [[nodiscard]] VOLUTE_ITEM std::size_t slot(std::size_t matrix, std::size_t row, std::size_t column) const {
        return (row * 2 * side + column) * box[0] + matrix;
    }
    VOLUTE_ITEM static double squaredMagnitude(Wide a) { return a.real * a.real + a.imag * a.imag; }
    VOLUTE_ITEM static Wide times(Wide a, Wide b) {
        return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
    }

    /// The largest row sum of the half that starts at this column; not finite if an entry is not.
    template <class Memory>
    [[nodiscard]] VOLUTE_ITEM double normOf(std::size_t matrix, std::uint32_t firstColumn, Memory at) const {
        double largest = 0;
        double total = 0;
        for (std::uint32_t row = 0; row < side; ++row) {
            double sum = 0;
            for (std::uint32_t column = 0; column < side; ++column) {
                sum += sqrt(squaredMagnitude(at(work, slot(matrix, row, firstColumn + column))));
            }
            largest = sum > largest ? sum : largest;
            total += sum;
        }
        return total <= std::numeric_limits<double>::max() ? largest : total;
    }

    template <class Memory> [[nodiscard]] VOLUTE_ITEM double load(std::size_t matrix, Memory at) const {
        for (std::uint32_t row = 0; row < side; ++row) {
            for (std::uint32_t column = 0; column < side; ++column) {
                const Value value = at(matrices, (matrix * side + row) * side + column);
                at(work, slot(matrix, row, column)) = {value.real, value.imag};
                at(work, slot(matrix, row, side + column)) = {row == column ? 1.0 : 0.0, 0};
            }
        }
        return normOf(matrix, 0, at);
    }

    /// False if this step's column has no pivot.
    template <class Memory>
    [[nodiscard]] VOLUTE_ITEM bool eliminate(std::size_t matrix, std::uint32_t step, Memory at) const {
        std::uint32_t best = step;
        double largest = 0;
        for (std::uint32_t row = step; row < side; ++row) {
            if (const double size = squaredMagnitude(at(work, slot(matrix, row, step))); size > largest) {
                largest = size;
                best = row;
            }
        }
        if (largest == 0) {
            return false;
        }
        const Wide pivot = at(work, slot(matrix, best, step));
        const Wide reciprocal{pivot.real / largest, -pivot.imag / largest};
        for (std::uint32_t other = step; other < 2 * side; ++other) {
            const Wide value = at(work, slot(matrix, best, other));
            at(work, slot(matrix, best, other)) = at(work, slot(matrix, step, other));
            at(work, slot(matrix, step, other)) = times(value, reciprocal);
        }
        for (std::uint32_t row = 0; row < side; ++row) {
            const Wide factor = at(work, slot(matrix, row, step));
            for (std::uint32_t other = step; other < 2 * side && row != step; ++other) {
                const Wide change = times(factor, at(work, slot(matrix, step, other)));
                Wide& entry = at(work, slot(matrix, row, other));
                entry = {entry.real - change.real, entry.imag - change.imag};
            }
        }
        return true;
    }
};

} // namespace volute::items
