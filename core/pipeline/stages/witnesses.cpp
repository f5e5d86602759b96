// How well a scan explains itself, and a solver's result explains the scan.
#include "core/pipeline/stages/preparation.hpp"

#include "core/recipe/option.hpp"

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

} // namespace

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
