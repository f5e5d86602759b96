#include "core/data/geometry.hpp"

namespace volute {
namespace {

constexpr double directionSlack = 2e-3;
constexpr double positionSlackMm = 0.02;

Point unit(const Point& direction) { return moved({}, direction, 1 / length(direction)); }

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
    return {unit(first), unit(moved(second, unit(first), -dot(second, unit(first))))};
}

Pose Affine::poseAt(const Extent& voxel) const {
    Pose pose{origin};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        pose.position = moved(pose.position, steps[axis], static_cast<double>(voxel[axis]));
        pose.directions[axis] = unit(steps[axis]);
    }
    return pose;
}

void Geometry::moveCentre(const Point& mm) {
    for (Pose& pose : poses) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            pose.position = moved(pose.position, pose.directions[axis], mm[axis]);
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
        spacing[2] = dot(moved(poses.back().position, first.position, -1), first.directions[2]) /
                     static_cast<double>(poses.size() - 1);
    }
    Affine result{first.position, {}};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::size_t centre = matrix[axis] / 2;
        result.steps[axis] = moved({}, first.directions[axis], spacing[axis]);
        result.origin = moved(result.origin, result.steps[axis], -static_cast<double>(centre));
    }
    for (std::size_t slice = 1; slice < poses.size(); ++slice) {
        const Pose expected{moved(first.position, result.steps[2], static_cast<double>(slice)), first.directions};
        if (std::abs(spacing[2]) < positionSlackMm || !poses[slice].sameAs(expected)) {
            return std::nullopt;
        }
    }
    return result;
}

} // namespace volute
