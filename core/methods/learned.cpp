#include "core/methods/learned.hpp"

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

/// The noise's power over that of the network's error, which is about a twentieth of the level.
double strengthOf(double noise, double level) { return 0.02 + (level > 0 ? std::pow(20 * noise / level, 2) : 0); }

/// The image, and its residual.
std::pair<Array<Complex>, double> waveletStart(Backend& backend, const LeastSquares& data, const Extent& matrix,
                                               const LearnedSettings& learned) {
    const auto offerToStop = [&](const SolverLog& /*log*/, const Buffer<Complex>& /*series*/) {
        learned.observer.throwIfStopped();
        return false;
    };
    const IterativeSettings settings{Method::Wavelet, defaultLambda(Method::Wavelet, learned.levels),
                                     learned.levels.scale, startIterations, offerToStop};
    const Solution solution = solveClassical(backend, data, {matrix}, settings);
    return {backend.download(solution.series), solution.log.residuals.back()};
}

} // namespace

Solution solveLearned(Backend& backend, const LeastSquares& data, const Extent& matrix,
                      const IterativeSettings& settings, const LearnedSettings& learned, LearnedTrace& trace) {
    const network::Model& model = learned.model;
    auto [start, residual] = waveletStart(backend, data, matrix, learned);
    const bool sparse = !learned.support || !learned.support->empty();
    trace.support =
        learned.support ? Support(learned.support->begin(), learned.support->end()) : supportOf(backend, start, matrix);
    // Real scans miss their model by more than noise. Taken for signal, that would become texture; but it lies mostly
    // at low frequencies, so only its root counts.
    const double excess = learned.levels.noiseResidual > 0 ? std::max(1.0, residual / learned.levels.noiseResidual) : 1;
    const double noise = settings.lambda * settings.scale * std::sqrt(excess);
    ImageNetwork network(backend, model, start, {matrix, trace.support, noise / mostNoise, learned.unit});
    trace.support.resize(start.size(), 1);
    Buffer<Complex> first = backend.upload(std::exchange(start, {}));
    const std::unique_ptr<Prior> outside = sparse ? makeWaveletPrior(backend, {matrix}) : nullptr;

    trace.layers.clear();
    for (const network::Layer& layer : model.layers) {
        trace.layers.push_back({layer.name, layer.operation, 0, layer.channels});
    }
    network::Inspector record = [&](const network::LayerOutput& output) {
        LayerStatistics& own = trace.layers[static_cast<std::size_t>(&output.layer - model.layers.data())];
        own.sites += output.sites.count();
        own.values.add(output.values);
    };

    // A network that sees the correction weighs it against the noise itself, and so is given a good part of it always.
    const double strength = strengthOf(noise, network.level());
    const bool seesCorrection = std::ranges::count(model.transforms.inputs, items::Feature::CorrectionReal) > 0;
    const double coupling = seesCorrection ? strength / (1 + 2 * strength) : strength;
    const double threshold = outsideShare * defaultLambda(Method::Wavelet, learned.levels) * settings.scale / coupling;
    const auto propose = [&](const Buffer<Complex>& image, const Buffer<Complex>& correction,
                             Buffer<Complex>& proposal) {
        if (outside) {
            backend.combine(1, image, 0, proposal);
            outside->shrink(proposal, threshold);
        }
        network.apply(image, correction, std::sqrt(strength), proposal, learned.observer, record);
        record = nullptr;
    };
    return solveAlternating(backend, data, std::move(first), {propose, coupling},
                            {strength, settings.iterations, settings.hook, 0, 0, matrix});
}

Footprint learnedBytes(const Backend& backend, const network::Model& model, const Extent& matrix, bool sparse) {
    const Footprint one = backend.complexBytes(volumeOf(matrix));
    const Footprint iterating = 6 * one + ImageNetwork::bytesNeeded(backend, model, matrix, sparse) +
                                onHost(volumeOf(matrix)) +
                                (sparse ? 3 + (std::size_t{1} << dimensionsOf(matrix)) : 0) * one;
    return mostOf(classicalBytes(backend, Method::Wavelet, {matrix}), iterating);
}

} // namespace volute
