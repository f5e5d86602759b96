#pragma once
#include "core/pipeline/stages/notes.hpp"
#include "core/pipeline/stages/prepared_scan.hpp"

namespace volute {

/// The samples that make one image, and their weights.
struct WeightedSamples {
    /// Into the scan's flat list.
    Array<std::size_t> indices;
    /// In radians per pixel of the image.
    Array<Point> points;
    /// Density weights, in cells of the encoded matrix.
    Buffer<float> weights;
    /// Auto if the weights came with the scan.
    DensityMethod method = DensityMethod::Auto;
};

/// The density stage of one image. Weights are worked out on the
/// whole encoded trajectory, less the points left out, before a smaller matrix cuts it. Nothing if no sample is left.
std::optional<WeightedSamples> weighSamples(const PreparedScan& prepared, const Bin& bin, const Recipe& recipe,
                                            Backend& backend, Notes& notes, Observer& observer);

/// On the encoded matrix.
Sampling usedSampling(const PreparedScan& prepared, const Bin& bin);

/// The same indices and points, without weights.
std::pair<Array<std::size_t>, Array<Point>> usedSamples(const PreparedScan& prepared, const Bin& bin);

} // namespace volute
