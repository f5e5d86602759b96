#include "gpu/convolve.hpp"

#include "gpu/kernel_support.cuh"
#include "gpu/variants.hpp"

// A matrix product with gathered rows. A block owns some sites and output channels, and passes the inputs of one tap
// after another through shared memory. A thread owns a few of each, so every sum has one owner and one order.
namespace volute::gpu {
namespace {

using namespace items;

constexpr unsigned stepInputs = 16;
constexpr unsigned threadOutputs = 4;

/// The block has a thread for each of its sites.
template <unsigned Sites, unsigned Outputs> struct ProductTile {
    /// The padding spreads a site's inputs over the banks.
    std::array<std::array<float, Sites + 2>, stepInputs> features;
    std::array<std::array<float, Outputs>, stepInputs> weights;
    /// Of this tap and the next.
    std::array<std::array<std::int32_t, Sites>, 2> rows;
};

/// Some inputs of one tap.
struct ProductStep {
    std::uint32_t tap;
    std::uint32_t firstInput;

    [[nodiscard]] __device__ ProductStep next(std::uint32_t inputs) const {
        return firstInput + stepInputs < inputs ? ProductStep{tap, firstInput + stepInputs} : ProductStep{tap + 1, 0};
    }
};

/// A thread's share of a step, on its way to shared memory. Neighbouring threads read neighbouring channels.
template <unsigned Sites, unsigned Outputs> struct Fetched {
    static constexpr unsigned weightCount = stepInputs * Outputs / Sites;

    std::array<float, stepInputs> features;
    std::array<float, weightCount> weights;

    static __device__ unsigned siteOf(unsigned turn) { return (turn * Sites + threadIdx.x) / stepInputs; }

    __device__ void fetch(const ProductTile<Sites, Outputs>& tile, const Convolve& work, ProductStep step,
                          std::uint32_t firstOutput) {
        const DeviceAccess at{};
        const std::uint32_t input = step.firstInput + threadIdx.x % stepInputs;
        VOLUTE_UNROLLED
        for (unsigned turn = 0; turn < stepInputs; ++turn) {
            const std::int32_t row = tile.rows[step.tap % 2][siteOf(turn)];
            features[turn] =
                row < 0 || input >= work.inputs ? 0 : at(work.in, static_cast<std::size_t>(row) * work.inputs + input);
        }
        const std::size_t firstRow = std::size_t{at(work.taps, step.tap)} * work.inputs + step.firstInput;
        VOLUTE_UNROLLED
        for (unsigned turn = 0; turn < weightCount; ++turn) {
            const unsigned i = turn * Sites + threadIdx.x;
            weights[turn] = step.firstInput + i / Outputs < work.inputs
                                ? at(work.weights, (firstRow + i / Outputs) * paddedChannels(work.outputs) +
                                                       firstOutput + i % Outputs)
                                : 0;
        }
    }

    __device__ void store(ProductTile<Sites, Outputs>& tile) const {
        VOLUTE_UNROLLED
        for (unsigned turn = 0; turn < stepInputs; ++turn) {
            tile.features[threadIdx.x % stepInputs][siteOf(turn)] = features[turn];
        }
        VOLUTE_UNROLLED
        for (unsigned turn = 0; turn < weightCount; ++turn) {
            const unsigned i = turn * Sites + threadIdx.x;
            tile.weights[i / Outputs][i % Outputs] = weights[turn];
        }
    }
};

/// A thread's sums: `threadOutputs` channels of every `siteStep`-th site.
template <unsigned Sites, unsigned Outputs> struct ThreadSums {
    static constexpr unsigned columns = Outputs / threadOutputs;
    static constexpr unsigned siteStep = Sites / columns;

    std::array<float, Outputs> values;

    static __device__ unsigned siteOf(unsigned i) { return threadIdx.x / columns + i / threadOutputs * siteStep; }
    static __device__ unsigned outputOf(unsigned i) {
        return threadIdx.x % columns * threadOutputs + i % threadOutputs;
    }

    __device__ void add(const ProductTile<Sites, Outputs>& tile, std::uint32_t inputsLeft) {
        for (unsigned input = 0; input < stepInputs && input < inputsLeft; ++input) {
            VOLUTE_UNROLLED
            for (unsigned i = 0; i < Outputs; ++i) {
                values[i] = fmaf(tile.features[input][siteOf(i)], tile.weights[input][outputOf(i)], values[i]);
            }
        }
    }

    /// The tile's first rows are the targets'.
    __device__ void store(const ProductTile<Sites, Outputs>& tile, const Convolve& work,
                          std::uint32_t firstOutput) const {
        const DeviceAccess at{};
        VOLUTE_UNROLLED
        for (unsigned i = 0; i < Outputs; ++i) {
            const std::int32_t row = tile.rows[0][siteOf(i)];
            if (const std::uint32_t output = firstOutput + outputOf(i); row >= 0 && output < work.outputs) {
                at(work.out, static_cast<std::size_t>(row) * work.outputs + output) = work.after(values[i], output, at);
            }
        }
    }
};

template <unsigned Sites, unsigned Outputs, bool Prefetches>
__global__ void __launch_bounds__(Sites, 1) convolveTiles(Convolve work) {
    const DeviceAccess at{};
    auto& tile = sharedMemory<ProductTile<Sites, Outputs>>();
    const auto blocksAcross = static_cast<std::uint32_t>(paddedChannels(work.outputs) / Outputs);
    const std::size_t site = std::size_t{blockIdx.x / blocksAcross} * Sites + threadIdx.x;
    const std::uint32_t firstOutput = blockIdx.x % blocksAcross * Outputs;
    const Box along = Place::of(site, work.sources.box).along;
    const bool inside = site < placesIn(work.sources.box);
    const std::uint32_t taps = work.sources.allTaps();
    const auto findRow = [&](ProductStep step) {
        if (step.firstInput == 0 && step.tap < taps) {
            tile.rows[step.tap % 2][threadIdx.x] = inside ? work.sources.rowOf(along, step.tap, at) : -1;
        }
    };
    Fetched<Sites, Outputs> fetched;
    const auto fetchIf = [&](bool now, ProductStep step) {
        if (now && step.tap < taps) {
            fetched.fetch(tile, work, step, firstOutput);
        }
    };

    ThreadSums<Sites, Outputs> sums;
    VOLUTE_UNROLLED
    for (unsigned i = 0; i < Outputs; ++i) {
        sums.values[i] = at(work.bias, firstOutput + sums.outputOf(i));
    }
    findRow({0, 0});
    __syncthreads();
    fetchIf(Prefetches, {0, 0});
    for (ProductStep step{0, 0}; step.tap < taps; step = step.next(work.inputs)) {
        fetchIf(!Prefetches, step);
        findRow(step.next(work.inputs));
        fetched.store(tile);
        __syncthreads();
        fetchIf(Prefetches, step.next(work.inputs));
        sums.add(tile, work.inputs - step.firstInput);
        __syncthreads();
    }
    tile.rows[0][threadIdx.x] = inside ? work.targets.firstRow(along, at) : -1;
    __syncthreads();
    sums.store(tile, work, firstOutput);
}

struct Product {
    unsigned sites;
    unsigned outputs;
    bool prefetches;

    bool operator==(const Product&) const = default;

    static constexpr std::size_t count = 18;
    static constexpr Product at(std::size_t index) { return {32U << index % 3, 16U << index / 3 % 3, index >= 9}; }
    /// A layer whose channels the tuning's outputs do not divide takes fewer.
    [[nodiscard]] constexpr bool isUsedBy(const GpuTuning& tuning) const {
        const ConvolutionTuning& wanted = tuning.convolution;
        return sites == wanted.sites && outputs <= wanted.outputs && prefetches == wanted.prefetches;
    }
    template <std::size_t Index> static void launch(Stream* stream, const Convolve& work) {
        constexpr Product chosen = at(Index);
        const std::size_t blocks = divideUp(placesIn(work.sources.box), chosen.sites);
        stream->launch(Convolve::stage, convolveTiles<chosen.sites, chosen.outputs, chosen.prefetches>,
                       blocks * (paddedChannels(work.outputs) / chosen.outputs), chosen.sites,
                       sizeof(ProductTile<chosen.sites, chosen.outputs>), work);
    }
};

} // namespace

void convolve(Stream& stream, const Convolve& work, const ConvolutionTuning& tuning) {
    unsigned outputs = tuning.outputs;
    while (paddedChannels(work.outputs) % outputs != 0) {
        outputs /= 2;
    }
    launchVariant(Product{tuning.sites, outputs, tuning.prefetches}, &stream, work);
}

} // namespace volute::gpu
