// Interpolation. A block copies a patch of the grid to shared memory. Eight threads then share each sample, one
// for each tap along x, so that they read neighbouring cells and never the same bank.
#include "gpu/gridder.hpp"
#include "gpu/kernel_support.cuh"

namespace volute::gpu {
namespace {

constexpr unsigned blockThreads = 256;
constexpr unsigned teamLanes = maxKernelWidth;

template <unsigned Dimensions, unsigned Floats> struct Patch {
    static constexpr unsigned side = patchSide(Dimensions);
    static constexpr unsigned cells = Dimensions == 2 ? side * side : side * side * side;
    static constexpr unsigned pieceFloats = Floats < 4 ? Floats : 4;
    static constexpr unsigned pieces = Floats / pieceFloats;

    std::array<std::array<Pack<pieceFloats>, cells>, pieces> values;
};

/// A patch is at most one and a half grids long.
__device__ unsigned wrapped(unsigned cell, unsigned size) {
    const unsigned once = cell < size ? cell : cell - size;
    return once < size ? once : once - size;
}

template <unsigned Dimensions, unsigned Parts, unsigned Floats>
__device__ void loadPatch(const GridShape& shape, DeviceSpan<const Pack<Parts>> grid, const Cell& origin,
                          std::size_t firstCoil, Patch<Dimensions, Floats>& patch) {
    using Own = Patch<Dimensions, Floats>;
    constexpr unsigned pieceCoils = Own::pieceFloats / Parts;
    VOLUTE_UNROLLED
    for (unsigned turn = 0; turn < divideUp(Own::cells, blockThreads); ++turn) {
        const unsigned cell = turn * blockThreads + threadIdx.x;
        if (cell >= Own::cells) {
            continue;
        }
        const std::size_t index = shape.indexOf(wrapped(origin[0] + cell % Own::side, shape.size[0]),
                                                wrapped(origin[1] + cell / Own::side % Own::side, shape.size[1]),
                                                wrapped(origin[2] + cell / Own::side / Own::side, shape.size[2]));
        VOLUTE_UNROLLED
        for (unsigned piece = 0; piece < Own::pieces; ++piece) {
            Pack<Own::pieceFloats> together;
            VOLUTE_UNROLLED
            for (unsigned coil = 0; coil < pieceCoils; ++coil) {
                const Pack<Parts> value = grid[(firstCoil + (piece * pieceCoils + coil)) * shape.cells() + index];
                VOLUTE_UNROLLED
                for (unsigned part = 0; part < Parts; ++part) {
                    together[coil * Parts + part] = value[part];
                }
            }
            patch.values[piece][cell] = together;
        }
    }
}

template <unsigned Dimensions, unsigned Floats>
__device__ void addCell(const Patch<Dimensions, Floats>& patch, unsigned cell, float weight, Pack<Floats>& sums) {
    using Own = Patch<Dimensions, Floats>;
    VOLUTE_UNROLLED
    for (unsigned piece = 0; piece < Own::pieces; ++piece) {
        const Pack<Own::pieceFloats> value = patch.values[piece][cell];
        VOLUTE_UNROLLED
        for (unsigned i = 0; i < Own::pieceFloats; ++i) {
            sums[piece * Own::pieceFloats + i] = fmaf(weight, value[i], sums[piece * Own::pieceFloats + i]);
        }
    }
}

/// The sum over y and z in this thread's column, which starts at cell `top`. Thread j of a team holds the weight of
/// tap j on each axis.
template <unsigned Dimensions, unsigned Floats>
__device__ Pack<Floats> sumColumn(const Patch<Dimensions, Floats>& patch, unsigned top, unsigned width,
                                  const std::array<float, Dimensions>& weights) {
    constexpr unsigned side = Patch<Dimensions, Floats>::side;
    std::array<float, teamLanes> rowWeights{};
    VOLUTE_UNROLLED
    for (unsigned y = 0; y < teamLanes; ++y) {
        rowWeights[y] = y < width ? __shfl_sync(wholeWarp, weights[1], static_cast<int>(y), teamLanes) : 0;
    }
    Pack<Floats> sums{};
    for (unsigned z = 0; z < (Dimensions == 3 ? width : 1); ++z) {
        float common = weights[0];
        if constexpr (Dimensions == 3) {
            common *= __shfl_sync(wholeWarp, weights[2], static_cast<int>(z), teamLanes);
        }
        VOLUTE_UNROLLED
        for (unsigned y = 0; y < teamLanes; ++y) {
            if (y < width) {
                addCell(patch, top + (z * side + y) * side, common * rowWeights[y], sums);
            }
        }
    }
    return sums;
}

/// Adds across a team in a fixed tree. While there is more than one coil, each thread keeps half of them and
/// hands the others to its partner, so that the team ends with the coils in the order of its threads.
template <unsigned Parts, unsigned Step, unsigned Floats> __device__ Pack<Parts> sumTeam(const Pack<Floats>& sums) {
    if constexpr (Step == 0) {
        return sums;
    } else {
        constexpr unsigned kept = Floats > Parts ? Floats / 2 : Floats;
        const bool upper = (threadIdx.x & Step) != 0;
        Pack<kept> next;
        VOLUTE_UNROLLED
        for (unsigned i = 0; i < kept; ++i) {
            const float low = sums[i];
            const float high = sums[Floats - kept + i];
            next[i] = (upper ? high : low) + __shfl_xor_sync(wholeWarp, upper ? low : high, Step);
        }
        return sumTeam<Parts, Step / 2>(next);
    }
}

/// A block for each task and each group of Coils lanes.
template <unsigned Dimensions, unsigned Parts, unsigned Coils>
__global__ void __launch_bounds__(blockThreads)
    interpolatePatches(GridShape shape, DeviceSpan<const TapTable::value_type> taps, DeviceSpan<const Task> patches,
                       DeviceSpan<const PlacedSample> samples, DeviceSpan<const Pack<Parts>> grid,
                       DeviceSpan<Pack<Parts>> values) {
    using Own = Patch<Dimensions, Parts * Coils>;
    const unsigned groups = shape.lanes / Coils;
    const Task task = patches[blockIdx.x / groups];
    const unsigned firstCoil = blockIdx.x % groups * Coils;
    Own& patch = sharedMemory<Own>();
    loadPatch(shape, grid, task.origin, firstCoil, patch);

    const unsigned tap = threadIdx.x % teamLanes;
    std::array<std::array<float, tapTerms>, Dimensions> coefficients;
    VOLUTE_UNROLLED
    for (unsigned i = 0; i < Dimensions * tapTerms; ++i) {
        coefficients[i / tapTerms][i % tapTerms] = taps[i / tapTerms][i % tapTerms][tap];
    }
    __syncthreads();

    // Shuffles need the whole warp. So a team past the end repeats the first sample, and a thread past the kernel's
    // width repeats the first column at weight 0.
    constexpr unsigned warpTeams = warpLanes / teamLanes;
    for (unsigned slot = threadIdx.x / teamLanes; slot / warpTeams * warpTeams < task.count;
         slot += blockThreads / teamLanes) {
        const PlacedSample sample = samples[task.begin + (slot < task.count ? slot : 0)];
        std::array<float, Dimensions> weights{};
        unsigned top = 0;
        VOLUTE_UNROLLED
        for (unsigned axis = Dimensions; axis > 0; --axis) {
            VOLUTE_UNROLLED
            for (unsigned power = tapTerms; power > 0; --power) {
                weights[axis - 1] = fmaf(weights[axis - 1], sample.offset[axis - 1], coefficients[axis - 1][power - 1]);
            }
            top = top * Own::side + sample.first[axis - 1] - task.origin[axis - 1];
        }
        const Pack<Parts> value = sumTeam<Parts, teamLanes / 2>(
            sumColumn<Dimensions>(patch, top + (tap < shape.width ? tap : 0), shape.width, weights));
        if (slot < task.count && tap % (teamLanes / Coils) == 0) {
            values[std::size_t{sample.source} * shape.lanes + firstCoil + tap / (teamLanes / Coils)] = value;
        }
    }
}

} // namespace

template <class Value>
template <unsigned Dimensions, unsigned Coils>
void Gridder<Value>::interpolateAs(BufferView<const Value> grid, BufferView<Value> values) {
    stream_.launch("interpolation", interpolatePatches<Dimensions, valueFloats, Coils>,
                   patches_.size() * (shape_.lanes / Coils), blockThreads,
                   sizeof(Patch<Dimensions, valueFloats * Coils>), shape_, stream_.view(deviceTaps_),
                   stream_.view(patches_), stream_.view(samples_), stream_.view(grid).template as<Pack<valueFloats>>(),
                   stream_.view(values).template as<Pack<valueFloats>>());
}

template <class Value> void Gridder<Value>::interpolate(BufferView<const Value> grid, BufferView<Value> values) {
    // As many coils as shared memory holds of a patch.
    constexpr unsigned wide2d = valueFloats == 1 ? 1 : wideLanes;
    constexpr unsigned wide3d = valueFloats == 1 ? 1 : 2;
    if (shape_.groupLanes() == 1) {
        shape_.dimensions == 2 ? interpolateAs<2, 1>(grid, values) : interpolateAs<3, 1>(grid, values);
    } else {
        shape_.dimensions == 2 ? interpolateAs<2, wide2d>(grid, values) : interpolateAs<3, wide3d>(grid, values);
    }
}

template void Gridder<float>::interpolate(BufferView<const float>, BufferView<float>);
template void Gridder<Complex>::interpolate(BufferView<const Complex>, BufferView<Complex>);

} // namespace volute::gpu
