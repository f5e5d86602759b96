#include "core/data/geometry.hpp"

namespace volute {
namespace {

constexpr double directionSlack = 2e-3;
constexpr double positionSlackMm = 0.02;

Point unit(const Point& direction) { return withoutNegativeZero((1 / length(direction)) * direction); }

} // namespace

bool Pose::isValid() const {
    bool valid = isFinite(position);
    for (std::size_t a = 0; a < 3; ++a) {
        for (std::size_t b = 0; b <= a; ++b) {
            valid = valid && std::abs(dot(directions[a], directions[b]) - (a == b ? 1 : 0)) < directionSlack;
        }
    }
    return valid;
}

bool Pose::sameAs(const Pose& other) const {
    bool same = distance(position, other.position) < positionSlackMm;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        same = same && distance(directions[axis], other.directions[axis]) < directionSlack;
    }
    return same;
}

std::pair<Point, Point> orthonormal(const Point& first, const Point& second) {
    return {unit(first), unit(second + -dot(second, unit(first)) * unit(first))};
}

Pose Affine::poseAt(const Extent& voxel) const {
    Pose pose{origin};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        pose.position = pose.position + static_cast<double>(voxel[axis]) * steps[axis];
        pose.directions[axis] = unit(steps[axis]);
    }
    return pose;
}

void Geometry::moveCentre(const Point& mm) {
    for (Pose& pose : poses) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            pose.position = pose.position + mm[axis] * pose.directions[axis];
        }
    }
}

std::optional<Affine> Geometry::affine(const Extent& matrix) const {
    if (poses.empty() || !voxelMm || (poses.size() > 1 && matrix[2] > 1)) {
        return std::nullopt;
    }
    const Pose& first = poses.front();
    Point spacing = *voxelMm;
    spacing[2] = spacing[2] > 0 ? spacing[2] : 1;
    if (poses.size() > 1) {
        spacing[2] =
            dot(poses.back().position - first.position, first.directions[2]) / static_cast<double>(poses.size() - 1);
    }
    Affine result{first.position, {}};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::size_t centre = matrix[axis] / 2;
        result.steps[axis] = withoutNegativeZero(spacing[axis] * first.directions[axis]);
        result.origin = result.origin + -static_cast<double>(centre) * result.steps[axis];
    }
    for (std::size_t slice = 1; slice < poses.size(); ++slice) {
        const Pose expected{first.position + static_cast<double>(slice) * result.steps[2], first.directions};
        if (std::abs(spacing[2]) < positionSlackMm || !poses[slice].sameAs(expected)) {
            return std::nullopt;
        }
    }
    return result;
}

} // namespace volute
