// Interpolation. A block copies a patch of the grid to shared memory, or leaves that to the cache. Eight threads then
// share each sample, one for each tap along x, so that they read neighbouring cells and never the same bank.
#include "gpu/gridder.hpp"
#include "gpu/kernel_support.cuh"
#include "gpu/variants.hpp"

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

template <unsigned Parts, unsigned Floats>
__device__ void addGridCell(DeviceSpan<const Pack<Parts>> grid, std::size_t index, std::size_t coilStep, float weight,
                            Pack<Floats>& sums) {
    VOLUTE_UNROLLED
    for (unsigned coil = 0; coil < Floats / Parts; ++coil) {
        const Pack<Parts> value = grid[index + coil * coilStep];
        VOLUTE_UNROLLED
        for (unsigned part = 0; part < Parts; ++part) {
            sums[coil * Parts + part] = fmaf(weight, value[part], sums[coil * Parts + part]);
        }
    }
}

/// Calls add(y, z, weight) for the taps of this thread's column. Thread j of a team holds the weight of tap j on each
/// axis.
template <unsigned Dimensions, class Add>
__device__ void forColumn(unsigned width, const std::array<float, Dimensions>& weights, Add add) {
    std::array<float, teamLanes> rowWeights{};
    VOLUTE_UNROLLED
    for (unsigned y = 0; y < teamLanes; ++y) {
        rowWeights[y] = y < width ? __shfl_sync(wholeWarp, weights[1], static_cast<int>(y), teamLanes) : 0;
    }
    for (unsigned z = 0; z < (Dimensions == 3 ? width : 1); ++z) {
        float common = weights[0];
        if constexpr (Dimensions == 3) {
            common *= __shfl_sync(wholeWarp, weights[2], static_cast<int>(z), teamLanes);
        }
        VOLUTE_UNROLLED
        for (unsigned y = 0; y < teamLanes; ++y) {
            if (y < width) {
                add(y, z, common * rowWeights[y]);
            }
        }
    }
}

template <unsigned Parts> struct InterpolateInput {
    GridShape shape;
    DeviceSpan<const TapTable::value_type> taps;
    DeviceSpan<const Task> patches;
    DeviceSpan<const std::uint32_t> entries;
    DeviceSpan<const PlacedSample> samples;
    DeviceSpan<const Pack<Parts>> grid;
    DeviceSpan<Pack<Parts>> values;
};

/// Of the column whose first cell is `top`.
template <unsigned Dimensions, bool Direct, unsigned Parts, unsigned Coils>
__device__ Pack<Parts * Coils> sumColumn(const InterpolateInput<Parts>& in, const Cell& origin, const Cell& top,
                                         std::size_t firstCoil, const std::array<float, Dimensions>& weights) {
    const GridShape& shape = in.shape;
    Pack<Parts * Coils> sums{};
    if constexpr (Direct) {
        const std::size_t start = firstCoil * shape.cells() + wrapped(top[0], shape.size[0]);
        forColumn<Dimensions>(shape.width, weights, [&](unsigned y, unsigned z, float weight) {
            addGridCell(in.grid,
                        start +
                            shape.indexOf(0, wrapped(top[1] + y, shape.size[1]), wrapped(top[2] + z, shape.size[2])),
                        shape.cells(), weight, sums);
        });
    } else {
        using Own = Patch<Dimensions, Parts * Coils>;
        const Own& patch = sharedMemory<Own>();
        const unsigned start = ((top[2] - origin[2]) * Own::side + top[1] - origin[1]) * Own::side + top[0] - origin[0];
        forColumn<Dimensions>(shape.width, weights, [&](unsigned y, unsigned z, float weight) {
            addCell(patch, start + (z * Own::side + y) * Own::side, weight, sums);
        });
    }
    return sums;
}

/// A block for each task and each group of Coils lanes.
template <unsigned Dimensions, bool Direct, unsigned Parts, unsigned Coils>
__global__ void __launch_bounds__(blockThreads, 1) interpolatePatches(InterpolateInput<Parts> in) {
    const unsigned groups = in.shape.lanes / Coils;
    const Task task = in.patches[blockIdx.x / groups];
    const unsigned firstCoil = blockIdx.x % groups * Coils;
    if constexpr (!Direct) {
        loadPatch(in.shape, in.grid, task.origin, firstCoil, sharedMemory<Patch<Dimensions, Parts * Coils>>());
    }

    const unsigned tap = threadIdx.x % teamLanes;
    std::array<std::array<float, tapTerms>, Dimensions> coefficients;
    VOLUTE_UNROLLED
    for (unsigned i = 0; i < Dimensions * tapTerms; ++i) {
        coefficients[i / tapTerms][i % tapTerms] = in.taps[i / tapTerms][i % tapTerms][tap];
    }
    __syncthreads();

    // Shuffles need the whole warp. So a team past the end repeats the first sample, and a thread past the kernel's
    // width repeats the first column at weight 0.
    constexpr unsigned warpTeams = warpLanes / teamLanes;
    for (unsigned slot = threadIdx.x / teamLanes; slot / warpTeams * warpTeams < task.count;
         slot += blockThreads / teamLanes) {
        const PlacedSample sample = in.samples[in.entries[task.begin + (slot < task.count ? slot : 0)]];
        std::array<float, Dimensions> weights{};
        VOLUTE_UNROLLED
        for (unsigned axis = 0; axis < Dimensions; ++axis) {
            VOLUTE_UNROLLED
            for (unsigned power = tapTerms; power > 0; --power) {
                weights[axis] = fmaf(weights[axis], sample.offset[axis], coefficients[axis][power - 1]);
            }
        }
        const Cell top{sample.first[0] + (tap < in.shape.width ? tap : 0), sample.first[1], sample.first[2]};
        const Pack<Parts> value = sumTeam<Parts, teamLanes / 2>(
            sumColumn<Dimensions, Direct, Parts, Coils>(in, task.origin, top, firstCoil, weights));
        if (slot < task.count && tap % (teamLanes / Coils) == 0) {
            in.values[std::size_t{sample.source} * in.shape.lanes + firstCoil + tap / (teamLanes / Coils)] = value;
        }
    }
}

template <unsigned Dimensions, bool Direct, unsigned Parts, unsigned Coils>
void interpolateAs(const Gridder& gridder, DeviceSpan<const float> grid, DeviceSpan<float> values) {
    Stream& stream = gridder.stream;
    const WorkLists& lists = gridder.lists;
    stream.launch("interpolation", interpolatePatches<Dimensions, Direct, Parts, Coils>,
                  lists.patches.size() * (gridder.shape.lanes / Coils), blockThreads,
                  Direct ? 0 : sizeof(Patch<Dimensions, Parts * Coils>),
                  {gridder.shape, stream.view(gridder.deviceTaps), stream.view(lists.patches),
                   stream.view(lists.entries), stream.view(lists.sorted.samples), grid.as<Pack<Parts>>(),
                   values.as<Pack<Parts>>()});
}

struct Interpolation {
    unsigned dimensions;
    bool direct;
    unsigned parts;
    unsigned coils;

    bool operator==(const Interpolation&) const = default;

    /// With no more coils than shared memory holds of a patch.
    [[nodiscard]] constexpr Interpolation fitted() const {
        return {dimensions, direct, parts, dimensions == 3 && !direct && coils > 2 ? 2 : coils};
    }

    static constexpr std::size_t count = 20;
    static constexpr Interpolation at(std::size_t index) {
        constexpr std::array<unsigned, 5> coilChoices{1, 1, 2, 4, 8};
        return Interpolation{index % 2 == 0 ? 2U : 3U, index / 2 % 2 == 1, index < 4 ? 1U : 2U, coilChoices[index / 4]}
            .fitted();
    }
    static constexpr Interpolation of(const GriddingTuning& tuning, unsigned dimensions, unsigned parts, bool wide) {
        return Interpolation{dimensions, tuning.readsDirectly, parts, wide ? tuning.interpolateCoils : 1}.fitted();
    }
    [[nodiscard]] constexpr bool isUsedBy(const GpuTuning& tuning) const {
        return *this == of(tuning.in(dimensions), dimensions, parts, coils > 1);
    }
    template <std::size_t Index, class... Arguments> static void launch(const Arguments&... arguments) {
        constexpr Interpolation chosen = at(Index);
        interpolateAs<chosen.dimensions, chosen.direct, chosen.parts, chosen.coils>(arguments...);
    }
};

} // namespace

void interpolate(const Gridder& gridder, DeviceSpan<const float> grid, DeviceSpan<float> values) {
    const GridShape& shape = gridder.shape;
    launchVariant(Interpolation::of(gridder.tuning, shape.dimensions, gridder.valueFloats, shape.groupLanes() > 1),
                  gridder, grid, values);
}

} // namespace volute::gpu
