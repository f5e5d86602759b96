// Whether a prepared scan has the samples that its method needs.
#include "core/pipeline/stages/preparation.hpp"
#include "core/pipeline/stages/slice_problem.hpp"
#include "core/recipe/option.hpp"
#include "core/screening/completeness.hpp"
#include "core/trajectory/coverage.hpp"
#include "core/trajectory/revisits.hpp"

#include <set>
#include <utility>

namespace volute {
namespace {

bool poolsEchoes(const PreparedScan& prepared, const Recipe& recipe) {
    const SolveOrder order(prepared.binning.axes, recipe, prepared.course);
    return order.perSolve > 1 && (order.runsOverEchoes() || order.perSolve == order.perSlice);
}

/// A penalty along time joins frames by their order, which low rank does not know.
bool imagesHelp(const PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool) {
    const auto isPenalised = [&](const TimeAxis& time) {
        const auto given = recipe.penalties.find(nameOf(time.kind));
        return given != recipe.penalties.end() && given->second > 0;
    };
    if (recipe.method != &lowRankMethod ||
        std::ranges::any_of(prepared.binning.axes.named(AxisKind::Frame).times, isPenalised)) {
        return recipe.method->couples != Coupling::None;
    }
    return imagesAreLinked(prepared.scan, prepared.trajectory, prepared.binning, pool);
}

/// The readouts that fill each other's holes.
Binning solvedTogether(const PreparedScan& prepared, const Recipe& recipe, const Binning& byCounters) {
    Binning pooled = pooledFrames(prepared.scan, byCounters);
    const bool withEchoes = poolsEchoes(prepared, recipe) && byCounters.axes.sizeOf(AxisKind::Echo) > 1;
    for (std::size_t bin = pooled.slices(); bin < pooled.bins.size() && withEchoes; ++bin) {
        std::ranges::copy(std::exchange(pooled.bins[bin].readouts, {}),
                          std::back_inserter(pooled.bins[bin % pooled.slices()].readouts));
    }
    return pooled;
}

std::string describeGap(const Gap& gap, const Trajectory& trajectory) {
    Point place = gap.centre;
    std::ranges::for_each(place, [](double& k) { k = std::round(100 * k / pi) / 100 + 0.0; });
    return text("no sample lies within {} cells of ({})π", std::round(gap.cells),
                join(std::span(place).first(trajectory.dimensions()), ", "));
}

void judgeHoles(const PreparedScan& prepared, const Binning& images, ThreadPool& pool, Findings& findings) {
    const std::vector<Gap> gaps = findGaps(prepared.scan, prepared.trajectory, images, pool);
    if (gaps.empty()) {
        return;
    }
    const Gap& first = gaps.front();
    if (first.centre == Point{}) {
        findings.warn(
            "coverage-gap",
            text("K-space has a gap at its centre: the nearest sample is {} cells away. The image's brightness is "
                 "then wrong over large areas.",
                 std::round(10 * first.cells) / 10),
            "Acquire the centre too, as PETRA and WASPI do, or check how many samples were discarded.", gaps.size(),
            prepared.scan.locate(first.position));
        return;
    }
    findings.warn("coverage-gap",
                  text("{}-space has a hole: {}. The image lacks that detail; the place given is the nearest sample.",
                       images.bins.size() > 1 ? text("In {}, k", counted(gaps.size(), "image")) : "K",
                       describeGap(first, prepared.trajectory)),
                  {"Check whether the scan stopped early, and that the selected readouts cover k-space evenly.",
                   {setting("method", "wavelet")}},
                  gaps.size(), prepared.scan.locate(first.position));
}

/// Of frames that were cut or gated, and are solved one by one.
void noteHolesInFrames(const PreparedScan& prepared, ThreadPool& pool, Findings& findings) {
    if (const std::size_t frames = findGaps(prepared.scan, prepared.trajectory, prepared.binning, pool).size()) {
        findings.note(
            "coverage-gap",
            text("The readouts of {} leave a hole in k-space, which other frames fill.", counted(frames, "frame")),
            {"Use [[method temporal-tv]], or more [[readouts-per-frame]].", {setting("method", "temporal-tv")}},
            frames);
    }
}

/// What a frame lacks must come from frames near it in time. It does not if readouts turn by small steps.
void judgeLastingHoles(const PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings) {
    const Axis frames = prepared.binning.axes.named(AxisKind::Frame);
    const bool isOneCourse = frames.times.size() == 1 && frames.times.front().size == frames.size && !recipe.gates();
    if (!isOneCourse || frames.size < 4) {
        return;
    }
    // A few frames may leave a hole that the next one fills, and those of a sliding window count for less.
    const std::size_t perFrame = recipe.readoutsPerFrame.value_or(1);
    const std::size_t overlap = std::max<std::size_t>(1, perFrame / recipe.frameStep.value_or(perFrame));
    const std::size_t fewest = 6 * overlap;
    const Remedy remedy("Make longer frames with [[readouts-per-frame]], or acquire in an order that fills k-space "
                        "evenly at all times, such as the golden angle.");
    // A thin wedge has no usual spacing to be judged by, so the long stretch is needed too.
    const std::size_t half = frames.size / 2;
    const std::set<std::size_t, std::greater<>> lengths{half, std::min(half, std::max(fewest, frames.size / 8))};
    for (const std::size_t together : lengths) {
        const Binning stretches = pooledNeighbours(prepared.binning, together, poolsEchoes(prepared, recipe));
        std::vector<Gap> gaps = findGaps(prepared.scan, prepared.trajectory, stretches, pool);
        if (prepared.trajectory.structure == Structure::Lattice) {
            // Keyholes and random lines leave holes further out by design.
            std::erase_if(gaps, [](const Gap& gap) { return gap.centre != Point{}; });
        }
        if (!gaps.empty()) {
            findings.warn(
                "coverage-gap",
                text("K-space has a hole that lasts for {} frames in a row: {}. What the frames show of change "
                     "is then partly that of other times, with streaks that turn.",
                     together, describeGap(gaps.front(), prepared.trajectory)),
                remedy, gaps.size(), prepared.scan.locate(gaps.front().position));
            return;
        }
    }
    // Spiral arms in order leave many narrow holes. From a tenth of the series on, a simulated bolus that lasts a fifth
    // of it loses over a quarter of its height.
    const double away = framesToNearestVisit(
        prepared.scan, prepared.trajectory, pooledNeighbours(prepared.binning, 1, poolsEchoes(prepared, recipe)), pool);
    if (away > std::max(static_cast<double>(overlap), 0.1 * static_cast<double>(frames.size))) {
        findings.warn("coverage-gap",
                      text("Inner k-space is measured seldom: on average, a part of it lies {} of the {} frames from "
                           "its nearest measurement. A change that lasts for fewer than about {} frames comes out "
                           "flattened, and spreads to other times.",
                           std::round(10 * away) / 10, frames.size,
                           std::min<long>(std::lround(4 * away), static_cast<long>(frames.size))),
                      remedy);
    }
}

void judgeBody(const PreparedScan& prepared, const Recipe& recipe, Findings& findings) {
    const Extent solved = solvedMatrix(prepared, recipe);
    const std::string evidence = text("The oversampled readouts show signal out to {} times the field of view",
                                      std::round(20 * std::ranges::max(prepared.body.reach)) / 10);
    if (hasArrayOverImage(recipe)) {
        if (solved != matrixForBody(prepared)) {
            findings.warn("body-outside", evidence + ", which the supplied arrays do not cover, so it draws streaks.",
                          "Make them for a larger [[fov]] and [[matrix]].");
        }
    } else {
        findings.note("body-outside",
                      text("{}, so a matrix of {} is solved and then cropped.", evidence, describe(solved)));
    }
}

/// The part of the image that is lost or displaced. The widths, in cells, are fitted to the errors of simulated radial
/// and spiral scans of heads with 1 to 8 coils.
double expectedError(const PreparedScan& prepared, const Method& method, std::size_t coils) {
    const Filling& filling = prepared.solvedFilling;
    const double bySize = 1 / std::min(1.0, prepared.body.width);
    if (!method.iterates()) {
        return filling.aliasing(std::sqrt(bySize));
    }
    const auto count = static_cast<double>(coils);
    const double byCoils = std::min(count, 3.0);
    if (&method == &senseMethod) {
        return filling.loss(bySize * std::pow(byCoils, 2.0 / 3), bySize * std::min(count / 2, 4.0));
    }
    // A prior does more in a volume.
    const double known = byCoils + (prepared.trajectory.runsAreLevel ? 0 : 1);
    return filling.loss(bySize * known, bySize * std::min(count / 2, 8.0));
}

} // namespace

Findings checkCoverage(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings) {
    Findings unseen;
    Findings holes;
    // Unlike the job's own bins, these have the readouts with a weight of 0.
    const Binning byCounters = binByCounters(prepared.scan, unseen, recipe.selection.takesAll());
    const bool couples = recipe.method->couples != Coupling::None;
    const auto fillingOf = [&](const Binning& images) {
        return Filling(prepared.scan, prepared.trajectory, images, prepared.samples, pool);
    };
    prepared.solvedFilling = prepared.filling = fillingOf(prepared.binning);
    prepared.imagesHelp = imagesHelp(prepared, recipe, pool);
    if (recipe.gates() || couples) {
        const Binning together = solvedTogether(prepared, recipe, byCounters);
        prepared.solvedFilling = prepared.imagesHelp ? fillingOf(together) : prepared.filling;
        judgeHoles(prepared, together, pool, holes);
    } else {
        judgeHoles(prepared, recipe.regroups() ? byCounters : prepared.binning, pool, holes);
    }
    const bool hasHole = holes.warningCount() > 0;
    if (couples && !hasHole) {
        judgeLastingHoles(prepared, recipe, pool, holes);
    } else if (recipe.regroups() && !hasHole) {
        noteHolesInFrames(prepared, pool, holes);
    }
    if (recipe.selection.takesAll() && !recipe.split) {
        const bool hasOwnPoints = prepared.scan.generator.empty() && prepared.trajectory.structure == Structure::Free;
        checkCompleteness(prepared.scan, byCounters, hasOwnPoints && !hasHole && prepared.filling.share() > 0.9,
                          findings);
    }
    return holes;
}

bool aliasesStrongly(const PreparedScan& prepared, const Method& method, std::size_t coils) {
    return expectedError(prepared, method, coils) > 0.25;
}

void judgeSampling(const PreparedScan& prepared, const Recipe& recipe, std::size_t coils, Findings& findings) {
    constexpr double faintAliasing = 0.08;
    constexpr double visibleAliasing = 0.13;
    const Method& method = *recipe.method;
    if (method.iterates() && prepared.body.leavesFieldOfView()) {
        judgeBody(prepared, recipe, findings);
    }
    const bool couples = method.couples != Coupling::None;
    const Filling& filling = prepared.solvedFilling;
    const double aliasing = expectedError(prepared, method, coils);
    // Gridding's weights say it for a Cartesian scan.
    const bool isSaid = !method.iterates() && prepared.trajectory.structure == Structure::Lattice;
    if (aliasing < faintAliasing || isSaid) {
        return;
    }
    const std::string message =
        text("The samples of {} fill {}% of k-space, which is undersampled for {}. Expect streaks or ghosts with about "
             "{}% of the image's strength.",
             prepared.imagesHelp ? "all images that are solved together" : "an image",
             std::lround(100 * filling.share()), method.name, std::lround(100 * aliasing / std::hypot(1.0, aliasing)));
    const bool isSeries = prepared.binning.axes.sizeOf(AxisKind::Frame) > 2;
    Remedy remedy("Trust no fine detail, or acquire more readouts.");
    if (prepared.imagesHelp) {
        remedy = {"Trust no fine detail. Images help each other only if their trajectories differ."};
    } else if (couples) {
        remedy = {"Low rank cannot join images that share no part of inner k-space. Use [[method temporal-tv]].",
                  {setting("method", temporalTvMethod.name)}};
    } else if (isSeries || !method.iterates() || &method == &senseMethod) {
        const std::string better = isSeries ? temporalTvMethod.name : waveletMethod.name;
        remedy = {text("Use [[method {}]].", better), {setting("method", better)}};
    }
    const bool shows = aliasesStrongly(prepared, method, coils) ||
                       (!method.iterates() && aliasing > std::max(visibleAliasing, filling.noiseShare()));
    // Frames that the user cut are known to be short.
    if (shows && (couples || !recipe.regroups() || recipe.fit.kind != FitKind::None)) {
        findings.warn("undersampled", message, remedy);
    } else {
        findings.note("undersampled", message, remedy);
    }
}

} // namespace volute
