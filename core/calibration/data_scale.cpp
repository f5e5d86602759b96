#include "core/calibration/data_scale.hpp"

#include "core/calibration/coil_mixing.hpp"

#include <numeric>

namespace volute {
namespace {

/// Rows of [sample][coil] from outer k-space, each a weighted sum of neighbours along a readout.
Array<Complex> outerRows(std::span<const Measurement> measurements, double kMax, std::size_t coils,
                         const std::vector<float>& taps) {
    constexpr std::size_t enoughRows = 8192;
    const auto forEachStart = [&](const Measurement& measurement, const auto& visit) {
        std::size_t outerRun = 0;
        for (std::size_t sample = 0; sample < measurement.points.size(); ++sample) {
            outerRun = length(measurement.points[sample]) >= 0.8 * kMax ? outerRun + 1 : 0;
            if (outerRun >= taps.size()) {
                visit(sample + 1 - taps.size());
            }
        }
    };
    std::size_t starts = 0;
    std::ranges::for_each(measurements, [&](const Measurement& measurement) {
        forEachStart(measurement, [&](std::size_t /*sample*/) { ++starts; });
    });
    const std::size_t count = std::min(enoughRows, starts);
    Array<Complex> rows(count * coils);
    std::size_t seen = 0;
    std::size_t taken = 0;
    for (const Measurement& measurement : measurements) {
        const std::size_t firstRow = taken;
        Array<std::size_t> samples;
        forEachStart(measurement, [&](std::size_t sample) {
            if (seen++ == taken * starts / count) {
                ++taken;
                samples.resize(samples.size() + taps.size());
                std::iota(samples.end() - std::ssize(taps), samples.end(), sample);
            }
        });
        const Array<Complex> values = samples.empty() ? Array<Complex>() : measurement.rowsOf(samples);
        for (std::size_t i = 0; i < values.size(); ++i) {
            rows[(firstRow + i / coils / taps.size()) * coils + i % coils] += taps[i / coils % taps.size()] * values[i];
        }
    }
    return rows;
}

/// The power of a complex sample's noise. In outer k-space, the weaker combinations of the coils hold little else. With
/// too few coils for that, differences along the readout take away what they can of the signal.
double noisePower(std::span<const Measurement> measurements, double kMax) {
    const std::size_t coils = std::ranges::max_element(measurements, {}, &Measurement::coils)->coils;
    const auto powerIn = [&](const Array<Complex>& rows) {
        return std::max(0.0, eigensystemOf(covarianceOf(rows, coils)).values[coils * 3 / 4]);
    };
    const double plain = powerIn(outerRows(measurements, kMax, coils, {1}));
    const float unit = 1 / std::sqrt(70.0F);
    const Array<Complex> differences =
        coils < 4 ? outerRows(measurements, kMax, coils, {unit, -4 * unit, 6 * unit, -4 * unit, unit})
                  : Array<Complex>();
    return differences.empty() ? plain : std::min(plain, powerIn(differences));
}

} // namespace

DataScale estimateScale(std::span<const Measurement> measurements, const Extent& matrix, std::size_t together) {
    double energy = 0;
    double cells = 0;
    double kMax = 0;
    double images = 0;
    for (const Measurement& measurement : measurements) {
        images += measurement.points.empty() ? 0 : 1 / static_cast<double>(together);
        energy += measurement.points.empty() ? 0 : measurement.energy();
        cells = std::accumulate(measurement.weights.begin(), measurement.weights.end(), cells);
        kMax = std::max(kMax, measurement.kMax());
    }
    if (energy == 0) {
        return {};
    }

    const double voxels = images * static_cast<double>(volumeOf(matrix));
    const double ball = dimensionsOf(matrix) == 2 ? pi * kMax * kMax : 4 * pi / 3 * kMax * kMax * kMax;
    const double withinKMax = voxels * std::min(1.0, ball / std::pow(2 * pi, dimensionsOf(matrix)));
    const double scale = std::sqrt(energy / voxels);
    const double noise = std::sqrt(noisePower(measurements, kMax)) / scale;
    const auto coils = static_cast<double>(std::ranges::max_element(measurements, {}, &Measurement::coils)->coils);
    return {scale, noise, cells < withinKMax ? cells / withinKMax : 1, noise * std::sqrt(coils * cells / voxels)};
}

} // namespace volute
