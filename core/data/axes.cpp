#include "core/data/axes.hpp"

#include <cmath>
#include <numeric>

namespace volute {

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

std::vector<std::string> Axes::describeSizes() const {
    std::vector<std::string> sizes(size());
    std::ranges::transform(*this, sizes.begin(),
                           [](const Axis& axis) { return counted(axis.size, nameOf(axis.kind)); });
    return sizes;
}

std::string Axes::describe(std::size_t volume) const {
    return join(*this, ", ",
                [&](const Axis& axis) { return text("{} {}", nameOf(axis.kind), along(axis.kind, volume)); });
}

} // namespace volute
