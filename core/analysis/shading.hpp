#pragma once

#include "core/base/finding.hpp"
#include "core/compute/backend.hpp"
#include "core/data/image.hpp"

namespace volute {

/// Divides a slice by a smooth field: the mean of the object's log magnitude under a Gaussian a tenth of the field
/// of view wide. Echoes and frames share the field, and the object's geometric mean stays as it is. Anatomy that
/// changes as slowly is flattened too.
/// The image is unchanged after a failure.
void correctShading(Backend& backend, Image& image, std::size_t slice, Findings& findings);

} // namespace volute
