// Included once for each instruction set, after highway.h.
#if defined(VOLUTE_CPU_TAPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VOLUTE_CPU_TAPS_INL
#undef VOLUTE_CPU_TAPS_INL
#else
#define VOLUTE_CPU_TAPS_INL
#endif

#include "core/compute/cpu/unrolled.hpp"
#include "core/compute/grid_plan.hpp"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

HWY_INLINE float* floats(Complex* values) { return reinterpret_cast<float*>(values); }
HWY_INLINE const float* floats(const Complex* values) { return reinterpret_cast<const float*>(values); }

/// The weights along one axis of up to `Samples` samples, which is a multiple of 16.
template <std::size_t Width, std::size_t Samples> struct AxisTaps {
    alignas(64) std::array<float, Samples> offsets;
    /// [tap][sample]
    alignas(64) std::array<float, Width * Samples> weights;

    [[nodiscard]] HWY_INLINE float operator()(std::size_t tap, std::size_t sample) const {
        return weights[tap * Samples + sample];
    }

    /// A vector holds samples. Taps mirror each other, w_j(t) = w_(Width-1-j)(-t), so a pair shares its even and its
    /// odd part.
    HWY_INLINE void evaluate(const GridAxis& axis, std::size_t count) {
        constexpr hn::CappedTag<float, 16> tag;
        constexpr std::size_t terms = polynomialTerms(Width);
        for (std::size_t i = count; i % hn::MaxLanes(tag) != 0; ++i) {
            offsets[i] = 0;
        }
        VOLUTE_CPU_UNROLLED
        for (std::size_t tap = 0; tap < (Width + 1) / 2; ++tap) {
            std::array<hn::Vec<decltype(tag)>, terms> coefficients;
            VOLUTE_CPU_UNROLLED
            for (std::size_t power = 0; power < terms; ++power) {
                coefficients[power] = hn::Set(tag, axis.taps[power][tap]);
            }
            for (std::size_t i = 0; i < count; i += hn::MaxLanes(tag)) {
                const auto t = hn::Load(tag, &offsets[i]);
                const auto squared = hn::Mul(t, t);
                std::array<hn::Vec<decltype(tag)>, 2> parts;
                VOLUTE_CPU_UNROLLED
                for (std::size_t step = 0; step < terms; ++step) {
                    const std::size_t power = terms - 1 - step;
                    parts[power % 2] =
                        step < 2 ? coefficients[power] : hn::MulAdd(parts[power % 2], squared, coefficients[power]);
                }
                hn::Store(hn::NegMulAdd(parts[1], t, parts[0]), tag, &weights[(Width - 1 - tap) * Samples + i]);
                hn::Store(hn::MulAdd(parts[1], t, parts[0]), tag, &weights[tap * Samples + i]);
            }
        }
    }
};

} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
