#include "core/pipeline/stages/calibrated_scan.hpp"

#include "core/compute/watch.hpp"

#include <algorithm>

namespace volute {

std::span<const float> CalibratedScan::fieldMapOf(std::size_t image) const {
    const std::size_t voxels = hertz.size() / prepared.binning.slices();
    return std::span(hertz).subspan(prepared.binning.axes.along(AxisKind::Slice, image) * voxels, voxels);
}

double CalibratedScan::longestSeconds() const {
    const Trajectory& trajectory = prepared.trajectory;
    double longest = 0;
    for (const Bin& bin : prepared.binning.bins) {
        double earliest = std::numeric_limits<double>::infinity();
        double latest = -earliest;
        for (const std::size_t index : bin.readouts) {
            for (const std::size_t run : trajectory.runsOf(prepared.scan.readouts[index])) {
                earliest = std::min(earliest, trajectory.secondsAt(trajectory.runStart[run]));
                latest = std::max(latest, trajectory.secondsAt(trajectory.runStart[run + 1] - 1));
            }
        }
        longest = std::max(longest, latest - earliest);
    }
    return longest;
}

std::size_t CalibratedScan::timeSegments() const {
    const auto seconds = static_cast<float>(hertz.empty() ? 0 : longestSeconds());
    std::size_t most = 0;
    for (std::size_t slice = 0; slice < prepared.binning.slices() && !hertz.empty(); ++slice) {
        most = std::max(most, FourierOperator::segmentsFor(fieldMapOf(slice), seconds));
    }
    return most;
}

// Another origin of time would only add a phase to the image, so all readouts share that of the first. In a train of
// echoes, it may be any readout that passes the centre.
Array<float> CalibratedScan::secondsOf(const Array<std::size_t>& indices) const {
    const Trajectory& trajectory = prepared.trajectory;
    const bool hasTrains =
        std::ranges::any_of(trajectory.clocks, [](const Trajectory::Clock& clock) { return clock.startSeconds != 0; });
    const auto end =
        hasTrains ? indices.end()
                  : std::ranges::lower_bound(indices, *std::ranges::upper_bound(trajectory.runStart, indices.front()));
    const double origin = trajectory.secondsAt(*std::ranges::min_element(
        indices.begin(), end, {}, [&](std::size_t index) { return length(trajectory.points[index]); }));
    return mapped<Array<float>>(
        indices, [&](std::size_t index) { return static_cast<float>(trajectory.secondsAt(index) - origin); });
}

RowSource CalibratedScan::rowsOf(Array<std::size_t> indices) const {
    return coils.mixed(
        [this, positions = std::make_shared<const Array<std::size_t>>(std::move(indices))](
            std::span<const std::size_t> samples, std::size_t firstCoil, std::size_t lanes, Complex* out) {
            observer.throwIfStopped();
            auto chosen = mapped<Array<std::size_t>>(samples, [&](std::size_t sample) { return (*positions)[sample]; });
            prepared.samples.copyScaled(chosen, firstCoil, lanes, out, pool);
        },
        pool);
}

ValueScan CalibratedScan::rescale(Backend& backend, const Buffer<Complex>& result, const Extent& matrix, double gain,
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
