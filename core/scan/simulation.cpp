#include "core/scan/simulation.hpp"

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/scan/phantom.hpp"

namespace volute {
namespace {

/// [coil][sample]. A sum over V voxels is V times the integral, and the transform divides by sqrt(V).
Array<Complex> measure(const Simulation& simulation, const Array<Point>& points, ThreadPool& pool, Observer& observer) {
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
                phantom.spectrum({cycles(0), cycles(1), cycles(2)}, byCoil);
                for (std::size_t coil = 0; coil < simulation.coils; ++coil) {
                    values[coil * points.size() + i] = Complex(byCoil[coil] * scale);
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
    const auto toRadians = radiansPerUnit(simulation.units, simulation.matrix, simulation.fovMm);
    if (!toRadians || simulation.units == Units::Auto) {
        throw refusal("a simulation needs a definite unit and a field of view on each axis",
                      "Set --traj-units and --fov.");
    }
    const std::size_t side = std::ranges::max(simulation.matrix);
    const TrajectoryDesign design = simulation.trajectory.completedFor(side);
    requireMemory(static_cast<double>(design.readouts) * static_cast<double>(design.samples) *
                      static_cast<double>(sizeof(Point) + 2 * simulation.coils * sizeof(Complex)),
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
                                 .dwellMicroseconds = 4,
                                 .pose = axial});
    }
    if (has(Fault::OutOfRange)) {
        // Gradients 3% stronger than designed, as a measured trajectory would show.
        for (Point& k : scan.trajectory) {
            k = {1.03 * k[0], 1.03 * k[1], 1.03 * k[2]};
        }
    }
    const auto values = std::make_shared<Array<Complex>>(measure(simulation, scan.trajectory, pool, observer));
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

} // namespace volute
