#include "core/io/images/resampling.hpp"

#include "core/base/error.hpp"
#include "core/base/footprint.hpp"
#include "core/base/text.hpp"
#include "core/io/images/image_formats.hpp"

namespace volute {
namespace {

/// Where a NIfTI file's voxels lie.
struct Source {
    Affine affine;
    Extent matrix{1, 1, 1};

    /// The fractional voxel at a place, by Cramer's rule, so that a sheared grid does too.
    [[nodiscard]] Point voxelAt(const Point& place) const {
        const auto& [x, y, z] = affine.steps;
        const Point offset = place - affine.origin;
        const double volume = dot(x, cross(y, z));
        return {dot(offset, cross(y, z)) / volume, dot(x, cross(offset, z)) / volume,
                dot(x, cross(y, offset)) / volume};
    }

    /// Grids of one field of view differ by nearly a voxel at an edge. A lone slice covers just its thickness.
    [[nodiscard]] bool covers(const Point& voxel) const {
        return std::ranges::all_of(std::array{0U, 1U, 2U}, [&](std::size_t axis) {
            const double margin = matrix[axis] > 1 ? 0.99 : 0.51;
            return voxel[axis] > -margin && voxel[axis] < static_cast<double>(matrix[axis] - 1) + margin;
        });
    }
};

/// Nothing unless the file states a place, and has its channels after three axes of space.
std::optional<Source> sourceOf(const std::string& name, std::size_t channels) {
    const std::optional<NiftiArray> nifti = openNiftiArray(name);
    if (!nifti || !nifti->affine) {
        return std::nullopt;
    }
    Source source{*nifti->affine};
    const std::vector<std::size_t>& shape = nifti->array.shape;
    std::copy_n(shape.begin(), std::min<std::size_t>(shape.size(), 3), source.matrix.begin());
    const double values = static_cast<double>(volumeOf(source.matrix)) * static_cast<double>(channels);
    return nifti->array.count() == values ? std::optional(source) : std::nullopt;
}

bool isPlaced(const ImageGrid& grid) { return grid.geometry.voxelMm && !grid.geometry.poses.empty(); }

/// Calls visit(slice, voxel of the grid, the source's fractional voxel there).
template <class Visit> void forEachVoxel(const ImageGrid& grid, const Source& source, const Visit& visit) {
    for (std::size_t slice = 0; slice < grid.geometry.poses.size(); ++slice) {
        const Affine own =
            Geometry{grid.geometry.voxelMm, {grid.geometry.poses[slice]}}.affine(grid.matrix).value_or(Affine{});
        const Point first = source.voxelAt(own.origin);
        const auto step = [&](std::size_t axis) { return source.voxelAt(own.origin + own.steps[axis]) - first; };
        const std::array steps{step(0), step(1), step(2)};
        for (std::size_t index = 0; index < volumeOf(grid.matrix); ++index) {
            const Extent voxel{index % grid.matrix[0], index / grid.matrix[0] % grid.matrix[1],
                               index / grid.matrix[0] / grid.matrix[1]};
            Point there = first;
            for (std::size_t axis = 0; axis < 3; ++axis) {
                there = there + static_cast<double>(voxel[axis]) * steps[axis];
            }
            // A header's floats place a voxel to a thousandth at best.
            std::ranges::for_each(there,
                                  [](double& at) { at = std::abs(at - std::round(at)) < 0.01 ? std::round(at) : at; });
            visit(slice, index, there);
        }
    }
}

std::complex<double> interpolate(const ImageArray& array, const Extent& matrix, const Point& voxel, std::size_t channel,
                                 bool nearest) {
    std::complex<double> sum = 0;
    for (unsigned corner = 0; corner < 8; ++corner) {
        double weight = 1;
        std::size_t index = channel;
        for (std::size_t axis = 3; axis-- > 0;) {
            const double inside = std::clamp(voxel[axis], 0.0, static_cast<double>(matrix[axis] - 1));
            const double at = nearest ? std::round(inside) : inside;
            const bool upper = ((corner >> axis) & 1U) != 0;
            weight *= upper ? at - std::floor(at) : 1 - (at - std::floor(at));
            index = index * matrix[axis] + static_cast<std::size_t>(at) + (upper ? 1 : 0);
        }
        sum += weight > 0 ? weight * array.at(index) : 0;
    }
    return sum;
}

} // namespace

ImageArray readOnGrid(const std::string& name, const ImageGrid& grid, const Overlay& overlay, Findings& findings) {
    const std::size_t channels = overlay.channels;
    ImageArray array = readImageArray(name);
    const std::optional<Source> source = sourceOf(name, channels);
    if (!source) {
        return array;
    }
    if (!isPlaced(grid)) {
        findings.warn("side-image-unplaced",
                      text("{} says where it lies and the scan does not, so its axes are taken as the image's.", name),
                      "Give the scan's [[orientation]] and [[position]], so that they can be compared.");
        return array;
    }
    const std::size_t voxels = volumeOf(grid.matrix);
    const std::size_t slices = grid.geometry.poses.size();
    std::size_t covered = 0;
    bool same = volumeOf(source->matrix) == voxels * slices && (channels == 1 || slices == 1);
    forEachVoxel(grid, *source, [&](std::size_t slice, std::size_t index, const Point& there) {
        covered += source->covers(there) ? 1 : 0;
        const auto [x, y, z] = source->matrix;
        const std::size_t place = slice * voxels + index;
        const Extent own{place % x, place / x % y, place / x / y};
        same = same && std::ranges::equal(there, own, {}, {}, [](std::size_t at) { return static_cast<double>(at); });
    });
    if (same) {
        return array;
    }
    if (covered == 0) {
        throw refusal(name + ": by its geometry, it lies outside the image",
                      "Name the one of this scan; or save it as NPY, to lay it over the image voxel by voxel.");
    }
    ImageArray laid{{grid.matrix[0], grid.matrix[1], grid.matrix[2], channels, slices},
                    {Array<std::byte>(voxels * channels * slices * sizeof(Complex)), NumberType{},
                     StoredValues::Parts::Interleaved, voxels * channels * slices}};
    std::erase(laid.shape, 1);
    forEachVoxel(grid, *source, [&](std::size_t slice, std::size_t index, const Point& there) {
        for (std::size_t channel = 0; channel < channels && source->covers(there); ++channel) {
            const Complex value(interpolate(array, source->matrix, there, channel, overlay.isMask));
            std::memcpy(&laid.stored.bytes[((slice * channels + channel) * voxels + index) * sizeof value], &value,
                        sizeof value);
        }
    });
    const double share = static_cast<double>(covered) / static_cast<double>(voxels * slices);
    const std::string message =
        text("{} is resampled from its own grid of {} by its geometry{}.", name, describe(source->matrix),
             share < 1 ? text("; it covers {}% of the image, and is 0 elsewhere", std::floor(100 * share)) : "");
    if (share < 0.9) {
        findings.warn("side-image-resampled", message, "Check that it covers the object.");
    } else {
        findings.note("side-image-resampled", message);
    }
    return laid;
}

double resamplingBytes(const std::string& name, const ImageGrid& grid, const Overlay& overlay) {
    return isPlaced(grid) && sourceOf(name, overlay.channels)
               ? bytesOf(volumeOf(grid.matrix), overlay.channels, grid.geometry.poses.size(), sizeof(Complex))
               : 0;
}

} // namespace volute
