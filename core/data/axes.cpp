#include "core/data/axes.hpp"

#include <cmath>
#include <numeric>

namespace volute {

TimeAxis TimeAxis::regular(TimeKind kind, std::size_t size, std::size_t stride, std::size_t frames) {
    TimeAxis one{kind, size, std::vector<std::uint32_t>(size)};
    std::iota(one.next.begin(), one.next.end(), 1);
    one.next.back() = kind == TimeKind::Heart && size > 2 ? 0 : one.next.back() - 1;
    return one.within(stride, frames / stride / size);
}

TimeAxis TimeAxis::within(std::size_t faster, std::size_t slower) const {
    TimeAxis wider = *this;
    wider.next.resize(faster * next.size() * slower);
    for (std::size_t frame = 0; frame < wider.next.size(); ++frame) {
        const std::size_t own = frame / faster % next.size();
        wider.next[frame] = static_cast<std::uint32_t>(frame - own * faster + next[own] * faster);
    }
    return wider;
}

std::optional<double> Axis::step() const {
    if (coordinates.size() < 2) {
        return std::nullopt;
    }
    const double mean = (coordinates.back() - coordinates.front()) / static_cast<double>(coordinates.size() - 1);
    for (std::size_t index = 1; index < coordinates.size(); ++index) {
        if (!(std::abs(coordinates[index] - coordinates[index - 1] - mean) < mean / 5)) {
            return std::nullopt;
        }
    }
    return mean;
}

std::size_t Axes::volumes() const {
    return std::transform_reduce(begin(), end(), std::size_t{1}, std::multiplies{}, std::mem_fn(&Axis::size));
}

std::size_t Axes::sizeOf(AxisKind kind) const {
    const auto axis = std::ranges::find(*this, kind, &Axis::kind);
    return axis == end() ? 1 : axis->size;
}

Axis Axes::named(AxisKind kind) const {
    const auto axis = std::ranges::find(*this, kind, &Axis::kind);
    return axis == end() ? Axis{kind} : *axis;
}

std::size_t Axes::along(AxisKind kind, std::size_t volume) const {
    for (const Axis& axis : *this) {
        if (axis.kind == kind) {
            return volume % axis.size;
        }
        volume /= axis.size;
    }
    return 0;
}

std::size_t Axes::volumeFrom(const Axes& reordered, std::size_t volume) const {
    return std::accumulate(rbegin(), rend(), std::size_t{0}, [&](std::size_t slower, const Axis& axis) {
        return slower * axis.size + reordered.along(axis.kind, volume);
    });
}

Axes Axes::arranged(std::initializer_list<AxisKind> first) const {
    Axes kept = *this;
    std::erase_if(kept, [](const Axis& axis) { return axis.size == 1; });
    std::ranges::stable_sort(kept, {}, [&](const Axis& axis) { return std::ranges::find(first, axis.kind); });
    return kept;
}

Axes Axes::expanded() const {
    Axes all;
    for (Axis axis : *this) {
        std::size_t gated = 1;
        for (const TimeAxis& time : axis.times) {
            if (time.isGated) {
                const bool isHeart = time.kind == TimeKind::Heart;
                Axis& own = all.emplace_back(Axis{isHeart ? AxisKind::Heart : AxisKind::Breathing, time.size});
                own.cyclic = isHeart;
                own.unit = time.beatSeconds > 0 ? "s" : "";
                own.coordinates.resize(time.beatSeconds > 0 ? time.size : 0);
                for (double bin = 0.5; double& seconds : own.coordinates) {
                    seconds =
                        time.beatSeconds * bin++ / static_cast<double>(time.size) + time.beatSeconds * time.beatShift;
                }
                gated *= time.size;
            }
        }
        axis.size /= gated;
        for (std::size_t index = 0; index * gated < axis.coordinates.size(); ++index) {
            axis.coordinates[index] = axis.coordinates[index * gated];
        }
        axis.coordinates.resize(axis.coordinates.empty() ? 0 : axis.size);
        all.push_back(std::move(axis));
    }
    return all;
}

std::vector<std::string> Axes::describeSizes() const {
    std::vector<std::string> sizes(size());
    std::ranges::transform(*this, sizes.begin(),
                           [](const Axis& axis) { return counted(axis.size, nameOf(axis.kind)); });
    return sizes;
}

std::string Axes::describe(std::size_t volume) const {
    const Axes all = expanded();
    return join(all, ", ",
                [&](const Axis& axis) { return text("{} {}", nameOf(axis.kind), all.along(axis.kind, volume)); });
}

} // namespace volute
