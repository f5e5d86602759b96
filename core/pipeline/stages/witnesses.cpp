// What a prepared scan says of the image that it can give.
#include "core/pipeline/stages/preparation.hpp"
#include "core/pipeline/stages/slice_problem.hpp"
#include "core/recipe/option.hpp"
#include "core/screening/completeness.hpp"
#include "core/trajectory/coverage.hpp"

#include <utility>

namespace volute {
namespace {

/// Half as much field of view again, with the same pixels.
std::vector<Fix> enlargements(const PreparedScan& prepared) {
    const ImageSpace& space = prepared.space;
    if (!space.fovMm || !space.encodedFovMm) {
        return {};
    }
    Extent matrix = space.matrix;
    Point fov = *space.fovMm;
    for (std::size_t axis = 0; axis < (prepared.trajectory.runsAreLevel ? 2 : 3); ++axis) {
        matrix[axis] += matrix[axis] / 4 * 2;
        fov[axis] *= static_cast<double>(matrix[axis]) / static_cast<double>(space.matrix[axis]);
    }
    return {{{{"fov", formatFov(fov)},
              {"matrix", describe(matrix)},
              {"encoded-fov", formatFov(*space.encodedFovMm)},
              {"encoded-matrix", describe(prepared.trajectory.encodedMatrix)}},
             "Enlarge the field of view by half"}};
}

/// The readouts that fill each other's holes.
Binning solvedTogether(const Scan& scan, const Binning& byCounters, bool withEchoes) {
    Binning pooled = pooledFrames(scan, byCounters);
    for (std::size_t bin = pooled.slices(); bin < pooled.bins.size() && withEchoes; ++bin) {
        std::ranges::copy(std::exchange(pooled.bins[bin].readouts, {}),
                          std::back_inserter(pooled.bins[bin % pooled.slices()].readouts));
    }
    return pooled;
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

} // namespace

Findings checkCoverage(const PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings) {
    Findings unseen;
    Findings holes;
    const Binning byCounters = recipe.regroups() ? binByCounters(prepared.scan, unseen) : prepared.binning;
    const bool poolsFrames = recipe.gates() || recipe.method->couples != Coupling::None;
    const SolveOrder order(prepared.binning.axes, recipe, prepared.course);
    const bool poolsEchoes = order.perSolve > 1 && (order.runsOverEchoes() || order.perSolve == order.perSlice) &&
                             byCounters.axes.sizeOf(AxisKind::Echo) > 1;
    reportGaps(prepared.scan, prepared.trajectory,
               poolsFrames ? solvedTogether(prepared.scan, byCounters, poolsEchoes) : byCounters, pool, holes);
    const bool hasHole = holes.warningCount() > 0;
    if (recipe.regroups() && recipe.method->couples == Coupling::None && !hasHole) {
        reportGaps(prepared.scan, prepared.trajectory, prepared.binning, pool, holes, true);
    }
    if (recipe.selection.takesAll() && !recipe.split) {
        const bool hasOwnPoints = prepared.scan.generator.empty() && prepared.trajectory.structure == Structure::Free;
        // Readouts with a weight of 0 are in no bin, but they are in the file.
        checkCompleteness(prepared.scan,
                          recipe.hasFile("readout-weights") ? binByCounters(prepared.scan, unseen) : byCounters,
                          hasOwnPoints && !hasHole && prepared.filling.share() > 0.9, findings);
    }
    return holes;
}

void judgeSampling(const PreparedScan& prepared, const Recipe& recipe, std::size_t coils, Findings& findings) {
    constexpr double faintAliasing = 0.08;
    constexpr double visibleAliasing = 0.13;
    constexpr double strongAliasing = 0.25;
    const Method& method = *recipe.method;
    if (method.iterates() && prepared.body.leavesFieldOfView()) {
        judgeBody(prepared, recipe, findings);
    }
    // Coils bridge gaps of up to about four cells, and a prior doubles that.
    const double byCoils = std::clamp(static_cast<double>(coils) / 2, 1.3, 4.0);
    const double bySize = 1 / std::min(1.0, prepared.body.width);
    const double aliasing = method.iterates()
                                ? prepared.filling.loss(byCoils * bySize * (&method == &senseMethod ? 1 : 2))
                                : prepared.filling.aliasing(std::sqrt(bySize));
    // Gridding's weights say it for a Cartesian scan.
    const bool isSaid = !method.iterates() && prepared.trajectory.structure == Structure::Lattice;
    if (aliasing < faintAliasing || method.couples != Coupling::None || isSaid) {
        return;
    }
    const std::string message = text("The samples of an image fill {}% of k-space, which is undersampled for {}. "
                                     "Expect streaks or ghosts with about {}% of the image's strength.",
                                     std::lround(100 * prepared.filling.share()), method.name,
                                     std::lround(100 * aliasing / std::hypot(1.0, aliasing)));
    const bool isSeries = prepared.binning.axes.sizeOf(AxisKind::Frame) > 2;
    Remedy remedy("Trust no fine detail, or acquire more readouts.");
    if (isSeries || !method.iterates() || &method == &senseMethod) {
        const std::string better = isSeries ? temporalTvMethod.name : waveletMethod.name;
        remedy = {text("Use [[method {}]].", better), {setting("method", better)}};
    }
    const bool shows = aliasing > strongAliasing ||
                       (!method.iterates() && aliasing > std::max(visibleAliasing, prepared.filling.noiseShare()));
    // Frames that the user cut are known to be short.
    (recipe.regroups() && recipe.fit.kind == FitKind::None) || !shows ? findings.note("undersampled", message, remedy)
                                                                      : findings.warn("undersampled", message, remedy);
}

void judgeResidual(double residual, double noiseResidual, const Consistency& consistency, bool mapsAreSupplied,
                   Findings& findings) {
    // Sound real scans leave up to about 0.2 beyond their noise and their misfit.
    if (residual < 0.3 + (std::isnan(consistency.misfit) ? 0 : consistency.misfit) + 1.5 * noiseResidual) {
        return;
    }
    Remedy remedy("Check the noise scan and the field of view, and compare with [[method gridding]].",
                  {setting("method", "gridding")});
    if (mapsAreSupplied) {
        const Fix estimate{{{"maps", "auto"}, {"maps-from", ""}}, "Estimate the maps from this scan"};
        remedy = {"Check that the maps belong to this scan, and have its coils in its order.", {estimate}};
    }
    findings.warn("model-mismatch",
                  text("The image and the coil maps leave {}% of the samples unexplained, where noise leaves {}%.",
                       std::lround(100 * residual), std::lround(100 * noiseResidual)),
                  remedy);
}

void judgeBasis(double residual, double noiseResidual, const Consistency& consistency, Findings& findings) {
    if (residual > std::hypot(0.1 + (std::isnan(consistency.misfit) ? 0 : consistency.misfit), 1.1 * noiseResidual)) {
        findings.warn("basis-misfit",
                      text("The basis and the coil maps leave {}% of the samples unexplained, where noise leaves {}%.",
                           std::lround(100 * residual), std::lround(100 * noiseResidual)),
                      "Check that [[basis]] describes this scan, check [[train-length]] and the order of the readouts, "
                      "or raise [[rank]].");
    }
}

void describeBasis(const std::string& what, double lost, Findings& findings) {
    const std::string message =
        text("The basis {}, and leaves out {}% of its curves' energy.", what, std::round(1e5 * lost) / 1e3);
    if (lost < 0.01) {
        findings.note("subspace", message);
        return;
    }
    findings.warn("basis-misfit", message + " What moves or changes is then not shown truly.",
                  "Raise [[rank]]. For motion, use [[method temporal-tv]].");
}

Consistency checkScan(const PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings,
                      const Observer& observer) {
    std::map<std::string, std::string> given;
    for (const Option& option : recipeOptions()) {
        if (const std::string value = option.get(recipe); value != option.get({})) {
            given[option.name] = value;
        }
    }
    // Soon after an inversion, readouts are meant to disagree.
    Binning settled = prepared.binning;
    for (std::size_t bin = 0; bin < settled.bins.size() && prepared.course.inverts; ++bin) {
        settled.bins[bin] = prepared.course.isLate(settled.axes, bin) ? settled.bins[bin] : Bin();
    }
    return checkConsistency({prepared.scan, prepared.trajectory, prepared.samples, settled, pool, observer, given,
                             prepared.delays.terms,
                             [&](const Readout& readout) { return scannerShift(prepared, recipe, readout); },
                             prepared.body.width, enlargements(prepared), recipe.gates() || prepared.course.inverts},
                            findings);
}

} // namespace volute
