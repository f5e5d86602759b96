// Highway compiles this file once for each instruction set.
#include "core/compute/cpu/vector_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/vector_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void add(float* sums, const float* terms, std::size_t count) {
    constexpr hn::ScalableTag<float> tag;
    std::size_t i = 0;
    for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
        hn::StoreU(hn::Add(hn::LoadU(tag, sums + i), hn::LoadU(tag, terms + i)), tag, sums + i);
    }
    for (; i < count; ++i) {
        sums[i] += terms[i];
    }
}

void combine(float a, const float* x, float b, float* y, std::size_t count) {
    constexpr hn::ScalableTag<float> tag;
    std::size_t i = 0;
    for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
        const auto kept = b == 0 ? hn::Zero(tag) : hn::Mul(hn::Set(tag, b), hn::LoadU(tag, y + i));
        hn::StoreU(hn::Add(hn::Mul(hn::Set(tag, a), hn::LoadU(tag, x + i)), kept), tag, y + i);
    }
    for (; i < count; ++i) {
        y[i] = a * x[i] + (b == 0 ? 0 : b * y[i]);
    }
}

std::complex<double> products(const float* a, const float* b, std::size_t count) {
    double real = 0;
    double imaginary = 0;
    std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
    constexpr hn::ScalableTag<double> wide;
    constexpr hn::Rebind<float, decltype(wide)> narrow;
    auto same = hn::Zero(wide);
    auto crossed = hn::Zero(wide);
    for (; i + hn::Lanes(wide) <= count; i += hn::Lanes(wide)) {
        const auto left = hn::PromoteTo(wide, hn::LoadU(narrow, a + i));
        const auto right = hn::PromoteTo(wide, hn::LoadU(narrow, b + i));
        same = hn::MulAdd(left, right, same);
        crossed = hn::MulAdd(left, hn::Reverse2(wide, right), crossed);
    }
    real = hn::GetLane(hn::SumOfLanes(wide, same));
    imaginary = hn::GetLane(hn::SumOfLanes(wide, hn::OddEven(hn::Neg(crossed), crossed)));
#endif
    for (; i < count; i += 2) {
        real += double{a[i]} * b[i] + double{a[i + 1]} * b[i + 1];
        imaginary += double{a[i]} * b[i + 1] - double{a[i + 1]} * b[i];
    }
    return {real, imaginary};
}

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(add);
HWY_EXPORT(combine);
HWY_EXPORT(products);

void addValues(Complex* sums, const Complex* terms, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(add)(reinterpret_cast<float*>(sums), reinterpret_cast<const float*>(terms), 2 * count);
}

void combineValues(float a, const Complex* x, float b, Complex* y, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(combine)(a, reinterpret_cast<const float*>(x), b, reinterpret_cast<float*>(y), 2 * count);
}

std::complex<double> sumOfProducts(const Complex* a, const Complex* b, std::size_t count) {
    return HWY_DYNAMIC_DISPATCH(products)(reinterpret_cast<const float*>(a), reinterpret_cast<const float*>(b),
                                          2 * count);
}

} // namespace volute::cpu
#endif
