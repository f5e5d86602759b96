#include "core/io/npy.hpp"

#include "core/base/text.hpp"
#include "core/io/input_file.hpp"

#include <algorithm>

namespace volute {
namespace {

/// The header is a Python dictionary. This gives the text after a key's colon.
std::string_view valueAfter(std::string_view header, const std::string& key, const InputFile& file) {
    const std::size_t colon = header.find(':', std::min(header.find("'" + key + "'"), header.find('"' + key + '"')));
    if (colon == std::string_view::npos || trim(header.substr(colon + 1)).empty()) {
        throw file.damaged("its NPY header has no " + key);
    }
    return trim(header.substr(colon + 1));
}

std::vector<std::size_t> parseShape(std::string_view tuple, const InputFile& file) {
    if (!tuple.starts_with('(') || tuple.find(')') == std::string_view::npos) {
        throw file.damaged("the shape in its NPY header is not a tuple");
    }
    std::vector<std::size_t> shape;
    // Python 2 wrote an L after long integers.
    for (const std::string& piece : split(tuple.substr(1, tuple.find(')') - 1), ",L")) {
        if (const auto size = parseCount(piece)) {
            shape.push_back(*size);
        } else if (!piece.empty()) {
            throw file.damaged("the shape in its NPY header holds '" + piece + "'");
        }
    }
    return shape;
}

} // namespace

StoredArray openNpy(const std::string& path) {
    constexpr std::size_t longestHeader = std::size_t{1} << 20;
    const InputFile file(path);
    std::array<std::uint8_t, 12> lead{};
    file.read(0, std::as_writable_bytes(std::span(lead)));
    const std::size_t lengthBytes = lead[6] == 1 ? 2 : 4;
    std::uint32_t headerBytes = 0;
    std::memcpy(&headerBytes, &lead[8], lengthBytes);
    if (lead[6] < 1 || lead[6] > 3 || headerBytes > longestHeader) {
        throw file.damaged("its NPY version or header length is not valid");
    }
    const std::size_t offset = 8 + lengthBytes + headerBytes;
    file.requireSize(static_cast<double>(offset));
    const std::string header = file.readText(8 + lengthBytes, headerBytes);

    const std::string_view quoted = valueAfter(header, "descr", file);
    const std::string descr(quoted.substr(1, quoted.find(quoted[0], 1) - 1));
    const std::size_t kind = descr.size() < 3 ? std::string_view::npos : std::string_view("fiuc").find(descr[1]);
    const bool isComplex = kind == 3;
    NumberType type{};
    if (kind != std::string_view::npos) {
        type = {static_cast<NumberType::Kind>(kind % 3), parseCount(descr.substr(2)).value_or(0) / (isComplex ? 2 : 1)};
    }
    if (kind == std::string_view::npos || !type.isSupported()) {
        throw refusal(path + ": holds values of type " + descr.substr(0, 40) + ", which are not plain numbers",
                      "Save the array as complex64, complex128, float32 or float64.");
    }

    StoredArray array{StoredArray::Format::Npy,
                      {path},
                      {},
                      parseShape(valueAfter(header, "shape", file), file),
                      valueAfter(header, "fortran_order", file).starts_with("True"),
                      isComplex,
                      {}};
    file.requireSize(static_cast<double>(offset) +
                     array.count() * static_cast<double>(type.bytes * (isComplex ? 2 : 1)));
    array.load = [=, count = static_cast<std::size_t>(array.count())] {
        return loadPlainValues(path, offset, count, type, isComplex, descr[0] == '>');
    };
    return array;
}

void writeNpy(const std::string& path, std::span<const Complex> values, const std::vector<std::size_t>& shape,
              bool firstAxisFastest, Overwrite overwrite) {
    constexpr std::size_t leadBytes = 10;
    constexpr std::size_t alignment = 64;
    std::string header = text("{'descr': '<c8', 'fortran_order': ", firstAxisFastest ? "True" : "False", ", 'shape': (",
                              join(shape, ", "), shape.size() == 1 ? "," : "", "), }");
    header.resize(divideUp(leadBytes + header.size() + 1, alignment) * alignment - leadBytes - 1, ' ');
    header += '\n';
    OutputFile file(path, overwrite);
    file.write(npyMagic);
    file.write(std::string{1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)});
    file.write(header);
    file.write(std::as_bytes(values));
    file.commit();
}

} // namespace volute
