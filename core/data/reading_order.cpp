#include "core/data/reading_order.hpp"

#include <algorithm>

namespace volute {

ReadingOrder::ReadingOrder(const Extent& matrix, const Pose& pose) : matrix_(matrix) {
    if (!pose.isValid()) {
        return;
    }
    // In LPS, by the axis that the plane's normal is nearest to.
    constexpr std::array<std::array<Point, 2>, 3> standard{
        {{{{0, 1, 0}, {0, 0, -1}}}, {{{1, 0, 0}, {0, 0, -1}}}, {{{1, 0, 0}, {0, 1, 0}}}}};
    const Point& normal = pose.directions[2];
    const auto* nearest = std::ranges::max_element(normal, {}, [](double part) { return std::abs(part); });
    const std::array<Point, 2>& wanted = standard.at(static_cast<std::size_t>(nearest - normal.begin()));
    const auto along = [&](std::size_t own, std::size_t side) { return dot(pose.directions[own], wanted[side]); };
    swapped_ = std::abs(along(1, 0)) + std::abs(along(0, 1)) > std::abs(along(0, 0)) + std::abs(along(1, 1));
    flipped_ = {along(axis(0), 0) < 0, along(axis(1), 1) < 0};
}

Point ReadingOrder::direction(const Pose& pose, std::size_t side) const {
    return flipped_[side] ? -pose.directions[axis(side)] : pose.directions[axis(side)];
}

std::array<std::size_t, 2> ReadingOrder::source(std::size_t column, std::size_t row) const {
    std::array<std::size_t, 2> voxel{};
    voxel[axis(0)] = flipped_[0] ? size(0) - 1 - column : column;
    voxel[axis(1)] = flipped_[1] ? size(1) - 1 - row : row;
    return voxel;
}

} // namespace volute
