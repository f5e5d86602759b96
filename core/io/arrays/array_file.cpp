#include "core/io/arrays/array_file.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"

#include <algorithm>

namespace volute {

std::vector<StoredArray> openArrays(const ArrayName& name) {
    const FileFormat& format = recogniseFormat(name);
    if (format.openArrays == nullptr) {
        throw refusal(text("{}: a {} file can only be the scan itself", name.path, format.label),
                      "Give this array in a file of its own.");
    }
    std::vector<StoredArray> stored = format.openArrays(name.path);
    limits::require(static_cast<double>(stored.size()), limits::arraysInFile, name.path, "arrays");
    // HDF5 tools show names with a slash in front.
    const std::string wanted = name.name.substr(name.name.starts_with('/') ? 1 : 0);
    double large = 0;
    for (const StoredArray& array : stored) {
        if (!array.obstacle.empty() && (wanted.empty() || wanted == array.name)) {
            throw refusal(text("{}: cannot be read: {}", array.label(), array.obstacle),
                          "Save it with gzip or no compression, and in h5py without libver='latest'; or name another "
                          "as FILE:NAME.");
        }
        large += array.count() >= limits::fewestValues ? 1 : 0;
        limits::require(static_cast<double>(array.shape.size()), limits::axes, array.label(), "axes");
        limits::require(array.count(), limits::samples * limits::coils, array.label(), "values");
    }
    limits::require(large, limits::largeArraysInFile, name.path, "arrays of 16 values or more");
    std::erase_if(stored, [](const StoredArray& array) { return array.count() == 0 || !array.obstacle.empty(); });
    if (stored.empty()) {
        throw refusal(name.path + ": holds no numbers: it is empty, or has only text, cells or records",
                      "Save the data as a numeric array.");
    }
    std::vector<StoredArray> joined = joinPieces(stored);
    if (name.name.empty()) {
        return joined;
    }
    for (const std::vector<StoredArray>* arrays : {&joined, &stored}) {
        if (const auto found = std::ranges::find(*arrays, wanted, &StoredArray::name); found != arrays->end()) {
            return {*found};
        }
    }
    throw refusal(text("{}: has no numeric array '{}'; it holds {}", name.path, name.name, describeArrays(joined)),
                  "Name one of those.");
}

std::string describeArrays(const std::vector<StoredArray>& arrays) {
    constexpr std::size_t mostShown = 20;
    if (arrays.size() <= mostShown) {
        return join(arrays, ", ", &StoredArray::describe);
    }
    std::vector<StoredArray> largest = arrays;
    std::ranges::stable_sort(largest, std::greater(), &StoredArray::count);
    return text("{} and {} more", join(std::span(largest).first(mostShown), ", ", &StoredArray::describe),
                arrays.size() - mostShown);
}

} // namespace volute
