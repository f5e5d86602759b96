#include "core/io/array_file.hpp"

#include "core/base/text.hpp"
#include "core/io/cfl.hpp"
#include "core/io/input_file.hpp"
#include "core/io/mat.hpp"
#include "core/io/npy.hpp"

#include <algorithm>
#include <filesystem>

namespace volute {
namespace {

bool isFile(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
}

bool hasHdf5Signature(const InputFile& file) {
    // It may follow a user block of 512 bytes times a power of two.
    for (std::size_t offset = 0; offset < file.size(); offset = std::max<std::size_t>(512, 2 * offset)) {
        if (file.readText(offset, 8) == "\x89HDF\r\n\x1a\n") {
            return true;
        }
    }
    return false;
}

} // namespace

ArrayName::ArrayName(const std::string& spelled) : path(spelled) {
    for (std::size_t colon = spelled.find(':'); colon != std::string::npos && !isFile(path);
         colon = spelled.find(':', colon + 1)) {
        if (isFile(spelled.substr(0, colon))) {
            path = spelled.substr(0, colon);
            name = spelled.substr(colon + 1);
        }
    }
}

FileFormat recogniseFormat(const std::string& path) {
    if (cflStem(path) != path || (!isFile(path) && isFile(path + ".cfl"))) {
        return FileFormat::Cfl;
    }
    const InputFile file(path);
    const std::string lead = file.readText(0, 16);
    if (lead.starts_with(npyMagic)) {
        return FileFormat::Npy;
    }
    if (lead.starts_with("MATLAB ")) {
        return FileFormat::Mat;
    }
    if (hasHdf5Signature(file)) {
        return FileFormat::Hdf5;
    }
    std::string what = "is not in a format that Volute reads, or has lost its beginning";
    if (lead.starts_with("yardl")) {
        what = "is an MRD version 2 stream, which Volute does not read";
    } else if (lead.starts_with("PK\x03\x04")) {
        what = "is a zip or NPZ archive, which Volute does not read";
    }
    throw refusal(path + ": " + what, "Give an ISMRMRD (HDF5), NPY, BART cfl, or MAT v5 or v7.3 file.");
}

std::vector<StoredArray> openArrays(const ArrayName& name) {
    const FileFormat format = recogniseFormat(name.path);
    if (format == FileFormat::Hdf5) {
        throw refusal(name.path + ": an HDF5 file can only be the scan itself",
                      "Save this array as an NPY, cfl or MAT file.");
    }
    std::vector<StoredArray> arrays;
    if (format == FileFormat::Mat) {
        arrays = openMat(name.path);
    } else {
        arrays = {format == FileFormat::Npy ? openNpy(name.path) : openCfl(cflStem(name.path))};
    }
    if (arrays.empty() || arrays.front().count() == 0) {
        throw refusal(name.path + ": holds no numbers: it is empty, or has only text and cells",
                      "Save the data as a numeric array.");
    }
    if (name.name.empty()) {
        return arrays;
    }
    const auto found = std::ranges::find(arrays, name.name, &StoredArray::name);
    if (found == arrays.end()) {
        throw refusal(text(name.path, ": has no numeric array '", name.name, "'; it holds ", describeArrays(arrays)),
                      "Name one of those.");
    }
    return {*found};
}

std::string describeArrays(const std::vector<StoredArray>& arrays) {
    std::vector<std::string> parts(arrays.size());
    std::ranges::transform(arrays, parts.begin(), &StoredArray::describe);
    return join(parts, ", ");
}

} // namespace volute
