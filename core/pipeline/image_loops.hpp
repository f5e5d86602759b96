#pragma once

#include "core/pipeline/memory/memory_planner.hpp"
#include "core/pipeline/runner.hpp"
#include "core/pipeline/stages/calibrated_scan.hpp"

namespace volute {

struct Images {
    Image image;
    /// Those that have no sample.
    std::vector<std::size_t> empty;
    /// Of each image that has density weights.
    std::vector<DensityMethod> densities;
    /// 1 where a network worked, if one did and the runner keeps results.
    std::optional<Image> support;
};

/// For each image: density, then method.
Images gridImages(const CalibratedScan& scan, const Recipe& recipe, Backend& backend, Runner& runner);

/// For each slice: density. For each of its sections: coils. For each of that section's solves: method.
Images solveImages(const CalibratedScan& scan, const Recipe& recipe, const network::Model* model, MemoryPlanner& memory,
                   Backend& backend, Runner& runner);

/// Under which a session finds the SectionMaps of a slice, and of a stack's z.
inline StageCache::Key mapsKey(std::size_t slice, std::size_t z) { return {Outdates::Maps, "maps", {slice, z}}; }

} // namespace volute
