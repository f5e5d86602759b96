#include "core/io/images/reference.hpp"

#include "core/base/error.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/images/image_formats.hpp"

#include <algorithm>
#include <filesystem>

namespace volute {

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
    std::vector<std::string> dicom = referenceFiles(path);
    const bool isFolder = dicom != std::vector{path};
    std::erase_if(dicom, [](const std::string& file) { return !isDicom(file); });
    std::optional<Reference> reference;
    if (!dicom.empty()) {
        reference = readDicomReference(dicom, path);
    } else if (!isFolder) {
        reference = readNiftiReference(path);
    }
    if (!reference) {
        throw refusal(path + ": is neither NIfTI nor DICOM",
                      "Name a NIfTI file, a DICOM file, or a folder with one DICOM series.");
    }
    if (!reference->affine.poseAt({}).isValid()) {
        throw refusal(path + ": its axes are not at right angles, or have no length",
                      "Use an image that has not been sheared.");
    }
    return *reference;
}

} // namespace volute
