#include "core/compute/cpu/padded_fft.hpp"

#include "core/base/footprint.hpp"

#include <algorithm>

namespace volute::cpu {
namespace {

constexpr std::size_t columnsPerTask = 8 * broadColumns;

/// Values in one plane of an image block.
std::size_t sliceValuesOf(const GridPlan& plan) { return plan.voxels() / plan.planeAxis().imageSize * plan.lanes; }

/// An odd number of cache lines, so that a column does not fall into one cache set.
std::size_t slicePitchOf(const GridPlan& plan) { return (divideUp(sliceValuesOf(plan), wideLanes) | 1U) * wideLanes; }

/// It is enough for a RowFft too.
std::size_t scratchValuesOf(const GridPlan& plan) { return ColumnFft::scratchValues(std::ranges::max(plan.grid())); }

} // namespace

PaddedFft::PaddedFft(const GridPlan& plan, Workspace& workspace, const Observer& observer)
    : plan_(plan), workspace_(workspace), observer_(observer), acrossPlanes_(plan.planeAxis(), ColumnFft::Width::Broad),
      sliceValues_(sliceValuesOf(plan)), slicePitch_(slicePitchOf(plan)),
      imageRow_(plan.axes[0].imageSize * plan.lanes), gridRow_(plan.rowPitch() * plan.lanes) {
    workspace.slices.reserve(slicePitch_ * plan.planeAxis().gridSize * plan.channels);
    workspace.lines.reserve(scratchValuesOf(plan), workspace.pool.size());
    if (plan.lanes == 1) {
        oneLaneAlongX_ = std::make_unique<RowFft>(plan.axes[0]);
    } else {
        alongX_ = std::make_unique<ColumnFft>(plan.axes[0], ColumnFft::Width::Narrow);
    }
    if (plan.dimensions == 3) {
        alongY_ = std::make_unique<ColumnFft>(plan.axes[1], ColumnFft::Width::Broad);
    }
}

double PaddedFft::workspaceBytes(const GridPlan& plan, std::size_t threads) {
    return bytesOf(slicePitchOf(plan), plan.planeAxis().gridSize, plan.channels, sizeof(Complex)) +
           bytesOf(scratchValuesOf(plan), threads, sizeof(Complex));
}

template <class Work> void PaddedFft::forColumns(const Work& work) {
    const std::size_t step = plan_.lanes == 1 && plan_.dimensions == 2 ? broadColumns : columnsPerTask;
    const std::size_t tasks = divideUp(sliceValues_, step);
    const auto task = [&](std::size_t index, std::size_t worker) {
        observer_.throwIfStopped();
        const std::size_t channel = index / tasks;
        const std::size_t first = index % tasks * step;
        work(channel * plan_.voxels() * plan_.lanes + first,
             workspace_.slices[0] + channel * slicePitch_ * plan_.planeAxis().gridSize + first,
             std::min(step, sliceValues_ - first), workspace_.lines[worker]);
    };
    workspace_.pool.run(tasks * plan_.channels, std::cref(task));
}

void PaddedFft::imageToSlices(const Complex* image) {
    forColumns([&](std::size_t first, Complex* slices, std::size_t columns, Complex* scratch) {
        acrossPlanes_.toGrid(image + first, sliceValues_, slices, slicePitch_, columns, scratch);
    });
}

void PaddedFft::slicesToImage(Complex* image) {
    forColumns([&](std::size_t first, const Complex* slices, std::size_t columns, Complex* scratch) {
        acrossPlanes_.toImage(slices, slicePitch_, image + first, sliceValues_, columns, scratch);
    });
}

void PaddedFft::rowToGrid(const Complex* image, Complex* grid, Complex* scratch) const {
    oneLaneAlongX_ ? oneLaneAlongX_->toGrid(image, grid, scratch)
                   : alongX_->toGrid(image, wideLanes, grid, wideLanes, wideLanes, scratch);
}

void PaddedFft::rowToImage(const Complex* grid, Complex* image, Complex* scratch) const {
    oneLaneAlongX_ ? oneLaneAlongX_->toImage(grid, image, scratch)
                   : alongX_->toImage(grid, wideLanes, image, wideLanes, wideLanes, scratch);
}

// y goes first, so that the strided pass has the fewer lines.
void PaddedFft::sliceToPlane(std::size_t plane, Complex* cells, std::size_t worker) {
    const Complex* slice = workspace_.slices[0] + plane * slicePitch_;
    Complex* scratch = workspace_.lines[worker];
    if (plan_.dimensions == 2) {
        rowToGrid(slice, cells, scratch);
        return;
    }
    alongY_->toGrid(slice, imageRow_, cells, gridRow_, imageRow_, scratch);
    for (std::size_t y = 0; y < plan_.axes[1].gridSize; ++y) {
        rowToGrid(cells + y * gridRow_, cells + y * gridRow_, scratch);
    }
}

void PaddedFft::planeToSlice(std::size_t plane, Complex* cells, std::size_t worker) {
    Complex* slice = workspace_.slices[0] + plane * slicePitch_;
    Complex* scratch = workspace_.lines[worker];
    if (plan_.dimensions == 2) {
        rowToImage(cells, slice, scratch);
        return;
    }
    for (std::size_t y = 0; y < plan_.axes[1].gridSize; ++y) {
        rowToImage(cells + y * gridRow_, cells + y * gridRow_, scratch);
    }
    alongY_->toImage(cells, gridRow_, slice, imageRow_, imageRow_, scratch);
}

} // namespace volute::cpu
