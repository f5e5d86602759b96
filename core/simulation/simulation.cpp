#include "core/simulation/simulation.hpp"

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/compute/cpu/vector_kernels.hpp"
#include "core/data/clock.hpp"
#include "core/data/sample_store.hpp"
#include "core/data/selection.hpp"
#include "core/simulation/phantom.hpp"

#include <numeric>

namespace volute {
namespace {

constexpr Point fieldSlope{2, 1, 0};

/// Where the samples are taken, with each principal gradient ahead by its delay.
Array<Point> delayedPoints(const TrajectoryDesign& design, std::size_t side, const Delays& delays) {
    const std::array<PrincipalDelay, 3> principal = principalDelays(delays);
    Array<Point> points(design.readouts * design.samples);
    for (std::size_t i = 0; i < points.size(); ++i) {
        const std::size_t readout = i / design.samples;
        for (const PrincipalDelay& delay : principal) {
            const Point k = designedPoint(design, static_cast<double>(side), static_cast<double>(readout),
                                          static_cast<double>(i % design.samples) + delay.samples);
            points[i] = points[i] + dot(delay.direction, k) * delay.direction;
        }
    }
    return points;
}

/// [coil][sample]. A sum over V voxels is V times the integral, and the transform divides by sqrt(V).
Array<Complex> measure(const Simulation& simulation, const TrajectoryDesign& design, const Array<Point>& points,
                       ThreadPool& pool, Observer& observer) {
    const bool throughCentre = design.kind == TrajectoryKind::Radial || design.kind == TrajectoryKind::Golden;
    const Phantom phantom(dimensionsOf(simulation.matrix), simulation.coils);
    const Lifetime lifetime(simulation.life, design.readouts, simulation.seed);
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
                phantom.spectrum(Point{cycles(0), cycles(1), cycles(2)} + turns * fieldSlope, byCoil,
                                 lifetime.at(readout));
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

/// Each has a readout or a coil of its own, so that they can be combined.
void plantFaults(const Simulation& simulation, const Scan& scan, Array<Complex>& values) {
    const std::size_t samples = scan.readouts.front().samples;
    const auto coil = [&](std::size_t index) {
        return std::span(values).subspan(index * scan.sampleCount(), scan.sampleCount());
    };
    const auto readout = [&](std::size_t index, double part) {
        return coil(index).subspan(static_cast<std::size_t>(part * static_cast<double>(scan.readouts.size())) * samples,
                                   samples);
    };
    if (simulation.has(Fault::DeadCoil) && scan.coils < 2) {
        throw refusal("a dead coil needs another beside it", "Use [[coils]] 2 or more.");
    }
    for (std::size_t index = 0; index < scan.coils; ++index) {
        const float peak = cpu::scanValues(coil(index), 0).largest;
        if (simulation.has(Fault::ClippedCoil) && index == scan.coils / 4) {
            std::ranges::for_each(coil(index), [rail = peak / 3](Complex& value) {
                value = {std::clamp(value.real(), -rail, rail), std::clamp(value.imag(), -rail, rail)};
            });
        }
        if (simulation.has(Fault::Spike)) {
            readout(index, 0.2)[samples * 3 / 4] += std::polar(2 * peak, static_cast<float>(index));
        }
        if (simulation.has(Fault::EmptyReadout)) {
            std::ranges::fill(readout(index, 0.8), 0);
        }
    }
    if (simulation.has(Fault::DeadCoil)) {
        std::ranges::fill(coil(scan.coils - 1), 0);
    }
    if (simulation.has(Fault::NanSample)) {
        coil(0)[scan.readouts[scan.readouts.size() / 3].first + samples / 4] = std::numeric_limits<float>::quiet_NaN();
    }
}

/// One that changes needs more readouts, in an order that covers k-space at all times.
TrajectoryDesign designOf(const Simulation& simulation, std::size_t side) {
    const Life& life = simulation.life;
    TrajectoryDesign design = simulation.trajectory.completedFor(side);
    if (!life.moves() && !life.isInverted) {
        return design;
    }
    TrajectoryDesign longer = design;
    longer.readouts = simulation.trajectory.readouts > 0
                          ? design.readouts
                          : std::max<std::size_t>(design.readouts, life.isInverted ? 1000 : 6000);
    if (design.kind == TrajectoryKind::Spiral || design.kind == TrajectoryKind::Koosh) {
        longer.arms = TrajectoryDesign{design.kind}.completedFor(side).readouts;
        longer.samples = TrajectoryDesign{design.kind, 0, simulation.trajectory.samples}.completedFor(side).samples;
        longer.stride = static_cast<std::size_t>(0.4142 * static_cast<double>(longer.readouts)) + 1;
        while (std::gcd(longer.stride, longer.readouts) > 1) {
            ++longer.stride;
        }
    }
    return longer;
}

void stampReadouts(const Simulation& simulation, Scan& scan) {
    const Life& life = simulation.life;
    const Lifetime lifetime(life, scan.readouts.size(), simulation.seed);
    const auto ticksOf = [](double seconds) {
        return static_cast<std::uint32_t>(std::llround(1000 * seconds / siemensTickMs));
    };
    for (Readout& readout : scan.readouts) {
        readout.timeStamp = ticksOf(12 * 3600 + lifetime.secondsAt(readout.fileIndex));
        readout.physiologyStamps[0] = life.hasEcg ? ticksOf(lifetime.sinceTriggerAt(readout.fileIndex)) : 0;
    }
    scan.study.technique.repetitionMs = exact(life.stepMs());
    scan.study.technique.flipDegrees = life.isInverted ? exact(Life::flipDegrees) : "";
}

/// Leaves out the spokes that end near the y axis.
void loseSector(Scan& scan) {
    trimReadouts(scan, [&](const Readout& readout) {
        const Point& end = scan.trajectory[readout.first + readout.samples - 1];
        return std::abs(end[1]) > 0.9 * length(end) ? 0 : readout.samples;
    });
}

} // namespace

Scan simulateScan(const Simulation& simulation, ThreadPool& pool, Observer& observer) {
    const std::size_t dimensions = dimensionsOf(simulation.matrix);
    if ((simulation.trajectory.kind == TrajectoryKind::Koosh) != (dimensions == 3)) {
        throw refusal(text("a {} trajectory does not fit a {} matrix", nameOf(simulation.trajectory.kind),
                           describe(simulation.matrix)),
                      "Use koosh with three sizes, and the others with two.");
    }
    requireAxes(simulation.delays, dimensions);
    const auto toRadians = radiansPerUnit(simulation.units, simulation.matrix, simulation.fovMm);
    if (!toRadians || simulation.units == Units::Auto) {
        throw refusal("a simulation needs a definite unit and a field of view on each axis",
                      "Set [[traj-units]] and [[fov]].");
    }
    if (simulation.has(Fault::Gap) && simulation.trajectory.kind == TrajectoryKind::Spiral) {
        throw refusal(text("[[fault gap]] leaves out a sector of spokes, and a spiral has none"),
                      "Use another [[traj]].");
    }
    const std::size_t side = std::ranges::max(simulation.matrix);
    const TrajectoryDesign design = designOf(simulation, side);
    requireMemory(static_cast<double>(design.readouts) * static_cast<double>(design.samples) *
                      static_cast<double>(2 * sizeof(Point) + 2 * simulation.coils * sizeof(Complex)),
                  "the simulation", "Use a smaller [[matrix]], or fewer [[readouts]] or [[coils]].");

    Scan scan;
    scan.name = scan.format = "simulation";
    scan.coils = simulation.coils;
    scan.study.technique = {.vendor = simulationVendor, .frequencyHz = "63866000"};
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
    if (simulation.life.isTimed()) {
        stampReadouts(simulation, scan);
    }
    Array<Point> taken =
        simulation.delays == Delays{} ? scan.trajectory : delayedPoints(design, side, simulation.delays);
    // Gradients 3% stronger than designed, as a measured trajectory would show. And a scan in radians that covers only
    // the centre of its matrix, which passes for one in cycles per pixel that overshoots.
    const double strength =
        (simulation.has(Fault::OutOfRange) ? 1.03 : 1) * (simulation.has(Fault::WrongUnits) ? 0.24 : 1);
    for (Array<Point>* points : {&scan.trajectory, &taken}) {
        std::ranges::for_each(*points, [&](Point& k) { k = {strength * k[0], strength * k[1], strength * k[2]}; });
    }
    Array<Complex> values = measure(simulation, design, taken, pool, observer);
    plantFaults(simulation, scan, values);
    for (Point& k : scan.trajectory) {
        for (std::size_t axis = 0; axis < dimensions; ++axis) {
            k[axis] /= simulation.has(Fault::WrongUnits) ? 1 : (*toRadians)[axis];
        }
    }
    serveFromMemory(scan, std::move(values));
    if (simulation.has(Fault::Gap)) {
        loseSector(scan);
    }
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
