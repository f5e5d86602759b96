#include "core/operators/measurement.hpp"

#include "core/data/trajectory.hpp"
#include "core/density/density.hpp"

#include <numeric>

namespace volute {

namespace {

double weightedEnergy(std::span<const Complex> rows, std::size_t lanes, std::span<const float> weights, double sum) {
    for (std::size_t sample = 0; sample < rows.size() / lanes; ++sample) {
        double row = 0;
        for (const Complex value : rows.subspan(sample * lanes, lanes)) {
            row += squaredMagnitude(value);
        }
        sum += weights[sample] * row;
    }
    return sum;
}

/// Nothing if a smaller matrix cannot hold the point.
std::optional<Point> onSmaller(Point k, const Extent& matrix, const Extent& smaller) {
    bool onUpperBorder = false; // which a Cartesian matrix has as its lower one
    for (std::size_t axis = 0; axis < 3; ++axis) {
        k[axis] *= static_cast<double>(matrix[axis]) / static_cast<double>(smaller[axis]);
        onUpperBorder = onUpperBorder || k[axis] > pi * (1 - 1e-6);
    }
    return isOutOfRange(k) || onUpperBorder ? std::nullopt : std::optional(k);
}

/// Frames of opposite phase, as from a phase cycle or an inversion, would cancel in their sum. This gives each frame
/// the factor that turns its mean near k = 0 towards the strongest frame's, or 1 if they are nearly in phase.
std::vector<Complex> turnsIntoPhase(std::span<const Measurement> frames, const Extent& matrix) {
    std::vector<std::vector<Complex>> means(frames.size());
    const Sampling grid{.matrix = matrix};
    for (std::size_t index = 0; index < frames.size() && frames.size() > 1; ++index) {
        const Measurement& frame = frames[index];
        Array<std::size_t> central;
        for (std::size_t sample = 0; sample < frame.points.size(); ++sample) {
            const Point cell = grid.inCells(frame.points[sample]);
            central.insert(central.end(), dot(cell, cell) < 0.8 ? 1 : 0, sample);
        }
        const Array<Complex> rows = central.empty() ? Array<Complex>() : frame.rowsOf(central);
        means[index].resize(rows.empty() ? 0 : frame.coils);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            means[index][i % frame.coils] += rows[i] / static_cast<float>(central.size());
        }
    }
    const auto overlapOf = [](const std::vector<Complex>& a, const std::vector<Complex>& b) {
        Complex sum;
        for (std::size_t coil = 0; coil < std::min(a.size(), b.size()); ++coil) {
            sum += a[coil] * std::conj(b[coil]);
        }
        return sum;
    };
    const auto strongest = std::ranges::max(means, {}, [&](const auto& mean) { return overlapOf(mean, mean).real(); });
    return mapped<std::vector<Complex>>(means, [&](const std::vector<Complex>& mean) {
        const float phase = std::arg(overlapOf(strongest, mean));
        return std::abs(phase) > 0.3F ? std::polar(1.0F, phase) : Complex(1);
    });
}

} // namespace

Array<Complex> Measurement::rowsOf(std::span<const std::size_t> samples) const {
    Array<Complex> values(samples.size() * coils);
    rows(samples, 0, coils, values.data());
    return values;
}

double Measurement::kMax() const {
    double squared = 0;
    std::ranges::for_each(points, [&](const Point& k) { squared = std::max(squared, dot(k, k)); });
    return std::sqrt(squared);
}

double Measurement::energy() const {
    double sum = 0;
    forEachStretch(rows, points.size(), 0, coils, [&](std::size_t first, std::span<const Complex> values) {
        sum = weightedEnergy(values, coils, std::span(weights).subspan(first), sum);
    });
    return sum;
}

Measurement pooled(std::span<const Measurement> frames) {
    Measurement all{.coils = std::ranges::max_element(frames, {}, &Measurement::coils)->coils};
    std::vector<std::size_t> ends(frames.size());
    std::transform_inclusive_scan(frames.begin(), frames.end(), ends.begin(), std::plus{},
                                  [](const Measurement& frame) { return frame.points.size(); });
    const auto join = [&](auto member) {
        for (const Measurement& frame : frames) {
            (all.*member).reserve((frame.*member).empty() ? 0 : ends.back());
            std::ranges::copy(frame.*member, std::back_inserter(all.*member));
        }
    };
    join(&Measurement::points);
    join(&Measurement::weights);
    join(&Measurement::seconds);
    join(&Measurement::timePoints);
    all.rows = [frames, ends](std::span<const std::size_t> samples, std::size_t firstCoil, std::size_t lanes,
                              Complex* out) {
        Array<std::size_t> own;
        for (std::size_t done = 0; done < samples.size(); done += own.size()) {
            const auto frame = static_cast<std::size_t>(std::ranges::upper_bound(ends, samples[done]) - ends.begin());
            const std::size_t first = ends[frame] - frames[frame].points.size();
            own.clear();
            for (std::size_t i = done; i < samples.size() && samples[i] >= first && samples[i] < ends[frame]; ++i) {
                own.push_back(samples[i] - first);
            }
            frames[frame].rows(own, firstCoil, lanes, out + done * lanes);
        }
    };
    return all;
}

double uploadBlock(Backend& backend, const RowSource& source, std::size_t firstCoil, std::size_t lanes, Output block,
                   std::span<const float> weights) {
    double sum = 0;
    forEachStretch(source, block.size() / lanes, firstCoil, lanes,
                   [&](std::size_t first, std::span<const Complex> values) {
                       backend.upload(values, block.subview(first * lanes, values.size()));
                       sum = weights.empty() ? 0 : weightedEnergy(values, lanes, weights.subspan(first), sum);
                   });
    return sum;
}

Measurement centreOf(Backend& backend, std::span<const Measurement> frames, const Extent& matrix, const Extent& smaller,
                     Observer& observer) {
    Measurement centre{.coils = std::ranges::max_element(frames, {}, &Measurement::coils)->coils};
    std::size_t count = 0;
    for (const Measurement& frame : frames) {
        count += std::ranges::count_if(frame.points,
                                       [&](const Point& k) { return onSmaller(k, matrix, smaller).has_value(); });
    }
    centre.points.reserve(count);
    Array<Complex> values(count * centre.coils);
    Array<std::size_t> samples;
    const std::vector<Complex> turns = turnsIntoPhase(frames, matrix);
    for (const Measurement& frame : frames) {
        const std::size_t first = centre.points.size();
        for (std::size_t sample = 0; sample < frame.points.size(); ++sample) {
            if (const std::optional<Point> k = onSmaller(frame.points[sample], matrix, smaller)) {
                centre.points.push_back(*k);
                samples.push_back(sample);
            }
            if (!samples.empty() && (samples.size() == stretchSamples(1) || sample + 1 == frame.points.size())) {
                frame.rows(samples, 0, centre.coils, &values[(centre.points.size() - samples.size()) * centre.coils]);
                samples.clear();
            }
        }
        if (const Complex turn = turns[static_cast<std::size_t>(&frame - frames.data())]; turn != Complex(1)) {
            std::ranges::for_each(
                std::span(values).subspan(first * centre.coils, (centre.points.size() - first) * centre.coils),
                [turn](Complex& value) { value *= turn; });
        }
    }
    centre.rows = heldRows(std::move(values), centre.coils);
    if (centre.points.empty()) {
        throw refusal("no sample lies near the centre of k-space, so the coils cannot be calibrated",
                      "Check the trajectory, or give the coil maps with [[maps]].");
    }
    centre.weights = preconditioningWeights(backend, centre.points, smaller, observer);
    return centre;
}

Point centreKMax(const Extent& matrix, const Extent& smaller) {
    const auto along = [&](std::size_t axis) {
        return pi * static_cast<double>(smaller[axis]) / static_cast<double>(matrix[axis]);
    };
    return {along(0), along(1), along(2)};
}

Footprint centreBytes(const Backend& backend, std::size_t samples, const NufftShape& smaller, const Footprint& use) {
    return onHost(samples, sizeof(Point) + sizeof(float) + smaller.coils * sizeof(Complex)) +
           mostOf(preconditioningBytes(backend, samples, smaller.matrix), use);
}

} // namespace volute
