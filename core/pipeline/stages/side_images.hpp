#pragma once

#include "core/data/row_source.hpp"
#include "core/io/images/image_array.hpp"
#include "core/pipeline/stages/notes.hpp"
#include "core/pipeline/stages/prepared_scan.hpp"

// Arrays that lie over the image. Axis i of the file belongs to trajectory component i, as in exports.
namespace volute {

/// [slice][voxel] in Hz, with the sign that the transform's convention asks for.
Array<float> readFieldMap(const Recipe& recipe, const PreparedScan& prepared, Notes& notes);

/// [slice][voxel]: 1 where the array is not 0.
Array<std::uint8_t> readSupport(const std::string& name, const PreparedScan& prepared, Findings& findings);

struct SuppliedMaps {
    /// Rows are [slice][voxel], of the coils that passed screening, divided by `scale`.
    RowSource rows;
    /// Their typical root sum of squares.
    double scale = 1;
};

SuppliedMaps readCoilMaps(const std::string& name, const PreparedScan& prepared, ThreadPool& pool, Notes& notes);

/// From an image with the file's coils on its fastest axis, and then the slices.
SuppliedMaps mapsInImage(std::shared_ptr<const Image> maps, const PreparedScan& prepared);

} // namespace volute
