// The kernels of a network, each against its definition on a masked image.
#include "core/base/text.hpp"
#include "core/network/image_network.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"

#include <map>

namespace volute::selftest {
namespace {

using namespace network;
using items::ChannelMap;
using Kind = Layer::Kind;

constexpr std::size_t width = 14;
constexpr std::size_t height = 12;
constexpr Extent imageMatrix{width, height, 1};

Array<float> signedNoise(std::size_t count, std::uint64_t seed) {
    Array<float> values = positiveNoise(count, seed);
    std::ranges::for_each(values, [](float& value) { value -= 1; });
    return values;
}

Layer convolution(Kind kind, std::size_t input, std::size_t inputs, std::size_t outputs, const AxisRule& rule) {
    Layer layer{.kind = kind, .inputs = {input}, .channels = outputs, .axes = {AxisRule{}, rule, rule}};
    layer.weights = signedNoise(layer.taps() * inputs * items::paddedChannels(outputs), input);
    layer.bias = signedNoise(items::paddedChannels(outputs), 10 + input);
    return layer;
}

/// Convolution, leaky ReLU, pooling, instance norm, leaky ReLU, sigmoid, and a transposed convolution back.
Model modelOf(std::size_t channels) {
    const AxisRule halving{.kernel = 2, .stride = 2};
    Model model{
        .inputChannels = 2,
        .output = 7,
        .transforms = {
            {{items::Feature::Source::Image, 0}, {items::Feature::Source::Image, 1}}, Normalising::None, false, true}};
    model.layers = {
        convolution(Kind::Convolution, 0, 2, channels, {.kernel = 3, .before = 1, .after = 1}),
        {.kind = Kind::Rectifier, .inputs = {1}, .channels = channels},
        {.kind = Kind::MaxPool, .inputs = {2}, .channels = channels, .axes = {AxisRule{}, halving, halving}},
        {.kind = Kind::InstanceNorm, .inputs = {3}, .channels = channels},
        {.kind = Kind::Rectifier, .inputs = {4}, .channels = channels},
        {.kind = Kind::Pairwise, .inputs = {5}, .channels = channels, .pairing = items::Pairing::Sigmoid},
        convolution(Kind::TransposedConvolution, 6, channels, 2,
                    {.motion = Motion::Transposed, .kernel = 2, .stride = 2})};
    for (const std::size_t layer : {1, 4}) {
        std::ranges::fill(model.layers[layer].mapPart(ChannelMap::Slope), 0.25F);
    }
    std::ranges::fill(model.layers[3].mapPart(ChannelMap::Shift), 0.5F);
    return model;
}

double leaky(double value) { return value < 0 ? value / 4 : value; }
std::size_t cellOf(std::size_t voxel) { return voxel / width / 2 * (width / 2) + voxel % width / 2; }

double convolvedAt(const Layer& layer, const Array<Complex>& image, const Support& support, std::size_t voxel,
                   std::size_t channel) {
    const std::size_t pitch = items::paddedChannels(layer.channels);
    double sum = layer.bias[channel];
    for (std::size_t tap = 0; tap < 9; ++tap) {
        const Extent place{voxel % width + tap / 3 - 1, voxel / width + tap % 3 - 1, 0};
        if (place[0] < width && place[1] < height && support[indexIn(imageMatrix, place)] != 0) {
            const Exact value = image[indexIn(imageMatrix, place)];
            sum += value.real() * layer.weights[2 * tap * pitch + channel] +
                   value.imag() * layer.weights[(2 * tap + 1) * pitch + channel];
        }
    }
    return sum;
}

Array<Complex> byDefinition(const Model& model, const Array<Complex>& image, const Support& support) {
    const Layer& last = model.layers.back();
    const std::size_t channels = model.layers[0].channels;
    std::vector<Exact> change(image.size(), {last.bias[0], last.bias[1]});
    for (std::size_t channel = 0; channel < channels; ++channel) {
        std::map<std::size_t, double> pooled;
        for (std::size_t voxel = 0; voxel < image.size(); ++voxel) {
            if (support[voxel] != 0) {
                const double value = leaky(convolvedAt(model.layers[0], image, support, voxel, channel));
                double& largest = pooled.emplace(cellOf(voxel), value).first->second;
                largest = std::max(largest, value);
            }
        }
        double mean = 0;
        double squares = 0;
        for (const auto& [cell, value] : pooled) {
            mean += value / static_cast<double>(pooled.size());
            squares += value * value / static_cast<double>(pooled.size());
        }
        for (std::size_t voxel = 0; voxel < image.size(); ++voxel) {
            const double feature =
                1 / (1 + std::exp(-leaky(0.5 + (pooled[cellOf(voxel)] - mean) / std::sqrt(squares - mean * mean))));
            const float* weights =
                &last.weights[((voxel % 2 * 2 + voxel / width % 2) * channels + channel) * items::channelPadding];
            change[voxel] += feature * Exact(weights[0], weights[1]);
        }
    }
    return tabulate(image.size(),
                    [&](std::size_t voxel) { return Exact(image[voxel]) + (support[voxel] != 0 ? change[voxel] : 0); });
}

Case networkCase(std::size_t channels, bool sparse, bool quick) {
    const Array<Complex> image = noise(volumeOf(imageMatrix), 1);
    Support support(image.size(), 1);
    for (std::size_t voxel = 0; voxel < support.size() && sparse; ++voxel) {
        support[voxel] = image[voxel].real() * image[voxel].imag() > 0 ? 1 : 0;
    }
    const auto compute = [=](Backend& backend) {
        const Model model = modelOf(channels);
        const Buffer<Complex> in = backend.upload(image);
        Buffer<Complex> out = backend.upload(image);
        ImageNetwork(backend, model, image, {imageMatrix, std::span(support).first(sparse ? support.size() : 0)})
            .apply(in, in, out, Observer());
        return Results{backend.download(out)};
    };
    return {text("{} network of {} channels", sparse ? "a sparse" : "a dense", channels), 1e-5, compute,
            [=] { return Results{byDefinition(modelOf(channels), image, support)}; }, quick};
}

} // namespace

std::vector<Case> networkCases() {
    return {networkCase(5, true, true), networkCase(24, false, true), networkCase(48, true, false),
            networkCase(70, false, false)};
}

} // namespace volute::selftest
