#include "core/pipeline/prepare.hpp"

#include "core/base/text.hpp"
#include "core/io/open_scan.hpp"

namespace volute {
namespace {

void noteGeometry(const PreparedScan& prepared, Findings& findings) {
    const Geometry& geometry = prepared.geometry;
    if (geometry.affine(prepared.space.matrix)) {
        return;
    }
    if (geometry.poses.empty()) {
        findings.note("no-geometry",
                      text("The scan does not say where it lies in the patient, so exports carry no orientation",
                           geometry.voxelMm ? "." : " and no voxel size."),
                      geometry.voxelMm ? "" : "Give --fov for the voxel size.");
    } else if (!geometry.voxelMm) {
        findings.note("no-geometry",
                      "The scan has no field of view, so exports carry no orientation and no voxel size.",
                      "Give --fov.");
    } else {
        findings.note("no-geometry", "The slices are not one parallel, evenly spaced stack, so no single orientation "
                                     "describes them and exports carry none.");
    }
}

void noteResolution(const Scan& scan, const PreparedScan& prepared, Findings& findings) {
    const Point& scale = prepared.space.fromEncoded;
    if (std::ranges::max(scale) <= 1) {
        return;
    }
    std::size_t cut = 0;
    Location first;
    for (std::size_t i = 0; i < scan.sampleCount(); ++i) {
        const Point k = prepared.trajectory.used(i);
        if (prepared.trajectory.isUsed(i) && isOutOfRange({k[0] * scale[0], k[1] * scale[1], k[2] * scale[2]}) &&
            cut++ == 0) {
            first = scan.locate(i);
        }
    }
    if (cut > 0) {
        findings.note("resolution-cut",
                      text("The image's pixels are larger than the scan's, so the ", cut,
                           " samples beyond their resolution are left out."),
                      {}, cut, first);
    }
}

} // namespace

std::vector<std::string> inputFiles(const std::string& input, const Recipe& recipe) {
    std::vector<std::string> files;
    for (const std::string& name : {input, recipe.trajectory, recipe.densityArray}) {
        if (!name.empty()) {
            std::ranges::copy(filesNamedBy(name), std::back_inserter(files));
        }
    }
    return files;
}

Scan readScan(const std::string& input, const Recipe& recipe, Report& report, Observer& observer) {
    report.recipe = recipe;
    report.inputs = inputFiles(input, recipe);
    Scan scan;
    report.runStage("read", [&](Findings& findings) {
        scan = openScan({input, recipe.trajectory, recipe.densityArray, recipe.axes}, findings, observer);
    });
    report.inputs = scan.files;
    return scan;
}

NormalisedScan normalise(const Scan& scan, const Recipe& recipe, Report& report) {
    NormalisedScan result{{}, {}, scan.weights, scan.weightsName};
    report.runStage("units", [&](Findings& findings) {
        const std::optional<Extent> stated = recipe.matrix ? recipe.matrix : scan.encoded.matrix;
        const ThirdColumnReading third =
            readThirdColumn(scan, recipe.thirdColumn, recipe.encodedMatrix ? recipe.encodedMatrix : stated, findings);
        const std::size_t dimensions = third.meaning == ThirdColumn::Kz ? 3 : 2;
        if (third.meaning == ThirdColumn::Weights && recipe.densityArray.empty()) {
            result.weights.resize(scan.trajectory.size());
            std::ranges::transform(scan.trajectory, result.weights.begin(),
                                   [](const Point& k) { return static_cast<float>(k[2]); });
            result.weightsName = "the trajectory's third column";
        }
        CheckedTrajectory& trajectory = result.trajectory;
        trajectory.points = scan.trajectory;
        std::ranges::for_each(trajectory.points, [&](Point& k) { k[2] = dimensions == 3 ? k[2] : 0; });
        trajectory.states.assign(trajectory.points.size(), PointState::Good);
        trajectory.runStart = scan.runStarts(dimensions);

        const UnitDecision decision = decideUnits(trajectory.points, trajectory.runStart, dimensions,
                                                  encodedSpace(scan, recipe, dimensions), recipe.units, findings);
        for (Point& k : trajectory.points) {
            k = {k[0] * decision.toRadians[0], k[1] * decision.toRadians[1], k[2] * decision.toRadians[2]};
        }
        result.encodedMatrix = decision.encodedMatrix;
        report.trajectory = {decision.units == Units::Auto ? "unknown" : nameOf(decision.units),
                             decision.evidence,
                             decision.toRadians,
                             dimensions,
                             third,
                             decision.encodedMatrix};
        report.recipe.units = decision.units;
        report.recipe.thirdColumn = third.meaning;
    });
    return result;
}

PreparedScan prepare(const Scan& scan, const Recipe& recipe, Report& report, Observer& observer) {
    report.recipe = recipe;
    PreparedScan prepared;
    report.runStage("read", [&](Findings& findings) {
        const ImageGroups& groups = prepared.groups = groupReadouts(scan, findings);
        report.scan = {scan.format,        scan.layout,   scan.coils,    scan.readouts.size(),
                       scan.sampleCount(), groups.slices, groups.echoes, groups.frames};
        // The samples, and the trajectory as checked and as each image uses it.
        requireMemory(static_cast<double>(scan.sampleCount()) *
                          static_cast<double>(scan.coils * sizeof(Complex) + 3 * sizeof(Point)),
                      "holding the scan", "Use a machine with more memory.");
    });

    observer.step("units", 0, 1);
    static_cast<NormalisedScan&>(prepared) = normalise(scan, recipe, report);
    report.runStage("units", [&](Findings& findings) {
        const ImageSpace& space = prepared.space = imageSpace(scan, recipe, prepared.encodedMatrix, findings);
        prepared.geometry = {space.voxelMm(), prepared.groups.poses};
        noteGeometry(prepared, findings);
        report.image = {space.matrix, space.fovMm, prepared.geometry.affine(space.matrix).has_value(), {}};
        report.recipe.matrix = space.matrix;
        report.recipe.fovMm = space.fovMm;
        report.recipe.encodedMatrix = prepared.encodedMatrix;
        report.recipe.encodedFovMm = encodedSpace(scan, recipe, dimensionsOf(space.matrix)).fovMm;
    });

    Array<Complex> values(scan.coils * scan.sampleCount());
    report.runStage("read", [&](Findings& /*findings*/) { scan.readSamples(scan, values, observer); });
    observer.step("screen", 0, 1);
    report.runStage("screen", [&](Findings& findings) {
        prepared.samples =
            screenSamples(scan, std::move(values), recipe.nonFinite, prepared.trajectory.states, findings);
    });
    report.runStage("range", [&](Findings& findings) {
        const RangeCheck check = checkRange(scan, recipe.outOfRange, prepared.trajectory);
        if (report.trajectory) {
            report.trajectory->outOfRange = check.outside.count;
            report.trajectory->nonFinite = check.nonFinite.count;
        }
        reportRange(check, prepared.trajectory, recipe.outOfRange, recipe.nonFinite, findings);
        noteResolution(scan, prepared, findings);
    });
    return prepared;
}

} // namespace volute
