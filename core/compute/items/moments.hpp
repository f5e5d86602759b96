#pragma once

#include "core/compute/items/item.hpp"

// Normalising a stretch of sites by its own mean and variance, in three steps. Sums are in double precision, and of
// the distance from the stretch's first value, so that a large mean does not swallow a small variance.
namespace volute::items {

inline constexpr std::uint32_t sitesPerSum = 256;

/// The box is [piece][channel]. Each gives the sum and the sum of squares of its sites.
struct SumPieces {
    static constexpr const char* stage = "a normalisation's sums";
    Box box;
    View<const float> in;
    View<double> sums;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const double origin = at(in, place.along[0]);
        const std::size_t first = std::size_t{place.along[1]} * sitesPerSum * box[0] + place.along[0];
        double sum = 0;
        double squares = 0;
        for (std::size_t i = first; i < in.size && i < first + std::size_t{sitesPerSum} * box[0]; i += box[0]) {
            const double value = at(in, i) - origin;
            sum += value;
            squares += value * value;
        }
        at(sums, 2 * place.index) = sum;
        at(sums, 2 * place.index + 1) = squares;
    }
};

/// The box is [channel]. The first piece's sums become the mean and one over the deviation, or 0 if that is 0.
struct FindMoments {
    static constexpr const char* stage = "a normalisation's moments";
    Box box;
    View<const float> in;
    View<double> sums;
    double epsilon;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t sites = in.size / box[0];
        double sum = 0;
        double squares = 0;
        for (std::size_t piece = 0; piece * sitesPerSum < sites; ++piece) {
            sum += at(sums, 2 * (piece * box[0] + place.index));
            squares += at(sums, 2 * (piece * box[0] + place.index) + 1);
        }
        const double mean = sum / static_cast<double>(sites);
        const double variance = squares / static_cast<double>(sites) - mean * mean + epsilon;
        at(sums, 2 * place.index) = at(in, place.index) + mean;
        at(sums, 2 * place.index + 1) = variance > 0 ? 1 / sqrt(variance) : 0;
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
