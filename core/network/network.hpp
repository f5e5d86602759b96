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
    ValueScan values;
};
using Inspector = std::function<void(const LayerOutput&)>;

/// A model's weights on a backend, and the buffers that its activations take turns in. Both must outlive it.
class Network {
public:
    Network(Backend& backend, const Model& model);

    /// Makes the buffers large enough for all these.
    void reserve(std::span<const Plan> plans);
    /// [site][channel], to be filled before each run.
    Buffer<float>& input(const Plan& plan) { return tensor(plan, 0); }
    /// Allocates nothing, and throws a ValueFault that names the first layer with a value that is not finite. An
    /// inspector sees every layer, and changes no bit.
    const Buffer<float>& run(const Plan& plan, const Observer& observer, const Inspector& inspect = {});

private:
    struct Parameters {
        Buffer<float> weights;
        Buffer<float> bias;
        /// For a convolution, the one that changes nothing.
        Buffer<float> map;
    };

    Buffer<float>& tensor(const Plan& plan, std::size_t index);
    [[nodiscard]] const Parameters& parametersOf(const Layer& layer) const;
    void convolve(const Plan& plan, const Schedule::Step& step, const Buffer<float>& after);
    void blend(const Plan& plan, std::size_t index);
    void normalise(const Plan& plan, const Schedule::Step& step);
    void mapChannels(const Layer& layer, const Buffer<float>& in, Buffer<float>& out);
    void pair(const Plan& plan, std::size_t index);
    void runStep(const Plan& plan, std::size_t index);
    void runLayerByLayer(const Plan& plan, std::size_t index, const Inspector& inspect);

    Backend& backend_;
    const Model& model_;
    std::vector<Parameters> parameters_;
    std::vector<Buffer<float>> slots_;
    Buffer<double> sums_;
};

/// What a Network and `plans` plans like this one hold. With `listed`, as if every site were in a list.
Footprint networkBytes(const Backend& backend, const Model& model, const Schedule& schedule, bool listed,
                       std::size_t plans = 1);

} // namespace volute::network
