#pragma once

#include "core/base/memory.hpp"

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace volute {

using PlanePoint = std::array<double, 2>;

/// A convex polygon, anticlockwise, with its site at the origin.
struct VoronoiCell {
    struct Corner {
        PlanePoint place;
        /// The site across the edge from here to the next corner; the cell's own at the outer frame.
        std::uint32_t neighbour;
    };
    std::vector<Corner> corners;
    std::vector<Corner> scratch;

    [[nodiscard]] double area() const;
};

/// Finds each site's cell on its own, by cutting a large square along the bisectors to other sites. No diagram is held,
/// and so rounding cannot tangle one, however many sites lie on a circle.
class SiteTree {
public:
    /// Of distinct sites.
    explicit SiteTree(std::span<const PlanePoint> sites);

    /// In the tree's own order, which keeps neighbours close in memory.
    [[nodiscard]] const PlanePoint& placeOf(std::size_t site) const { return sites_[site].place; }
    [[nodiscard]] std::size_t givenIndexOf(std::size_t site) const { return sites_[site].index; }
    void findCell(std::size_t site, VoronoiCell& cell) const;

private:
    struct Site {
        PlanePoint place;
        std::uint32_t index;
    };
    struct Box {
        PlanePoint least;
        PlanePoint most;
    };
    /// Node n has the children 2n and 2n + 1, which halve its sites.
    struct Node {
        std::size_t number;
        std::size_t begin;
        std::size_t end;
    };

    static bool mayCut(const Box& box, const PlanePoint& origin, const VoronoiCell& cell);

    Array<Site> sites_;
    Array<Box> boxes_;
};

} // namespace volute
