#include "core/pipeline/job.hpp"

namespace volute {

std::span<Complex> Job::image(std::size_t index) {
    const std::size_t voxels = volumeOf(prepared.space.matrix);
    return std::span(values).subspan(index * voxels, voxels);
}

std::span<const float> Job::fieldMapOf(std::size_t slice) const {
    const std::size_t voxels = hertz.size() / prepared.groups.slices;
    return std::span(hertz).subspan(slice * voxels, voxels);
}

std::optional<WeightedSamples> Job::weigh(Backend& backend, std::size_t index, Observer& part) {
    std::optional<WeightedSamples> weighted;
    report.runStage("density", [&](Findings& findings) {
        weighted = weighSamples(scan, prepared, prepared.readoutsOf[index], recipe, backend, findings, part);
    });
    if (weighted) {
        report.noteValues("density", weighted->values);
    }
    if (weighted && std::ranges::count(densityMethods, weighted->method) == 0) {
        densityMethods.push_back(weighted->method);
    }
    return weighted;
}

RowSource Job::rowsOf(Array<std::size_t> indices) const {
    return coils.mixed(
        [this, positions = std::make_shared<const Array<std::size_t>>(std::move(indices))](
            std::span<const std::size_t> samples, std::size_t firstCoil, std::size_t lanes, Complex* out) {
            observer.throwIfStopped();
            Array<std::size_t> chosen(samples.size());
            std::ranges::transform(samples, chosen.begin(), [&](std::size_t sample) { return (*positions)[sample]; });
            prepared.samples.copyScaled(chosen, firstCoil, lanes, out, pool);
        },
        pool);
}

double dwellSeconds(const Readout& readout, const Recipe& recipe) {
    const double dwell = recipe.dwellMicroseconds.value_or(readout.dwellMicroseconds);
    if (!std::isfinite(dwell) || dwell <= 0) {
        throw refusal("a field map needs the time between samples, and the scan does not state it",
                      "Give it in microseconds with [[dwell]].");
    }
    return 1e-6 * dwell;
}

// Another origin of time would only add a phase to the image, so all readouts share that of the first.
Array<float> Job::secondsOf(const Array<std::size_t>& indices) const {
    if (hertz.empty()) {
        return {};
    }
    const CheckedTrajectory& trajectory = prepared.trajectory;
    const auto sinceStart = [&](std::size_t index) {
        const Readout& readout = scan.readoutAt(index);
        const std::size_t start = *std::prev(std::ranges::upper_bound(trajectory.runStart, index));
        return dwellSeconds(readout, recipe) * static_cast<double>(readout.discardedBefore + index - start);
    };
    const auto firstRun =
        std::ranges::lower_bound(indices, *std::ranges::upper_bound(trajectory.runStart, indices.front()));
    const double origin = sinceStart(*std::ranges::min_element(
        indices.begin(), firstRun, {}, [&](std::size_t index) { return length(trajectory.points[index]); }));
    Array<float> seconds(indices.size());
    std::ranges::transform(indices, seconds.begin(),
                           [&](std::size_t index) { return static_cast<float>(sinceStart(index) - origin); });
    return seconds;
}

ValueScan Job::finish(Backend& backend, const Buffer<Complex>& result, const Extent& matrix, double gain,
                      std::span<Complex> out) const {
    const double scale = std::ldexp(gain, prepared.samples.exponent);
    backend.download<Complex>(result, out);
    const bool nearLimit =
        watch(out, {"the image", matrix}).largest * scale * std::numbers::sqrt2 > std::numeric_limits<float>::max();
    for (Complex& value : out) {
        value = Complex(std::complex<double>(value) * scale);
        if (nearLimit && std::isinf(std::abs(value))) {
            value = std::abs(value);
        }
    }
    return watch(out, {"the image on the scan's scale", matrix});
}

} // namespace volute
