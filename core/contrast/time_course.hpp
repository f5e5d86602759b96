#pragma once

#include "core/contrast/basis.hpp"
#include "core/data/binning.hpp"
#include "core/data/clock.hpp"

namespace volute {

/// The time points at which a basis or a fit sees the signal.
struct TimeCourse {
    /// Along which the images follow it.
    AxisKind axis = AxisKind::Frame;
    /// 0 if it is all the images that are solved together, gated ones included.
    std::size_t points = 0;
    std::size_t pointsInImage = 1;
    /// Of a train, the excitations before the first that has a readout. They are not among the points.
    std::size_t firstPoint = 0;
    /// With those, and with any after the last readout that is selected.
    std::size_t wholePoints = 0;
    /// For each readout, if each excitation of a train is a time point. Otherwise each image is one.
    std::vector<std::uint32_t> pointOfReadout;
    /// For each point, if it is known: since the train's first readout, the inversion or the excitation.
    std::vector<double> ms;
    /// Whether the signal may change its sign, as after an inversion.
    bool inverts = false;
    /// From the inversion to a train's first readout.
    double delayMs = 0;
    std::size_t trains = 1;
    /// The shortest wait between two trains, if the time stamps tell.
    std::optional<double> pauseMs;
    /// Unless each section takes its own from its data.
    std::optional<Basis> basis;

    [[nodiscard]] std::size_t images() const { return divideUp(points, pointsInImage); }
    /// Expanded axes in the order of solving: its own is fastest, and the slices are slowest.
    [[nodiscard]] Axes alongFirst(const Axes& axes) const {
        return axes.arranged({axis, AxisKind::Heart, AxisKind::Breathing, AxisKind::Frame, AxisKind::Echo});
    }
    /// Whether one of a job's images lies in the later half of the times.
    [[nodiscard]] bool isLate(const Axes& axes, std::size_t volume) const;
    /// From a row for each point to their mean in each image.
    [[nodiscard]] Matrix inImages(const Matrix& curves) const;
};

/// A train has `length` excitations, or else lasts until the time stamps pause. In an array, each partition has trains
/// of its own.
TimeCourse courseOfTrains(const Scan& scan, const ReadoutClock& clock, std::optional<std::size_t> length);

/// A frame for each of its images, with the readouts of all trains.
Binning binByCourse(const Scan& scan, const Binning& byCounters, const TimeCourse& course);

} // namespace volute
