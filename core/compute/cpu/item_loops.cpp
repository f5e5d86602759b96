#include "core/compute/cpu/item_loops.hpp"

#include "core/compute/items/kernel.hpp"

#include <algorithm>

namespace volute::cpu {
namespace {

using namespace items;

/// The kernel is a copy, so that the compiler knows that no store changes it.
template <class Work> void runPlaces(const Work work, std::size_t begin, std::size_t end) {
    if constexpr (std::is_constructible_v<RunKernel, Work>) {
        runInVectors(work, begin, end);
    } else {
        for (Place place = Place::of(begin, work.box); place.index < end; place.wrap(work.box)) {
            for (const std::size_t rowEnd = std::min(end, place.index + work.box[0] - place.along[0]);
                 place.index < rowEnd; place.advance(1)) {
                work(place, HostMemory{});
            }
        }
    }
}

/// The places of a box of [site][channel], between tensors with these numbers of channels.
struct ChannelCopy {
    const float* in;
    std::size_t inputs;
    float* out;
    std::size_t outputs;
    std::size_t width;

    void operator()(std::size_t begin, std::size_t end) const {
        // Channel by channel, since a site has too few for a loop. A task's sites stay in the cache.
        for (std::size_t channel = 0; channel < width; ++channel) {
            const std::size_t last = (end + width - 1 - channel) / width;
            for (std::size_t site = (begin + width - 1 - channel) / width; site < last; ++site) {
                out[site * outputs + channel] = in[site * inputs + channel];
            }
        }
    }
};

// Concatenating and splitting only copy, for which the kernels' own choices would take most of the time.

void runPlaces(const Pairwise<1> work, std::size_t begin, std::size_t end) {
    const std::size_t width = work.box[0];
    if (work.pairing != Pairing::First || work.channels[0] != width || width > 32) {
        runPlaces<Pairwise<1>>(work, begin, end);
        return;
    }
    ChannelCopy{work.first.address, width, work.out.address + work.firstOutput, work.channels[2], width}(begin, end);
}

void runPlaces(const PickChannels work, std::size_t begin, std::size_t end) {
    if (work.count != 1 || work.step != 1 || work.factor != 1) {
        runPlaces<PickChannels>(work, begin, end);
        return;
    }
    ChannelCopy{work.in.address + work.first, work.inputs, work.out.address, work.box[0], work.box[0]}(begin, end);
}

// Fewer where each place takes long.
template <class Work> constexpr std::size_t placesInTask = 2048;
template <> constexpr std::size_t placesInTask<WeightedSum> = 8192;
template <> constexpr std::size_t placesInTask<SumPieces> = 128;
template <> constexpr std::size_t placesInTask<ShrinkPatches> = 8;

template <class Work> void run(const Work& work, ThreadPool& pool) {
    constexpr std::size_t placesPerTask = placesInTask<Work>;
    const std::size_t count = placesIn(work.box);
    const auto task = [&](std::size_t index, std::size_t /*worker*/) {
        runPlaces(work, index * placesPerTask, std::min(count, (index + 1) * placesPerTask));
    };
    pool.run(divideUp(count, placesPerTask), std::cref(task));
}

void run(const Convolve& work, ThreadPool& pool) { convolve(work, pool); }

} // namespace

void runItems(const Kernel& kernel, ThreadPool& pool) {
    std::visit([&](const auto& work) { run(work, pool); }, kernel.chosen);
}

} // namespace volute::cpu
