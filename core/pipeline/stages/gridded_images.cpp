#include "core/pipeline/stages/gridded_images.hpp"

#include "core/methods/gridding.hpp"
#include "core/operators/measurement.hpp"

namespace volute {
namespace {

/// Zeros, in the place of this image and with an axis of coils.
Image blankCoilImages(const PreparedScan& prepared, std::size_t image, std::size_t coils) {
    const Extent& matrix = prepared.space.matrix;
    requireMemory(bytesOf(volumeOf(matrix), coils + 4 * wideLanes, sizeof(Complex)),
                  text("showing {}", counted(coils, "coil")), "Use a smaller matrix.");
    Geometry geometry = prepared.geometry;
    if (!geometry.poses.empty()) {
        geometry.poses = {geometry.poses[image % prepared.binning.slices()]};
    }
    return {.matrix = matrix,
            .axes = {{AxisKind::Coil, coils}},
            .geometry = geometry,
            .values = Array<Complex>(volumeOf(matrix) * coils)};
}

/// From one lane of [voxel][lane].
void unpackCoil(const Array<Complex>& block, std::size_t lane, double scale, std::span<Complex> out) {
    const std::size_t lanes = block.size() / out.size();
    for (std::size_t voxel = 0; voxel < out.size(); ++voxel) {
        out[voxel] = Complex(std::complex<double>(block[voxel * lanes + lane]) * scale);
    }
}

} // namespace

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

Image griddedCoils(const CalibratedScan& calibrated, const Recipe& recipe, Backend& backend, std::size_t image,
                   bool pointSpread, Observer& observer) {
    // Users know the file's coils, and not the virtual ones.
    const PreparedScan& prepared = calibrated.prepared;
    const CalibratedScan scan{
        prepared, calibrated.pool, calibrated.observer, calibrated.hertz, {prepared.samples.coils()}};
    const NufftShape shape{scan.prepared.space.matrix, pointSpread ? 1 : scan.coils.coils, recipe.tolerance};
    Image result = blankCoilImages(prepared, image, pointSpread ? 1 : prepared.scan.coils);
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
        const Array<Complex> block = backend.download(images);
        for (std::size_t coil = first; coil < std::min(shape.coils, first + nufft.lanes()); ++coil) {
            unpackCoil(block, coil - first, scale, result.volume(pointSpread ? 0 : prepared.samples.fileCoils[coil]));
        }
    }
    return result;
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
