#include "core/compute/cpu/cpu_plans.hpp"

#include "core/compute/cpu/host_storage.hpp"
#include "core/compute/cpu/padded_fft.hpp"

namespace volute::cpu {
namespace {

std::size_t planeValuesOf(const GridPlan& plan) { return plan.planeRows() * plan.rowPitch() * plan.lanes; }

/// Each plane is transformed, multiplied and transformed back while it is in cache.
class CpuFilter final : public GridFilter {
public:
    CpuFilter(GridPlan plan, Input response, std::shared_ptr<Workspace> workspace, const Observer& observer)
        : plan_(std::move(plan)), workspace_(std::move(workspace)), observer_(observer), rows_(plan_.planeRows()),
          entries_(entriesIn(plan_, response.size())), gains_(hostBuffer<float>(response.size())),
          fft_(plan_, *workspace_, observer) {
        workspace_->planes.reserve(planeValuesOf(plan_) * plan_.channels, workspace_->pool.size());
        const GridPlan whole = plan_.ofWholeGrid();
        PaddedFft spectrum(whole, *workspace_, observer);
        for (std::size_t entry = 0; entry < entries_; ++entry) {
            spectrum.imageToSlices(valuesOf(response.part(entry, entries_)));
            workspace_->pool.run(plan_.planeAxis().gridSize, [&](std::size_t plane, std::size_t worker) {
                spectrum.sliceToPlane(plane, workspace_->planes[worker], worker);
                forEachCell(plane, worker, 1,
                            [entry](float* gains, const Complex* cell) { gains[entry] = cell->real(); });
            });
        }
    }

    void apply(Output image) override {
        Backend::requireSize(image.size(), plan_.voxels() * plan_.lanes * plan_.channels);
        fft_.imageToSlices(valuesOf(image));
        filterSlices();
        fft_.slicesToImage(valuesOf(image));
    }

    bool applyStrided(const StridedInput& from, const StridedOutput& to) override {
        Backend::requireSize(plan_.channels, 1);
        fft_.imageToSlices(from);
        filterSlices();
        fft_.slicesToImage(to);
        return true;
    }

private:
    void filterSlices() {
        workspace_->pool.run(plan_.planeAxis().gridSize, [this](std::size_t plane, std::size_t worker) {
            observer_.throwIfStopped();
            const std::size_t planes = plan_.planeAxis().gridSize;
            Complex* cells = workspace_->planes[worker];
            for (std::size_t channel = 0; channel < plan_.channels; ++channel) {
                fft_.sliceToPlane(channel * planes + plane, cells + channel * planeValuesOf(plan_), worker);
            }
            plan_.lanes == 1 ? multiply<1>(plane, worker) : multiply<wideLanes>(plane, worker);
            for (std::size_t channel = 0; channel < plan_.channels; ++channel) {
                fft_.planeToSlice(channel * planes + plane, cells + channel * planeValuesOf(plan_), worker);
            }
        });
    }

    template <std::size_t Lanes> void multiply(std::size_t plane, std::size_t worker) {
        if (plan_.channels > 1) {
            forEachCell(plane, worker, Lanes, [this](const float* gains, Complex* cell) { mix<Lanes>(gains, cell); });
            return;
        }
        forEachCell(plane, worker, Lanes, [](const float* gains, Complex* cell) {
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

    template <class Visit>
    void forEachCell(std::size_t plane, std::size_t worker, std::size_t lanes, const Visit& visit) {
        const std::size_t columns = plan_.axes[0].gridSize;
        const std::size_t entries = entries_;
        float* gains = valuesOf<float>(gains_) + plane * rows_ * columns * entries;
        Complex* cells = workspace_->planes[worker];
        for (std::size_t y = 0; y < rows_; ++y, gains += columns * entries, cells += plan_.rowPitch() * lanes) {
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
            onHost(fft) + onHost(planeValuesOf(plan), plan.channels, threads, sizeof(Complex))};
}

} // namespace volute::cpu
