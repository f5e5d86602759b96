#pragma once

#include "core/pipeline/prepare.hpp"

// Arrays that lie over the image. Axis i of the file belongs to trajectory component i, as in exports.
namespace volute {

/// [slice][voxel] in Hz, with the sign that the transform's convention asks for.
Array<float> readFieldMap(const Recipe& recipe, const PreparedScan& prepared, Findings& findings);

struct SuppliedMaps {
    /// [slice][voxel][coil] of the coils that passed screening, divided by `scale`.
    Array<Complex> values;
    /// Their typical root sum of squares.
    double scale = 1;
};
SuppliedMaps readCoilMaps(const std::string& name, std::size_t coilsInFile, const PreparedScan& prepared,
                          Findings& findings);

} // namespace volute
