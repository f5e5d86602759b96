#include "core/io/export_image.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/io/cfl.hpp"
#include "core/io/nifti.hpp"
#include "core/io/npy.hpp"
#include "core/io/png.hpp"

#include <algorithm>

namespace volute {
namespace {

void exportNpy(const std::string& path, const Image& image, Overwrite overwrite) {
    std::vector<std::size_t> shape{image.matrix[0], image.matrix[1], image.matrix[2],
                                   image.slices,    image.echoes,    image.frames};
    std::erase(shape, 1);
    writeNpy(path, image.values, shape, true, overwrite);
}

void exportCfl(const std::string& path, const Image& image, Overwrite overwrite) {
    std::vector<std::size_t> shape(bart::dimensions, 1);
    std::ranges::copy(image.matrix, shape.begin());
    shape[bart::echo] = image.echoes;
    shape[bart::time] = image.frames;
    shape[bart::slice] = image.slices;
    Array<Complex> values;
    values.reserve(image.values.size());
    for (std::size_t slice = 0; slice < image.slices; ++slice) {
        for (std::size_t volume = slice; volume < image.volumes(); volume += image.slices) {
            std::ranges::copy(image.volume(volume), std::back_inserter(values));
        }
    }
    writeCfl(cflStem(path), values, shape, overwrite);
}

using Writer = void (*)(const std::string&, const Image&, Overwrite);

Writer writerFor(const std::string& path) {
    const std::string name = lowercase(path);
    if (name.ends_with(".nii") || name.ends_with(".nii.gz")) {
        return writeNifti;
    }
    if (name.ends_with(".npy")) {
        return exportNpy;
    }
    if (path.ends_with(".cfl")) {
        return exportCfl;
    }
    if (name.ends_with(".png")) {
        return writePng;
    }
    throw refusal(path + ": the name does not end in a known image format",
                  "End it in .nii, .nii.gz, .npy, .cfl or .png.");
}

} // namespace

void requireImageFormat(const std::string& path) { writerFor(path); }

std::vector<std::string> exportedFiles(const std::string& path) {
    return path.ends_with(".cfl") ? std::vector{path, cflStem(path) + ".hdr"} : std::vector{path};
}

void exportImage(const std::string& path, const Image& image, Overwrite overwrite) {
    writerFor(path)(path, image, overwrite);
}

} // namespace volute
