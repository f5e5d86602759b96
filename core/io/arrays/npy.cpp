#include "core/io/arrays/npy.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/formats.hpp"

#include <algorithm>
#include <utility>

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
            throw file.damaged(text("the shape in its NPY header holds '{}'", piece));
        }
    }
    return shape;
}

/// The code of a plain type, such as "<c8". For records of a real and an imaginary field, that of the complex type.
std::string typeCode(std::string_view description) {
    if (!description.starts_with('[')) {
        return std::string(description.substr(1, description.find(description[0], 1) - 1));
    }
    std::vector<std::string> words = split(description.substr(0, description.find(']')), "[(),'\"");
    std::erase(words, "");
    const bool paired =
        words.size() == 4 && words[1] == words[3] &&
        std::ranges::count(partNames,
                           std::pair<std::string_view, std::string_view>(lowercase(words[0]), lowercase(words[2]))) > 0;
    if (paired && (words[1].ends_with("f4") || words[1].ends_with("f8"))) {
        return words[1].substr(0, 1) + (words[1].ends_with('4') ? "c8" : "c16");
    }
    return "records";
}

} // namespace

NpyHeader readNpyHeader(const std::function<void(std::span<std::byte>)>& read, const InputFile& file) {
    std::string lead(8, 0);
    read(std::as_writable_bytes(std::span(lead)));
    if (!lead.starts_with(npyMagic) || lead[6] < 1 || lead[6] > 3) {
        throw file.damaged("its NPY signature or version is not valid");
    }
    std::uint32_t length = 0;
    const std::size_t lengthBytes = lead[6] == 1 ? 2 : 4;
    read(std::as_writable_bytes(std::span(&length, 1)).first(lengthBytes));
    limits::require(length, limits::textHeaderBytes, file.path(), "bytes of header");
    std::string dictionary(length, 0);
    read(std::as_writable_bytes(std::span(dictionary)));

    const std::string code = typeCode(valueAfter(dictionary, "descr", file));
    NpyHeader header{.description = code.substr(0, 40),
                     .bigEndian = code.starts_with('>'),
                     .fortranOrder = valueAfter(dictionary, "fortran_order", file).starts_with("True"),
                     .shape = parseShape(valueAfter(dictionary, "shape", file), file)};
    if (const std::size_t kind = code.size() < 3 ? std::string_view::npos : std::string_view("fiucb").find(code[1]);
        kind != std::string_view::npos) {
        header.isComplex = kind == 3;
        const NumberType type{kind == 4 ? NumberType::Kind::Unsigned : static_cast<NumberType::Kind>(kind % 3),
                              parseCount(code.substr(2)).value_or(0) / (header.isComplex ? 2 : 1)};
        header.type = type.isSupported() ? std::optional(type) : std::nullopt;
    }
    return header;
}

StoredArray openNpy(const std::string& path) {
    const InputFile file(path);
    std::size_t offset = 0;
    const NpyHeader header = readNpyHeader(
        [&](std::span<std::byte> bytes) { file.read(std::exchange(offset, offset + bytes.size()), bytes); }, file);
    if (!header.type) {
        throw refusal(text("{}: holds values of type {}, which are not plain numbers", path, header.description),
                      "Save the array as complex64, complex128, float32 or float64.");
    }
    StoredArray array{StoredArray::Format::Npy, {path}, {}, header.shape, header.fortranOrder, header.isComplex};
    file.requireSize(static_cast<double>(offset) +
                     array.count() * static_cast<double>(header.type->bytes * (header.isComplex ? 2 : 1)));
    setPlain(array, {offset, *header.type, header.bigEndian});
    return array;
}

std::string npyHead(const std::string& type, const std::vector<std::size_t>& shape, bool firstAxisFastest) {
    constexpr std::size_t leadBytes = 10;
    constexpr std::size_t alignment = 64;
    std::string header = text("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}", type,
                              firstAxisFastest ? "True" : "False", join(shape, ", "), shape.size() == 1 ? "," : "");
    header.resize(divideUp(leadBytes + header.size() + 1, alignment) * alignment - leadBytes - 1, ' ');
    header += '\n';
    return std::string(npyMagic) +
           std::string{1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)} + header;
}

template <class Value>
void writeNpy(OutputFile& file, std::span<const Value> values, const std::vector<std::size_t>& shape,
              bool firstAxisFastest) {
    const char* real = std::is_integral_v<Value> ? "<i4" : "<f4";
    file.write(npyHead(std::is_class_v<Value> ? "<c8" : real, shape, firstAxisFastest));
    file.write(std::as_bytes(values));
}

template void writeNpy(OutputFile&, std::span<const Complex>, const std::vector<std::size_t>&, bool);
template void writeNpy(OutputFile&, std::span<const float>, const std::vector<std::size_t>&, bool);
template void writeNpy(OutputFile&, std::span<const std::int32_t>, const std::vector<std::size_t>&, bool);

const FileFormat npyFormat{
    .label = "NPY",
    .endings = "npy",
    .recognises = [](const ArrayName& name) { return InputFile(name.path).readText(0, npyMagic.size()) == npyMagic; },
    .openArrays = [](const std::string& path) { return std::vector{openNpy(path)}; }};

} // namespace volute
