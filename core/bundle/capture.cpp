#include "core/bundle/bundle.hpp"

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/data/timing.hpp"
#include "core/pipeline/stages/device.hpp"
#include "core/pipeline/stages/preparation.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/recipe_file.hpp"

namespace volute {
namespace {

/// What ended the job, or else the first that went wrong in it.
const Incident& chiefIncident(const Report& report) {
    const auto computed =
        std::ranges::find_if(report.incidents, [](const Incident& incident) { return incident.cause != Cause::Data; });
    if (report.incidents.back().repeats == true) {
        return report.incidents.back();
    }
    return computed != report.incidents.end() ? *computed : report.incidents.front();
}

/// Of the image; or of the bad array and its place, if there is no image.
std::string digestOf(const Report& report, const Image* image) {
    if (image != nullptr) {
        return text("image {}", digestOf(image->values));
    }
    if (report.incidents.empty()) {
        return {};
    }
    const BadValues& bad = chiefIncident(report).values;
    return text("{} {} {} {} {} {} {}", bad.stage, bad.image.value_or(0), bad.iteration.value_or(0), bad.found.firstBad,
                bad.found.nans, bad.found.infinities, bad.digest);
}

/// [image][z][y][x][coil] or [sample][coil], without the axes that the array lacks.
std::vector<std::size_t> shapeOf(const BadValues& bad) {
    const Extent matrix = bad.layout.matrix.value_or(Extent{1, 1, 1});
    const std::size_t lanes = std::max<std::size_t>(bad.layout.lanes, 1);
    std::vector<std::size_t> shape{bad.mask.size() / volumeOf(matrix) / lanes, matrix[2], matrix[1], matrix[0], lanes};
    std::erase(shape, 1);
    return shape.empty() ? std::vector<std::size_t>{1} : shape;
}

} // namespace

void captureJob(const std::string& path, Scan scan, const Recipe& recipe, const Report& report, const Image* image,
                Outputs& outputs, Observer& observer) {
    // The reference may be a patient's DICOM series, so its poses are stored in its place.
    Findings unseen;
    placeScan(scan, recipe, unseen);
    Recipe placed = recipe;
    placed.files.erase("geometry-from");
    placed.orientation.reset();
    placed.positionMm.reset();
    placed.sliceSpacingMm.reset();
    // A bundle has only the selected readouts, and this may come from all.
    placed.phaseReference = report.recipe.phaseReference;

    // What the scan's header said, and a bundle has no place for.
    if (const auto unit = fromName<Units>(scan.trajectoryUnit); unit && placed.units == Units::Auto) {
        placed.units = *unit;
        placed.thirdColumn = scan.trajectoryColumns == 3 ? ThirdColumn::Kz : placed.thirdColumn;
    }
    placed.echoSpacingMs = placed.echoSpacingMs ? placed.echoSpacingMs : scan.encoding.echoSpacingMs;

    if (!placed.repetitionMs && placed.regroups() && (tickMsOf(scan) == 0 || !scan.varies(&Readout::timeStamp))) {
        placed.repetitionMs = parseReal(scan.study.technique.repetitionMs);
    }
    if (placed.inversionTimesMs.empty() && placed.hasCourse()) {
        placed.inversionTimesMs = statedInversionTimes(scan);
    }
    if (placed.echoTimesMs.empty() && (placed.fieldMap != FieldMapSource::None || placed.hasCourse())) {
        placed.echoTimesMs = binByCounters(scan, unseen).axes.named(AxisKind::Echo).coordinates;
    }

    const Incident& incident = chiefIncident(report);
    const DeviceInfo device = report.device.value_or(DeviceInfo{});

    const Bundle bundle{{version, device.backend, device.instructionSet, embeddedRecipe(placed), incident.describe(),
                         digestOf(report, image)},
                        std::move(scan),
                        recipe.hasFile("density"),
                        usedFiles(recipe, {FileKind::OverImage, FileKind::Model}),
                        report.image ? ImageGrid{report.image->matrix, report.image->geometry} : ImageGrid{}};
    writeBundle(path, bundle, incident.values.mask, shapeOf(incident.values), incident.lastGood.get(), outputs,
                observer);
}

Recipe recipeOf(const Bundle& bundle) {
    Recipe recipe = parseRecipe(bundle.texts.recipe, bundle.scan.name + ":recipe");
    // A bundle may come from anyone, so it names no file but itself.
    recipe.trajectory.clear();
    recipe.files = bundle.files;
    if (bundle.weightsRequested) {
        recipe.files["density"] = bundle.scan.name + ":scan/weights";
    }
    recipe.device = bundle.texts.backend != nameOf(Device::Cpu) && hasGpu() ? Device::Cuda : Device::Cpu;
    return recipe;
}

Report::Replay compareWithCapture(const BundleTexts& captured, const Report& report, const Image* image) {
    const DeviceInfo device = report.device.value_or(DeviceInfo{});
    Report::Replay replay{digestOf(report, image) == captured.digest, captured.outcome};
    const Recipe recipe = parseRecipe(captured.recipe, "recipe");
    for (const auto& [option, name] : usedFiles(recipe, {FileKind::Calibration, FileKind::Table})) {
        replay.differences.push_back(text("the file of {}, which a bundle does not hold", option));
    }
    if (captured.version != version) {
        replay.differences.push_back(text("Volute {} and not {}", captured.version, version));
    }
    if (captured.backend != device.backend || captured.instructionSet != device.instructionSet) {
        replay.differences.push_back(text("{} ({}) and not {} ({})", captured.backend, captured.instructionSet,
                                          device.backend, device.instructionSet));
    }
    return replay;
}

} // namespace volute
