// Highway compiles this file once for each instruction set.
#include "core/compute/cpu/vector_kernels.hpp"

#include "core/compute/cpu/unrolled.hpp"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/vector_kernels.cpp"
#include <hwy/foreach_target.h>

#include <array>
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

void scale(float* rows, std::size_t width, std::span<const float> factors) {
    constexpr hn::CappedTag<float, 8> tag;
    for (const float factor : factors) {
        std::size_t i = 0;
        for (; i + hn::Lanes(tag) <= width; i += hn::Lanes(tag)) {
            hn::StoreU(hn::Mul(hn::LoadU(tag, rows + i), hn::Set(tag, factor)), tag, rows + i);
        }
        for (; i < width; i += 2) {
            rows[i] *= factor;
            rows[i + 1] *= factor;
        }
        rows += width;
    }
}

std::complex<double> products(const float* a, const float* b, std::size_t count) {
    double real = 0;
    double imaginary = 0;
    std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
    constexpr hn::ScalableTag<double> wide;
    constexpr hn::Rebind<float, decltype(wide)> narrow;
    // Several sums, so that no addition waits for the one before.
    constexpr std::size_t chains = 4;
    std::array<hn::Vec<decltype(wide)>, 2 * chains> sums;
    sums.fill(hn::Zero(wide));
    while (i + chains * hn::Lanes(wide) <= count) {
        VOLUTE_CPU_UNROLLED
        for (std::size_t chain = 0; chain < chains; ++chain) {
            const auto left = hn::PromoteTo(wide, hn::LoadU(narrow, a + i));
            const auto right = hn::PromoteTo(wide, hn::LoadU(narrow, b + i));
            sums[chain] = hn::MulAdd(left, right, sums[chain]);
            sums[chains + chain] = hn::MulAdd(left, hn::Reverse2(wide, right), sums[chains + chain]);
            i += hn::Lanes(wide);
        }
    }
    const auto same = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    const auto crossed = hn::Add(hn::Add(sums[4], sums[5]), hn::Add(sums[6], sums[7]));
    real = hn::GetLane(hn::SumOfLanes(wide, same));
    imaginary = hn::GetLane(hn::SumOfLanes(wide, hn::OddEven(hn::Neg(crossed), crossed)));
#endif
    for (; i < count; i += 2) {
        real += double{a[i]} * b[i] + double{a[i + 1]} * b[i + 1];
        imaginary += double{a[i]} * b[i + 1] - double{a[i + 1]} * b[i];
    }
    return {real, imaginary};
}

// Sizes order like their bits, with NaN above infinity.
constexpr std::int32_t sizeBits = 0x7fffffff;

std::int32_t sizeAt(const float* parts, std::size_t index) {
    return std::bit_cast<std::int32_t>(parts[index]) & sizeBits;
}

template <class Tag> auto sizesAt(Tag tag, const float* parts) {
    return hn::And(hn::BitCast(tag, hn::LoadU(hn::RebindToFloat<Tag>(), parts)), hn::Set(tag, sizeBits));
}

/// The bits of the least and the largest size. With `paired`, two floats make one value.
std::array<std::int32_t, 2> sizeRange(const float* parts, std::size_t count, bool paired) {
    std::array<std::int32_t, 2> range{sizeBits, 0};
    std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
    constexpr hn::ScalableTag<std::int32_t> tag;
    auto least = hn::Set(tag, sizeBits);
    auto most = hn::Zero(tag);
    for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
        const auto sizes = sizesAt(tag, parts + i);
        least = hn::Min(least, paired ? hn::Max(sizes, hn::Reverse2(tag, sizes)) : sizes);
        most = hn::Max(most, sizes);
    }
    range = {hn::GetLane(hn::MinOfLanes(tag, least)), hn::GetLane(hn::MaxOfLanes(tag, most))};
#endif
    for (; i < count; i += paired ? 2 : 1) {
        const std::int32_t size = std::max(sizeAt(parts, i), sizeAt(parts, paired ? i + 1 : i));
        range = {std::min(range[0], size), std::max(range[1], size)};
    }
    return range;
}

void largestInGroups(const float* parts, std::size_t groups, float* out) {
    constexpr hn::CappedTag<std::int32_t, 8> tag;
    for (std::size_t group = 0; group < groups; ++group, parts += 2 * groupValues) {
        auto most = sizesAt(tag, parts);
        for (std::size_t i = hn::Lanes(tag); i < 2 * groupValues; i += hn::Lanes(tag)) {
            most = hn::Max(most, sizesAt(tag, parts + i));
        }
        out[group] = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(tag, most)));
    }
}

const char* targetName() { return hwy::TargetName(HWY_TARGET); }
std::size_t floatsInVector() { return hn::Lanes(hn::CappedTag<float, 16>()); }

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(add);
HWY_EXPORT(combine);
HWY_EXPORT(scale);
HWY_EXPORT(products);
HWY_EXPORT(sizeRange);
HWY_EXPORT(largestInGroups);
HWY_EXPORT(targetName);
HWY_EXPORT(floatsInVector);

namespace {

template <class Value> ValueScan scanAny(std::span<const Value> values, std::size_t firstIndex) {
    const auto [least, most] = HWY_DYNAMIC_DISPATCH(sizeRange)(
        reinterpret_cast<const float*>(values.data()), values.size_bytes() / sizeof(float), std::is_class_v<Value>);
    if (!values.empty() && std::isfinite(std::bit_cast<float>(most))) {
        return {.largest = std::bit_cast<float>(most), .smallest = std::bit_cast<float>(least)};
    }
    ValueScan found;
    for (std::size_t i = 0; i < values.size(); ++i) {
        found.add(ValueScan::of(firstIndex + i, std::real(values[i]), std::imag(values[i])));
    }
    return found;
}

} // namespace

ValueScan scanValues(std::span<const Complex> values, std::size_t firstIndex) { return scanAny(values, firstIndex); }

ValueScan scanValues(std::span<const float> values, std::size_t firstIndex) { return scanAny(values, firstIndex); }

void groupSizes(std::span<const Complex> values, float* sizes) {
    const std::size_t whole = values.size() / groupValues;
    const auto measure = HWY_DYNAMIC_DISPATCH(largestInGroups);
    measure(reinterpret_cast<const float*>(values.data()), whole, sizes);
    if (values.size() % groupValues > 0) {
        std::array<Complex, groupValues> last{};
        std::ranges::copy(values.subspan(whole * groupValues), last.begin());
        measure(reinterpret_cast<const float*>(last.data()), 1, sizes + whole);
    }
}

std::string instructionSet() { return HWY_DYNAMIC_DISPATCH(targetName)(); }

std::size_t vectorFloats() { return HWY_DYNAMIC_DISPATCH(floatsInVector)(); }

void addValues(Complex* sums, const Complex* terms, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(add)(reinterpret_cast<float*>(sums), reinterpret_cast<const float*>(terms), 2 * count);
}

void combineValues(float a, const Complex* x, float b, Complex* y, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(combine)(a, reinterpret_cast<const float*>(x), b, reinterpret_cast<float*>(y), 2 * count);
}

void multiplyValues(Complex* rows, std::size_t lanes, std::span<const float> factors) {
    HWY_DYNAMIC_DISPATCH(scale)(reinterpret_cast<float*>(rows), 2 * lanes, factors);
}

std::complex<double> sumOfProducts(const Complex* a, const Complex* b, std::size_t count) {
    return HWY_DYNAMIC_DISPATCH(products)(reinterpret_cast<const float*>(a), reinterpret_cast<const float*>(b),
                                          2 * count);
}

} // namespace volute::cpu
#endif
