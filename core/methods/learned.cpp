#include "core/compute/operations.hpp"
#include "core/compute/readings.hpp"
#include "core/methods/held_out.hpp"
#include "core/methods/network_advice.hpp"
#include "core/methods/network_guards.hpp"
#include "core/methods/network_start.hpp"
#include "core/network/image_network.hpp"

#include <numeric>
#include <utility>

namespace volute {
namespace {

Solution classicalOf(const Task& task) {
    Task classical = task;
    classical.lambda = waveletMethod.defaultLambda(task.scale);
    classical.iterations = waveletMethod.iterations;
    classical.hook = stoppable(task.observer);
    return waveletMethod.solve(classical).solution;
}

NetworkStart startOf(const Task& task) {
    NetworkStart start = startFrom(classicalOf(task), task, task.network.model->transforms, task.scaledLambda());
    // So that a network which heeds the misfit heeds lambda too.
    start.conditions.misfit *= task.lambda / std::max(task.scale.noise, solverTolerance);
    return start;
}

/// For a model that knows nothing of the samples.
Solution alternate(const Task& task, const NetworkStart& start, ImageNetwork::Setting setting,
                   network::LayerTally tally) {
    Backend& backend = task.backend();
    const network::Model& model = *task.network.model;
    // Real scans miss their model by more than noise. Taken for signal, that would become texture; but it lies mostly
    // at low frequencies, so only its root counts.
    const double excess = task.scale.noiseResidual > 0 ? std::max(1.0, start.residual / task.scale.noiseResidual) : 1;
    const double error = model.transforms.error * start.frame.level;
    // The noise's power over that of the network's error.
    const double ratio =
        model.transforms.leastStrength + (error > 0 ? excess * std::pow(task.scaledLambda() / error, 2) : 0);
    // A network that sees the correction weighs it against the noise itself, and so is given a good part of it always.
    const double coupling = model.takes(items::Feature::Source::Correction) ? ratio / (1 + 2 * ratio) : ratio;
    setting.strength = std::sqrt(ratio);
    ImageNetwork network(backend, model, start.image(), setting);
    const auto propose = [&](Input image, Input correction, Output proposal) {
        network.apply(image, correction, proposal, task.observer, std::exchange(tally, nullptr));
    };
    return solveByAlternation(task.model, task.data, backend.upload(start.image()),
                              {propose, coupling, coupling / ratio}, {task.iterations, task.hook});
}

Solution unroll(const Task& task, const NetworkStart& start, ImageNetwork::Setting setting, network::LayerTally tally) {
    const DataSteps* data = nullptr;
    setting.meet = [&](const network::Layer& layer, Input image, Input lambda, Output result) {
        layer.iterations > 0 ? data->consistent(image, lambda, layer.iterations, result)
                             : data->gradient(image, result);
    };
    ImageNetwork network(task.backend(), *task.network.model, start.image(), setting);
    const auto step = [&](Input image, const DataSteps& steps, Output next) {
        data = &steps;
        network.apply(image, image, next, task.observer, std::exchange(tally, nullptr));
    };
    return solveUnrolled(task.model, task.data, task.backend().upload(start.image()),
                         {step, slicingAxes(task.network.model->transforms, setting.matrix).size()},
                         {task.iterations, task.hook, task.network.model->transforms.tolerance});
}

/// From the classical image to the network's. It fades to nothing at the edge of the support, and in air that is
/// spared.
struct Change {
    Array<Complex> values;
    Array<float> fade;
    SolverLog log;

    void applyFade() {
        std::ranges::transform(values, fade, values.begin(), [](Complex value, float share) { return share * value; });
    }
};

Change changeBy(const Task& task, const NetworkStart& start, const network::LayerTally& tally) {
    const Extent& matrix = task.model.domain().matrix;
    const ImageNetwork::Setting setting{matrix, start.support, &start.frame, start.conditions};
    Solution solution = (task.network.model->isUnrolled() ? unroll : alternate)(task, start, setting, tally);
    Change change{task.backend().download(solution.series), {}, std::move(solution.log)};
    change.fade =
        start.support.empty() ? Array<float>(change.values.size(), 1) : fadeOf(task.backend(), start.support, matrix);
    if (!task.network.strength) {
        spareAir(task.backend(), start, change.values, matrix, change.fade);
    }
    std::ranges::transform(change.values, start.classical, change.values.begin(), std::minus{});
    // No sample can speak for or against detail beyond the trajectory's reach.
    Point kMax{};
    for (const Point& k : task.network.measurement->points) {
        kMax = {std::max(kMax[0], std::abs(k[0])), std::max(kMax[1], std::abs(k[1])),
                std::max(kMax[2], std::abs(k[2]))};
    }
    if (std::ranges::min(std::span(kMax).first(dimensionsOf(matrix))) < 0.8 * pi) {
        change.values = bandLimited(task.backend(), change.values, matrix, kMax);
    }
    return change;
}

/// Does it all again without some samples, and compares with those.
std::optional<Strengths> checkedStrengths(const Task& task, std::size_t iterations) {
    const std::optional<HeldOut> split = holdOut(*task.network.measurement, task.model.domain().matrix);
    if (!split) {
        return std::nullopt;
    }
    std::unique_ptr<ScanOperator> model = task.network.encode(split->kept, learnedMethod.operatorUses);

    const BackProjection data = model->backProject();
    Task rest{*model,        data,         task.scale, task.lambda, iterations, stoppable(task.observer),
              task.observer, task.network, task.priors};
    rest.network.measurement = &split->kept;
    rest.network.strength = 1; // so that the network alone is judged
    const NetworkStart start = startOf(rest);
    Change change = changeBy(rest, start, {});
    change.applyFade();
    model = nullptr;
    return strengthsOf(*split, *task.network.encode(split->held, 0), start.classical, change.values);
}

double residualOf(const Task& task, Input image) {
    Backend& backend = task.backend();
    Buffer<Complex> mapped = backend.allocate<Complex>(image.size());
    task.model.normal(image, mapped);
    backend.combine(2, task.data.image, -1, mapped);
    double explained = 0;
    Readings readings(backend);
    readings.addProduct(image, mapped, explained, {"the iterate", task.model.domain().matrix});
    readings.fetch();
    return task.data.energy > 0 ? std::sqrt(std::max(0.0, 1 - explained / task.data.energy)) : 0;
}

/// Far less than the scan's noise, as an empty slice of a simulated stack. All that a network did would be invented.
bool holdsNothing(const Task& task) {
    const Measurement& measured = *task.network.measurement;
    const double cells = std::accumulate(measured.weights.begin(), measured.weights.end(), 0.0);
    return task.data.energy <= 0.1 * std::pow(task.scale.noise * task.scale.scale, 2) * cells;
}

Solved solveLearned(const Task& task) {
    Backend& backend = task.backend();
    const network::Model& model = *task.network.model;
    if (holdsNothing(task)) {
        Solution solution = classicalOf(task);
        solution.log = {{solution.log.residuals.back()}, {solution.log.largest.back()}, StopReason::Converged};
        return {std::move(solution), Support(task.data.image.size())};
    }
    NetworkStart start = startOf(task);
    auto layers = mapped<std::vector<LayerStatistics>>(model.layers, [](const network::Layer& layer) {
        return LayerStatistics{layer.name, layer.operation, 0, layer.channels};
    });
    Change change = changeBy(task, start, [&](const network::Layer& layer, std::size_t sites, const ValueScan& values) {
        LayerStatistics& statistics = layers[static_cast<std::size_t>(&layer - model.layers.data())];
        statistics.sites += sites;
        statistics.values.add(values);
    });

    const Conditions& conditions = start.conditions;
    NetworkOutcome outcome{task.data.energy, start.level > 0 ? conditions.noise / start.level : 0, conditions.coverage,
                           conditions.reach, task.network.strength.value_or(1)};
    start.frame = {};
    const double whole = energyOf(change.values);
    if (task.network.strength) {
        std::ranges::for_each(change.values, [&](Complex& value) { value *= static_cast<float>(outcome.strength); });
    } else if (const auto strengths = checkedStrengths(task, change.log.residuals.size())) {
        applyStrengths(backend, *strengths, task.model.domain().matrix, change.values);
        outcome.gainDb = strengths->gainDb;
        outcome.loss = strengths->loss;
        outcome.lostIn = strengths->lostIn;
    }
    change.applyFade();
    if (!task.network.strength && whole > 0) {
        outcome.strength = std::min(1.0, std::sqrt(energyOf(change.values) / whole));
        restoreFaintDetail(task, start, change.values, change.fade);
    }

    std::ranges::transform(start.classical, change.values, start.classical.begin(), std::plus{});
    Buffer<Complex> image = backend.upload(start.classical);
    change.log.residuals.back() = residualOf(task, image);
    start.support.resize(image.size(), 1);
    return {{std::move(image), std::move(change.log)},
            std::move(start.support),
            std::move(layers),
            std::move(outcome),
            task.network.wantsUnconfirmed ? unconfirmedPart(task, change.values, conditions) : Array<Complex>()};
}

/// A support is taken at its largest. The check's own models are counted with the task's.
Footprint learnedBytes(const Backend& backend, const Shape& image, const NetworkSettings& network) {
    const Method withoutNetwork{.solve = [](const Task& task) -> Solved {
        Buffer<Complex> start = task.backend().allocate<Complex>(task.data.image.size());
        const auto idle = [](const auto&... /*views*/) {};
        return {task.network.model->isUnrolled()
                    ? solveUnrolled(
                          task.model, task.data, std::move(start),
                          {idle, slicingAxes(task.network.model->transforms, task.model.domain().matrix).size()}, {})
                    : solveByAlternation(task.model, task.data, std::move(start), {idle, 1, 1}, {})};
    }};
    const bool isSparse =
        network.support ? !network.support->empty() : findsSupport(network.model->transforms, image.matrix);
    // Each solve has its classical image, and its phase or its change.
    const double images =
        (network.model->transforms.start == network::Start::Adjoint ? 3.75 : 2.75) * (network.strength ? 1 : 2);
    return onHost(image.values(), images, sizeof(Complex)) +
           mostOf(waveletMethod.bytesNeeded(backend, image, {}),
                  withoutNetwork.bytesNeeded(backend, image, network) +
                      ImageNetwork::bytesNeeded(backend, *network.model, image.matrix, isSparse));
}

} // namespace

/// A network that goes on from `wavelet`, as far as the samples bear it out: see docs/learned.md. Its lambda is the
/// noise that it expects, over the scale.
const Method learnedMethod{.name = "learned",
                           .options = "maps lambda iterations model support strength",
                           .iterations = 10,
                           .operatorUses = 80,
                           .lambda = [](const DataScale& data) { return data.noise; },
                           .solve = solveLearned,
                           .footprint = learnedBytes,
                           .advise = adviseOnNetwork};

} // namespace volute
