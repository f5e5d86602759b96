#include "core/pipeline/stages/normalise.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"

namespace volute {
namespace {

template <class T> std::optional<T> firstOf(std::initializer_list<std::optional<T>> choices) {
    const auto found = std::ranges::find_if(choices, [](const std::optional<T>& choice) { return choice.has_value(); });
    return found == choices.end() ? std::nullopt : *found;
}

/// The first that is stated; a missing third value is taken from the others.
std::optional<Point> firstFov(std::initializer_list<std::optional<Point>> choices, std::size_t dimensions) {
    std::optional<Point> fov;
    for (const std::optional<Point>& choice : choices) {
        if (choice && !fov) {
            fov = expandFov(*choice, dimensions);
        } else if (choice && fov && (*fov)[2] == 0) {
            (*fov)[2] = (*choice)[2];
        }
    }
    return fov;
}

void requireDimensions(const Extent& matrix, std::size_t dimensions, const char* option) {
    if (dimensionsOf(matrix) != dimensions) {
        throw refusal(text("the trajectory is {}D, but the matrix is {}", dimensions, describe(matrix)),
                      text("Give [[{}]] with {} sizes, or say what a third column holds with [[third-column]].", option,
                           dimensions));
    }
}

} // namespace

StatedSpace encodedSpace(const Scan& scan, const Recipe& recipe, std::size_t dimensions) {
    if (recipe.matrix) {
        requireDimensions(*recipe.matrix, dimensions, "matrix");
    }
    // A header that contradicts the trajectory yields to --matrix. Pulseq's converters give a slice two partitions.
    const bool isSlice = dimensions == 2 && scan.intended.matrix && dimensionsOf(*scan.intended.matrix) == 2;
    const auto usable = [&](const std::optional<Extent>& matrix) -> std::optional<Extent> {
        if (matrix && isSlice) {
            return Extent{(*matrix)[0], (*matrix)[1], 1};
        }
        return matrix && recipe.matrix && dimensionsOf(*matrix) != dimensions ? std::nullopt : matrix;
    };
    const std::optional<Point> oversampled =
        recipe.fovMm ? std::optional(expandFov(*recipe.fovMm, dimensions) * scan.encoding.oversampling) : std::nullopt;
    const StatedSpace space{
        firstOf({recipe.encodedMatrix, usable(scan.encoded.matrix), usable(scan.intended.matrix), recipe.matrix}),
        firstFov({recipe.encodedFovMm, scan.encoded.fovMm, scan.intended.fovMm, oversampled}, dimensions)};
    if (space.matrix) {
        requireDimensions(*space.matrix, dimensions, "encoded-matrix");
    }
    if (space.fovMm && dimensions == 3 && (*space.fovMm)[2] == 0) {
        throw refusal("the trajectory is 3D, but the field of view has two sizes",
                      "Give [[fov]] with one size or three.");
    }
    return space;
}

std::optional<Point> ImageSpace::voxelMm() const {
    if (!fovMm) {
        return std::nullopt;
    }
    const auto along = [&, fov = *fovMm](std::size_t axis) { return fov[axis] / static_cast<double>(matrix[axis]); };
    return Point{along(0), along(1), along(2)};
}

ImageSpace imageSpace(const Scan& scan, const Recipe& recipe, const Extent& encodedMatrix, Findings& findings) {
    for (const auto& [option, fov] : {std::pair("fov", recipe.fovMm), {"encoded-fov", recipe.encodedFovMm}}) {
        if (fov && std::max((*fov)[0], (*fov)[1]) < limits::smallestFovMm) {
            findings.warn("odd-fov",
                          text("[[{}]] is {} mm, which is smaller than any scanner encodes.", option, (*fov)[0]),
                          {"Give it in millimetres, and not in metres.", {setting(option, formatFov(1000 * *fov))}});
        }
    }
    const std::size_t dimensions = dimensionsOf(encodedMatrix);
    const std::optional<Point> encodedFov = encodedSpace(scan, recipe, dimensions).fovMm;
    // The header's image belongs to the header's encoding: an override of that one voids it.
    const bool intendedFits =
        scan.intended.matrix && dimensionsOf(*scan.intended.matrix) == dimensions && !recipe.encodedMatrix;
    ImageSpace space{.encodedFovMm = encodedFov};
    space.matrix = firstOf({recipe.matrix, intendedFits ? scan.intended.matrix : std::nullopt}).value_or(encodedMatrix);
    space.fovMm =
        firstFov({recipe.fovMm, recipe.encodedFovMm || !intendedFits ? std::nullopt : scan.intended.fovMm, encodedFov},
                 dimensions);
    space.gain = std::sqrt(static_cast<double>(volumeOf(space.matrix)) / static_cast<double>(volumeOf(encodedMatrix)));
    const Point oversampling = intendedFits || (recipe.matrix && encodedMatrix == scan.encoded.matrix)
                                   ? scan.encoding.oversampling
                                   : Point{1, 1, 1};
    bool zoomed = false;
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
        const double zoom =
            space.fovMm && encodedFov ? (*space.fovMm)[axis] / (*encodedFov)[axis] : 1 / oversampling[axis];
        space.fromEncoded[axis] =
            zoom * static_cast<double>(encodedMatrix[axis]) / static_cast<double>(space.matrix[axis]);
        zoomed = zoomed || std::abs(zoom - 1) > 1e-4;
    }
    if (zoomed && space.fovMm && encodedFov) {
        findings.note("fov-changed",
                      text("The image shows {} x {} mm of a scan encoded for {} x {} mm.", (*space.fovMm)[0],
                           (*space.fovMm)[1], (*encodedFov)[0], (*encodedFov)[1]),
                      "If the header's field of view is wrong, correct it with [[encoded-fov]].");
    }
    return space;
}

} // namespace volute
