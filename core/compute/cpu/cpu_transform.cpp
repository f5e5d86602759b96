#include "core/compute/cpu/cpu_transform.hpp"

#include "core/compute/cpu/axis_fft.hpp"
#include "core/compute/cpu/host_storage.hpp"
#include "core/compute/cpu/plane_sweep.hpp"

#include <algorithm>
#include <optional>

namespace volute::cpu {
namespace {

/// The last axis is transformed in place in memory that is out of cache, in runs of 256 bytes.
constexpr std::size_t linesAcrossPlanes = 32;
constexpr std::size_t linesPerTask = 8 * linesAcrossPlanes;

/// Values in one plane of an image block.
std::size_t sliceValuesOf(const GridPlan& plan) { return plan.voxels() / plan.planeAxis().imageSize * plan.lanes; }

/// An odd number of cache lines, so that a column does not fall into one cache set.
std::size_t slicePitchOf(const GridPlan& plan) { return (divideUp(sliceValuesOf(plan), wideLanes) | 1U) * wideLanes; }

/// Forward: transform the last axis into `slices_`; then, plane by plane and in cache, transform the other axes
/// and interpolate. Only the last axis is ever oversampled in memory. The adjoint runs the same steps backwards.
class CpuTransform final : public GridTransform {
public:
    CpuTransform(GridPlan plan, ThreadPool& pool, const Observer& observer)
        : plan_(std::move(plan)), pool_(pool), observer_(observer), sweep_(plan_, pool, observer),
          alongX_(plan_.axes[0], plan_.lanes), alongY_(plan_.axes[1], wideLanes),
          acrossPlanes_(plan_.planeAxis(), linesAcrossPlanes), sliceValues_(sliceValuesOf(plan_)),
          slicePitch_(slicePitchOf(plan_)), imageRow_(plan_.axes[0].imageSize * plan_.lanes),
          gridRow_(plan_.rowPitch() * plan_.lanes),
          slices_(hostBuffer<Complex>(slicePitch_ * plan_.planeAxis().gridSize)) {
        const std::size_t values =
            std::max({alongX_.scratchValues(), alongY_.scratchValues(), acrossPlanes_.scratchValues()});
        for (std::size_t worker = 0; worker < pool.size(); ++worker) {
            scratch_.push_back(hostBuffer<Complex>(values));
        }
    }

    void forward(const Buffer<Complex>& image, Buffer<Complex>& samples) override {
        requireSizes(image, samples);
        forColumns([&](std::size_t first, std::size_t lines, Complex* scratch) {
            acrossPlanes_.toGrid(valuesOf(image) + first, sliceValues_, valuesOf(slices_) + first, slicePitch_, lines,
                                 scratch);
        });
        sweep_.interpolate(
            [this](std::size_t plane, Complex* cells, std::size_t worker) {
                sliceToPlane(sliceAt(plane), cells, valuesOf(scratch_[worker]));
            },
            valuesOf(samples));
    }

    void adjoint(const Buffer<Complex>& samples, Buffer<Complex>& image) override {
        requireSizes(image, samples);
        sweep_.spread(valuesOf(samples), [this](std::size_t plane, Complex* cells, std::size_t worker) {
            planeToSlice(cells, sliceAt(plane), valuesOf(scratch_[worker]));
        });
        forColumns([&](std::size_t first, std::size_t lines, Complex* scratch) {
            acrossPlanes_.toImage(valuesOf(slices_) + first, slicePitch_, valuesOf(image) + first, sliceValues_, lines,
                                  scratch);
        });
    }

private:
    void requireSizes(const Buffer<Complex>& image, const Buffer<Complex>& samples) const {
        Backend::requireSize(image.size(), plan_.voxels() * plan_.lanes);
        Backend::requireSize(samples.size(), plan_.samples.size() * plan_.lanes);
    }

    Complex* sliceAt(std::size_t plane) { return valuesOf(slices_) + plane * slicePitch_; }

    template <class Work> void forColumns(const Work& work) {
        const std::size_t step = plan_.lanes == 1 && plan_.dimensions == 2 ? linesAcrossPlanes : linesPerTask;
        const auto task = [&](std::size_t index, std::size_t worker) {
            observer_.throwIfStopped();
            work(index * step, std::min(step, sliceValues_ - index * step), valuesOf(scratch_[worker]));
        };
        pool_.run(divideUp(sliceValues_, step), std::cref(task));
    }

    // y goes first, so that the strided pass has the fewer lines.
    void sliceToPlane(const Complex* slice, Complex* plane, Complex* scratch) const {
        const std::size_t lanes = plan_.lanes;
        if (plan_.dimensions == 2) {
            alongX_.toGrid(slice, lanes, plane, lanes, lanes, scratch);
            return;
        }
        alongY_.toGrid(slice, imageRow_, plane, gridRow_, imageRow_, scratch);
        for (std::size_t y = 0; y < plan_.axes[1].gridSize; ++y) {
            alongX_.toGrid(plane + y * gridRow_, lanes, plane + y * gridRow_, lanes, lanes, scratch);
        }
    }

    void planeToSlice(Complex* plane, Complex* slice, Complex* scratch) const {
        const std::size_t lanes = plan_.lanes;
        if (plan_.dimensions == 2) {
            alongX_.toImage(plane, lanes, slice, lanes, lanes, scratch);
            return;
        }
        for (std::size_t y = 0; y < plan_.axes[1].gridSize; ++y) {
            alongX_.toImage(plane + y * gridRow_, lanes, plane + y * gridRow_, lanes, lanes, scratch);
        }
        alongY_.toImage(plane, gridRow_, slice, imageRow_, imageRow_, scratch);
    }

    GridPlan plan_;
    ThreadPool& pool_;
    const Observer& observer_;
    PlaneSweep sweep_;
    AxisFft alongX_;
    AxisFft alongY_;
    AxisFft acrossPlanes_;
    std::size_t sliceValues_;
    std::size_t slicePitch_;
    std::size_t imageRow_;
    std::size_t gridRow_;
    Buffer<Complex> slices_;
    std::vector<Buffer<Complex>> scratch_;
};

/// The one-lane kernels with the imaginary part unused; the grid between them is stored real.
class CpuConvolution final : public GridConvolution {
public:
    CpuConvolution(GridPlan plan, ThreadPool& pool, const Observer& observer)
        : plan_(std::move(plan)), sweep_(plan_, pool, observer),
          rows_(plan_.dimensions == 3 ? plan_.axes[1].gridSize : 1),
          grid_(hostBuffer<float>(plan_.axes[0].gridSize * rows_ * plan_.planeAxis().gridSize)),
          samples_(plan_.samples.size()) {}

    void apply(const Buffer<float>& values, Buffer<float>& smoothed) override {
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
        float* stored = valuesOf(grid_) + plane * rows_ * columns;
        for (std::size_t y = 0; y < rows_; ++y, stored += columns, cells += plan_.rowPitch()) {
            for (std::size_t x = 0; x < columns; ++x) {
                visit(stored[x], cells[x]);
            }
        }
    }

    GridPlan plan_;
    PlaneSweep sweep_;
    std::size_t rows_;
    Buffer<float> grid_;
    Array<Complex> samples_;
};

} // namespace

std::unique_ptr<GridTransform> makeTransform(GridPlan plan, ThreadPool& pool, const Observer& observer) {
    return std::make_unique<CpuTransform>(std::move(plan), pool, observer);
}

std::unique_ptr<GridConvolution> makeConvolution(GridPlan plan, ThreadPool& pool, const Observer& observer) {
    return std::make_unique<CpuConvolution>(std::move(plan), pool, observer);
}

double workspaceBytes(const GridPlan& plan, std::size_t threads) {
    const double slices = static_cast<double>(slicePitchOf(plan)) * static_cast<double>(plan.planeAxis().gridSize);
    return slices * sizeof(Complex) + PlaneSweep::workspaceBytes(plan, threads);
}

} // namespace volute::cpu
