#pragma once

#include "core/density/density.hpp"

namespace volute {

/// The distinct positions of a trajectory. Samples in the same 1/4096 of a cell are one site.
struct Sites {
    Array<std::uint32_t> siteOf;      ///< for each sample
    Array<std::uint32_t> firstSample; ///< for each site
    Array<std::uint32_t> members;     ///< for each site

    explicit Sites(const Sampling& sampling);

    /// For each sample, 1 over the members of its site.
    [[nodiscard]] Array<float> densityWeights() const;
};

} // namespace volute
