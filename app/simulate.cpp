#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/io/ismrmrd.hpp"
#include "core/scan/simulation.hpp"

#include <iostream>
#include <limits>

namespace volute::app {
namespace {

template <class Parse>
auto parseFlag(const Arguments& arguments, const std::string& name, const std::string& fallback, const Parse& parse) {
    try {
        return parse(arguments.get(name, fallback));
    } catch (const Error& error) {
        throw error.about(name);
    }
}

double parseNoise(const std::string& value) {
    const double noise = parseReal(value).value_or(-1);
    if (noise < 0 || noise > 1e6) {
        throw refusal("'" + value + "' is not a noise level", "Give a standard deviation such as 0.02.");
    }
    return noise;
}

std::vector<Fault> parseFaults(const std::string& value) {
    std::vector<Fault> faults;
    if (!value.empty()) {
        std::ranges::transform(split(value, ","), std::back_inserter(faults), parseChoice<Fault>);
    }
    return faults;
}

Simulation simulationFrom(const Arguments& arguments) {
    Simulation simulation;
    const bool matrixIs3d = dimensionsOf(parseFlag(arguments, "--matrix", "1x1", parseMatrix)) == 3;
    const TrajectoryKind kind =
        parseFlag(arguments, "--traj", matrixIs3d ? "koosh" : "radial", parseChoice<TrajectoryKind>);
    simulation.matrix =
        parseFlag(arguments, "--matrix", kind == TrajectoryKind::Koosh ? "64x64x64" : "192x192", parseMatrix);
    simulation.fovMm = expandFov(parseFlag(arguments, "--fov", "240", parseFov), dimensionsOf(simulation.matrix));
    if (simulation.fovMm[2] == 0 && kind != TrajectoryKind::Koosh) {
        simulation.fovMm[2] = Simulation{}.fovMm[2];
    }
    simulation.trajectory = {kind, arguments.count("--readouts", 0, 1, 100'000'000),
                             arguments.count("--samples", 0, 2, 65535)};
    simulation.coils = arguments.count("--coils", simulation.coils, 1, 1024);
    simulation.noise = parseFlag(arguments, "--noise", "0", parseNoise);
    simulation.seed = arguments.count("--seed", simulation.seed, 0, std::numeric_limits<std::size_t>::max());
    simulation.units = parseFlag(arguments, "--traj-units", nameOf(simulation.units), parseChoice<Units>);
    simulation.faults = parseFlag(arguments, "--fault", "", parseFaults);
    return simulation;
}

Exit run(const Arguments& arguments) {
    const Simulation simulation = simulationFrom(arguments);
    const std::string path = arguments.get("--output");
    const Overwrite overwrite = arguments.has("--force") ? Overwrite::Yes : Overwrite::No;
    if (!lowercase(path).ends_with(".h5") && !lowercase(path).ends_with(".mrd")) {
        throw refusal(path + ": a simulated scan is an ISMRMRD file", "End its name in .h5 or .mrd.");
    }
    requireWritable(path, overwrite);
    TerminalObserver observer(arguments.has("--quiet"));
    ThreadPool pool(0);
    const Scan scan = simulateScan(simulation, pool, observer);
    constexpr std::array ismrmrdTypes{"radial", "goldenangle", "spiral", "radial"};
    writeIsmrmrd(path, scan, ismrmrdTypes.at(static_cast<std::size_t>(simulation.trajectory.kind)), overwrite,
                 observer);
    observer.clearLine();
    if (!arguments.has("--quiet")) {
        std::cerr << text("volute: wrote ", printable(path), " (", describe(simulation.matrix), ", ",
                          counted(scan.coils, "coil"), ", ", counted(scan.readouts.size(), "readout"), " of ",
                          scan.readouts.front().samples, " samples)\n");
    }
    return Exit::Done;
}

} // namespace

Command simulateCommand() {
    std::vector<std::string> units = allNames<Units>();
    units.erase(units.begin());
    return {"simulate",
            "Write an ISMRMRD scan of an analytic phantom.",
            {{"-o,--output", "FILE.h5", "The scan to write.", true},
             {"--traj", "NAME",
              "One of: " + join(allNames<TrajectoryKind>(), ", ") +
                  " (3D radial). Default: radial, or koosh for a 3D matrix."},
             {"--traj-units", "NAME", "The unit to store it in: " + join(units, ", ") + ". Default: cycles-per-pixel."},
             {"--matrix", "XxY[xZ]", "Default: 192x192, or 64x64x64 for koosh."},
             {"--fov", "X[xY[xZ]]", "In mm. Default: 240, with 5 mm slices."},
             {"--coils", "COUNT", "Default: 8."},
             {"--readouts", "COUNT", "Spokes or arms. By default enough for Nyquist."},
             {"--samples", "COUNT", "In each readout. By default oversampled twice."},
             {"--noise", "SIGMA",
              "Deviation of the real and imaginary part of each sample; the phantom is 0 to 1. Default: 0."},
             {"--seed", "NUMBER", "For the noise. Default: 1."},
             {"--fault", "NAME,...", "Plant faults: " + join(allNames<Fault>(), ", ") + "."},
             {"--force", "", "Overwrite an existing file."},
             {"--quiet", "", "Print only errors."}},
            run};
}

} // namespace volute::app
