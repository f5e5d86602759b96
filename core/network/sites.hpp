#pragma once

#include "core/base/memory.hpp"
#include "core/network/axis_rule.hpp"

#include <functional>

namespace volute::network {

/// The item of the batch, and then the three axes. The canonical order of sites is the order of these arrays.
using Site = std::array<std::int32_t, 4>;
using AxisRules = std::array<AxisRule, 3>;

/// Where a tensor has features: on a whole grid, or on listed sites, which may lie anywhere if there is no extent.
struct Sites {
    std::size_t batch = 1;
    std::optional<Coordinates> extent;
    /// In canonical order, each once. Nothing for a whole grid.
    std::optional<Array<Site>> list;

    bool operator==(const Sites&) const = default;

    [[nodiscard]] std::size_t count() const;
    [[nodiscard]] Site at(std::size_t row) const;
    /// The first row of this item of the batch.
    [[nodiscard]] std::size_t firstOf(std::size_t item) const;
    [[nodiscard]] std::optional<std::int64_t> length(std::size_t axis) const {
        return extent ? std::optional((*extent)[axis]) : std::nullopt;
    }
};

/// The cells of a grid that `occupied` picks. Grids of more cells than a tensor can have rows are refused.
Sites gridSites(std::size_t batch, const Coordinates& extent, const std::function<bool(const Site&)>& occupied = {});

/// Under fitted rules: the cells that the sites fall into or split into; or with `reached`, all that they reach.
Sites movedSites(const Sites& from, const AxisRules& rules, bool reached);
/// Those that lie within the rules' outputs.
Sites clippedSites(const Sites& sites, const AxisRules& rules);
Sites unitedSites(const Sites& a, const Sites& b);

struct Quantised {
    Sites sites;
    Array<float> features;
};
/// Puts each point of [point][axis] into the cell floor(point / cell), and averages the features of [point][channel]
/// that share one. Neither the sites nor the bits depend on the points' order.
Quantised quantise(std::span<const double> points, std::size_t dimensions, double cell, std::span<const float> features,
                   std::size_t channels);

} // namespace volute::network
