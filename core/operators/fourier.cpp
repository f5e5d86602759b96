#include "core/operators/fourier.hpp"

#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/compute/linear_algebra.hpp"
#include "core/compute/operations.hpp"

#include <algorithm>
#include <numeric>

namespace volute {
namespace {

constexpr std::size_t mostSegments = 64;
/// Frequencies at which the fit is made: four to each cycle that the segments could follow.
constexpr std::size_t probes = 4 * mostSegments;

/// The fit of exp(-2πi f t) over the map's histogram.
class SegmentFit {
public:
    explicit SegmentFit(const OffResonance& field)
        : hertz_(std::ranges::minmax(field.hertz)), seconds_(std::ranges::minmax(field.seconds)), roots_(probes) {
        const double range = double{hertz_.max} - hertz_.min;
        const double duration = double{seconds_.max} - seconds_.min;
        for (const float f : field.hertz) {
            roots_[range > 0 ? std::lround((f - double{hertz_.min}) / range * (probes - 1)) : 0] += 1;
        }
        // A tenth of the weight is spread evenly, so that rare frequencies are not given up.
        for (double& root : roots_) {
            root = std::sqrt(0.9 * root / static_cast<double>(field.hertz.size()) + 0.1 / probes);
        }
        const double cycles = range * duration;
        for (auto count = static_cast<std::size_t>(std::clamp(cycles, 1.0, mostSegments + 1.0)); count <= mostSegments;
             ++count) {
            if (fit(count) <= FourierOperator::segmentError) {
                return;
            }
        }
        throw refusal(
            text("the field map spans {} Hz and a readout lasts {} ms, which needs more than {} time segments", range,
                 1000 * duration, mostSegments),
            "Check that the map is in Hz and [[dwell]] in microseconds, and mask the noise outside the object.");
    }

    [[nodiscard]] const std::vector<double>& times() const { return times_; }
    /// [segment][time]
    [[nodiscard]] Matrix interpolators(const std::vector<double>& times) const { return product(solve_, waves(times)); }

private:
    [[nodiscard]] std::vector<double> evenTimes(std::size_t count) const {
        std::vector<double> times(count);
        for (std::size_t i = 0; i < count; ++i) {
            times[i] = std::lerp(double{seconds_.min}, double{seconds_.max},
                                 count == 1 ? 0.5 : static_cast<double>(i) / static_cast<double>(count - 1));
        }
        return times;
    }

    /// [probe][time], weighted.
    [[nodiscard]] Matrix waves(const std::vector<double>& times) const {
        Matrix values{probes, times.size()};
        for (std::size_t probe = 0; probe < probes; ++probe) {
            const double f =
                std::lerp(double{hertz_.min}, double{hertz_.max}, static_cast<double>(probe) / (probes - 1));
            for (std::size_t i = 0; i < times.size(); ++i) {
                values(probe, i) = std::polar(roots_[probe], -2 * pi * f * times[i]);
            }
        }
        return values;
    }

    /// Returns the error.
    double fit(std::size_t count) {
        times_ = evenTimes(count);
        const Matrix basis = waves(times_);
        solve_ = product(pseudoInverse(product(adjointOf(basis), basis), 1e-10), adjointOf(basis));
        const Matrix wanted = waves(evenTimes(4 * count + 3));
        const Matrix reached = product(basis, product(solve_, wanted));
        std::vector<double> squares(wanted.columns);
        for (std::size_t i = 0; i < wanted.entries.size(); ++i) {
            squares[i % wanted.columns] += std::norm(wanted.entries[i] - reached.entries[i]);
        }
        return std::sqrt(std::ranges::max(squares));
    }

    std::ranges::minmax_result<float> hertz_;
    std::ranges::minmax_result<float> seconds_;
    std::vector<double> roots_;
    std::vector<double> times_;
    Matrix solve_;
};

/// The interpolators vary slowly, so they are tabulated 128 times to a segment and joined by lines.
Array<Complex> interpolatorAt(std::span<const float> seconds, const Matrix& table, std::size_t segment, double first,
                              double step) {
    return mapped<Array<Complex>>(seconds, [&](float t) {
        const double place = step > 0 ? (t - first) / step : 0;
        const std::size_t before = std::min(static_cast<std::size_t>(place), table.columns - 2);
        const double part = place - static_cast<double>(before);
        return Complex(table(segment, before) * (1 - part) + table(segment, before + 1) * part);
    });
}

} // namespace

FourierOperator::FourierOperator(Backend& backend, Nufft nufft, const Extent& matrix, std::size_t samples,
                                 const OffResonance& field)
    : LinearOperator(backend, {matrix, 1, nufft.lanes()}, {{samples, 1, 1}, 1, nufft.lanes()}),
      nufft_(std::move(nufft)), segmentImage_(backend.allocate<Complex>(field.hertz.size() * lanes())),
      segmentSamples_(backend.allocate<Complex>(field.hertz.empty() ? 0 : samples * lanes())) {
    if (field.hertz.empty()) {
        return;
    }
    Backend::requireSize(field.hertz.size(), volumeOf(matrix));
    Backend::requireSize(field.seconds.size(), samples);
    // The middle frequency is taken out of the fit and applied exactly, which is what keeps the interpolators slow.
    const auto [lowest, highest] = std::ranges::minmax(field.hertz);
    const float middle = std::midpoint(lowest, highest);
    auto centred = mapped<Array<float>>(field.hertz, [&](float f) { return f - middle; });
    const SegmentFit fit({centred, field.seconds});

    const auto [first, last] = std::ranges::minmax(field.seconds);
    std::vector<double> ticks(128 * fit.times().size());
    const double step = (double{last} - first) / static_cast<double>(ticks.size() - 1);
    for (std::size_t i = 0; i < ticks.size(); ++i) {
        ticks[i] = first + step * static_cast<double>(i);
    }
    const Matrix table = fit.interpolators(ticks);
    Array<Complex> common(samples);
    std::ranges::transform(field.seconds, common.begin(),
                           [&](double t) { return Complex(std::polar(1.0, -2 * pi * middle * t)); });
    const Buffer<Complex> commonPhase = backend.upload(common);
    Array<Complex> phase(centred.size());
    for (std::size_t segment = 0; segment < fit.times().size(); ++segment) {
        backend.hostThreads().runRanges(phase.size(), [&](std::size_t begin, std::size_t end) {
            for (std::size_t voxel = begin; voxel < end; ++voxel) {
                phase[voxel] = Complex(std::polar(1.0, -2 * pi * centred[voxel] * fit.times()[segment]));
            }
        });
        phases_.push_back(backend.upload(phase));
        Buffer<Complex>& buffer =
            interpolators_.emplace_back(backend.upload(interpolatorAt(field.seconds, table, segment, first, step)));
        scaleRows(backend, buffer, commonPhase, buffer);
    }
}

std::size_t FourierOperator::segmentsFor(std::span<const float> hertz, float seconds) {
    return SegmentFit({hertz, std::array{0.0F, seconds}}).times().size();
}

PlanBytes FourierOperator::bytesNeeded(const Backend& backend, std::size_t samples, const NufftShape& shape,
                                       std::size_t segments) {
    PlanBytes bytes = Nufft::bytesNeeded(backend, samples, shape);
    if (segments > 0) {
        const std::size_t both = volumeOf(shape.matrix) + samples;
        bytes.kept = bytes.kept + backend.complexBytes(both, segments + Nufft::lanesFor(backend, samples, shape));
    }
    return bytes;
}

void FourierOperator::forward(Input image, Output samples) {
    if (phases_.empty()) {
        nufft_.forward(image, samples);
    }
    for (std::size_t segment = 0; segment < segments(); ++segment) {
        scaleRows(backend(), image, phases_[segment], segmentImage_);
        nufft_.forward(segmentImage_, segmentSamples_);
        scaleRows(backend(), segmentSamples_, interpolators_[segment], samples, Factor::Plain, storeTerm(segment));
    }
}

void FourierOperator::adjoint(Input samples, Output image) {
    if (phases_.empty()) {
        nufft_.adjoint(samples, image);
    }
    for (std::size_t segment = 0; segment < segments(); ++segment) {
        scaleRows(backend(), samples, interpolators_[segment], segmentSamples_, Factor::Conjugate);
        nufft_.adjoint(segmentSamples_, segmentImage_);
        scaleRows(backend(), segmentImage_, phases_[segment], image, Factor::Conjugate, storeTerm(segment));
    }
}

} // namespace volute
