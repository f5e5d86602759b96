#include "core/compute/cpu/padded_fft.hpp"

#include "core/base/footprint.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace volute::cpu {
namespace {

/// A cache line of each lane, in a caller's array that keeps its coils apart.
constexpr std::size_t tileColumns = wideLanes * wideLanes;
/// An odd number of cache lines.
constexpr std::size_t tilePitch = tileColumns + wideLanes;

/// In one move, where assignment takes two.
void copyValue(const Complex& from, Complex& to) { std::memcpy(static_cast<void*>(&to), &from, sizeof to); }

std::size_t imagePlaneOf(const GridPlan& plan) { return plan.voxels() / plan.planeAxis().imageSize * plan.lanes; }

/// The FFTs take whole cache lines, so a slice has its rows in those.
std::size_t sliceRowOf(const GridPlan& plan) {
    return divideUp(plan.axes[0].imageSize * plan.lanes, wideLanes) * wideLanes;
}

/// An odd number of cache lines, so that a column does not fall into one cache set.
std::size_t slicePitchOf(const GridPlan& plan) {
    const std::size_t rows = plan.dimensions == 3 ? plan.axes[1].imageSize : 1;
    return (rows * sliceRowOf(plan) / wideLanes | 1U) * wideLanes;
}

std::size_t scratchValuesOf(const GridPlan& plan) { return ColumnFft::scratchValues(std::ranges::max(plan.grid())); }
std::size_t tileValuesOf(const GridPlan& plan) { return tilePitch * plan.planeAxis().imageSize; }

/// Estimated maps are 0 there, and such columns need no FFT. The search starts in the middle, where a body usually is.
bool isAir(const MapTile& part) {
    for (std::size_t step = 0; step < part.rows; ++step) {
        const Complex* maps = part.maps + (step + part.rows / 2) % part.rows * part.voxelsInRow * part.lanes;
        std::uint64_t bits = 0;
        for (const Complex& value : std::span(maps, part.voxels * part.lanes)) {
            bits |= std::bit_cast<std::uint64_t>(value);
        }
        if (constexpr std::uint64_t signs = 0x8000'0000'8000'0000; (bits & ~signs) != 0) {
            return false;
        }
    }
    return true;
}

} // namespace

PaddedFft::PaddedFft(const GridPlan& plan, Workspace& workspace, const Observer& observer)
    : plan_(plan), workspace_(workspace), observer_(observer), imagePlane_(imagePlaneOf(plan)),
      slicePitch_(slicePitchOf(plan)), imageRow_(plan.axes[0].imageSize * plan.lanes),
      gridRow_(plan.rowPitch() * plan.lanes),
      alongX_(plan.axes[0], plan.lanes,
              plan.dimensions == 3 ? ColumnFft::Ahead{gridRow_, gridRow_} : ColumnFft::Ahead{slicePitch_, 0}),
      acrossPlanes_(plan.planeAxis(), imagePlane_, slicePitch_), acrossTile_(plan.planeAxis(), tilePitch, slicePitch_) {
    workspace.slices.reserve(slicePitch_ * plan.planeAxis().gridSize * plan.channels);
    workspace.lines.reserve(scratchValuesOf(plan), workspace.pool.size());
    workspace.tiles.reserve(tileValuesOf(plan), workspace.pool.size());
    if (plan.dimensions == 3) {
        alongY_.emplace(plan.axes[1], sliceRowOf(plan), gridRow_);
    }
}

double PaddedFft::workspaceBytes(const GridPlan& plan, std::size_t threads) {
    return bytesOf(slicePitchOf(plan), plan.planeAxis().gridSize, plan.channels, sizeof(Complex)) +
           bytesOf(scratchValuesOf(plan) + tileValuesOf(plan), threads, sizeof(Complex));
}

// Tasks are long, since the processor fetches past their ends what another core is about to write.
template <class Work> void PaddedFft::forColumns(const Work& work) {
    const std::size_t tilesInRow = divideUp(imageRow_, tileColumns);
    const std::size_t tiles = imagePlane_ / imageRow_ * tilesInRow;
    const std::size_t step = std::clamp<std::size_t>(tiles / (4 * workspace_.pool.size()), 1, 16);
    const std::size_t tasks = divideUp(tiles, step);
    const auto task = [&](std::size_t index, std::size_t worker) {
        observer_.throwIfStopped();
        const std::size_t channel = index / tasks;
        Complex* slices = workspace_.slices[0] + channel * slicePitch_ * plan_.planeAxis().gridSize;
        for (std::size_t tile = index % tasks * step; tile < std::min(tiles, (index % tasks + 1) * step); ++tile) {
            const std::size_t row = tile / tilesInRow;
            const std::size_t first = tile % tilesInRow * tileColumns;
            work(Columns{channel, row * imageRow_ + first, std::min(tileColumns, imageRow_ - first),
                         slices + row * sliceRowOf(plan_) + first, workspace_.tiles[worker], workspace_.lines[worker]});
        }
    };
    workspace_.pool.run(tasks * plan_.channels, std::cref(task));
}

// The planes of a volume lie so far apart that longer runs of them repay a copy.
bool PaddedFft::reachesBlocks() const { return plan_.dimensions == 2 && imageRow_ % wideLanes == 0; }

std::size_t PaddedFft::offsetOf(const Columns& columns) const {
    return columns.channel * plan_.voxels() * plan_.lanes + columns.first;
}

template <class Fill> void PaddedFft::tileToSlices(const Columns& columns, const Fill& fill) const {
    std::fill_n(columns.tile, columns.count % wideLanes > 0 ? tileValuesOf(plan_) : 0, Complex());
    fill();
    acrossTile_.toGrid(columns.tile, columns.slices, columns.count, columns.scratch);
}

void PaddedFft::slicesToTile(const Columns& columns) const {
    acrossTile_.toImage(columns.slices, columns.tile, columns.count, columns.scratch);
}

void PaddedFft::imageToSlices(Input image) {
    Backend::requireSize(image.size(), plan_.voxels() * plan_.lanes * plan_.channels);
    forColumns([this, values = valuesOf(image)](const Columns& columns) {
        const Complex* start = values + offsetOf(columns);
        if (reachesBlocks()) {
            acrossPlanes_.toGrid(start, columns.slices, columns.count, columns.scratch);
            return;
        }
        tileToSlices(columns, [&] {
            for (std::size_t row = 0; row < plan_.planeAxis().imageSize; ++row) {
                std::copy_n(start + row * imagePlane_, columns.count, columns.tile + row * tilePitch);
            }
        });
    });
}

void PaddedFft::slicesToImage(Output image) {
    Backend::requireSize(image.size(), plan_.voxels() * plan_.lanes * plan_.channels);
    forColumns([this, values = valuesOf(image)](const Columns& columns) {
        Complex* start = values + offsetOf(columns);
        if (reachesBlocks()) {
            acrossPlanes_.toImage(columns.slices, start, columns.count, columns.scratch);
            return;
        }
        slicesToTile(columns);
        for (std::size_t row = 0; row < plan_.planeAxis().imageSize; ++row) {
            std::copy_n(columns.tile + row * tilePitch, columns.count, start + row * imagePlane_);
        }
    });
}

/// Calls move(the array's value, the tile's).
template <class T, class Move>
void PaddedFft::forTile(const Strided<T>& images, const Columns& columns, const Move& move) const {
    constexpr std::size_t rowsAhead = 4;
    const std::size_t lanes = plan_.lanes;
    const std::size_t voxels = columns.count / lanes;
    std::array<std::size_t, tileColumns> offsets{};
    for (std::size_t i = 0; i < voxels; ++i) {
        const std::size_t voxel = columns.first / lanes + i;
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
            Complex* const cells = columns.tile + row * tilePitch + lane;
            for (std::size_t i = 0; i < voxels; ++i) {
                move(start[offsets[i]], cells[i * lanes]);
            }
        }
    }
}

void PaddedFft::imageToSlices(const StridedInput& images) {
    images.require(plan_.matrix(), plan_.lanes);
    if (images.isBlock(plan_.lanes)) {
        imageToSlices(images.asBlock());
        return;
    }
    forColumns([&](const Columns& columns) {
        tileToSlices(columns, [&] {
            std::fill_n(columns.tile, images.lanes < plan_.lanes ? tileValuesOf(plan_) : 0, Complex());
            forTile(images, columns, [](const Complex& value, Complex& cell) { copyValue(value, cell); });
        });
    });
}

void PaddedFft::slicesToImage(const StridedOutput& images) {
    images.require(plan_.matrix(), plan_.lanes);
    if (images.isBlock(plan_.lanes)) {
        slicesToImage(images.asBlock());
        return;
    }
    forColumns([&](const Columns& columns) {
        slicesToTile(columns);
        forTile(images, columns, [](Complex& value, const Complex& cell) { copyValue(cell, value); });
    });
}

MapTile PaddedFft::mapTileOf(const Complex* maps, const Columns& columns) const {
    return {.maps = maps + columns.first,
            .tile = columns.tile,
            .tilePitch = tilePitch,
            .lanes = plan_.lanes,
            .rows = plan_.planeAxis().imageSize,
            .voxels = columns.count / plan_.lanes,
            .voxelsInRow = imagePlane_ / plan_.lanes};
}

void PaddedFft::imageToSlices(const MappedImage& from) {
    Backend::requireSize(from.image.size(), plan_.voxels() * plan_.channels);
    Backend::requireSize(from.maps.size(), from.image.size() * plan_.lanes);
    forColumns([this, maps = valuesOf(from.maps), image = valuesOf(from.image)](const Columns& columns) {
        if (const MapTile part = mapTileOf(maps, columns); !isAir(part)) {
            tileToSlices(columns, [&] { applyMaps(part, image + columns.first / plan_.lanes); });
            return;
        }
        for (std::size_t plane = 0; plane < plan_.planeAxis().gridSize; ++plane) {
            std::fill_n(reinterpret_cast<float*>(columns.slices + plane * slicePitch_),
                        2 * divideUp(columns.count, wideLanes) * wideLanes, 0.0F);
        }
    });
}

void PaddedFft::slicesToImage(const CombinedImage& to) {
    Backend::requireSize(to.image.size(), plan_.voxels() * plan_.channels);
    Backend::requireSize(to.maps.size(), to.image.size() * plan_.lanes);
    forColumns([&, maps = valuesOf(to.maps), image = valuesOf(to.image)](const Columns& columns) {
        const MapTile part = mapTileOf(maps, columns);
        Complex* voxels = image + columns.first / plan_.lanes;
        if (!isAir(part)) {
            slicesToTile(columns);
            combineWithMaps(part, voxels, to.store == Store::Add);
            return;
        }
        for (std::size_t row = 0; row < part.rows && to.store == Store::Replace; ++row) {
            std::fill_n(voxels + row * part.voxelsInRow, part.voxels, Complex());
        }
    });
}

template <class Visit> void PaddedFft::forEachRowGroup(const PlaneGroup& group, const Visit& visit) const {
    std::array<Complex*, wideLanes> rows{};
    std::size_t count = 0;
    for (std::size_t y = 0; y < plan_.planeRows(); ++y) {
        if (group.usedRows.empty() || group.usedRows[y] != 0) {
            rows[count++] = group.planes[0] + y * gridRow_;
        }
        if (count == alongX_.rowsAtOnce() || (count > 0 && y + 1 == plan_.planeRows())) {
            visit(std::span(rows).first(std::exchange(count, 0)));
        }
    }
}

PlaneGroup PaddedFft::slicesOf(PlaneGroup group) const {
    for (std::size_t i = 0; i < group.count; ++i) {
        group.planes[i] = workspace_.slices[0] + (group.first + i) * slicePitch_;
    }
    return group;
}

// y goes first, so that the strided pass has the fewer lines.
void PaddedFft::slicesToPlanes(const PlaneGroup& group, std::size_t worker) {
    const PlaneGroup slices = slicesOf(group);
    Complex* scratch = workspace_.lines[worker];
    if (!alongY_) {
        alongX_.toGrid(slices.cells(), group.cells(), scratch);
        return;
    }
    alongY_->toGrid(slices.planes[0], group.planes[0], imageRow_, scratch);
    forEachRowGroup(group, [&](std::span<Complex* const> rows) { alongX_.toGrid(rows, rows, scratch); });
}

void PaddedFft::planesToSlices(const PlaneGroup& group, std::size_t worker) {
    const PlaneGroup slices = slicesOf(group);
    Complex* scratch = workspace_.lines[worker];
    if (!alongY_) {
        alongX_.toImage(group.cells(), slices.cells(), scratch);
        return;
    }
    forEachRowGroup(group, [&](std::span<Complex* const> rows) { alongX_.toImage(rows, rows, scratch); });
    alongY_->toImage(group.planes[0], slices.planes[0], imageRow_, scratch);
}

} // namespace volute::cpu
