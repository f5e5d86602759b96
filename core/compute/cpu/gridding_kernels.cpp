// Spreading and interpolation. Highway compiles this file once for each instruction set.
#include "core/compute/cpu/gridding_kernels.hpp"

#include "core/compute/cpu/unrolled.hpp"

#include <algorithm>
#include <functional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/gridding_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag tag;
constexpr std::size_t vectorFloats = hn::MaxLanes(tag);

constexpr std::size_t prefetchSamples = 12;
/// Samples whose weights are evaluated together.
constexpr std::size_t batchSamples = 32;
/// A cell with this many samples is summed apart, batch by batch: at the centre of k-space, adding 10^5 terms
/// to one float in turn would lose three digits.
constexpr std::size_t denseSamples = 16;
constexpr std::size_t batchesPerFlush = 64;

float* floats(Complex* values) { return reinterpret_cast<float*>(values); }
const float* floats(const Complex* values) { return reinterpret_cast<const float*>(values); }

/// For each tap, its weight in each sample of a batch.
template <std::size_t Width> struct alignas(64) BatchWeights : std::array<std::array<float, batchSamples>, Width> {};

/// A vector holds samples. Taps mirror each other, w_j(t) = w_(Width-1-j)(-t), so a pair shares its even and odd part.
template <std::size_t Width>
HWY_INLINE void evaluateTaps(const GridAxis& axis, const float* offsets, std::size_t count,
                             BatchWeights<Width>& weights) {
    constexpr std::size_t terms = polynomialTerms(Width);
    for (std::size_t i = 0; i < count; i += vectorFloats) {
        const Vector t = hn::Load(tag, offsets + i);
        const Vector squared = hn::Mul(t, t);
        VOLUTE_CPU_UNROLLED
        for (std::size_t tap = 0; tap < (Width + 1) / 2; ++tap) {
            std::array<Vector, 2> parts;
            VOLUTE_CPU_UNROLLED
            for (std::size_t step = 0; step < terms; ++step) {
                const std::size_t power = terms - 1 - step;
                const Vector coefficient = hn::Set(tag, axis.taps[power][tap]);
                parts[power % 2] = step < 2 ? coefficient : hn::MulAdd(parts[power % 2], squared, coefficient);
            }
            hn::Store(hn::NegMulAdd(parts[1], t, parts[0]), tag, &weights[Width - 1 - tap][i]);
            hn::Store(hn::MulAdd(parts[1], t, parts[0]), tag, &weights[tap][i]);
        }
    }
}

/// With one lane, a vector holds the taps of one sample along x, each twice: for the real and the imaginary part.
template <std::size_t Width> class RowTaps {
public:
    struct alignas(64) Weights : std::array<float, 2 * maxKernelWidth> {};

    explicit RowTaps(const GridAxis& axis) {
        for (std::size_t power = 0; power < coefficients_.size(); ++power) {
            for (std::size_t i = 0; i < 2 * maxKernelWidth; ++i) {
                coefficients_[power][i] = axis.taps[power][i / 2];
            }
        }
    }

    HWY_INLINE void evaluate(float offset, Weights& weights) const {
        VOLUTE_CPU_UNROLLED
        for (std::size_t i = 0; i < 2 * Width; i += vectorFloats) {
            Vector sum = hn::Load(tag, &coefficients_.back()[i]);
            VOLUTE_CPU_UNROLLED
            for (std::size_t power = polynomialTerms(Width) - 1; power > 0; --power) {
                sum = hn::MulAdd(sum, hn::Set(tag, offset), hn::Load(tag, &coefficients_[power - 1][i]));
            }
            hn::Store(sum, tag, &weights[i]);
        }
    }

private:
    std::array<Weights, polynomialTerms(Width)> coefficients_;
};

/// A sample's footprint is rows of Width cells. With wide lanes a vector holds coils of one cell; with one lane
/// it holds neighbouring cells, and the cells past Width get weight 0.
template <std::size_t Dimensions, std::size_t Width, std::size_t Lanes> class Gridder {
public:
    explicit Gridder(const GridPlan& plan)
        : plan_(plan), rowTaps_(plan.axes[0]), rowFloats_(plan.rowPitch() * cellFloats),
          samplesEnd_(plan.samples.data() + plan.samples.size()) {}

    HWY_INLINE void spread(const PlaneWindow& window, const Complex* values, Complex* patches) {
        const std::span<const GridSample> samples = window.samples;
        for (std::size_t begin = 0; begin < samples.size();) {
            std::size_t end = begin;
            while (end < samples.size() && end - begin < batchSamples && !startsDenseCell(samples, end)) {
                ++end;
            }
            if (end > begin) {
                spreadBatch<true>(samples.subspan(begin, end - begin), values, window, rowFloats_);
            } else {
                while (end < samples.size() && end - begin < batchSamples * batchesPerFlush &&
                       samples[end].cell == samples[begin].cell) {
                    ++end;
                }
                spreadDenseCell(samples.subspan(begin, end - begin), values, window, patches);
            }
            begin = end;
        }
    }

    HWY_INLINE void interpolate(const PlaneWindow& window, Complex* values) {
        for (std::size_t begin = 0; begin < window.samples.size(); begin += batchSamples) {
            const auto batch = window.samples.subspan(begin, std::min(batchSamples, window.samples.size() - begin));
            prepare(batch);
            for (std::size_t i = 0; i < batch.size(); ++i) {
                prefetchAhead(batch[i], values);
                Row sums;
                sums.fill(hn::Zero(tag));
                forEachRow<1>(window, 0, Width, i, batch[i].cell * cellFloats, rowFloats_,
                              [&](const float* row, const std::array<Vector, 1>& weight) HWY_ATTR {
                                  VOLUTE_CPU_UNROLLED
                                  for (std::size_t v = 0; v < rowVectors; ++v) {
                                      sums[v] = hn::MulAdd(weight[0], hn::LoadU(tag, row + v * vectorFloats), sums[v]);
                                  }
                              });
                collapse(sums, i, values + batch[i].source * Lanes);
            }
        }
    }

private:
    static constexpr bool wide = Lanes > 1;
    static constexpr std::size_t cellFloats = 2 * Lanes;
    static constexpr std::size_t cellVectors = divideUp(cellFloats, vectorFloats);
    static constexpr std::size_t rowVectors = divideUp(Width * cellFloats, vectorFloats);
    static constexpr std::size_t rowsPerPlane = Dimensions == 3 ? Width : 1;

    using Row = std::array<Vector, rowVectors>;
    /// Of two samples, one vector of each cell: as much as the registers hold.
    using PairRows = std::array<std::array<Vector, Width>, 2>;
    static constexpr bool takesPairs = wide && vectorFloats >= 8;
    static constexpr std::size_t widestGap = 2;

    static bool startsDenseCell(std::span<const GridSample> samples, std::size_t first) {
        return first + denseSamples <= samples.size() && samples[first].cell == samples[first + denseSamples - 1].cell;
    }

    /// Values lie in the trajectory's order, so each is a cache miss. One at a time, they hide behind the arithmetic.
    HWY_INLINE void prefetchAhead(const GridSample& sample, const Complex* values) const {
        if (&sample + prefetchSamples < samplesEnd_) {
            __builtin_prefetch(values + (&sample)[prefetchSamples].source * Lanes);
        }
    }

    HWY_INLINE void prepare(std::span<const GridSample> batch) {
        for (std::size_t i = 0; i < batch.size(); ++i) {
            VOLUTE_CPU_UNROLLED
            for (std::size_t axis = wide ? 0 : 1; axis < Dimensions; ++axis) {
                offsets_[axis][i] = batch[i].offset[axis];
            }
            if constexpr (!wide) {
                rowTaps_.evaluate(batch[i].offset[0], rowWeights_[i]);
            }
        }
        for (std::size_t axis = wide ? 0 : 1; axis < Dimensions; ++axis) {
            evaluateTaps(plan_.axes[axis], offsets_[axis].data(), batch.size(), weights_[axis]);
        }
    }

    /// Calls pair<Gap>(i) for each two neighbours whose rows start up to `Widest` cells apart, and single(i) for the
    /// rest. Those two can share most of their loads and stores, which bound the speed. Every sum keeps its order.
    template <std::size_t Widest, class Single, class Pair>
    HWY_INLINE void forEachGroup(std::span<const GridSample> batch, const Complex* values, const Single& single,
                                 const Pair& pair) const {
        for (std::size_t i = 0; i < batch.size(); ++i) {
            prefetchAhead(batch[i], values);
            if constexpr (takesPairs) {
                // The halo keeps the next row further off than that, and an earlier one wraps to a huge number.
                if (i + 1 < batch.size() && batch[i + 1].cell - batch[i].cell <= Widest) {
                    prefetchAhead(batch[i + 1], values);
                    withGap<Widest>(batch[i + 1].cell - batch[i].cell, pair, i);
                    ++i;
                    continue;
                }
            }
            single(i);
        }
    }

    template <std::size_t Gap, class Pair>
    static HWY_INLINE void withGap(std::size_t gap, const Pair& pair, std::size_t first) {
        if constexpr (Gap > 0) {
            if (gap < Gap) {
                withGap<Gap - 1>(gap, pair, first);
                return;
            }
        }
        pair.template operator()<Gap>(first);
    }

    /// Visits each row with the weight of each of `Count` samples from `first` on.
    template <std::size_t Count, class Visit>
    HWY_INLINE void forEachRow(const PlaneWindow& window, std::size_t firstTap, std::size_t endTap, std::size_t first,
                               std::size_t start, std::size_t rowFloats, const Visit& visit) const {
        for (std::size_t plane = firstTap; plane < endTap; ++plane) {
            float* row = floats(window.planes[plane]) + start;
            std::array<Vector, Count> planeWeights;
            VOLUTE_CPU_UNROLLED
            for (std::size_t i = 0; i < Count; ++i) {
                planeWeights[i] = hn::Set(tag, weights_.back()[plane][first + i]);
            }
            if constexpr (Dimensions == 3) {
                // The planes are out of cache, and the samples of the next row will need the row after these. Lines
                // come in pairs.
                VOLUTE_CPU_UNROLLED
                for (std::size_t cell = 0; cell < (wide ? Width : 0); cell += 2) {
                    __builtin_prefetch(row + Width * rowFloats + cell * cellFloats, 0, 2);
                }
                VOLUTE_CPU_UNROLLED
                for (std::size_t y = 0; y < Width; ++y) {
                    std::array<Vector, Count> rowWeights;
                    VOLUTE_CPU_UNROLLED
                    for (std::size_t i = 0; i < Count; ++i) {
                        rowWeights[i] = hn::Mul(planeWeights[i], hn::Set(tag, weights_[1][y][first + i]));
                    }
                    visit(row + y * rowFloats, rowWeights);
                }
            } else {
                visit(row, planeWeights);
            }
        }
    }

    /// The row that a sample adds at weight 1: its value times each x weight.
    HWY_INLINE Row expand(const Complex* value, std::size_t sample) const {
        Row row;
        VOLUTE_CPU_UNROLLED
        for (std::size_t v = 0; v < rowVectors; ++v) {
            if constexpr (wide) {
                row[v] = hn::Mul(hn::Set(tag, weights_[0][v / cellVectors][sample]),
                                 hn::LoadU(tag, floats(value) + v % cellVectors * vectorFloats));
            } else if constexpr (vectorFloats == 1) {
                row[v] = hn::Set(tag, rowWeights_[sample][v] * floats(value)[v % 2]);
            } else {
                row[v] = hn::Mul(hn::Load(tag, &rowWeights_[sample][v * vectorFloats]),
                                 hn::OddEven(hn::Set(tag, value->imag()), hn::Set(tag, value->real())));
            }
        }
        return row;
    }

    /// The adjoint of `expand`.
    HWY_INLINE void collapse(const Row& row, std::size_t sample, Complex* value) const {
        std::array<Vector, cellVectors> sums;
        sums.fill(hn::Zero(tag));
        VOLUTE_CPU_UNROLLED
        for (std::size_t v = 0; v < rowVectors; ++v) {
            if constexpr (wide) {
                sums[v % cellVectors] =
                    hn::MulAdd(hn::Set(tag, weights_[0][v / cellVectors][sample]), row[v], sums[v % cellVectors]);
            } else {
                sums[v % cellVectors] =
                    hn::MulAdd(hn::Load(tag, &rowWeights_[sample][v * vectorFloats]), row[v], sums[v % cellVectors]);
            }
        }
        if constexpr (vectorFloats <= cellFloats) {
            VOLUTE_CPU_UNROLLED
            for (std::size_t v = 0; v < cellVectors; ++v) {
                hn::StoreU(sums[v], tag, floats(value) + v * vectorFloats);
            }
        } else {
            std::array<Complex, divideUp(vectorFloats, 2)> cells;
            hn::StoreU(sums[0], tag, floats(cells.data()));
            Complex sum = cells[0];
            VOLUTE_CPU_UNROLLED
            for (std::size_t i = 1; i < cells.size(); ++i) {
                sum += cells[i];
            }
            *value = sum;
        }
    }

    static HWY_INLINE void addRow(float* row, Vector weight, const Row& values) {
        VOLUTE_CPU_UNROLLED
        for (std::size_t v = 0; v < rowVectors; ++v) {
            hn::StoreU(hn::MulAdd(weight, values[v], hn::LoadU(tag, row + v * vectorFloats)), tag,
                       row + v * vectorFloats);
        }
    }

    template <std::size_t Gap>
    static HWY_INLINE void addPair(float* row, const std::array<Vector, 2>& weights, const PairRows& terms) {
        VOLUTE_CPU_UNROLLED
        for (std::size_t cell = 0; cell < Width + Gap; ++cell) {
            Vector sum = hn::LoadU(tag, row + cell * cellFloats);
            if (cell < Width) {
                sum = hn::MulAdd(weights[0], terms[0][cell], sum);
            }
            if (cell >= Gap) {
                sum = hn::MulAdd(weights[1], terms[1][cell - Gap], sum);
            }
            hn::StoreU(sum, tag, row + cell * cellFloats);
        }
    }

    /// With `AtCell` false the target is a patch, which starts at the samples' common cell.
    template <bool AtCell>
    HWY_NOINLINE void spreadBatch(std::span<const GridSample> batch, const Complex* values, const PlaneWindow& target,
                                  std::size_t rowFloats) {
        prepare(batch);
        const std::size_t firstTap = target.firstTap;
        const std::size_t endTap = target.endTap;
        const auto startOf = [&](std::size_t i) { return AtCell ? batch[i].cell * cellFloats : 0; };
        const auto single = [&](std::size_t i) HWY_ATTR {
            const Row own = expand(values + batch[i].source * Lanes, i);
            forEachRow<1>(target, firstTap, endTap, i, startOf(i), rowFloats,
                          [&](float* row, const std::array<Vector, 1>& weight)
                              HWY_ATTR { addRow(row, weight[0], own); });
        };
        const auto pair = [&]<std::size_t Gap>(std::size_t first) HWY_ATTR {
            for (std::size_t part = 0; part < cellFloats; part += vectorFloats) {
                PairRows terms;
                VOLUTE_CPU_UNROLLED
                for (std::size_t i = 0; i < 2 * Width; ++i) {
                    const std::size_t sample = first + i / Width;
                    terms[i / Width][i % Width] =
                        hn::Mul(hn::Set(tag, weights_[0][i % Width][sample]),
                                hn::LoadU(tag, floats(values + batch[sample].source * Lanes) + part));
                }
                forEachRow<2>(target, firstTap, endTap, first, startOf(first) + part, rowFloats,
                              [&](float* row, const std::array<Vector, 2>& weights)
                                  HWY_ATTR { addPair<Gap>(row, weights, terms); });
            }
        };
        forEachGroup<AtCell ? widestGap : 0>(batch, values, single, pair);
    }

    static constexpr std::size_t patchRowFloats = maxKernelWidth * cellFloats;
    static constexpr std::size_t patchPlaneValues = rowsPerPlane * maxKernelWidth * Lanes;

    static PlaneWindow emptyPatch(PlaneWindow window, Complex* memory) {
        std::fill_n(floats(memory), 2 * Width * patchPlaneValues, 0.0F);
        for (std::size_t plane = 0; plane < Width; ++plane) {
            window.planes[plane] = memory + plane * patchPlaneValues;
        }
        return window;
    }

    static void addPatch(const PlaneWindow& patch, const PlaneWindow& target, std::size_t start,
                         std::size_t rowFloats) {
        for (std::size_t plane = patch.firstTap; plane < patch.endTap; ++plane) {
            for (std::size_t y = 0; y < rowsPerPlane; ++y) {
                Row row;
                VOLUTE_CPU_UNROLLED
                for (std::size_t v = 0; v < rowVectors; ++v) {
                    row[v] = hn::LoadU(tag, floats(patch.planes[plane]) + y * patchRowFloats + v * vectorFloats);
                }
                addRow(floats(target.planes[plane]) + start + y * rowFloats, hn::Set(tag, 1.0F), row);
            }
        }
    }

    void spreadDenseCell(std::span<const GridSample> samples, const Complex* values, const PlaneWindow& window,
                         Complex* patches) {
        const PlaneWindow total = emptyPatch(window, patches);
        spreadBatch<false>(samples.first(std::min(batchSamples, samples.size())), values, total, patchRowFloats);
        for (std::size_t begin = batchSamples; begin < samples.size(); begin += batchSamples) {
            const PlaneWindow part = emptyPatch(window, patches + Width * patchPlaneValues);
            spreadBatch<false>(samples.subspan(begin, std::min(batchSamples, samples.size() - begin)), values, part,
                               patchRowFloats);
            addPatch(part, total, 0, patchRowFloats);
        }
        addPatch(total, window, samples[0].cell * cellFloats, rowFloats_);
    }

    alignas(64) std::array<std::array<float, batchSamples>, Dimensions> offsets_{};
    std::array<BatchWeights<Width>, Dimensions> weights_;
    std::array<typename RowTaps<Width>::Weights, wide ? 0 : batchSamples> rowWeights_;
    const GridPlan& plan_;
    std::conditional_t<wide, std::reference_wrapper<const GridAxis>, RowTaps<Width>> rowTaps_; ///< for one lane
    std::size_t rowFloats_;
    const GridSample* samplesEnd_;
};

template <class Kernel>
void spread(const GridPlan& plan, const PlaneWindow& window, const Complex* values, Complex* patches) {
    Kernel(plan).spread(window, values, patches);
}

template <class Kernel> void interpolate(const GridPlan& plan, const PlaneWindow& window, Complex* values) {
    Kernel(plan).interpolate(window, values);
}

template <std::size_t Dimensions, std::size_t Lanes, std::size_t Width = minKernelWidth>
GriddingKernels kernelsOfWidth(std::size_t width) {
    if constexpr (Width < maxKernelWidth) {
        if (width > Width) {
            return kernelsOfWidth<Dimensions, Lanes, Width + 1>(width);
        }
    }
    using Kernel = Gridder<Dimensions, Width, Lanes>;
    return {spread<Kernel>, interpolate<Kernel>};
}

void selectKernels(const GridPlan& plan, GriddingKernels& kernels) {
    if (plan.lanes == 1) {
        kernels = plan.dimensions == 2 ? kernelsOfWidth<2, 1>(plan.width) : kernelsOfWidth<3, 1>(plan.width);
    } else {
        kernels =
            plan.dimensions == 2 ? kernelsOfWidth<2, wideLanes>(plan.width) : kernelsOfWidth<3, wideLanes>(plan.width);
    }
}

const char* targetName() { return hwy::TargetName(HWY_TARGET); }

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(selectKernels);
HWY_EXPORT(targetName);

GriddingKernels griddingKernels(const GridPlan& plan) {
    GriddingKernels kernels{};
    HWY_DYNAMIC_DISPATCH(selectKernels)(plan, kernels);
    return kernels;
}

std::string instructionSet() { return HWY_DYNAMIC_DISPATCH(targetName)(); }

} // namespace volute::cpu
#endif
