#pragma once

#include "core/analysis/overview.hpp"
#include "core/pipeline/session.hpp"
#include "ui/model/trajectory_sketch.hpp"

namespace volute::ui {

/// An image with what its first contrast follows from.
struct Picture {
    Image image;
    /// The magnitude that is shown as white.
    double white = 1;
    bool hasPhase = false;
    /// Of a map: whether enough of it lies below 0 for a scale with a sign.
    bool isSigned = false;

    static std::shared_ptr<const Picture> of(Image image);
};
using Shown = std::shared_ptr<const Picture>;

/// What can be shown and exported of a job.
enum class Source : std::uint8_t {
    Image,
    CoilMosaic,
    CoilImages,
    CoilMaps,
    PointSpread,
    Snr,
    GFactor,
    FieldMap,
    FitQuality,
    Unconfirmed,
    Support
};

/// Why a sound file gives no image.
enum class Lack : std::uint8_t { Nothing, Trajectory, Samples };

/// What a job leaves for the window. Without a picture, it lacks something, or the report holds the error.
struct Outcome {
    std::string input;
    Recipe recipe;
    Report report;
    Shown picture;
    /// After a fault: the last good image, with NaN or infinity where the bad array had it.
    Shown failed;
    /// What comes with the image at little cost, and would take the whole job again.
    std::map<Source, Shown> beside;
    Lack lack = Lack::Nothing;
};

struct LiveIterate {
    std::size_t iteration = 0;
    double residual = 0;
    std::size_t image = 0;
    /// Null for most, so that drawing does not slow the solver.
    Shown picture;
};

/// What the inspectors draw. It stands for as long as the prepared scan does.
struct Inspection {
    std::shared_ptr<const PreparedScan> prepared;
    Offenders offenders;
    SignalMap signal;
};

/// An option that the method has no use for keeps its value for when it has, and is no part of the job until then.
Recipe usedPartOf(const Recipe& recipe);

/// Any failure goes into the report, which is `outcome`'s own while `onStage` is called.
void reconstructInto(Outcome& outcome, Session& session, Observer& observer, const std::function<void()>& onStage = {});

} // namespace volute::ui
