#include "core/io/arrays/response_file.hpp"
#include "core/pipeline/stages/preparation.hpp"

namespace volute {
namespace {

/// Cycles per metre for one radian per pixel. Without a field of view the pixels are taken as cubes of 1 mm.
Point cyclesPerRadian(const PreparedScan& prepared) {
    const Point mm = prepared.encodedPixelMm().value_or(Point{1, 1, 1});
    const auto along = [&](std::size_t axis) {
        return 1000 / (2 * pi * (axis < prepared.trajectory.dimensions() ? mm[axis] : 1));
    };
    return {along(0), along(1), along(2)};
}

/// The image's axes on the scanner's, which are the response's.
Directions axesOnScanner(const Scan& scan, const Readout& readout) {
    if (!readout.pose.isValid()) {
        return unitDirections;
    }
    const Directions scanner = scannerAxes(scan.study.technique.patientPosition).value_or(unitDirections);
    const auto& [x, y, z] = readout.pose.directions;
    return {componentsAlong(scanner, x), componentsAlong(scanner, y), componentsAlong(scanner, z)};
}

std::string describeAxes(const Scan& scan) {
    if (!scan.readouts.front().pose.isValid()) {
        return "The scan has no orientation, so the trajectory's axes are taken to be the scanner's";
    }
    const std::string& position = scan.study.technique.patientPosition;
    return scannerAxes(position)
               ? text("The scanner's axes follow from the orientation and the patient's position, {}", position)
               : "The patient's position is not known, so L, P and S are taken to be the scanner's axes";
}

} // namespace

void requireDwell(const Trajectory& trajectory, const char* option) {
    if (std::ranges::count(trajectory.clocks, 0, &Trajectory::Clock::dwellSeconds) > 0) {
        throw refusal(text("{} needs the time between samples, and the scan does not state it", option),
                      "Give it in microseconds with [[dwell]].");
    }
}

void movePoint(Trajectory& trajectory, std::size_t position, const Point& to, RangePolicy policy) {
    if (isOutOfRange(to) && !isOutOfRange(trajectory.points[position]) && trajectory.isUsed(position) &&
        (policy == RangePolicy::Drop || policy == RangePolicy::Error)) {
        trajectory.states[position] = PointState::Overshoot;
    }
    trajectory.points[position] = to;
}

// A spin at r has the phase -2π ((k + δ)·r + cycles), and the scanner has added 2π k·s to bring s to the centre.
void predictTrajectory(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings,
                       Observer& observer) {
    const Scan& scan = prepared.scan;
    Trajectory& trajectory = prepared.trajectory;
    requireDwell(trajectory, "a gradient response");
    const GradientResponse response = readGradientResponse(recipe.file("girf"), recipe.girfBandwidthKhz, findings);
    const bool hasScale = prepared.space.encodedFovMm.has_value();
    if (response.hasB0 && !hasScale) {
        findings.warn("girf-incomplete",
                      "The B0 term of the gradient response needs the field of view, and is left out.",
                      "Give it in millimetres with [[fov]].");
    }
    const Point perRadian = cyclesPerRadian(prepared);
    // What leaves the plane of a slice or of a partition is left as a phase.
    const Point toRadians{1 / perRadian[0], 1 / perRadian[1], trajectory.runsAreLevel ? 0 : 1 / perRadian[2]};
    const auto phases = std::make_shared<Array<float>>(trajectory.points.size());
    Array<float> cells(trajectory.points.size());
    const DeviationSink move = [&](std::size_t first, std::span<const Deviation> deviations) {
        const Readout& readout = scan.readoutAt(first);
        const Point shift = isShiftedByScanner(recipe, readout)
                                ? 1e-3 * componentsAlong(readout.pose.directions, readout.pose.position)
                                : Point{};
        for (std::size_t position = first; const auto& [k, cycles] : deviations) {
            (*phases)[position] = static_cast<float>(hasScale ? 2 * pi * (cycles + dot(k, shift)) : 0);
            cells[position] = static_cast<float>(length(k * toRadians * trajectory.cellsPerRadian()));
            movePoint(trajectory, position, trajectory.points[position] + k * toRadians, recipe.outOfRange);
            ++position;
        }
    };
    if (scan.predictDeviations && recipe.axisMap == AxisMap{} && recipe.rereading == Rereading{}) {
        // Under the other sign all axes are turned round, and the deviations with them.
        const double sign = recipe.sign == TransformSign::Plus ? -1 : 1;
        const auto signedMove = [&](std::size_t first, std::span<const Deviation> deviations) {
            move(first, mapped<std::vector<Deviation>>(deviations, [&](const Deviation& one) {
                     return Deviation{sign * one.k, sign * one.cycles};
                 }));
        };
        scan.predictDeviations(scan, response, axesOnScanner(scan, scan.readouts.front()), signedMove, observer);
    } else {
        const auto axesOf = [&](std::size_t position) { return axesOnScanner(scan, scan.readoutAt(position)); };
        deviationsOfRuns(trajectory, perRadian, response, axesOf, move, pool, observer);
    }
    prepared.samples.addPhase([phases](std::size_t position) { return (*phases)[position]; });
    const auto [least, most] = std::ranges::minmax(*phases);
    findings.note("girf-applied",
                  text("The gradient response moves samples by up to {} cells, and turns them by up to {} radians. {}.",
                       std::ranges::max(cells), std::max(-least, most) + 0.0F, describeAxes(scan)));
}

} // namespace volute
