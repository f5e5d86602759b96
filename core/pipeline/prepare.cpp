#include "core/pipeline/prepare.hpp"

#include "core/base/text.hpp"
#include "core/compute/cpu/vector_kernels.hpp"
#include "core/io/images/reference.hpp"
#include "core/io/open_scan.hpp"
#include "core/pipeline/delay_correction.hpp"
#include "core/pipeline/placement.hpp"
#include "core/pipeline/recheck.hpp"
#include "core/recipe/option.hpp"
#include "core/screening/frames.hpp"
#include "core/screening/sample_screening.hpp"
#include "core/trajectory/coverage.hpp"

namespace volute {
namespace {

void noteGeometry(const PreparedScan& prepared, Findings& findings) {
    const Geometry& geometry = prepared.geometry;
    if (geometry.affine(prepared.space.matrix)) {
        return;
    }
    if (geometry.poses.empty()) {
        findings.note("no-geometry",
                      text("The scan does not say where it lies in the patient, so exports carry no orientation{}",
                           geometry.voxelMm ? "." : " and no voxel size."),
                      text("Give [[orientation]] and [[position]], or [[geometry-from]]{}",
                           geometry.voxelMm ? "." : text("; and [[fov]] for the voxel size.")));
    } else if (!geometry.voxelMm) {
        findings.note("no-geometry",
                      "The scan has no field of view, so exports carry no orientation and no voxel size.",
                      "Give [[fov]].");
    } else {
        findings.note("no-geometry",
                      "The slices are not one parallel, evenly spaced stack, so no single orientation "
                      "describes them and NIfTI carries none.",
                      "DICOM and ISMRMRD images keep each slice's own.");
    }
}

/// The converter copies the gradients' directions, and the samples as they are.
void noteSiemensSign(const Scan& scan, const Recipe& recipe, const PreparedScan& prepared, Findings& findings) {
    if (scan.format == "ISMRMRD" && lowercase(scan.study.technique.vendor).starts_with("siemens") &&
        !prepared.geometry.poses.empty() && recipe.sign == TransformSign::Minus && recipe.axisMap == AxisMap{}) {
        findings.note("siemens-sign",
                      "Siemens scanners record the other sign of the transform, so in a file from siemens_to_ismrmrd "
                      "the image is turned by 180° against its geometry.",
                      {"Check it on a known object, and use [[sign plus]] if so.", {setting("sign", "plus")}});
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
        if (prepared.trajectory.isUsed(i) && isOutOfRange(k * scale) && cut++ == 0) {
            first = scan.locate(i);
        }
    }
    if (cut > 0) {
        findings.note("resolution-cut",
                      text("The image's pixels are larger than the scan's, so the {} samples beyond their resolution "
                           "are left out.",
                           cut),
                      {}, cut, first);
    }
}

/// The strongest sample of an MR scan lies near the centre of k-space.
void checkGeneratedCentre(const Scan& scan, const PreparedScan& prepared, std::size_t peak, Findings& findings) {
    const Point& k = prepared.trajectory.points[peak];
    if (const double radius = std::hypot(k[0], k[1]) / pi; radius > 0.25) {
        findings.warn(
            "trajectory-doubtful",
            text("The strongest sample lies at {}π of the generated trajectory, and not near its centre.", radius),
            "Check the generator and [[axes]], or give the trajectory as a file.", 1, scan.locate(peak));
    }
}

void applyFovShift(const Scan& scan, const Recipe& recipe, PreparedScan& prepared, Findings& findings) {
    const std::size_t dimensions = dimensionsOf(prepared.encodedMatrix);
    const std::optional<Point> pixelMm =
        ImageSpace{prepared.encodedMatrix, encodedSpace(scan, recipe, dimensions).fovMm}.voxelMm();
    if (!pixelMm) {
        throw refusal(text("[[fov-shift]] needs the field of view"), "Give it in millimetres with [[fov]].");
    }
    if (dimensions == 2 && recipe.fovShift.mm[2] != 0) {
        throw refusal(text("[[fov-shift]] cannot move a 2D slice along z"), "Give the shift as X:Y.");
    }
    prepared.samples.phaseAt = shiftingPhase(scan, prepared.trajectory.points, recipe.fovShift, *pixelMm);
    findings.note("fov-shifted",
                  recipe.fovShift.toPosition
                      ? "The image's centre is moved from the isocentre to the scan's position."
                      : text("The image's centre is moved by ({}) mm along its axes.", join(recipe.fovShift.mm, ", ")));
}

void listReadouts(PreparedScan& prepared) {
    const ImageGroups& groups = prepared.groups;
    // Counters that are unrelated can multiply to far more images than there are readouts.
    requireMemory(bytesOf(groups.slices, groups.echoes, groups.frames, 4 * sizeof(std::vector<std::size_t>)),
                  text("listing {}", counted(groups.count(), "image")),
                  "Check the scan's counters, or select with [[readouts]].");
    prepared.readoutsOf.resize(groups.count());
    for (std::size_t readout = 0; readout < groups.imageOf.size(); ++readout) {
        if (const std::size_t image = groups.imageOf[readout]; image != ImageGroups::none) {
            prepared.readoutsOf[image].push_back(readout);
        }
    }
}

void screen(const Scan& scan, const Recipe& recipe, PreparedScan& prepared, ThreadPool& pool, Report& report,
            Findings& findings, Observer& observer) {
    SampleSurvey survey;
    const auto record = [&] {
        report.noteValues("screen", survey.values);
        report.noteBadInput("screen", {"the samples"}, survey.values, survey.firstNonFinite);
    };
    try {
        screenSamples(scan, prepared.encodedMatrix, {recipe.nonFinite, recipe.spikes}, prepared.samples,
                      prepared.trajectory, survey, pool, findings, observer);
    } catch (const Error&) {
        record();
        throw;
    }
    record();
    if (const ValueScan weights = cpu::scanValues(prepared.weights, 0); !weights.allFinite()) {
        report.noteBadInput("screen", {"the supplied weights"}, weights, scan.locate(weights.firstBad));
    }
    if (!scan.generator.empty()) {
        checkGeneratedCentre(scan, prepared, survey.strongest, findings);
    }
}

} // namespace

std::vector<std::string> inputFiles(const std::string& input, const Recipe& recipe) {
    std::vector<std::string> files = filesNamedBy(input);
    for (const Option& option : recipeOptions()) {
        if (const std::string name = recipe.hasFile(option.name) ? recipe.file(option.name) : option.get(recipe);
            option.namesFile(name)) {
            const bool isReference = option.value.file == FileKind::Reference;
            std::ranges::copy(isReference ? referenceFiles(name) : filesNamedBy(name), std::back_inserter(files));
        }
    }
    std::erase(files, "");
    return files;
}

Scan readScan(const std::string& input, const Recipe& recipe, Report& report, Observer& observer) {
    report.recipe = recipe;
    report.inputs = inputFiles(input, recipe);
    Scan scan;
    report.runStage("read", [&](Findings& findings) {
        scan = openScan({input,
                         recipe.trajectory,
                         recipe.file("density"),
                         recipe.axes,
                         recipe.selection,
                         recipe.encoding,
                         {recipe.spokeDegrees, recipe.encodedMatrix}},
                        findings, observer);
    });
    return scan;
}

PreparedScan layOut(Scan& scan, const Recipe& recipe, Report& report, Observer& observer) {
    report.recipe = recipe;
    PreparedScan prepared;
    std::optional<std::size_t> referenceDimensions;
    report.runStage("read", [&](Findings& findings) {
        referenceDimensions = placeScan(scan, recipe, findings);
        const ImageGroups& groups = prepared.groups = groupReadouts(scan, findings);
        report.scan = {scan.format,   scan.layout,   scan.coils,    scan.readouts.size(), scan.sampleCount(),
                       groups.slices, groups.echoes, groups.frames, scan.hasHeader};
    });

    observer.step("units", 0, 1);
    static_cast<NormalisedScan&>(prepared) = normalise(scan, recipe, report);
    report.runStage("units", [&](Findings& findings) {
        if (referenceDimensions && referenceDimensions != dimensionsOf(prepared.encodedMatrix)) {
            throw refusal(text("the scan is {}D, and the reference {}{}", dimensionsOf(prepared.encodedMatrix),
                               recipe.file("geometry-from"),
                               referenceDimensions == 3 ? " is a volume or several slices" : " is not a volume"),
                          "Name a reference that covers the same slices or volume.");
        }
        const ImageSpace& space = prepared.space = imageSpace(scan, recipe, prepared.encodedMatrix, findings);
        prepared.geometry = {space.voxelMm(), prepared.groups.poses};
        prepared.geometry.moveCentre(recipe.fovShift.mm);
        noteGeometry(prepared, findings);
        noteSiemensSign(scan, recipe, prepared, findings);
        report.image = {space.matrix, space.fovMm, prepared.geometry.affine(space.matrix).has_value(), {}};
        report.recipe.matrix = space.matrix;
        report.recipe.fovMm = space.fovMm;
        report.recipe.encodedMatrix = prepared.encodedMatrix;
        report.recipe.encodedFovMm = encodedSpace(scan, recipe, dimensionsOf(space.matrix)).fovMm;
    });

    if (const auto perFrame = recipe.readoutsPerFrame) {
        report.runStage("correct", [&](Findings& findings) {
            regroupFrames(scan, prepared.trajectory, *perFrame, prepared.groups, findings);
            if (report.scan) {
                report.scan->frames = prepared.groups.frames;
            }
        });
    }
    listReadouts(prepared);
    prepared.samples = SampleStore(scan);
    return prepared;
}

void screenScan(const Scan& scan, const Recipe& recipe, bool hold, PreparedScan& prepared, Backend& backend,
                Report& report, Observer& observer) {
    if ((hold || scan.unpackingBytes > 0) && !prepared.samples.isHeld()) {
        report.runStage("read", [&](Findings& /*findings*/) {
            requireMemory(bytesOf(scan.sampleCount(), scan.coils, sizeof(Complex)) + scan.unpackingBytes,
                          "holding the scan", "Convert it to ISMRMRD, NPY or cfl, which can be read in batches.");
            prepared.samples.hold(recipe.threads != 1, observer);
        });
    }
    report.runStage("screen", [&](Findings& findings) {
        screen(scan, recipe, prepared, backend.hostThreads(), report, findings, observer);
    });
    if (recipe.delays.mode != DelayChoice::Mode::None) {
        Recheck(backend, report).run([&](Backend& device) {
            report.runStage("correct", [&](Findings& findings) {
                report.delays = findDelays(scan, recipe.delays, prepared, device, findings, observer);
            });
        });
        report.recipe.delays = {DelayChoice::Mode::Given, report.delays.value_or(Delays{})};
        report.runStage("correct", [&](Findings& /*findings*/) {
            applyDelays(prepared.trajectory.points, prepared.trajectory.runStart, report.recipe.delays.given);
        });
    }
    if (recipe.fovShift != FovShift{}) {
        report.runStage("correct", [&](Findings& findings) { applyFovShift(scan, recipe, prepared, findings); });
    }
    report.runStage("range", [&](Findings& findings) {
        const RangeCheck check = checkRange(scan, recipe.outOfRange, prepared.trajectory);
        if (report.trajectory) {
            report.trajectory->outOfRange = check.outside.count;
            report.trajectory->nonFinite = check.nonFinite.count;
        }
        report.noteValues("range", check.values);
        report.noteBadInput("range", {"the trajectory"}, check.values, check.nonFinite.first);
        reportRange(check, prepared.trajectory, recipe.outOfRange, recipe.nonFinite, findings);
        noteResolution(scan, prepared, findings);
    });
    report.runStage("screen", [&](Findings& findings) {
        reportGaps(scan, prepared.trajectory, prepared.encodedMatrix, prepared.readoutsOf, findings);
    });
}

Extent solvedMatrix(const PreparedScan& prepared, const Recipe& recipe) {
    Extent matrix = prepared.space.matrix;
    const bool hasMask = recipe.method->takes("model") && recipe.hasFile("support");
    for (std::size_t axis = 0; axis < 3 && !recipe.hasFile("field-map") && !recipe.hasFile("maps") && !hasMask;
         ++axis) {
        const double pixels = static_cast<double>(prepared.encodedMatrix[axis]) / prepared.space.fromEncoded[axis];
        matrix[axis] = std::max(matrix[axis], static_cast<std::size_t>(std::lround(std::min(pixels, 1e6))));
    }
    return matrix;
}

} // namespace volute
