#pragma once

#include "core/data/axes.hpp"
#include "core/data/trajectory.hpp"

#include <limits>

namespace volute {

/// The readouts that make one image, by their rising positions in the scan's list.
struct Bin {
    std::vector<std::size_t> readouts;
    /// One for each readout, or none if all count alike. Only their ratios matter.
    std::vector<float> weights;

    /// For rising positions among the samples of these readouts, the weights over their mean. None if all count alike.
    [[nodiscard]] Array<float> weightsAt(const Scan& scan, std::span<const std::size_t> positions) const;
};

/// Which readouts make which image. A readout may be in several bins, or in none.
struct Binning {
    static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

    /// With empty bins. Refuses more than there is memory to list.
    explicit Binning(Axes imageAxes = {}, std::vector<Pose> slicePoses = {});

    Axes axes;
    /// One for each of the axes' volumes.
    std::vector<Bin> bins;
    /// One for each slice, or none if any slice has no single valid pose.
    std::vector<Pose> poses;
    /// For each frame, if the frames were cut by the time since an inversion.
    std::vector<double> inversionMs;

    [[nodiscard]] std::size_t slices() const { return axes.sizeOf(AxisKind::Slice); }
    /// The images that one frame has.
    [[nodiscard]] std::size_t frameStride() const { return bins.size() / axes.sizeOf(AxisKind::Frame); }
    /// For each of a scan's readouts, its last bin or `none`.
    [[nodiscard]] std::vector<std::size_t> binOfReadouts(const Scan& scan) const;
};

/// Slices that have positions are ordered along their normal; all else follows the counters. In a scan that
/// `isWhole`, with no readouts deselected, a frame that the counters skip keeps its place and is empty.
Binning binByCounters(const Scan& scan, Findings& findings, bool isWhole = false);

/// The header's echo times in the order of the echo axis; empty where it has none.
std::vector<std::string> echoTimesOf(const Scan& scan);

} // namespace volute
