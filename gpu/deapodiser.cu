// A warp owns 32 neighbours along x. With 8 coils it takes 4 of them in each turn, which is whole sectors both in the
// block, where the coils lie side by side, and in the grid.
#include "gpu/deapodiser.hpp"

#include "gpu/kernel_support.cuh"

namespace volute::gpu {

/// Voxel n stands at grid index (n - origin) mod gridSize.
struct Deapodiser::Mapping {
    GridShape shape;
    Cell imageSize;
    Cell origin;
    DeviceSpan<const float> scales;
};

namespace {

using Mapping = Deapodiser::Mapping;
using items::Value;

/// The first place of this warp in a box, and in which of several such boxes.
__device__ std::uint32_t locateWarp(const Cell& size, Cell& place) {
    const std::uint32_t segments = (size[0] + warpLanes - 1) / warpLanes;
    const auto warp = static_cast<std::uint32_t>(globalThread() / warpLanes);
    place = {warp % segments * warpLanes, warp / segments % size[1], warp / segments / size[1] % size[2]};
    return warp / segments / size[1] / size[2];
}

std::size_t threadsFor(const Cell& size, std::size_t boxes) {
    return divideUp(size[0], warpLanes) * warpLanes * size[1] * size[2] * boxes;
}

/// At or past the image's size for a cell of the padding.
__device__ std::uint32_t voxelAt(const Mapping& mapping, unsigned axis, std::uint32_t cell) {
    const std::uint32_t shifted = cell + mapping.origin[axis];
    return shifted < mapping.shape.size[axis] ? shifted : shifted - mapping.shape.size[axis];
}

__device__ std::uint32_t cellAt(const Mapping& mapping, unsigned axis, std::uint32_t voxel) {
    return voxel + (voxel < mapping.origin[axis] ? mapping.shape.size[axis] : 0) - mapping.origin[axis];
}

/// One row of the image.
struct Row {
    std::size_t firstVoxel;
    std::size_t firstCell;
    float scale;
};

__device__ Row rowAt(const Mapping& mapping, std::uint32_t y, std::uint32_t z) {
    const Cell& size = mapping.imageSize;
    return {(std::size_t{z} * size[1] + y) * size[0],
            mapping.shape.indexOf(0, cellAt(mapping, 1, y), cellAt(mapping, 2, z)),
            mapping.scales[size[0] + y] * mapping.scales[size[0] + size[1] + z]};
}

struct Padding {
    Mapping mapping;
    DeviceSpan<const Value> block;
    /// Empty, or a factor for each voxel.
    DeviceSpan<const Value> image;
    DeviceSpan<Value> grid;
};

/// A warp for each stretch of the grid and group of coils.
template <unsigned Coils> __global__ void padRows(Padding in) {
    const GridShape& shape = in.mapping.shape;
    const Cell& size = in.mapping.imageSize;
    Cell first;
    const std::uint32_t group = locateWarp(shape.size, first);
    if (group >= shape.lanes / Coils) {
        return;
    }
    const std::size_t coil = group * Coils + threadIdx.x % Coils;
    const std::uint32_t y = voxelAt(in.mapping, 1, first[1]);
    const std::uint32_t z = voxelAt(in.mapping, 2, first[2]);
    const bool inImage = y < size[1] && z < size[2];
    const Row row = inImage ? rowAt(in.mapping, y, z) : Row{};
    // All are fetched before any is stored, since the compiler must take it that the arrays may overlap.
    std::array<Value, Coils> values{};
    VOLUTE_UNROLLED
    for (unsigned turn = 0; turn < Coils; ++turn) {
        const std::uint32_t cell = first[0] + rowInTurn<Coils>(turn);
        if (const std::uint32_t x = voxelAt(in.mapping, 0, cell); inImage && cell < shape.size[0] && x < size[0]) {
            const Value value = in.block[(row.firstVoxel + x) * shape.lanes + coil];
            values[turn] = (in.image.size() > 0 ? value * in.image[row.firstVoxel + x] : value) *
                           (in.mapping.scales[x] * row.scale);
        }
    }
    VOLUTE_UNROLLED
    for (unsigned turn = 0; turn < Coils; ++turn) {
        if (const std::uint32_t cell = first[0] + rowInTurn<Coils>(turn); cell < shape.size[0]) {
            in.grid[coil * shape.cells() + shape.indexOf(cell, first[1], first[2])] = values[turn];
        }
    }
}

struct Cropping {
    Mapping mapping;
    DeviceSpan<const Value> grid;
    DeviceSpan<Value> block;
};

/// A warp for each stretch of the image and group of coils.
template <unsigned Coils> __global__ void cropRows(Cropping in) {
    const GridShape& shape = in.mapping.shape;
    Cell first;
    const std::uint32_t group = locateWarp(in.mapping.imageSize, first);
    if (group >= shape.lanes / Coils) {
        return;
    }
    const std::size_t coil = group * Coils + threadIdx.x % Coils;
    const Row row = rowAt(in.mapping, first[1], first[2]);
    std::array<Value, Coils> values{};
    VOLUTE_UNROLLED
    for (unsigned turn = 0; turn < Coils; ++turn) {
        if (const std::uint32_t x = first[0] + rowInTurn<Coils>(turn); x < in.mapping.imageSize[0]) {
            values[turn] = in.grid[coil * shape.cells() + row.firstCell + cellAt(in.mapping, 0, x)] *
                           (in.mapping.scales[x] * row.scale);
        }
    }
    VOLUTE_UNROLLED
    for (unsigned turn = 0; turn < Coils; ++turn) {
        if (const std::uint32_t x = first[0] + rowInTurn<Coils>(turn); x < in.mapping.imageSize[0]) {
            in.block[(row.firstVoxel + x) * shape.lanes + coil] = values[turn];
        }
    }
}

struct Combining {
    Mapping mapping;
    DeviceSpan<const Value> grid;
    DeviceSpan<const Value> maps;
    DeviceSpan<Value> image;
    bool add;
};

/// A warp for each stretch of the image.
template <unsigned Coils> __global__ void combineRows(Combining in) {
    const GridShape& shape = in.mapping.shape;
    Cell first;
    if (locateWarp(in.mapping.imageSize, first) > 0) {
        return;
    }
    const Row row = rowAt(in.mapping, first[1], first[2]);
    const Pack<2> sum =
        sumLanes<2, Coils>(in.mapping.imageSize[0] - first[0], shape.lanes, [&](unsigned along, std::size_t coil) {
            const std::uint32_t x = first[0] + along;
            const Value term = conjugate(in.maps[(row.firstVoxel + x) * shape.lanes + coil]) *
                               in.grid[coil * shape.cells() + row.firstCell + cellAt(in.mapping, 0, x)];
            return Pack<2>{{term.real, term.imag}};
        });
    if (const std::uint32_t x = first[0] + rowInTurn<Coils>(threadIdx.x % Coils); x < in.mapping.imageSize[0]) {
        const Value value = Value{sum[0], sum[1]} * (in.mapping.scales[x] * row.scale);
        Value& stored = in.image[row.firstVoxel + x];
        stored = in.add ? stored + value : value;
    }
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

} // namespace

Deapodiser::Deapodiser(Stream& stream, const GridPlan& plan, Origin origin)
    : stream_(stream), shape_(shapeOf(plan)),
      imageSize_(cellOf({plan.axes[0].imageSize, plan.axes[1].imageSize, plan.axes[2].imageSize})), origin_(origin),
      scales_(stream.uploaded(scalesOf(plan), "deapodisation")) {}

Mapping Deapodiser::mapping() const {
    const Cell centre{imageSize_[0] / 2, imageSize_[1] / 2, imageSize_[2] / 2};
    return {shape_, imageSize_, origin_ == Origin::Centre ? centre : Cell{}, stream_.view(scales_)};
}

void Deapodiser::requireSizes(Input block, std::optional<Input> image) const {
    const std::size_t voxels = std::size_t{imageSize_[0]} * imageSize_[1] * imageSize_[2];
    Backend::requireSize(block.size(), voxels * shape_.lanes);
    Backend::requireSize(image ? image->size() : voxels, voxels);
}

void Deapodiser::pad(Input block, std::optional<Input> image, Output grid) {
    requireSizes(block, image);
    launchItems(stream_, "padding", shape_.groupLanes() == 1 ? padRows<1> : padRows<wideLanes>,
                threadsFor(shape_.size, shape_.lanes / shape_.groupLanes()),
                {mapping(), stream_.view(block).as<Value>(),
                 stream_.view(image.value_or(block.subview(0, 0))).as<Value>(), stream_.view(grid).as<Value>()});
}

void Deapodiser::toGrid(Input image, Output grid) { pad(image, std::nullopt, grid); }

void Deapodiser::toGrid(const MappedImage& from, Output grid) { pad(from.maps, from.image, grid); }

void Deapodiser::toImage(Input grid, Output image) {
    requireSizes(image, std::nullopt);
    launchItems(stream_, "cropping", shape_.groupLanes() == 1 ? cropRows<1> : cropRows<wideLanes>,
                threadsFor(imageSize_, shape_.lanes / shape_.groupLanes()),
                {mapping(), stream_.view(grid).as<Value>(), stream_.view(image).as<Value>()});
}

void Deapodiser::toImage(Input grid, const CombinedImage& to) {
    requireSizes(to.maps, Input(to.image));
    launchItems(stream_, "cropping", shape_.groupLanes() == 1 ? combineRows<1> : combineRows<wideLanes>,
                threadsFor(imageSize_, 1),
                {mapping(), stream_.view(grid).as<Value>(), stream_.view(to.maps).as<Value>(),
                 stream_.view(to.image).as<Value>(), to.store == Store::Add});
}

} // namespace volute::gpu
