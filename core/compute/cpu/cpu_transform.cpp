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

    void forward(Input image, Output samples) override { forwardFrom(image, samples); }
    void forwardMapped(const MappedImage& from, Output samples) override { forwardFrom(from, samples); }
    bool forwardStrided(const StridedInput& images, Output samples) override {
        forwardFrom(images, samples);
        return true;
    }

    void adjoint(Input samples, Output image) override { adjointTo(samples, image); }
    void adjointCombined(Input samples, const CombinedImage& to) override { adjointTo(samples, to); }
    bool adjointStrided(Input samples, const StridedOutput& images) override {
        adjointTo(samples, images);
        return true;
    }

private:
    template <class From> void forwardFrom(const From& from, Output samples) {
        Backend::requireSize(samples.size(), plan_.samples.size() * plan_.lanes);
        fft_.imageToSlices(from);
        sweep_.interpolate([this](const PlaneGroup& group, std::size_t worker) { fft_.slicesToPlanes(group, worker); },
                           valuesOf(samples));
    }

    template <class To> void adjointTo(Input samples, const To& to) {
        Backend::requireSize(samples.size(), plan_.samples.size() * plan_.lanes);
        sweep_.spread(valuesOf(samples),
                      [this](const PlaneGroup& group, std::size_t worker) { fft_.planesToSlices(group, worker); });
        fft_.slicesToImage(to);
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
        sweep_.spread(samples_.data(), [this](const PlaneGroup& group, std::size_t /*worker*/) {
            forEachCell(group, [](float& stored, Complex cell) { stored = cell.real(); });
        });
        sweep_.interpolate(
            [this](const PlaneGroup& group, std::size_t /*worker*/) {
                forEachCell(group, [](float stored, Complex& cell) { cell = stored; });
            },
            samples_.data());
        std::ranges::transform(samples_, valuesOf(smoothed), [](Complex value) { return value.real(); });
    }

private:
    template <class Visit> void forEachCell(const PlaneGroup& group, const Visit& visit) {
        const std::size_t columns = plan_.axes[0].gridSize;
        float* stored = valuesOf<float>(grid_) + group.first * rows_ * columns;
        for (std::size_t row = 0; row < group.count * rows_; ++row, stored += columns) {
            Complex* cells = group.planes[row / rows_] + row % rows_ * plan_.rowPitch();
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
