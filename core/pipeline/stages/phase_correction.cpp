#include "core/base/text.hpp"
#include "core/calibration/readout_phase.hpp"
#include "core/pipeline/stages/preparation.hpp"

#include <numeric>

namespace volute {
namespace {

std::function<double(std::size_t)> fovShiftPhase(const PreparedScan& prepared, const Recipe& recipe,
                                                 Findings& findings) {
    const std::size_t dimensions = prepared.trajectory.dimensions();
    const std::optional<Point> pixelMm = prepared.encodedPixelMm();
    if (!pixelMm) {
        throw refusal(text("[[fov-shift]] needs the field of view"), "Give it in millimetres with [[fov]].");
    }
    if (dimensions == 2 && recipe.fovShift.mm[2] != 0) {
        throw refusal(text("[[fov-shift]] cannot move a 2D slice along z"), "Give the shift as X:Y.");
    }
    auto phase = shiftingPhase(prepared.scan, prepared.trajectory.points, recipe.fovShift, *pixelMm);
    findings.note("fov-shifted",
                  recipe.fovShift.toPosition
                      ? "The image's centre is moved from the isocentre to the scan's position."
                      : text("The image's centre is moved by ({}) mm along its axes.", join(recipe.fovShift.mm, ", ")));
    return phase;
}

/// The position at which a readout passes the centre of k-space. Nothing if all its samples are left out.
std::optional<std::size_t> centralPosition(const Trajectory& trajectory, const Readout& readout) {
    const Sampling grid{.matrix = trajectory.encodedMatrix};
    std::optional<std::size_t> nearest;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t position = readout.first; position < readout.first + readout.samples; ++position) {
        if (const double cells = length(grid.inCells(trajectory.points[position]));
            trajectory.isUsed(position) && cells < least) {
            least = cells;
            nearest = position;
        }
    }
    if (nearest && least > nearCentreCells) {
        throw refusal(text("[[readout-phase auto]] compares readouts at the centre of k-space, and readout {} stays {} "
                           "cells from it",
                           readout.fileIndex, least),
                      {"Use [[readout-phase none]].", {setting("readout-phase", "none")}});
    }
    return nearest;
}

/// For each readout, the phase that brings it in line with the first of its image.
std::vector<double> aligningPhases(const PreparedScan& prepared, ThreadPool& pool) {
    std::vector<double> phases(prepared.scan.readouts.size());
    Findings unseen;
    for (const Bin& bin : binByCounters(prepared.scan, unseen).bins) {
        std::vector<std::size_t> positions;
        for (const std::size_t readout : bin.readouts) {
            if (const auto position = centralPosition(prepared.trajectory, prepared.scan.readouts[readout])) {
                positions.push_back(*position);
            }
        }
        const std::vector<Complex> gains =
            readoutGains(prepared.samples.scaledRows(positions, pool), prepared.samples.coils());
        for (std::size_t i = 0; i < gains.size(); ++i) {
            phases[prepared.scan.readoutIndexAt(positions[i])] = -std::arg(gains[i]);
        }
    }
    return phases;
}

std::vector<double> alternatingPhases(const PreparedScan& prepared, ReadoutPhase counting) {
    std::vector<std::size_t> places = rankInPlanes(prepared.scan, prepared.trajectory.points).place;
    if (counting == ReadoutPhase::AlternateInFile) {
        std::iota(places.begin(), places.end(), 0);
    }
    return mapped<std::vector<double>>(places, [](std::size_t place) { return place % 2 == 1 ? pi : 0; });
}

} // namespace

bool isShiftedByScanner(const Recipe& recipe, const Readout& readout) {
    // A position that the options give says nothing of what the scanner did.
    const bool isScanners = !recipe.positionMm && !recipe.orientation && !recipe.hasFile("geometry-from");
    return isScanners && readout.pose.isValid() && !recipe.fovShift.toPosition;
}

Point scannerShift(const PreparedScan& prepared, const Recipe& recipe, const Readout& readout) {
    const std::optional<Point> pixelMm = prepared.encodedPixelMm();
    return pixelMm && isShiftedByScanner(recipe, readout) ? shiftInPixels(readout.pose, {.toPosition = true}, *pixelMm)
                                                          : Point{};
}

void correctPhases(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings) {
    const Scan& scan = prepared.scan;
    if (recipe.fovShift != FovShift{}) {
        prepared.samples.addPhase(fovShiftPhase(prepared, recipe, findings));
    }
    if (recipe.motion) {
        const auto shifts = mapped<std::vector<Point>>(
            scan.readouts, [&](const Readout& readout) { return recipe.motion->at(readout.fileIndex); });
        prepared.samples.addPhase([&prepared, shifts](std::size_t position) {
            return dot(prepared.trajectory.points[position], shifts[prepared.scan.readoutIndexAt(position)]);
        });
    }
    if (recipe.readoutPhase != ReadoutPhase::None) {
        const std::vector<double> phases = recipe.readoutPhase == ReadoutPhase::Auto
                                               ? aligningPhases(prepared, pool)
                                               : alternatingPhases(prepared, recipe.readoutPhase);
        prepared.samples.addPhase(
            [&scan, phases](std::size_t position) { return phases[scan.readoutIndexAt(position)]; });
    }
}

} // namespace volute
