// What coil maps are made and applied with. Highway compiles this file once for each instruction set.
#include "core/compute/cpu/map_kernels.hpp"

#include "core/compute/cpu/lanes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/map_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/compute/cpu/pack-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

/// Calls visit(maps, tile, image) for each voxel.
template <std::size_t Lanes, class Value, class Visit>
HWY_INLINE void forEachVoxel(const MapTile part, Value* image, const Visit& visit) {
    constexpr std::size_t rowsAhead = 4;
    for (std::size_t row = 0; row < part.rows; ++row, image += part.voxelsInRow) {
        const Complex* maps = part.maps + row * part.voxelsInRow * Lanes;
        const std::size_t ahead = row + rowsAhead < part.rows ? rowsAhead * part.voxelsInRow : 0;
        __builtin_prefetch(image + ahead);
        for (std::size_t voxel = 0; voxel < part.voxels; ++voxel) {
            __builtin_prefetch(maps + (ahead + voxel) * Lanes);
            visit(maps + voxel * Lanes, part.tile + row * part.tilePitch + voxel * Lanes, image[voxel]);
        }
    }
}

template <std::size_t Lanes> void applyTo(const MapTile& part, const Complex* image) {
    using P = Pack<Lanes>;
    forEachVoxel<Lanes>(part, image, [](const Complex* maps, Complex* tile, const Complex& value) HWY_ATTR {
        const P real = P::both(value.real());
        const P imaginary = P::both(value.imag()) * P::parts({-1, 1});
        VOLUTE_CPU_UNROLLED
        for (std::size_t lane = 0; lane < Lanes; lane += P::values) {
            const P map = P::load(maps + lane);
            plusProduct(map * real, map.swapped(), imaginary).store(tile + lane);
        }
    });
}

template <std::size_t Lanes> void combineFrom(const MapTile& part, Complex* image, bool adds) {
    using P = Pack<Lanes>;
    forEachVoxel<Lanes>(part, image, [adds](const Complex* maps, const Complex* tile, Complex& value) HWY_ATTR {
        P ofReal = P::both(0);
        P ofImaginary = P::both(0);
        VOLUTE_CPU_UNROLLED
        for (std::size_t lane = 0; lane < Lanes; lane += P::values) {
            const P map = P::load(maps + lane);
            ofReal = plusProduct(ofReal, map.reals(), P::load(tile + lane));
            ofImaginary = plusProduct(ofImaginary, map.imaginaries(), P::load(tile + lane));
        }
        const Pack<1> sum = plusProduct(ofReal, ofImaginary.swapped(), P::parts({1, -1})).sum();
        (adds ? Pack<1>::load(&value) + sum : sum).store(&value);
    });
}

/// From `first` on, for as long as whole groups of so many values are left. Returns where it stopped.
template <std::size_t Group>
HWY_INLINE std::size_t weighGroups(const Complex* rows, std::span<const Complex> factors, std::span<Complex> sums,
                                   std::size_t first) {
    using P = Pack<Group>;
    for (; first + Group <= sums.size(); first += Group) {
        // By the real and by the imaginary parts of the factors.
        std::array<std::array<P, 2>, Group / P::values> parts;
        parts.fill({P::both(0), P::both(0)});
        for (std::size_t row = 0; row < factors.size(); ++row) {
            VOLUTE_CPU_UNROLLED
            for (std::size_t pack = 0; pack < parts.size(); ++pack) {
                const P values = P::load(rows + row * sums.size() + first + pack * P::values);
                parts[pack] = {plusProduct(parts[pack][0], values, P::both(factors[row].real())),
                               plusProduct(parts[pack][1], values, P::both(factors[row].imag()))};
            }
        }
        VOLUTE_CPU_UNROLLED
        for (std::size_t pack = 0; pack < parts.size(); ++pack) {
            plusProduct(parts[pack][0], parts[pack][1].swapped(), P::parts({-1, 1}))
                .store(&sums[first + pack * P::values]);
        }
    }
    return first;
}

void weighAll(const Complex* rows, std::span<const Complex> factors, std::span<Complex> sums) {
    weighGroups<1>(rows, factors, sums, weighGroups<wideLanes>(rows, factors, sums, 0));
}

void applyToTile(const MapTile& part, const Complex* image) {
    withLanes(part.lanes, [&]<std::size_t Lanes>() { applyTo<Lanes>(part, image); });
}

void combineFromTile(const MapTile& part, Complex* image, bool adds) {
    withLanes(part.lanes, [&]<std::size_t Lanes>() { combineFrom<Lanes>(part, image, adds); });
}

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(applyToTile);
HWY_EXPORT(combineFromTile);
HWY_EXPORT(weighAll);

void weighRows(std::span<const Complex> rows, std::span<const Complex> factors, std::span<Complex> sums) {
    HWY_DYNAMIC_DISPATCH(weighAll)(rows.data(), factors, sums);
}

void applyMaps(const MapTile& part, const Complex* image) { HWY_DYNAMIC_DISPATCH(applyToTile)(part, image); }

void combineWithMaps(const MapTile& part, Complex* image, bool adds) {
    HWY_DYNAMIC_DISPATCH(combineFromTile)(part, image, adds);
}

} // namespace volute::cpu
#endif
