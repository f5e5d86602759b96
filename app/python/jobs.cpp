// Reconstructions, and what Python sees of their results.
#include "app/python/request.hpp"

#include "core/bundle/bundle.hpp"
#include "core/io/images/export_image.hpp"
#include "core/io/images/image_formats.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/wording.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

namespace volute::python {
namespace {

struct Outcome {
    Report report;
    Image image;
    SavedArrays saved;
};

std::set<Saved> savesFrom(const std::vector<std::string>& names) {
    std::set<Saved> saves;
    for (std::string name : names) {
        std::ranges::replace(name, '_', '-');
        const auto what = fromName<Saved>(name);
        if (!what) {
            throw refusal(text("[[save]] cannot take '{}'", name),
                          text("Its names are: {}.", join(allNames<Saved>(), ", ", keywordOf)));
        }
        saves.insert(*what);
    }
    return saves;
}

std::unique_ptr<Outcome> reconstruct(nb::handle given, const std::vector<std::string>& saves, bool dry,
                                     const nb::bytes& capture, bool overwrites) {
    auto outcome = std::make_unique<Outcome>();
    Report& report = outcome->report;
    Request request(given);
    const std::string bundle = pathFrom(capture);
    const Overwrite overwrite = overwrites ? Overwrite::Yes : Overwrite::No;
    request.run(report, [&](const Recipe& recipe, Observer& observer) {
        if (!bundle.empty()) {
            requireDistinct({bundle}, inputFiles(request.input(), recipe));
            requireWritable(bundle, overwrite);
        }
        try {
            JobResults results = runJob({.input = request.input(),
                                         .recipe = recipe,
                                         .goal = dry ? Goal::Plan : Goal::Images,
                                         .saves = savesFrom(saves)},
                                        report, observer);
            outcome->image = std::move(results.image);
            outcome->saved = std::move(results.saved);
        } catch (...) {
            report.error = currentError(request.input());
        }
        if (!bundle.empty() && !report.incidents.empty()) {
            Findings unseen;
            Outputs outputs(overwrite);
            captureJob(bundle, readScan(request.input(), recipe, unseen, observer), recipe, report,
                       report.error ? nullptr : &outcome->image, outputs, observer);
            outputs.commit();
        }
        if (report.error) {
            throw Error(*report.error);
        }
    });
    return outcome;
}

void save(const Outcome& outcome, const nb::bytes& name, bool overwrites) {
    const std::string path = pathFrom(name);
    const Overwrite overwrite = overwrites ? Overwrite::Yes : Overwrite::No;
    const auto write = [&] {
        requireDistinct(exportedFiles(path, outcome.image.bids), outcome.report.stamps.absolutePaths());
        requireExportable(path, outcome.image.part, overwrite, outcome.image.bids);
        exportImage(path, outcome.image, overwrite);
    };
    Caller().run(write, "", outcome.report);
}

/// As the export to .npy has them.
nb::object valuesOf(nb::pointer_and_handle<Outcome> outcome) {
    Image& image = outcome.p->image;
    if (image.part == ImagePart::Magnitude || image.part == ImagePart::Phase) {
        const Array<float> reals = image.realValues(image.values);
        return toNumpy(Array<Complex>(reals.begin(), reals.end()));
    }
    return Flat<Complex>(image.values.data(), {image.values.size()}, outcome.h).cast();
}

nb::dict describeImage(const Outcome& outcome) {
    const Image& image = outcome.image;
    nb::list axes;
    for (const Axis& axis : image.axes.expanded()) {
        axes.append(nb::make_tuple(nameOf(axis.kind), axis.size, axis.coordinates, axis.unit, axis.cyclic));
    }
    nb::dict facts;
    facts["matrix"] = image.matrix;
    facts["axes"] = axes;
    facts["voxel_mm"] = std::optional<std::array<double, 3>>(image.geometry.voxelMm);
    facts["lps"] = nb::none();
    if (const auto lps = image.geometry.affine(image.matrix)) {
        facts["lps"] = std::array<std::array<double, 3>, 4>{lps->steps[0], lps->steps[1], lps->steps[2], lps->origin};
    }
    facts["quantity"] = toPython(image.quantity);
    facts["unit"] = toPython(image.shownUnit());
    facts["method"] = image.method;
    facts["recipe"] = toPython(image.recipe);
    return facts;
}

/// Once only.
nb::dict takeSaved(Outcome& outcome) {
    nb::dict arrays;
    for (auto& [what, array] : std::exchange(outcome.saved, {})) {
        const SavedLayout layout = layoutOfSaved(what, array);
        const nb::object flat =
            layout.isReal ? toNumpy(mapped<Array<float>>(array.values, [](Complex value) { return value.real(); }))
                          : toNumpy(std::move(array.values));
        arrays[toPython(keywordOf(nameOf(what)))] =
            flat.attr("reshape")(layout.shape, nb::arg("order") = layout.firstAxisFastest ? "F" : "C");
    }
    return arrays;
}

nb::list describeOptions() {
    nb::list all;
    for (const Option& option : recipeOptions()) {
        all.append(nb::make_tuple(keywordOf(option.name), option.name, option.value.placeholder, option.value.choices,
                                  option.takesArray(), option.get({}), option.help));
    }
    return all;
}

} // namespace

void bindJobs(nb::module_& module) {
    nb::class_<Outcome>(module, "Outcome")
        .def("findings",
             [](const Outcome& outcome) { return toPython(outcome.report.findings, outcome.report.recipe); })
        .def("report",
             [](const Outcome& outcome) {
                 std::string json;
                 Caller().run([&] { json = reportJson(outcome.report); });
                 return json;
             })
        .def("values", valuesOf)
        .def("png",
             [](const Outcome& outcome) {
                 const Array<std::byte> encoded = encodePng(outcome.image);
                 return nb::bytes(encoded.data(), encoded.size());
             })
        .def("describe", describeImage)
        .def("take_saved", takeSaved)
        .def("save", save);
    module.def("reconstruct", reconstruct);
    module.def("read", readArrays);
    module.def("normalise", normaliseArray);
    module.def("options", describeOptions);
}

} // namespace volute::python
