#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/io/images/export_image.hpp"
#include "core/io/raw/ismrmrd/ismrmrd.hpp"
#include "core/simulation/simulation.hpp"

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
        throw refusal(text("'{}' is not a noise level", value), "Give a standard deviation such as 0.02.");
    }
    return noise;
}

Delays parseGivenDelays(const std::string& value) {
    const DelayChoice choice = parseDelays(value);
    if (choice.isEstimated()) {
        throw refusal("a simulation has nothing to estimate its delays from", "Give them in samples, as X:Y:XY.");
    }
    if (choice.inMicroseconds || choice.isForAllAxes) {
        throw refusal("a simulation takes each axis's delay in samples", "Give them as X:Y:XY.");
    }
    return choice.given;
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
    Life& life = simulation.life = {arguments.has("--dynamic"), arguments.has("--beating") || arguments.has("--ecg"),
                                    arguments.has("--breathing"), arguments.has("--inversion"), arguments.has("--ecg")};
    if (arguments.has("--repetition-time")) {
        life.repetitionMs = parseFlag(arguments, "--repetition-time", "", numberBetween(0.1, 1000));
    }
    const char* inPlane = life.moves() || life.isInverted ? "golden" : "radial";
    const bool matrixIs3d = dimensionsOf(parseFlag(arguments, "--matrix", "1x1", parseMatrix)) == 3;
    const TrajectoryKind kind =
        parseFlag(arguments, "--traj", matrixIs3d ? "koosh" : inPlane, parseChoice<TrajectoryKind>);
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
    simulation.dwellMicroseconds =
        parseFlag(arguments, "--dwell", exact(simulation.dwellMicroseconds), numberBetween(0.001, 1e5));
    simulation.delays = parseFlag(arguments, "--delays", "none", parseGivenDelays);
    simulation.offResonanceHz = parseFlag(arguments, "--off-resonance", "0", numberBetween(-1e4, 1e4));

    return simulation;
}

Exit runSimulate(const Arguments& arguments) {
    const Simulation simulation = simulationFrom(arguments);
    const std::string path = arguments.get("--output");
    const Overwrite overwrite = arguments.has("--force") ? Overwrite::Yes : Overwrite::No;
    if (!lowercase(path).ends_with(".h5") && !lowercase(path).ends_with(".mrd")) {
        throw refusal(path + ": a simulated scan is an ISMRMRD file", "End its name in .h5 or .mrd.");
    }
    requireWritable(path, overwrite);
    const std::string mapPath = arguments.get("--save-field-map");
    if (!mapPath.empty()) {
        requireDistinct(exportedFiles(mapPath, false), {path});
        requireExportable(mapPath, ImagePart::ComplexValue, overwrite);
    }
    TerminalObserver observer(arguments.has("--quiet"));
    ThreadPool pool(0);
    const Scan scan = simulateScan(simulation, pool, observer);
    Outputs outputs(overwrite);
    if (!mapPath.empty()) {
        const Array<float> hertz = simulatedFieldMap(simulation);
        stageImage(
            mapPath,
            {.matrix = simulation.matrix, .values = {hertz.begin(), hertz.end()}, .part = ImagePart::ComplexValue},
            outputs);
    }
    constexpr std::array ismrmrdTypes{"radial", "goldenangle", "spiral", "radial"};
    writeIsmrmrd(path, scan, ismrmrdTypes.at(static_cast<std::size_t>(simulation.trajectory.kind)), overwrite,
                 observer);
    outputs.commit();
    observer.clearLine();
    if (!arguments.has("--quiet")) {
        std::cerr << text("volute: wrote {} ({}, {}, {} of {} samples)\n", printable(path), describe(simulation.matrix),
                          counted(scan.coils, "coil"), counted(scan.readouts.size(), "readout"),
                          scan.readouts.front().samples);
    }
    return Exit::Done;
}

} // namespace

Command simulateCommand() {
    std::vector<std::string> units = allNames<Units>();
    units.erase(units.begin());
    return {
        "simulate",
        "Write an ISMRMRD scan of an analytic phantom.",
        {{"-o,--output", "FILE.h5", "The scan to write.", true},
         {"--traj", "NAME",
          text("One of: {} (3D radial). Default: radial, golden for a phantom that moves or is inverted, or koosh for "
               "a 3D matrix.",
               join(allNames<TrajectoryKind>(), ", "))},
         {"--traj-units", "NAME", text("The unit to store it in: {}. Default: cycles-per-pixel.", join(units, ", "))},
         {"--matrix", "XxY[xZ]", "Default: 192x192, or 64x64x64 for koosh."},
         {"--fov", "X[xY[xZ]]", "In mm. Default: 240, with 5 mm slices."},
         {"--coils", "COUNT", "Default: 8."},
         {"--readouts", "COUNT",
          "Spokes or arms. By default enough for Nyquist, and at least 6000 with motion or 1000 after an inversion."},
         {"--samples", "COUNT", "In each readout. By default oversampled twice."},
         {"--noise", "SIGMA",
          "Deviation of the real and imaginary part of each sample; the phantom is 0 to 1. Default: 0."},
         {"--seed", "NUMBER", "For the noise and the rhythms. Default: 1."},
         {"--fault", "NAME,...", text("Plant faults: {}.", join(allNames<Fault>(), ", "))},
         {"--dwell", "MICROSECONDS", "The time between samples. Default: 4."},
         {"--delays", "X:Y:XY", "Gradient delays in samples, which the stored trajectory does not show."},
         {"--off-resonance", "HZ", "At the centre; it runs from 0 to twice that along x, and half as steeply along y."},
         {"--save-field-map", "FILE", "Write that field, for `recon --field-map`: .npy, .cfl or .nii."},
         {"--dynamic", "", "Let the phantom take up contrast during the scan."},
         {"--beating", "", "Give it two bright ventricles that beat, about 70 times a minute."},
         {"--ecg", "", "The same, with an ECG's stamps on the readouts."},
         {"--breathing", "", "Let it move along y, about 15 times a minute."},
         {"--inversion", "", "Invert it before the first readout. Its T1 is 900 ms, with parts from 400 to 2000 ms."},
         {"--repetition-time", "MS", "The time between readouts. Default: 3 with motion, and 4 after an inversion."},
         {"--force", "", "Overwrite an existing file."},
         {"--quiet", "", "Print only errors."}},
        runSimulate};
}

} // namespace volute::app
