// The problems that the learned method poses, for training in volute._problem.
#include "app/python/request.hpp"

#include "core/io/onnx/onnx.hpp"
#include "core/methods/network_start.hpp"
#include "core/network/image_network.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/pipeline/stages/solve_model.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include <numeric>

namespace volute::python {
namespace {

struct Posed {
    Extent matrix;
    std::size_t coils;
    Array<double> points;
    Array<float> weights;
    Array<Complex> samples; ///< [sample][coil]
    Array<Complex> maps;    ///< [voxel][coil], of the image
    Array<Complex> toImage;
    /// From the image to the scan's own values.
    double unit;
    NetworkStart start;
    std::vector<std::size_t> slicingAxes;
};

Posed posedBy(const SolveModel& model, const Task& task, const Solution& solution,
              const network::Transforms& transforms) {
    if (!model.hertz.empty()) {
        throw refusal("a problem for training cannot hold a field map", "Leave [[field-map]] out.");
    }
    const Measurement& measurement = model.measurements.front();
    const Extent& matrix = model.shape.matrix;
    Array<double> points;
    points.reserve(3 * measurement.points.size());
    for (const Point& k : measurement.points) {
        points.insert(points.end(), {k[0], k[1], k[2]});
    }
    Array<std::size_t> all(measurement.points.size());
    std::iota(all.begin(), all.end(), 0);
    return {.matrix = matrix,
            .coils = measurement.coils,
            .points = std::move(points),
            .weights = measurement.weights,
            .samples = measurement.rowsOf(all),
            .maps = model.maps->sensitivities(task.backend()),
            .toImage = task.backend().download(model.maps->maps.toImage),
            .unit = task.network.unit,
            .start = startFrom(solution, task, transforms, task.scale.noise * task.scale.scale),
            .slicingAxes = slicingAxes(transforms, matrix)};
}

nb::dict factsOf(Posed posed) {
    const NetworkStart& start = posed.start;
    nb::dict facts;
    facts["matrix"] = posed.matrix;
    facts["coils"] = posed.coils;
    facts["slicing_axes"] = posed.slicingAxes;
    facts["points"] = toNumpy(std::move(posed.points));
    facts["weights"] = toNumpy(std::move(posed.weights));
    facts["samples"] = toNumpy(std::move(posed.samples));
    facts["maps"] = toNumpy(std::move(posed.maps));
    facts["to_image"] = toNumpy(std::move(posed.toImage));
    facts["unit"] = posed.unit;
    facts["start"] = toNumpy(start.image());
    facts["phase"] = toNumpy(start.frame.phase);
    facts["gain"] = start.frame.gain;
    facts["support"] = toNumpy(start.support.empty() ? Support(volumeOf(posed.matrix), 1) : start.support);
    facts["noise"] = start.conditions.noise;
    facts["misfit"] = start.conditions.misfit;
    facts["coverage"] = start.conditions.coverage;
    facts["reach"] = start.conditions.reach;
    return facts;
}

nb::tuple pose(nb::handle given, const std::map<std::string, std::string>& metadata) {
    Request request(given);
    Report report;
    std::vector<Posed> all;
    request.run(report, [&](const Recipe& recipe, Observer& observer) {
        const network::Transforms transforms = transformsOf(metadata);
        const auto witness = [&](const SolveModel& model, const Task& task, const Solution& solution) {
            if (!model.measurements.front().points.empty()) {
                all.push_back(posedBy(model, task, solution, transforms));
            }
        };
        runJob({.input = request.input(), .recipe = recipe, .witness = witness}, report, observer);
    });
    nb::list problems;
    std::ranges::for_each(all, [&](Posed& posed) { problems.append(factsOf(std::move(posed))); });
    return nb::make_tuple(problems, toPython(report.findings, report.recipe));
}

} // namespace

void bindProblems(nb::module_& module) { module.def("pose", pose); }

} // namespace volute::python
