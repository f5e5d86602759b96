#pragma once

#include "core/base/memory.hpp"
#include "core/base/thread_pool.hpp"
#include "core/density/density.hpp"

#include <array>
#include <cstdint>

// Density weights that follow from where the samples lie, without iterating.
namespace volute {

struct AnalyticWeights {
    Array<float> weights;
    /// Empty if the readouts really are turned copies of one arm through the centre; else how they are not.
    std::string misfit;
};

/// The Jacobian |k|^(d-1) · d|k| · dΩ of radial and spiral readouts (Hoge, Kwan and Pike 1997), taken from the
/// samples themselves, so that ramp sampling, variable density and golden angles are followed.
AnalyticWeights analyticWeights(const Sampling& sampling, ThreadPool& pool);

/// The distinct positions of a trajectory. Samples in the same 1/4096 of a cell are one site.
struct Sites {
    Array<std::uint32_t> siteOf;      ///< for each sample
    Array<std::uint32_t> firstSample; ///< for each site
    Array<std::uint32_t> members;     ///< for each site

    explicit Sites(const Sampling& sampling);

    /// For each sample, 1 over the members of its site.
    [[nodiscard]] Array<float> densityWeights() const;
};

/// The sites, their tree and their areas.
inline constexpr double voronoiBytesPerPoint = 80;

/// The area of each 2D sample's Voronoi cell (Rasche et al. 1999). Samples that coincide share a cell, and a cell
/// that is open or borders a void takes the area of its neighbours. Nothing if no cell is closed.
std::optional<Array<float>> voronoiWeights(const Sampling& sampling, ThreadPool& pool, const Observer& observer);

} // namespace volute
