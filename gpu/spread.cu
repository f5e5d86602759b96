// Spreading as a gather. A warp owns a tile, keeps its sums in registers and walks the tile's list of samples, so
// no two threads ever add to the same cell.
#include "gpu/gridder.hpp"
#include "gpu/kernel_support.cuh"
#include "gpu/variants.hpp"

namespace volute::gpu {
namespace {

constexpr unsigned blockWarps = 4;
constexpr unsigned blockThreads = blockWarps * warpLanes;
/// Sums go to memory after this many samples and start again: a longer run in one float would lose digits.
constexpr unsigned samplesPerFlush = 128;

/// Where a thread's cells lie in its tile. The warp covers some rows of a plane at once.
template <unsigned Dimensions, bool Broad> struct Tile {
    static constexpr unsigned dimensions = Dimensions;
    static constexpr unsigned columns = tileSize(Dimensions, Broad)[0];
    static constexpr unsigned rows = tileSize(Dimensions, Broad)[1];
    static constexpr unsigned planes = tileSize(Dimensions, Broad)[2];
    static constexpr unsigned cells = tileCells(Dimensions, Broad);
    static constexpr unsigned depth = cells / warpLanes;
    static constexpr unsigned rowsAtOnce = warpLanes / columns;
    static constexpr unsigned inPlane = rows / rowsAtOnce;
    /// A sample's weight on each of the columns, then rows, then planes. An odd number of 16-byte units puts
    /// neighbouring samples in different banks.
    using Weights = Pack<4 * ((columns + rows + (Dimensions == 3 ? planes : 0) + 3) / 4 | 1U)>;

    /// A thread's cell number `d`.
    static __device__ Cell cell(const Cell& origin, unsigned lane, unsigned d) {
        return {origin[0] + lane % columns, origin[1] + lane / columns + d % inPlane * rowsAtOnce,
                origin[2] + d / inPlane};
    }
};

__device__ bool isOnGrid(const Cell& cell, const GridShape& shape) {
    return cell[0] < shape.size[0] && cell[1] < shape.size[1] && cell[2] < shape.size[2];
}

constexpr unsigned pieceFloatsOf(unsigned floats) { return floats < 4 ? floats : 4; }

/// A warp's current 32 samples.
template <class Shape, unsigned Floats> struct Batch {
    static constexpr unsigned pieceFloats = pieceFloatsOf(Floats);
    static constexpr unsigned pieces = Floats / pieceFloats;

    std::array<typename Shape::Weights, warpLanes> weights;
    std::array<std::array<Pack<pieceFloats>, pieces>, warpLanes> values;
};

template <unsigned Parts, unsigned Coils> struct SpreadInput {
    GridShape shape;
    /// Passed by value, so that it lies in constant memory: all threads read the same coefficient at once.
    TapTable taps;
    DeviceSpan<const float> storedWeights;
    DeviceSpan<const Task> tiles;
    std::uint32_t parts;
    DeviceSpan<const std::uint32_t> entries;
    DeviceSpan<const PlacedSample> samples;
    DeviceSpan<const Pack<pieceFloatsOf(Parts* Coils)>> values;
    DeviceSpan<Pack<Parts>> grid;
    DeviceSpan<Pack<Parts>> partialTiles;
};

template <class Shape, bool Stored, class In>
__device__ void weighSample(const In& in, std::size_t entry, const PlacedSample& sample, const Cell& origin,
                            typename Shape::Weights& weights) {
    constexpr Cell tile{Shape::columns, Shape::rows, Shape::planes};
    weights = {};
    unsigned slot = 0;
    VOLUTE_UNROLLED
    for (unsigned axis = 0; axis < Shape::dimensions; ++axis) {
        for (unsigned tap = 0; tap < in.shape.width; ++tap) {
            float weight = 0;
            if constexpr (Stored) {
                weight = in.storedWeights[(entry * Shape::dimensions + axis) * maxKernelWidth + tap];
            } else {
                VOLUTE_UNROLLED
                for (unsigned power = tapTerms; power > 0; --power) {
                    weight = fmaf(weight, sample.offset[axis], in.taps[axis][power - 1][tap]);
                }
            }
            const unsigned cell = sample.first[axis] + tap;
            // A cell before the origin wraps to a huge number.
            const unsigned inTile = (cell < in.shape.size[axis] ? cell : cell - in.shape.size[axis]) - origin[axis];
            if (inTile < tile[axis]) {
                weights[slot + inTile] = weight;
            }
        }
        slot += tile[axis];
    }
}

/// Each thread weighs one sample; then neighbouring threads fetch neighbouring bytes of the samples' values.
template <class Shape, bool Stored, unsigned Parts, unsigned Coils>
__device__ void loadBatch(const SpreadInput<Parts, Coils>& in, const Task& stretch, unsigned group,
                          Batch<Shape, Parts * Coils>& batch) {
    constexpr unsigned pieces = Batch<Shape, Parts * Coils>::pieces;
    const unsigned lane = threadIdx.x % warpLanes;
    const std::uint32_t entry = in.entries[stretch.begin + (lane < stretch.count ? lane : 0)];
    const PlacedSample sample = in.samples[entry];
    VOLUTE_UNROLLED
    for (unsigned turn = 0; turn < pieces; ++turn) {
        const unsigned slot = (turn * warpLanes + lane) / pieces;
        const std::size_t source = __shfl_sync(wholeWarp, sample.source, static_cast<int>(slot));
        batch.values[slot][lane % pieces] =
            in.values[(source * (in.shape.lanes / Coils) + group) * pieces + lane % pieces];
    }
    weighSample<Shape, Stored>(in, entry, sample, stretch.origin, batch.weights[lane]);
}

template <class Shape, unsigned Floats> using TileSums = std::array<std::array<float, Floats>, Shape::depth>;

template <class Shape, unsigned Floats>
__device__ void addBatch(const Batch<Shape, Floats>& batch, unsigned count, TileSums<Shape, Floats>& sums) {
    constexpr unsigned pieceFloats = Batch<Shape, Floats>::pieceFloats;
    for (unsigned slot = 0; slot < count; ++slot) {
        const typename Shape::Weights& weights = batch.weights[slot];
        const auto value = batch.values[slot];
        VOLUTE_UNROLLED
        for (unsigned d = 0; d < Shape::depth; ++d) {
            const Cell cell = Shape::cell({}, threadIdx.x % warpLanes, d);
            float weight = weights[cell[0]] * weights[Shape::columns + cell[1]];
            if constexpr (Shape::dimensions == 3) {
                const float ofPlane = weights[Shape::columns + Shape::rows + cell[2]];
                if (ofPlane == 0) {
                    continue; // the whole warp skips a plane that the sample misses
                }
                weight *= ofPlane;
            }
            VOLUTE_UNROLLED
            for (unsigned i = 0; i < Floats; ++i) {
                sums[d][i] = fmaf(weight, value[i / pieceFloats][i % pieceFloats], sums[d][i]);
            }
        }
    }
}

/// Writes the sums to the grid, or for a part of a long list to its partial tile; after the first time, adds them.
template <class Shape, unsigned Parts, unsigned Coils>
__device__ void flush(const SpreadInput<Parts, Coils>& in, std::size_t task, unsigned group, bool first,
                      const TileSums<Shape, Parts * Coils>& sums) {
    const unsigned lane = threadIdx.x % warpLanes;
    // Read again, or the compiler keeps every address below in registers throughout the list.
    const Cell origin = in.tiles[task].origin;
    const bool partial = task < in.parts;
    const DeviceSpan<Pack<Parts>> target = partial ? in.partialTiles : in.grid;
    const std::size_t coilStep = partial ? Shape::cells : in.shape.cells();
    const std::size_t start = ((partial ? task * in.shape.lanes : 0) + std::size_t{group} * Coils) * coilStep;
    VOLUTE_UNROLLED
    for (unsigned d = 0; d < Shape::depth; ++d) {
        const Cell cell = Shape::cell(origin, lane, d);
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

template <class Shape, unsigned Floats> using BlockBatches = std::array<Batch<Shape, Floats>, blockWarps>;

/// A warp for each task and each group of Coils lanes.
template <class Shape, bool Stored, unsigned Parts, unsigned Coils>
__global__ void __launch_bounds__(blockThreads, 2) spreadTiles(const __grid_constant__ SpreadInput<Parts, Coils> in) {
    const unsigned groups = in.shape.lanes / Coils;
    const std::size_t index = globalThread() / warpLanes / groups;
    const auto group = static_cast<unsigned>(globalThread() / warpLanes % groups);
    if (index >= in.tiles.size()) {
        return;
    }
    const Task task = in.tiles[index];
    auto& batch = sharedMemory<BlockBatches<Shape, Parts * Coils>>()[threadIdx.x / warpLanes];
    for (unsigned run = 0; run == 0 || run < task.count; run += samplesPerFlush) {
        TileSums<Shape, Parts * Coils> sums{};
        for (unsigned done = run; done < task.count && done < run + samplesPerFlush; done += warpLanes) {
            const unsigned count = task.count - done < warpLanes ? task.count - done : warpLanes;
            loadBatch<Shape, Stored, Parts, Coils>(in, {task.origin, task.begin + done, count}, group, batch);
            __syncwarp();
            addBatch<Shape, Parts * Coils>(batch, count, sums);
            __syncwarp();
        }
        flush<Shape, Parts, Coils>(in, index, group, run == 0, sums);
    }
}

/// A thread for each cell and coil of each split tile adds its parts in order.
template <class Shape, unsigned Parts>
__global__ void mergeTiles(GridShape shape, DeviceSpan<const Task> splitTiles,
                           DeviceSpan<const Pack<Parts>> partialTiles, DeviceSpan<Pack<Parts>> grid) {
    const std::size_t partValues = std::size_t{shape.lanes} * Shape::cells;
    const std::size_t inPart = globalThread() % partValues;
    if (globalThread() / partValues >= splitTiles.size()) {
        return;
    }
    const Task tile = splitTiles[globalThread() / partValues];
    const auto inTile = static_cast<unsigned>(inPart % Shape::cells);
    const Cell cell = Shape::cell(tile.origin, inTile % warpLanes, inTile / warpLanes);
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
    grid[inPart / Shape::cells * shape.cells() + shape.indexOf(cell[0], cell[1], cell[2])] = total;
}

template <class Shape, bool Stored, unsigned Parts, unsigned Coils>
void spreadAs(const Gridder& gridder, DeviceSpan<const float> values, DeviceSpan<float> grid, DeviceSpan<float> parts) {
    Stream& stream = gridder.stream;
    const WorkLists& lists = gridder.lists;
    const GridShape& shape = gridder.shape;
    stream.launch("spreading", spreadTiles<Shape, Stored, Parts, Coils>,
                  divideUp(lists.tiles.size() * (shape.lanes / Coils), blockWarps), blockThreads,
                  sizeof(BlockBatches<Shape, Parts * Coils>),
                  {shape, gridder.taps, stream.view(gridder.weights), stream.view(lists.tiles), lists.parts,
                   stream.view(lists.entries), stream.view(lists.sorted.samples),
                   values.as<Pack<pieceFloatsOf(Parts * Coils)>>(), grid.as<Pack<Parts>>(), parts.as<Pack<Parts>>()});
    launchItems(stream, "joining split tiles", mergeTiles<Shape, Parts>,
                lists.splitTiles.size() * shape.lanes * Shape::cells, shape, stream.view(lists.splitTiles),
                parts.as<Pack<Parts>>(), grid.as<Pack<Parts>>());
}

struct Spreading {
    unsigned dimensions;
    bool broad;
    bool stored;
    unsigned parts;
    unsigned coils;

    bool operator==(const Spreading&) const = default;

    static constexpr std::size_t count = 32;
    static constexpr Spreading at(std::size_t index) {
        constexpr std::array<unsigned, 4> coilChoices{1, 1, 4, 8};
        return {index % 2 == 0 ? 2U : 3U, index / 2 % 2 == 1, index / 4 % 2 == 1, index < 8 ? 1U : 2U,
                coilChoices[index / 8]};
    }
    static constexpr Spreading of(const GriddingTuning& tuning, unsigned dimensions, unsigned parts, bool wide) {
        return {dimensions, tuning.broadTiles, tuning.storesWeights, parts, wide ? tuning.spreadCoils : 1};
    }
    [[nodiscard]] constexpr bool isUsedBy(const GpuTuning& tuning) const {
        return *this == of(tuning.in(dimensions), dimensions, parts, coils > 1);
    }
    template <std::size_t Index, class... Arguments> static void launch(const Arguments&... arguments) {
        constexpr Spreading chosen = at(Index);
        spreadAs<Tile<chosen.dimensions, chosen.broad>, chosen.stored, chosen.parts, chosen.coils>(arguments...);
    }
};

} // namespace

void spread(Gridder& gridder, DeviceSpan<const float> values, DeviceSpan<float> grid) {
    const GridShape& shape = gridder.shape;
    launchVariant(Spreading::of(gridder.tuning, shape.dimensions, gridder.valueFloats, shape.groupLanes() > 1), gridder,
                  values, grid, gridder.stream.view(gridder.partialTiles));
}

} // namespace volute::gpu
