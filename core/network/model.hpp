#pragma once

#include "core/base/error.hpp"
#include "core/base/memory.hpp"
#include "core/base/text.hpp"
#include "core/compute/items/channels.hpp"
#include "core/compute/items/features.hpp"
#include "core/network/axis_rule.hpp"

#include <functional>
#include <limits>
#include <span>

// A network as plain data. Its axes are ONNX's, the last fastest; a model with fewer than three has those of size 1
// first.
namespace volute::network {

/// The length of a tensor, as Layer::inputs counts them, along one of the three axes.
using Lengths = std::function<std::int64_t(std::size_t tensor, std::size_t axis)>;
/// A number that a model works out from such lengths.
using Formula = std::function<double(const Lengths&)>;

struct Layer {
    enum class Kind : std::uint8_t {
        Convolution,
        TransposedConvolution,
        MaxPool,
        AveragePool,
        Nearest,
        Linear,
        /// The mean or the largest of all sites of each item of the batch.
        GlobalPool,
        /// Its first input, which is so pooled, on the sites of its second.
        Spread,
        /// Slices and reductions along the channels.
        Pick,
        /// Meets the scan's samples: data consistency of an image and its lambda, or the gradient at an image.
        Data,
        /// Batch norm with stored statistics, or a product or sum with a constant for each channel.
        ScaleAndShift,
        /// ReLU, leaky ReLU and PReLU.
        Rectifier,
        /// Of `together` channels at a time.
        InstanceNorm,
        /// With the batch's own statistics.
        BatchNorm,
        Pairwise,
        Concatenate,
        /// Laid over the sites of its input.
        Constant
    };

    Kind kind = Kind::Pairwise;
    std::string name;
    /// ONNX's name for it.
    std::string operation;
    /// 0 is the model's input, and n the output of layer n - 1.
    std::vector<std::size_t> inputs;
    std::size_t channels = 0;
    std::array<AxisRule, 3> axes;
    /// Whether a convolution makes a site wherever its window meets one.
    bool generative = false;
    bool countsPadding = false;
    items::Pairing pairing = items::Pairing::First;
    std::array<float, 2> parameters{};
    double epsilon = 0;
    /// As items::PickChannels has them. Global pooling has `largest` too.
    std::size_t first = 0;
    std::int64_t step = 1;
    std::size_t together = 1;
    bool largest = false;
    float factor = 1;
    /// Of data consistency; 0 for the gradient.
    std::size_t iterations = 0;
    /// Sets what in the rules depends on the input's size. A constant may have its one value in the same way.
    std::function<void(std::array<AxisRule, 3>&, const Lengths&)> fit;
    Formula value;
    /// As items::Convolve has them; or a constant's values, of `shape`: batch, channel and the three axes.
    Array<float> weights;
    std::array<std::size_t, 5> shape{};
    Array<float> bias;
    /// As items::ChannelMap has it.
    Array<float> map;

    [[nodiscard]] bool convolves() const { return kind <= Kind::TransposedConvolution; }
    [[nodiscard]] bool movesSites() const { return kind <= Kind::Linear; }
    [[nodiscard]] std::size_t taps() const;
    /// Conv 'name'
    [[nodiscard]] std::string label() const { return text("{} '{}'", operation, name); }
    /// One part of `map`, which is made if need be.
    std::span<float> mapPart(items::ChannelMap::Part part);
};

/// The map that changes nothing.
Array<float> identityMap(std::size_t channels);

enum class Normalising : std::uint8_t { Peak, Level, None };

enum class Start : std::uint8_t { Wavelet, Adjoint };

struct Range {
    double least = 0;
    double most = std::numeric_limits<double>::infinity();
};

/// How a complex image goes in and comes out, and the constants that the model was trained with. docs/models.md has
/// the metadata that sets them.
struct Transforms {
    /// Empty if the model cannot take an image.
    Array<items::Feature> inputs;
    Normalising normalising = Normalising::Peak;
    bool removesPhase = false;
    bool residual = false;
    Start start = Start::Wavelet;
    /// In a volume, the iterations take the planes across z, x and y in turn.
    bool takesAllPlanes = false;
    /// In voxels.
    double phaseSmoothing = 3;
    /// Over the noise, so that noise alone is not taken for an object.
    double leastLevel = 4;
    /// Over the level. It is so low that nothing can be seen outside the support.
    double supportThreshold = 0.01;
    /// A denoiser's strength is leastStrength + (σ / (error · level))².
    double leastStrength = 0.02;
    double error = 0.05;
    /// The default, and the most that it was trained for.
    std::optional<std::size_t> iterations;
    std::optional<std::size_t> mostIterations;
    /// An unrolled model has converged when a step is under this share of all that it has changed.
    double tolerance = 0;
    /// What it was trained for, as Conditions has them.
    Range noise;
    Range coverage;
    Range reach;
};

struct Model {
    /// The file, for messages.
    std::string name;
    /// Of its input, with the batch and the channels.
    std::size_t rank = 4;
    std::size_t inputChannels = 1;
    std::vector<Layer> layers;
    std::size_t output = 0;
    Transforms transforms;

    /// The one extent that it can take, and the layer that has it built in.
    struct FixedSize {
        Coordinates extent;
        std::size_t layer;
    };
    std::optional<FixedSize> fixedSize;

    /// Whether it meets the samples itself.
    [[nodiscard]] bool isUnrolled() const;
    /// The channels that it passes from one iteration to the next.
    [[nodiscard]] std::size_t stateChannels() const;
    [[nodiscard]] bool takes(items::Feature::Source source) const;
    /// For each site of a dense input, in its convolutions.
    [[nodiscard]] double multiplyAddsPerSite() const;
    [[nodiscard]] std::size_t dimensions() const { return rank < 2 ? 0 : rank - 2; }
    [[nodiscard]] std::size_t channelsOf(std::size_t tensor) const {
        return tensor == 0 ? inputChannels : layers[tensor - 1].channels;
    }
    /// An extent that is a multiple of this comes through every stride whole.
    [[nodiscard]] Coordinates granularity() const;
    [[nodiscard]] Error refusal(const Layer& layer, const std::string& cause, const std::string& remedy) const;
};

} // namespace volute::network
