// Highway compiles this file once for each instruction set.
#include "core/compute/cpu/fft_kernels.hpp"

#include "core/compute/cpu/unrolled.hpp"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/fft_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

// A Pack is some complex values. Its arithmetic takes the real and imaginary parts one by one.
#if HWY_TARGET == HWY_SCALAR
using Pack = Complex;
constexpr std::size_t packValues = 1;

HWY_INLINE Pack load(const Complex* from) { return *from; }
HWY_INLINE void store(Pack value, Complex* to) { *to = value; }
HWY_INLINE Pack both(float value) { return {value, value}; }
HWY_INLINE Pack parts(const std::array<float, 2>& pair) { return {pair[0], pair[1]}; }
HWY_INLINE Pack swapped(Pack a) { return {a.imag(), a.real()}; }
HWY_INLINE Pack times(Pack a, Pack b) { return {a.real() * b.real(), a.imag() * b.imag()}; }
HWY_INLINE Pack plusProduct(Pack sum, Pack a, Pack b) { return sum + times(a, b); }
HWY_INLINE Pack minusProduct(Pack sum, Pack a, Pack b) { return sum - times(a, b); }
#else
namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 2 * wideLanes> tag;
using Pack = hn::Vec<decltype(tag)>;
constexpr std::size_t packValues = hn::MaxLanes(tag) / 2;

HWY_INLINE Pack load(const Complex* from) { return hn::LoadU(tag, reinterpret_cast<const float*>(from)); }
HWY_INLINE void store(Pack value, Complex* to) { hn::StoreU(value, tag, reinterpret_cast<float*>(to)); }
HWY_INLINE Pack both(float value) { return hn::Set(tag, value); }
HWY_INLINE Pack parts(const std::array<float, 2>& pair) {
    return hn::BitCast(tag, hn::Set(hn::CappedTag<double, wideLanes>(), std::bit_cast<double>(pair)));
}
HWY_INLINE Pack swapped(Pack a) { return hn::Reverse2(tag, a); }
HWY_INLINE Pack times(Pack a, Pack b) { return hn::Mul(a, b); }
HWY_INLINE Pack plusProduct(Pack sum, Pack a, Pack b) { return hn::MulAdd(a, b, sum); }
HWY_INLINE Pack minusProduct(Pack sum, Pack a, Pack b) { return hn::NegMulAdd(a, b, sum); }
#endif

template <std::size_t Radix> using Packs = std::array<Pack, Radix>;

/// times(swapped(a), quadrature(s)) is -i s a.
HWY_INLINE Pack quadrature(float sine) { return parts({sine, -sine}); }

HWY_INLINE Pack twiddled(Pack a, const Twiddle& twiddle) {
    return plusProduct(times(a, both(twiddle.cosine[0])), swapped(a), parts(twiddle.sine));
}

HWY_INLINE Packs<2> dft(const Packs<2>& x) { return {x[0] + x[1], x[0] - x[1]}; }

HWY_INLINE Packs<3> dft(const Packs<3>& x) {
    const Pack sum = x[1] + x[2];
    const Pack difference = swapped(x[1] - x[2]);
    const Pack mean = minusProduct(x[0], sum, both(0.5F));
    const Pack sine = quadrature(std::numbers::sqrt3_v<float> / 2);
    return {x[0] + sum, plusProduct(mean, difference, sine), minusProduct(mean, difference, sine)};
}

HWY_INLINE Packs<4> dft(const Packs<4>& x) {
    const Packs<2> even = dft(Packs<2>{x[0], x[2]});
    const Pack sum = x[1] + x[3];
    const Pack difference = swapped(x[1] - x[3]);
    return {even[0] + sum, plusProduct(even[1], difference, quadrature(1)), even[0] - sum,
            minusProduct(even[1], difference, quadrature(1))};
}

HWY_INLINE Packs<5> dft(const Packs<5>& x) {
    // Of 72° and 144°.
    const Packs<2> cosine{both(0.309016994375F), both(-0.809016994375F)};
    const Packs<2> sine{quadrature(0.951056516295F), quadrature(0.587785252292F)};
    const Packs<2> sums{x[1] + x[4], x[2] + x[3]};
    const Packs<2> differences{swapped(x[1] - x[4]), swapped(x[2] - x[3])};
    const Pack even1 = plusProduct(plusProduct(x[0], sums[0], cosine[0]), sums[1], cosine[1]);
    const Pack even2 = plusProduct(plusProduct(x[0], sums[0], cosine[1]), sums[1], cosine[0]);
    const Pack odd1 = plusProduct(times(differences[0], sine[0]), differences[1], sine[1]);
    const Pack odd2 = minusProduct(times(differences[0], sine[1]), differences[1], sine[0]);
    return {x[0] + (sums[0] + sums[1]), even1 + odd1, even2 + odd2, even2 - odd2, even1 - odd1};
}

HWY_INLINE Packs<8> dft(const Packs<8>& x) {
    const Packs<4> even = dft(Packs<4>{x[0], x[2], x[4], x[6]});
    const Packs<4> odd = dft(Packs<4>{x[1], x[3], x[5], x[7]});
    const Pack root = both(std::numbers::sqrt2_v<float> / 2);
    const Pack first = plusProduct(odd[1], swapped(odd[1]), quadrature(1));
    const Pack second = swapped(odd[2]);
    const Pack third = minusProduct(odd[3], swapped(odd[3]), quadrature(1));
    return {even[0] + odd[0],
            plusProduct(even[1], first, root),
            plusProduct(even[2], second, quadrature(1)),
            minusProduct(even[3], third, root),
            even[0] - odd[0],
            minusProduct(even[1], first, root),
            minusProduct(even[2], second, quadrature(1)),
            plusProduct(even[3], third, root)};
}

/// Good's mapping: for A and B without a common factor, no twiddle is needed between them.
template <std::size_t A, std::size_t B> HWY_INLINE Packs<A * B> coprimeDft(const Packs<A * B>& x) {
    std::array<Packs<A>, B> inner;
    VOLUTE_CPU_UNROLLED
    for (std::size_t b = 0; b < B; ++b) {
        VOLUTE_CPU_UNROLLED
        for (std::size_t a = 0; a < A; ++a) {
            inner[b][a] = x[(a * B + b * A) % (A * B)];
        }
        inner[b] = dft(inner[b]);
    }
    std::array<Packs<B>, A> outer;
    VOLUTE_CPU_UNROLLED
    for (std::size_t a = 0; a < A; ++a) {
        VOLUTE_CPU_UNROLLED
        for (std::size_t b = 0; b < B; ++b) {
            outer[a][b] = inner[b][a];
        }
        outer[a] = dft(outer[a]);
    }
    Packs<A * B> y;
    VOLUTE_CPU_UNROLLED
    for (std::size_t k = 0; k < A * B; ++k) {
        y[k] = outer[k % A][k % B];
    }
    return y;
}

HWY_INLINE Packs<6> dft(const Packs<6>& x) { return coprimeDft<2, 3>(x); }
HWY_INLINE Packs<10> dft(const Packs<10>& x) { return coprimeDft<2, 5>(x); }
HWY_INLINE Packs<12> dft(const Packs<12>& x) { return coprimeDft<4, 3>(x); }

template <std::size_t Radix>
HWY_INLINE void storeTwiddled(const Packs<Radix>& y, const Twiddle* twiddles, Complex* to, std::size_t step) {
    store(y[0], to);
    VOLUTE_CPU_UNROLLED
    for (std::size_t q = 1; q < Radix; ++q) {
        store(twiddled(y[q], twiddles[q - 1]), to + q * step);
    }
}

template <std::size_t Radix> HWY_INLINE Packs<Radix> loadEvery(const Complex* from, std::size_t step) {
    Packs<Radix> x;
    VOLUTE_CPU_UNROLLED
    for (std::size_t p = 0; p < Radix; ++p) {
        x[p] = load(from + p * step);
    }
    return x;
}

alignas(64) constexpr std::array<Complex, broadColumns> zeros{};

/// Broad rows are out of cache, and too many for the processor to follow by itself.
template <std::size_t Columns> HWY_INLINE void prefetch(const Complex* values) {
    if constexpr (Columns == broadColumns) {
        __builtin_prefetch(values, 0, 2);
    }
}

template <std::size_t Radix, std::size_t Columns, bool Padded>
void firstPass(const Complex* from, std::size_t stride, const FftPort* ports, const Twiddle* twiddles, std::size_t m,
               Complex* work) {
    for (std::size_t j = 0; j < m; ++j, ports += Radix, twiddles += Radix - 1) {
        // An image's rows fall into one cache set, so its next columns would not stay until their turn.
        const std::size_t ahead = j + 2 < m ? 2 * Radix : 0;
        for (std::size_t column = 0; column < Columns; column += packValues) {
            Packs<Radix> x;
            VOLUTE_CPU_UNROLLED
            for (std::size_t p = 0; p < Radix; ++p) {
                if constexpr (Padded) {
                    const Complex* row =
                        ports[p].row < 0 ? zeros.data() : from + static_cast<std::size_t>(ports[p].row) * stride;
                    prefetch<Columns>(from + static_cast<std::size_t>(std::max(0, ports[p + ahead].row)) * stride +
                                      column);
                    x[p] = times(load(row + column), both(ports[p].scale));
                } else {
                    prefetch<Columns>(from + (j + p * m) * stride + column + Columns);
                    x[p] = load(from + (j + p * m) * stride + column);
                }
            }
            storeTwiddled(dft(x), twiddles, work + j * Columns + column, m * Columns);
        }
    }
}

template <std::size_t Radix, std::size_t Columns>
void middlePass(const Twiddle* twiddles, std::size_t m, std::size_t blocks, Complex* work) {
    const std::size_t step = m * Columns;
    for (std::size_t block = 0; block < blocks; ++block, work += Radix * step) {
        for (std::size_t at = 0; at < step; at += packValues) {
            storeTwiddled(dft(loadEvery<Radix>(work + at, step)), twiddles + at / Columns * (Radix - 1), work + at,
                          step);
        }
    }
}

template <std::size_t Radix, std::size_t Columns, bool Padded>
void lastPass(const Complex* work, std::size_t blocks, const FftPort* ports, Complex* to, std::size_t stride,
              Complex* spare) {
    for (std::size_t block = 0; block < blocks; ++block, ports += Radix, work += Radix * Columns) {
        for (std::size_t column = 0; column < Columns; column += packValues) {
            const Packs<Radix> y = dft(loadEvery<Radix>(work + column, Columns));
            VOLUTE_CPU_UNROLLED
            for (std::size_t q = 0; q < Radix; ++q) {
                Complex* row =
                    Padded && ports[q].row < 0 ? spare : to + static_cast<std::size_t>(ports[q].row) * stride;
                prefetch<Columns>(row + column + Columns);
                store(Padded ? times(y[q], both(ports[q].scale)) : y[q], row + column);
            }
        }
    }
}

template <std::size_t Columns, std::size_t Index = 0> FftPasses passesOf(std::size_t radix, bool toGrid) {
    constexpr std::size_t candidate = fftRadices[Index];
    if constexpr (Index + 1 < fftRadices.size()) {
        if (radix != candidate) {
            return passesOf<Columns, Index + 1>(radix, toGrid);
        }
    }
    return {toGrid ? firstPass<candidate, Columns, true> : firstPass<candidate, Columns, false>,
            middlePass<candidate, Columns>,
            toGrid ? lastPass<candidate, Columns, false> : lastPass<candidate, Columns, true>};
}

void selectPasses(std::size_t radix, std::size_t columns, bool toGrid, FftPasses& passes) {
    passes = columns == wideLanes ? passesOf<wideLanes>(radix, toGrid) : passesOf<broadColumns>(radix, toGrid);
}

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(selectPasses);

FftPasses fftPasses(std::size_t radix, std::size_t columns, bool toGrid) {
    FftPasses passes{};
    HWY_DYNAMIC_DISPATCH(selectPasses)(radix, columns, toGrid, passes);
    return passes;
}

} // namespace volute::cpu
#endif
