#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

// An item kernel does a little work at every place of a box, and no place reads what another writes. Such a kernel
// needs no tiling and no order, so one source serves as the CPU's loop body and as the GPU's thread. It is a struct
// with a `stage` for errors, a `box`, and `operator()(place, at)`, where `at(view, index)` is the backend's way to
// memory.
#ifdef __CUDACC__
#define VOLUTE_ITEM __host__ __device__ __forceinline__
#else
#define VOLUTE_ITEM inline __attribute__((always_inline))
#endif
#ifdef __CUDA_ARCH__
#define VOLUTE_UNROLLED _Pragma("unroll")
#else
#define VOLUTE_UNROLLED
#endif

namespace volute::items {

/// A complex float that a GPU moves in one access.
struct alignas(8) Value {
    float real;
    float imag;
};

VOLUTE_ITEM Value operator+(Value a, Value b) { return {a.real + b.real, a.imag + b.imag}; }
VOLUTE_ITEM Value operator-(Value a, Value b) { return {a.real - b.real, a.imag - b.imag}; }
VOLUTE_ITEM Value operator*(Value a, float b) { return {a.real * b, a.imag * b}; }
VOLUTE_ITEM Value operator*(Value a, Value b) {
    return {a.real * b.real + a.imag * -b.imag, a.imag * b.real + a.real * b.imag};
}
VOLUTE_ITEM Value conjugate(Value a) { return {a.real, -a.imag}; }
VOLUTE_ITEM float squared(Value a) { return a.real * a.real + a.imag * a.imag; }

/// It keeps 0 / 0 away.
VOLUTE_ITEM float leastSquareFor(float radius) { return radius * radius + 1e-36F; }

/// The factor that brings a vector of this squared length into the ball of this radius.
VOLUTE_ITEM float intoBall(float squaredLength, float radius) {
    const float least = leastSquareFor(radius);
    return radius / sqrtf(squaredLength > least ? squaredLength : least);
}

/// What a kernel computes with, if it has `takesRun(place, count)`. That tells whether so many places along x all take
/// the same branches, and a CPU may then pass a memory whose values are those of all of them.
template <class Memory> using ValueIn = typename Memory::Values;

/// The values of a run that starts with so many places left in its row, but 0 at the row's last place.
VOLUTE_ITEM Value beforeRowEnd(Value run, std::size_t left) { return left > 1 ? run : Value{}; }
/// Each of a run's values at the next place, and 0 at its first.
VOLUTE_ITEM Value movedOn(Value /*run*/) { return {}; }

/// Part of a buffer, at an address that only its backend may follow. Backend::view makes one.
template <class T> struct View {
    T* address;
    std::size_t size;
};

/// Four sizes, the first fastest. Images use x, y, z and frame.
using Box = std::array<std::uint32_t, 4>;

constexpr std::size_t placesIn(const Box& box) { return std::size_t{box[0]} * box[1] * box[2] * box[3]; }

struct Place {
    Box along;
    std::size_t index;

    VOLUTE_ITEM static Place of(std::size_t index, const Box& box) {
        const std::size_t row = index / box[0];
        const std::size_t plane = row / box[1];
        return {{static_cast<std::uint32_t>(index % box[0]), static_cast<std::uint32_t>(row % box[1]),
                 static_cast<std::uint32_t>(plane % box[2]), static_cast<std::uint32_t>(plane / box[2])},
                index};
    }

    /// Along its row.
    VOLUTE_ITEM void advance(std::uint32_t places) {
        along[0] += places;
        index += places;
    }
    /// From just past a row's end to the start of the next.
    VOLUTE_ITEM void wrap(const Box& box) {
        along[0] = 0;
        if (++along[1] == box[1]) {
            *this = of(index, box);
        }
    }
};

VOLUTE_ITEM std::size_t strideOf(const Box& box, unsigned axis) {
    return std::size_t{axis > 0 ? box[0] : 1} * (axis > 1 ? box[1] : 1) * (axis > 2 ? box[2] : 1);
}

} // namespace volute::items
