#pragma once

#include "core/pipeline/job.hpp"

// What a job can show beside its image. Coils take the place of echoes.
namespace volute {

/// Each coil's gridded image; or that of samples that are all 1, with its peak at 1.
Image griddedCoils(Job& job, Backend& backend, std::size_t image, bool pointSpread);
/// The maps that the last solve of this image's slice used.
Image keptMaps(Job& job, Backend& backend, std::size_t image);
Array<float> weightsAt(Job& job, Backend& backend, std::span<const std::size_t> positions);

} // namespace volute
