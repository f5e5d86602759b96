#include "core/io/images/reference.hpp"

#include "core/base/error.hpp"
#include "core/base/footprint.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/images/image_array.hpp"
#include "core/io/images/image_formats.hpp"

#include <algorithm>
#include <filesystem>

namespace volute {
namespace {

Error notAnImage(const std::string& path) {
    return refusal(path + ": is neither NIfTI nor DICOM",
                   "Name a NIfTI file, a DICOM file, or a folder with one DICOM series.");
}

Error sheared(const std::string& path) {
    return refusal(path + ": its axes are not at right angles, or have no length",
                   "Use an image that has not been sheared.");
}

std::vector<std::string> dicomFilesIn(const std::string& path) {
    std::vector<std::string> files = referenceFiles(path);
    std::erase_if(files, [](const std::string& file) { return !isDicom(file); });
    return files;
}

Image niftiImage(const std::string& path, std::optional<Affine>& affine) {
    const std::optional<NiftiArray> nifti = std::filesystem::is_directory(path) ? std::nullopt : openNiftiArray(path);
    if (!nifti) {
        throw notAnImage(path);
    }
    affine = nifti->affine;
    std::vector<std::size_t> shape = nifti->array.shape;
    shape.resize(3, 1);
    const ImageArray array = readImageArray(path);
    requireMemory(bytesOf(array.size(), sizeof(Complex)), path + ": showing it");
    Image image{.matrix = {shape[0], shape[1], shape[2]}, .values = Array<Complex>(array.size())};
    image.axes = {{AxisKind::Frame, array.size() / volumeOf(image.matrix)}};
    std::ranges::generate(image.values, [&, index = std::size_t{0}]() mutable { return Complex(array.at(index++)); });
    image.part = nifti->array.isComplex ? ImagePart::ComplexValue : ImagePart::Real;
    return image;
}

} // namespace

std::vector<std::string> referenceFiles(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_directory(path, ignored)) {
        return {path};
    }
    std::vector<std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(path, ignored)) {
        if (entry.is_regular_file(ignored) && entry.file_size(ignored) > 0) {
            files.push_back(entry.path());
        }
    }
    std::ranges::sort(files);
    return files;
}

std::optional<Reference> Reference::alignedTo(const Directions& directions, double degrees) const {
    const double slack = std::cos(degrees * pi / 180);
    Reference aligned = *this;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto agreement = [&](const Point& step) { return dot(step, directions[axis]) / length(step); };
        const auto* step =
            std::ranges::find_if(affine.steps, [&](const Point& own) { return std::abs(agreement(own)) > slack; });
        if (step == affine.steps.end()) {
            return std::nullopt;
        }
        aligned.matrix[axis] = matrix[static_cast<std::size_t>(step - affine.steps.begin())];
        aligned.affine.steps[axis] = agreement(*step) < 0 ? -*step : *step;
        if (agreement(*step) < 0) {
            aligned.affine.origin = aligned.affine.origin + static_cast<double>(aligned.matrix[axis] - 1) * *step;
        }
    }
    return aligned;
}

Reference readReference(const std::string& path) {
    const std::vector<std::string> dicom = dicomFilesIn(path);
    std::optional<Reference> reference;
    if (!dicom.empty()) {
        reference = readDicomReference(dicom, path);
    } else if (!std::filesystem::is_directory(path)) {
        reference = readNiftiReference(path);
    }
    if (!reference) {
        throw notAnImage(path);
    }
    if (!reference->affine.poseAt({}).isValid()) {
        throw sheared(path);
    }
    return *reference;
}

Image readReferenceImage(const std::string& path) {
    std::vector<std::string> dicom = dicomFilesIn(path);
    if (const std::string series = dicom == std::vector{path} ? dicomSeriesOf(path) : ""; !series.empty()) {
        dicom = referenceFiles(std::filesystem::absolute(path).parent_path());
        std::erase_if(dicom, [&](const std::string& file) { return dicomSeriesOf(file) != series; });
    }
    std::optional<Affine> affine;
    Image image = dicom.empty() ? niftiImage(path, affine) : readDicomImage(dicom, path, affine);
    if (affine) {
        const Pose pose = affine->poseAt({image.matrix[0] / 2, image.matrix[1] / 2, image.matrix[2] / 2});
        if (!pose.isValid()) {
            throw sheared(path);
        }
        image.geometry = {Point{length(affine->steps[0]), length(affine->steps[1]), length(affine->steps[2])}, {pose}};
    }
    return image;
}

} // namespace volute
