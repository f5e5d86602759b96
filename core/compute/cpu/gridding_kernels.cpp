// Spreading and interpolation. Highway compiles this file once for each instruction set.
#include "core/compute/cpu/gridding_kernels.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/gridding_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#define VOLUTE_UNROLLED _Pragma("GCC unroll 16")

using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag tag;
constexpr std::size_t vectorFloats = hn::MaxLanes(tag);

/// Samples whose weights are evaluated together, while their values are on the way from memory.
constexpr std::size_t batchSamples = 32;
/// A cell with this many samples is summed apart, batch by batch: at the centre of k-space, adding 10^5 terms
/// to one float in turn would lose three digits.
constexpr std::size_t denseSamples = 16;
constexpr std::size_t batchesPerFlush = 64;

float* floats(Complex* values) { return reinterpret_cast<float*>(values); }
const float* floats(const Complex* values) { return reinterpret_cast<const float*>(values); }

/// One sample's weights along one axis. With `Repeat` 2, each stands twice: for the real and imaginary part.
template <std::size_t Width, std::size_t Repeat> struct TapEvaluator {
    using TapTag = hn::CappedTag<float, maxKernelWidth * Repeat>;
    static constexpr std::size_t terms = polynomialTerms(Width);
    struct alignas(32 * Repeat) Weights : std::array<float, maxKernelWidth * Repeat> {};

    std::array<Weights, terms> coefficients;

    explicit TapEvaluator(const GridAxis& axis) {
        for (std::size_t power = 0; power < terms; ++power) {
            for (std::size_t i = 0; i < maxKernelWidth * Repeat; ++i) {
                coefficients[power][i] = axis.taps[power][i / Repeat];
            }
        }
    }

    HWY_INLINE void evaluate(float offset, Weights& weights) const {
        constexpr TapTag tapTag;
        const auto t = hn::Set(tapTag, offset);
        VOLUTE_UNROLLED
        for (std::size_t i = 0; i < Width * Repeat; i += hn::MaxLanes(tapTag)) {
            auto sum = hn::Load(tapTag, &coefficients[terms - 1][i]);
            VOLUTE_UNROLLED
            for (std::size_t power = terms - 1; power > 0; --power) {
                sum = hn::MulAdd(sum, t, hn::Load(tapTag, &coefficients[power - 1][i]));
            }
            hn::Store(sum, tapTag, &weights[i]);
        }
    }
};

/// A sample's footprint is rows of Width cells. With wide lanes a vector holds coils of one cell; with one lane
/// it holds neighbouring cells, and the cells past Width get weight 0.
template <std::size_t Dimensions, std::size_t Width, std::size_t Lanes> class Gridder {
public:
    explicit Gridder(const GridPlan& plan)
        : alongX_(plan.axes[0]), alongRows_(plan.axes[1]), alongPlanes_(plan.planeAxis()),
          rowFloats_(plan.rowPitch() * cellFloats) {}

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
            prepare(batch, values);
            for (std::size_t i = 0; i < batch.size(); ++i) {
                Row sums;
                sums.fill(hn::Zero(tag));
                forEachRow(window, 0, Width, weights_[i], batch[i].cell * cellFloats, rowFloats_,
                           [&](const float* row, Vector weight) HWY_ATTR {
                               VOLUTE_UNROLLED
                               for (std::size_t v = 0; v < rowVectors; ++v) {
                                   sums[v] = hn::MulAdd(weight, hn::LoadU(tag, row + v * vectorFloats), sums[v]);
                               }
                           });
                collapse(sums, weights_[i], values + batch[i].source * Lanes);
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
    using AlongX = TapEvaluator<Width, wide ? 1 : 2>;
    using Across = TapEvaluator<Width, 1>;
    struct SampleWeights {
        typename AlongX::Weights x;
        typename Across::Weights rows;
        typename Across::Weights planes;
    };

    static bool startsDenseCell(std::span<const GridSample> samples, std::size_t first) {
        return first + denseSamples <= samples.size() && samples[first].cell == samples[first + denseSamples - 1].cell;
    }

    HWY_INLINE void prepare(std::span<const GridSample> batch, const Complex* values) {
        for (std::size_t i = 0; i < batch.size(); ++i) {
            __builtin_prefetch(values + batch[i].source * Lanes);
            alongX_.evaluate(batch[i].offset[0], weights_[i].x);
            if constexpr (Dimensions == 3) {
                alongRows_.evaluate(batch[i].offset[1], weights_[i].rows);
            }
            alongPlanes_.evaluate(batch[i].offset[Dimensions - 1], weights_[i].planes);
        }
    }

    template <class Visit>
    static HWY_INLINE void forEachRow(const PlaneWindow& window, std::size_t firstTap, std::size_t endTap,
                                      const SampleWeights& weights, std::size_t start, std::size_t rowFloats,
                                      const Visit& visit) {
        for (std::size_t plane = firstTap; plane < endTap; ++plane) {
            float* row = floats(window.planes[plane]) + start;
            const Vector weight = hn::Set(tag, weights.planes[plane]);
            if constexpr (Dimensions == 3) {
                VOLUTE_UNROLLED
                for (std::size_t y = 0; y < Width; ++y) {
                    visit(row + y * rowFloats, hn::Mul(weight, hn::Set(tag, weights.rows[y])));
                }
            } else {
                visit(row, weight);
            }
        }
    }

    /// The row that a sample adds at weight 1: its value times each x weight.
    static HWY_INLINE Row expand(const Complex* value, const SampleWeights& weights) {
        Row row;
        VOLUTE_UNROLLED
        for (std::size_t v = 0; v < rowVectors; ++v) {
            if constexpr (wide) {
                row[v] = hn::Mul(hn::Set(tag, weights.x[v / cellVectors]),
                                 hn::LoadU(tag, floats(value) + v % cellVectors * vectorFloats));
            } else if constexpr (vectorFloats == 1) {
                row[v] = hn::Set(tag, weights.x[v] * floats(value)[v % 2]);
            } else {
                row[v] = hn::Mul(hn::Load(tag, &weights.x[v * vectorFloats]),
                                 hn::OddEven(hn::Set(tag, value->imag()), hn::Set(tag, value->real())));
            }
        }
        return row;
    }

    /// The adjoint of `expand`.
    static HWY_INLINE void collapse(const Row& row, const SampleWeights& weights, Complex* value) {
        std::array<Vector, cellVectors> sums;
        sums.fill(hn::Zero(tag));
        VOLUTE_UNROLLED
        for (std::size_t v = 0; v < rowVectors; ++v) {
            if constexpr (wide) {
                sums[v % cellVectors] =
                    hn::MulAdd(hn::Set(tag, weights.x[v / cellVectors]), row[v], sums[v % cellVectors]);
            } else {
                sums[v % cellVectors] =
                    hn::MulAdd(hn::Load(tag, &weights.x[v * vectorFloats]), row[v], sums[v % cellVectors]);
            }
        }
        if constexpr (vectorFloats <= cellFloats) {
            VOLUTE_UNROLLED
            for (std::size_t v = 0; v < cellVectors; ++v) {
                hn::StoreU(sums[v], tag, floats(value) + v * vectorFloats);
            }
        } else {
            std::array<Complex, divideUp(vectorFloats, 2)> cells;
            hn::StoreU(sums[0], tag, floats(cells.data()));
            Complex sum = cells[0];
            VOLUTE_UNROLLED
            for (std::size_t i = 1; i < cells.size(); ++i) {
                sum += cells[i];
            }
            *value = sum;
        }
    }

    static HWY_INLINE void addRow(float* row, Vector weight, const Row& values) {
        VOLUTE_UNROLLED
        for (std::size_t v = 0; v < rowVectors; ++v) {
            hn::StoreU(hn::MulAdd(weight, values[v], hn::LoadU(tag, row + v * vectorFloats)), tag,
                       row + v * vectorFloats);
        }
    }

    /// With `AtCell` false the target is a patch, which starts at the samples' common cell.
    template <bool AtCell>
    HWY_NOINLINE void spreadBatch(std::span<const GridSample> batch, const Complex* values, const PlaneWindow& target,
                                  std::size_t rowFloats) {
        prepare(batch, values);
        const std::size_t firstTap = target.firstTap;
        const std::size_t endTap = target.endTap;
        for (std::size_t i = 0; i < batch.size(); ++i) {
            const Row spreadValue = expand(values + batch[i].source * Lanes, weights_[i]);
            forEachRow(target, firstTap, endTap, weights_[i], AtCell ? batch[i].cell * cellFloats : 0, rowFloats,
                       [&](float* row, Vector weight) HWY_ATTR { addRow(row, weight, spreadValue); });
        }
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
                VOLUTE_UNROLLED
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

    AlongX alongX_;
    Across alongRows_;
    Across alongPlanes_;
    std::size_t rowFloats_;
    std::array<SampleWeights, batchSamples> weights_;
};

#undef VOLUTE_UNROLLED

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
