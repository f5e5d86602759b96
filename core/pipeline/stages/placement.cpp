#include "core/pipeline/stages/preparation.hpp"

#include "core/base/text.hpp"
#include "core/io/images/reference.hpp"

#include <map>
#include <set>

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

/// The reference with its axes running as the scan's do. Viewers and converters store an image in any order, so the
/// order of its file says nothing of the trajectory's axes.
std::optional<Reference> reconciled(const Reference& stored, const Recipe& recipe, const SlicePoses& poses,
                                    Findings& findings) {
    const Pose& own = poses.begin()->second;
    const std::string name = recipe.file("geometry-from");
    if (!recipe.orientation && !own.isValid()) {
        findings.warn("reference-unchecked",
                      text("The scan has no directions to compare with those of {}, so the trajectory's axes are taken "
                           "to run as that file is stored. The image may be mirrored or turned.",
                           name),
                      "Check it against the reference. [[orientation]] states the trajectory's directions.");
        return std::nullopt;
    }
    // A header's directions are exact, while a stated orientation only says which axis is which.
    std::optional<Reference> aligned =
        recipe.orientation ? stored.alignedTo(*recipe.orientation, 44) : stored.alignedTo(own.directions, 10);
    if (aligned && (aligned->matrix[2] == poses.size() || stored.matrix[2] != poses.size())) {
        return aligned;
    }
    if (recipe.orientation) {
        findings.warn("reference-unchecked",
                      text("{} does not lie in the plane of [[orientation]], so only its centre is taken.", name),
                      "Check both.");
        return std::nullopt;
    }
    findings.warn("reference-unchecked",
                  text("{} lies at an angle to the scan's own directions, so the trajectory's axes are taken to run as "
                       "that file is stored. The image may be mirrored or turned.",
                       name),
                  "Check that it belongs to this scan. [[orientation]] states the trajectory's directions.");
    return std::nullopt;
}

/// An even matrix has its centre at voxel N/2 from one end, and a flip hides from which. Where the scan's own
/// position is that from the other end, it decides.
Point centreShift(const Reference& reference, const Pose& centre, const Pose& own, std::size_t axes) {
    Point shift{};
    for (std::size_t axis = 0; axis < axes && own.isValid(); ++axis) {
        const Point& step = reference.affine.steps[axis];
        const double voxels = dot(own.position - centre.position, step) / dot(step, step);
        if (reference.matrix[axis] % 2 == 0 && std::abs(voxels + 1) < 0.25) {
            shift = shift - step;
        }
    }
    return shift;
}

/// The result joins the reference's study only if both are of one examination. An archive takes a study to have one
/// patient, so it takes that too: raw data often has a placeholder.
void adoptStudy(const Study& other, Study& study, Findings& findings) {
    if (other.uid.empty() || study.frameOfReferenceUid.empty() ||
        study.frameOfReferenceUid != other.frameOfReferenceUid) {
        study.frameOfReferenceUid = other.frameOfReferenceUid;
        return;
    }
    Study joined = other;
    joined.protocol = study.protocol;
    joined.institution = study.institution;
    joined.station = study.station;
    joined.technique = study.technique;
    study = joined;
    findings.note("study-joined", "The reference is of the same examination, so exports take its patient and study.");
}

struct Placed {
    std::size_t dimensions;
    bool isAligned;
};

Placed placeByReference(Scan& scan, const Recipe& recipe, SlicePoses& poses, Findings& findings) {
    const Reference stored = readReference(recipe.file("geometry-from"));
    const std::optional<Reference> aligned = reconciled(stored, recipe, poses, findings);
    const Reference reference = aligned.value_or(stored);
    const Extent& matrix = reference.matrix;
    const bool volume = poses.size() == 1 && matrix[2] > 1;
    if (!volume && poses.size() != matrix[2]) {
        throw refusal(
            text("the scan has {}, and the reference {} has {}", counted(poses.size(), "slice"),
                 recipe.file("geometry-from"), matrix[2]),
            "Name a reference with the same slices, or use [[position]], [[orientation]] and [[slice-spacing]].");
    }
    std::vector<Pose*> stack;
    std::ranges::transform(poses, std::back_inserter(stack), [](auto& entry) { return &entry.second; });
    const auto height = [&](const Pose* pose) { return dot(pose->position, reference.affine.steps[2]); };
    if (aligned && stack.front()->isValid() && height(stack.front()) != height(stack.back())) {
        std::ranges::stable_sort(stack, {}, height);
    } else if (!volume && dot(reference.affine.steps[2], stored.affine.steps[2]) < 0) {
        std::ranges::reverse(stack); // the counters follow the reference's own order
    }
    for (std::size_t z = volume ? matrix[2] / 2 : 0; Pose * pose : stack) {
        Pose centre = reference.affine.poseAt({matrix[0] / 2, matrix[1] / 2, z++});
        centre.position = centre.position + (aligned ? centreShift(reference, centre, *pose, volume ? 3 : 2) : Point{});
        *pose = centre;
    }
    const auto across = [&](std::size_t axis) {
        return length(reference.affine.steps[axis]) * (axis < 2 || volume ? static_cast<double>(matrix[axis]) : 1);
    };
    if (const auto fov = statedFov(scan, recipe); !fov) {
        scan.encoded.fovMm = {across(0), across(1), across(2)};
    } else if (std::abs((*fov)[0] / across(0) - 1) > 0.01 || std::abs((*fov)[1] / across(1) - 1) > 0.01) {
        findings.warn(
            "reference-differs",
            text("The reference shows {} x {} mm and the scan {} x {} mm; only its centre and directions are taken.",
                 across(0), across(1), (*fov)[0], (*fov)[1]),
            "Check that it belongs to this scan, and that its axes are the trajectory's ([[traj-axes]]).");
    }
    adoptStudy(reference.study, scan.study, findings);
    return {volume ? 3U : 2U, aligned.has_value()};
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
    std::map<std::uint64_t, double> heights;
    for (const Readout& readout : scan.readouts) {
        heights.emplace(readout.slice, known
                                           ? dot(poses[readout.slice].position - middle.position, middle.directions[2])
                                           : readout.heightMm);
    }
    const double middleHeight = std::next(heights.begin(), std::ssize(heights) / 2)->second;
    const bool hasHeights = known || scan.varies(&Readout::heightMm);
    if (poses.size() > 1 && !hasHeights && !recipe.sliceSpacingMm && thickness == 0) {
        throw refusal("the distance between the slices is not known", "Give [[slice-spacing]] in millimetres.");
    }
    const Directions directions = recipe.orientation.value_or(middle.directions);
    const Point centre = recipe.positionMm.value_or(known ? middle.position : middleHeight * directions[2]);
    double fromMiddle = -std::floor(static_cast<double>(poses.size()) / 2);
    for (auto& entry : poses) {
        Pose& pose = entry.second;
        const double height = hasHeights && !recipe.sliceSpacingMm
                                  ? heights[entry.first] - middleHeight
                                  : fromMiddle * recipe.sliceSpacingMm.value_or(thickness);
        pose = {centre + height * directions[2], directions};
        fromMiddle += 1;
    }
}

void explainMissingGeometry(const Geometry& geometry, Findings& findings) {
    if (geometry.poses.empty()) {
        findings.note("no-geometry",
                      text("The scan does not say where it lies in the patient, so exports carry no orientation{}",
                           geometry.voxelMm ? "." : " and no voxel size."),
                      text("Give [[orientation]] and [[position]], or [[geometry-from]]{}",
                           geometry.voxelMm ? "." : text("; and [[fov]] for the voxel size.")));
    } else if (!geometry.voxelMm) {
        findings.note("no-geometry",
                      "The scan has no field of view, so exports carry no orientation and no voxel size.",
                      "Give [[fov]].");
    } else {
        findings.note("no-geometry",
                      "The slices are not one parallel, evenly spaced stack, so no single orientation "
                      "describes them and NIfTI carries none.",
                      "DICOM and ISMRMRD images keep each slice's own.");
    }
}

} // namespace

void setEchoTimes(Scan& scan, const Recipe& recipe) {
    if (recipe.echoTimesMs.empty()) {
        return;
    }
    std::set<std::uint64_t> counters;
    std::ranges::for_each(scan.readouts, [&](const Readout& readout) { counters.insert(readout.echo); });
    if (counters.size() != recipe.echoTimesMs.size()) {
        throw refusal(text("[[echo-times]] has {}, and the scan has {} {}", counted(recipe.echoTimesMs.size(), "time"),
                           counters.size(), counters.size() == 1 ? "echo" : "echoes"),
                      "Give one for each echo, with decimal points and with commas between them. [[axes]] or [[split]] "
                      "tells echoes apart that have no counter.");
    }
    std::ranges::for_each(scan.readouts, [&](Readout& readout) {
        readout.echo = std::distance(counters.begin(), counters.find(readout.echo));
    });
    scan.study.technique.echoMs = mapped<std::vector<std::string>>(recipe.echoTimesMs, exact);
}

std::optional<std::size_t> placeScan(Scan& scan, const Recipe& recipe, Findings& findings) {
    Recipe options = recipe;
    const auto byOptions = [&] { return options.positionMm || options.orientation || options.sliceSpacingMm; };
    if (!byOptions() && !recipe.hasFile("geometry-from")) {
        return std::nullopt;
    }
    SlicePoses poses;
    for (const Readout& readout : scan.readouts) {
        poses.emplace(readout.slice, readout.pose);
    }
    const bool replaced = poses.begin()->second.isValid();
    std::optional<std::size_t> dimensions;
    if (recipe.hasFile("geometry-from")) {
        const Placed placed = placeByReference(scan, recipe, poses, findings);
        dimensions = placed.dimensions;
        // The orientation has then done its work, and the reference's tilt stays.
        options.orientation = placed.isAligned ? std::nullopt : options.orientation;
    }
    if (recipe.sliceSpacingMm && poses.size() == 1) {
        findings.note("option-unused", text("A scan of one slice or volume has no use for [[slice-spacing]]."));
    }
    if (byOptions()) {
        placeByOptions(scan, options, poses);
    }
    std::ranges::for_each(scan.readouts, [&](Readout& readout) { readout.pose = poses[readout.slice]; });
    const Point centre = std::next(poses.begin(), std::ssize(poses) / 2)->second.position;
    findings.note("geometry-given", text("The geometry comes from {}{}; the centre is at LPS ({}) mm.",
                                         byOptions() ? "the options" : recipe.file("geometry-from"),
                                         replaced ? ", in place of the scan's own" : "", join(centre, ", ")));
    return dimensions;
}

Geometry placeImage(const PreparedScan& prepared, const Recipe& recipe, std::optional<std::size_t> referenceDimensions,
                    Findings& findings) {
    if (referenceDimensions && referenceDimensions != prepared.trajectory.dimensions()) {
        throw refusal(text("the scan is {}D, and the reference {} is {}", prepared.trajectory.dimensions(),
                           recipe.file("geometry-from"),
                           referenceDimensions == 3 ? "a volume or several slices" : "not a volume"),
                      "Name a reference that covers the same slices or volume.");
    }
    Geometry geometry{prepared.space.voxelMm(), prepared.binning.poses};
    geometry.moveCentre(recipe.fovShift.mm);
    if (!geometry.affine(prepared.space.matrix)) {
        explainMissingGeometry(geometry, findings);
    }
    return geometry;
}

} // namespace volute
