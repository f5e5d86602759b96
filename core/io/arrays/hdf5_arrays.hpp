#pragma once

#include "core/data/scan.hpp"
#include "core/io/arrays/stored_array.hpp"

namespace volute {

/// The numeric datasets of an HDF5 file, in any group. Complex values are compounds of a real and an imaginary
/// member. In the layouts of RIESLING and the ISMRM reproducibility challenge, the data's axes get their roles.
std::vector<StoredArray> openHdf5Arrays(const std::string& path);

/// The same as MATLAB shows them: with the axes reversed, fields as NAME.FIELD, and without text, cells or objects.
std::vector<StoredArray> openMat73Arrays(const std::string& path);

/// Takes the matrix, field of view and poses that a RIESLING file states, if any, into its scan.
void readRieslingSpace(const std::string& path, Scan& scan);

} // namespace volute
