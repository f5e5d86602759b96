#pragma once

#include "core/compute/items/item.hpp"

// Kernels on blocks of [row][lane]. `Width` lanes go at once: 8 where that divides the lanes, and else 1.
namespace volute::items {

/// The box is (lanes / Width, rows).
template <unsigned Width> struct ScaleRows {
    static constexpr const char* stage = "multiplying by an image";
    Box box;
    View<const Value> block;
    View<const Value> factors;
    View<Value> out;
    bool conjugated;
    bool add;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const Value given = at(factors, place.along[1]);
        const Value factor = conjugated ? conjugate(given) : given;
        std::array<Value, Width> products;
        VOLUTE_UNROLLED
        for (unsigned lane = 0; lane < Width; ++lane) {
            products[lane] = at(block, place.index * Width + lane) * factor;
        }
        if (add) {
            VOLUTE_UNROLLED
            for (unsigned lane = 0; lane < Width; ++lane) {
                products[lane] = products[lane] + at(out, place.index * Width + lane);
            }
        }
        VOLUTE_UNROLLED
        for (unsigned lane = 0; lane < Width; ++lane) {
            at(out, place.index * Width + lane) = products[lane];
        }
    }
};

/// The box is (rows).
template <unsigned Width> struct DotRows {
    static constexpr const char* stage = "combining coils";
    Box box;
    View<const Value> left;
    View<const Value> right;
    View<Value> out;
    std::uint32_t lanes;
    bool add;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        // The four real products are summed apart, since that needs no shuffling within a vector.
        Value same{};
        Value crossed{};
        for (std::size_t first = place.index * lanes; first < (place.index + 1) * lanes; first += Width) {
            VOLUTE_UNROLLED
            for (unsigned lane = 0; lane < Width; ++lane) {
                const Value a = at(left, first + lane);
                const Value b = at(right, first + lane);
                same = same + Value{a.real * b.real, a.imag * b.imag};
                crossed = crossed + Value{a.real * b.imag, a.imag * b.real};
            }
        }
        const Value sum{same.real + same.imag, crossed.real - crossed.imag};
        at(out, place.index) = add ? at(out, place.index) + sum : sum;
    }
};

inline constexpr unsigned mostTerms = 5;

/// out = Σ factors[i] · terms[i], in that order. `out` may be one of the terms. The box is (values).
struct WeightedSum {
    static constexpr const char* stage = "adding images";
    Box box;
    std::array<View<const Value>, mostTerms> terms;
    std::array<float, mostTerms> factors;
    std::uint32_t count;
    View<Value> out;

    [[nodiscard]] VOLUTE_ITEM static bool takesRun(const Place& /*place*/, std::size_t /*count*/) { return true; }
    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        ValueIn<Memory> sum = at(terms[0], place.index) * factors[0];
        VOLUTE_UNROLLED
        for (unsigned term = 1; term < mostTerms; ++term) {
            if (term < count) {
                sum = sum + at(terms[term], place.index) * factors[term];
            }
        }
        at(out, place.index) = sum;
    }
};

/// Where the lanes of a block lie in a caller's array. See Strided.
struct Strides {
    std::array<std::size_t, 3> along;
    std::size_t lane;
    std::size_t lanes;

    [[nodiscard]] VOLUTE_ITEM std::size_t of(const Place& place) const {
        return place.along[1] * along[0] + place.along[2] * along[1] + place.along[3] * along[2];
    }
};

/// The box is (lanes / Width, x, y, z).
template <unsigned Width> struct PackLanes {
    static constexpr const char* stage = "packing an array";
    Box box;
    View<const Value> array;
    View<Value> block;
    Strides strides;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t first = strides.of(place);
        VOLUTE_UNROLLED
        for (unsigned step = 0; step < Width; ++step) {
            const std::size_t lane = std::size_t{place.along[0]} * Width + step;
            at(block, place.index * Width + step) =
                lane < strides.lanes ? at(array, first + lane * strides.lane) : Value{};
        }
    }
};

/// The box is (lanes / Width, x, y, z).
template <unsigned Width> struct UnpackLanes {
    static constexpr const char* stage = "unpacking an array";
    Box box;
    View<const Value> block;
    View<Value> array;
    Strides strides;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t first = strides.of(place);
        VOLUTE_UNROLLED
        for (unsigned step = 0; step < Width; ++step) {
            if (const std::size_t lane = std::size_t{place.along[0]} * Width + step; lane < strides.lanes) {
                at(array, first + lane * strides.lane) = at(block, place.index * Width + step);
            }
        }
    }
};

/// The box is (values).
struct InverseRoot {
    static constexpr const char* stage = "normalising the coil maps";
    Box box;
    View<const float> squares;
    View<const Value> gate;
    View<float> out;
    float level;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const float square = at(squares, place.index);
        const float height = at(gate, place.index).real;
        // The product passes on a gate that is not finite, which the comparison would hide.
        at(out, place.index) = 0 * height + (square == 0 || height < level ? 0 : 1 / sqrtf(square));
    }
};

/// The box is (values before the axis / Width, the matrix's rows, values after the axis).
template <unsigned Width> struct AlongAxis {
    static constexpr const char* stage = "resampling";
    Box box;
    View<const float> matrix;
    /// For each row, its first column that is not zero and the one past its last.
    View<const std::uint32_t> bands;
    View<const Value> in;
    View<Value> out;
    std::uint32_t columns;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t row = place.along[1];
        const std::size_t end = at(bands, 2 * row + 1);
        std::array<Value, Width> sums{};
        for (std::size_t column = at(bands, 2 * row); column < end; ++column) {
            const float weight = at(matrix, row * columns + column);
            const std::size_t first =
                ((std::size_t{place.along[2]} * columns + column) * box[0] + place.along[0]) * Width;
            VOLUTE_UNROLLED
            for (unsigned lane = 0; lane < Width; ++lane) {
                sums[lane] = sums[lane] + at(in, first + lane) * weight;
            }
        }
        VOLUTE_UNROLLED
        for (unsigned lane = 0; lane < Width; ++lane) {
            at(out, place.index * Width + lane) = sums[lane];
        }
    }
};

} // namespace volute::items
