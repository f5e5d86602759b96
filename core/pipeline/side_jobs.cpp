#include "core/pipeline/side_jobs.hpp"

#include "core/base/text.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/pipeline/stages/slice_problem.hpp"
#include "core/recipe/option.hpp"

namespace volute {
namespace {

/// Shows nothing of a side job, and lets it be stopped.
struct QuietObserver final : Observer {
    explicit QuietObserver(const Observer& watched) : whole(watched) {}
    [[nodiscard]] bool stopRequested() const override { return whole.stopRequested(); }

    const Observer& whole;
};

/// A penalty in time can fill one frame's gaps only from frames that have other gaps.
bool framesDiffer(const PreparedScan& prepared) {
    const Binning& binning = prepared.binning;
    const std::size_t stride = binning.frameStride();
    const auto markOf = [&](std::size_t frame) {
        const Bin& bin = binning.bins[frame * stride];
        const Readout& readout = prepared.scan.readouts[bin.readouts.empty() ? 0 : bin.readouts.front()];
        return prepared.trajectory.points[readout.first + readout.samples * 3 / 4];
    };
    return binning.axes.sizeOf(AxisKind::Frame) > 3 && distance(markOf(0), markOf(1)) > 1e-3;
}

std::pair<const Method*, std::string> methodFor(const PreparedScan& prepared, const Recipe& recipe) {
    const double aliasing = prepared.filling.aliasing(1);
    const std::string filled = text("samples fill {}% of k-space", std::lround(100 * prepared.filling.share()));
    // Bins fall unevenly, so their streaks come and go with the least change to their edges.
    const bool isSparseCine = recipe.gates() && prepared.filling.share() < 0.9;
    if ((aliasing > 0.1 || isSparseCine) && framesDiffer(prepared)) {
        return {&temporalTvMethod, text("each frame's {}, and other frames fill the gaps", filled)};
    }
    if (aliasing > 0.1 && recipe.fit.isOverEchoes()) {
        return {&lowRankMethod, text("each echo's {}, and the other echoes help", filled)};
    }
    if (aliasing > 0.05) {
        return {&waveletMethod, text("the {}, which leaves streaks that a prior must clear", filled)};
    }
    if (recipe.hasFieldMap() || recipe.hasFile("maps") || recipe.hasFile("maps-from")) {
        return {&senseMethod, text("the {}, and a model makes full use of the supplied maps", filled)};
    }
    const bool needsPhase =
        recipe.part == ImagePart::Phase || recipe.part == ImagePart::ComplexValue || recipe.fit.isOverEchoes();
    if (prepared.samples.coils() > 1 && (needsPhase || prepared.trajectory.structure != Structure::Lattice)) {
        return {&senseMethod, text("the {}, and coil maps combine the {} coils with their phase and the least noise",
                                   filled, prepared.samples.coils())};
    }
    return {&griddingMethod, text("the {}, so it needs no model", filled)};
}

/// The job's own way of reading, for the matrix that it solves, and with nothing that is particular to its readouts.
Recipe calibrationRecipe(const PreparedScan& prepared, const Recipe& recipe) {
    Recipe other{.thirdColumn = recipe.thirdColumn,
                 .matrix = solvedMatrix(prepared, recipe),
                 .method = &senseMethod,
                 .maps = recipe.maps,
                 .iterations = 1,
                 .virtualCoils = prepared.scan.coils,
                 .whiten = Whitening::Off,
                 .delays = recipe.delays,
                 .dwellMicroseconds = recipe.dwellMicroseconds,
                 .threads = recipe.threads,
                 .memoryBytes = recipe.memoryBytes,
                 .tolerance = recipe.tolerance,
                 .axisMap = recipe.axisMap,
                 .sign = recipe.sign,
                 .fovShift = recipe.fovShift,
                 .check = recipe.check,
                 .phaseReference = recipe.phaseReference,
                 .girfBandwidthKhz = recipe.girfBandwidthKhz};
    recipeOption("girf").set(other, recipe.file("girf"));
    // Without a stated field of view, any number serves for both scans.
    const Point encodedFov = prepared.space.encodedFovMm.value_or(Point{100, 100, 100});
    Point& fov = other.fovMm.emplace(encodedFov);
    for (std::size_t axis = 0; axis < prepared.trajectory.dimensions(); ++axis) {
        fov[axis] *= prepared.space.fromEncoded[axis] * static_cast<double>(solvedMatrix(prepared, recipe)[axis]) /
                     static_cast<double>(prepared.trajectory.encodedMatrix[axis]);
    }
    other.encodedFovMm = encodedFov;
    other.encodedMatrix = prepared.trajectory.encodedMatrix;
    return other;
}

/// With its own trajectory if it has one, and else with the job's.
Scan openOther(const std::string& name, const Recipe& recipe, Recipe& other, Findings& findings, Observer& observer) {
    Findings unseen;
    if (readScan(name, {}, unseen, observer, true).trajectory.empty()) {
        other.trajectory = recipe.trajectory;
        other.axes = recipe.axes;
        other.units = recipe.units;
        other.spokeDegrees = recipe.spokeDegrees;
        other.ramp = recipe.ramp;
        other.interleaves = recipe.interleaves;
        other.trajectoryScale = recipe.trajectoryScale;
    }
    Recipe reading = other;
    reading.encodedMatrix.reset();
    Scan scan = readScan(name, reading, findings, observer);
    other.encodedMatrix = scan.encoded.matrix ? std::nullopt : other.encodedMatrix;
    other.encodedFovMm = scan.encoded.fovMm ? std::nullopt : other.encodedFovMm;
    return scan;
}

void requireSameSlices(const PreparedScan& prepared, const Image& maps, Findings& findings) {
    if (maps.slices() != prepared.binning.slices()) {
        throw refusal(
            text("it has {}, and the scan has {}", counted(maps.slices(), "slice"), prepared.binning.slices()),
            "Give [[maps-from]] a scan of the same slices.");
    }
    const std::vector<Pose>& own = prepared.binning.poses;
    if (!own.empty() && !maps.geometry.poses.empty() && !std::ranges::equal(own, maps.geometry.poses, &Pose::sameAs)) {
        findings.warn("reference-differs",
                      text("The scan of [[maps-from]] has another position or orientation, and its maps are laid over "
                           "the image as they are."),
                      "Use a scan of the same slices.");
    }
}

} // namespace

const Method* chooseMethod(const Scan& scan, const Recipe& recipe, Backend& backend, Findings& findings,
                           Observer& observer) {
    Recipe plain = recipe;
    plain.check = Checking::Off;
    plain.delays = {};
    plain.files.erase("girf");
    Report unseen;
    Runner runner(unseen, observer);
    PreparedScan prepared(scan);
    layOut(prepared, plain, backend.hostThreads(), runner);
    screenAndCorrect(prepared, plain, false, backend, runner);
    const auto [method, reason] = methodFor(prepared, recipe);
    findings.note("method-chosen", text("The method is {}, because {}.", method->name, reason));
    return method;
}

Image borrowMaps(const PreparedScan& prepared, const Recipe& recipe, const std::shared_ptr<Backend>& backend,
                 Findings& findings, Observer& observer) {
    const std::string name = recipe.file("maps-from");
    try {
        Report report;
        Recipe other = calibrationRecipe(prepared, recipe);
        Scan scan = openOther(name, recipe, other, report.findings, observer);
        if (scan.coils != prepared.scan.coils) {
            throw refusal(text("it has {}, and the scan has {}", counted(scan.coils, "coil"), prepared.scan.coils),
                          "Give [[maps-from]] a scan with the same coils.");
        }
        QuietObserver quiet(observer);
        Image maps =
            std::move(runJob({name, other, Goal::Images, 0, std::move(scan), backend, {Saved::Maps}}, report, quiet)
                          .saved.at(Saved::Maps));
        requireSameSlices(prepared, maps, findings);
        for (const Finding& finding : report.findings.all()) {
            // Maps need only the centre of k-space.
            if (finding.severity == Severity::Warning && finding.code != "undersampled") {
                findings.warn(finding.code, text("In {}: {}", name, finding.message),
                              "Reconstruct that scan on its own to see more.");
            }
        }
        findings.note("maps-borrowed", text("The coil maps are estimated from {}.", name));
        return maps;
    } catch (const Error& error) {
        throw error.about(name);
    }
}

void chooseMethodForFit(Recipe& recipe, Findings& findings) {
    const bool isOpen = recipe.choosesMethod || !recipe.method->iterates();
    const bool needsBasis = recipe.fit.isRecovery() || recipe.fit.kind == FitKind::Dictionary;
    if (isOpen && (needsBasis || (recipe.fit.isOverEchoes() && !recipe.choosesMethod))) {
        recipe.method = needsBasis ? &subspaceMethod : &senseMethod;
        recipe.choosesMethod = false;
        findings.note("method-chosen", text("The method is {}, because the fit needs {}.", recipe.method->name,
                                            needsBasis ? "the signal's sign at each time point"
                                                       : "the coils combined with their phase"));
    }
}

} // namespace volute
