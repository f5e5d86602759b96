#include "core/report/report.hpp"

#include "core/base/text.hpp"
#include "core/methods/network_advice.hpp"

namespace volute {
namespace {

std::string describeNetwork(const Report::SolverSummary& solver) {
    const std::optional<double> gain = meanOver(solver.networks, &NetworkOutcome::gainDb);
    return text(", network on {}% of the voxels at strength {}{}", std::lround(100 * solver.supportShare),
                std::round(100 * meanOver(solver.networks, &NetworkOutcome::strength).value_or(1)) / 100,
                gain ? text(", {} dB over wavelet on held-out samples", std::round(100 * *gain) / 100 + 0.0) : "");
}

} // namespace

Report::Stage& Report::stageNamed(const std::string& name) {
    const auto known = std::ranges::find(stages, name, &Stage::name);
    return known != stages.end() ? *known : stages.emplace_back(Stage{name});
}

std::string describe(const Report::SolverSummary& solver) {
    const auto [least, most] = std::ranges::minmax(solver.lambdas);
    return text("{}lambda {}{}, {}{}, residual {}{}", solver.maps.empty() ? "" : solver.maps + " maps, ", least,
                most > least ? text(" to {}", most) : "", solver.converged == solver.solves ? "converged in " : "",
                counted(solver.iterations, "iteration"), solver.residual,
                solver.networks.empty() ? "" : describeNetwork(solver));
}

std::vector<std::pair<std::string, std::string>> summarise(const Report& report) {
    std::vector<std::pair<std::string, std::string>> rows;
    if (const auto& scan = report.scan) {
        rows.emplace_back("Format", scan->format);
        rows.emplace_back("Read as", scan->layout);
        const std::string size = text("{}, {}", counted(scan->readouts, "readout"), counted(scan->samples, "sample"));
        rows.emplace_back("Size", scan->coils > 0 ? text("{}, {} in each coil", counted(scan->coils, "coil"), size)
                                                  : size + ", and no data");
        rows.emplace_back("Images", join(scan->axes.describeSizes(), ", "));
    }
    if (const auto& trajectory = report.trajectory) {
        rows.emplace_back("Trajectory", text("{}D, unit {}, {} out of range, {} not finite", trajectory->dimensions,
                                             trajectory->units, trajectory->outOfRange,
                                             counted(trajectory->nonFinite, "coordinate")));
        rows.emplace_back("Encoded matrix", describe(trajectory->encodedMatrix));
    }
    if (const auto& image = report.image) {
        rows.emplace_back("Matrix", describe(image->matrix));
        const auto& fov = image->fovMm;
        rows.emplace_back("Field of view", fov ? text("{} x {}{} mm", (*fov)[0], (*fov)[1],
                                                      (*fov)[2] > 0 ? text(" x {}", (*fov)[2]) : "")
                                               : "unknown");
        rows.emplace_back("Orientation", image->hasGeometry ? "from the scan" : "unknown");
        if (!image->density.empty()) {
            rows.emplace_back("Density", image->density);
        }
    }
    if (const auto& delays = report.delays) {
        rows.emplace_back("Delays", formatDelays({DelayChoice::Mode::Given, *delays}) + " samples");
    }
    if (const auto& consistency = report.consistency) {
        rows.emplace_back("Misfit",
                          std::isnan(consistency->misfit)
                              ? "unknown, since no readouts overlap where there is signal"
                              : text("{}% between overlapping readouts", std::lround(100 * consistency->misfit)));
    }
    if (const auto& solver = report.solver; solver && solver->solves > 0) {
        rows.emplace_back("Solver", describe(*solver));
    }
    if (const auto& memory = report.memory) {
        rows.emplace_back("Memory", describe(*memory));
    }
    if (const auto& device = report.device) {
        rows.emplace_back("Device", text("{}, {}", device->backend, device->instructionSet));
    }
    return rows;
}

} // namespace volute
