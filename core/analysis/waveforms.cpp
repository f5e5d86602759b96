#include "core/analysis/waveforms.hpp"

#include "core/base/text.hpp"

namespace volute {

GradientScale::GradientScale(const Point& encodedPixelMm, const Study& study) : pixelMm(encodedPixelMm) {
    const double stated =
        parseReal(study.technique.frequencyHz).value_or(0) / parseReal(study.technique.fieldTesla).value_or(0);
    // A stated field is often nominal, as 3 T for 2.89, so it only tells the proton from other nuclei.
    if (stated > 1e6 && stated < 0.9 * hertzPerTesla) {
        hertzPerTesla = stated;
    }
}

GradientWaveform gradientsOf(const Trajectory& trajectory, std::size_t run, const GradientScale& scale) {
    constexpr double rasterSeconds = 10e-6;
    const std::span points(trajectory.points.data() + trajectory.runStart[run],
                           trajectory.runStart[run + 1] - trajectory.runStart[run]);
    const double dwell = trajectory.clocks[run].dwellSeconds;
    if (dwell <= 0 || points.size() < 3) {
        return {};
    }
    const std::size_t span = std::clamp<std::size_t>(static_cast<std::size_t>(std::ceil(rasterSeconds / dwell - 0.01)),
                                                     1, (points.size() - 1) / 2);
    const double seconds = dwell * static_cast<double>(span);
    Point toMoment{}; // T·s/m for a radian per pixel
    for (std::size_t axis = 0; axis < trajectory.dimensions(); ++axis) {
        toMoment[axis] = 1000 / (2 * pi * scale.pixelMm[axis] * scale.hertzPerTesla);
    }
    GradientWaveform waveform;
    for (std::size_t sample = 0; sample < points.size(); ++sample) {
        const std::size_t start = std::min(sample - std::min(sample, span / 2), points.size() - 1 - span);
        waveform.gradient.push_back((1000 / seconds) * (toMoment * (points[start + span] - points[start])));
        const std::size_t middle = std::clamp(sample, span, points.size() - 1 - span);
        waveform.slew.push_back((1 / (seconds * seconds)) *
                                (toMoment * (points[middle + span] - 2 * points[middle] + points[middle - span])));
    }
    return waveform;
}

std::array<GradientPeak, 2> gradientPeaks(const Trajectory& trajectory, const GradientScale& scale) {
    std::array<GradientPeak, 2> peaks;
    for (std::size_t run = 0; run < trajectory.runs(); ++run) {

        const auto raise = [run](GradientPeak& peak, const std::vector<Point>& values) {
            for (const Point& value : values) {
                if (const double size = std::max({std::abs(value[0]), std::abs(value[1]), std::abs(value[2])});
                    isFinite(value) && size > peak.value) {
                    peak = {size, run};
                }
            }
        };
        const GradientWaveform waveform = gradientsOf(trajectory, run, scale);
        raise(peaks[0], waveform.gradient);
        raise(peaks[1], waveform.slew);
    }
    return peaks;
}

SpreadProfile spreadAlong(std::span<const Point> points, std::span<const float> weights, std::size_t axis) {
    // Only the weights' projection onto the axis matters. Over the reach, so many bins err by 0.006 rad at most.
    constexpr std::size_t half = 2048;
    std::vector<double> projection(2 * half + 1);
    double total = 0;
    for (std::size_t index = 0; index < points.size(); ++index) {
        projection[static_cast<std::size_t>(
            std::lround((std::clamp(points[index][axis] / pi, -1.0, 1.0) + 1) * half))] += weights[index];
        total += weights[index];
    }
    SpreadProfile profile;
    for (std::size_t step = 0;
         static_cast<double>(step) * SpreadProfile::stepPixels <= SpreadProfile::reachPixels && total > 0; ++step) {
        const double pixels = static_cast<double>(step) * SpreadProfile::stepPixels;
        std::complex<double> sum;
        for (std::size_t bin = 0; bin < projection.size(); ++bin) {
            sum += projection[bin] * std::polar(1.0, pi * fromCentre(bin, projection.size()) / half * pixels);
        }
        const double value = std::abs(sum) / total;
        if (!profile.width && value < 0.5) {
            profile.width = 2 * (pixels - SpreadProfile::stepPixels * (0.5 - value) / (profile.values.back() - value));
        }
        profile.values.push_back(value);
    }
    return profile;
}

} // namespace volute
