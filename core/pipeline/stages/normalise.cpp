#include "core/pipeline/stages/normalise.hpp"

#include "core/base/text.hpp"
#include "core/trajectory/stated_centres.hpp"
#include "core/trajectory/units.hpp"

namespace volute {
namespace {

/// Whether a 2D trajectory is one partition of a stack, which the readouts' counters complete.
bool isStack(const Scan& scan, const Recipe& recipe, Findings& findings) {
    if (!scan.varies(&Readout::partition)) {
        return false;
    }
    const std::optional<Extent> stated = recipe.encodedMatrix ? recipe.encodedMatrix : scan.encoded.matrix;
    if (!stated || dimensionsOf(*stated) == 3 || (recipe.matrix && dimensionsOf(*recipe.matrix) == 3)) {
        return true;
    }
    findings.warn("counters-merged",
                  "The readouts count partitions, but the matrix is 2D; they are combined in one image.",
                  "For a stack of stars or spirals, give [[encoded-matrix]] with three sizes.");
    return false;
}

/// Returns the number of partitions in the encoded matrix.
std::size_t addPartitions(const Scan& scan, const std::optional<Extent>& stated, std::span<Point> points,
                          Findings& findings) {
    const std::size_t counted = std::ranges::max(scan.readouts, {}, &Readout::partition).partition + 1;
    const std::size_t partitions = stated ? (*stated)[2] : counted;
    const std::size_t centre = scan.encoding.centrePartition > 0 ? scan.encoding.centrePartition : counted / 2;
    checkCentrePartition(scan, points, centre, findings);
    for (const Readout& readout : scan.readouts) {
        const double kz = 2 * pi * (static_cast<double>(readout.partition) - static_cast<double>(centre)) /
                          static_cast<double>(partitions);
        std::ranges::for_each(points.subspan(readout.first, readout.samples), [kz](Point& k) { k[2] = kz; });
    }
    findings.note("partitions",
                  text("kz comes from the partition counter, with the centre at {} of {}.", centre, partitions));
    return partitions;
}

void requireSwappable(const Scan& scan, const AxisMap& map, std::size_t storedDimensions) {
    if (storedDimensions == 2 && map.source[2] != 2) {
        throw refusal(text("[[traj-axes]] moves z, and the trajectory has no kz of its own"), "Name x and y only.");
    }
    if (map.source != AxisMap{}.source && scan.generator == nameOf(Generator::Cartesian)) {
        throw refusal(text("[[traj-axes]] cannot swap the axes of Cartesian lines, which follow the matrix"),
                      "Only flip them, as in [[traj-axes -x,y]].");
    }
}

UnitDecision unitsOf(const Scan& scan, const Recipe& recipe, const Trajectory& trajectory, std::size_t dimensions,
                     const StatedSpace& space, Findings& findings) {
    if (const auto stated = statedUnits(scan, space);
        stated && (recipe.units == Units::Auto || recipe.units == stated->units)) {
        return *stated;
    }
    if (scan.generator.empty()) {
        return decideUnits(trajectory.points, trajectory.runStart, dimensions, space, recipe.units, findings);
    }
    if (recipe.units != Units::Auto && recipe.units != Units::Radians) {
        throw refusal(text("[[traj-units]] does not apply to a generated trajectory"), "Leave [[traj-units]] out.");
    }
    return {Units::Radians,
            {1, 1, dimensions == 3 ? 1.0 : 0.0},
            space.matrix ? *space.matrix
                         : inferMatrix(trajectory.points, trajectory.runStart, dimensions, Units::Radians, space.fovMm,
                                       findings),
            "it is generated in that unit"};
}

} // namespace

std::optional<UnitDecision> statedUnits(const Scan& scan, const StatedSpace& encoded) {
    const auto unit = fromName<Units>(scan.trajectoryUnit);
    if (!unit || !encoded.matrix) {
        return std::nullopt;
    }
    const auto scale = radiansPerUnit(*unit, *encoded.matrix, encoded.fovMm);
    return scale ? std::optional(UnitDecision{*unit, *scale, *encoded.matrix, "its format fixes that unit"})
                 : std::nullopt;
}

NormalisedScan normalise(Scan& scan, const Recipe& recipe, ThreadPool& pool, Findings& findings) {
    NormalisedScan result{.weights = std::move(scan.weights), .weightsName = scan.weightsName};
    const std::optional<Extent> stated = recipe.matrix ? recipe.matrix : scan.encoded.matrix;
    const bool isKz =
        !scan.trajectoryUnit.empty() && scan.trajectoryColumns == 3 && recipe.thirdColumn == ThirdColumn::Auto;
    const ThirdColumnReading& third = result.thirdColumn =
        isKz
            ? ThirdColumnReading{ThirdColumn::Kz, "its format says so"}
            : readThirdColumn(scan, recipe.thirdColumn, recipe.encodedMatrix ? recipe.encodedMatrix : stated, findings);
    const std::size_t storedDimensions = third.meaning == ThirdColumn::Kz ? 3 : 2;
    if (third.meaning == ThirdColumn::Weights && !recipe.hasFile("density")) {
        if (!result.weights.empty()) {
            findings.note("weights-unused",
                          text("The third column takes the place of the weights in {}.", result.weightsName),
                          "To use those, name them with [[density]].");
        }
        result.weights.resize(scan.trajectory.size());
        std::ranges::transform(scan.trajectory, result.weights.begin(),
                               [](const Point& k) { return static_cast<float>(k[2]); });
        result.weightsName = "the trajectory's third column";
    }
    Trajectory& trajectory = result.trajectory;
    trajectory.runStart = scan.runStarts(storedDimensions);
    trajectory.points = std::move(scan.trajectory);
    const auto forEachPoint = [&](const auto& change) {
        pool.runRanges(trajectory.points.size(), [&](std::size_t begin, std::size_t end) {
            std::ranges::for_each(std::span(trajectory.points).subspan(begin, end - begin), change);
        });
    };
    if (storedDimensions == 2) {
        forEachPoint([](Point& k) { k[2] = 0; });
    }
    trajectory.states.assign(trajectory.points.size(), PointState::Good);
    requireSwappable(scan, recipe.axisMap, storedDimensions);
    swapAxes(trajectory.points, recipe.axisMap);
    if (const std::optional<Point> scale = recipe.trajectoryScale) {
        forEachPoint([&](Point& k) { k = k * *scale; });
    }

    const bool stack = storedDimensions == 2 && isStack(scan, recipe, findings);
    const StatedSpace space = encodedSpace(scan, recipe, stack ? 3 : storedDimensions);
    StatedSpace stored = space;
    if (stack && stored.matrix) {
        (*stored.matrix)[2] = 1;
    }
    const UnitDecision& decision = result.units = unitsOf(scan, recipe, trajectory, storedDimensions, stored, findings);
    forEachPoint([&](Point& k) { k = k * decision.toRadians; });
    trajectory.encodedMatrix = decision.encodedMatrix;
    if (stack) {
        trajectory.encodedMatrix[2] = addPartitions(scan, space.matrix, trajectory.points, findings);
    }
    flipAxes(trajectory.points, recipe.axisMap, recipe.sign);
    if (scan.readouts.size() == 1 &&
        (recipe.rereading != Rereading{} || recipe.readoutPhase != ReadoutPhase::None || recipe.motion)) {
        throw refusal("the options change single readouts, and the scan is one flat list of samples",
                      "Save the samples and the trajectory with an axis that counts the readouts.");
    }
    reread(scan, recipe.rereading, trajectory.points, result.weights);
    trajectory.survey(scan, recipe.dwellMicroseconds, recipe.echoSpacingMs);
    return result;
}

} // namespace volute
