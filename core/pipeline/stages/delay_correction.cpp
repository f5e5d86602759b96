#include "core/pipeline/stages/preparation.hpp"

#include "core/base/text.hpp"
#include "core/calibration/delay_estimation.hpp"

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
        const std::size_t first = trajectory.runStart[run];
        const double height =
            std::abs(trajectory.points[first][2]) + std::abs(trajectory.points[trajectory.runStart[run + 1] - 1][2]);
        if (calibrates(binOf[prepared.scan.readoutIndexAt(first)]) && (!trajectory.runsAreLevel || height < 1e-6)) {
            chosen.push_back(run);
        }
    }
    std::vector<std::size_t> spread(std::min(mostRuns, chosen.size()));
    for (std::size_t i = 0; i < spread.size(); ++i) {
        spread[i] = chosen[i * chosen.size() / spread.size()];
    }
    return spread;
}

Readouts calibrationReadouts(const PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool) {
    const Trajectory& trajectory = prepared.trajectory;
    Sampling sampling{.matrix = trajectory.encodedMatrix};
    sampling.matrix[2] = trajectory.runsAreLevel ? 1 : sampling.matrix[2];
    Array<std::size_t> indices;
    for (const std::size_t run : calibrationRuns(prepared, calibrationSlice(prepared, pool))) {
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

/// Unequal delays do, and opposed spokes then no longer see the same projection.
bool movesSpokesSideways(const Delays& delays) {
    return std::hypot(delays.at(0, 0) - delays.at(1, 1), 2 * delays.at(0, 1)) > 0.1;
}

Delays estimateDelays(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Findings& findings,
                      Observer& observer) {
    const bool refine = recipe.delays.mode == DelayChoice::Mode::Refine;
    const Readouts readouts = calibrationReadouts(prepared, recipe, backend.hostThreads());
    const std::optional<DelayEstimate> opposed = delaysFromOpposedSpokes(readouts, backend.hostThreads());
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
    // Rounded, so that the figures shown are the ones used.
    std::ranges::for_each(estimate.delays.terms, [](double& term) { term = std::round(term * 1e4) / 1e4 + 0.0; });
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

} // namespace

Delays findDelays(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Findings& findings,
                  Observer& observer) {
    const Delays delays = recipe.delays.mode == DelayChoice::Mode::Given
                              ? recipe.delays.given
                              : estimateDelays(prepared, recipe, backend, findings, observer);
    requireAxes(delays, prepared.trajectory.dimensions());
    return delays;
}

// The scanner multiplied each sample by exp(i k·s) with the planned k, and the true k is needed.
void correctDelays(PreparedScan& prepared, const Recipe& recipe, const Delays& delays) {
    Trajectory& trajectory = prepared.trajectory;
    const auto phases = std::make_shared<Array<float>>();
    for (std::size_t run = 0; run < trajectory.runs(); ++run) {
        const std::size_t first = trajectory.runStart[run];
        const auto points = std::span(trajectory.points).subspan(first, trajectory.runStart[run + 1] - first);
        const std::vector<Point> planned(points.begin(), points.end());
        applyDelays(points, std::array<std::size_t, 2>{0, points.size()}, delays);
        const Point shift = scannerShift(prepared, recipe, prepared.scan.readoutAt(first));
        for (std::size_t i = 0; i < points.size(); ++i) {
            if (const double phase = dot(points[i] - planned[i], shift); std::isnormal(phase)) {
                phases->resize(trajectory.points.size());
                (*phases)[first + i] = static_cast<float>(phase);
            }
            if (isOutOfRange(points[i]) && !isOutOfRange(planned[i]) && trajectory.isUsed(first + i) &&
                (recipe.outOfRange == RangePolicy::Drop || recipe.outOfRange == RangePolicy::Error)) {
                trajectory.states[first + i] = PointState::Overshoot;
            }
        }
    }
    if (!phases->empty()) {
        prepared.samples.addPhase([phases](std::size_t position) { return (*phases)[position]; });
    }
    prepared.delays = delays;
}

} // namespace volute
