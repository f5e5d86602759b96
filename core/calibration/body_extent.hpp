#pragma once

#include "core/data/sample_store.hpp"
#include "core/data/trajectory.hpp"

namespace volute {

/// How far from the centre a body gives signal, in encoded fields of view, whose border is at ½.
struct BodyExtent {
    /// Along each axis; never below ½.
    Point reach{0.5, 0.5, 0.5};
    /// Twice the largest reach in any direction, which may be below 1.
    double width = 1;

    [[nodiscard]] bool leavesFieldOfView() const { return reach != BodyExtent{}.reach; }
};

/// A spoke's Fourier transform is a projection of the body, over as many fields of view as the spoke is oversampled.
/// Other readouts show nothing of the kind, and give the default.
BodyExtent measureBody(const Trajectory& trajectory, const SampleStore& samples, ThreadPool& pool);

} // namespace volute
