#pragma once

#include "core/nufft/nufft.hpp"

namespace volute {

/// The samples of one image, on the host, as the iterative methods take them.
struct Measurement {
    /// In radians per pixel of the image that is solved for.
    Array<Point> points;
    /// W of the objective ‖W^½ (A x - y)‖².
    Array<float> weights;
    /// Since the centre of k-space was passed; only with a field map.
    Array<float> seconds;
    /// [sample][coil]
    Array<Complex> values;

    [[nodiscard]] std::size_t coils() const { return points.empty() ? 0 : values.size() / points.size(); }
    /// Σ w |y|²
    [[nodiscard]] double energy() const;
};

/// Lanes [first, first + lanes) of [row][coil], with zeros past the last coil.
Array<Complex> packLanes(std::span<const Complex> rows, std::size_t coils, std::size_t first, std::size_t lanes);

/// The samples of all frames that a smaller matrix at the same field of view can hold, with weights of their own.
Measurement centreOf(Backend& backend, std::span<const Measurement> frames, const Extent& matrix, const Extent& smaller,
                     Observer& observer);

/// With no side above `side`.
constexpr Extent limitedTo(const Extent& matrix, std::size_t side) {
    return {std::min(matrix[0], side), std::min(matrix[1], side), std::min(matrix[2], side)};
}

} // namespace volute
