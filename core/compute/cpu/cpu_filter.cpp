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
          gains_(hostBuffer<float>(volumeOf(plan_.grid()))), fft_(plan_, *workspace_, observer) {
        Backend::requireSize(response.size(), gains_.size());
        workspace_->planes.reserve(planeValuesOf(plan_), workspace_->pool.size());
        const GridPlan whole = plan_.ofWholeGrid();
        PaddedFft spectrum(whole, *workspace_, observer);
        spectrum.imageToSlices(valuesOf(response));
        workspace_->pool.run(plan_.planeAxis().gridSize, [&](std::size_t plane, std::size_t worker) {
            spectrum.sliceToPlane(plane, workspace_->planes[worker], worker);
            forEachCell(plane, worker, 1, [](float& gain, const Complex* cell) { gain = cell->real(); });
        });
    }

    void apply(Output image) override {
        Backend::requireSize(image.size(), plan_.voxels() * plan_.lanes);
        fft_.imageToSlices(valuesOf(image));
        workspace_->pool.run(plan_.planeAxis().gridSize, [this](std::size_t plane, std::size_t worker) {
            observer_.throwIfStopped();
            fft_.sliceToPlane(plane, workspace_->planes[worker], worker);
            plan_.lanes == 1 ? multiply<1>(plane, worker) : multiply<wideLanes>(plane, worker);
            fft_.planeToSlice(plane, workspace_->planes[worker], worker);
        });
        fft_.slicesToImage(valuesOf(image));
    }

private:
    template <std::size_t Lanes> void multiply(std::size_t plane, std::size_t worker) {
        forEachCell(plane, worker, Lanes, [](float gain, Complex* cell) {
            for (std::size_t part = 0; part < 2 * Lanes; ++part) {
                reinterpret_cast<float*>(cell)[part] *= gain;
            }
        });
    }

    template <class Visit>
    void forEachCell(std::size_t plane, std::size_t worker, std::size_t lanes, const Visit& visit) {
        const std::size_t columns = plan_.axes[0].gridSize;
        float* gains = valuesOf<float>(gains_) + plane * rows_ * columns;
        Complex* cells = workspace_->planes[worker];
        for (std::size_t y = 0; y < rows_; ++y, gains += columns, cells += plan_.rowPitch() * lanes) {
            for (std::size_t x = 0; x < columns; ++x) {
                visit(gains[x], cells + x * lanes);
            }
        }
    }

    GridPlan plan_;
    std::shared_ptr<Workspace> workspace_;
    const Observer& observer_;
    std::size_t rows_;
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
            onHost(fft) + onHost(planeValuesOf(plan), threads, sizeof(Complex))};
}

} // namespace volute::cpu
