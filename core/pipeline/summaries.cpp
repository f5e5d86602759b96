#include "core/pipeline/summaries.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/images/export_image.hpp"

#include <algorithm>

namespace volute {

ReportEntry jobEntry(const Recipe& recipe, bool dryRun) {
    return [=](Report& report) {
        report.recipe = recipe;
        report.dryRun = dryRun;
    };
}

ReportEntry deviceEntry(const Backend& backend, bool computes) {
    return [computes, device = backend.info()](Report& report) {
        report.device = device;
        report.recipe.device = computes ? parseChoice<Device>(device.backend) : report.recipe.device;
    };
}

ReportEntry scanEntry(const PreparedScan& prepared) {
    const Scan& scan = prepared.scan;
    const Report::ScanSummary summary{scan.format,        scan.layout,           scan.coils,    scan.readouts.size(),
                                      scan.sampleCount(), prepared.binning.axes, scan.hasHeader};
    return [summary](Report& report) { report.scan = summary; };
}

ReportEntry unitsEntry(const PreparedScan& prepared) {
    const Units units = prepared.units.units;
    const Report::TrajectorySummary summary{.units = units == Units::Auto ? "unknown" : nameOf(units),
                                            .evidence = prepared.units.evidence,
                                            .toRadians = prepared.units.toRadians,
                                            .dimensions = prepared.trajectory.dimensions(),
                                            .thirdColumn = prepared.thirdColumn,
                                            .encodedMatrix = prepared.trajectory.encodedMatrix,
                                            .structure = prepared.trajectory.structure};
    return [=](Report& report) {
        report.trajectory = summary;
        report.recipe.units = units;
        report.recipe.thirdColumn = summary.thirdColumn.meaning;
    };
}

ReportEntry spaceEntry(const PreparedScan& prepared) {
    const bool isPlaced = prepared.geometry.affine(prepared.space.matrix).has_value();
    return [isPlaced, geometry = prepared.geometry, space = prepared.space,
            encoded = prepared.trajectory.encodedMatrix](Report& report) {
        report.image = {.matrix = space.matrix, .fovMm = space.fovMm, .hasGeometry = isPlaced, .geometry = geometry};
        report.recipe.matrix = space.matrix;
        report.recipe.fovMm = space.fovMm;
        report.recipe.encodedMatrix = encoded;
        report.recipe.encodedFovMm = space.encodedFovMm;
    };
}

ReportEntry delaysEntry(const Delays& delays, bool replacesOption) {
    return [=](Report& report) {
        report.delays = delays;
        report.recipe.delays = replacesOption ? DelayChoice{DelayChoice::Mode::Given, delays} : report.recipe.delays;
    };
}

ReportEntry gatingEntry(const Gating& gating) {
    const auto brief = [](std::optional<GatingSignal> signal) {
        if (signal) {
            signal->values = signal->trace = std::vector<float>();
        }
        return signal;
    };
    return [summary = Gating{brief(gating.heart), brief(gating.breathing), gating.beats, gating.irregularBeats}](
               Report& report) { report.gating = summary; };
}

ReportEntry rangeEntry(const RangeCheck& check) {
    return [check](Report& report) {
        if (report.trajectory) {
            report.trajectory->outOfRange = check.outside.count;
            report.trajectory->nonFinite = check.nonFinite.count;
        }
    };
}

ReportEntry densityEntry(const PreparedScan& prepared, const std::vector<DensityMethod>& used) {
    std::vector<DensityMethod> distinct;
    std::ranges::copy_if(used, std::back_inserter(distinct),
                         [&](DensityMethod method) { return std::ranges::count(distinct, method) == 0; });
    const std::string names = join(distinct, ", ", [&](DensityMethod method) {
        return method == DensityMethod::Auto ? prepared.weightsName : nameOf(method);
    });
    return [=](Report& report) {
        if (report.image) {
            report.image->density = distinct.empty() ? "preconditioner" : names;
        }
        report.recipe.density = distinct.size() == 1 ? distinct.front() : report.recipe.density;
    };
}

void addSolve(Report::SolverSummary& summary, Solved& solved, double energy) {
    const SolverLog& log = solved.solution.log;
    if (summary.solves++ == 0) {
        summary.firstResiduals = log.residuals;
        summary.firstLargest = log.largest;
    }
    if (summary.layers.empty()) {
        summary.layers = std::move(solved.layers);
    }
    if (!solved.support.empty()) {
        const double share =
            static_cast<double>(std::ranges::count(solved.support, 1)) / static_cast<double>(solved.support.size());
        summary.supportShare += (share - summary.supportShare) / static_cast<double>(summary.solves);
    }
    if (solved.network) {
        summary.networks.push_back(*solved.network);
    }
    summary.iterations = std::max(summary.iterations, log.residuals.size());
    summary.endings.push_back({energy, log.residuals.back(), log.drift});
    const double least = 0.05 * std::ranges::max(summary.endings, {}, &Report::SolverSummary::Ending::energy).energy;
    summary.residual = summary.drift = 0;
    for (const auto& [own, residual, drift] : summary.endings) {
        if (own >= least) {
            summary.residual = std::max(summary.residual, residual);
            summary.drift = std::max(summary.drift, drift);
        }
    }
    summary.converged += log.stop == StopReason::Converged ? 1 : 0;
    summary.stoppedEarly = summary.stoppedEarly || log.stop == StopReason::Early;
}

double lostShare(const Report::SolverSummary& summary) {
    double energy = 1e-300;
    std::ranges::for_each(summary.endings, [&](const auto& solve) { energy += solve.energy; });
    return summary.lostEnergy / energy;
}

void noteUnusedOptions(const Recipe& recipe, Findings& findings) {
    std::vector<std::string> unused;
    for (const Option& option : recipeOptions()) {
        if (!option.isUsed(recipe) && option.get(recipe) != option.get({})) {
            unused.push_back(text("[[{}]]", option.name));
        }
    }
    if (!unused.empty()) {
        findings.note("option-unused", text("This reconstruction has no use for {}.", join(unused, " or ")),
                      "[[maps]], [[lambda]] and [[iterations]] need an iterative [[method]], [[model]], [[support]] "
                      "and [[strength]] "
                      "the learned one, and [[basis]] and [[rank]] the subspace. The others need the option or "
                      "generator that their help names.",
                      unused.size());
    }
}

void noteUnusedExportOptions(const Recipe& recipe, const std::string& path, Findings& findings) {
    const bool sidecar = exportedFiles(path, recipe.bids) != exportedFiles(path, false);
    const bool isDicom = lowercase(path).ends_with(".dcm");
    std::vector<std::string> unused;
    for (const auto& [name, used] : {std::pair("series-number", isDicom || sidecar),
                                     {"series-description", isDicom || sidecar},
                                     {"study-uid", isDicom},
                                     {"study-description", isDicom},
                                     {"bids", sidecar}}) {
        if (!used && recipeOption(name).get(recipe) != recipeOption(name).get({})) {
            unused.push_back(text("[[{}]]", name));
        }
    }
    if (!unused.empty()) {
        findings.note("option-unused", text("This format has no use for {}.", join(unused, " or ")),
                      "Series and studies are DICOM's, and a sidecar goes with NIfTI.", unused.size());
    }
    if (const std::string other = exportedFiles(path, true).back();
        !sidecar && other.ends_with(".json") && isFile(path) && isFile(other) && statusInReportFile(other).empty()) {
        findings.note("old-sidecar", "The sidecar of the image that is replaced stays as it is.",
                      "Write it anew with [[bids]], or remove it.");
    }
}

void noteEmptyImages(const Axes& axes, const std::vector<std::size_t>& empty, const Recipe& recipe,
                     Findings& findings) {
    if (empty.size() == axes.volumes()) {
        throw refusal("no sample is left after those out of range or not finite",
                      "Check [[traj-units]] and [[encoded-matrix]].");
    }
    findings.warn(
        "empty-image",
        text("{} of {} images have no usable sample and are {}; the first is {}.", empty.size(), axes.volumes(),
             recipe.method->couples != Coupling::None ? "filled from their neighbours" : "left zero",
             axes.describe(std::ranges::min(empty))),
        Remedy(recipe.gates() ? "Use fewer bins, or soft ones." : "Check whether the scan was stopped early."),
        empty.size());
}

} // namespace volute
