#pragma once

#include "core/calibration/body_extent.hpp"
#include "core/contrast/time_course.hpp"
#include "core/data/binning.hpp"
#include "core/data/image.hpp"
#include "core/data/sample_store.hpp"
#include "core/gating/gating.hpp"
#include "core/pipeline/stages/normalise.hpp"
#include "core/screening/undersampling.hpp"
#include "core/trajectory/delays.hpp"

namespace volute {

/// A scan with what the stages up to `range` make of it. They refine it in place, since a second trajectory would be
/// a large part of a job's memory. After them, nothing changes it.
struct PreparedScan : NormalisedScan {
    explicit PreparedScan(Scan read) : scan(std::move(read)), samples(scan) {}
    PreparedScan(const PreparedScan&) = delete;

    Scan scan;
    /// As it was read, with its trajectory in the file's unit. Only a session keeps it.
    std::shared_ptr<const Scan> stored;
    /// With that, the points before the gradient response and the delays moved them. Empty if nothing did.
    Array<Point> nominal;
    ReadoutClock clock;
    TimeCourse course;
    Binning binning;
    /// Once the binning has the body's states in it.
    std::optional<Gating> gating;
    ImageSpace space;
    Geometry geometry;
    SampleStore samples;
    /// The gradient delays that have moved the trajectory.
    Delays delays;
    BodyExtent body;
    /// Of one image, and of those that the method solves together.
    Filling filling;
    Filling solvedFilling;
    /// Whether those fill each other's gaps.
    bool imagesHelp = false;

    [[nodiscard]] std::optional<Point> encodedPixelMm() const {
        return ImageSpace{trajectory.encodedMatrix, space.encodedFovMm}.voxelMm();
    }
    /// Of zeros.
    [[nodiscard]] Image blankImage() const {
        return {space.matrix, binning.axes, geometry, Array<Complex>(binning.bins.size() * volumeOf(space.matrix))};
    }
};

} // namespace volute
