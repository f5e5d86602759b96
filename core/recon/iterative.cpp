#include "core/recon/iterative.hpp"

#include "core/recon/coil_mixing.hpp"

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
    std::vector<const Complex*> starts;
    for (const Measurement& own : measurements) {
        for (std::size_t sample = 0; sample + taps.size() <= own.points.size(); ++sample) {
            if (std::ranges::all_of(std::span(own.points).subspan(sample, taps.size()),
                                    [&](const Point& k) { return length(k) >= 0.8 * reach; })) {
                starts.push_back(&own.values[sample * coils]);
            }
        }
    }
    const std::size_t count = std::min(enoughRows, starts.size());
    Array<Complex> rows(count * coils);
    for (std::size_t i = 0; i < rows.size(); ++i) {
        for (std::size_t tap = 0; tap < taps.size(); ++tap) {
            rows[i] += taps[tap] * starts[i / coils * starts.size() / count][tap * coils + i % coils];
        }
    }
    return rows;
}

/// The power of a complex sample's noise. In outer k-space, the weaker combinations of the coils hold little else. With
/// too few coils for that, differences along the readout take away what they can of the signal.
double noisePower(std::span<const Measurement> measurements, double reach) {
    const std::size_t coils = std::ranges::max_element(measurements, {}, &Measurement::coils)->coils();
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
        energy += measurement.energy();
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
    return {scale, std::sqrt(noisePower(measurements, reach)) / scale, cells < withinReach ? cells / withinReach : 1};
}

// The forms are those of a Gaussian and a Laplacian prior under the noise that reaches the image. The constants are
// fitted to the best PSNR of simulated radial scans of heads and a spine, over a range of noise and spoke counts.
double defaultLambda(Method method, const DataLevels& levels) {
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

std::size_t defaultIterations(Method method) { return method == Method::Sense ? 30 : 60; }

void turnIntoImages(Backend& backend, const CoilMaps& maps, const Buffer<Complex>& unknowns, Buffer<Complex>& images) {
    const std::size_t frames = unknowns.size() / maps.toImage.size();
    for (std::size_t frame = 0; frame < frames; ++frame) {
        scaleRows(backend, {unknowns, frame, frames}, maps.toImage, {images, frame, frames});
    }
}

Solution solveSeries(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape,
                     const CoilMaps& maps, const IterativeSettings& settings, const Observer& observer) {
    Encoding encoding(backend, frames, shape, maps, settings.hertz, defaultIterations(settings.method), observer);
    const LeastSquares data{[&](const Buffer<Complex>& in, Buffer<Complex>& out) { encoding.normal(in, out); },
                            encoding.backProjection(), encoding.energy()};
    Solution solution =
        settings.method == Method::Sense
            ? solveQuadratic(backend, data, {settings.lambda, settings.iterations, settings.hook, quadraticTolerance})
            : solveProximal(backend, data, *makePrior(backend, settings.method, {shape.matrix, frames.size()}),
                            {settings.lambda * settings.scale, settings.iterations, settings.hook,
                             proximalTolerance(settings.lambda), firstLambda * settings.scale});
    turnIntoImages(backend, maps, solution.series, solution.series);
    return solution;
}

double iterativeBytes(const Backend& backend, Method method, const NufftShape& shape, std::size_t frames,
                      std::size_t samplesInFrame) {
    const std::size_t dimensions = dimensionsOf(shape.matrix);
    std::size_t series = 6; // the solver's, and the back-projection
    if (method != Method::Sense) {
        series += method == Method::Wavelet ? 3 + (std::size_t{1} << dimensions) : 2 + dimensions;
    }
    const std::size_t mapImages = divideUp(shape.coils, shape.lanes) * shape.lanes + 1;
    return static_cast<double>(volumeOf(shape.matrix)) *
               static_cast<double>((series * frames + mapImages) * sizeof(Complex)) +
           static_cast<double>(frames) * Nufft::bytesNeeded(backend, samplesInFrame, shape);
}

} // namespace volute
