#include "core/compute/cpu/padded_fft.hpp"

#include "core/base/footprint.hpp"

#include <algorithm>
#include <cstring>

namespace volute::cpu {
namespace {

constexpr std::size_t columnsPerTask = 8 * broadColumns;
/// An odd number of cache lines.
constexpr std::size_t tilePitch = columnsPerTask + wideLanes;

/// In one move, where assignment takes two.
void copyValue(const Complex& from, Complex& to) { std::memcpy(static_cast<void*>(&to), &from, sizeof to); }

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
             std::min(step, sliceValues_ - first), worker);
    };
    workspace_.pool.run(tasks * plan_.channels, std::cref(task));
}

void PaddedFft::imageToSlices(const Complex* image) {
    forColumns([&](std::size_t first, Complex* slices, std::size_t columns, std::size_t worker) {
        acrossPlanes_.toGrid(image + first, sliceValues_, slices, slicePitch_, columns, workspace_.lines[worker]);
    });
}

void PaddedFft::slicesToImage(Complex* image) {
    forColumns([&](std::size_t first, const Complex* slices, std::size_t columns, std::size_t worker) {
        acrossPlanes_.toImage(slices, slicePitch_, image + first, sliceValues_, columns, workspace_.lines[worker]);
    });
}

template <class T> void PaddedFft::reserveTiles(const Strided<T>& images) {
    images.require(plan_.matrix(), plan_.lanes);
    workspace_.tiles.reserve(tilePitch * plan_.planeAxis().imageSize, workspace_.pool.size());
}

/// Calls move(the array's value, the tile's).
template <class T, class Move>
void PaddedFft::forTile(const Strided<T>& images, std::size_t first, std::size_t columns, Complex* tile,
                        const Move& move) const {
    constexpr std::size_t rowsAhead = 2;
    const std::size_t lanes = plan_.lanes;
    const std::size_t voxels = columns / lanes;
    std::array<std::size_t, columnsPerTask> offsets{};
    for (std::size_t i = 0; i < voxels; ++i) {
        const std::size_t voxel = first / lanes + i;
        offsets[i] = voxel % images.size[0] * images.strides[0] + voxel / images.size[0] * images.strides[1];
    }
    const std::size_t rows = plan_.planeAxis().imageSize;
    const std::size_t rowStride = images.strides[plan_.dimensions - 1];
    T* const values = valuesOf(images.values);
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t lane = 0; lane < images.lanes; ++lane) {
            T* const start = values + row * rowStride + lane * images.laneStride;
            for (std::size_t i = 0; i < voxels && row + rowsAhead < rows; i += wideLanes) {
                __builtin_prefetch(start + rowsAhead * rowStride + offsets[i]);
            }
            Complex* const cells = tile + row * tilePitch + lane;
            for (std::size_t i = 0; i < voxels; ++i) {
                move(start[offsets[i]], cells[i * lanes]);
            }
        }
    }
}

void PaddedFft::imageToSlices(const StridedInput& images) {
    if (images.isBlock(plan_.lanes)) {
        images.require(plan_.matrix(), plan_.lanes);
        imageToSlices(valuesOf(images.values));
        return;
    }
    reserveTiles(images);
    forColumns([&](std::size_t first, Complex* slices, std::size_t columns, std::size_t worker) {
        Complex* tile = workspace_.tiles[worker];
        std::fill_n(tile, images.lanes < plan_.lanes ? tilePitch * plan_.planeAxis().imageSize : 0, Complex());
        forTile(images, first, columns, tile, [](const Complex& value, Complex& cell) { copyValue(value, cell); });
        acrossPlanes_.toGrid(tile, tilePitch, slices, slicePitch_, columns, workspace_.lines[worker]);
    });
}

void PaddedFft::slicesToImage(const StridedOutput& images) {
    if (images.isBlock(plan_.lanes)) {
        images.require(plan_.matrix(), plan_.lanes);
        slicesToImage(valuesOf(images.values));
        return;
    }
    reserveTiles(images);
    forColumns([&](std::size_t first, const Complex* slices, std::size_t columns, std::size_t worker) {
        Complex* tile = workspace_.tiles[worker];
        acrossPlanes_.toImage(slices, slicePitch_, tile, tilePitch, columns, workspace_.lines[worker]);
        forTile(images, first, columns, tile, [](Complex& value, const Complex& cell) { copyValue(cell, value); });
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
