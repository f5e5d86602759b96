#include "core/density/voronoi_cell.hpp"

#include <algorithm>
#include <bit>

namespace volute {
namespace {

constexpr std::size_t leafSites = 8;

/// Keeps what is nearer to the origin than to `other`.
void cutCell(VoronoiCell& cell, const PlanePoint& other, std::uint32_t neighbour) {
    const double half = (other[0] * other[0] + other[1] * other[1]) / 2;
    const auto beyond = [&](const VoronoiCell::Corner& corner) {
        return corner.place[0] * other[0] + corner.place[1] * other[1] - half;
    };
    // Sites on one circle all pass through a corner, and would add edges of no length.
    if (std::ranges::none_of(cell.corners, [&](const auto& corner) { return beyond(corner) > 1e-9 * half; })) {
        return;
    }
    cell.scratch.clear();
    for (std::size_t i = 0; i < cell.corners.size(); ++i) {
        const VoronoiCell::Corner& from = cell.corners[i];
        const VoronoiCell::Corner& to = cell.corners[i + 1 < cell.corners.size() ? i + 1 : 0];
        const double a = beyond(from);
        const double b = beyond(to);
        if (a <= 0) {
            cell.scratch.push_back(from);
        }
        if ((a <= 0) != (b <= 0)) {
            const auto along = [&](std::size_t axis) {
                return from.place[axis] + a / (a - b) * (to.place[axis] - from.place[axis]);
            };
            cell.scratch.push_back({{along(0), along(1)}, a <= 0 ? neighbour : from.neighbour});
        }
    }
    std::swap(cell.corners, cell.scratch);
}

} // namespace

double VoronoiCell::area() const {
    double twice = 0;
    for (std::size_t i = 0; i < corners.size(); ++i) {
        const PlanePoint& next = corners[(i + 1) % corners.size()].place;
        twice += corners[i].place[0] * next[1] - corners[i].place[1] * next[0];
    }
    return twice / 2;
}

SiteTree::SiteTree(std::span<const PlanePoint> sites) : boxes_(2 * std::bit_ceil(sites.size() / leafSites + 1)) {
    sites_.reserve(sites.size());
    std::ranges::for_each(
        sites, [&](const PlanePoint& place) { sites_.push_back({place, static_cast<std::uint32_t>(sites_.size())}); });
    for (std::vector<Node> open{{1, 0, sites.size()}}; !open.empty() && !sites.empty();) {
        const auto [number, begin, end] = open.back();
        open.pop_back();
        const std::span<Site> own = std::span(sites_).subspan(begin, end - begin);
        Box& box = boxes_[number] = {own[0].place, own[0].place};
        for (const Site& site : own) {
            box = {{std::min(box.least[0], site.place[0]), std::min(box.least[1], site.place[1])},
                   {std::max(box.most[0], site.place[0]), std::max(box.most[1], site.place[1])}};
        }
        if (own.size() > leafSites) {
            const std::size_t axis = box.most[0] - box.least[0] < box.most[1] - box.least[1] ? 1 : 0;
            std::ranges::nth_element(own, own.begin() + std::ssize(own) / 2, {},
                                     [axis](const Site& site) { return site.place[axis]; });
            open.insert(open.end(),
                        {{2 * number, begin, begin + own.size() / 2}, {2 * number + 1, begin + own.size() / 2, end}});
        }
    }
}

// A site cuts the cell exactly if it is nearer to some corner than the cell's own site is.
bool SiteTree::mayCut(const Box& box, const PlanePoint& origin, const VoronoiCell& cell) {
    const PlanePoint least{box.least[0] - origin[0], box.least[1] - origin[1]};
    const PlanePoint most{box.most[0] - origin[0], box.most[1] - origin[1]};
    return std::ranges::any_of(cell.corners, [&](const VoronoiCell::Corner& corner) {
        const auto& [x, y] = corner.place;
        const double dx = x - std::clamp(x, least[0], most[0]);
        const double dy = y - std::clamp(y, least[1], most[1]);
        return dx * dx + dy * dy < x * x + y * y;
    });
}

void SiteTree::findCell(std::size_t site, VoronoiCell& cell) const {
    const PlanePoint& origin = sites_[site].place;
    const Box& all = boxes_[1];
    const double far = all.most[0] - all.least[0] + all.most[1] - all.least[1] + 1;
    const auto own = static_cast<std::uint32_t>(site);
    cell.corners = {{{-far, -far}, own}, {{far, -far}, own}, {{far, far}, own}, {{-far, far}, own}};
    const auto distanceTo = [&](const Node& node) {
        const Box& box = boxes_[node.number];
        return std::abs(origin[0] - std::clamp(origin[0], box.least[0], box.most[0])) +
               std::abs(origin[1] - std::clamp(origin[1], box.least[1], box.most[1]));
    };
    std::array<Node, 40> open; // one for each level, of which 2³² sites have 30
    open[0] = {1, 0, sites_.size()};
    for (std::size_t count = 1; count > 0;) {
        const auto [number, begin, end] = open[--count];
        if ((site < begin || site >= end) && !mayCut(boxes_[number], origin, cell)) {
            continue;
        }
        if (end - begin > leafSites) {
            const std::size_t middle = begin + (end - begin) / 2;
            const Node lower{2 * number, begin, middle};
            const Node upper{2 * number + 1, middle, end};
            const bool lowerFirst = distanceTo(lower) < distanceTo(upper);
            open[count++] = lowerFirst ? upper : lower;
            open[count++] = lowerFirst ? lower : upper;
            continue;
        }
        for (std::size_t other = begin; other < end; ++other) {
            const PlanePoint& place = sites_[other].place;
            cutCell(cell, {place[0] - origin[0], place[1] - origin[1]}, static_cast<std::uint32_t>(other));
        }
    }
}

} // namespace volute
