#pragma once

#include "core/operators/measurement.hpp"

namespace volute {

/// A voxel of a coarse matrix in which gridding shows signal, with the coils' values at its brightest place.
struct LoneSignal {
    std::size_t voxel;
    std::vector<Complex> coils;
};

/// A small or faint object has too little energy to show in the calibration data. This grids the frames, and finds what
/// stands out of the streaks and the noise in those coarse voxels that are taken for air. The coarse matrix spans
/// `field` pixels, round the shape's matrix.
std::vector<LoneSignal> findLoneSignal(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape,
                                       const Extent& field, const Extent& coarse, const std::vector<bool>& isAir,
                                       Observer& observer);

} // namespace volute
