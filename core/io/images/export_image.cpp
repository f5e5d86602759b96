#include "core/io/images/export_image.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/compute/watch.hpp"
#include "core/io/arrays/cfl.hpp"
#include "core/io/arrays/npy.hpp"
#include "core/io/images/image_formats.hpp"
#include "core/io/raw/ismrmrd/ismrmrd.hpp"

#include <algorithm>

namespace volute {
namespace {

/// These formats are always complex64: a magnitude or phase is their real part.
void writePart(OutputFile& file, const Image& image, std::span<const Complex> values) {
    constexpr std::size_t pieceValues = std::size_t{1} << 18;
    for (std::size_t first = 0; first < values.size(); first += pieceValues) {
        const auto piece = values.subspan(first, std::min(pieceValues, values.size() - first));
        if (image.part == ImagePart::Magnitude || image.part == ImagePart::Phase) {
            const Array<float> reals = image.realValues(piece);
            const Array<Complex> widened(reals.begin(), reals.end());
            file.write(std::as_bytes(std::span(widened)));
        } else {
            file.write(std::as_bytes(piece));
        }
    }
}

void exportNpy(const std::string& path, const Image& image, Outputs& outputs) {
    std::vector<std::size_t> shape(image.matrix.begin(), image.matrix.end());
    std::ranges::transform(image.axes.expanded(), std::back_inserter(shape), &Axis::size);
    std::erase(shape, 1);
    OutputFile& file = outputs.file(path);
    writeNpy<Complex>(file, {}, shape, true);
    writePart(file, image, image.values);
}

void exportCfl(const std::string& path, const Image& image, Outputs& outputs) {
    std::vector<std::size_t> shape(bart::dimensions, 1);
    std::ranges::copy(image.matrix, shape.begin());
    const Axes axes = image.axes.expanded();
    const std::size_t frames = axes.size() > image.axes.size() ? bart::secondTime + 1 : bart::time;
    const auto dimensionOf = [frames](const Axis& axis) {
        return std::array{bart::slice, bart::echo, frames, bart::coil, bart::time, bart::secondTime}.at(
            static_cast<std::size_t>(axis.kind));
    };
    Axes stored = axes;
    std::ranges::sort(stored, {}, dimensionOf);
    std::ranges::for_each(stored, [&](const Axis& axis) { shape[dimensionOf(axis)] = axis.size; });
    OutputFile& file = startCfl(cflStem(path), shape, outputs);
    for (std::size_t index = 0; index < image.volumes(); ++index) {
        writePart(file, image, image.volume(axes.volumeFrom(stored, index)));
    }
}

struct Format {
    std::string_view ending;
    void (*write)(const std::string&, const Image&, Outputs&);
    bool holdsComplex = true;
    /// Copies of the image's real values that writing takes.
    std::size_t copies = 0;
};

constexpr std::array formats{Format{".nii", writeNifti},
                             Format{".nii.gz", writeNifti},
                             Format{".npy", exportNpy},
                             Format{".cfl", exportCfl},
                             Format{".h5", writeIsmrmrdImages, true, 2},
                             Format{".png", writePng, false, 1},
                             Format{".dcm", writeDicom, false}};

const Format& formatFor(const std::string& path, ImagePart part) {
    // BART finds only names in lower case.
    const auto* format = std::ranges::find_if(formats, [&](const Format& known) {
        return (known.write == exportCfl ? path : lowercase(path)).ends_with(known.ending);
    });
    if (format == formats.end()) {
        throw refusal(path + ": the name does not end in a known image format",
                      "End it in .nii, .nii.gz, .dcm, .h5, .npy, .cfl or .png.");
    }
    if (part == ImagePart::ComplexValue && !format->holdsComplex) {
        throw refusal(text("{}: {} cannot hold complex values", path, format->ending),
                      {"Export [[values magnitude]] and [[values phase]] in turn, or write .nii.",
                       {setting("values", "magnitude"), setting("values", "phase")}});
    }
    return *format;
}

} // namespace

std::vector<std::string> exportFormats() {
    return mapped<std::vector<std::string>>(formats, [](const Format& format) { return format.ending.substr(1); });
}

void requireExportable(const std::string& path, ImagePart part, Overwrite overwrite, bool bids) {
    const bool isFolder = formatFor(path, part).write == writeDicom;
    for (const std::string& file : exportedFiles(path, bids)) {
        if (isFolder) {
            requireWritableFolder(file, overwrite, isOwnDicom);
        } else {
            requireWritable(file, overwrite);
        }
    }
}

std::vector<std::string> exportedFiles(const std::string& path, bool bids) {
    if (bids && (lowercase(path).ends_with(".nii") || lowercase(path).ends_with(".nii.gz"))) {
        return {path, sidecarPath(path)};
    }
    return path.ends_with(".cfl") ? std::vector{path, cflStem(path) + ".hdr"} : std::vector{path};
}

std::size_t exportBytesPerVoxel(const std::string& path, ImagePart part) {
    return formatFor(path, part).copies * (part == ImagePart::ComplexValue ? sizeof(Complex) : sizeof(float));
}

void stageImage(const std::string& path, const Image& image, Outputs& outputs) {
    watch(image.values, {"the image", image.matrix});
    formatFor(path, image.part).write(path, image, outputs);
}

void exportImage(const std::string& path, const Image& image, Overwrite overwrite) {
    Outputs outputs(overwrite);
    stageImage(path, image, outputs);
    outputs.commit();
}

} // namespace volute
