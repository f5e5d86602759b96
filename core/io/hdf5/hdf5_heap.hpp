#pragma once

#include "core/io/file/input_file.hpp"
#include "core/io/hdf5/hdf5.hpp"

#include <cstdint>
#include <map>
#include <vector>

// Variable-length floats, read straight from the file. HDF5 copies each three times and clears it twice, which is
// most of the time of loading a scan. See "Global Heap" in the HDF5 File Format Specification.
namespace volute::hdf5 {

/// What a dataset stores in place of a variable-length value.
struct [[gnu::packed]] HeapPlace {
    std::uint32_t count;
    std::uint64_t collection; ///< its address
    std::uint32_t index;
};

/// Whether values of this type in this file are as Heap expects: little-endian floats, 8-byte addresses from 0.
bool isPlainFloatList(hid_t file, hid_t type);
/// The type to read such values as, to get their HeapPlaces.
Handle heapPlaceType();

class Heap {
public:
    explicit Heap(const std::string& path) : file_(path) {}

    /// Valid until the next call. Refuses a damaged file.
    std::span<const float> read(const HeapPlace& place);

private:
    struct Object {
        std::size_t offset;
        std::size_t bytes;
    };

    const std::map<std::size_t, Object>& objectsOf(std::size_t collection);
    [[nodiscard]] Error damaged() const;

    InputFile file_;
    /// Neighbouring records share a few collections.
    std::map<std::size_t, std::map<std::size_t, Object>> recent_;
    std::vector<float> values_;
};

} // namespace volute::hdf5
