#pragma once

#include "core/io/arrays/stored_array.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/file/output_file.hpp"

namespace volute {

inline constexpr std::string_view npyMagic = "\x93NUMPY";

struct NpyHeader {
    std::string description;
    /// Nothing unless the values are plain numbers.
    std::optional<NumberType> type;
    bool isComplex = false;
    bool bigEndian = false;
    bool fortranOrder = false;
    std::vector<std::size_t> shape;
};

/// `read` fills its argument with the next bytes. `file` is the one to blame.
NpyHeader readNpyHeader(const std::function<void(std::span<std::byte>)>& read, const InputFile& file);

StoredArray openNpy(const std::string& path);
/// What a file has before its values. The type is NumPy's code, such as "<c8".
std::string npyHead(const std::string& type, const std::vector<std::size_t>& shape, bool firstAxisFastest);
/// Of Complex, float or std::int32_t. The caller may write further values after these.
template <class Value>
void writeNpy(OutputFile& file, std::span<const Value> values, const std::vector<std::size_t>& shape,
              bool firstAxisFastest);

} // namespace volute
