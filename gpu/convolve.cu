#include "gpu/convolve.hpp"

#include "gpu/kernel_support.cuh"

// A matrix product with gathered rows. A block owns some sites and output channels, and passes the inputs of one tap
// after another through shared memory. A thread owns a few of each, so every sum has one owner and one order.
namespace volute::gpu {
namespace {

using namespace items;

constexpr unsigned blockSites = 128;
constexpr unsigned stepInputs = 16;
constexpr unsigned threadOutputs = 4;

template <unsigned Outputs> struct Tile {
    /// The padding spreads a site's inputs over the banks.
    std::array<std::array<float, blockSites + 2>, stepInputs> features;
    std::array<std::array<float, Outputs>, stepInputs> weights;
    std::array<std::int32_t, blockSites> rows;
};

/// Neighbouring threads read neighbouring channels.
template <unsigned Outputs>
__device__ void load(Tile<Outputs>& tile, const Convolve& work, std::uint32_t tap, std::uint32_t firstInput,
                     std::uint32_t firstOutput) {
    const DeviceAccess at{};
    const std::uint32_t input = firstInput + threadIdx.x % stepInputs;
    for (unsigned site = threadIdx.x / stepInputs; site < blockSites; site += blockSites / stepInputs) {
        const std::int32_t row = tile.rows[site];
        tile.features[threadIdx.x % stepInputs][site] =
            row < 0 || input >= work.inputs ? 0 : at(work.in, static_cast<std::size_t>(row) * work.inputs + input);
    }
    const std::size_t firstRow = std::size_t{at(work.taps, tap)} * work.inputs + firstInput;
    for (unsigned i = threadIdx.x; i < stepInputs * Outputs && firstInput + i / Outputs < work.inputs;
         i += blockSites) {
        tile.weights[i / Outputs][i % Outputs] =
            at(work.weights, (firstRow + i / Outputs) * paddedChannels(work.outputs) + firstOutput + i % Outputs);
    }
}

template <unsigned Outputs> __global__ void __launch_bounds__(blockSites, 3) convolveTiles(Convolve work) {
    constexpr unsigned columns = Outputs / threadOutputs;
    constexpr unsigned siteStep = blockSites / columns;
    const DeviceAccess at{};
    auto& tile = sharedMemory<Tile<Outputs>>();
    const auto blocksAcross = static_cast<std::uint32_t>(paddedChannels(work.outputs) / Outputs);
    const std::size_t firstSite = std::size_t{blockIdx.x / blocksAcross} * blockSites;
    const std::uint32_t firstOutput = blockIdx.x % blocksAcross * Outputs;
    const std::size_t sites = placesIn(work.sources.box);
    const Box along = Place::of(firstSite + threadIdx.x, work.sources.box).along;
    const bool inside = firstSite + threadIdx.x < sites;
    const unsigned ownOutput = threadIdx.x % columns * threadOutputs;
    const unsigned ownSite = threadIdx.x / columns;

    std::array<float, std::size_t{columns} * threadOutputs> sums;
    VOLUTE_UNROLLED
    for (unsigned i = 0; i < sums.size(); ++i) {
        sums[i] = at(work.bias, firstOutput + ownOutput + i % threadOutputs);
    }
    for (std::uint32_t tap = 0; tap < work.sources.allTaps(); ++tap) {
        tile.rows[threadIdx.x] = inside ? work.sources.rowOf(along, tap, at) : -1;
        for (std::uint32_t first = 0; first < work.inputs; first += stepInputs) {
            __syncthreads();
            load(tile, work, tap, first, firstOutput);
            __syncthreads();
            for (unsigned input = 0; input < stepInputs && first + input < work.inputs; ++input) {
                VOLUTE_UNROLLED
                for (unsigned i = 0; i < sums.size(); ++i) {
                    sums[i] = fmaf(tile.features[input][ownSite + i / threadOutputs * siteStep],
                                   tile.weights[input][ownOutput + i % threadOutputs], sums[i]);
                }
            }
        }
    }
    tile.rows[threadIdx.x] = inside ? work.targets.firstRow(along, at) : -1;
    __syncthreads();
    VOLUTE_UNROLLED
    for (unsigned i = 0; i < sums.size(); ++i) {
        const std::int32_t row = tile.rows[ownSite + i / threadOutputs * siteStep];
        if (const std::uint32_t output = firstOutput + ownOutput + i % threadOutputs;
            row >= 0 && output < work.outputs) {
            at(work.out, static_cast<std::size_t>(row) * work.outputs + output) = work.after(sums[i], output, at);
        }
    }
}

template <unsigned Outputs> void launch(Stream& stream, const Convolve& work) {
    const std::size_t blocks = (placesIn(work.sources.box) + blockSites - 1) / blockSites;
    stream.launch(Convolve::stage, convolveTiles<Outputs>, blocks * (paddedChannels(work.outputs) / Outputs),
                  blockSites, sizeof(Tile<Outputs>), work);
}

} // namespace

void convolve(Stream& stream, const Convolve& work) {
    paddedChannels(work.outputs) % 32 == 0 ? launch<32>(stream, work) : launch<16>(stream, work);
}

} // namespace volute::gpu
