#include "core/methods/iterative.hpp"

#include "core/calibration/coil_mixing.hpp"

#include <numeric>

namespace volute {
namespace {

/// In temporal-tv, the weight of the variation in space beside that in time.
constexpr double spaceBesideTime = 0.2;

/// Where FISTA starts from, if the wanted one is lower.
constexpr double firstLambda = 0.04;

constexpr double quadraticTolerance = 2e-4;

/// A small lambda means clean data, whose fine detail is worth the wait.
double proximalTolerance(double lambda) { return std::clamp(0.35 * lambda, 2e-4, 1e-3); }

/// Rows of [sample][coil] from outer k-space, each a weighted sum of neighbours along a readout.
Array<Complex> outerRows(std::span<const Measurement> measurements, double reach, std::size_t coils,
                         const std::vector<float>& taps) {
    constexpr std::size_t enoughRows = 8192;
    const auto forEachStart = [&](const Measurement& own, const auto& visit) {
        std::size_t outerRun = 0;
        for (std::size_t sample = 0; sample < own.points.size(); ++sample) {
            outerRun = length(own.points[sample]) >= 0.8 * reach ? outerRun + 1 : 0;
            if (outerRun >= taps.size()) {
                visit(sample + 1 - taps.size());
            }
        }
    };
    std::size_t starts = 0;
    std::ranges::for_each(
        measurements, [&](const Measurement& own) { forEachStart(own, [&](std::size_t /*sample*/) { ++starts; }); });
    const std::size_t count = std::min(enoughRows, starts);
    Array<Complex> rows(count * coils);
    std::size_t seen = 0;
    std::size_t taken = 0;
    for (const Measurement& own : measurements) {
        const std::size_t firstRow = taken;
        Array<std::size_t> samples;
        forEachStart(own, [&](std::size_t sample) {
            if (seen++ == taken * starts / count) {
                ++taken;
                samples.resize(samples.size() + taps.size());
                std::iota(samples.end() - std::ssize(taps), samples.end(), sample);
            }
        });
        const Array<Complex> values = samples.empty() ? Array<Complex>() : own.rowsOf(samples);
        for (std::size_t i = 0; i < values.size(); ++i) {
            rows[(firstRow + i / coils / taps.size()) * coils + i % coils] += taps[i / coils % taps.size()] * values[i];
        }
    }
    return rows;
}

/// The power of a complex sample's noise. In outer k-space, the weaker combinations of the coils hold little else. With
/// too few coils for that, differences along the readout take away what they can of the signal.
double noisePower(std::span<const Measurement> measurements, double reach) {
    const std::size_t coils = std::ranges::max_element(measurements, {}, &Measurement::coils)->coils;
    const auto powerIn = [&](const Array<Complex>& rows) {
        return std::max(0.0, eigensystemOf(covarianceOf(rows, coils)).values[coils * 3 / 4]);
    };
    const double plain = powerIn(outerRows(measurements, reach, coils, {1}));
    const float unit = 1 / std::sqrt(70.0F);
    const Array<Complex> differences =
        coils < 4 ? outerRows(measurements, reach, coils, {unit, -4 * unit, 6 * unit, -4 * unit, unit})
                  : Array<Complex>();
    return differences.empty() ? plain : std::min(plain, powerIn(differences));
}

std::unique_ptr<Prior> makePrior(Backend& backend, Method method, const SeriesShape& series) {
    return method == Method::Wavelet ? makeWaveletPrior(backend, series)
                                     : makeVariationPrior(backend, series, method == Method::Tv ? 1 : spaceBesideTime);
}

} // namespace

DataLevels measureLevels(std::span<const Measurement> measurements, const Extent& matrix) {
    double energy = 0;
    double cells = 0;
    double reach = 0;
    double images = 0;
    for (const Measurement& measurement : measurements) {
        images += measurement.points.empty() ? 0 : 1;
        energy += measurement.points.empty() ? 0 : measurement.energy();
        cells = std::accumulate(measurement.weights.begin(), measurement.weights.end(), cells);
        for (const Point& k : measurement.points) {
            reach = std::max(reach, dot(k, k));
        }
    }
    if (energy == 0) {
        return {};
    }
    reach = std::sqrt(reach);
    const double voxels = images * static_cast<double>(volumeOf(matrix));
    const double ball = dimensionsOf(matrix) == 2 ? pi * reach * reach : 4 * pi / 3 * reach * reach * reach;
    const double withinReach = voxels * std::min(1.0, ball / std::pow(2 * pi, dimensionsOf(matrix)));
    const double scale = std::sqrt(energy / voxels);
    const double noise = std::sqrt(noisePower(measurements, reach)) / scale;
    const auto coils = static_cast<double>(std::ranges::max_element(measurements, {}, &Measurement::coils)->coils);
    return {scale, noise, cells < withinReach ? cells / withinReach : 1, noise * std::sqrt(coils * cells / voxels)};
}

// The forms are those of a Gaussian and a Laplacian prior under the noise that reaches the image. The constants are
// fitted to the best PSNR of simulated radial scans of heads and a spine, over a range of noise and spoke counts.
double defaultLambda(Method method, const DataLevels& levels) {
    if (method == Method::Learned) {
        return levels.noise;
    }
    const double inImage = levels.noise * std::sqrt(levels.coverage);
    if (method == Method::Sense) {
        return std::min(0.1, 0.001 + 40 * inImage * inImage);
    }
    const double wavelet = inImage * std::min(0.5, 0.2 + 4 * levels.noise) + 0.0007 * (1 - levels.coverage);
    if (method == Method::Wavelet) {
        return wavelet;
    }
    return wavelet * (method == Method::Tv ? 0.6 : 2);
}

std::size_t defaultIterations(Method method) {
    if (method == Method::Learned) {
        return 10;
    }
    return method == Method::Sense ? 30 : 60;
}

std::size_t operatorUses(Method method) {
    return defaultIterations(method == Method::Learned ? Method::Wavelet : method);
}

void turnIntoImages(Backend& backend, const CoilMaps& maps, const Buffer<Complex>& unknowns, Buffer<Complex>& images) {
    const std::size_t frames = unknowns.size() / maps.toImage.size();
    for (std::size_t frame = 0; frame < frames; ++frame) {
        scaleRows(backend, {unknowns, frame, frames}, maps.toImage, {images, frame, frames});
    }
}

LeastSquares leastSquaresOf(Encoding& encoding) {
    return {[&encoding](const Buffer<Complex>& in, Buffer<Complex>& out) { encoding.normal(in, out); },
            encoding.backProjection(), encoding.energy(), &encoding.curvature};
}

Solution solveClassical(Backend& backend, const LeastSquares& data, const SeriesShape& series,
                        const IterativeSettings& settings) {
    if (settings.method == Method::Sense) {
        return solveQuadratic(
            backend, data, {settings.lambda, settings.iterations, settings.hook, quadraticTolerance, 0, series.matrix});
    }
    return solveProximal(backend, data, *makePrior(backend, settings.method, series),
                         {settings.lambda * settings.scale, settings.iterations, settings.hook,
                          proximalTolerance(settings.lambda), firstLambda * settings.scale, series.matrix});
}

Footprint classicalBytes(const Backend& backend, Method method, const SeriesShape& series) {
    const Footprint one = backend.complexBytes(series.values());
    if (method == Method::Sense) {
        return 4 * one;
    }
    // FISTA's own with the start of its power method, and the prior's.
    return 5 * one + onHost(series.values(), sizeof(Complex)) +
           (method == Method::Wavelet ? 3 + (std::size_t{1} << dimensionsOf(series.matrix)) : 1 + series.axes()) * one;
}

} // namespace volute
