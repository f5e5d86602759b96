#include "core/pipeline/reconstruct.hpp"

#include "core/base/text.hpp"
#include "core/pipeline/job.hpp"
#include "core/pipeline/recipe_file.hpp"
#include "core/pipeline/side_images.hpp"
#include "core/recon/shading.hpp"

namespace volute {
namespace {

void noteUnusedOptions(const Recipe& recipe, Findings& findings) {
    std::vector<std::string> unused;
    for (const std::string name : {"maps", "lambda", "iterations", "dwell"}) {
        const bool used = name == "dwell" ? !recipe.fieldMap.empty() : recipe.method != Method::Gridding;
        if (!used && recipeOption(name).get(recipe) != recipeOption(name).get({})) {
            unused.push_back("--" + name);
        }
    }
    if (!unused.empty()) {
        findings.note("option-unused", text("This reconstruction has no use for ", join(unused, " or "), "."),
                      "--maps, --lambda and --iterations need an iterative --method, and --dwell a --field-map.",
                      unused.size());
    }
}

void listReadouts(Job& job) {
    const ImageGroups& groups = job.prepared.groups;
    // Counters that are unrelated can multiply to far more images than there are readouts.
    requireMemory(static_cast<double>(groups.count()) * static_cast<double>(volumeOf(job.prepared.space.matrix)) *
                      sizeof(Complex),
                  text("holding ", counted(groups.count(), "image"), " of ", describe(job.prepared.space.matrix)),
                  "Use a smaller --matrix.");
    job.readoutsOf.resize(groups.count());
    std::vector<std::size_t> samplesOf(groups.count());
    for (std::size_t readout = 0; readout < job.scan.readouts.size(); ++readout) {
        if (const std::size_t image = groups.imageOf[readout]; image != ImageGroups::none) {
            job.readoutsOf[image].push_back(readout);
            samplesOf[image] += job.scan.readouts[readout].samples;
        }
    }
    job.mostSamples = std::ranges::max(samplesOf);
}

void reportEmptyImages(const Job& job) {
    const ImageGroups& groups = job.prepared.groups;
    const std::vector<std::size_t>& empty = job.emptyImages;
    if (empty.size() == groups.count()) {
        throw refusal("no sample is left after those out of range or not finite",
                      "Check --traj-units and --encoded-matrix.");
    }
    if (empty.empty()) {
        return;
    }
    job.report.runStage("method", [&, first = std::ranges::min(empty)](Findings& findings) {
        findings.warn("empty-image",
                      text(empty.size(), " of ", groups.count(), " images have no usable sample and are ",
                           job.recipe.method == Method::TemporalTv ? "filled from their neighbours" : "left zero",
                           "; the first is slice ", first % groups.slices, ", echo ",
                           first / groups.slices % groups.echoes, ", frame ", first / groups.slices / groups.echoes,
                           "."),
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
Study studyOf(const Scan& scan, bool anonymise) {
    Study study = anonymise ? scan.study.anonymised() : scan.study;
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

} // namespace

Reconstruction reconstruct(Scan scan, const Recipe& recipe, Backend& backend, Report& report, Observer& observer) {
    report.device = backend.info();
    PreparedScan prepared = prepare(scan, recipe, backend, report, observer);
    report.recipe.device = parseChoice<Device>(backend.info().backend);
    Job job{scan, prepared, recipe, backend, report, observer};
    listReadouts(job);
    if (!recipe.fieldMap.empty()) {
        report.runStage("correct", [&](Findings& findings) { job.hertz = readFieldMap(recipe, prepared, findings); });
    }
    report.runStage("coils", [&](Findings& findings) {
        noteUnusedOptions(recipe, findings);
        job.coils = planCoils(scan, prepared, recipe, backend, findings, observer);
        report.coils = {job.coils.coils, job.coils.whitened};
    });
    recipe.method == Method::Gridding ? runGridding(job) : runIterative(job);
    reportEmptyImages(job);
    reportDensity(job);

    const ImageGroups& groups = prepared.groups;
    Image image{prepared.space.matrix, groups.slices,     groups.echoes,
                groups.frames,         prepared.geometry, std::move(job.values)};
    if (recipe.shading == Shading::Correct) {
        report.runStage("method", [&](Findings& findings) {
            correctShading(backend, image);
            findings.note(
                "shading-corrected",
                "The image is divided by its own smooth brightness, so distant intensities cannot be compared.");
        });
    }
    image.part = recipe.part;
    image.study = studyOf(scan, recipe.anonymise);
    image.anonymised = recipe.anonymise;
    image.recipe = embeddedRecipe(report.recipe);
    return {std::move(image), std::move(prepared.trajectory)};
}

Error currentError(const std::string& input) {
    const auto about = [&](const Error& error) { return input.empty() ? error : error.about(input); };
    try {
        throw;
    } catch (const Cancelled&) {
        throw;
    } catch (const Error& error) {
        return about(error);
    } catch (const std::bad_alloc&) {
        return about(failure("ran out of memory", "Use a smaller --matrix, or close other programs."));
    } catch (const std::exception& error) {
        return about(failure(text("unexpected failure: ", error.what()),
                             "Please report this, with the command and the input's `volute info`."));
    }
}

} // namespace volute
