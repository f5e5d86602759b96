#include "core/analysis/shading.hpp"

#include "core/base/statistics.hpp"
#include "core/compute/watch.hpp"
#include "core/operators/measurement.hpp"
#include "core/operators/separable.hpp"

namespace volute {
namespace {

/// Two passes of a Gaussian, through a coarse matrix and back.
Array<Complex> smoothed(Backend& backend, const Array<Complex>& values, const Extent& matrix) {
    constexpr double width = 0.1 / std::numbers::sqrt2;
    const Extent coarse = limitedTo(matrix, 24);
    const auto weight = [&](std::size_t axis, std::size_t fine, std::size_t node) {
        const auto place = [](std::size_t index, std::size_t side) {
            return (static_cast<double>(index) + 0.5) / static_cast<double>(side);
        };
        const double apart = (place(fine, matrix[axis]) - place(node, coarse[axis])) / width;
        return std::abs(apart) < 6 ? std::exp(-apart * apart / 2) : 0;
    };
    Chain down = separableMap(backend, matrix, coarse, 1, [&](std::size_t axis, std::size_t node, std::size_t fine) {
        return weight(axis, fine, node);
    });
    return backend.download(
        separableMap(backend, coarse, matrix, 1, weight).applied(down.applied(backend.upload(values))));
}

/// The factor for each voxel, from the mean magnitudes.
Array<float> gainsFor(Backend& backend, const Array<float>& magnitudes, const Extent& matrix) {
    constexpr double mostGain = 8;
    Array<float> sorted = magnitudes;
    const double air = 0.1 * quantile(sorted, 0.99);
    // The real part carries the log, and the imaginary part the object's mask.
    Array<Complex> masked(magnitudes.size());
    std::complex<double> sum;
    for (std::size_t voxel = 0; voxel < masked.size(); ++voxel) {
        masked[voxel] = magnitudes[voxel] > air ? Complex(std::log(magnitudes[voxel]), 1) : Complex();
        sum += masked[voxel];
    }
    const Array<Complex> local = smoothed(backend, masked, matrix);
    watch(local, {"the smoothed brightness", matrix});
    const double mean = sum.real() / std::max(1.0, sum.imag());
    // Far from the object, the gain returns to 1.
    const double fade = 0.01 * std::ranges::max(local, {}, [](Complex value) { return value.imag(); }).imag();
    Array<float> gains(magnitudes.size());
    std::ranges::transform(local, gains.begin(), [&](Complex value) {
        const double excess = fade > 0 ? (value.real() - mean * value.imag()) / (value.imag() + fade) : 0;
        return static_cast<float>(std::clamp(std::exp(-excess), 1 / mostGain, mostGain));
    });
    return gains;
}

} // namespace

void correctShading(Backend& backend, Image& image, std::size_t slice, Findings& findings) {
    const std::size_t voxels = volumeOf(image.matrix);
    const float shared = static_cast<float>(image.volumes()) / static_cast<float>(image.slices());
    Array<float> magnitudes(voxels);
    for (std::size_t volume = slice; volume < image.volumes(); volume += image.slices()) {
        std::ranges::transform(image.volume(volume), magnitudes, magnitudes.begin(),
                               [&](Complex value, float sum) { return sum + std::abs(value) / shared; });
    }
    const Array<float> gains = gainsFor(backend, magnitudes, image.matrix);
    Array<Complex> corrected(voxels);
    for (std::size_t volume = slice; volume < image.volumes(); volume += image.slices()) {
        std::ranges::transform(image.volume(volume), gains, corrected.begin(),
                               [](Complex value, float gain) { return Complex(std::abs(value) * gain); });
        watch(corrected, {"the image with its shading corrected", image.matrix});
    }
    for (std::size_t volume = slice; volume < image.volumes(); volume += image.slices()) {
        std::ranges::transform(image.volume(volume), gains, &image.values[volume * voxels], std::multiplies{});
    }
    findings.note("shading-corrected",
                  "The image is divided by its own smooth brightness, so distant intensities cannot be compared.", {},
                  slice == 0 ? 1 : 0);
}

} // namespace volute
