// Highway compiles this file once for each instruction set.
#include "core/compute/cpu/fft_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/fft_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/compute/cpu/pack-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

using Values = Pack<wideLanes>;
template <std::size_t Radix> using Packs = std::array<Values, Radix>;

/// a.swapped() * quadrature(s) is -i s a.
HWY_INLINE Values quadrature(float sine) { return Values::parts({sine, -sine}); }

HWY_INLINE Values twiddled(Values a, const Twiddle& twiddle) {
    return plusProduct(a * Values::both(twiddle.cosine[0]), a.swapped(), Values::parts(twiddle.sine));
}

HWY_INLINE Packs<2> dft(const Packs<2>& x) { return {x[0] + x[1], x[0] - x[1]}; }

HWY_INLINE Packs<3> dft(const Packs<3>& x) {
    const Values sum = x[1] + x[2];
    const Values difference = (x[1] - x[2]).swapped();
    const Values mean = minusProduct(x[0], sum, Values::both(0.5F));
    const Values sine = quadrature(std::numbers::sqrt3_v<float> / 2);
    return {x[0] + sum, plusProduct(mean, difference, sine), minusProduct(mean, difference, sine)};
}

HWY_INLINE Packs<4> dft(const Packs<4>& x) {
    const Packs<2> even = dft(Packs<2>{x[0], x[2]});
    const Values sum = x[1] + x[3];
    const Values difference = (x[1] - x[3]).swapped();
    return {even[0] + sum, plusProduct(even[1], difference, quadrature(1)), even[0] - sum,
            minusProduct(even[1], difference, quadrature(1))};
}

/// cos and sin of 2π k / N for each k, by their series.
template <std::size_t N> consteval std::array<std::array<float, 2>, N> rootsOfUnity() {
    std::array<std::array<float, 2>, N> roots{};
    for (std::size_t k = 0; k < N; ++k) {
        const double angle = 2 * pi * static_cast<double>(k) / N;
        std::array<double, 2> sum{1, 0};
        for (int order = 40; order > 0; --order) {
            sum = {1 - sum[1] * angle / order, sum[0] * angle / order};
        }
        roots[k] = {static_cast<float>(sum[0]), static_cast<float>(sum[1])};
    }
    return roots;
}

/// Inputs p and N - p share a cosine and a sine, and so do the outputs.
template <std::size_t N>
    requires(N % 2 == 1 && N > 3)
HWY_INLINE Packs<N> dft(const Packs<N>& x) {
    constexpr auto roots = rootsOfUnity<N>();
    Packs<N / 2> sums;
    Packs<N / 2> differences;
    Packs<N> y;
    y[0] = x[0];
    VOLUTE_CPU_UNROLLED
    for (std::size_t p = 1; p <= N / 2; ++p) {
        sums[p - 1] = x[p] + x[N - p];
        differences[p - 1] = (x[p] - x[N - p]).swapped();
        y[0] = y[0] + sums[p - 1];
    }
    VOLUTE_CPU_UNROLLED
    for (std::size_t q = 1; q <= N / 2; ++q) {
        Values even = plusProduct(x[0], sums[0], Values::both(roots[q][0]));
        Values odd = differences[0] * quadrature(roots[q][1]);
        VOLUTE_CPU_UNROLLED
        for (std::size_t p = 2; p <= N / 2; ++p) {
            even = plusProduct(even, sums[p - 1], Values::both(roots[p * q % N][0]));
            odd = plusProduct(odd, differences[p - 1], quadrature(roots[p * q % N][1]));
        }
        y[q] = even + odd;
        y[N - q] = even - odd;
    }
    return y;
}

HWY_INLINE Packs<8> dft(const Packs<8>& x) {
    const Packs<4> even = dft(Packs<4>{x[0], x[2], x[4], x[6]});
    const Packs<4> odd = dft(Packs<4>{x[1], x[3], x[5], x[7]});
    const Values root = Values::both(std::numbers::sqrt2_v<float> / 2);
    const Values first = plusProduct(odd[1], odd[1].swapped(), quadrature(1));
    const Values second = odd[2].swapped();
    const Values third = minusProduct(odd[3], odd[3].swapped(), quadrature(1));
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

template <bool Twiddled, std::size_t Radix>
HWY_INLINE void storeEvery(const Packs<Radix>& y, const Twiddle* twiddles, Complex* to, std::size_t step) {
    y[0].store(to);
    VOLUTE_CPU_UNROLLED
    for (std::size_t q = 1; q < Radix; ++q) {
        if constexpr (Twiddled) {
            twiddled(y[q], twiddles[q - 1]).store(to + q * step);
        } else {
            y[q].store(to + q * step);
        }
    }
}

template <std::size_t Radix> HWY_INLINE Packs<Radix> loadEvery(const Complex* from, std::size_t step) {
    Packs<Radix> x;
    VOLUTE_CPU_UNROLLED
    for (std::size_t p = 0; p < Radix; ++p) {
        x[p] = Values::load(from + p * step);
    }
    return x;
}

template <class Visit> HWY_INLINE void forEachPack(const Visit& visit) {
    _Pragma("GCC unroll 2") for (std::size_t column = 0; column < wideLanes; column += Values::values) {
        visit(column);
    }
}

template <std::size_t Radix, bool Twiddled, bool Scaled>
void firstPass(const Complex* from, const FftPort* ports, const Twiddle* twiddles, std::size_t m, std::size_t step,
               Complex* work, std::size_t ahead) {
    for (std::size_t j = 0; j < m; ++j, ports += Radix, twiddles += Twiddled ? Radix - 1 : 0, work += wideLanes) {
        forEachPack([&](std::size_t column) HWY_ATTR VOLUTE_CPU_INLINED {
            Packs<Radix> x;
            VOLUTE_CPU_UNROLLED
            for (std::size_t p = 0; p < Radix; ++p) {
                const Values value = Values::load(from + column + ports[p].offset);
                if (column == 0) {
                    __builtin_prefetch(from + ahead + ports[p].offset, 0, 2);
                }
                x[p] = Scaled ? value * Values::both(ports[p].scale) : value;
            }
            storeEvery<Twiddled>(dft(x), twiddles, work + column, step);
        });
    }
}

template <std::size_t Radix, bool Twiddled>
void middlePass(const Twiddle* twiddles, std::size_t m, std::size_t blocks, Complex* work) {
    const std::size_t step = m * wideLanes;
    for (std::size_t block = 0; block < blocks; ++block, work += (Radix - 1) * step) {
        for (std::size_t j = 0; j < m; ++j, work += wideLanes) {
            forEachPack([&](std::size_t column) HWY_ATTR VOLUTE_CPU_INLINED {
                storeEvery<Twiddled>(dft(loadEvery<Radix>(work + column, step)),
                                     twiddles + (Twiddled ? j * (Radix - 1) : 0), work + column, step);
            });
        }
    }
}

template <std::size_t Radix, bool Scaled>
void lastPass(const Complex* work, std::size_t blocks, const FftPort* ports, Complex* to, std::size_t ahead) {
    for (std::size_t block = 0; block < blocks; ++block, ports += Radix, work += Radix * wideLanes) {
        forEachPack([&](std::size_t column) HWY_ATTR VOLUTE_CPU_INLINED {
            const Packs<Radix> y = dft(loadEvery<Radix>(work + column, wideLanes));
            VOLUTE_CPU_UNROLLED
            for (std::size_t q = 0; q < Radix; ++q) {
                if (const std::ptrdiff_t offset = ports[q].offset; !Scaled || offset >= 0) {
                    if (column == 0) {
                        __builtin_prefetch(to + ahead + offset, 0, 2);
                    }
                    (Scaled ? y[q] * Values::both(ports[q].scale) : y[q]).store(to + column + offset);
                }
            }
        });
    }
}

template <bool Twiddled, std::size_t Index = 0> FftPasses passesOf(std::size_t radix, bool toGrid) {
    constexpr std::size_t own = fftRadices[Index];
    if constexpr (Index + 1 < fftRadices.size()) {
        if (radix != own) {
            return passesOf<Twiddled, Index + 1>(radix, toGrid);
        }
    }
    return {toGrid ? firstPass<own, Twiddled, true> : firstPass<own, Twiddled, false>, middlePass<own, Twiddled>,
            toGrid ? lastPass<own, false> : lastPass<own, true>};
}

void selectPasses(std::size_t radix, bool twiddled, bool toGrid, FftPasses& passes) {
    passes = twiddled ? passesOf<true>(radix, toGrid) : passesOf<false>(radix, toGrid);
}

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(selectPasses);

FftPasses fftPasses(std::size_t radix, bool twiddled, bool toGrid) {
    FftPasses passes{};
    HWY_DYNAMIC_DISPATCH(selectPasses)(radix, twiddled, toGrid, passes);
    return passes;
}

} // namespace volute::cpu
#endif
