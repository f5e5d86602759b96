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

/// The image becomes the mean of its neighbouring planes plus the state, and that mean's real part is the next state.
Case planesCase() {
    constexpr Extent matrix{16, 17, 18};
    const Array<Complex> image = noise(volumeOf(matrix), 2);
    const auto compute = [=](Backend& backend) {
        using Source = items::Feature::Source;
        Layer mixing = convolution(Kind::Convolution, 0, 3, 3, {});
        std::ranges::fill(mixing.weights, 0.0F);
        std::ranges::fill(mixing.bias, 0.0F);
        for (const auto [from, to] : {std::array<std::size_t, 2>{0, 0}, {1, 1}, {2, 0}, {0, 2}}) {
            mixing.weights[from * items::paddedChannels(3) + to] = 1;
        }
        const Model model{
            .inputChannels = 3,
            .layers = {mixing},
            .output = 1,
            .transforms = {.inputs = {{Source::Neighbours, 0}, {Source::Neighbours, 1}, {Source::State, 0}},
                           .normalising = Normalising::None,
                           .takesAllPlanes = true}};
        ImageNetwork network(backend, model, image, {matrix});
        const Buffer<Complex> in = backend.upload(image);
        Buffer<Complex> out = backend.upload(image);
        Results results;
        for (std::size_t call = 0; call < 3; ++call) {
            network.apply(in, in, out, Observer());
            results.push_back(backend.download(out));
        }
        return results;
    };
    const auto expected = [=] {
        const auto meanAt = [&](std::size_t voxel, std::size_t axis) {
            Extent before = placeIn(matrix, voxel);
            Extent after = before;
            before[axis] -= before[axis] > 0 ? 1 : 0;
            after[axis] += after[axis] + 1 < matrix[axis] ? 1 : 0;
            return (Exact(image[indexIn(matrix, before)]) + Exact(image[indexIn(matrix, after)])) / 2.0;
        };
        return Results{
            tabulate(image.size(), [&](std::size_t voxel) { return meanAt(voxel, 2); }),
            tabulate(image.size(), [&](std::size_t voxel) { return meanAt(voxel, 0) + meanAt(voxel, 2).real(); }),
            tabulate(image.size(), [&](std::size_t voxel) { return meanAt(voxel, 1) + meanAt(voxel, 0).real(); })};
    };
    return {"a network with a state, on planes in three directions", 1e-6, compute, expected, false};
}

constexpr std::size_t plainChannels = 8;
constexpr std::size_t plainSites = 300;

/// Each layer reads the input x, or 1.5 + x, or both; and all are joined.
struct PlainLayer {
    Layer layer;
    /// From one item of the batch, a site and a channel.
    std::function<double(std::span<const float>, std::size_t, std::size_t)> definition;
};

double over(std::span<const float> item, std::size_t first, std::size_t together,
            const std::function<double(double, double)>& fold, double from = 0) {
    for (std::size_t i = 0; i < item.size(); ++i) {
        from = i % plainChannels >= first && i % plainChannels < first + together ? fold(from, item[i]) : from;
    }
    return from;
}

std::vector<PlainLayer> plainLayers() {
    using enum items::Pairing;
    std::vector<PlainLayer> all;
    const auto pair = [&](items::Pairing pairing, std::vector<std::size_t> inputs, double (*of)(double)) {
        all.push_back({{.inputs = std::move(inputs),
                        .channels = plainChannels,
                        .pairing = pairing,
                        .parameters = {-0.25F, 0.125F}},
                       [of](std::span<const float> item, std::size_t site, std::size_t channel) {
                           return of(item[site * plainChannels + channel]);
                       }});
    };
    pair(Tanh, {0}, [](double x) { return std::tanh(x); });
    pair(Erf, {0}, [](double x) { return std::erf(x); });
    pair(Elu, {0}, [](double x) { return x < 0 ? (1 - std::exp(x)) / 4 : x; });
    pair(Softplus, {0}, [](double x) { return std::log(1 + std::exp(x)); });
    pair(Gelu, {0}, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; });
    pair(Abs, {0}, [](double x) { return std::abs(x); });
    pair(Sign, {0}, [](double x) { return x / std::abs(x); });
    pair(Exp, {0}, [](double x) { return std::exp(x); });
    pair(Clip, {0}, [](double x) { return std::clamp(x, -0.25, 0.125); });
    pair(Sqrt, {1}, [](double x) { return std::sqrt(1.5 + x); });
    pair(Log, {1}, [](double x) { return std::log(1.5 + x); });
    pair(Divide, {0, 1}, [](double x) { return x / (1.5 + x); });
    pair(Power, {1, 0}, [](double x) { return std::pow(1.5 + x, x); });
    pair(Larger, {0, 1}, [](double x) { return 1.5 + x; });
    pair(Smaller, {0, 1}, [](double x) { return x; });
    pair(Exceeds, {1, 0}, [](double /*x*/) { return 1.0; });
    all.push_back(
        {{.kind = Kind::Pick, .inputs = {0}, .channels = 3, .first = 5, .step = -2, .together = 2, .factor = 0.5F},
         [](auto item, std::size_t site, std::size_t channel) {
             return over(item.subspan(site * plainChannels, plainChannels), 5 - 2 * channel, 2, std::plus{}) / 2;
         }});
    all.push_back(
        {{.kind = Kind::InstanceNorm, .inputs = {0}, .channels = plainChannels, .together = 4},
         [](auto item, std::size_t site, std::size_t channel) {
             const double mean = over(item, channel / 4 * 4, 4, std::plus{}) / (4 * plainSites);
             const double squares =
                 over(item, channel / 4 * 4, 4, [mean](double sum, double x) { return sum + std::pow(x - mean, 2); });
             return 0.5 + (item[site * plainChannels + channel] - mean) / std::sqrt(squares / (4 * plainSites));
         }});
    std::ranges::fill(all.back().layer.mapPart(ChannelMap::Shift), 0.5F);
    // These spread the second and third layer.
    all.push_back({{.kind = Kind::Spread, .inputs = {2, 0}, .channels = plainChannels},
                   [](auto item, std::size_t /*site*/, std::size_t channel) {
                       return over(item, channel, 1, std::plus{}) / plainSites;
                   }});
    all.push_back({{.kind = Kind::Spread, .inputs = {3, 0}, .channels = plainChannels},
                   [](auto item, std::size_t /*site*/, std::size_t channel) {
                       return over(item, channel, 1, [](double a, double b) { return std::max(a, b); }, -9);
                   }});
    return all;
}

Case plainLayersCase() {
    const Array<float> input = signedNoise(2 * plainSites * plainChannels, 3);
    const auto compute = [=](Backend& backend) {
        Model model{.inputChannels = plainChannels};
        model.layers = {{.kind = Kind::ScaleAndShift, .inputs = {0}, .channels = plainChannels},
                        {.kind = Kind::GlobalPool, .inputs = {0}, .channels = plainChannels},
                        {.kind = Kind::GlobalPool, .inputs = {0}, .channels = plainChannels, .largest = true}};
        std::ranges::fill(model.layers[0].mapPart(ChannelMap::Shift), 1.5F);
        Layer joined{.kind = Kind::Concatenate};
        for (const PlainLayer& plain : plainLayers()) {
            model.layers.push_back(plain.layer);
            joined.inputs.push_back(model.layers.size());
            joined.channels += plain.layer.channels;
        }
        model.layers.push_back(joined);
        model.output = model.layers.size();
        const Plan plan(backend, std::make_unique<Schedule>(model, gridSites(2, {1, 1, plainSites})));
        Network network(backend, model);
        network.reserve({&plan, 1});
        backend.upload<float>(input, network.input(plan));
        const Array<float> output = backend.download(network.run(plan, Observer()));
        return Results{Array<Complex>(output.begin(), output.end())};
    };
    const auto expected = [=] {
        Array<Complex> values;
        const std::vector<PlainLayer> layers = plainLayers();
        for (std::size_t site = 0; site < 2 * plainSites; ++site) {
            const auto item = std::span(input).subspan(site / plainSites * input.size() / 2, input.size() / 2);
            for (const PlainLayer& plain : layers) {
                for (std::size_t channel = 0; channel < plain.layer.channels; ++channel) {
                    values.emplace_back(static_cast<float>(plain.definition(item, site % plainSites, channel)));
                }
            }
        }
        return Results{values};
    };
    return {"a network's functions, group norm and global pooling", 1e-6, compute, expected, true};
}

} // namespace

std::vector<Case> networkCases() {
    return {networkCase(5, true, true),
            networkCase(24, false, true),
            networkCase(48, true, false),
            networkCase(70, false, false),
            plainLayersCase(),
            planesCase()};
}

} // namespace volute::selftest
