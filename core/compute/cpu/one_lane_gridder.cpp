// Spreading and interpolation of one coil. Highway compiles this file once for each instruction set.
//
// A vector holds neighbouring cells of a row. It always starts at a multiple of `alignedCells`, since a load that
// overlaps only part of the store before it has to wait for the cache.
#include "core/compute/cpu/gridder.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/one_lane_gridder.cpp"
#include <hwy/foreach_target.h>

#include "core/compute/cpu/pack-inl.hpp"
#include "core/compute/cpu/taps-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

template <std::size_t Dimensions, std::size_t Width> class OneLaneGridder final : public Gridder {
public:
    explicit OneLaneGridder(const GridPlan& plan) : plan_(plan) {
        for (std::size_t shift = 0; shift < alignedCells; ++shift) {
            for (std::size_t power = 0; power < terms; ++power) {
                for (std::size_t tap = 0; tap < Width; ++tap) {
                    const std::size_t pack = (shift + tap) / Cells::values;
                    Complex& pair =
                        coefficients_[shift][power][pack / 2 * Cells::values + (shift + tap) % Cells::values];
                    floats(&pair)[pack % 2] = plan.axes[0].taps[power][tap];
                }
            }
        }
    }

    void spread(const PlaneWindow& window, const Complex* values) const override {
        const auto add = [values]<std::size_t Packs>(const GridSample& sample, const Row<Packs>& weights,
                                                     const auto& forEachRow) HWY_ATTR VOLUTE_CPU_INLINED {
            const Cells value = Cells::parts({values[sample.source].real(), values[sample.source].imag()});
            Row<Packs> own;
            VOLUTE_CPU_UNROLLED
            for (std::size_t pack = 0; pack < Packs; ++pack) {
                own[pack] = weights[pack] * value;
            }
            forEachRow([&](Complex* row, Cells weight, std::size_t /*plane*/) HWY_ATTR VOLUTE_CPU_INLINED {
                VOLUTE_CPU_UNROLLED
                for (std::size_t pack = 0; pack < Packs; ++pack) {
                    Complex* cells = row + pack * Cells::values;
                    plusProduct(Cells::load(cells), weight, own[pack]).store(cells);
                }
            });
        };
        forEachSample(window, values, add);
    }

    void interpolate(const PlaneWindow& window, Complex* values) const override {
        const auto gather = [values]<std::size_t Packs>(const GridSample& sample, const Row<Packs>& weights,
                                                        const auto& forEachRow) HWY_ATTR VOLUTE_CPU_INLINED {
            // Two sums halve the chain of additions that wait for each other.
            std::array<Row<Packs>, 2> sums;
            VOLUTE_CPU_UNROLLED
            for (std::size_t i = 0; i < 2 * Packs; ++i) {
                sums[i / Packs][i % Packs] = Cells::both(0);
            }
            forEachRow([&](const Complex* row, Cells weight, std::size_t index) HWY_ATTR VOLUTE_CPU_INLINED {
                VOLUTE_CPU_UNROLLED
                for (std::size_t pack = 0; pack < Packs; ++pack) {
                    Cells& sum = sums[index % chains][pack];
                    sum = plusProduct(sum, weight, Cells::load(row + pack * Cells::values));
                }
            });
            Cells total = Cells::both(0);
            VOLUTE_CPU_UNROLLED
            for (std::size_t pack = 0; pack < Packs; ++pack) {
                const Cells sum = chains == 2 ? sums[0][pack] + sums[1][pack] : sums[0][pack];
                total = pack == 0 ? sum * weights[pack] : plusProduct(total, sum, weights[pack]);
            }
            total.sum().store(values + sample.source);
        };
        forEachSample(window, values, gather);
    }

private:
    using Cells = Pack<alignedCells>;
    template <std::size_t Packs> using Row = std::array<Cells, Packs>;
    static constexpr std::size_t batchSamples = 64;
    static constexpr std::size_t chains = Dimensions - 1;
    static constexpr std::size_t terms = polynomialTerms(Width);
    static constexpr std::size_t fewestPacks = divideUp(Width, Cells::values);
    static constexpr std::size_t mostPacks = divideUp(Width + alignedCells - 1, Cells::values);
    /// A weight for each cell of a row. The real parts of a Pack serve one Pack of cells, and its imaginary parts the
    /// next.
    using Weights = std::array<Complex, divideUp(mostPacks, 2) * Cells::values>;

    HWY_INLINE void evaluateAlongX(const GridSample& sample, Complex* weights) const {
        const auto& own = coefficients_[sample.cell % alignedCells];
        const Cells t = Cells::both(sample.offset[0]);
        const Cells squared = t * t;
        VOLUTE_CPU_UNROLLED
        for (std::size_t first = 0; first < std::tuple_size_v<Weights>; first += Cells::values) {
            std::array<Cells, 2> parts;
            VOLUTE_CPU_UNROLLED
            for (std::size_t step = 0; step < terms; ++step) {
                const std::size_t power = terms - 1 - step;
                const Cells coefficient = Cells::load(&own[power][first]);
                parts[power % 2] = step < 2 ? coefficient : plusProduct(coefficient, parts[power % 2], squared);
            }
            plusProduct(parts[0], parts[1], t).store(weights + first);
        }
    }

    template <std::size_t Packs> static HWY_INLINE Row<Packs> rowOf(const Complex* weights) {
        Row<Packs> row;
        VOLUTE_CPU_UNROLLED
        for (std::size_t pack = 0; pack < Packs; ++pack) {
            const Cells pair = Cells::load(weights + pack / 2 * Cells::values);
            row[pack] = pack % 2 == 0 ? pair.reals() : pair.imaginaries();
        }
        return row;
    }

    /// Calls visit(sample, weights along x, forEachRow), where forEachRow(use) calls use(first cell, weight, index).
    template <class Visit>
    HWY_INLINE void forEachSample(const PlaneWindow window, const Complex* values, const Visit& visit) const {
        std::array<AxisTaps<Width, batchSamples>, Dimensions - 1> taps;
        alignas(64) std::array<float, batchSamples * sizeof(Weights) / sizeof(float)> alongX;
        const auto weightsOf = [&](std::size_t i) { return reinterpret_cast<Weights*>(alongX.data())[i].data(); };
        for (std::size_t begin = 0; begin < window.samples.size(); begin += batchSamples) {
            const auto batch = window.samples.subspan(begin, std::min(batchSamples, window.samples.size() - begin));
            for (std::size_t i = 0; i < batch.size(); ++i) {
                __builtin_prefetch(values + batch[i].source);
                evaluateAlongX(batch[i], weightsOf(i));
                VOLUTE_CPU_UNROLLED
                for (std::size_t axis = 1; axis < Dimensions; ++axis) {
                    taps[axis - 1].offsets[i] = batch[i].offset[axis];
                }
            }
            for (std::size_t axis = 1; axis < Dimensions; ++axis) {
                taps[axis - 1].evaluate(plan_.axes[axis], batch.size());
            }
            for (std::size_t i = 0; i < batch.size(); ++i) {
                // Rows of any other pitch are those of a patch, whose samples all start in its first.
                const std::size_t cell = batch[i].cell - window.origin;
                const auto forEachRow = [&](const auto& use) HWY_ATTR VOLUTE_CPU_INLINED {
                    VOLUTE_CPU_UNROLLED
                    for (std::size_t plane = 0; plane < Width; ++plane) {
                        Complex* row = window.planes[plane] + (cell - cell % alignedCells);
                        const Cells weight = Cells::both(taps.back()(plane, i));
                        VOLUTE_CPU_UNROLLED
                        for (std::size_t y = 0; y < (Dimensions == 3 ? Width : 1); ++y) {
                            use(row + y * window.rowPitch,
                                Dimensions == 3 ? weight * Cells::both(taps[0](y, i)) : weight, y);
                        }
                    }
                };
                // Only in 3D does a Pack cost more than a branch that cannot be foreseen.
                if (Dimensions == 3 && cell % alignedCells + Width <= fewestPacks * Cells::values) {
                    visit(batch[i], rowOf<fewestPacks>(weightsOf(i)), forEachRow);
                } else {
                    visit(batch[i], rowOf<mostPacks>(weightsOf(i)), forEachRow);
                }
            }
        }
    }

    /// [first cell mod alignedCells][power]
    alignas(64) std::array<std::array<Weights, terms>, alignedCells> coefficients_{};
    const GridPlan& plan_;
};

void selectOneLaneGridder(const GridPlan& plan, std::unique_ptr<Gridder>& gridder) {
    gridder = gridderOfShape<OneLaneGridder>(plan);
}

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(selectOneLaneGridder);

std::unique_ptr<Gridder> makeOneLaneGridder(const GridPlan& plan) {
    std::unique_ptr<Gridder> gridder;
    HWY_DYNAMIC_DISPATCH(selectOneLaneGridder)(plan, gridder);
    return gridder;
}

} // namespace volute::cpu
#endif
