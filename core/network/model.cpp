#include "core/network/model.hpp"

#include <numeric>

#include <algorithm>

namespace volute::network {

using items::ChannelMap;

std::size_t Layer::taps() const { return static_cast<std::size_t>(axes[0].kernel * axes[1].kernel * axes[2].kernel); }

Array<float> identityMap(std::size_t channels) {
    const std::size_t pitch = items::paddedChannels(channels);
    Array<float> map(ChannelMap::Parts * pitch);
    std::fill_n(&map[ChannelMap::Scale * pitch], pitch, 1.0F);
    std::fill_n(&map[ChannelMap::Slope * pitch], pitch, 1.0F);
    return map;
}

std::span<float> Layer::mapPart(ChannelMap::Part part) {
    if (map.empty()) {
        map = identityMap(channels);
    }
    return std::span(map).subspan(part * items::paddedChannels(channels), channels);
}

bool Model::isUnrolled() const { return std::ranges::count(layers, Layer::Kind::Data, &Layer::kind) > 0; }

std::size_t Model::stateChannels() const {
    return static_cast<std::size_t>(
        std::ranges::count(transforms.inputs, items::Feature::Source::State, &items::Feature::source));
}

bool Model::takes(items::Feature::Source source) const {
    return std::ranges::count(transforms.inputs, source, &items::Feature::source) > 0;
}

Coordinates Model::granularity() const {
    constexpr std::int64_t coarsest = 1024;
    std::vector<Coordinates> strides{{1, 1, 1}};
    Coordinates common{1, 1, 1};
    for (const Layer& layer : layers) {
        Coordinates stride = strides[layer.kind == Layer::Kind::Spread ? layer.inputs.back() : layer.inputs.front()];
        for (std::size_t axis = 0; axis < 3 && layer.movesSites(); ++axis) {
            const AxisRule& rule = layer.axes[axis];
            std::int64_t moved =
                rule.motion == Motion::Window ? stride[axis] * rule.stride : stride[axis] / rule.growth();
            // How far a resizing to a given size goes is not known here.
            moved = rule.motion != Motion::Window && (layer.fit || rule.outputs) ? 1 : moved;
            stride[axis] = std::clamp<std::int64_t>(moved, 1, coarsest);
            common[axis] = std::min(coarsest, std::lcm(common[axis], stride[axis]));
        }
        strides.push_back(stride);
    }
    return fixedSize ? Coordinates{1, 1, 1} : common;
}

Error Model::refusal(const Layer& layer, const std::string& cause, const std::string& remedy) const {
    return volute::refusal(text("{}: {} {}", name, layer.label(), cause), remedy);
}

double Model::multiplyAddsPerSite() const {
    std::vector<double> sites{1};
    double sum = 0;
    for (const Layer& layer : layers) {
        const double before = sites[layer.kind == Layer::Kind::Spread ? layer.inputs.back() : layer.inputs.front()];
        double after = layer.kind == Layer::Kind::GlobalPool ? 0 : before;
        for (const AxisRule& rule : layer.axes) {
            after *= rule.motion == Motion::Window ? 1 / static_cast<double>(rule.stride)
                                                   : static_cast<double>(rule.growth());
        }
        sum += layer.convolves() ? std::min(before, after) * static_cast<double>(layer.weights.size()) : 0;
        sites.push_back(after);
    }
    return sum;
}

} // namespace volute::network
