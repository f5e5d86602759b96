#pragma once

#include "core/pipeline/stages/side_images.hpp"
#include "core/pipeline/stages/slice_problem.hpp"

namespace volute {

struct SectionMaps {
    CoilMaps maps;
    Extent matrix;
    /// If they are estimated.
    std::optional<MapsMethod> method;
    std::size_t coils = 1;

    /// [voxel][coil] of what multiplies the image, and not the solver's unknown.
    [[nodiscard]] Array<Complex> sensitivities(Backend& backend);
};

/// The section's part of them, which starts at this voxel.
SectionMaps suppliedMaps(const SuppliedMaps& supplied, std::size_t firstVoxel, const NufftShape& shape,
                         Backend& backend);

/// From the frames of the first echo that has samples. All echoes take its maps, so that differences in phase between
/// them are kept. After an inversion only the later half counts, in which no tissue changes its sign.
SectionMaps estimateMaps(const Section& section, const SolveOrder& order, const PreparedScan& prepared,
                         const NufftShape& shape, MapsMethod choice, const CoilPlan& coils, std::size_t mostHeld,
                         Backend& backend, Observer& observer);

} // namespace volute
