#include "core/pipeline/stages/solve_extras.hpp"

#include "core/base/random.hpp"
#include "core/calibration/coil_mixing.hpp"

namespace volute {

void crop(std::span<const Complex> from, const Extent& fromSize, std::span<Complex> to, const Extent& toSize) {
    const std::size_t corner = indexIn(
        fromSize, {fromSize[0] / 2 - toSize[0] / 2, fromSize[1] / 2 - toSize[1] / 2, fromSize[2] / 2 - toSize[2] / 2});
    for (std::size_t row = 0; row < to.size(); row += toSize[0]) {
        std::copy_n(&from[corner + indexIn(fromSize, placeIn(toSize, row))], toSize[0], &to[row]);
    }
}

Image blankMaps(const PreparedScan& prepared) {
    const std::size_t volumes = prepared.scan.coils * prepared.binning.slices();
    requireMemory(bytesOf(volumeOf(prepared.space.matrix), volumes, sizeof(Complex)), "saving the coil maps");
    return {.matrix = prepared.space.matrix,
            .axes = {{AxisKind::Coil, prepared.scan.coils}, prepared.binning.axes.front()},
            .geometry = prepared.geometry,
            .values = Array<Complex>(volumeOf(prepared.space.matrix) * volumes),
            .quantity = "sensitivity"};
}

void storeMaps(const Array<Complex>& sensitivities, const Extent& matrix, double scale, const Section& section,
               const CalibratedScan& scan, Image& maps) {
    Array<Complex> rows = sensitivities;
    for (const CoilPlan* plan : {section.coils, &scan.coils}) {
        if (plan != nullptr && plan->mixing.has_value()) {
            const Matrix mixing = plan->mixing.value_or(Matrix{});
            rows = mixRows(product(adjointOf(mixing), pseudoInverse(product(mixing, adjointOf(mixing)), 1e-12)), rows,
                           scan.pool);
        }
    }
    const std::vector<std::size_t>& fileCoils = scan.prepared.samples.fileCoils;
    const Extent shown{maps.matrix[0], maps.matrix[1], section.z ? 1 : maps.matrix[2]};
    Array<Complex> one(volumeOf(matrix));
    for (std::size_t coil = 0; coil < fileCoils.size(); ++coil) {
        for (std::size_t voxel = 0; voxel < one.size(); ++voxel) {
            one[voxel] = static_cast<float>(scale) * rows[voxel * fileCoils.size() + coil];
        }
        const std::span<Complex> volume = maps.volume(section.slice * scan.prepared.scan.coils + fileCoils[coil]);
        crop(one, matrix, volume.subspan(section.z.value_or(0) * volumeOf(shown), volumeOf(shown)), shown);
    }
}

Array<Complex> changeOfMagnitude(Array<Complex> x, const Array<Complex>& part, const Array<Complex>& toImage) {
    for (std::size_t voxel = 0; voxel < x.size(); ++voxel) {
        x[voxel] = (std::abs(x[voxel]) - std::abs(x[voxel] - part[voxel])) * std::abs(toImage[voxel]);
    }
    return x;
}

std::vector<Measurement> withNoise(std::span<const Measurement> measurements, double deviation, std::uint64_t seed) {
    std::vector<Measurement> noisy(measurements.begin(), measurements.end());
    Random seeds(seed);
    for (Measurement& measurement : noisy) {
        measurement.rows = [plain = measurement.rows, coils = measurement.coils,
                            part = static_cast<float>(deviation / std::numbers::sqrt2),
                            first = static_cast<std::uint64_t>(seeds.uniform() * 0x1p63)](
                               std::span<const std::size_t> samples, std::size_t firstCoil, std::size_t lanes,
                               Complex* out) {
            plain(samples, firstCoil, lanes, out);
            for (std::size_t i = 0; i < samples.size() * lanes; ++i) {
                if (const std::size_t coil = firstCoil + i % lanes; coil < coils) {
                    out[i] += part * Random(first + samples[i / lanes] * coils + coil).gaussian();
                }
            }
        };
    }
    return noisy;
}

Array<Complex> smoothedDeviation(std::span<const float> variance, const Extent& matrix, double unit) {
    const Extent box = limitedTo(matrix, 3);
    Array<Complex> deviation(variance.size());
    for (std::size_t voxel = 0; voxel < variance.size(); ++voxel) {
        double sum = 0;
        double count = 0;
        for (std::size_t near = 0; near < volumeOf(box) && variance[voxel] > 0; ++near) {
            Extent place = placeIn(matrix, voxel);
            for (std::size_t axis = 0; axis < 3; ++axis) {
                place[axis] = std::min(place[axis] + placeIn(box, near)[axis] - std::min(place[axis], box[axis] / 2),
                                       matrix[axis] - 1);
            }
            sum += variance[indexIn(matrix, place)];
            count += variance[indexIn(matrix, place)] > 0 ? 1 : 0;
        }
        deviation[voxel] = static_cast<float>(count > 0 ? unit * std::sqrt(sum / count) : 0);
    }
    return deviation;
}

Array<Complex> asCoilsSee(Array<Complex> image, const Array<Complex>& sensitivities, double scale) {
    const std::size_t coils = sensitivities.size() / image.size();
    for (std::size_t voxel = 0; voxel < image.size(); ++voxel) {
        double power = 0;
        std::ranges::for_each(std::span(sensitivities).subspan(voxel * coils, coils),
                              [&](Complex value) { power += squaredMagnitude(value); });
        image[voxel] *= static_cast<float>(scale * std::sqrt(power));
    }
    return image;
}

} // namespace volute
