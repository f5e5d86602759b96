#include "core/io/formats.hpp"

#include "core/io/file/input_file.hpp"
#include "core/io/images/image_formats.hpp"

#include <zlib.h>

#include <memory>

namespace volute {
namespace {

#define VOLUTE_ADDRESS(format) &(format),
constexpr std::array inputFormats{VOLUTE_FORMATS(VOLUTE_ADDRESS)};
#undef VOLUTE_ADDRESS

/// What a file is that Volute does not read, as far as can be told.
std::string describeOther(const InputFile& file) {
    if (lowercase(file.path()).ends_with(".data")) {
        return "may hold Philips samples, but no .list file of the same name describes them";
    }
    if (isDicom(file.path()) || isNifti(file.path())) {
        return "is a DICOM or NIfTI image, and not k-space";
    }
    if (const std::unique_ptr<gzFile_s, int (*)(gzFile)> packed(gzopen(file.path().c_str(), "rbe"), gzclose);
        packed && gzdirect(packed.get()) == 0) {
        return "is compressed with gzip, and must be unpacked first";
    }
    return "is not in a format that Volute reads, or has lost its beginning";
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

const FileFormat& recogniseFormat(const ArrayName& name) {
    for (const FileFormat* format : inputFormats) {
        if (isStandardInput(name.path) && format != &mrdStreamFormat && format != &mrd2Format) {
            continue;
        }
        // Twix has no signature, and a NIfTI header can pass for one.
        if (format->recognises(name) && (format != &twixFormat || !isNifti(name.path))) {
            return *format;
        }
    }
    if (isStandardInput(name.path)) {
        throw refusal(name.path + ": standard input does not begin as an MRD stream does",
                      "Pipe in an MRD stream of version 1 or 2. Any other format must be named as a file.");
    }
    throw refusal(text("{}: {}", name.path, describeOther(InputFile(name.path))),
                  text("Give a {} file.", scanFormatLabels()));
}

const FileFormat* formatWithCompanions(const ArrayName& name) {
    const auto* const found = std::ranges::find_if(inputFormats, [&](const FileFormat* format) {
        return (format->filesOf != nullptr || format->sequenceHash != nullptr) && format->recognises(name);
    });
    return found == inputFormats.end() ? nullptr : *found;
}

std::string scanFormatLabels() {
    std::vector<const FileFormat*> scans(inputFormats.begin(), inputFormats.end());
    std::erase_if(scans, [](const FileFormat* format) { return format->endings.empty(); });
    return text("{} or {}", join(std::span(scans).first(scans.size() - 1), ", ", &FileFormat::label),
                scans.back()->label);
}

std::vector<std::string> scanFormatEndings() {
    std::vector<std::string> endings = split(join(inputFormats, " ", &FileFormat::endings), " ");
    std::erase(endings, "");
    return endings;
}

} // namespace volute
