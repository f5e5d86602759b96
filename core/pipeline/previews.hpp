#pragma once

#include "core/report/report.hpp"

// Quick looks at other ways to read a scan, for a user to choose from.
namespace volute {

/// With nothing that only the method or the frames depend on.
Recipe plainGridding(Recipe recipe);

/// Whether the scan can be read, and lacks only a trajectory.
bool lacksTrajectory(const std::string& input, const Recipe& recipe, Observer& observer);

/// The values of `traj` whose shapes fit the scan: files in its folder, and then generators.
std::vector<std::string> fittingTrajectories(const std::string& input, const Recipe& recipe, Observer& observer);

struct Preview {
    /// Of the checks, and of a refusal.
    Report report;
    /// Gridded at a low resolution.
    std::optional<Image> image;

    /// The lowest is the likeliest reading: its readouts agree where they overlap, and it draws few warnings.
    [[nodiscard]] double doubt() const;
};

Preview previewOf(const std::string& input, const Recipe& recipe, Observer& observer);

} // namespace volute
