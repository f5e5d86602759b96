#pragma once

#include "core/network/model.hpp"
#include "core/network/sites.hpp"

#include <deque>

namespace volute::network {

/// All that follows from a model and its input's sites, before anything is allocated on a backend: each tensor's
/// sites, the steps, and which tensors share a buffer. The model must outlive it.
class Schedule {
public:
    /// How a tensor's sites came from finer ones. The sites themselves cannot tell, since a stride may leave them
    /// equal.
    struct Descent {
        const Sites* fine;
        Coordinates stride;
        const Descent* earlier;
    };
    struct Tensor {
        const Sites* sites;
        std::size_t channels;
        const Descent* descent = nullptr;
        std::size_t slot = 0;

        [[nodiscard]] std::size_t values() const { return sites->count() * channels; }
    };
    /// Which sites read which. Layers that agree in this share their tables.
    struct Link {
        const Sites* from;
        const Sites* to;
        AxisRules rules;

        bool operator==(const Link&) const = default;
    };
    struct Step {
        /// Null if it only lays its input over more sites, with zeros.
        const Layer* layer;
        std::vector<std::size_t> inputs;
        std::size_t output;
        std::optional<std::size_t> link;
        /// What a convolution applies to its sums before it stores them: a scale and shift, a rectifier, or both.
        std::vector<const Layer*> followers;
        /// Of a constant that depends on the input's size.
        std::optional<float> value;
    };
    /// Some steps, and the tensor that they end in. All but the first stage begin with a layer that meets the samples,
    /// for which all planes of a volume must have come that far.
    struct Stage {
        std::size_t begin;
        std::size_t end;
        std::size_t result;
        /// The other tensors that later stages need.
        std::vector<std::size_t> carried;
    };

    /// Refuses sizes that do not fit, naming the layer.
    Schedule(const Model& model, Sites input);
    Schedule(const Schedule&) = delete;
    Schedule& operator=(const Schedule&) = delete;

    /// The first is the input.
    std::vector<Tensor> tensors;
    std::size_t output = 0;
    std::vector<Link> links;
    std::vector<Step> steps;
    std::vector<Stage> stages;
    /// The values that each buffer must hold.
    std::vector<std::size_t> slotSizes;

    [[nodiscard]] const std::deque<Sites>& allSites() const { return sites_; }

private:
    const Sites* keep(Sites sites);
    std::size_t addStep(const Layer* layer, std::vector<std::size_t> inputs, Tensor result, const AxisRules* rules);
    [[nodiscard]] Lengths lengthsFor(const Layer& layer) const;
    std::size_t addLayer(const Layer& layer, const std::vector<std::size_t>& inputs);
    std::size_t addMoving(const Layer& layer, std::size_t input);
    std::size_t addOnSameSites(const Layer& layer, std::vector<std::size_t> inputs);
    [[nodiscard]] std::vector<std::size_t> lastReads() const;
    void cutStages();
    void assignSlots();

    const Model& model_;
    /// For each of the model's tensors.
    std::vector<std::size_t> tensorOf_{0};
    std::deque<Sites> sites_;
    std::deque<Descent> descents_;
};

} // namespace volute::network
