#include "core/pipeline/job.hpp"

#include "core/base/text.hpp"

namespace volute {

std::span<Complex> Job::image(std::size_t index) {
    const std::size_t voxels = volumeOf(prepared.space.matrix);
    return std::span(values).subspan(index * voxels, voxels);
}

std::span<const float> Job::fieldMapOf(std::size_t slice) const {
    const std::size_t voxels = hertz.size() / prepared.groups.slices;
    return std::span(hertz).subspan(slice * voxels, voxels);
}

std::optional<WeightedSamples> Job::weigh(std::size_t index, Observer& part) {
    std::optional<WeightedSamples> weighted;
    report.runStage("density", [&](Findings& findings) {
        weighted = weighSamples(scan, prepared, readoutsOf[index], recipe, backend, findings, part);
    });
    if (weighted && std::ranges::count(densityMethods, weighted->method) == 0) {
        densityMethods.push_back(weighted->method);
    }
    return weighted;
}

// Another origin of time would only add a phase to the image, so all readouts share that of the first.
Array<float> Job::secondsOf(const Array<std::size_t>& indices) const {
    if (hertz.empty()) {
        return {};
    }
    const CheckedTrajectory& trajectory = prepared.trajectory;
    const auto sinceStart = [&](std::size_t index) {
        const Readout& readout = *std::prev(std::ranges::upper_bound(scan.readouts, index, {}, &Readout::first));
        const double dwell = recipe.dwellMicroseconds.value_or(readout.dwellMicroseconds);
        if (!std::isfinite(dwell) || dwell <= 0) {
            throw refusal("a field map needs the time between samples, and the scan does not state it",
                          "Give it in microseconds with --dwell.");
        }
        const std::size_t start = *std::prev(std::ranges::upper_bound(trajectory.runStart, index));
        return 1e-6 * dwell * static_cast<double>(readout.discardedBefore + index - start);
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

Array<Complex> Job::finished(const Buffer<Complex>& result, double gain) const {
    const double scale = std::ldexp(gain, prepared.samples.exponent);
    const ValueScan found = backend.scan(result);
    if (!found.allFinite()) {
        throw failure(text(nameOf(recipe.method), " gave ", counted(found.nans + found.infinities, "non-finite voxel"),
                           ", the first at index ", found.firstBad),
                      "Check any supplied weights, and the device with `volute selftest`.");
    }
    // The magnitude must fit too.
    if (found.largest * scale * std::numbers::sqrt2 > std::numeric_limits<float>::max()) {
        throw failure("the image has values beyond the range of single precision",
                      "Scale the samples down, or use a --density other than none.");
    }
    Array<Complex> scaled = backend.download(result);
    std::ranges::for_each(scaled, [&](Complex& value) { value = Complex(std::complex<double>(value) * scale); });
    return scaled;
}

} // namespace volute
