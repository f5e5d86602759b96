// The order of the stages. `runStages`, near the end, is the whole of it.
#include "core/pipeline/pipeline.hpp"

#include "core/analysis/shading.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/data/timing.hpp"
#include "core/io/onnx/onnx.hpp"
#include "core/pipeline/job_demand.hpp"
#include "core/pipeline/side_jobs.hpp"
#include "core/pipeline/stages/framing.hpp"
#include "core/pipeline/stages/own_field_map.hpp"
#include "core/pipeline/stages/parameter_fit.hpp"
#include "core/pipeline/stages/preparation.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/pipeline/summaries.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/recipe_file.hpp"

namespace volute {

void layOut(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Runner& runner) {
    Scan& scan = prepared.scan;
    const auto reference = runner.run(Stage::Read, [&](Notes& notes) {
        setEchoTimes(scan, recipe);
        return placeScan(scan, recipe, notes);
    });
    prepared.binning =
        runner.run(Stage::Read, [&](Notes& notes) { return binByCounters(scan, notes, recipe.selection.takesAll()); });
    runner.record(scanEntry(prepared));

    runner.observer().step("units", 0, 1);
    static_cast<NormalisedScan&>(prepared) =
        runner.run(Stage::Units, [&](Notes& notes) { return normalise(scan, recipe, pool, notes); });
    runner.record(unitsEntry(prepared));
    prepared.space = runner.run(
        Stage::Units, [&](Notes& notes) { return imageSpace(scan, recipe, prepared.trajectory.encodedMatrix, notes); });
    prepared.geometry =
        runner.run(Stage::Units, [&](Notes& notes) { return placeImage(prepared, recipe, reference, notes); });
    runner.record(spaceEntry(prepared));

    runner.run(recipe.regroups() ? Stage::Correct : Stage::Read,
               [&](Notes& notes) { cutFrames(prepared, recipe, notes); });
    runner.record(scanEntry(prepared));
}

void moveTrajectory(PreparedScan& prepared, const Recipe& recipe, Backend& backend, Runner& runner) {
    Observer& observer = runner.observer();
    if (prepared.stored && (recipe.hasFile("girf") || recipe.delays.mode != DelayChoice::Mode::None)) {
        prepared.nominal = prepared.trajectory.points;
    }
    if (recipe.hasFile("girf")) {
        runner.run(Stage::Correct,
                   [&](Notes& notes) { predictTrajectory(prepared, recipe, backend.hostThreads(), notes, observer); });
    }
    if (recipe.delays.mode != DelayChoice::Mode::None) {
        const DelayCorrection correction = runner.retried(backend, [&](Backend& device) {
            return runner.run(Stage::Correct,
                              [&](Notes& notes) { return findDelays(prepared, recipe, device, notes, observer); });
        });
        // Samples alone would not repeat a phase between lines, nor a time that spans readouts of different dwells.
        runner.record(delaysEntry(correction.delays, !correction.lineAxis && !recipe.delays.inMicroseconds));
        runner.run(Stage::Correct, [&](Notes& /*notes*/) { correctDelays(prepared, recipe, correction); });
    }
}

void screenAndCorrect(PreparedScan& prepared, const Recipe& recipe, bool hold, Backend& backend, Runner& runner) {
    Observer& observer = runner.observer();
    Trajectory& trajectory = prepared.trajectory;
    if ((hold || prepared.scan.unpackingBytes > 0) && !prepared.samples.isHeld()) {
        runner.run(Stage::Read, [&](Notes& /*notes*/) { holdSamples(prepared, recipe, observer); });
    }
    runner.run(Stage::Screen,
               [&](Notes& notes) { screenScan(prepared, recipe, backend.hostThreads(), notes, observer); });

    moveTrajectory(prepared, recipe, backend, runner);
    if (recipe.fovShift != FovShift{} || recipe.motion || recipe.readoutPhase != ReadoutPhase::None) {
        runner.run(Stage::Correct,
                   [&](Notes& notes) { correctPhases(prepared, recipe, backend.hostThreads(), notes); });
    }

    const RangeCheck range = runner.run(Stage::Range, [&](Notes& /*notes*/) {
        return checkRange(prepared.scan, recipe.outOfRange, trajectory, backend.hostThreads());
    });
    runner.record(rangeEntry(range));
    runner.run(Stage::Range, [&](Notes& notes) { judgeRange(prepared, recipe, range, notes); });
    if (recipe.gates() || recipe.hasFile("readout-weights")) {
        runner.run(Stage::Correct,
                   [&](Notes& notes) { gateFrames(prepared, recipe, backend.hostThreads(), notes, observer); });
        runner.record(scanEntry(prepared));
    }
    if (prepared.gating) {
        runner.record(gatingEntry(*prepared.gating));
    }
    const Findings holes = runner.run(Stage::Screen, [&](Notes& notes) {
        prepared.body = measureBody(trajectory, prepared.samples, backend.hostThreads());
        return checkCoverage(prepared, recipe, backend.hostThreads(), notes);
    });
    if (recipe.check == Checking::On) {
        const Consistency consistency = runner.run(Stage::Check, [&](Notes& notes) {
            checkGhosts(prepared, recipe, backend, notes);
            return checkScan(prepared, recipe, backend.hostThreads(), notes, observer);
        });
        runner.record([consistency](Report& report) { report.consistency = consistency; });
    }
    runner.run(Stage::Screen, [&](Notes& notes) { notes.merge(holes, {}); });
}

namespace {

CalibratedScan calibrate(const PreparedScan& prepared, const Recipe& recipe, bool withCoils, Backend& backend,
                         Runner& runner) {
    CalibratedScan scan{prepared, backend.hostThreads(), runner.observer()};
    if (withCoils) {
        scan.coils = runner.retried(backend, [&](Backend& device) {
            return runner.run(Stage::Coils, [&](Notes& notes) {
                return planCoils(prepared, recipe, device, notes, runner.observer());
            });
        });
        runner.record([summary = Report::CoilSummary{scan.coils.solvedCoils(), scan.coils.whitened},
                       reference = scan.coils.referenceInFile](Report& report) {
            report.coils = summary;
            report.recipe.phaseReference = reference.empty() ? report.recipe.phaseReference : reference;
        });
    }
    if (recipe.hasFieldMap()) {
        scan.hertz = runner.run(Stage::Correct, [&](Notes& notes) {
            return findFieldMap(scan, recipe, backend, notes, runner.observer());
        });
    }
    return scan;
}

/// Gives the series its study and times. Returns the map that takes its place, if one is fitted.
std::optional<Image> completeSeries(Images& images, const CalibratedScan& scan, const Recipe& recipe, Runner& runner) {
    const PreparedScan& prepared = scan.prepared;
    images.image.study = prepared.scan.study;
    images.image.study.technique.echoMs = echoTimesOf(prepared.scan);
    images.image.times = timingOf(prepared.scan, prepared.binning);
    if (recipe.fit.kind == FitKind::None) {
        return std::nullopt;
    }
    ParameterMaps maps = runner.run(Stage::Method, [&](Notes& notes) {
        return fitParameter(images.image, images.coefficients, scan, recipe, notes);
    });
    images.fitQuality = std::move(maps.quality);
    return std::move(maps.values);
}

Image finishImages(Images images, const PreparedScan& prepared, const Recipe& recipe, Backend& backend,
                   Runner& runner) {
    Image& image = images.image;
    if (!images.empty.empty()) {
        runner.run(Stage::Method,
                   [&](Notes& notes) { noteEmptyImages(prepared.binning.axes, images.empty, recipe, notes); });
    }
    runner.record(densityEntry(prepared, images.densities));
    for (std::size_t slice = 0; slice < image.slices() && recipe.shading == Shading::Correct && !image.isMap();
         ++slice) {
        runner.retried(backend, [&](Backend& device) {
            runner.run(Stage::Method, [&](Notes& notes) { correctShading(device, image, slice, notes); });
        });
    }
    applyExportOptions(runner.report().recipe, image);
    runner.record([quantity = image.quantity, unit = image.unit](Report& report) {
        if (report.image) {
            report.image->quantity = quantity;
            report.image->unit = unit;
        }
    });
    runner.record([peak = backend.deviceMemory().value_or(DeviceMemory{}).peak](Report& report) {
        report.peakDeviceBytes = peak;
    });
    return std::move(image);
}

/// Sets the backend that makes the images. What an earlier job kept on another one is dropped.
void chooseDevice(const Job& job, const Demand& demand, Runner& runner, JobResults& results) {
    std::shared_ptr<Backend> chosen = job.backend;
    if (!chosen) {
        const auto kept =
            runner.cached({Outdates::Preparing, "gpu"}, [] { return std::make_shared<std::shared_ptr<Backend>>(); });
        chosen = runner.run(Stage::Device, [&](Notes& notes) { return chosenGpu(job.recipe, demand, notes, *kept); });
        *kept = chosen ? chosen : *kept;
        chosen = chosen ? chosen : results.host;
    }
    if (chosen != results.backend) {
        runner.drop(Outdates::Maps);
    }
    results.backend = std::move(chosen);
    runner.record(deviceEntry(*results.backend, true));
}

/// A sequence alone states its space, and keeps no points.
void describeSequence(PreparedScan& prepared, Structure structure, const Recipe& recipe, Findings& findings) {
    const Scan& scan = prepared.scan;
    const Extent matrix = scan.encoded.matrix.value_or(Extent{1, 1, 1});
    prepared.trajectory.encodedMatrix = matrix;
    prepared.trajectory.structure = structure;
    prepared.units = statedUnits(scan, scan.encoded).value_or(UnitDecision());
    prepared.space = imageSpace(scan, recipe, matrix, findings);
}

/// As far as the scan goes: it may lack a trajectory or samples.
std::shared_ptr<const PreparedScan> describeScan(Scan scan, const Recipe& recipe, Backend& host, Runner& runner) {
    const auto prepared = std::make_shared<PreparedScan>(std::move(scan));
    if (prepared->scan.trajectory.empty()) {
        prepared->binning = runner.run(Stage::Read, [&](Notes& notes) {
            return prepared->scan.readouts.empty() ? Binning()
                                                   : binByCounters(prepared->scan, notes, recipe.selection.takesAll());
        });
        runner.record(scanEntry(*prepared));
        if (const auto structure = fromName<Structure>(prepared->scan.encoding.type);
            structure && !prepared->scan.hasSamples()) {
            runner.run(Stage::Units, [&](Notes& notes) { describeSequence(*prepared, *structure, recipe, notes); });
            runner.record(unitsEntry(*prepared));
            runner.record(spaceEntry(*prepared));
        }
        return prepared;
    }
    layOut(*prepared, recipe, host.hostThreads(), runner);
    prepared->scan.hasSamples() ? screenAndCorrect(*prepared, recipe, false, host, runner)
                                : moveTrajectory(*prepared, recipe, host, runner);
    return prepared;
}

void runStages(Job& job, Runner& runner, JobResults& results) {
    const Recipe& recipe = job.recipe;
    runner.run(Stage::Read, [&](Notes& notes) { chooseMethodForFit(job.recipe, notes); });
    runner.record([method = recipe.method, chooses = recipe.choosesMethod](Report& report) {
        report.recipe.method = method;
        report.recipe.choosesMethod = chooses;
    });
    results.calibrated.reset();
    auto earlier = std::exchange(results.prepared, nullptr);

    const auto stored = runner.cached({Outdates::Reading, "scan"}, [&] {
        return std::make_shared<Scan>(job.scan ? std::move(*job.scan) : runner.run(Stage::Read, [&](Notes& notes) {
            return readScan(job.input, recipe, notes, runner.observer(), job.goal == Goal::Description);
        }));
    });
    // Preparing is made of small problems, and stays on the host whichever device makes the images.
    results.host = job.backend ? job.backend : runner.cached({Outdates::Preparing, "host"}, [&] {
        return runner.run(Stage::Device,
                          [&](Notes& /*notes*/) { return std::shared_ptr<Backend>(makeCpuBackend(recipe.threads)); });
    });
    Backend& host = *results.host;
    runner.record(deviceEntry(host, false));
    const bool choosesLater = recipe.device == Device::Auto && !job.backend;
    if (job.goal != Goal::Description && !choosesLater) {
        chooseDevice(job, {}, runner, results);
    }
    if (job.goal == Goal::Description) {
        results.prepared = describeScan(std::move(*stored), recipe, host, runner);
        return;
    }

    if (recipe.choosesMethod) {
        job.recipe.method = *runner.cached({Outdates::Coils, "method"}, [&] {
            return std::make_shared<const Method*>(runner.run(Stage::Screen, [&](Notes& notes) {
                return chooseMethod(*stored, recipe, host, notes, runner.observer());
            }));
        });
        runner.record([method = recipe.method](Report& report) {
            report.recipe.method = method;
            report.recipe.choosesMethod = false;
        });
    }
    const auto model = runner.run(Stage::Read, [&](Notes& /*notes*/) {
        return recipe.method->takes("model") ? std::make_shared<const network::Model>(loadModel(recipe.file("model")))
                                             : nullptr;
    });
    MemoryPlanner memory(*stored, recipe, model.get(), job.exportBytesPerVoxel, runner.keepsResults(),
                         choosesLater ? host : *results.backend, [&](const MemoryPlan& plan) {
                             runner.record([plan](Report& report) { report.memory = plan; });
                         });
    runner.hasRoomOn = [&](const Backend& cpu) { return memory.hasRoomOn(cpu); };
    const bool needsSamples =
        job.goal > Goal::Plan || memory.needsSamples() || recipe.fieldMap != FieldMapSource::None || recipe.gates();

    results.prepared = runner.cached({Outdates::Preparing, "prepared"}, [&] {
        memory.learnHeaders(*stored);
        auto prepared = std::make_shared<PreparedScan>(runner.keepsResults() ? Scan(*stored) : std::move(*stored));
        prepared->stored = runner.keepsResults() ? stored : nullptr;
        if (const auto before = std::exchange(earlier, nullptr)) {
            prepared->samples.shareHeld(before->samples);
        }
        layOut(*prepared, recipe, host.hostThreads(), runner);
        results.prepared = prepared; // for the window, even if screening refuses it
        memory.learnLayout(*prepared);
        if (needsSamples) {
            screenAndCorrect(*prepared, recipe, job.goal > Goal::Plan && memory.residence().samples, host, runner);
        }
        return prepared;
    });
    const PreparedScan& prepared = *results.prepared;
    memory.learnLayout(prepared);

    results.calibrated = runner.cached({Outdates::Coils, "calibrated"}, [&] {
        return std::make_shared<CalibratedScan>(calibrate(prepared, recipe, needsSamples, host, runner));
    });
    const CalibratedScan& scan = *results.calibrated;
    if (needsSamples) {
        runner.run(Stage::Coils, [&](Notes& notes) { noteUnusedOptions(recipe, notes); });
        runner.run(Stage::Coils, [&](Notes& notes) { judgeSampling(prepared, recipe, scan.coils.coils, notes); });
    }
    const JobSize& size = memory.learnRest(needsSamples ? &scan.coils : nullptr, scan.timeSegments());
    if (choosesLater) {
        chooseDevice(job, demandOf(size), runner, results);
    }
    Backend& backend = *results.backend;
    memory.learnDevice(backend, prepared.samples);
    if (job.goal != Goal::Images) {
        return;
    }

    SolveExtras extras = runner.run(
        Stage::Coils, [&](Notes& /*notes*/) { return extrasFor(job.saves, scan, recipe, runner.observer()); });
    extras.model = model.get();
    extras.witness = job.witness;
    if (usedFiles(recipe, {FileKind::Calibration}).contains("maps-from")) {
        extras.borrowedMaps = runner.cached({Outdates::Maps, "borrowed"}, [&] {
            return std::make_shared<Image>(runner.run(Stage::Coils, [&](Notes& notes) {
                return borrowMaps(prepared, recipe, results.backend, notes, runner.observer());
            }));
        });
    }
    Images images = recipe.method->iterates() ? solveImages(scan, recipe, extras, memory, backend, runner)
                                              : gridImages(scan, recipe, memory, backend, runner);
    std::optional<Image> map = completeSeries(images, scan, recipe, runner);
    if (!job.saves.empty()) {
        results.saved = runner.run(Stage::Export, [&](Notes& /*notes*/) {
            return savedArrays(job.saves, scan, recipe, extras, images, backend, runner.observer());
        });
    }
    if (map) {
        images.image = std::move(*map);
    }
    results.support = map ? std::nullopt : std::move(images.support);
    results.image = finishImages(std::move(images), prepared, recipe, backend, runner);
}

} // namespace

void runPipeline(Job job, Runner& runner, JobResults& results) {
    runner.record(jobEntry(job.recipe, job.goal == Goal::Plan));
    const UnpackingBudget budget(job.recipe.memoryBytes);
    InputStamps stamps;
    if (!job.scan) {
        const std::vector<std::string> files = inputFiles(job.input, job.recipe);
        stamps.add(files);
        runner.record([files, stamps](Report& report) {
            report.inputs = files;
            report.stamps = stamps;
        });
    }
    try {
        runStages(job, runner, results);
    } catch (const Error&) {
        stamps.requireUnchanged(); // the truer cause
        throw;
    }
    stamps.requireUnchanged();
}

JobResults runJob(Job job, Report& report, Observer& observer) {
    Runner runner(report, observer);
    JobResults results;
    runPipeline(std::move(job), runner, results);
    return results;
}

} // namespace volute
