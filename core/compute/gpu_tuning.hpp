#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

// The choices that set a GPU's speed. They also set its bits, so they are measured beforehand, by the bundle's sweep,
// and never during a user's run. The kernels are compiled for just the values that the table names.
namespace volute {

/// For 2D or for 3D.
struct GriddingTuning {
    double oversampling;
    /// The samples for each voxel from which the Toeplitz form beats two transforms.
    double toeplitzDensity;
    /// Whether its FFTs leave out the planes that hold only padding.
    bool pruned;
    /// Whether spreading's tiles are 16x8 or 8x8x2, and not 8x8 or 8x4x4.
    bool broadTiles;
    std::uint32_t spreadCoils;
    /// The most samples that one warp spreads.
    std::uint32_t longestList;
    bool storesWeights;
    /// Whether interpolation reads the grid through the cache, and not through patches in shared memory.
    bool readsDirectly;
    /// A 3D patch holds 2 at most.
    std::uint32_t interpolateCoils;
};

/// What a block of a network's convolution owns.
struct ConvolutionTuning {
    std::uint32_t sites;
    std::uint32_t outputs;
    /// Whether it fetches the next inputs before it multiplies these.
    bool prefetches;
};

/// What the GPU costs before it gains, as the work that 8 cores do in that time. See transformWork for the unit.
struct Overheads {
    /// Starting CUDA, the quick check and the first plans.
    double start;
    /// The launches and waits of one use of the operator.
    double call;
};

struct GpuTuning {
    /// The row serves compute capabilities from here up to the next row's, in tenths.
    int architecture;
    std::array<GriddingTuning, 2> gridding;
    ConvolutionTuning convolution;
    Overheads overheads;

    [[nodiscard]] constexpr const GriddingTuning& in(std::size_t dimensions) const { return gridding[dimensions - 2]; }
};

/// In ascending order of architecture.
inline constexpr std::array gpuTunings{
    // Estimated on paper, for about 100 multiprocessors.
    GpuTuning{70,
              {{{1.5, 0.8, false, false, 8, 256, false, false, 8}, {1.5, 0.5, false, false, 8, 1024, false, false, 2}}},
              {128, 32, false},
              {1e11, 1e7}},
    // Measured on an NVIDIA H100 80GB HBM3, with cuFFT 12.0.0.
    GpuTuning{
        90,
        {{{1.5, 0.05, false, false, 8, 256, false, false, 8}, {1.5, 0.33, true, false, 8, 1024, false, false, 2}}},
        {128, 32, false},
        {2.7e10, 8.8e6}},
};

constexpr const GpuTuning& tuningFor(int architecture) {
    const GpuTuning* found = gpuTunings.data();
    for (const GpuTuning& row : gpuTunings) {
        found = row.architecture <= architecture ? &row : found;
    }
    return *found;
}

} // namespace volute
