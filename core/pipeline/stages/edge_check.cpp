// Whether the body in a solved image lies where estimated coil maps cannot describe it.
#include "core/base/statistics.hpp"
#include "core/pipeline/stages/preparation.hpp"
#include "core/pipeline/stages/slice_problem.hpp"
#include "core/recipe/option.hpp"

#include <numeric>
#include <set>

namespace volute {
namespace {

/// Whether the lines of the first image leave out over a quarter of the cells between their outermost ones.
bool skipsLinesAlong(const PreparedScan& prepared, std::size_t axis) {
    const Trajectory& trajectory = prepared.trajectory;
    std::set<long> cells;
    for (const std::size_t readout : prepared.binning.bins.front().readouts) {
        for (const std::size_t run : trajectory.runsOf(prepared.scan.readouts[readout])) {
            for (std::size_t i = trajectory.runStart[run]; i < trajectory.runStart[run + 1]; ++i) {
                if (trajectory.isUsed(i)) {
                    cells.insert(std::lround(trajectory.used(i)[axis] * trajectory.cellsPerRadian()[axis] + 0.25));
                }
            }
        }
    }
    return !cells.empty() && 4 * std::ssize(cells) < 3 * (*cells.rbegin() - *cells.begin() + 1);
}

/// Whether, in the first frame, a fiftieth of the lines along an axis have signal near both ends. Near is what
/// ESPIRiT's 24 cells cannot resolve, and its maps dim the body there. The noise is a part of the image's norm.
bool reachesBothEdges(const Image& image, std::size_t axis, double noise) {
    const std::size_t voxels = volumeOf(image.matrix);
    const auto magnitudes =
        mapped<Array<float>>(std::span(image.values).first(voxels * image.axes.sizeOf(AxisKind::Slice)),
                             [](Complex value) { return std::abs(value); });
    Array<float> sorted = magnitudes;
    const double body = std::max(quantile(sorted, 0.9), 0.3 * quantile(sorted, 0.995));
    const double meanSquare = std::transform_reduce(magnitudes.begin(), magnitudes.end(), 0.0, std::plus(),
                                                    [](double value) { return value * value; }) /
                              static_cast<double>(magnitudes.size());
    const double least = std::max(0.3 * body, 3.5 * noise * std::sqrt(meanSquare));
    const std::size_t side = image.matrix[axis];
    const std::size_t stride = axis == 0 ? 1 : image.matrix[0] * (axis == 2 ? image.matrix[1] : 1);
    std::size_t lines = 0;
    for (std::size_t first = 0; first < magnitudes.size(); ++first) {
        std::array<float, 2> ends{};
        for (std::size_t depth = 0; first / stride % side == 0 && depth < divideUp(side, 48); ++depth) {
            ends = {std::max(ends[0], magnitudes[first + depth * stride]),
                    std::max(ends[1], magnitudes[first + (side - 1 - depth) * stride])};
        }
        lines += std::min(ends[0], ends[1]) > least ? 1 : 0;
    }
    return 50 * lines * side > magnitudes.size();
}

void reportEdges(std::size_t axis, const EdgeEvidence& fit, Findings& findings) {
    const std::string found =
        text("The body reaches both edges of the field of view along {}, where lines are skipped.", "xyz"[axis]);
    if (fit.hasPeriodicMaps) {
        findings.warn("body-outside",
                      found + " ESPIRiT's maps join the two, so what lies there leaves ghosts inside the image.",
                      {"Use [[maps joint]]. If the body folds over, scan with a larger field of view.",
                       {setting("maps", "joint")}});
    } else if (fit.residual > std::hypot(0.04, 1.1 * fit.noiseResidual) + fit.lambda) {
        findings.warn("body-outside",
                      text("{} The image leaves {}% of the samples unexplained, so the body seems to fold over, which "
                           "leaves ghosts inside the image.",
                           found, std::lround(100 * fit.residual)),
                      "One set of maps cannot describe that. Scan with a larger field of view.");
    } else {
        findings.note("body-outside", found + " If it folds over, there are ghosts inside the image.");
    }
}

} // namespace

void judgeEdges(const PreparedScan& prepared, const Recipe& recipe, const Image& image, const EdgeEvidence& fit,
                Findings& findings) {
    const Trajectory& trajectory = prepared.trajectory;
    if (trajectory.structure != Structure::Lattice || prepared.filling.share() > 0.75) {
        return;
    }
    for (std::size_t axis = 0; axis < dimensionsOf(image.matrix); ++axis) {
        if (image.matrix[axis] == solvedMatrix(prepared, recipe)[axis] && skipsLinesAlong(prepared, axis) &&
            reachesBothEdges(image, axis, fit.noiseResidual)) {
            reportEdges(axis, fit, findings);
            return;
        }
    }
}

} // namespace volute
