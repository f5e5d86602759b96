#include "core/io/arrays/cfl.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/file/text_file.hpp"
#include "core/io/formats.hpp"

#include <filesystem>

namespace volute {
namespace {

std::string contentsOf(const InputFile& header) {
    limits::require(static_cast<double>(header.size()), limits::textHeaderBytes, header.path(), "bytes of header");
    return decodeText(header.readText(0, header.size()));
}

std::vector<std::size_t> readDimensions(const InputFile& header) {
    const std::string contents = contentsOf(header);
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

std::string cflValuesFile(const std::string& stem) {
    if (bytesOnDisk(stem + ".hdr") > 0) {
        const std::vector<std::string> lines = split(contentsOf(InputFile(stem + ".hdr")), "\n");
        if (const auto title = std::ranges::find(lines, "# Data"); lines.end() - title > 1) {
            return std::filesystem::path(stem).parent_path() / title[1];
        }
    }
    return stem + ".cfl";
}

StoredArray openCfl(const std::string& stem) {
    const std::string path = cflValuesFile(stem);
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
                                          (!isFile(name.path) &&
                                           (isFile(name.path + ".cfl") || isFile(name.path + ".hdr")));
                               },
                           .openArrays = [](const std::string& path) { return std::vector{openCfl(cflStem(path))}; }};

} // namespace volute
