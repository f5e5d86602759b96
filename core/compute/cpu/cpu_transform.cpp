#include "core/compute/cpu/cpu_plans.hpp"

#include "core/compute/cpu/host_storage.hpp"
#include "core/compute/cpu/padded_fft.hpp"
#include "core/compute/cpu/plane_sweep.hpp"

#include <algorithm>

namespace volute::cpu {
namespace {

/// Each plane of the grid is made, used and dropped while it is in cache.
class CpuTransform final : public GridTransform {
public:
    CpuTransform(GridPlan plan, std::shared_ptr<Workspace> workspace, const Observer& observer)
        : plan_(std::move(plan)), workspace_(std::move(workspace)), sweep_(plan_, *workspace_, observer),
          fft_(plan_, *workspace_, observer) {}

    void forward(Input image, Output samples) override { forwardStrided(blockOf(image), samples); }
    void adjoint(Input samples, Output image) override { adjointStrided(samples, blockOf(image)); }

    bool forwardStrided(const StridedInput& images, Output samples) override {
        Backend::requireSize(samples.size(), plan_.samples.size() * plan_.lanes);
        fft_.imageToSlices(images);
        sweep_.interpolate(
            [this](std::size_t plane, Complex* cells, std::size_t worker) { fft_.sliceToPlane(plane, cells, worker); },
            valuesOf(samples));
        return true;
    }

    bool adjointStrided(Input samples, const StridedOutput& images) override {
        Backend::requireSize(samples.size(), plan_.samples.size() * plan_.lanes);
        sweep_.spread(valuesOf(samples), [this](std::size_t plane, Complex* cells, std::size_t worker) {
            fft_.planeToSlice(plane, cells, worker);
        });
        fft_.slicesToImage(images);
        return true;
    }

private:
    template <class T> [[nodiscard]] Strided<T> blockOf(BufferView<T> image) const {
        Backend::requireSize(image.size(), plan_.voxels() * plan_.lanes);
        return Strided<T>::ofBlock(image, plan_.matrix(), plan_.lanes);
    }

    GridPlan plan_;
    std::shared_ptr<Workspace> workspace_;
    PlaneSweep sweep_;
    PaddedFft fft_;
};

/// The one-lane kernels with the imaginary part unused; the grid between them is stored real.
class CpuConvolution final : public GridConvolution {
public:
    CpuConvolution(GridPlan plan, std::shared_ptr<Workspace> workspace, const Observer& observer)
        : plan_(std::move(plan)), workspace_(std::move(workspace)), sweep_(plan_, *workspace_, observer),
          rows_(plan_.planeRows()),
          grid_(hostBuffer<float>(plan_.axes[0].gridSize * rows_ * plan_.planeAxis().gridSize)),
          samples_(plan_.samples.size()) {}

    void apply(RealInput values, RealOutput smoothed) override {
        Backend::requireSize(values.size(), samples_.size());
        Backend::requireSize(smoothed.size(), samples_.size());
        std::copy_n(valuesOf(values), values.size(), samples_.begin());
        sweep_.spread(samples_.data(), [this](std::size_t plane, Complex* cells, std::size_t /*worker*/) {
            forEachCell(plane, cells, [](float& stored, Complex cell) { stored = cell.real(); });
        });
        sweep_.interpolate(
            [this](std::size_t plane, Complex* cells, std::size_t /*worker*/) {
                forEachCell(plane, cells, [](float stored, Complex& cell) { cell = stored; });
            },
            samples_.data());
        std::ranges::transform(samples_, valuesOf(smoothed), [](Complex value) { return value.real(); });
    }

private:
    template <class Visit> void forEachCell(std::size_t plane, Complex* cells, const Visit& visit) {
        const std::size_t columns = plan_.axes[0].gridSize;
        float* stored = valuesOf<float>(grid_) + plane * rows_ * columns;
        for (std::size_t y = 0; y < rows_; ++y, stored += columns, cells += plan_.rowPitch()) {
            for (std::size_t x = 0; x < columns; ++x) {
                visit(stored[x], cells[x]);
            }
        }
    }

    GridPlan plan_;
    std::shared_ptr<Workspace> workspace_;
    PlaneSweep sweep_;
    std::size_t rows_;
    Buffer<float> grid_;
    Array<Complex> samples_;
};

} // namespace

std::unique_ptr<GridTransform> makeTransform(GridPlan plan, std::shared_ptr<Workspace> workspace,
                                             const Observer& observer) {
    return std::make_unique<CpuTransform>(std::move(plan), std::move(workspace), observer);
}

std::unique_ptr<GridConvolution> makeConvolution(GridPlan plan, std::shared_ptr<Workspace> workspace,
                                                 const Observer& observer) {
    return std::make_unique<CpuConvolution>(std::move(plan), std::move(workspace), observer);
}

PlanBytes transformBytes(const GridPlan& plan, std::size_t samples, std::size_t threads) {
    return {onHost(samples, sizeof(GridSample)),
            onHost(PaddedFft::workspaceBytes(plan, threads) + PlaneSweep::workspaceBytes(plan, threads))};
}

PlanBytes convolutionBytes(const GridPlan& plan, std::size_t samples, std::size_t threads) {
    return {onHost(samples, sizeof(GridSample) + sizeof(Complex)) + onHost(volumeOf(plan.grid()), sizeof(float)),
            onHost(PlaneSweep::workspaceBytes(plan, threads))};
}

} // namespace volute::cpu
