#include "core/pipeline/placement.hpp"

#include "core/base/text.hpp"
#include "core/io/images/reference.hpp"

#include <map>

namespace volute {
namespace {

/// By slice counter.
using SlicePoses = std::map<std::uint64_t, Pose>;

std::optional<Point> statedFov(const Scan& scan, const Recipe& recipe) {
    for (const std::optional<Point>& fov :
         {recipe.fovMm, scan.intended.fovMm, recipe.encodedFovMm, scan.encoded.fovMm}) {
        if (fov) {
            return expandFov(*fov, 2);
        }
    }
    return std::nullopt;
}

std::size_t placeByReference(Scan& scan, const Recipe& recipe, SlicePoses& poses, Findings& findings) {
    const Reference reference = readReference(recipe.file("geometry-from"));
    const Extent& matrix = reference.matrix;
    const bool volume = poses.size() == 1 && matrix[2] > 1;
    if (!volume && poses.size() != matrix[2]) {
        throw refusal(
            text("the scan has {}, and the reference {} has {}", counted(poses.size(), "slice"),
                 recipe.file("geometry-from"), matrix[2]),
            "Name a reference with the same slices, or use [[position]], [[orientation]] and [[slice-spacing]].");
    }
    std::size_t z = volume ? matrix[2] / 2 : 0;
    for (auto& entry : poses) {
        entry.second = reference.affine.poseAt({matrix[0] / 2, matrix[1] / 2, z++});
    }
    const auto across = [&](std::size_t axis) {
        return length(reference.affine.steps[axis]) * (axis < 2 || volume ? static_cast<double>(matrix[axis]) : 1);
    };
    if (const auto own = statedFov(scan, recipe); !own) {
        scan.encoded.fovMm = {across(0), across(1), across(2)};
    } else if (std::abs((*own)[0] / across(0) - 1) > 0.01 || std::abs((*own)[1] / across(1) - 1) > 0.01) {
        findings.warn(
            "reference-differs",
            text("The reference shows {} x {} mm and the scan {} x {} mm; only its centre and directions are taken.",
                 across(0), across(1), (*own)[0], (*own)[1]),
            "Check that it belongs to this scan, and that its axes are the trajectory's ([[traj-axes]]).");
    }
    scan.study.frameOfReferenceUid = reference.frameOfReferenceUid;
    return volume ? 3 : 2;
}

/// The middle slice goes to the position. The others keep their distances from it, unless a spacing is given.
void placeByOptions(const Scan& scan, const Recipe& recipe, SlicePoses& poses) {
    const Pose middle = std::next(poses.begin(), std::ssize(poses) / 2)->second;
    const bool known = std::ranges::all_of(poses, [](const auto& entry) { return entry.second.isValid(); });
    if (!known && !recipe.orientation) {
        throw refusal(text("the scan has no orientation, which [[position]] and [[slice-spacing]] need"),
                      "Give [[orientation]] too.");
    }
    const double thickness = statedFov(scan, recipe).value_or(Point{})[2];
    if (poses.size() > 1 && !known && !recipe.sliceSpacingMm && thickness == 0) {
        throw refusal("the distance between the slices is not known", "Give [[slice-spacing]] in millimetres.");
    }
    const Directions directions = recipe.orientation.value_or(middle.directions);
    const Point centre = recipe.positionMm.value_or(known ? middle.position : Point{});
    double fromMiddle = -std::floor(static_cast<double>(poses.size()) / 2);
    for (auto& entry : poses) {
        Pose& pose = entry.second;
        const double height = known && !recipe.sliceSpacingMm
                                  ? dot(pose.position - middle.position, middle.directions[2])
                                  : fromMiddle * recipe.sliceSpacingMm.value_or(thickness);
        pose = {centre + height * directions[2], directions};
        fromMiddle += 1;
    }
}

} // namespace

std::optional<std::size_t> placeScan(Scan& scan, const Recipe& recipe, Findings& findings) {
    const bool byOptions = recipe.positionMm || recipe.orientation || recipe.sliceSpacingMm;
    if (!byOptions && !recipe.hasFile("geometry-from")) {
        return std::nullopt;
    }
    SlicePoses poses;
    for (const Readout& readout : scan.readouts) {
        poses.emplace(readout.slice, readout.pose);
    }
    const bool replaced = poses.begin()->second.isValid();
    std::optional<std::size_t> dimensions;
    if (recipe.hasFile("geometry-from")) {
        dimensions = placeByReference(scan, recipe, poses, findings);
    }
    if (byOptions) {
        placeByOptions(scan, recipe, poses);
    }
    std::ranges::for_each(scan.readouts, [&](Readout& readout) { readout.pose = poses[readout.slice]; });
    const Point centre = std::next(poses.begin(), std::ssize(poses) / 2)->second.position;
    findings.note("geometry-given", text("The geometry comes from {}{}; the centre is at LPS ({}) mm.",
                                         byOptions ? "the options" : recipe.file("geometry-from"),
                                         replaced ? ", in place of the scan's own" : "", join(centre, ", ")));
    return dimensions;
}

} // namespace volute
