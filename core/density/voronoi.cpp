#include "core/density/geometric.hpp"

#include "core/base/statistics.hpp"

namespace volute {
namespace {

constexpr double unknown = -1;

double cross(const PlanePoint& origin, const PlanePoint& a, const PlanePoint& b) {
    return (a[0] - origin[0]) * (b[1] - origin[1]) - (a[1] - origin[1]) * (b[0] - origin[0]);
}

/// The convex hull as a lower and an upper chain, each ordered by x.
class Hull {
public:
    explicit Hull(Array<PlanePoint> places) {
        std::ranges::sort(places);
        for (const PlanePoint& place : places) {
            extend(lower_, place, 1);
            extend(upper_, place, -1);
        }
    }

    [[nodiscard]] bool contains(const PlanePoint& p) const { return within(lower_, p, 1) && within(upper_, p, -1); }

private:
    static void extend(std::vector<PlanePoint>& chain, const PlanePoint& place, double side) {
        while (chain.size() > 1 && side * cross(chain[chain.size() - 2], chain.back(), place) <= 0) {
            chain.pop_back();
        }
        chain.push_back(place);
    }

    static bool within(const std::vector<PlanePoint>& chain, const PlanePoint& p, double side) {
        const auto next = std::ranges::upper_bound(chain, p[0], {}, [](const PlanePoint& corner) { return corner[0]; });
        return next != chain.begin() && next != chain.end() && side * cross(*(next - 1), *next, p) >= 0;
    }

    std::vector<PlanePoint> lower_;
    std::vector<PlanePoint> upper_;
};

/// A cell is the sum, over the triangles at its site, of the kite between the site, the midpoints of two edges
/// and the circumcentre. It is closed if those triangles go all the way round.
Array<double> closedCellAreas(const Array<PlanePoint>& places, const Array<Triangle>& triangles) {
    const Hull hull(places);
    Array<double> areas(places.size());
    Array<double> angles(places.size());
    for (Triangle corners : triangles) {
        if (cross(places[corners[0]], places[corners[1]], places[corners[2]]) < 0) {
            std::swap(corners[1], corners[2]);
        }
        const PlanePoint& a = places[corners[0]];
        const PlanePoint b{places[corners[1]][0] - a[0], places[corners[1]][1] - a[1]};
        const PlanePoint c{places[corners[2]][0] - a[0], places[corners[2]][1] - a[1]};
        const double twiceArea = cross({}, b, c);
        const double bb = b[0] * b[0] + b[1] * b[1];
        const double cc = c[0] * c[0] + c[1] * c[1];
        const PlanePoint centre{a[0] + (c[1] * bb - b[1] * cc) / (2 * twiceArea),
                                a[1] + (b[0] * cc - c[0] * bb) / (2 * twiceArea)};
        if (twiceArea == 0 || !hull.contains(centre)) {
            continue;
        }
        for (std::size_t i = 0; i < 3; ++i) {
            const PlanePoint& site = places[corners[i]];
            const PlanePoint& next = places[corners[(i + 1) % 3]];
            const PlanePoint& previous = places[corners[(i + 2) % 3]];
            areas[corners[i]] += (cross(site, next, centre) + cross(site, centre, previous)) / 4;
            angles[corners[i]] += std::atan2(twiceArea, (next[0] - site[0]) * (previous[0] - site[0]) +
                                                            (next[1] - site[1]) * (previous[1] - site[1]));
        }
    }
    for (std::size_t site = 0; site < places.size(); ++site) {
        areas[site] = std::abs(angles[site] - 2 * pi) < 1e-9 && areas[site] > 0 ? areas[site] : unknown;
    }
    return areas;
}

/// Gives each unknown cell the mean of its known neighbours, ring by ring.
void fillFromNeighbours(Array<double>& areas, Array<Triangle> triangles) {
    Array<double> sums(areas.size());
    Array<std::uint32_t> counts(areas.size());
    const auto isUnknown = [&](std::uint32_t site) { return areas[site] == unknown; };
    for (bool changed = true; changed;) {
        std::erase_if(triangles, [&](const Triangle& corners) { return std::ranges::none_of(corners, isUnknown); });
        for (const Triangle& corners : triangles) {
            for (std::size_t pair = 0; pair < 9; ++pair) {
                const std::uint32_t to = corners[pair / 3];
                const std::uint32_t from = corners[pair % 3];
                if (isUnknown(to) && !isUnknown(from)) {
                    sums[to] += areas[from];
                    ++counts[to];
                }
            }
        }
        changed = false;
        for (const Triangle& corners : triangles) {
            for (const std::uint32_t site : corners) {
                if (isUnknown(site) && counts[site] > 0) {
                    areas[site] = sums[site] / counts[site];
                    changed = true;
                }
            }
        }
    }
}

} // namespace

std::optional<Array<float>> voronoiWeights(const Sampling& sampling) {
    const Sites sites(sampling);
    Array<PlanePoint> places;
    for (const std::uint32_t sample : sites.firstSample) {
        const Point cells = sampling.inCells(sampling.points[sample]);
        places.push_back({cells[0], cells[1]});
    }
    const Array<Triangle> triangles = delaunayTriangles(places);
    Array<double> areas = closedCellAreas(places, triangles);
    Array<double> known;
    std::ranges::copy_if(areas, std::back_inserter(known), [](double area) { return area != unknown; });
    if (known.empty()) {
        return std::nullopt;
    }
    // Far above nearly all others, a cell borders a void: its sample cannot speak for that much of k-space.
    const double largest = std::max(4 * quantile(known, 0.95), 1.0);
    std::ranges::replace_if(areas, [&](double area) { return area > largest; }, unknown);
    fillFromNeighbours(areas, triangles);
    std::ranges::replace(areas, unknown, median(known));

    Array<float> weights(sampling.points.size());
    std::ranges::transform(sites.siteOf, weights.begin(),
                           [&](std::uint32_t site) { return static_cast<float>(areas[site] / sites.members[site]); });
    return weights;
}

} // namespace volute
