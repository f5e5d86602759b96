// Spreading as a gather. A warp owns a tile, keeps its sums in registers and walks the tile's list of samples, so
// no two threads ever add to the same cell.
#include "gpu/gridder.hpp"
#include "gpu/kernel_support.cuh"

namespace volute::gpu {
namespace {

constexpr unsigned blockWarps = 4;
constexpr unsigned blockThreads = blockWarps * warpLanes;
/// Sums go to memory after this many samples and start again: a longer run in one float would lose digits.
constexpr unsigned samplesPerFlush = 128;

/// Where a thread's cells lie in its tile.
template <unsigned Dimensions> struct TileThread {
    static constexpr unsigned depth = tileCells(Dimensions) / warpLanes;
    unsigned x;
    unsigned y;

    __device__ explicit TileThread(unsigned lane) : x(lane % 8), y(lane / 8) {}

    [[nodiscard]] __device__ Cell cell(const Cell& origin, unsigned d) const {
        return Dimensions == 2 ? Cell{origin[0] + x, origin[1] + y + 4 * d, 0}
                               : Cell{origin[0] + x, origin[1] + y, origin[2] + d};
    }
};

__device__ bool isOnGrid(const Cell& cell, const GridShape& shape) {
    return cell[0] < shape.size[0] && cell[1] < shape.size[1] && cell[2] < shape.size[2];
}

/// A warp's current 32 samples.
template <unsigned Floats> struct Batch {
    static constexpr unsigned pieceFloats = Floats < 4 ? Floats : 4;
    static constexpr unsigned pieces = Floats / pieceFloats;

    /// A sample's weight on each of the tile's columns, then rows, then planes: 16 in all. The 4 floats of padding
    /// put neighbouring samples in different banks.
    std::array<Pack<20>, warpLanes> weights;
    std::array<std::array<Pack<pieceFloats>, pieces>, warpLanes> values;
};

template <unsigned Parts, unsigned Coils> struct SpreadInput {
    GridShape shape;
    /// Passed by value, so that it lies in constant memory: all threads read the same coefficient at once.
    TapTable taps;
    DeviceSpan<const Task> tiles;
    std::uint32_t parts;
    DeviceSpan<const std::uint32_t> entries;
    DeviceSpan<const PlacedSample> samples;
    DeviceSpan<const Pack<Batch<Parts * Coils>::pieceFloats>> values;
    DeviceSpan<Pack<Parts>> grid;
    DeviceSpan<Pack<Parts>> partialTiles;
};

template <unsigned Dimensions>
__device__ void weighSample(const PlacedSample& sample, const Cell& origin, const GridShape& shape,
                            const TapTable& taps, Pack<20>& weights) {
    constexpr Cell tile = tileSize(Dimensions);
    weights = {};
    unsigned slot = 0;
    VOLUTE_UNROLLED
    for (unsigned axis = 0; axis < Dimensions; ++axis) {
        for (unsigned tap = 0; tap < shape.width; ++tap) {
            float weight = 0;
            VOLUTE_UNROLLED
            for (unsigned power = tapTerms; power > 0; --power) {
                weight = fmaf(weight, sample.offset[axis], taps[axis][power - 1][tap]);
            }
            const unsigned cell = sample.first[axis] + tap;
            // A cell before the origin wraps to a huge number.
            const unsigned inTile = (cell < shape.size[axis] ? cell : cell - shape.size[axis]) - origin[axis];
            if (inTile < tile[axis]) {
                weights[slot + inTile] = weight;
            }
        }
        slot += tile[axis];
    }
}

/// Each thread weighs one sample; then neighbouring threads fetch neighbouring bytes of the samples' values.
template <unsigned Dimensions, unsigned Parts, unsigned Coils>
__device__ void loadBatch(const SpreadInput<Parts, Coils>& in, const Task& stretch, unsigned group,
                          Batch<Parts * Coils>& batch) {
    constexpr unsigned pieces = Batch<Parts * Coils>::pieces;
    const unsigned lane = threadIdx.x % warpLanes;
    const PlacedSample sample = in.samples[in.entries[stretch.begin + (lane < stretch.count ? lane : 0)]];
    VOLUTE_UNROLLED
    for (unsigned turn = 0; turn < pieces; ++turn) {
        const unsigned slot = (turn * warpLanes + lane) / pieces;
        const std::size_t source = __shfl_sync(wholeWarp, sample.source, static_cast<int>(slot));
        batch.values[slot][lane % pieces] =
            in.values[(source * (in.shape.lanes / Coils) + group) * pieces + lane % pieces];
    }
    weighSample<Dimensions>(sample, stretch.origin, in.shape, in.taps, batch.weights[lane]);
}

template <unsigned Dimensions, unsigned Floats>
using TileSums = std::array<std::array<float, Floats>, TileThread<Dimensions>::depth>;

template <unsigned Dimensions, unsigned Floats>
__device__ void addBatch(const Batch<Floats>& batch, unsigned count, TileSums<Dimensions, Floats>& sums) {
    constexpr unsigned pieceFloats = Batch<Floats>::pieceFloats;
    const TileThread<Dimensions> thread(threadIdx.x % warpLanes);
    for (unsigned slot = 0; slot < count; ++slot) {
        const Pack<20>& weights = batch.weights[slot];
        const auto value = batch.values[slot];
        const float common = Dimensions == 2 ? weights[thread.x] : weights[thread.x] * weights[8 + thread.y];
        VOLUTE_UNROLLED
        for (unsigned d = 0; d < TileThread<Dimensions>::depth; ++d) {
            const float weight = weights[Dimensions == 2 ? 8 + thread.y + 4 * d : 12 + d];
            if (Dimensions == 3 && weight == 0) {
                continue; // the whole warp skips a plane that the sample misses
            }
            VOLUTE_UNROLLED
            for (unsigned i = 0; i < Floats; ++i) {
                sums[d][i] = fmaf(common * weight, value[i / pieceFloats][i % pieceFloats], sums[d][i]);
            }
        }
    }
}

/// Writes the sums to the grid, or for a part of a long list to its partial tile; after the first time, adds them.
template <unsigned Dimensions, unsigned Parts, unsigned Coils>
__device__ void flush(const SpreadInput<Parts, Coils>& in, std::size_t task, unsigned group, bool first,
                      const TileSums<Dimensions, Parts * Coils>& sums) {
    const unsigned lane = threadIdx.x % warpLanes;
    // Read again, or the compiler keeps every address below in registers throughout the list.
    const Cell origin = in.tiles[task].origin;
    const bool partial = task < in.parts;
    const DeviceSpan<Pack<Parts>> target = partial ? in.partialTiles : in.grid;
    const std::size_t coilStep = partial ? tileCells(Dimensions) : in.shape.cells();
    const std::size_t start = ((partial ? task * in.shape.lanes : 0) + std::size_t{group} * Coils) * coilStep;
    VOLUTE_UNROLLED
    for (unsigned d = 0; d < TileThread<Dimensions>::depth; ++d) {
        const Cell cell = TileThread<Dimensions>(lane).cell(origin, d);
        if (!isOnGrid(cell, in.shape)) {
            continue;
        }
        const std::size_t index = partial ? d * warpLanes + lane : in.shape.indexOf(cell[0], cell[1], cell[2]);
        VOLUTE_UNROLLED
        for (unsigned coil = 0; coil < Coils; ++coil) {
            Pack<Parts>& stored = target[start + coil * coilStep + index];
            Pack<Parts> total = first ? Pack<Parts>{} : stored;
            VOLUTE_UNROLLED
            for (unsigned part = 0; part < Parts; ++part) {
                total[part] += sums[d][coil * Parts + part];
            }
            stored = total;
        }
    }
}

template <unsigned Floats> using BlockBatches = std::array<Batch<Floats>, blockWarps>;

/// A warp for each task and each group of Coils lanes.
template <unsigned Dimensions, unsigned Parts, unsigned Coils>
__global__ void __launch_bounds__(blockThreads) spreadTiles(const __grid_constant__ SpreadInput<Parts, Coils> in) {
    const unsigned groups = in.shape.lanes / Coils;
    const std::size_t index = globalThread() / warpLanes / groups;
    const auto group = static_cast<unsigned>(globalThread() / warpLanes % groups);
    if (index >= in.tiles.size()) {
        return;
    }
    const Task task = in.tiles[index];
    auto& batch = sharedMemory<BlockBatches<Parts * Coils>>()[threadIdx.x / warpLanes];
    for (unsigned run = 0; run == 0 || run < task.count; run += samplesPerFlush) {
        TileSums<Dimensions, Parts * Coils> sums{};
        for (unsigned done = run; done < task.count && done < run + samplesPerFlush; done += warpLanes) {
            const unsigned count = task.count - done < warpLanes ? task.count - done : warpLanes;
            loadBatch<Dimensions, Parts, Coils>(in, {task.origin, task.begin + done, count}, group, batch);
            __syncwarp();
            addBatch<Dimensions, Parts * Coils>(batch, count, sums);
            __syncwarp();
        }
        flush<Dimensions, Parts, Coils>(in, index, group, run == 0, sums);
    }
}

/// A thread for each cell and coil of each split tile adds its parts in order.
template <unsigned Dimensions, unsigned Parts>
__global__ void mergeTiles(GridShape shape, DeviceSpan<const Task> splitTiles,
                           DeviceSpan<const Pack<Parts>> partialTiles, DeviceSpan<Pack<Parts>> grid) {
    const std::size_t partValues = std::size_t{shape.lanes} * tileCells(Dimensions);
    const std::size_t inPart = globalThread() % partValues;
    if (globalThread() / partValues >= splitTiles.size()) {
        return;
    }
    const Task tile = splitTiles[globalThread() / partValues];
    const auto inTile = static_cast<unsigned>(inPart % tileCells(Dimensions));
    const Cell cell = TileThread<Dimensions>(inTile % warpLanes).cell(tile.origin, inTile / warpLanes);
    if (!isOnGrid(cell, shape)) {
        return;
    }
    std::array<double, Parts> sums{};
    for (std::size_t i = 0; i < tile.count; ++i) {
        const Pack<Parts> term = partialTiles[(tile.begin + i) * partValues + inPart];
        VOLUTE_UNROLLED
        for (unsigned part = 0; part < Parts; ++part) {
            sums[part] += term[part];
        }
    }
    Pack<Parts> total;
    VOLUTE_UNROLLED
    for (unsigned part = 0; part < Parts; ++part) {
        total[part] = static_cast<float>(sums[part]);
    }
    grid[inPart / tileCells(Dimensions) * shape.cells() + shape.indexOf(cell[0], cell[1], cell[2])] = total;
}

} // namespace

template <class Value>
template <unsigned Dimensions, unsigned Coils>
void Gridder<Value>::spreadAs(BufferView<const Value> values, BufferView<Value> grid) {
    using Piece = Pack<Batch<valueFloats * Coils>::pieceFloats>;
    const auto cells = stream_.view(grid).template as<Pack<valueFloats>>();
    const auto partialTiles = stream_.view(partialTiles_).template as<Pack<valueFloats>>();
    stream_.launch("spreading", spreadTiles<Dimensions, valueFloats, Coils>,
                   divideUp(tiles_.size() * (shape_.lanes / Coils), blockWarps), blockThreads,
                   sizeof(BlockBatches<valueFloats * Coils>),
                   {shape_, taps_, stream_.view(tiles_), parts_, stream_.view(entries_), stream_.view(samples_),
                    stream_.view(values).template as<Piece>(), cells, partialTiles});
    launchItems(stream_, "spreading", mergeTiles<Dimensions, valueFloats>,
                splitTiles_.size() * shape_.lanes * tileCells(Dimensions), shape_, stream_.view(splitTiles_),
                partialTiles, cells);
}

template <class Value> void Gridder<Value>::spread(BufferView<const Value> values, BufferView<Value> grid) {
    constexpr unsigned wide = valueFloats == 1 ? 1 : wideLanes;
    if (shape_.groupLanes() == 1) {
        shape_.dimensions == 2 ? spreadAs<2, 1>(values, grid) : spreadAs<3, 1>(values, grid);
    } else {
        shape_.dimensions == 2 ? spreadAs<2, wide>(values, grid) : spreadAs<3, wide>(values, grid);
    }
}

template void Gridder<float>::spread(BufferView<const float>, BufferView<float>);
template void Gridder<Complex>::spread(BufferView<const Complex>, BufferView<Complex>);

} // namespace volute::gpu
