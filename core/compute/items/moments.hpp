#pragma once

#include "core/compute/items/item.hpp"

// Normalising a stretch of sites by its own mean and variance, in three steps, or pooling it in two. Sums are in double
// precision, and of the distance from the stretch's first value, so that a large mean does not swallow a small
// variance.
namespace volute::items {

inline constexpr std::uint32_t sitesPerSum = 256;

/// The box is [piece][channel]. Each gives the sum of its sites, and their sum of squares or their largest.
struct SumPieces {
    static constexpr const char* stage = "a normalisation's sums";
    Box box;
    View<const float> in;
    View<double> sums;
    bool largest;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const double origin = at(in, place.along[0]);
        const std::size_t first = std::size_t{place.along[1]} * sitesPerSum * box[0] + place.along[0];
        double sum = 0;
        double squares = 0;
        for (std::size_t i = first; i < in.size && i < first + std::size_t{sitesPerSum} * box[0]; i += box[0]) {
            const double value = at(in, i) - origin;
            sum += value;
            squares = largest ? fmax(squares, value) : squares + value * value;
        }
        at(sums, 2 * place.index) = sum;
        at(sums, 2 * place.index + 1) = squares;
    }
};

/// The box is [channel].
struct PoolPieces {
    static constexpr const char* stage = "global pooling";
    Box box;
    View<const float> in;
    View<double> sums;
    bool largest;
    View<float> out;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t sites = in.size / box[0];
        double pooled = 0;
        for (std::size_t piece = 0; piece * sitesPerSum < sites; ++piece) {
            const std::size_t own = 2 * (piece * box[0] + place.index);
            pooled = largest ? fmax(pooled, at(sums, own + 1)) : pooled + at(sums, own) / static_cast<double>(sites);
        }
        at(out, place.index) = sites == 0 ? 0 : static_cast<float>(at(in, place.index) + pooled);
    }
};

/// The box is [group of `together` channels]. The first piece's sums become the group's mean and one over its
/// deviation, or 0 if that is 0.
struct FindMoments {
    static constexpr const char* stage = "a normalisation's moments";
    Box box;
    View<const float> in;
    View<double> sums;
    double epsilon;
    std::uint32_t together;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t channels = std::size_t{box[0]} * together;
        const std::size_t sites = in.size / channels;
        const std::size_t first = place.index * together;
        double mean = 0;
        for (std::size_t channel = first; channel < first + together; ++channel) {
            double sum = 0;
            double squares = 0;
            for (std::size_t piece = 0; piece * sitesPerSum < sites; ++piece) {
                sum += at(sums, 2 * (piece * channels + channel));
                squares += at(sums, 2 * (piece * channels + channel) + 1);
            }
            const double offset = sum / static_cast<double>(sites);
            at(sums, 2 * channel) = at(in, channel) + offset;
            at(sums, 2 * channel + 1) = squares / static_cast<double>(sites) - offset * offset;
            mean += at(sums, 2 * channel) / together;
        }
        double variance = epsilon;
        for (std::size_t channel = first; channel < first + together; ++channel) {
            const double apart = at(sums, 2 * channel) - mean;
            variance += (at(sums, 2 * channel + 1) + apart * apart) / together;
        }
        for (std::size_t channel = first; channel < first + together; ++channel) {
            at(sums, 2 * channel) = mean;
            at(sums, 2 * channel + 1) = variance > 0 ? 1 / sqrt(variance) : 0;
        }
    }
};

/// The box is [site][channel].
struct Standardise {
    static constexpr const char* stage = "a normalisation";
    Box box;
    View<const float> in;
    View<double> moments;
    View<float> out;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t channel = std::size_t{2} * place.along[0];
        at(out, place.index) =
            static_cast<float>((at(in, place.index) - at(moments, channel)) * at(moments, channel + 1));
    }
};

} // namespace volute::items
