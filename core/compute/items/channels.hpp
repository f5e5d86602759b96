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

enum class Feature : std::uint8_t { Real, Imaginary, Magnitude, CorrectionReal, CorrectionImaginary, Strength };

struct ImageToChannels {
    static constexpr const char* stage = "a network's input";
    Box box;
    SiteVoxels sites;
    View<const Feature> features;
    View<const Value> image;
    View<const Value> correction;
    float strength;
    View<float> out;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::uint32_t inVolume = at(sites.voxels, place.index);
        Value value{};
        Value change{};
        if (inVolume != SiteVoxels::none) {
            const std::size_t voxel = sites.firstVoxel + inVolume;
            const Value inward = conjugate(at(sites.phase, voxel)) * sites.gain;
            value = at(image, voxel) * inward;
            change = at(correction, voxel) * inward;
        }
        for (std::size_t channel = 0; channel < features.size; ++channel) {
            const Feature feature = at(features, channel);
            const Value pair = feature < Feature::Magnitude ? value : change;
            float chosen = feature == Feature::Real || feature == Feature::CorrectionReal ? pair.real : pair.imag;
            chosen = feature == Feature::Magnitude ? sqrtf(squared(value)) : chosen;
            at(out, place.index * features.size + channel) = feature == Feature::Strength ? strength : chosen;
        }
    }
};

/// Two channels are a complex value. One is a magnitude, which takes the image's phase.
struct ChannelsToImage {
    static constexpr const char* stage = "a network's output";
    Box box;
    SiteVoxels sites;
    View<const float> in;
    View<const Value> image;
    bool residual;
    View<Value> out;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::uint32_t inVolume = at(sites.voxels, place.index);
        if (inVolume == SiteVoxels::none) {
            return;
        }
        const std::size_t voxel = sites.firstVoxel + inVolume;
        const Value before = at(image, voxel);
        Value result{};
        if (in.size == box[0]) {
            const float size = sqrtf(squared(before * sites.gain));
            result = (size > 1e-18F ? before * (sites.gain / size) : Value{1, 0}) * at(in, place.index);
        } else {
            result = Value{at(in, 2 * place.index), at(in, 2 * place.index + 1)} * at(sites.phase, voxel);
        }
        at(out, voxel) = result * (1 / sites.gain) + (residual ? before : Value{});
    }
};

} // namespace volute::items
