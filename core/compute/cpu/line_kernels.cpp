// Highway compiles this file once for each instruction set.
#include "core/compute/cpu/line_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/line_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

/// Values are moved in square tiles of this side; what is left over goes one by one.
constexpr std::size_t tile = 4;

#if HWY_CAP_GE256
namespace hn = hwy::HWY_NAMESPACE;

/// to[j · toStep + i] = from[i · fromStep + j], with the factor of i (when gathering) or j (when scattering).
template <bool Gather, bool Scaled>
HWY_INLINE void transposeTile(const Complex* from, std::size_t fromStep, Complex* to, std::size_t toStep,
                              const float* scale) {
    // A complex float travels as one 64-bit lane.
    constexpr hn::FixedTag<float, 2 * tile> parts;
    constexpr hn::FixedTag<std::uint64_t, tile> values;
    const auto load = [&](std::size_t i) HWY_ATTR {
        const auto row = hn::LoadU(parts, reinterpret_cast<const float*>(from + i * fromStep));
        return hn::BitCast(values, Gather && Scaled ? hn::Mul(row, hn::Set(parts, scale[i])) : row);
    };
    const auto store = [&](std::size_t j, auto column) HWY_ATTR {
        const auto row = hn::BitCast(parts, column);
        hn::StoreU(!Gather && Scaled ? hn::Mul(row, hn::Set(parts, scale[j])) : row, parts,
                   reinterpret_cast<float*>(to + j * toStep));
    };
    const auto a = load(0);
    const auto b = load(1);
    const auto c = load(2);
    const auto d = load(3);
    const auto evenAb = hn::InterleaveLower(values, a, b);
    const auto oddAb = hn::InterleaveUpper(values, a, b);
    const auto evenCd = hn::InterleaveLower(values, c, d);
    const auto oddCd = hn::InterleaveUpper(values, c, d);
    store(0, hn::ConcatLowerLower(values, evenCd, evenAb));
    store(1, hn::ConcatLowerLower(values, oddCd, oddAb));
    store(2, hn::ConcatUpperUpper(values, evenCd, evenAb));
    store(3, hn::ConcatUpperUpper(values, oddCd, oddAb));
}
#else
template <bool Gather, bool Scaled>
HWY_INLINE void transposeTile(const Complex* from, std::size_t fromStep, Complex* to, std::size_t toStep,
                              const float* scale) {
    for (std::size_t i = 0; i < tile; ++i) {
        for (std::size_t j = 0; j < tile; ++j) {
            to[j * toStep + i] = Scaled ? from[i * fromStep + j] * scale[Gather ? i : j] : from[i * fromStep + j];
        }
    }
}
#endif

template <bool Gather, bool Scaled> void copyLines(const LineCopy copy, const Complex* from, Complex* to) {
    const std::size_t fromPosition = Gather ? copy.stride : 1;
    const std::size_t fromLine = Gather ? 1 : copy.pitch;
    const std::size_t toPosition = Gather ? 1 : copy.stride;
    const std::size_t toLine = Gather ? copy.pitch : 1;
    const std::size_t tiledPositions = copy.positions / tile * tile;
    const std::size_t tiledLines = copy.lines / tile * tile;
    for (std::size_t p = 0; p < tiledPositions; p += tile) {
        for (std::size_t line = 0; line < tiledLines; line += tile) {
            transposeTile<Gather, Scaled>(from + p * fromPosition + line * fromLine, Gather ? copy.stride : copy.pitch,
                                          to + p * toPosition + line * toLine, Gather ? copy.pitch : copy.stride,
                                          Scaled ? copy.scale + p : nullptr);
        }
    }
    for (std::size_t line = 0; line < copy.lines; ++line) {
        for (std::size_t p = line < tiledLines ? tiledPositions : 0; p < copy.positions; ++p) {
            const Complex value = from[p * fromPosition + line * fromLine];
            to[p * toPosition + line * toLine] = Scaled ? value * copy.scale[p] : value;
        }
    }
}

void gather(const LineCopy& copy, const Complex* columns, Complex* lines) {
    (copy.scale != nullptr ? copyLines<true, true> : copyLines<true, false>)(copy, columns, lines);
}

void scatter(const LineCopy& copy, const Complex* lines, Complex* columns) {
    (copy.scale != nullptr ? copyLines<false, true> : copyLines<false, false>)(copy, lines, columns);
}

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(gather);
HWY_EXPORT(scatter);

void gatherLines(const LineCopy& copy, const Complex* columns, Complex* lines) {
    HWY_DYNAMIC_DISPATCH(gather)(copy, columns, lines);
}

void scatterLines(const LineCopy& copy, const Complex* lines, Complex* columns) {
    HWY_DYNAMIC_DISPATCH(scatter)(copy, lines, columns);
}

} // namespace volute::cpu
#endif
