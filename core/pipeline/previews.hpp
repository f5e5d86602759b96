#pragma once

#include "core/report/report.hpp"

// Quick looks at other ways to read a scan, for a user to choose from.
namespace volute {

/// With nothing that only the method or the frames depend on.
Recipe plainGridding(Recipe recipe);

/// Whether the scan can be read, and lacks only a trajectory.
bool lacksTrajectory(const std::string& input, const Recipe& recipe, Observer& observer);

/// Ways to give a scan a trajectory whose shape fits it.
struct TrajectoryChoices {
    /// Of its folder. One that is too short is tried on every other readout.
    std::vector<Fix> files;
    std::vector<Fix> generators;
    /// Why each of the other trajectories in that folder does not fit.
    std::vector<Error> misfits;
};
TrajectoryChoices trajectoryChoices(const std::string& input, const Recipe& recipe, Observer& observer);

struct Preview {
    /// Of the checks, and of a refusal.
    Report report;
    /// Gridded at a low resolution.
    std::optional<Image> image;

    /// The lowest is the likeliest reading: its readouts agree where they overlap, and it draws few warnings.
    [[nodiscard]] double doubt() const;
    /// Whether a check speaks against its trajectory.
    [[nodiscard]] bool isRefuted() const;
};

Preview previewOf(const std::string& input, const Recipe& recipe, Observer& observer);

} // namespace volute
