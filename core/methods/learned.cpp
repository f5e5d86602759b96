#include "core/methods/method.hpp"
#include "core/network/image_network.hpp"

#include <utility>

namespace volute {
namespace {

// resources/model/train.py has these too, since the shipped model is trained with them.
constexpr std::size_t startIterations = 20;
constexpr double mostNoise = 0.25;
/// Of wavelet's lambda. These steps are far longer than its own, so all of it would dim faint details outside the
/// support.
constexpr double outsideShare = 0.4;
/// The longest reconstructions in the shipped model's training.
constexpr std::size_t shippedModelIterations = 20;

/// The noise's power over that of the network's error, which is about a twentieth of the level.
double noiseRatio(double noise, double level) { return 0.02 + (level > 0 ? std::pow(20 * noise / level, 2) : 0); }

/// The image, and its residual.
std::pair<Array<Complex>, double> waveletStart(Task task) {
    task.lambda = waveletMethod.lambda(task.scale);
    task.iterations = startIterations;
    task.hook = [&](const SolverLog& /*log*/, Input /*series*/) {
        task.observer.throwIfStopped();
        return false;
    };
    const Solution solution = waveletMethod.solve(task).solution;
    return {task.backend().download(solution.series), solution.log.residuals.back()};
}

bool hasSupport(const NetworkSettings& network) { return !network.support || !network.support->empty(); }

Solved solveLearned(const Task& task) {
    Backend& backend = task.backend();
    const Extent& matrix = task.model.domain().matrix;
    const network::Model& model = *task.network.model;
    auto [start, residual] = waveletStart(task);
    const auto& given = task.network.support;
    Support support = given ? Support(given->begin(), given->end())
                            : supportOf(backend, start, matrix, 0.06 * frameOf(backend, {}, start, matrix).level);

    // Real scans miss their model by more than noise. Taken for signal, that would become texture; but it lies mostly
    // at low frequencies, so only its root counts.
    const double excess = task.scale.noiseResidual > 0 ? std::max(1.0, residual / task.scale.noiseResidual) : 1;
    const double noise = task.scaledLambda() * std::sqrt(excess);
    ImageNetwork network(backend, model, start, {matrix, support, noise / mostNoise, task.network.unit});
    support.resize(start.size(), 1);
    Buffer<Complex> first = backend.upload(std::exchange(start, {}));
    const double outsideLambda = outsideShare * waveletMethod.lambda(task.scale) * task.scale.scale;
    const Penalty outside = hasSupport(task.network) ? waveletPenalty(backend, {matrix}, outsideLambda) : Penalty{};

    std::vector<LayerStatistics> layers;
    std::ranges::transform(model.layers, std::back_inserter(layers), [](const network::Layer& layer) {
        return LayerStatistics{layer.name, layer.operation, 0, layer.channels};
    });
    network::LayerTally record = [&](const network::Layer& layer, std::size_t sites, const ValueScan& values) {
        LayerStatistics& statistics = layers[static_cast<std::size_t>(&layer - model.layers.data())];
        statistics.sites += sites;
        statistics.values.add(values);
    };

    // A network that sees the correction weighs it against the noise itself, and so is given a good part of it always.
    const double ratio = noiseRatio(noise, network.level());
    const bool seesCorrection = std::ranges::count(model.transforms.inputs, items::Feature::CorrectionReal) > 0;
    const double coupling = seesCorrection ? ratio / (1 + 2 * ratio) : ratio;
    const auto propose = [&](Input image, Input correction, Output proposal) {
        if (outside.prox) {
            backend.copy(image, proposal);
            outside.prox(proposal, outside.lambda / coupling);
        }
        network.apply(image, correction, std::sqrt(ratio), proposal, task.observer, record);
        record = nullptr;
    };
    return {solveByAlternation(task.model, task.data, std::move(first), {propose, coupling, coupling / ratio},
                               {task.iterations, task.hook}),
            std::move(support), std::move(layers)};
}

/// A support is taken at its largest.
Footprint learnedBytes(const Backend& backend, const Shape& image, const NetworkSettings& network) {
    const Method withoutNetwork{.solve = [](const Task& task) -> Solved {
        const Penalty outside =
            hasSupport(task.network) ? waveletPenalty(task.backend(), task.model.domain(), 0) : Penalty{};
        return {solveByAlternation(task.model, task.data, task.backend().allocate<Complex>(task.data.image.size()),
                                   {[](auto... /*views*/) {}, 1, 1}, {})};
    }};
    return mostOf(waveletMethod.bytesNeeded(backend, image, {}),
                  withoutNetwork.bytesNeeded(backend, image, network) + onHost(image.values()) +
                      ImageNetwork::bytesNeeded(backend, *network.model, image.matrix, hasSupport(network)));
}

void adviseOnNetwork(std::size_t iterations, bool shippedModel, Findings& findings) {
    findings.note("learned-prior",
                  "Where the samples leave it open, the image is what the network expects from its training.",
                  {"Check a doubtful detail with [[method wavelet]].", {setting("method", "wavelet")}});
    if (shippedModel && iterations > shippedModelIterations) {
        findings.warn("learned-too-long",
                      text("The shipped model was trained for up to {} iterations, and may invent detail in {}.",
                           shippedModelIterations, iterations),
                      {text("Use [[iterations {}]].", learnedMethod.iterations),
                       {setting("iterations", toText(learnedMethod.iterations))}});
    }
}

} // namespace

/// A network in turn with the data: see docs/learned.md. Its lambda is the noise that it expects, over the scale.
const Method learnedMethod{.name = "learned",
                           .options = "maps lambda iterations model support",
                           .iterations = 10,
                           .operatorUses = 60,
                           .lambda = [](const DataScale& data) { return data.noise; },
                           .solve = solveLearned,
                           .footprint = learnedBytes,
                           .advise = adviseOnNetwork};

} // namespace volute
