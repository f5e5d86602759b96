#include "core/density/geometric.hpp"

namespace volute {

Sites::Sites(const Sampling& sampling) : siteOf(sampling.points.size()) {
    using Key = std::array<std::int32_t, 3>;
    const auto step = [](double cells) { return static_cast<std::int32_t>(std::lround(cells * 4096)); };
    Array<std::pair<Key, std::uint32_t>> sorted;
    sorted.reserve(sampling.points.size());
    for (const Point& k : sampling.points) {
        const Point cells = sampling.inCells(k);
        sorted.emplace_back(Key{step(cells[0]), step(cells[1]), step(cells[2])}, sorted.size());
    }
    std::ranges::sort(sorted);
    for (std::size_t i = 0; i < sorted.size(); ++i) {
        if (i == 0 || sorted[i].first != sorted[i - 1].first) {
            firstSample.push_back(sorted[i].second);
            members.push_back(0);
        }
        siteOf[sorted[i].second] = static_cast<std::uint32_t>(members.size() - 1);
        ++members.back();
    }
}

Array<float> Sites::densityWeights() const {
    return mapped<Array<float>>(siteOf, [&](std::uint32_t site) { return 1 / static_cast<float>(members[site]); });
}

} // namespace volute
