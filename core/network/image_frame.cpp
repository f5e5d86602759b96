#include "core/network/image_frame.hpp"

#include "core/operators/separable.hpp"

namespace volute {
namespace {

// In voxels.
constexpr double supportSmoothing = 1.5;
constexpr double supportMargin = 4;

Array<Complex> filtered(Backend& backend, const Array<Complex>& image, const Extent& matrix,
                        const std::function<double(std::size_t axis, double distance)>& weightAt) {
    Chain map = separableMap(backend, matrix, matrix, 1, [&](std::size_t axis, std::size_t row, std::size_t column) {
        return weightAt(axis, std::abs(static_cast<double>(row) - static_cast<double>(column)));
    });
    return backend.download(map.applied(backend.upload(image)));
}

} // namespace

double levelOf(std::span<const Complex> image) {
    double squares = 0;
    double sizes = 0;
    for (const Complex value : image) {
        squares += squaredMagnitude(value);
        sizes += std::sqrt(squaredMagnitude(value));
    }
    return sizes == 0 ? 0 : squares / sizes;
}

Array<Complex> magnitudesOf(const Array<Complex>& image) {
    return mapped<Array<Complex>>(image,
                                  [](Complex value) { return static_cast<float>(std::sqrt(squaredMagnitude(value))); });
}

Array<Complex> smoothed(Backend& backend, const Array<Complex>& image, const Extent& matrix, double width) {
    return filtered(backend, image, matrix, [width](std::size_t /*axis*/, double distance) {
        return distance > 3 * width
                   ? 0
                   : std::exp(-distance * distance / (2 * width * width)) / (std::sqrt(2 * pi) * width);
    });
}

Array<Complex> bandLimited(Backend& backend, const Array<Complex>& image, const Extent& matrix, const Point& kMax) {
    // A sinc under a Gaussian, whose edge lies between 1 and 1.4 times k-max.
    return filtered(backend, image, matrix, [&](std::size_t axis, double distance) {
        const double cutoff = 1.2 * std::max(kMax[axis], 0.1);
        const double turn = cutoff * distance;
        if (distance == 0 || cutoff >= pi) {
            return distance == 0 ? std::min(cutoff / pi, 1.0) : 0.0;
        }
        return turn > 40 ? 0.0 : cutoff / pi * std::sin(turn) / turn * std::exp(-std::pow(turn / 14, 2) / 2);
    });
}

ImageFrame frameOf(Backend& backend, const network::Transforms& transforms, const Array<Complex>& image,
                   const Extent& matrix, double noise, double unit) {
    ImageFrame frame{transforms.removesPhase ? smoothed(backend, image, matrix, transforms.phaseSmoothing)
                                             : Array<Complex>(image.size()),
                     std::max(levelOf(image), transforms.leastLevel * noise)};
    std::ranges::transform(frame.phase, frame.phase.begin(), [](Complex value) {
        return value == Complex() ? Complex(1)
                                  : Complex(std::complex<double>(value) / std::sqrt(squaredMagnitude(value)));
    });
    const double peak = std::sqrt(squaredMagnitude(std::ranges::max(image, {}, squaredMagnitude)));
    const double one = std::array{peak, frame.level, 1 / unit}.at(static_cast<std::size_t>(transforms.normalising));
    frame.gain = one > 0 ? static_cast<float>(1 / one) : 1;
    return frame;
}

Support supportOf(Backend& backend, const Array<Complex>& image, const Extent& matrix, double threshold) {
    Array<Complex> found = smoothed(backend, magnitudesOf(image), matrix, supportSmoothing);
    std::ranges::transform(found, found.begin(),
                           [threshold](Complex value) { return value.real() > threshold ? 1.0F : 0.0F; });
    found = filtered(backend, found, matrix,
                     [](std::size_t /*axis*/, double distance) { return distance <= supportMargin ? 1 : 0; });
    return mapped<Support>(found, [](Complex value) { return value.real() > 0 ? 1 : 0; });
}

Array<float> fadeOf(Backend& backend, const Support& support, const Extent& matrix) {
    const auto outside = mapped<Array<Complex>>(support, [](std::uint8_t inside) { return inside != 0 ? 0.0F : 1.0F; });
    const Array<Complex> near = smoothed(backend, outside, matrix, supportMargin / 2);
    Array<float> fade(support.size());
    // At a straight edge, half of what is near lies outside.
    std::ranges::transform(near, support, fade.begin(), [](Complex share, std::uint8_t inside) {
        const float depth = inside != 0 ? std::max(0.0F, 1 - 2 * share.real()) : 0;
        return depth * depth * (3 - 2 * depth);
    });
    return fade;
}

} // namespace volute
