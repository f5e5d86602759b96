#include "core/io/arrays/array_file.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/arrays/cfl.hpp"
#include "core/io/arrays/hdf5_arrays.hpp"
#include "core/io/arrays/joined_arrays.hpp"
#include "core/io/arrays/mat.hpp"
#include "core/io/arrays/npy.hpp"
#include "core/io/arrays/npz.hpp"
#include "core/io/arrays/text_table.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/raw/twix/twix.hpp"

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

/// What a file is that Volute does not read, as far as its first bytes tell.
std::string describeOther(const InputFile& file) {
    if (file.readText(0, 5) == "yardl") {
        return "is an MRD version 2 stream, which Volute does not read";
    }
    if (file.readText(128, 4) == "DICM" || file.readText(344, 3) == "n+1") {
        return "is a DICOM or NIfTI image, and not k-space";
    }
    if (file.readText(0, 2) == "\x1f\x8b") {
        return "is compressed with gzip, and must be unpacked first";
    }
    return "is not in a format that Volute reads, or has lost its beginning";
}

std::vector<StoredArray> arraysIn(const std::string& path) {
    switch (recogniseFormat(path)) {
    case FileFormat::Npy:
        return {openNpy(path)};
    case FileFormat::Npz:
        return openNpz(path);
    case FileFormat::Cfl:
        return {openCfl(cflStem(path))};
    case FileFormat::Mat:
        return openMat(path);
    case FileFormat::Hdf5:
        return openHdf5Arrays(path);
    case FileFormat::Text:
        return {openTextTable(path)};
    case FileFormat::Twix:
        break;
    }
    throw refusal(path + ": a twix file can only be the scan itself", "Give this array in a file of its own.");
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
    if (lead.starts_with("PK\x03\x04")) {
        return FileFormat::Npz;
    }
    if (looksLikeText(file) && !lead.starts_with("yardl")) {
        return FileFormat::Text;
    }
    if (looksLikeTwix(file) && file.readText(344, 3) != "n+1") {
        return FileFormat::Twix;
    }
    throw refusal(path + ": " + describeOther(file), "Give an ISMRMRD, twix, NPY, NPZ, BART cfl, MAT or HDF5 file.");
}

std::vector<StoredArray> openArrays(const ArrayName& name) {
    std::vector<StoredArray> stored = arraysIn(name.path);
    limits::require(static_cast<double>(stored.size()), limits::arraysInFile, name.path, "arrays");
    for (const StoredArray& array : stored) {
        limits::require(static_cast<double>(array.shape.size()), limits::axes, array.label(), "axes");
        limits::require(array.count(), limits::samples * limits::coils, array.label(), "values");
    }
    std::erase_if(stored, [](const StoredArray& array) { return array.count() == 0; });
    if (stored.empty()) {
        throw refusal(name.path + ": holds no numbers: it is empty, or has only text, cells or records",
                      "Save the data as a numeric array.");
    }
    std::vector<StoredArray> joined = joinPieces(stored);
    if (name.name.empty()) {
        return joined;
    }
    // HDF5 tools show names with a slash in front.
    const std::string wanted = name.name.substr(name.name.starts_with('/') ? 1 : 0);
    for (const std::vector<StoredArray>* arrays : {&joined, &stored}) {
        if (const auto found = std::ranges::find(*arrays, wanted, &StoredArray::name); found != arrays->end()) {
            return {*found};
        }
    }
    throw refusal(text("{}: has no numeric array '{}'; it holds {}", name.path, name.name, describeArrays(joined)),
                  "Name one of those.");
}

std::string describeArrays(const std::vector<StoredArray>& arrays) {
    std::vector<std::string> parts(arrays.size());
    std::ranges::transform(arrays, parts.begin(), &StoredArray::describe);
    return join(parts, ", ");
}

} // namespace volute
