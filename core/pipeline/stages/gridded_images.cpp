#include "core/pipeline/stages/gridded_images.hpp"

#include "core/methods/gridding.hpp"
#include "core/operators/measurement.hpp"

namespace volute {

ValueScan gridImage(const CalibratedScan& scan, std::size_t image, WeightedSamples weighted, double tolerance,
                    Backend& backend, std::span<Complex> out, Observer& observer) {
    observer.step("method", 0, 1);
    const ImageSpace& space = scan.prepared.space;
    const NufftShape shape{space.matrix, scan.coils.coils, tolerance};
    FourierOperator nufft(backend, weighted.points, shape,
                          {scan.fieldMapOf(image), scan.secondsForField(weighted.indices)}, observer);
    const Buffer<Complex> combined =
        gridCoils(backend, nufft, shape, weighted.weights, scan.rowsOf(std::move(weighted.indices)),
                  [&](double done) { observer.progress("method", done); });
    return scan.rescale(backend, combined, space.matrix, space.gain, out);
}

Image griddedCoils(const CalibratedScan& scan, const Recipe& recipe, Backend& backend, std::size_t image,
                   bool pointSpread, Observer& observer) {
    const NufftShape shape{scan.prepared.space.matrix, pointSpread ? 1 : scan.coils.coils, recipe.tolerance};
    Image result = blankCoilImages(scan.prepared, image, shape.matrix, shape.coils);
    Notes unseen;
    const auto weighted =
        weighSamples(scan.prepared, scan.prepared.binning.bins[image], recipe, backend, unseen, observer);
    if (!weighted) {
        return result;
    }
    const Array<float> seconds = pointSpread ? Array<float>() : scan.secondsForField(weighted->indices);
    FourierOperator nufft(backend, weighted->points, shape,
                          seconds.empty() ? OffResonance{} : OffResonance{scan.fieldMapOf(image), seconds}, observer);
    const RowSource rows =
        pointSpread ? heldRows(Array<Complex>(weighted->points.size(), 1), 1) : scan.rowsOf(weighted->indices);
    Buffer<Complex> samples = backend.allocate<Complex>(weighted->points.size() * nufft.lanes());
    Buffer<Complex> images = backend.allocate<Complex>(volumeOf(shape.matrix) * nufft.lanes());
    for (std::size_t first = 0; first < shape.coils; first += nufft.lanes()) {
        uploadBlock(backend, rows, first, nufft.lanes(), samples);
        backend.multiplyRows(samples, weighted->weights);
        nufft.adjoint(samples, images);
        const double scale = pointSpread ? 1.0 / backend.scan(images).largest
                                         : std::ldexp(scan.prepared.space.gain, scan.prepared.samples.exponent);
        unpackCoils(backend.download(images), nufft.lanes(), first, scale, 0, result);
    }
    return result;
}

Image blankCoilImages(const PreparedScan& prepared, std::size_t image, const Extent& matrix, std::size_t coils) {
    requireMemory(bytesOf(volumeOf(matrix), coils + 4 * wideLanes, sizeof(Complex)),
                  text("showing {}", counted(coils, "coil")), "Use fewer virtual coils or a smaller matrix.");
    Geometry geometry = prepared.geometry;
    if (!geometry.poses.empty()) {
        geometry.poses = {geometry.poses[image % prepared.binning.slices()]};
    }
    return {.matrix = matrix,
            .axes = {{AxisKind::Coil, coils}},
            .geometry = geometry,
            .values = Array<Complex>(volumeOf(matrix) * coils)};
}

void unpackCoils(const Array<Complex>& block, std::size_t lanes, std::size_t firstCoil, double scale, std::size_t first,
                 Image& image) {
    for (std::size_t lane = 0; lane < std::min(lanes, image.volumes() - firstCoil); ++lane) {
        Complex* out = &image.values[(firstCoil + lane) * volumeOf(image.matrix) + first];
        for (std::size_t voxel = 0; voxel < block.size() / lanes; ++voxel) {
            out[voxel] = Complex(std::complex<double>(block[voxel * lanes + lane]) * scale);
        }
    }
}

Array<float> densityWeightsAt(const PreparedScan& prepared, const Recipe& recipe, Backend& backend,
                              std::span<const std::size_t> positions, Observer& observer) {
    Array<float> found(positions.size(), std::numeric_limits<float>::quiet_NaN());
    for (std::size_t image = 0; image < prepared.binning.bins.size(); ++image) {
        observer.step("density", image, prepared.binning.bins.size());
        if (Notes unseen; const auto weighted =
                              weighSamples(prepared, prepared.binning.bins[image], recipe, backend, unseen, observer)) {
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
