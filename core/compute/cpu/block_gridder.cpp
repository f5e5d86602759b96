// Spreading and interpolation of a block of coils. Highway compiles this file once for each instruction set.
//
// A vector holds coils of one cell. The work is cut into passes along x over one row of all the window's planes. In 2D
// a batch of samples makes one pass. In 3D it makes one for each row that it reaches, with the samples that reach that
// row, so that a cell enters the first-level cache once for all of them.
#include "core/compute/cpu/gridder.hpp"

#include <hwy/cache_control.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/block_gridder.cpp"
#include <hwy/foreach_target.h>

#include "core/compute/cpu/taps-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

/// A byte can number them.
constexpr std::size_t batchSamples = 240;
/// With room, so that a sample's taps fall into different cache sets.
constexpr std::size_t batchPitch = batchSamples + 32;
/// Spreading sums a pass in registers if it has a sample for every so many columns.
constexpr std::size_t sparsestInRegisters = 2;

template <std::size_t Dimensions, std::size_t Width, std::size_t Lanes> class Batch {
public:
    Batch(const GridPlan& plan, const PlaneWindow& window, const Complex* values)
        : plan_(plan), window_(window), all_(values), rest_(window.samples) {}

    HWY_INLINE void spread(const Complex* values) {
        while (takeNext()) {
            if constexpr (Dimensions == 3) {
                for (std::size_t i = 0; i < samples_.size(); ++i) {
                    storeCell(loadCell(floats(values + samples_[i].source * Lanes)), &values_[i * cellFloats]);
                }
            }
            forEachRow([&](const Row& row) HWY_ATTR { spreadRow(row, values); });
        }
    }

    HWY_INLINE void interpolate(Complex* values) {
        // Results that will not stay in the cache need not be read into it first.
        constexpr std::size_t cachedBytes = std::size_t{8} << 20;
        constexpr std::size_t cacheLine = wideLanes * sizeof(Complex);
        streams_ = Lanes == wideLanes && plan_.samples.size() * cacheLine > cachedBytes &&
                   reinterpret_cast<std::uintptr_t>(values) % cacheLine == 0;
        while (takeNext()) {
            if constexpr (Dimensions == 3) {
                std::fill_n(values_.begin(), samples_.size() * cellFloats, 0.0F);
            }
            forEachRow([&](const Row& row) HWY_ATTR { interpolateRow(row, values); });
            if constexpr (Dimensions == 3) {
                for (std::size_t i = 0; i < samples_.size(); ++i) {
                    storeResult(loadCell(&values_[i * cellFloats]), floats(values + samples_[i].source * Lanes));
                }
            }
        }
        hwy::FlushStream();
    }

private:
    static constexpr std::size_t cellFloats = 2 * Lanes;
    static constexpr hn::CappedTag<float, cellFloats> tag{};
    using Vector = hn::Vec<decltype(tag)>;
    static constexpr std::size_t vectorFloats = hn::MaxLanes(tag);
    static constexpr std::size_t cellVectors = cellFloats / vectorFloats;
    /// A pass keeps so many vectors of each plane or column, in 12 of the 16 registers at most.
    static constexpr std::size_t partVectors = std::min<std::size_t>(cellVectors, Width <= 6 ? 2 : 1);
    static constexpr std::size_t partFloats = partVectors * vectorFloats;
    using Cell = std::array<Vector, cellVectors>;
    using Part = std::array<Vector, partVectors>;

    struct Row {
        std::array<float*, Width> planes;
        std::size_t count;
        // Only in 3D.
        const std::uint8_t* samples;
        std::size_t y;

        [[nodiscard]] HWY_INLINE std::size_t operator[](std::size_t entry) const {
            return Dimensions == 3 ? samples[entry] : entry;
        }
    };

    template <class Vectors = Cell> static HWY_INLINE Vectors loadCell(const float* from) {
        Vectors cell;
        VOLUTE_CPU_UNROLLED
        for (std::size_t v = 0; v < cell.size(); ++v) {
            cell[v] = hn::LoadU(tag, from + v * vectorFloats);
        }
        return cell;
    }
    template <class Vectors> static HWY_INLINE void storeCell(const Vectors& cell, float* to) {
        VOLUTE_CPU_UNROLLED
        for (std::size_t v = 0; v < cell.size(); ++v) {
            hn::StoreU(cell[v], tag, to + v * vectorFloats);
        }
    }
    template <class Vectors> HWY_INLINE void storeResult(const Vectors& cell, float* to) const {
        if (!streams_) {
            storeCell(cell, to);
            return;
        }
        VOLUTE_CPU_UNROLLED
        for (std::size_t v = 0; v < cell.size(); ++v) {
            hn::Stream(cell[v], tag, to + v * vectorFloats);
        }
    }
    template <class Vectors> static HWY_INLINE Vectors times(float weight, Vectors cell) {
        VOLUTE_CPU_UNROLLED
        for (Vector& vector : cell) {
            vector = hn::Mul(hn::Set(tag, weight), vector);
        }
        return cell;
    }
    static HWY_INLINE Part plusProduct(Part sum, float weight, const Part& term) {
        VOLUTE_CPU_UNROLLED
        for (std::size_t v = 0; v < partVectors; ++v) {
            sum[v] = hn::MulAdd(hn::Set(tag, weight), term[v], sum[v]);
        }
        return sum;
    }

    static HWY_INLINE Part plus(Part sum, const Part& term) {
        VOLUTE_CPU_UNROLLED
        for (std::size_t v = 0; v < partVectors; ++v) {
            sum[v] = hn::Add(sum[v], term[v]);
        }
        return sum;
    }

    /// Values lie in the trajectory's order, so each is a cache miss. Those of the next batch are asked for a few at a
    /// time, which hides them behind the arithmetic.
    HWY_INLINE void prefetchValues(std::size_t count) {
        const GridSample* next = fetched_;
        const GridSample* end = next + std::min(static_cast<std::ptrdiff_t>(count), lastToFetch_ - next);
        for (; next != end; ++next) {
            __builtin_prefetch(all_ + next->source * Lanes, 0, 2);
            __builtin_prefetch(next + batchSamples, 0, 2);
        }
        fetched_ = next;
    }

    /// A batch ends with its band of rows, and at a gap in x.
    HWY_INLINE bool takeNext() {
        constexpr std::uint32_t widestGap = 64;
        if (rest_.empty()) {
            return false;
        }
        const auto pitch = static_cast<std::uint32_t>(plan_.rowPitch());
        const std::uint32_t firstColumn = window_.origin % pitch;
        const auto bandRows = static_cast<std::uint32_t>(plan_.bandRows);
        firstRow_ = rest_[0].cell / pitch / bandRows * bandRows;
        std::size_t count = 0;
        for (std::uint32_t before = rest_[0].cell % pitch; count < std::min(batchSamples, rest_.size()); ++count) {
            const GridSample& sample = rest_[count];
            const std::uint32_t y = Dimensions == 3 ? sample.cell / pitch : 0;
            const std::uint32_t x = sample.cell - y * pitch;
            if (x - before > widestGap || y - firstRow_ >= bandRows) {
                break;
            }
            before = x;
            x_[count] = x - firstColumn;
            VOLUTE_CPU_UNROLLED
            for (std::size_t axis = 0; axis < Dimensions; ++axis) {
                taps_[axis].offsets[count] = sample.offset[axis];
            }
            if constexpr (Dimensions == 3) {
                y_[count] = y - firstRow_;
            }
        }
        samples_ = rest_.first(count);
        rest_ = rest_.subspan(count);
        fetched_ = rest_.data();
        lastToFetch_ = fetched_ + std::min<std::ptrdiff_t>(streams_ ? 0 : batchSamples,
                                                           plan_.samples.data() + plan_.samples.size() - fetched_);
        for (std::size_t axis = 0; axis < Dimensions; ++axis) {
            taps_[axis].evaluate(plan_.axes[axis], count);
        }
        return true;
    }

    template <class Visit> HWY_INLINE void forEachRow(const Visit& visit) {
        const auto planesAt = [this](std::size_t y) {
            std::array<float*, Width> planes;
            VOLUTE_CPU_UNROLLED
            for (std::size_t tap = 0; tap < Width; ++tap) {
                planes[tap] = floats(window_.planes[tap]) + y * window_.rowPitch * cellFloats;
            }
            return planes;
        };
        if constexpr (Dimensions == 2) {
            visit(Row{planesAt(0), samples_.size(), nullptr, 0});
        } else {
            std::array<std::array<std::uint8_t, batchPitch>, mostBandRows + Width - 1> lists;
            std::array<std::uint32_t, lists.size()> counts{};
            for (std::size_t i = 0; i < samples_.size(); ++i) {
                const std::size_t first = y_[i];
                VOLUTE_CPU_UNROLLED
                for (std::size_t tap = 0; tap < Width; ++tap) {
                    lists[first + tap][counts[first + tap]++] = static_cast<std::uint8_t>(i);
                }
            }
            const std::size_t originRow = window_.origin / plan_.rowPitch();
            for (std::size_t y = 0; y < lists.size(); ++y) {
                prefetchValues(divideUp(batchSamples, lists.size()));
                if (counts[y] > 0) {
                    visit(Row{planesAt(firstRow_ + y - originRow), counts[y], lists[y].data(), y});
                }
            }
        }
    }

    /// In 3D the planes are out of cache, and the next pass will need the next row.
    HWY_INLINE void prefetchNextRow(const Row& row, std::size_t x) const {
        if constexpr (Dimensions == 3) {
            VOLUTE_CPU_UNROLLED
            for (std::size_t tap = 0; tap < Width; ++tap) {
                __builtin_prefetch(row.planes[tap] + (window_.rowPitch + x) * cellFloats);
            }
        }
    }

    HWY_NOINLINE void interpolateRow(const Row row, Complex* values) {
        std::size_t fetched = x_[row[0]];
        const std::size_t lastColumn = x_[row[row.count - 1]] + Width - 1;
        for (std::size_t entry = 0; entry < row.count; ++entry) {
            const std::size_t i = row[entry];
            if constexpr (Dimensions == 2) {
                prefetchValues(1);
            } else if (fetched <= lastColumn) {
                prefetchNextRow(row, fetched++);
            }
            for (std::size_t part = 0; part < cellFloats; part += partFloats) {
                const std::size_t start = x_[i] * cellFloats + part;
                std::array<Part, Width> columns;
                VOLUTE_CPU_UNROLLED
                for (std::size_t tap = 0; tap < Width; ++tap) {
                    const float weight = taps_.back()(tap, i);
                    VOLUTE_CPU_UNROLLED
                    for (std::size_t x = 0; x < Width; ++x) {
                        const Part cell = loadCell<Part>(row.planes[tap] + start + x * cellFloats);
                        columns[x] = tap == 0 ? times(weight, cell) : plusProduct(columns[x], weight, cell);
                    }
                }
                // In two chains, since the next sample cannot start while too much waits.
                std::array<Part, 2> halves;
                VOLUTE_CPU_UNROLLED
                for (std::size_t x = 0; x < Width; ++x) {
                    halves[x % 2] = x < 2 ? times(taps_[0](x, i), columns[x])
                                          : plusProduct(halves[x % 2], taps_[0](x, i), columns[x]);
                }
                const Part sum = plus(halves[0], halves[1]);
                if constexpr (Dimensions == 2) {
                    storeResult(sum, floats(values + samples_[i].source * Lanes) + part);
                } else {
                    float* total = &values_[i * cellFloats + part];
                    storeCell(plusProduct(loadCell<Part>(total), taps_[1](row.y - y_[i], i), sum), total);
                }
            }
        }
    }

    HWY_NOINLINE void spreadRow(const Row row, const Complex* values) {
        const std::uint32_t firstColumn = x_[row[0]];
        const std::size_t columns = x_[row[row.count - 1]] - firstColumn + Width;
        if (columns > sparsestInRegisters * row.count + Width) {
            spreadBySample(row, values);
            return;
        }
        alignas(64) std::array<float, batchSamples * cellFloats> terms;
        // At Width + c, the number of entries that start at column c or before.
        std::array<std::uint8_t, sparsestInRegisters * batchSamples + 2 * Width> started{};
        // For each entry, the index of its weight for column 0.
        std::array<std::int32_t, batchSamples> tapOrigins;
        for (std::size_t entry = 0; entry < row.count; ++entry) {
            const std::size_t i = row[entry];
            const std::uint32_t column = x_[i] - firstColumn;
            storeCell(termOf(row, i, values), &terms[entry * cellFloats]);
            started[Width + column] = static_cast<std::uint8_t>(entry + 1);
            tapOrigins[entry] = static_cast<std::int32_t>(i - column * batchPitch);
        }
        spreadByColumn(row, terms.data(), started.data(), tapOrigins.data(), columns);
    }

    /// A sample's value times its weight in this row.
    HWY_INLINE Cell termOf(const Row& row, std::size_t i, const Complex* values) const {
        if constexpr (Dimensions == 2) {
            return loadCell(floats(values + samples_[i].source * Lanes));
        } else {
            return times(taps_[1](row.y - y_[i], i), loadCell(&values_[i * cellFloats]));
        }
    }

    HWY_INLINE void spreadBySample(const Row& row, const Complex* values) {
        for (std::size_t entry = 0; entry < row.count; ++entry) {
            const std::size_t i = row[entry];
            prefetchValues(Dimensions == 2 ? 1 : 0);
            alignas(64) std::array<float, cellFloats> own;
            storeCell(termOf(row, i, values), own.data());
            for (std::size_t part = 0; part < cellFloats; part += partFloats) {
                const std::size_t start = x_[i] * cellFloats + part;
                const Part term = loadCell<Part>(&own[part]);
                std::array<Part, Width> columns;
                VOLUTE_CPU_UNROLLED
                for (std::size_t x = 0; x < Width; ++x) {
                    columns[x] = times(taps_[0](x, i), term);
                }
                VOLUTE_CPU_UNROLLED
                for (std::size_t tap = 0; tap < Width; ++tap) {
                    const float weight = taps_.back()(tap, i);
                    VOLUTE_CPU_UNROLLED
                    for (std::size_t x = 0; x < Width; ++x) {
                        float* cell = row.planes[tap] + start + x * cellFloats;
                        storeCell(plusProduct(loadCell<Part>(cell), weight, columns[x]), cell);
                    }
                }
            }
        }
    }

    /// The samples that reach a column are neighbours in the row. Its cell in each plane is summed over them in
    /// registers, and so is stored once and not once for each sample.
    HWY_INLINE void spreadByColumn(const Row& row, const float* terms, std::uint8_t* started,
                                   const std::int32_t* tapOrigins, std::size_t columns) {
        std::size_t x = x_[row[0]];
        const float* alongX = taps_[0].weights.data();
        const std::size_t fetches = divideUp(batchSamples, columns);
        std::uint8_t end = 0;
        for (const std::uint8_t* last = started + columns; started != last; ++started, ++x) {
            started[Width] = end = std::max(end, started[Width]);
            Dimensions == 3 ? prefetchNextRow(row, x) : prefetchValues(fetches);
            for (std::size_t part = 0; part < cellFloats; part += partFloats) {
                std::array<Part, Width> sums;
                VOLUTE_CPU_UNROLLED
                for (std::size_t k = 0; k < Width * partVectors; ++k) {
                    sums[k / partVectors][k % partVectors] = hn::Zero(tag);
                }
                for (std::size_t entry = started[0]; entry < end; ++entry) {
                    const Part term =
                        times(alongX[tapOrigins[entry]], loadCell<Part>(terms + entry * cellFloats + part));
                    VOLUTE_CPU_UNROLLED
                    for (std::size_t tap = 0; tap < Width; ++tap) {
                        sums[tap] = plusProduct(sums[tap], taps_.back()(tap, row[entry]), term);
                    }
                }
                VOLUTE_CPU_UNROLLED
                for (std::size_t tap = 0; tap < Width; ++tap) {
                    float* cell = row.planes[tap] + x * cellFloats + part;
                    storeCell(plus(sums[tap], loadCell<Part>(cell)), cell);
                }
            }
            alongX += batchPitch;
        }
    }

    std::array<AxisTaps<Width, batchPitch>, Dimensions> taps_;
    /// In 3D, the batch's values or their sums so far.
    alignas(64) std::array<float, Dimensions == 3 ? batchSamples * cellFloats : 0> values_;
    /// From the window's origin, and from the first row of the band.
    std::array<std::uint32_t, batchSamples> x_;
    std::array<std::uint32_t, batchSamples> y_;
    const GridPlan& plan_;
    const PlaneWindow& window_;
    const Complex* all_;
    std::span<const GridSample> samples_;
    std::span<const GridSample> rest_;
    const GridSample* fetched_ = nullptr;
    const GridSample* lastToFetch_ = nullptr;
    std::uint32_t firstRow_ = 0;
    bool streams_ = false;
};

template <std::size_t Lanes> struct OfLanes {
    template <std::size_t Dimensions, std::size_t Width> class Kind final : public Gridder {
    public:
        explicit Kind(const GridPlan& plan) : plan_(plan) {}

        void spread(const PlaneWindow& window, const Complex* values) const override {
            Batch<Dimensions, Width, Lanes>(plan_, window, values).spread(values);
        }
        void interpolate(const PlaneWindow& window, Complex* values) const override {
            Batch<Dimensions, Width, Lanes>(plan_, window, values).interpolate(values);
        }

    private:
        const GridPlan& plan_;
    };
};

void selectBlockGridder(const GridPlan& plan, std::unique_ptr<Gridder>& gridder) {
    gridder = plan.lanes == wideLanes ? gridderOfShape<OfLanes<wideLanes>::Kind>(plan)
                                      : gridderOfShape<OfLanes<narrowLanes>::Kind>(plan);
}

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(selectBlockGridder);

std::unique_ptr<Gridder> makeBlockGridder(const GridPlan& plan) {
    std::unique_ptr<Gridder> gridder;
    HWY_DYNAMIC_DISPATCH(selectBlockGridder)(plan, gridder);
    return gridder;
}

} // namespace volute::cpu
#endif
