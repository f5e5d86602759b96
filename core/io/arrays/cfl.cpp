#include "core/io/arrays/cfl.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/formats.hpp"

namespace volute {
namespace {

std::vector<std::size_t> readDimensions(const InputFile& header) {
    constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
    limits::require(static_cast<double>(header.size()), limits::textHeaderBytes, header.path(), "bytes of header");
    std::string contents = header.readText(0, header.size());
    contents.erase(0, contents.starts_with(byteOrderMark) ? byteOrderMark.size() : 0);
    // The sizes follow "# Dimensions", or stand first in a header that has no such title.
    const std::size_t title = lowercase(contents).find("# dimensions");
    for (const std::string& line :
         split(std::string_view(contents).substr(title == std::string::npos ? 0 : title), "\r\n")) {
        if (line.empty() || line.starts_with('#')) {
            continue;
        }
        std::vector<std::size_t> shape;
        for (const std::string& word : split(line, " \t")) {
            if (const auto size = parseCount(word)) {
                shape.push_back(*size);
            } else if (!word.empty()) {
                throw header.damaged(text("is not a BART header: '{}' stands where a size should", word.substr(0, 20)));
            }
        }
        while (shape.size() > 1 && shape.back() == 1) {
            shape.pop_back();
        }
        return shape;
    }
    throw header.damaged("is not a BART header: it lists no sizes");
}

} // namespace

std::string cflStem(const std::string& path) {
    return path.ends_with(".cfl") || path.ends_with(".hdr") ? path.substr(0, path.size() - 4) : path;
}

StoredArray openCfl(const std::string& stem) {
    const std::string path = stem + ".cfl";
    const InputFile file(path);
    StoredArray array{
        StoredArray::Format::Cfl, {path, stem + ".hdr"}, {}, readDimensions(InputFile(stem + ".hdr")), true, true, {}};
    file.requireSize(array.count() * sizeof(Complex));
    const auto count = static_cast<std::size_t>(array.count());
    if (file.size() != count * sizeof(Complex)) {
        throw refusal(text("{}: has {} bytes, but its header describes {}", path, file.size(), count * sizeof(Complex)),
                      "Check that the .hdr and .cfl files belong together.");
    }
    setPlain(array, {});
    return array;
}

OutputFile& startCfl(const std::string& stem, const std::vector<std::size_t>& shape, Outputs& outputs) {
    OutputFile& values = outputs.file(stem + ".cfl");
    outputs.file(stem + ".hdr").write(text("# Dimensions\n{}\n", join(shape, " ")));
    return values;
}

const FileFormat cflFormat{.label = "BART cfl",
                           .endings = "cfl",
                           .recognises =
                               [](const ArrayName& name) {
                                   return cflStem(name.path) != name.path ||
                                          (!isFile(name.path) && isFile(name.path + ".cfl"));
                               },
                           .openArrays = [](const std::string& path) { return std::vector{openCfl(cflStem(path))}; }};

} // namespace volute
