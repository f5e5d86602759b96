#pragma once

#include "tests/support/ismrmrd_fixture.hpp"

// Scans of one Gaussian marker, and where it lands in an exported file.
namespace volute::test {

/// A double-oblique pose, right-handed for 1 and left-handed for -1.
Pose obliquePose(double handedness);

/// On a 64x64 matrix, 9 pixels along x and 6 back along y.
std::vector<Record> markerAt(const Pose& pose);
/// On a 24x24x24 matrix, at (4, -3, 5) pixels.
std::vector<Record> markerInVolumeAt(const Pose& pose);
/// Slices with these counters at these heights along the pose's normal; only the second has a strong marker.
std::vector<Record> markerInSlices(const Pose& pose, const std::vector<double>& heights);

/// The position plus these millimetres along each direction.
Point offsetFrom(const Pose& pose, const Point& mm);

/// The centre of a NIfTI file's brightest blob in LPS millimetres, by its sform or its qform.
Point markerIn(const std::string& path, bool byQform = false);

} // namespace volute::test
