#include "core/compute/cpu/cpu_plans.hpp"

#include "core/compute/cpu/host_storage.hpp"
#include "core/compute/cpu/lanes.hpp"
#include "core/compute/cpu/padded_fft.hpp"

namespace volute::cpu {
namespace {

std::size_t planeValuesOf(const GridPlan& plan) { return plan.planeRows() * plan.rowPitch() * plan.lanes; }

std::size_t workerValuesOf(const GridPlan& plan) {
    const GridPlan whole = plan.ofWholeGrid();
    return std::max(planeValuesOf(plan) * PlaneGroup::mostFor(plan) * plan.channels,
                    planeValuesOf(whole) * PlaneGroup::mostFor(whole));
}

/// Each plane is transformed, multiplied and transformed back while it is in cache.
class CpuFilter final : public GridFilter {
public:
    CpuFilter(GridPlan plan, Input response, std::shared_ptr<Workspace> workspace, const Observer& observer)
        : plan_(std::move(plan)), workspace_(std::move(workspace)), observer_(observer), rows_(plan_.planeRows()),
          entries_(entriesIn(plan_, response.size())), gains_(hostBuffer<float>(response.size())),
          fft_(plan_, *workspace_, observer) {
        workspace_->planes.reserve(workerValuesOf(plan_), workspace_->pool.size());
        const GridPlan whole = plan_.ofWholeGrid();
        PaddedFft spectrum(whole, *workspace_, observer);
        for (std::size_t entry = 0; entry < entries_; ++entry) {
            spectrum.imageToSlices(response.part(entry, entries_));
            forEachGroup(whole, [&](const PlaneGroup& group, std::size_t worker) {
                spectrum.slicesToPlanes(group, worker);
                forEachCell(whole, group, [entry](float* gains, const Complex* cell) { gains[entry] = cell->real(); });
            });
        }
    }

    void apply(Output image) override { filter(Input(image), image); }
    void applyMapped(const MappedImage& from, const CombinedImage& to) override { filter(from, to); }
    bool applyStrided(const StridedInput& from, const StridedOutput& to) override {
        Backend::requireSize(plan_.channels, 1);
        filter(from, to);
        return true;
    }

private:
    template <class From, class To> void filter(const From& from, const To& to) {
        fft_.imageToSlices(from);
        filterSlices();
        fft_.slicesToImage(to);
    }

    /// Calls visit(group, worker) for the first channel's planes. Those of each further channel lie a plane later.
    template <class Visit> void forEachGroup(const GridPlan& plan, const Visit& visit) {
        const std::size_t planes = plan.planeAxis().gridSize;
        const std::size_t most = PlaneGroup::mostFor(plan);
        const auto task = [&](std::size_t index, std::size_t worker) {
            observer_.throwIfStopped();
            PlaneGroup group{index * most, std::min(most, planes - index * most)};
            for (std::size_t i = 0; i < group.count; ++i) {
                group.planes[i] = workspace_->planes[worker] + i * plan.channels * planeValuesOf(plan);
            }
            visit(group, worker);
        };
        workspace_->pool.run(divideUp(planes, most), std::cref(task));
    }

    [[nodiscard]] PlaneGroup ofChannel(PlaneGroup group, std::size_t channel) const {
        group.first += channel * plan_.planeAxis().gridSize;
        for (std::size_t i = 0; i < group.count; ++i) {
            group.planes[i] += channel * planeValuesOf(plan_);
        }
        return group;
    }

    void filterSlices() {
        forEachGroup(plan_, [this](const PlaneGroup& group, std::size_t worker) {
            for (std::size_t channel = 0; channel < plan_.channels; ++channel) {
                fft_.slicesToPlanes(ofChannel(group, channel), worker);
            }
            withLanes(plan_.lanes, [&]<std::size_t Lanes>() { multiply<Lanes>(group); });
            for (std::size_t channel = 0; channel < plan_.channels; ++channel) {
                fft_.planesToSlices(ofChannel(group, channel), worker);
            }
        });
    }

    template <std::size_t Lanes> void multiply(const PlaneGroup& group) {
        if (plan_.channels > 1) {
            forEachCell(plan_, group, [this](const float* gains, Complex* cell) { mix<Lanes>(gains, cell); });
            return;
        }
        forEachCell(plan_, group, [](const float* gains, Complex* cell) {
            const float gain = *gains;
            for (std::size_t part = 0; part < 2 * Lanes; ++part) {
                reinterpret_cast<float*>(cell)[part] *= gain;
            }
        });
    }

    template <std::size_t Lanes> void mix(const float* gains, Complex* cell) const {
        using Parts = std::array<float, 2 * Lanes>;
        const std::size_t side = plan_.channels;
        const std::size_t pitch = planeValuesOf(plan_);
        std::array<Parts, mostMixedChannels> in;
        for (std::size_t channel = 0; channel < side; ++channel) {
            std::copy_n(reinterpret_cast<const float*>(cell + channel * pitch), 2 * Lanes, in[channel].begin());
        }
        const auto addTo = [](Parts& sum, float gain, const Parts& term) {
            for (std::size_t part = 0; part < 2 * Lanes; ++part) {
                sum[part] += gain * term[part];
            }
        };
        for (std::size_t row = 0; row < side; ++row) {
            Parts sum{};
            Parts turned{};
            for (std::size_t column = 0; column < side; ++column) {
                const auto [low, high] = std::minmax(row, column);
                addTo(sum, gains[realEntry(high, low)], in[column]);
                if (entries_ == side * side && low < high) {
                    addTo(turned, (row > column ? 1.0F : -1.0F) * gains[imaginaryEntry(side, high, low)], in[column]);
                }
            }
            for (std::size_t lane = 0; lane < Lanes; ++lane) {
                cell[row * pitch + lane] = {sum[2 * lane] - turned[2 * lane + 1], sum[2 * lane + 1] + turned[2 * lane]};
            }
        }
    }

    template <class Visit> void forEachCell(const GridPlan& plan, const PlaneGroup& group, const Visit& visit) {
        const std::size_t columns = plan.axes[0].gridSize;
        const std::size_t entries = entries_;
        const std::size_t lanes = plan.lanes;
        float* gains = valuesOf<float>(gains_) + group.first * rows_ * columns * entries;
        for (std::size_t row = 0; row < group.count * rows_; ++row, gains += columns * entries) {
            Complex* cells = group.planes[row / rows_] + row % rows_ * plan.rowPitch() * lanes;
            for (std::size_t x = 0; x < columns; ++x) {
                visit(gains + x * entries, cells + x * lanes);
            }
        }
    }

    GridPlan plan_;
    std::shared_ptr<Workspace> workspace_;
    const Observer& observer_;
    std::size_t rows_;
    std::size_t entries_;
    /// [cell][entry]
    Buffer<float> gains_;
    PaddedFft fft_;
};

} // namespace

std::unique_ptr<GridFilter> makeFilter(GridPlan plan, Input response, std::shared_ptr<Workspace> workspace,
                                       const Observer& observer) {
    return std::make_unique<CpuFilter>(std::move(plan), response, std::move(workspace), observer);
}

PlanBytes filterBytes(const GridPlan& plan, std::size_t threads) {
    const double fft =
        std::max(PaddedFft::workspaceBytes(plan, threads), PaddedFft::workspaceBytes(plan.ofWholeGrid(), threads));
    return {onHost(volumeOf(plan.grid()), sizeof(float)),
            onHost(fft) + onHost(workerValuesOf(plan), threads, sizeof(Complex))};
}

} // namespace volute::cpu
