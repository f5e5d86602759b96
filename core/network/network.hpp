#pragma once

#include "core/network/neighbours.hpp"

namespace volute::network {

/// A schedule with its tables on a backend.
class Plan {
public:
    Plan(Backend& backend, std::unique_ptr<const Schedule> planned);

    std::unique_ptr<const Schedule> schedule;
    /// For each link.
    std::vector<std::vector<Pass>> passes;
    /// For each step: a constant's features, the factors of a blend, or the map of a convolution's followers.
    std::vector<Buffer<float>> extras;
};

struct LayerOutput {
    const Layer& layer;
    const Sites& sites;
    const Buffer<float>& features;
};
/// Called after each layer is queued, before another overwrites its features.
using Inspector = std::function<void(const LayerOutput&)>;
/// Called for each layer of each run, once their scans are fetched.
using LayerTally = std::function<void(const Layer&, std::size_t sites, const ValueScan&)>;

/// A model's weights on a backend, and the buffers that its activations take turns in. Both must outlive it.
class Network {
public:
    Network(Backend& backend, const Model& model);

    /// Makes the buffers large enough for all these, and for so many runs between two calls of `check`.
    void reserve(std::span<const Plan> plans, std::size_t runs = 1);
    /// [site][channel], to be filled before each run.
    Buffer<float>& input(const Plan& plan) { return tensor(plan, 0); }
    Buffer<float>& tensor(const Plan& plan, std::size_t index);
    /// Allocates nothing, and throws a ValueFault that names the first layer with a value that is not finite. An
    /// inspector sees every layer, and changes no bit. There are no samples, so data consistency changes nothing.
    const Buffer<float>& run(const Plan& plan, const Observer& observer, const Inspector& inspect = {});
    /// The same for one stage. The caller has filled the tensors that it takes over, and that of its first step, if
    /// that meets the samples.
    const Buffer<float>& run(const Plan& plan, const Schedule::Stage& stage, const Observer& observer);

    /// The same without a wait: the layers' scans are kept for `check`. Unless `everyLayer` is set, a convolution and
    /// its followers have one between them.
    const Buffer<float>& queue(const Plan& plan, const Schedule::Stage& stage, const Observer& observer,
                               bool everyLayer);
    /// Waits once for all that was queued. For a value that is not finite it calls again(run), which is to repeat that
    /// one of the runs by `run` for the details, and throws a ValueFault that names the layer even if all is then well.
    void check(const std::function<void(std::size_t)>& again, const LayerTally& tally);

private:
    /// A scan that is queued. The layer is null for the input.
    struct Sighting {
        const Layer* layer;
        const Sites* sites;
        std::size_t run;
    };
    struct Parameters {
        Buffer<float> weights;
        Buffer<float> bias;
        /// For a convolution, the one that changes nothing.
        Buffer<float> map;
    };

    [[nodiscard]] const Parameters& parametersOf(const Layer& layer) const;
    void convolve(const Plan& plan, const Schedule::Step& step, const Buffer<float>& after);
    void blend(const Plan& plan, std::size_t index);
    void normalise(const Plan& plan, const Schedule::Step& step);
    void pool(const Plan& plan, const Schedule::Step& step);
    void pick(const Plan& plan, const Schedule::Step& step);
    void mapChannels(const Layer& layer, const Buffer<float>& in, Buffer<float>& out);
    void pair(const Plan& plan, std::size_t index);
    void runStep(const Plan& plan, std::size_t index);
    template <class Look> void runLayerByLayer(const Plan& plan, std::size_t index, const Look& look);
    /// A convolution with its followers, of which only the last result is seen.
    template <class Look> void runFused(const Plan& plan, std::size_t index, const Look& look);
    void runWatched(const Plan& plan, std::size_t begin, std::size_t end, const Observer& observer,
                    const Inspector& inspect);

    Backend& backend_;
    const Model& model_;
    std::vector<Parameters> parameters_;
    std::vector<Buffer<float>> slots_;
    Buffer<double> sums_;
    Buffer<Reading> places_;
    std::vector<Reading> readings_;
    std::vector<Sighting> sightings_;
};

/// What a Network holds for this schedule.
Footprint networkBytes(const Backend& backend, const Model& model, const Schedule& schedule);
/// What a Plan holds. With `listed`, as if every site were in a list.
Footprint planBytes(const Backend& backend, const Schedule& schedule, bool listed);

} // namespace volute::network
