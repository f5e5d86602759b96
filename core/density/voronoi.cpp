#include "core/density/geometric.hpp"

#include "core/base/statistics.hpp"
#include "core/density/voronoi_cell.hpp"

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

/// In the tree's order. A cell that reaches beyond the hull of the sites is unknown.
Array<double> closedCellAreas(const SiteTree& tree, const Hull& hull, std::size_t sites, ThreadPool& pool,
                              const Observer& observer) {
    constexpr std::size_t chunk = 1024;
    Array<double> areas(sites);
    pool.run(divideUp(sites, chunk), [&](std::size_t task, std::size_t /*worker*/) {
        observer.throwIfStopped();
        VoronoiCell cell;
        for (std::size_t site = task * chunk; site < std::min(sites, (task + 1) * chunk); ++site) {
            tree.findCell(site, cell);
            const auto isInside = [&, &origin = tree.placeOf(site)](const VoronoiCell::Corner& corner) {
                return hull.contains({origin[0] + corner.place[0], origin[1] + corner.place[1]});
            };
            areas[site] = std::ranges::all_of(cell.corners, isInside) ? cell.area() : unknown;
        }
    });
    return areas;
}

/// Gives each unknown cell the mean of its known neighbours, ring by ring.
void fillFromNeighbours(Array<double>& areas, const SiteTree& tree, const Observer& observer) {
    Array<std::array<std::uint32_t, 2>> edges; // from an unknown site, rising
    VoronoiCell cell;
    for (std::uint32_t site = 0; site < areas.size(); ++site) {
        if (areas[site] == unknown) {
            observer.throwIfStopped();
            tree.findCell(site, cell);
            std::ranges::for_each(cell.corners, [&](const auto& corner) { edges.push_back({site, corner.neighbour}); });
        }
    }
    Array<std::pair<std::uint32_t, double>> ring;
    do {
        ring.clear();
        double count = 0;
        for (const auto& [site, neighbour] : edges) {
            if (areas[neighbour] != unknown) {
                count = ring.empty() || ring.back().first != site ? 1 : count + 1;
                ring.resize(ring.size() + (count == 1 ? 1 : 0), {site, 0});
                ring.back().second += (areas[neighbour] - ring.back().second) / count;
            }
        }
        std::ranges::for_each(ring, [&](const auto& entry) { areas[entry.first] = entry.second; });
        std::erase_if(edges, [&](const auto& edge) { return areas[edge[0]] != unknown; });
    } while (!ring.empty());
}

} // namespace

std::optional<Array<float>> voronoiWeights(const Sampling& sampling, ThreadPool& pool, const Observer& observer) {
    const Sites sites(sampling);
    auto places = mapped<Array<PlanePoint>>(sites.firstSample, [&](std::uint32_t sample) {
        const Point cells = sampling.inCells(sampling.points[sample]);
        return PlanePoint{cells[0], cells[1]};
    });
    const SiteTree tree(places);
    const Hull hull(std::move(places));
    Array<double> areas = closedCellAreas(tree, hull, sites.members.size(), pool, observer);
    Array<double> known;
    known.reserve(areas.size());
    std::ranges::copy_if(areas, std::back_inserter(known), [](double area) { return area != unknown; });
    if (known.empty()) {
        return std::nullopt;
    }
    // Far above nearly all others, a cell borders a void: its sample cannot speak for that much of k-space.
    const double largest = std::max(4 * quantile(known, 0.95), 1.0);
    std::ranges::replace_if(areas, [&](double area) { return area > largest; }, unknown);
    fillFromNeighbours(areas, tree, observer);
    std::ranges::replace(areas, unknown, median(known));

    Array<float> shares(areas.size());
    for (std::size_t site = 0; site < areas.size(); ++site) {
        shares[tree.givenIndexOf(site)] = static_cast<float>(areas[site] / sites.members[tree.givenIndexOf(site)]);
    }
    return mapped<Array<float>>(sites.siteOf, [&](std::uint32_t site) { return shares[site]; });
}

} // namespace volute
