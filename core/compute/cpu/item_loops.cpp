#include "core/compute/cpu/item_loops.hpp"

#include "core/compute/items/kernel.hpp"

#include <algorithm>

namespace volute::cpu {
namespace {

using namespace items;

/// The kernel is a copy, so that the compiler knows that no store changes it.
template <class Work> void runPlaces(const Work work, std::size_t begin, std::size_t end) {
    for (Place place = Place::of(begin, work.box); place.index < end;) {
        const std::size_t rowEnd = std::min(end, place.index + work.box[0] - place.along[0]);
        for (; place.index < rowEnd; ++place.index, ++place.along[0]) {
            work(place, HostMemory{});
        }
        place.along[0] = 0;
        if (++place.along[1] == work.box[1]) {
            place = Place::of(place.index, work.box);
        }
    }
}

/// Concatenation copies a few channels of each site, for which the choice among the pairings would take most of the
/// time.
void runPlaces(const Pairwise<1> work, std::size_t begin, std::size_t end) {
    const std::size_t width = work.box[0];
    if (work.pairing != Pairing::First || work.channels[0] != width) {
        runPlaces<Pairwise<1>>(work, begin, end);
        return;
    }
    std::size_t channel = begin % width;
    float* out = work.out.address + begin / width * work.channels[2] + work.firstOutput;
    for (std::size_t index = begin; index < end; ++index) {
        out[channel] = work.first.address[index];
        if (++channel == width) {
            channel = 0;
            out += work.channels[2];
        }
    }
}

// Fewer where each place takes long.
template <class Work> constexpr std::size_t placesInTask = 2048;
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
