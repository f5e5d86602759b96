#pragma once

#include "core/density/density.hpp"
#include "core/trajectory/delays.hpp"

namespace volute {

/// Readouts as they were planned, and what they measured.
struct Readouts {
    Sampling sampling;
    std::size_t coils = 1;
    /// [sample][coil]
    Array<Complex> values;
    /// In pixels: how far the scanner moved the image's centre, with the phase of the planned points.
    Point shift{};
};

struct DelayEstimate {
    Delays delays;
    /// The largest standard error of a term, in samples; infinite if the data do not settle them.
    double uncertainty = 0;
};

/// From the shift between 2D spokes that run opposite ways (Block and Uecker 2011). Nothing unless there are such pairs
/// in enough directions.
std::optional<DelayEstimate> delaysFromOpposedSpokes(const Readouts& readouts, ThreadPool& pool);

/// The delays with which an image for each coil best explains the centre of k-space, where readouts overlap. It serves
/// any trajectory, and takes Gauss-Newton steps with the images projected out (Golub and Pereyra 1973).
DelayEstimate fitDelays(Backend& backend, const Readouts& readouts, const std::optional<DelayEstimate>& start,
                        Observer& observer);

} // namespace volute
