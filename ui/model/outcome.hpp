#pragma once

#include "core/analysis/overview.hpp"
#include "core/pipeline/session.hpp"
#include "ui/model/trajectory_sketch.hpp"

namespace volute::ui {

/// An image with the magnitude that is first shown as white.
struct Picture {
    Image image;
    double white = 1;

    static std::shared_ptr<const Picture> of(Image image) {
        const double white = image.displayWhite();
        return std::make_shared<const Picture>(Picture{std::move(image), white});
    }
};

/// What a job leaves for the window. Without a picture, the report holds the error.
struct Outcome {
    Recipe recipe;
    Report report;
    std::shared_ptr<const Picture> picture;
    /// After a fault: the last good image, with NaN or infinity where the bad array had it.
    std::shared_ptr<const Picture> failed;
    /// Where the learned method's network worked.
    std::shared_ptr<const Picture> support;
};

struct LiveIterate {
    std::size_t iteration = 0;
    double residual = 0;
    std::size_t image = 0;
    /// Null for most, so that drawing does not slow the solver.
    std::shared_ptr<const Picture> picture;
};

/// What the inspectors draw. It follows the image, and stands for as long as the scan does.
struct Inspection {
    std::shared_ptr<const PreparedScan> prepared;
    TrajectorySketch normalised;
    TrajectorySketch stored;
    SignalMap signal;
};

} // namespace volute::ui
