#pragma once

#include "core/pipeline/prepare.hpp"

namespace volute {

/// The samples that make one image, and their weights.
struct WeightedSamples {
    /// Into the scan's flat list.
    Array<std::size_t> indices;
    /// In radians per pixel of the image.
    Array<Point> points;
    /// Shares of k-space, in cells of the encoded matrix.
    Buffer<float> weights;
    /// Auto if the weights came with the scan.
    DensityMethod method = DensityMethod::Auto;
    ValueScan values;
};

/// The density stage, for the readouts with these positions in the scan's list. Weights are worked out on the
/// whole encoded trajectory, less the points left out, before a smaller matrix cuts it. Nothing if no sample is left.
std::optional<WeightedSamples> weighSamples(const Scan& scan, const PreparedScan& prepared,
                                            const std::vector<std::size_t>& readouts, const Recipe& recipe,
                                            Backend& backend, Findings& findings, Observer& observer);

/// On the encoded matrix.
Sampling usedSampling(const Scan& scan, const PreparedScan& prepared, const std::vector<std::size_t>& readouts);

/// The same indices and points, without weights.
std::pair<Array<std::size_t>, Array<Point>> usedSamples(const Scan& scan, const PreparedScan& prepared,
                                                        const std::vector<std::size_t>& readouts);

} // namespace volute
