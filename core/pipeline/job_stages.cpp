#include "core/analysis/shading.hpp"
#include "core/base/text.hpp"
#include "core/operators/fourier.hpp"
#include "core/pipeline/job.hpp"
#include "core/pipeline/side_images.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/recipe_file.hpp"
#include "core/recipe/wording.hpp"

namespace volute {
namespace {

void noteUnusedOptions(const Recipe& recipe, Findings& findings) {
    std::vector<std::string> unused;
    for (const std::string name : {"maps", "lambda", "iterations", "model", "support", "dwell"}) {
        if (!recipeOption(name).isUsed(recipe) && recipeOption(name).get(recipe) != recipeOption(name).get({})) {
            unused.push_back(text("[[{}]]", name));
        }
    }
    if (!unused.empty()) {
        findings.note("option-unused", text("This reconstruction has no use for {}.", join(unused, " or ")),
                      "[[maps]], [[lambda]] and [[iterations]] need an iterative [[method]], [[model]] and [[support]] "
                      "the learned one, and [[dwell]] a [[field-map]].",
                      unused.size());
    }
}

void reportEmptyImages(const Job& job) {
    const ImageGroups& groups = job.prepared.groups;
    const std::vector<std::size_t>& empty = job.emptyImages;
    if (empty.size() == groups.count()) {
        throw refusal("no sample is left after those out of range or not finite",
                      "Check [[traj-units]] and [[encoded-matrix]].");
    }
    if (empty.empty()) {
        return;
    }
    job.report.runStage("method", [&, first = std::ranges::min(empty)](Findings& findings) {
        findings.warn(
            "empty-image",
            text("{} of {} images have no usable sample and are {}; the first is slice {}, echo {}, frame {}.",
                 empty.size(), groups.count(),
                 job.recipe.method->couples ? "filled from their neighbours" : "left zero", first % groups.slices,
                 first / groups.slices % groups.echoes, first / groups.slices / groups.echoes),
            "Check whether the scan was stopped early.", empty.size());
    });
}

void reportDensity(const Job& job) {
    const std::vector<DensityMethod>& methods = job.densityMethods;
    std::vector<std::string> names(methods.size());
    std::ranges::transform(methods, names.begin(), [&](DensityMethod method) {
        return method == DensityMethod::Auto ? job.prepared.weightsName : nameOf(method);
    });
    if (job.report.image) {
        job.report.image->density = methods.empty() ? "preconditioner" : join(names, ", ");
    }
    job.report.recipe.density = methods.size() == 1 ? methods.front() : job.recipe.density;
}

/// With the echo times of the image's echoes.
Study studyOf(const Scan& scan) {
    Study study = scan.study;
    std::map<std::uint64_t, std::string> times;
    for (const Readout& readout : scan.readouts) {
        times.emplace(readout.echo,
                      readout.echo < study.technique.echoMs.size() ? study.technique.echoMs[readout.echo] : "");
    }
    study.technique.echoMs.clear();
    for (const auto& entry : times) {
        study.technique.echoMs.push_back(entry.second);
    }
    return study;
}

std::size_t timeSegments(const Job& job) {
    double longest = 0;
    const std::vector<std::size_t>& starts = job.prepared.trajectory.runStart;
    for (std::size_t run = 1; run < starts.size() && !job.hertz.empty(); ++run) {
        longest = std::max(longest, dwellSeconds(job.scan.readoutAt(starts[run - 1]), job.recipe) *
                                        static_cast<double>(starts[run] - starts[run - 1] - 1));
    }
    std::size_t most = 0;
    for (std::size_t slice = 0; slice < job.prepared.groups.slices && !job.hertz.empty(); ++slice) {
        most = std::max(most, FourierOperator::segmentsFor(job.fieldMapOf(slice), static_cast<float>(longest)));
    }
    return most;
}

void chooseCoils(Job& job) {
    std::optional<StageCache::Coils> coils = job.cache != nullptr ? job.cache->coils : std::nullopt;
    job.recheck.run([&](Backend& backend) {
        job.report.runStage("coils", [&](Findings& findings) {
            if (!coils || job.recheck.isRepeating()) {
                CoilPlan plan = planCoils(job.scan, job.prepared, job.recipe, backend, findings, job.observer);
                coils = {std::move(plan), findings};
            }
            findings = coils->findings;
            job.coils = coils->plan;
            noteUnusedOptions(job.recipe, findings);
        });
    });
    job.report.coils = {job.coils.coils, job.coils.whitened};
    if (job.cache != nullptr) {
        job.cache->coils = std::move(coils);
    }
}

} // namespace

void planJob(Job& job, Backend& backend) {
    Report& report = job.report;
    report.recipe.device = parseChoice<Device>(backend.info().backend);
    job.memory.learnLayout(job.scan, job.prepared, report.dryRun);
    job.recheck.hasRoomOn = [&job](const Backend& cpu) { return job.memory.hasRoomOn(cpu); };
    const bool needsSamples = !report.dryRun || job.memory.needsSamples();
    if (needsSamples && (job.cache == nullptr || job.cache->onScreened)) {
        screenScan(job.scan, job.recipe, !report.dryRun && job.memory.residence().samples, job.prepared, backend,
                   report, job.observer);
        if (job.cache != nullptr) {
            job.cache->onScreened();
        }
    }
    if (job.recipe.hasFile("field-map")) {
        job.hertz = readFieldMap(job.recipe, job.prepared, report);
    }
    if (needsSamples) {
        chooseCoils(job);
    }
    job.memory.learnRest(needsSamples ? std::optional(job.coils.coils) : std::nullopt, timeSegments(job));
}

Image makeImage(Job& job, const Backend& device) {
    const Recipe& recipe = job.recipe;
    const PreparedScan& prepared = job.prepared;
    const ImageGroups& groups = prepared.groups;
    job.followMemoryPlan();
    job.values.resize(groups.count() * volumeOf(prepared.space.matrix));
    job.recheck.lastFinished = [&job]() -> std::shared_ptr<const Image> {
        if (!job.lastFinished) {
            return nullptr;
        }
        const std::span<const Complex> values = job.image(*job.lastFinished);
        return std::make_shared<const Image>(
            Image{.matrix = job.prepared.space.matrix, .values = {values.begin(), values.end()}});
    };
    !recipe.method->iterates() ? runGridding(job) : runIterative(job);
    job.recheck.lastFinished = nullptr;
    reportEmptyImages(job);
    reportDensity(job);

    Image image{prepared.space.matrix, groups.slices,     groups.echoes,
                groups.frames,         prepared.geometry, std::move(job.values)};
    for (std::size_t slice = 0; slice < groups.slices && recipe.shading == Shading::Correct; ++slice) {
        job.recheck.run([&](Backend& backend) {
            job.report.runStage("method", [&](Findings& findings) {
                correctShading(backend, image, slice);
                findings.note(
                    "shading-corrected",
                    "The image is divided by its own smooth brightness, so distant intensities cannot be compared.", {},
                    slice == 0 ? 1 : 0);
            });
        });
    }
    image.part = recipe.part;
    image.study = studyOf(job.scan);
    if (recipe.anonymise) {
        anonymise(image);
    }
    image.recipe = embeddedRecipe(job.report.recipe);
    job.report.peakDeviceBytes = device.deviceMemory().value_or(DeviceMemory{}).peak;
    return image;
}

} // namespace volute
