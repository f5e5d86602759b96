// Included once for each instruction set, after foreach_target.h.
#if defined(VOLUTE_CPU_PACK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VOLUTE_CPU_PACK_INL
#undef VOLUTE_CPU_PACK_INL
#else
#define VOLUTE_CPU_PACK_INL
#endif

#include "core/base/types.hpp"
#include "core/compute/cpu/unrolled.hpp"

#include <hwy/highway.h>

#include <bit>

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// As many complex values as a vector holds, and `Most` at most. Its arithmetic takes the real and the imaginary parts
/// one by one.
#if HWY_TARGET == HWY_SCALAR
template <std::size_t Most> struct Pack {
    static constexpr std::size_t values = 1;
    float real;
    float imag;

    static HWY_INLINE Pack load(const Complex* from) { return {from->real(), from->imag()}; }
    static HWY_INLINE Pack both(float value) { return {value, value}; }
    static HWY_INLINE Pack parts(const std::array<float, 2>& pair) { return {pair[0], pair[1]}; }
    HWY_INLINE void store(Complex* to) const { *to = {real, imag}; }
    [[nodiscard]] HWY_INLINE Pack swapped() const { return {imag, real}; }
    [[nodiscard]] HWY_INLINE Pack reals() const { return both(real); }
    [[nodiscard]] HWY_INLINE Pack imaginaries() const { return both(imag); }
    [[nodiscard]] HWY_INLINE Pack<1> sum() const { return {real, imag}; }
    HWY_INLINE Pack operator+(Pack b) const { return {real + b.real, imag + b.imag}; }
    HWY_INLINE Pack operator-(Pack b) const { return {real - b.real, imag - b.imag}; }
    HWY_INLINE Pack operator*(Pack b) const { return {real * b.real, imag * b.imag}; }
};

template <std::size_t Most> HWY_INLINE Pack<Most> plusProduct(Pack<Most> sum, Pack<Most> a, Pack<Most> b) {
    return sum + a * b;
}
template <std::size_t Most> HWY_INLINE Pack<Most> minusProduct(Pack<Most> sum, Pack<Most> a, Pack<Most> b) {
    return sum - a * b;
}
#else
template <std::size_t Most> struct Pack {
    using Tag = hn::CappedTag<float, 2 * Most>;
    static constexpr std::size_t values = hn::MaxLanes(Tag()) / 2;
    hn::Vec<Tag> floats;

    static HWY_INLINE Pack load(const Complex* from) {
        return {hn::LoadU(Tag(), reinterpret_cast<const float*>(from))};
    }
    static HWY_INLINE Pack both(float value) { return {hn::Set(Tag(), value)}; }
    static HWY_INLINE Pack parts(const std::array<float, 2>& pair) {
        return {hn::BitCast(Tag(), hn::Set(hn::Repartition<double, Tag>(), std::bit_cast<double>(pair)))};
    }
    HWY_INLINE void store(Complex* to) const { hn::StoreU(floats, Tag(), reinterpret_cast<float*>(to)); }
    [[nodiscard]] HWY_INLINE Pack swapped() const { return {hn::Reverse2(Tag(), floats)}; }
    /// In both parts.
    [[nodiscard]] HWY_INLINE Pack reals() const { return {hn::DupEven(floats)}; }
    [[nodiscard]] HWY_INLINE Pack imaginaries() const { return {hn::DupOdd(floats)}; }
    [[nodiscard]] HWY_INLINE Pack<1> sum() const {
        if constexpr (values == 1) {
            return {floats};
        } else {
            const hn::Half<Tag> half;
            return Pack<values / 2>{hn::Add(hn::LowerHalf(half, floats), hn::UpperHalf(half, floats))}.sum();
        }
    }
    HWY_INLINE Pack operator+(Pack b) const { return {hn::Add(floats, b.floats)}; }
    HWY_INLINE Pack operator-(Pack b) const { return {hn::Sub(floats, b.floats)}; }
    HWY_INLINE Pack operator*(Pack b) const { return {hn::Mul(floats, b.floats)}; }
};

template <std::size_t Most> HWY_INLINE Pack<Most> plusProduct(Pack<Most> sum, Pack<Most> a, Pack<Most> b) {
    return {hn::MulAdd(a.floats, b.floats, sum.floats)};
}
template <std::size_t Most> HWY_INLINE Pack<Most> minusProduct(Pack<Most> sum, Pack<Most> a, Pack<Most> b) {
    return {hn::NegMulAdd(a.floats, b.floats, sum.floats)};
}
#endif

} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
