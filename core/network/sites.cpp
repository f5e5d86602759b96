#include "core/network/sites.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/compute/items/features.hpp"

#include <algorithm>
#include <numeric>

namespace volute::network {
namespace {

std::int32_t asCoordinate(double place) {
    if (!(std::abs(place) < 1 << 30)) {
        throw refusal(text("a site would lie at {}, and 2^30 cells from the origin is the limit", place),
                      "Give finite points, nearer the origin or with a larger [[cell]].");
    }
    return static_cast<std::int32_t>(place);
}

void requireRows(double rows) {
    if (rows >= -double{items::Gather::missing}) {
        throw refusal(text("a layer would have {} sites, and 2^29 is the limit", rows), "Use a smaller input.");
    }
}

std::optional<Coordinates> outputExtent(const AxisRules& rules) {
    return rules[0].outputs ? std::optional(Coordinates{rules[0].outputs.value_or(1), rules[1].outputs.value_or(1),
                                                        rules[2].outputs.value_or(1)})
                            : std::nullopt;
}

void makeCanonical(Array<Site>& list) {
    if (!std::ranges::is_sorted(list)) {
        std::ranges::stable_sort(list);
    }
    list.erase(std::ranges::unique(list).begin(), list.end());
}

} // namespace

std::size_t Sites::count() const {
    const Coordinates size = extent.value_or(Coordinates{});
    return list ? list->size() : batch * static_cast<std::size_t>(size[0] * size[1] * size[2]);
}

Site Sites::at(std::size_t row) const {
    if (list) {
        return (*list)[row];
    }
    Site site{};
    for (std::size_t axis = 3; axis > 0; --axis) {
        const auto size = static_cast<std::size_t>(length(axis - 1).value_or(1));
        site[axis] = static_cast<std::int32_t>(row % size);
        row /= size;
    }
    site[0] = static_cast<std::int32_t>(row);
    return site;
}

std::size_t Sites::firstOf(std::size_t item) const {
    if (!list) {
        return count() / batch * item;
    }
    const auto itemOf = [](const Site& site) { return static_cast<std::size_t>(site[0]); };
    return static_cast<std::size_t>(std::ranges::lower_bound(*list, item, {}, itemOf) - list->begin());
}

Sites gridSites(std::size_t batch, const Coordinates& extent, const std::function<bool(const Site&)>& occupied) {
    requireRows(std::accumulate(extent.begin(), extent.end(), static_cast<double>(batch),
                                [](double rows, std::int64_t side) { return rows * static_cast<double>(side); }));
    Sites sites{batch, extent};
    if (occupied) {
        Array<Site> list;
        for (std::size_t row = 0; row < sites.count(); row += static_cast<std::size_t>(extent[2])) {
            for (Site site = sites.at(row); site[3] < extent[2]; ++site[3]) {
                if (occupied(site)) {
                    list.push_back(site);
                }
            }
        }
        list.shrink_to_fit();
        sites.list = std::move(list);
    }
    return sites;
}

// An axis at a time, since duplicates then go before they multiply.
Sites movedSites(const Sites& from, const AxisRules& rules, bool reached) {
    const std::optional<Coordinates> extent = outputExtent(rules);
    if (!from.list) {
        return gridSites(from.batch, extent.value_or(Coordinates{}));
    }
    Array<Site> list = *from.list;
    for (std::size_t axis = 3; axis > 0; --axis) {
        Array<Site> moved;
        for (Site site : list) {
            rules[axis - 1].forEachOutput(site[axis], reached, [&](std::int64_t place) {
                site[axis] = asCoordinate(static_cast<double>(place));
                moved.push_back(site);
            });
        }
        makeCanonical(moved);
        requireRows(static_cast<double>(moved.size()));
        list = std::move(moved);
    }
    list.shrink_to_fit();
    return {from.batch, extent, std::move(list)};
}

Sites clippedSites(const Sites& sites, const AxisRules& rules) {
    Sites clipped{sites.batch, outputExtent(rules), sites.list};
    if (clipped.list && clipped.extent) {
        std::erase_if(*clipped.list, [size = *clipped.extent](const Site& site) {
            return site[1] >= size[0] || site[2] >= size[1] || site[3] >= size[2];
        });
    }
    return clipped;
}

Sites unitedSites(const Sites& a, const Sites& b) {
    Sites united{a.batch, a.extent};
    if (a.list && b.list) {
        std::ranges::set_union(*a.list, *b.list, std::back_inserter(united.list.emplace()));
        requireRows(static_cast<double>(united.count()));
    }
    return united;
}

Quantised quantise(std::span<const double> points, std::size_t dimensions, double cell, std::span<const float> features,
                   std::size_t channels) {
    Array<std::pair<Site, std::span<const float>>> entries(points.size() / dimensions);
    requireRows(static_cast<double>(entries.size()));
    for (std::size_t point = 0; point < entries.size(); ++point) {
        entries[point].second = features.subspan(point * channels, channels);
        for (std::size_t axis = 0; axis < dimensions; ++axis) {
            entries[point].first[4 - dimensions + axis] =
                asCoordinate(std::floor(points[point * dimensions + axis] / cell));
        }
    }
    // Within a cell by value, which fixes the order of the sum.
    std::ranges::sort(entries, [](const auto& a, const auto& b) {
        return a.first != b.first ? a.first < b.first : std::ranges::lexicographical_compare(a.second, b.second);
    });
    Quantised result;
    Array<Site>& list = result.sites.list.emplace();
    for (auto first = entries.begin(); first != entries.end();) {
        const auto end =
            std::find_if(first, entries.end(), [&](const auto& entry) { return entry.first != first->first; });
        list.push_back(first->first);
        for (std::size_t channel = 0; channel < channels; ++channel) {
            const double sum = std::accumulate(
                first, end, 0.0, [&](double total, const auto& entry) { return total + entry.second[channel]; });
            result.features.push_back(static_cast<float>(sum / static_cast<double>(end - first)));
        }
        first = end;
    }
    return result;
}

} // namespace volute::network
