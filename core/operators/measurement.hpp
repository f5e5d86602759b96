#pragma once

#include "core/data/row_source.hpp"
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
    std::size_t coils = 0;
    RowSource rows;
    /// For each sample, its row in a temporal basis; only with one.
    Array<std::uint32_t> timePoints;

    /// [sample][coil]
    [[nodiscard]] Array<Complex> rowsOf(std::span<const std::size_t> samples) const;
    /// Σ w |y|²
    [[nodiscard]] double energy() const;
    /// The largest distance from k = 0.
    [[nodiscard]] double kMax() const;
};

/// The samples of all frames, one frame after the other. The frames must outlive the result.
Measurement pooled(std::span<const Measurement> frames);

/// Fills a block of [row][lane]. If there are weights, returns Σ w |value|².
double uploadBlock(Backend& backend, const RowSource& source, std::size_t firstCoil, std::size_t lanes, Output block,
                   std::span<const float> weights = {});

/// The samples of all frames that a smaller matrix at the same field of view can hold, with weights of their own.
/// Frames are brought into phase with each other.
Measurement centreOf(Backend& backend, std::span<const Measurement> frames, const Extent& matrix, const Extent& smaller,
                     Observer& observer);

/// How far that reaches, in radians per pixel of the larger matrix.
Point centreKMax(const Extent& matrix, const Extent& smaller);
/// The most that it holds for so many samples, with `use` being what is then done with them.
Footprint centreBytes(const Backend& backend, std::size_t samples, const NufftShape& smaller, const Footprint& use);

/// With no side above `side`.
constexpr Extent limitedTo(const Extent& matrix, std::size_t side) {
    return {std::min(matrix[0], side), std::min(matrix[1], side), std::min(matrix[2], side)};
}

} // namespace volute
