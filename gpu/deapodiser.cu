#include "gpu/deapodiser.hpp"

#include "gpu/kernel_support.cuh"
#include "gpu/work_lists.hpp"

namespace volute::gpu {
namespace {

/// Voxel n stands at grid index (n - floor(N/2)) mod gridSize.
struct Mapping {
    GridShape shape;
    Cell imageSize;
    DeviceSpan<const float> scales;

    [[nodiscard]] __device__ float scaleAt(const Cell& voxel) const {
        return scales[voxel[0]] * scales[imageSize[0] + voxel[1]] * scales[imageSize[0] + imageSize[1] + voxel[2]];
    }
};

/// This thread's place in a box with x fastest, and in which of several such boxes.
__device__ std::size_t locate(const Cell& size, Cell& place) {
    std::size_t rest = globalThread();
    VOLUTE_UNROLLED
    for (unsigned axis = 0; axis < 3; ++axis) {
        place[axis] = static_cast<std::uint32_t>(rest % size[axis]);
        rest /= size[axis];
    }
    return rest;
}

/// A thread for each cell and group of coils. It reads whole sectors, and its warp writes a row of each coil.
template <unsigned Coils>
__global__ void pad(Mapping mapping, DeviceSpan<const Pack<2 * Coils>> image, DeviceSpan<Pack<2>> grid) {
    const GridShape& shape = mapping.shape;
    const Cell& size = mapping.imageSize;
    Cell cell;
    const std::size_t group = locate(shape.size, cell);
    if (group >= shape.lanes / Coils) {
        return;
    }
    Cell voxel;
    VOLUTE_UNROLLED
    for (unsigned axis = 0; axis < 3; ++axis) {
        const unsigned shifted = cell[axis] + size[axis] / 2;
        voxel[axis] = shifted < shape.size[axis] ? shifted : shifted - shape.size[axis];
    }
    Pack<2 * Coils> value{};
    float scale = 0;
    if (voxel[0] < size[0] && voxel[1] < size[1] && voxel[2] < size[2]) {
        value =
            image[((std::size_t{voxel[2]} * size[1] + voxel[1]) * size[0] + voxel[0]) * (shape.lanes / Coils) + group];
        scale = mapping.scaleAt(voxel);
    }
    VOLUTE_UNROLLED
    for (std::size_t coil = 0; coil < Coils; ++coil) {
        grid[(group * Coils + coil) * shape.cells() + shape.indexOf(cell[0], cell[1], cell[2])] = {
            {value[2 * coil] * scale, value[2 * coil + 1] * scale}};
    }
}

/// A thread for each voxel and group of coils.
template <unsigned Coils>
__global__ void crop(Mapping mapping, DeviceSpan<const Pack<2>> grid, DeviceSpan<Pack<2 * Coils>> image) {
    const GridShape& shape = mapping.shape;
    const Cell& size = mapping.imageSize;
    Cell voxel;
    const std::size_t group = locate(size, voxel);
    if (group >= shape.lanes / Coils) {
        return;
    }
    Cell cell;
    VOLUTE_UNROLLED
    for (unsigned axis = 0; axis < 3; ++axis) {
        cell[axis] = voxel[axis] + (voxel[axis] < size[axis] / 2 ? shape.size[axis] : 0) - size[axis] / 2;
    }
    const float scale = mapping.scaleAt(voxel);
    Pack<2 * Coils> value;
    VOLUTE_UNROLLED
    for (std::size_t coil = 0; coil < Coils; ++coil) {
        const Pack<2> stored = grid[(group * Coils + coil) * shape.cells() + shape.indexOf(cell[0], cell[1], cell[2])];
        value[2 * coil] = stored[0] * scale;
        value[2 * coil + 1] = stored[1] * scale;
    }
    image[((std::size_t{voxel[2]} * size[1] + voxel[1]) * size[0] + voxel[0]) * (shape.lanes / Coils) + group] = value;
}

std::vector<float> scalesOf(const GridPlan& plan) {
    std::vector<float> scales;
    for (const GridAxis& axis : plan.axes) {
        scales.insert(scales.end(), axis.scale.begin(), axis.scale.end());
    }
    if (plan.dimensions == 2) {
        scales.push_back(1);
    }
    return scales;
}

constexpr const char* stage = "deapodisation";

} // namespace

Deapodiser::Deapodiser(Stream& stream, const GridPlan& plan)
    : stream_(stream), shape_(shapeOf(plan)),
      imageSize_{static_cast<std::uint32_t>(plan.axes[0].imageSize), static_cast<std::uint32_t>(plan.axes[1].imageSize),
                 static_cast<std::uint32_t>(plan.axes[2].imageSize)},
      scales_(stream.uploaded(scalesOf(plan), stage)) {}

void Deapodiser::toGrid(Input image, Output grid) {
    const Mapping mapping{shape_, imageSize_, stream_.view(scales_)};
    const auto cells = stream_.view(grid).as<Pack<2>>();
    if (shape_.groupLanes() == 1) {
        launchItems(stream_, stage, pad<1>, grid.size(), mapping, stream_.view(image).as<Pack<2>>(), cells);
    } else {
        launchItems(stream_, stage, pad<wideLanes>, grid.size() / wideLanes, mapping,
                    stream_.view(image).as<Pack<2 * wideLanes>>(), cells);
    }
}

void Deapodiser::toImage(Input grid, Output image) {
    const Mapping mapping{shape_, imageSize_, stream_.view(scales_)};
    const auto cells = stream_.view(grid).as<Pack<2>>();
    if (shape_.groupLanes() == 1) {
        launchItems(stream_, stage, crop<1>, image.size(), mapping, cells, stream_.view(image).as<Pack<2>>());
    } else {
        launchItems(stream_, stage, crop<wideLanes>, image.size() / wideLanes, mapping, cells,
                    stream_.view(image).as<Pack<2 * wideLanes>>());
    }
}

} // namespace volute::gpu
