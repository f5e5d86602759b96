// Highway compiles this file once for each instruction set.
#include "core/compute/cpu/item_loops.hpp"

#include "core/base/types.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/convolution_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using namespace items;
using Tag = hn::CappedTag<float, channelPadding>;

constexpr std::size_t lanes = hn::MaxLanes(Tag());
/// A multiple of every tile's sites.
constexpr std::size_t stripSites = 24;
constexpr std::array<float, mostChannels> noFeatures{};

/// Where a few sites read and write. Taps that find nothing for any of them are left out.
struct Strip {
    std::array<std::array<const float*, stripSites>, mostTaps> rows;
    std::array<std::uint32_t, mostTaps> usedTaps;
    std::size_t used;
    /// Null past the last site.
    std::array<float*, stripSites> targets;
};

void fill(Strip& strip, const Convolve& work, std::size_t begin, std::size_t end) {
    const Gather sources = work.sources;
    const float* const in = work.in.address;
    const std::size_t inputs = work.inputs;
    Place place = Place::of(begin, sources.box);
    for (std::size_t site = 0; site < stripSites; ++site) {
        const float** row = &strip.rows[0][site];
        sources.forEachRow(place.along, HostMemory{}, [&](std::int32_t found) {
            *row = found < 0 ? noFeatures.data() : in + static_cast<std::size_t>(found) * inputs;
            row += stripSites;
        });
        const auto target = static_cast<std::size_t>(work.targets.firstRow(place.along, HostMemory{}));
        strip.targets[site] = begin + site < end ? work.out.address + target * work.outputs : nullptr;
        if (begin + site + 1 < end && ++place.along[0] == sources.box[0]) {
            place = Place::of(begin + site + 1, sources.box);
        }
    }
    strip.used = 0;
    for (std::uint32_t tap = 0; tap < sources.allTaps(); ++tap) {
        if (std::ranges::any_of(strip.rows[tap], [](const float* row) { return row != noFeatures.data(); })) {
            strip.usedTaps[strip.used++] = tap;
        }
    }
}

HWY_INLINE void store(hn::Vec<Tag> sum, const Convolve& work, float* target, std::size_t channel) {
    const Tag tag;
    const std::size_t pitch = work.after.parts.size / ChannelMap::Parts;
    const auto part = [&](std::size_t which) {
        return hn::LoadU(tag, work.after.parts.address + which * pitch + channel);
    };
    const auto mapped =
        hn::Add(hn::Mul(hn::Sub(sum, part(ChannelMap::Mean)), part(ChannelMap::Scale)), part(ChannelMap::Shift));
    const auto slope = hn::IfThenElse(hn::Lt(mapped, hn::Zero(tag)), part(ChannelMap::Slope), hn::Set(tag, 1));
    const auto result = hn::Add(hn::Mul(mapped, slope), hn::Zero(tag));
    if (channel + lanes <= work.outputs) {
        hn::StoreU(result, tag, target + channel);
    } else {
        std::array<float, lanes> whole;
        hn::StoreU(result, tag, whole.data());
        std::copy_n(whole.begin(), work.outputs - channel, target + channel);
    }
}

/// The sums of Sites sites and Vectors vectors of channels stay in registers through all taps and inputs.
template <std::size_t Sites, std::size_t Vectors>
HWY_NOINLINE void tile(const Convolve& work, const Strip& strip, std::size_t firstSite, std::size_t firstChannel) {
    const Tag tag;
    const std::size_t pitch = paddedChannels(work.outputs);
    const std::size_t inputs = work.inputs;
    // NOLINTNEXTLINE(*-avoid-c-arrays): a template argument would lose the vectors' attributes
    hn::Vec<Tag> sums[Sites * Vectors];
#pragma GCC unroll 24
    for (std::size_t i = 0; i < Sites * Vectors; ++i) {
        sums[i] = hn::LoadU(tag, work.bias.address + firstChannel + i % Vectors * lanes);
    }
    for (std::size_t used = 0; used < strip.used; ++used) {
        const std::uint32_t tap = strip.usedTaps[used];
        const float* weights = work.weights.address + work.taps.address[tap] * inputs * pitch + firstChannel;
        const float* const* rows = &strip.rows[tap][firstSite];
        for (std::size_t input = 0; input < inputs; ++input, weights += pitch) {
#pragma GCC unroll 24
            for (std::size_t i = 0; i < Sites * Vectors; ++i) {
                sums[i] = hn::MulAdd(hn::Set(tag, rows[i / Vectors][input]),
                                     hn::LoadU(tag, weights + i % Vectors * lanes), sums[i]);
            }
        }
    }
#pragma GCC unroll 24
    for (std::size_t i = 0; i < Sites * Vectors; ++i) {
        if (float* target = strip.targets[firstSite + i / Vectors]) {
            store(sums[i], work, target, firstChannel + i % Vectors * lanes);
        }
    }
}

template <std::size_t Vectors> void tiles(const Convolve& work, const Strip& strip, std::size_t firstChannel) {
    constexpr std::size_t sites = std::min<std::size_t>(8, (lanes == 16 ? 24 : 12) / Vectors);
    for (std::size_t site = 0; site < stripSites && strip.targets[site] != nullptr; site += sites) {
        tile<sites, Vectors>(work, strip, site, firstChannel);
    }
}

void convolveSites(const Convolve& work, std::size_t begin, std::size_t end) {
    // AVX-512 has twice the registers.
    constexpr std::size_t widest = lanes == 16 ? 4 : 2;
    constexpr std::array widths{tiles<1>, tiles<2>, tiles<std::min<std::size_t>(3, widest)>, tiles<widest>};
    Strip strip;
    for (; begin < end; begin += stripSites) {
        fill(strip, work, begin, end);
        for (std::size_t channel = 0; channel < work.outputs; channel += widest * lanes) {
            widths[std::min(widest, divideUp(work.outputs - channel, lanes)) - 1](work, strip, channel);
        }
    }
}

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(convolveSites);

void convolve(const items::Convolve& work, ThreadPool& pool) {
    constexpr std::size_t sitesPerTask = 384;
    const std::size_t count = items::placesIn(work.sources.box);
    const auto task = [&](std::size_t index, std::size_t /*worker*/) {
        HWY_DYNAMIC_DISPATCH(convolveSites)(work, index * sitesPerTask, std::min(count, (index + 1) * sitesPerTask));
    };
    pool.run(divideUp(count, sitesPerTask), std::cref(task));
}

} // namespace volute::cpu
#endif
