#include "core/pipeline/derived_images.hpp"

#include "core/base/text.hpp"

namespace volute {
namespace {

Image emptyImage(const Job& job, std::size_t image, const Extent& matrix, std::size_t coils) {
    requireMemory(bytesOf(volumeOf(matrix), coils + 4 * wideLanes, sizeof(Complex)),
                  text("showing {}", counted(coils, "coil")), "Use fewer virtual coils or a smaller matrix.");
    Geometry geometry = job.prepared.geometry;
    if (!geometry.poses.empty()) {
        geometry.poses = {geometry.poses[image % job.prepared.groups.slices]};
    }
    return {
        .matrix = matrix, .echoes = coils, .geometry = geometry, .values = Array<Complex>(volumeOf(matrix) * coils)};
}

/// From [voxel][lane] into the coils' volumes, from their voxel `first` on.
void unpack(const Array<Complex>& block, std::size_t lanes, std::size_t firstCoil, double scale, std::size_t first,
            Image& image) {
    for (std::size_t lane = 0; lane < std::min(lanes, image.echoes - firstCoil); ++lane) {
        Complex* out = &image.values[(firstCoil + lane) * volumeOf(image.matrix) + first];
        for (std::size_t voxel = 0; voxel < block.size() / lanes; ++voxel) {
            out[voxel] = Complex(std::complex<double>(block[voxel * lanes + lane]) * scale);
        }
    }
}

} // namespace

Image griddedCoils(Job& job, Backend& backend, std::size_t image, bool pointSpread) {
    const NufftShape shape{job.prepared.space.matrix, pointSpread ? 1 : job.coils.coils, job.recipe.tolerance};
    Image result = emptyImage(job, image, shape.matrix, shape.coils);
    const std::optional<WeightedSamples> weighted = job.weigh(backend, image, job.observer);
    if (!weighted) {
        return result;
    }
    const Array<float> seconds = pointSpread ? Array<float>() : job.secondsOf(weighted->indices);
    FourierOperator nufft(backend, weighted->points, shape,
                          seconds.empty() ? OffResonance{}
                                          : OffResonance{job.fieldMapOf(image % job.prepared.groups.slices), seconds},
                          job.observer);
    const RowSource rows =
        pointSpread ? heldRows(Array<Complex>(weighted->points.size(), 1), 1) : job.rowsOf(weighted->indices);
    Buffer<Complex> samples = backend.allocate<Complex>(weighted->points.size() * nufft.lanes());
    Buffer<Complex> images = backend.allocate<Complex>(volumeOf(shape.matrix) * nufft.lanes());
    for (std::size_t first = 0; first < shape.coils; first += nufft.lanes()) {
        uploadBlock(backend, rows, first, nufft.lanes(), samples);
        backend.multiplyRows(samples, weighted->weights);
        nufft.adjoint(samples, images);
        const double scale = pointSpread ? 1.0 / backend.scan(images).largest
                                         : std::ldexp(job.prepared.space.gain, job.prepared.samples.exponent);
        unpack(backend.download(images), nufft.lanes(), first, scale, 0, result);
    }
    return result;
}

Image keptMaps(Job& job, Backend& backend, std::size_t image) {
    const std::size_t slice = image % job.prepared.groups.slices;
    const auto begin = job.cache->maps.lower_bound({slice, 0});
    const auto end = job.cache->maps.lower_bound({slice + 1, 0});
    if (begin == end) {
        throw !job.recipe.method->iterates()
            ? refusal("gridding uses no coil maps", "Choose an iterative method.")
            : refusal("there was no room to keep this slice's coil maps", "Select fewer slices, or allow more memory.");
    }
    Extent matrix = begin->second->matrix;
    const std::size_t voxels = volumeOf(matrix);
    matrix[2] *= std::prev(end)->first.second + 1;
    Image result = emptyImage(job, image, matrix, job.coils.coils);
    for (auto section = begin; section != end; ++section) {
        CoilBlocks& blocks = section->second->maps.blocks;
        for (std::size_t block = 0; block < blocks.count(); ++block) {
            const std::size_t lanes = blocks[block].size() / voxels;
            unpack(backend.download(blocks[block]), lanes, block * lanes, 1, section->first.second * voxels, result);
        }
    }
    return result;
}

Array<float> weightsAt(Job& job, Backend& backend, std::span<const std::size_t> positions) {
    Array<float> found(positions.size(), std::numeric_limits<float>::quiet_NaN());
    for (std::size_t image = 0; image < job.prepared.groups.count(); ++image) {
        job.observer.step("density", image, job.prepared.groups.count());
        if (const std::optional<WeightedSamples> weighted = job.weigh(backend, image, job.observer)) {
            const Array<float> weights = backend.download(weighted->weights);
            const Array<std::size_t>& indices = weighted->indices;
            for (auto wanted = std::ranges::lower_bound(positions, indices.front());
                 wanted != positions.end() && *wanted <= indices.back(); ++wanted) {
                if (const auto at = std::ranges::lower_bound(indices, *wanted); *at == *wanted) {
                    found[static_cast<std::size_t>(wanted - positions.begin())] =
                        weights[static_cast<std::size_t>(at - indices.begin())];
                }
            }
        }
    }
    return found;
}

} // namespace volute
