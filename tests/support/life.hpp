#pragma once

#include "tests/support/phantoms.hpp"

namespace volute::test {

/// Small enough for thousands of readouts.
inline Simulation livingPhantom(const Life& life, std::size_t readouts, std::size_t side = 32) {
    return {.trajectory = {TrajectoryKind::Golden, readouts, 2 * side},
            .matrix = {side, side, 1},
            .coils = 4,
            .noise = 0.005,
            .life = life};
}

/// With all that the job keeps.
struct Whole {
    Report report;
    JobResults results;

    Whole(Scan scan, const std::string& settings, std::set<Saved> saves = {}) {
        static Observer quiet;
        const Recipe recipe = options("device=cpu " + settings);
        scan.readoutsInFile = scan.readouts.back().fileIndex + 1;
        applySelection(scan, recipe.selection, report.findings);
        results = runJob({"scan", recipe, Goal::Images, 0, std::move(scan), nullptr, std::move(saves)}, report, quiet);
    }
    [[nodiscard]] const Image& image() const { return results.image; }
    [[nodiscard]] const Binning& binning() const { return results.prepared->binning; }
    [[nodiscard]] Gating gating() const { return results.prepared->gating.value_or(Gating()); }
};

} // namespace volute::test
