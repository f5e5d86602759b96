#include "core/compute/cpu/padded_fft.hpp"

#include "core/base/footprint.hpp"

#include <algorithm>

namespace volute::cpu {
namespace {

/// The last axis is transformed in place in memory that is out of cache, in runs of 256 bytes.
constexpr std::size_t linesAcrossPlanes = 32;
constexpr std::size_t linesPerTask = 8 * linesAcrossPlanes;

/// Values in one plane of an image block.
std::size_t sliceValuesOf(const GridPlan& plan) { return plan.voxels() / plan.planeAxis().imageSize * plan.lanes; }

/// An odd number of cache lines, so that a column does not fall into one cache set.
std::size_t slicePitchOf(const GridPlan& plan) { return (divideUp(sliceValuesOf(plan), wideLanes) | 1U) * wideLanes; }

} // namespace

PaddedFft::PaddedFft(const GridPlan& plan, Workspace& workspace, const Observer& observer)
    : plan_(plan), workspace_(workspace), observer_(observer), alongX_(plan.axes[0], plan.lanes),
      alongY_(plan.axes[1], wideLanes), acrossPlanes_(plan.planeAxis(), linesAcrossPlanes),
      sliceValues_(sliceValuesOf(plan)), slicePitch_(slicePitchOf(plan)),
      imageRow_(plan.axes[0].imageSize * plan.lanes), gridRow_(plan.rowPitch() * plan.lanes) {
    workspace.slices.reserve(slicePitch_ * plan.planeAxis().gridSize);
    workspace.lines.reserve(std::max({alongX_.scratchValues(), alongY_.scratchValues(), acrossPlanes_.scratchValues()}),
                            workspace.pool.size());
}

double PaddedFft::workspaceBytes(const GridPlan& plan, std::size_t threads) {
    return bytesOf(slicePitchOf(plan) + 2 * linesAcrossPlanes * threads, plan.planeAxis().gridSize, sizeof(Complex));
}

template <class Work> void PaddedFft::forColumns(const Work& work) {
    const std::size_t step = plan_.lanes == 1 && plan_.dimensions == 2 ? linesAcrossPlanes : linesPerTask;
    const auto task = [&](std::size_t index, std::size_t worker) {
        observer_.throwIfStopped();
        work(index * step, std::min(step, sliceValues_ - index * step), workspace_.lines[worker]);
    };
    workspace_.pool.run(divideUp(sliceValues_, step), std::cref(task));
}

void PaddedFft::imageToSlices(const Complex* image) {
    forColumns([&](std::size_t first, std::size_t lines, Complex* scratch) {
        acrossPlanes_.toGrid(image + first, sliceValues_, workspace_.slices[0] + first, slicePitch_, lines, scratch);
    });
}

void PaddedFft::slicesToImage(Complex* image) {
    forColumns([&](std::size_t first, std::size_t lines, Complex* scratch) {
        acrossPlanes_.toImage(workspace_.slices[0] + first, slicePitch_, image + first, sliceValues_, lines, scratch);
    });
}

// y goes first, so that the strided pass has the fewer lines.
void PaddedFft::sliceToPlane(std::size_t plane, Complex* cells, std::size_t worker) {
    const Complex* slice = workspace_.slices[0] + plane * slicePitch_;
    Complex* scratch = workspace_.lines[worker];
    const std::size_t lanes = plan_.lanes;
    if (plan_.dimensions == 2) {
        alongX_.toGrid(slice, lanes, cells, lanes, lanes, scratch);
        return;
    }
    alongY_.toGrid(slice, imageRow_, cells, gridRow_, imageRow_, scratch);
    for (std::size_t y = 0; y < plan_.axes[1].gridSize; ++y) {
        alongX_.toGrid(cells + y * gridRow_, lanes, cells + y * gridRow_, lanes, lanes, scratch);
    }
}

void PaddedFft::planeToSlice(std::size_t plane, Complex* cells, std::size_t worker) {
    Complex* slice = workspace_.slices[0] + plane * slicePitch_;
    Complex* scratch = workspace_.lines[worker];
    const std::size_t lanes = plan_.lanes;
    if (plan_.dimensions == 2) {
        alongX_.toImage(cells, lanes, slice, lanes, lanes, scratch);
        return;
    }
    for (std::size_t y = 0; y < plan_.axes[1].gridSize; ++y) {
        alongX_.toImage(cells + y * gridRow_, lanes, cells + y * gridRow_, lanes, lanes, scratch);
    }
    alongY_.toImage(cells, gridRow_, slice, imageRow_, imageRow_, scratch);
}

} // namespace volute::cpu
