#pragma once

#include "core/compute/items/item.hpp"

// Between complex images and a network's channels. The box is [site].
namespace volute::items {

/// Which voxel each site is, and how an image is turned and scaled on its way in.
struct SiteVoxels {
    /// For a site in the padding.
    static constexpr std::uint32_t none = 0xffffffffU;

    View<const std::uint32_t> voxels;
    std::size_t firstVoxel;
    /// Of size 1. It is taken out of the image, and put back.
    View<const Value> phase;
    float gain;
};

/// What one of a model's input channels holds.
struct Feature {
    enum class Source : std::uint8_t { Image, Correction, Start, Neighbours, Magnitude, Number, State };

    Source source;
    /// 0 for a real part and 1 for the imaginary one that follows it; or which of the numbers, or of the state's
    /// channels.
    std::uint16_t index = 0;

    bool operator==(const Feature&) const = default;
};

struct ImageToChannels {
    static constexpr const char* stage = "a network's input";
    Box box;
    SiteVoxels sites;
    View<const Feature> features;
    // Those that no feature names may be empty.
    View<const Value> image;
    View<const Value> correction;
    View<const Value> start;
    View<const float> numbers;
    /// [voxel][channel]
    View<const float> state;
    /// The voxels from one plane to the next, and the number of planes.
    std::size_t plane;
    std::size_t planes;
    View<float> out;

    template <class Memory>
    [[nodiscard]] VOLUTE_ITEM Value seen(View<const Value> values, std::size_t voxel, Memory at) const {
        return at(values, voxel) * (conjugate(at(sites.phase, voxel)) * sites.gain);
    }

    template <class Memory>
    [[nodiscard]] VOLUTE_ITEM Value valueOf(Feature::Source source, std::size_t voxel, Memory at) const {
        if (source == Feature::Source::Neighbours) {
            const std::size_t depth = voxel / plane % planes;
            return (seen(image, depth > 0 ? voxel - plane : voxel, at) +
                    seen(image, depth + 1 < planes ? voxel + plane : voxel, at)) *
                   0.5F;
        }
        if (source == Feature::Source::Start) {
            return seen(start, voxel, at);
        }
        return source == Feature::Source::Correction ? seen(correction, voxel, at) : seen(image, voxel, at);
    }

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::uint32_t inVolume = at(sites.voxels, place.index);
        const std::size_t voxel = sites.firstVoxel + inVolume;
        const std::size_t kept = state.size / sites.phase.size;
        Value value{};
        for (std::size_t channel = 0; channel < features.size; ++channel) {
            const Feature feature = at(features, channel);
            float chosen = 0;
            if (feature.source == Feature::Source::Number) {
                chosen = at(numbers, feature.index);
            } else if (inVolume == SiteVoxels::none) {
                chosen = 0;
            } else if (feature.source == Feature::Source::State) {
                chosen = at(state, voxel * kept + feature.index);
            } else if (feature.index == 0) {
                value = valueOf(feature.source, voxel, at);
                chosen = feature.source == Feature::Source::Magnitude ? sqrtf(squared(value)) : value.real;
            } else {
                chosen = value.imag;
            }
            at(out, place.index * features.size + channel) = chosen;
        }
    }
};

/// The first two channels are a complex value. A single one is a magnitude, which takes the image's phase.
struct ChannelsToImage {
    static constexpr const char* stage = "a network's output";
    Box box;
    SiteVoxels sites;
    View<const float> in;
    std::uint32_t channels;
    View<const Value> image;
    bool residual;
    View<Value> out;
    /// If it is not empty, it gets the third channel. A negative one becomes NaN, for the watch to find.
    View<Value> lambda;
    /// If it is not empty, it gets the channels after the first two, as [voxel][channel].
    View<float> state;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::uint32_t inVolume = at(sites.voxels, place.index);
        if (inVolume == SiteVoxels::none) {
            return;
        }
        const std::size_t voxel = sites.firstVoxel + inVolume;
        const std::size_t first = place.index * channels;
        const Value before = at(image, voxel);
        Value result{};
        if (channels == 1) {
            const float size = sqrtf(squared(before * sites.gain));
            result = (size > 1e-18F ? before * (sites.gain / size) : Value{1, 0}) * at(in, first);
        } else {
            result = Value{at(in, first), at(in, first + 1)} * at(sites.phase, voxel);
        }
        at(out, voxel) = result * (1 / sites.gain) + (residual ? before : Value{});
        if (lambda.size > 0) {
            at(lambda, voxel) = {at(in, first + 2) + 0 * sqrtf(at(in, first + 2)), 0};
        }
        for (std::size_t channel = 2; channel < channels && state.size > 0; ++channel) {
            at(state, voxel * (channels - 2) + channel - 2) = at(in, first + channel);
        }
    }
};

} // namespace volute::items
