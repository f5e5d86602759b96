#include "core/pipeline/stages/preparation.hpp"

#include "core/base/text.hpp"
#include "core/calibration/delay_estimation.hpp"
#include "core/calibration/ghosts.hpp"

namespace volute {
namespace {

/// The middle slice, or else the strongest if that one is nearly empty.
std::size_t calibrationSlice(const PreparedScan& prepared, ThreadPool& pool) {
    const Binning& binning = prepared.binning;
    std::vector<double> energies(binning.slices());
    for (std::size_t slice = 0; slice < energies.size() && energies.size() > 1; ++slice) {
        Array<std::size_t> positions;
        const std::vector<std::size_t>& readouts = binning.bins[slice].readouts;
        for (const std::size_t index : std::span(readouts).first(std::min<std::size_t>(readouts.size(), 4))) {
            const Readout& readout = prepared.scan.readouts[index];
            for (std::size_t position = readout.first; position < readout.first + readout.samples; ++position) {
                positions.insert(positions.end(), prepared.trajectory.isUsed(position) ? 1 : 0, position);
            }
        }
        std::ranges::for_each(prepared.samples.scaledRows(positions, pool),
                              [&](Complex value) { energies[slice] += squaredMagnitude(value); });
    }
    const auto strongest = std::ranges::max_element(energies);
    return energies[energies.size() / 2] >= 0.1 * *strongest ? energies.size() / 2
                                                             : static_cast<std::size_t>(strongest - energies.begin());
}

/// Of a stack's runs, those nearest to kz = 0.
void keepCentralPlane(const Trajectory& trajectory, std::vector<std::size_t>& runs) {
    const auto heightOf = [&](std::size_t run) {
        return std::abs(trajectory.points[trajectory.runStart[run]][2] +
                        trajectory.points[trajectory.runStart[run + 1] - 1][2]);
    };
    double least = std::numeric_limits<double>::infinity();
    std::ranges::for_each(runs, [&](std::size_t run) { least = std::min(least, heightOf(run)); });
    std::erase_if(runs, [&](std::size_t run) { return trajectory.runsAreLevel && !(heightOf(run) < least + 1e-4); });
}

/// The runs of a slice's first image, or of its central plane.
std::vector<std::size_t> runsOfFirstImage(const PreparedScan& prepared, std::size_t slice) {
    const Trajectory& trajectory = prepared.trajectory;
    std::vector<std::size_t> runs;
    for (const std::size_t index : prepared.binning.bins[slice].readouts) {
        std::ranges::copy(trajectory.runsOf(prepared.scan.readouts[index]), std::back_inserter(runs));
    }
    keepCentralPlane(trajectory, runs);
    return runs;
}

/// The axis of a scan's lines, if it is echo-planar.
std::optional<std::size_t> echoPlanarAxis(const PreparedScan& prepared) {
    constexpr std::size_t stride = 13;
    const Trajectory& trajectory = prepared.trajectory;
    if (!trajectory.runsAreLevel) {
        return std::nullopt;
    }
    std::vector<Point> steps;
    for (const std::size_t run : runsOfFirstImage(prepared, 0)) {
        for (std::size_t i = trajectory.runStart[run] + run % stride; i + 1 < trajectory.runStart[run + 1];
             i += stride) {
            const Point step = trajectory.points[i + 1] - trajectory.points[i];
            steps.push_back(length(step) < pi / 2 ? step * trajectory.cellsPerRadian() : Point{});
        }
    }
    return alternatingAxis(steps);
}

/// The runs that the estimate is made from: those of one slice's first echo, since other slices have other
/// images, and in a stack those in the plane kz = 0.
std::vector<std::size_t> calibrationRuns(const PreparedScan& prepared, std::size_t slice) {
    constexpr std::size_t mostRuns = 2000;
    const Trajectory& trajectory = prepared.trajectory;
    const Axes& axes = prepared.binning.axes;
    const std::vector<std::size_t> binOf = prepared.binning.binOfReadouts(prepared.scan);
    const auto calibrates = [&](std::size_t bin) {
        return bin == Binning::none ? axes.volumes() == axes.sizeOf(AxisKind::Frame)
                                    : axes.along(AxisKind::Slice, bin) == slice && axes.along(AxisKind::Echo, bin) == 0;
    };
    std::vector<std::size_t> chosen;
    for (std::size_t run = 0; run < trajectory.runs(); ++run) {
        if (calibrates(binOf[prepared.scan.readoutIndexAt(trajectory.runStart[run])])) {
            chosen.push_back(run);
        }
    }
    keepCentralPlane(trajectory, chosen);
    std::vector<std::size_t> spread(std::min(mostRuns, chosen.size()));
    for (std::size_t i = 0; i < spread.size(); ++i) {
        spread[i] = chosen[i * chosen.size() / spread.size()];
    }
    return spread;
}

Readouts calibrationReadouts(const PreparedScan& prepared, const Recipe& recipe, const std::vector<std::size_t>& runs,
                             ThreadPool& pool) {
    const Trajectory& trajectory = prepared.trajectory;
    Sampling sampling{.matrix = trajectory.encodedMatrix};
    sampling.matrix[2] = trajectory.runsAreLevel ? 1 : sampling.matrix[2];
    Array<std::size_t> indices;
    for (const std::size_t run : runs) {
        for (std::size_t i = trajectory.runStart[run]; i <= trajectory.runStart[run + 1]; ++i) {
            // A sample that is left out breaks the run, since delays count in samples.
            if (i < trajectory.runStart[run + 1] && trajectory.isUsed(i) && length(trajectory.points[i]) < 2 * pi) {
                indices.push_back(i);
                sampling.points.push_back(trajectory.points[i]);
            } else if (sampling.points.size() > sampling.runStart.back()) {
                sampling.runStart.push_back(sampling.points.size());
            }
        }
    }
    return {std::move(sampling), prepared.samples.coils(), prepared.samples.scaledRows(indices, pool),
            scannerShift(prepared, recipe, prepared.scan.readoutAt(indices.empty() ? 0 : indices.front()))};
}

constexpr double doubtfulFrom = 0.1;

/// Rounded, so that the figures shown are the ones used.
double asShown(double term) { return std::round(term * 1e4) / 1e4 + 0.0; }

/// Unequal delays do, and opposed spokes then no longer see the same projection.
bool movesSpokesSideways(const Delays& delays) {
    return std::hypot(delays.at(0, 0) - delays.at(1, 1), 2 * delays.at(0, 1)) > 0.1;
}

Delays estimateDelays(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Findings& findings,
                      Observer& observer) {
    const bool refine = recipe.delays.mode == DelayChoice::Mode::Refine;
    ThreadPool& pool = backend.hostThreads();
    const Readouts readouts =
        calibrationReadouts(prepared, recipe, calibrationRuns(prepared, calibrationSlice(prepared, pool)), pool);
    const std::optional<DelayEstimate> opposed = delaysFromOpposedSpokes(readouts, pool);
    bool fitted = !opposed || refine || movesSpokesSideways(opposed->delays);
    DelayEstimate estimate = opposed && !fitted ? *opposed : fitDelays(backend, readouts, opposed, observer);
    if (opposed && !refine && !(estimate.uncertainty <= doubtfulFrom)) {
        estimate = *opposed;
        fitted = false;
    }
    if (!(estimate.uncertainty < 1)) {
        throw refusal("the gradient delays cannot be estimated from this scan: its readouts overlap too little near "
                      "the centre of k-space, or disagree there",
                      {"Give them as [[delays X:Y:XY]], or use [[delays none]].", {setting("delays", "none")}});
    }
    std::ranges::transform(estimate.delays.terms, estimate.delays.terms.begin(), asShown);
    findings.note("delays-estimated",
                  text("The gradient delays are {} samples, {}, with a standard error of {}.",
                       formatDelays({DelayChoice::Mode::Given, estimate.delays}),
                       fitted ? "fitted to the centre of k-space" : "from opposed spokes", estimate.uncertainty));
    if (estimate.uncertainty > doubtfulFrom) {
        findings.warn("delays-doubtful",
                      text("The estimated delays are uncertain by {} samples.", estimate.uncertainty),
                      {"Compare the image with that of [[delays none]], or give them as [[delays X:Y:XY]].",
                       {setting("delays", "none")}});
    }
    return estimate.delays;
}

std::optional<GhostEstimate> findGhost(const PreparedScan& prepared, const Recipe& recipe, std::size_t axis,
                                       Backend& backend) {
    ThreadPool& pool = backend.hostThreads();
    const std::vector<std::size_t> runs = runsOfFirstImage(prepared, calibrationSlice(prepared, pool));
    return estimateGhost(backend, calibrationReadouts(prepared, recipe, runs, pool), axis);
}

/// "-0.7 samples (-3 µs)"
std::string describeDelay(const Trajectory& trajectory, double samples) {
    const double dwell = 1e6 * trajectory.clocks.front().dwellSeconds;
    return text("{} samples{}", samples, dwell > 0 ? text(" ({} µs)", samples * dwell) : "");
}

Delays givenDelays(const Trajectory& trajectory, const DelayChoice& choice) {
    if (choice.inMicroseconds) {
        requireDwell(trajectory, "a delay in microseconds");
    }
    const Delays delays = choice.inSamples(trajectory.dimensions(), trajectory.clocks.front().dwellSeconds);
    requireAxes(delays, trajectory.dimensions());
    return delays;
}

} // namespace

DelayCorrection findDelays(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Findings& findings,
                           Observer& observer) {
    if (recipe.delays.mode == DelayChoice::Mode::Given) {
        return {givenDelays(prepared.trajectory, recipe.delays)};
    }
    if (!prepared.scan.hasSamples()) {
        throw refusal("delays are estimated from a scan's samples, and it has none", "Give them as [[delays X:Y:XY]].");
    }
    const std::optional<std::size_t> axis = echoPlanarAxis(prepared);
    if (const auto ghost = axis ? findGhost(prepared, recipe, *axis, backend) : std::nullopt) {
        const double delay = asShown(ghost->delay);
        findings.note("delays-estimated",
                      text("The echo-planar lines leave the least ghost with a delay of {} and a phase of ±{} radians.",
                           describeDelay(prepared.trajectory, delay), std::abs(ghost->phase)));
        return {{{delay, delay}}, axis, ghost->phase};
    }
    const Delays delays = estimateDelays(prepared, recipe, backend, findings, observer);
    requireAxes(delays, prepared.trajectory.dimensions());
    return {delays};
}

// The scanner multiplied each sample by exp(i k·s) with the planned k, and the true k is needed.
void correctDelays(PreparedScan& prepared, const Recipe& recipe, const DelayCorrection& correction) {
    Trajectory& trajectory = prepared.trajectory;
    const auto phases = std::make_shared<Array<float>>();
    for (std::size_t run = 0; run < trajectory.runs(); ++run) {
        const std::size_t first = trajectory.runStart[run];
        const std::vector<Point> planned(&trajectory.points[first],
                                         trajectory.points.data() + trajectory.runStart[run + 1]);
        Delays delays = correction.delays;
        if (recipe.delays.inMicroseconds) {
            const double ratio = trajectory.clocks.front().dwellSeconds / trajectory.clocks[run].dwellSeconds;
            std::ranges::for_each(delays.terms, [ratio](double& term) { term *= ratio; });
        }
        std::vector<Point> points = planned;
        applyDelays(points, std::array<std::size_t, 2>{0, points.size()}, delays);
        const Point shift = scannerShift(prepared, recipe, prepared.scan.readoutAt(first));
        for (std::size_t i = 0; i < points.size(); ++i) {
            double phase = dot(points[i] - planned[i], shift);
            if (const auto axis = correction.lineAxis) {
                const Point step = points[std::min(i + 1, points.size() - 1)] - points[i - std::min<std::size_t>(i, 1)];
                phase += step[*axis] > 0 ? correction.linePhase : -correction.linePhase;
            }
            if (std::isnormal(phase)) {
                phases->resize(trajectory.points.size());
                (*phases)[first + i] = static_cast<float>(phase);
            }
            movePoint(trajectory, first + i, points[i], recipe.outOfRange);
        }
    }
    if (!phases->empty()) {
        prepared.samples.addPhase([phases](std::size_t position) { return (*phases)[position]; });
    }
    prepared.delays = correction.delays;
}

void checkGhosts(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Findings& findings) {
    // A ghost lies in the dark, so it shows sooner than streaks do.
    constexpr double visibleGhost = 0.08;
    constexpr double clearGain = 0.01;
    const std::optional<std::size_t> axis = recipe.delays.isEstimated() ? std::nullopt : echoPlanarAxis(prepared);
    const auto ghost = axis ? findGhost(prepared, recipe, *axis, backend) : std::nullopt;
    if (ghost && ghost->effect > visibleGhost && ghost->gain > clearGain) {
        findings.warn(
            "model-mismatch",
            text("Echo-planar lines that run opposite ways disagree, which draws a ghost with {}% of the image's "
                 "strength. A delay of {} and a phase of ±{} radians explain it.",
                 std::lround(100 * ghost->effect),
                 describeDelay(prepared.trajectory, ghost->delay + prepared.delays.at(*axis, *axis)),
                 std::abs(ghost->phase)),
            {"Use [[delays auto]].", {setting("delays", "auto")}});
    }
}

} // namespace volute
