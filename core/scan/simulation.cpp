#include "core/scan/simulation.hpp"

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/scan/phantom.hpp"

namespace volute {
namespace {

constexpr Point fieldSlope{2, 1, 0};

/// Where the samples are taken, with each principal gradient ahead by its lead.
Array<Point> delayedPoints(const TrajectoryDesign& design, std::size_t side, const Delays& delays) {
    const std::array<GradientLead, 3> leads = principalLeads(delays);
    Array<Point> points(design.readouts * design.samples);
    for (std::size_t i = 0; i < points.size(); ++i) {
        const std::size_t readout = i / design.samples;
        for (const GradientLead& lead : leads) {
            const Point k = designedPoint(design, static_cast<double>(side), static_cast<double>(readout),
                                          static_cast<double>(i % design.samples) + lead.samples);
            points[i] = moved(points[i], lead.direction, dot(lead.direction, k));
        }
    }
    return points;
}

/// [coil][sample]. A sum over V voxels is V times the integral, and the transform divides by sqrt(V).
Array<Complex> measure(const Simulation& simulation, const TrajectoryDesign& design, const Array<Point>& points,
                       ThreadPool& pool, Observer& observer) {
    const bool throughCentre = design.kind == TrajectoryKind::Radial || design.kind == TrajectoryKind::Golden;
    const Phantom phantom(dimensionsOf(simulation.matrix), simulation.coils);
    const double scale = std::sqrt(volumeOf(simulation.matrix));
    Array<Complex> values(simulation.coils * points.size());
    constexpr std::size_t samplesPerStep = std::size_t{1} << 16;
    for (std::size_t first = 0; first < points.size(); first += samplesPerStep) {
        observer.step("simulate", first, points.size());
        pool.runRanges(std::min(samplesPerStep, points.size() - first), [&](std::size_t begin, std::size_t end) {
            std::vector<std::complex<double>> byCoil(simulation.coils);
            for (std::size_t i = first + begin; i < first + end; ++i) {
                const auto cycles = [&](std::size_t axis) {
                    return points[i][axis] * static_cast<double>(simulation.matrix[axis]) / (2 * pi);
                };
                // A field that is linear in space turns the signal and moves it in k-space, so it stays exact.
                const std::size_t sample = i % design.samples;
                const std::size_t readout = i / design.samples;
                const double turns = simulation.offResonanceHz * 1e-6 * simulation.dwellMicroseconds *
                                     (throughCentre ? fromCentre(sample, design.samples) : static_cast<double>(sample));
                phantom.spectrum(moved({cycles(0), cycles(1), cycles(2)}, fieldSlope, turns), byCoil,
                                 simulation.dynamic
                                     ? (static_cast<double>(readout) + 0.5) / static_cast<double>(design.readouts)
                                     : 0);
                const std::complex<double> factor = std::polar(scale, -2 * pi * turns);
                for (std::size_t coil = 0; coil < simulation.coils; ++coil) {
                    values[coil * points.size() + i] = Complex(byCoil[coil] * factor);
                }
            }
        });
    }
    if (simulation.noise > 0) {
        Random random(simulation.seed);
        for (Complex& value : values) {
            value += static_cast<float>(simulation.noise) * random.gaussian();
        }
    }
    return values;
}

} // namespace

Scan simulateScan(const Simulation& simulation, ThreadPool& pool, Observer& observer) {
    const std::size_t dimensions = dimensionsOf(simulation.matrix);
    if ((simulation.trajectory.kind == TrajectoryKind::Koosh) != (dimensions == 3)) {
        throw refusal(text("a ", nameOf(simulation.trajectory.kind), " trajectory does not fit a ",
                           describe(simulation.matrix), " matrix"),
                      "Use koosh with three sizes, and the others with two.");
    }
    if (dimensions == 2 && !simulation.delays.isInPlane()) {
        throw refusal("--delays has terms along z, and the trajectory is 2D", "Give them as X:Y:XY.");
    }
    const auto toRadians = radiansPerUnit(simulation.units, simulation.matrix, simulation.fovMm);
    if (!toRadians || simulation.units == Units::Auto) {
        throw refusal("a simulation needs a definite unit and a field of view on each axis",
                      "Set --traj-units and --fov.");
    }
    const std::size_t side = std::ranges::max(simulation.matrix);
    const TrajectoryDesign design = simulation.trajectory.completedFor(side);
    requireMemory(static_cast<double>(design.readouts) * static_cast<double>(design.samples) *
                      static_cast<double>(2 * sizeof(Point) + 2 * simulation.coils * sizeof(Complex)),
                  "the simulation", "Use a smaller --matrix, or fewer --readouts or --coils.");
    const auto has = [&](Fault fault) { return std::ranges::count(simulation.faults, fault) > 0; };

    Scan scan;
    scan.name = scan.format = "simulation";
    scan.coils = simulation.coils;
    scan.study.technique = {.vendor = "Volute simulation", .frequencyHz = "63866000"};
    scan.encoded = scan.intended = {simulation.matrix, simulation.fovMm};
    scan.trajectoryColumns = dimensions;
    scan.trajectory = makeTrajectory(design, side);
    const Pose axial{{}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
    for (std::size_t index = 0; index < design.readouts; ++index) {
        scan.readouts.push_back({.fileIndex = index,
                                 .first = index * design.samples,
                                 .samples = design.samples,
                                 .dwellMicroseconds = simulation.dwellMicroseconds,
                                 .pose = axial});
    }
    Array<Point> taken =
        simulation.delays == Delays{} ? scan.trajectory : delayedPoints(design, side, simulation.delays);
    if (has(Fault::OutOfRange)) {
        // Gradients 3% stronger than designed, as a measured trajectory would show.
        for (Array<Point>* points : {&scan.trajectory, &taken}) {
            std::ranges::for_each(*points, [](Point& k) { k = {1.03 * k[0], 1.03 * k[1], 1.03 * k[2]}; });
        }
    }
    const auto values = std::make_shared<Array<Complex>>(measure(simulation, design, taken, pool, observer));
    if (has(Fault::NanSample)) {
        (*values)[scan.readouts[design.readouts / 3].first + design.samples / 4] =
            std::numeric_limits<float>::quiet_NaN();
    }
    for (Point& k : scan.trajectory) {
        for (std::size_t axis = 0; axis < dimensions; ++axis) {
            k[axis] /= (*toRadians)[axis];
        }
    }
    scan.readSamples = [values](const Scan& /*scan*/, std::span<Complex> out, Observer& /*observer*/) {
        std::ranges::copy(*values, out.begin());
    };
    return scan;
}

Array<float> simulatedFieldMap(const Simulation& simulation) {
    const Extent& matrix = simulation.matrix;
    Array<float> hertz(volumeOf(matrix));
    for (std::size_t voxel = 0; voxel < hertz.size(); ++voxel) {
        const Point place = fromCentre(voxel, matrix);
        const Point position{place[0] / static_cast<double>(matrix[0]), place[1] / static_cast<double>(matrix[1]), 0};
        hertz[voxel] = static_cast<float>(simulation.offResonanceHz * (1 + dot(fieldSlope, position)));
    }
    return hertz;
}

} // namespace volute
