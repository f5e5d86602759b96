#include "core/data/scan.hpp"

#include "core/base/statistics.hpp"

namespace volute {

Location Scan::locate(std::size_t sample) const {
    const Readout& readout = readoutAt(sample);
    return {readout.fileIndex, std::nullopt, sample - readout.first + readout.discardedBefore};
}

std::vector<std::size_t> Scan::runStarts(std::size_t dimensions) const {
    std::vector<std::size_t> starts;
    const bool flat = std::ranges::adjacent_find(readouts, [](const Readout& a, const Readout& b) {
                          return a.slice == b.slice && a.echo == b.echo && a.frame() == b.frame();
                      }) == readouts.end();
    const auto stepTo = [&](std::size_t i) {
        const auto used = [&](const Point& k) { return Point{k[0], k[1], dimensions == 3 ? k[2] : 0}; };
        const double step = distance(used(trajectory[i]), used(trajectory[i - 1]));
        return std::isfinite(step) ? step : 0;
    };
    for (const Readout& readout : readouts) {
        starts.push_back(readout.first);
        if (!flat) {
            continue;
        }
        Array<double> steps;
        for (std::size_t i = readout.first + 1; i < readout.first + readout.samples; ++i) {
            steps.push_back(stepTo(i));
        }
        const double jump = 6 * quantile(steps, 0.8);
        for (std::size_t i = readout.first + 1; i < readout.first + readout.samples; ++i) {
            if (stepTo(i) > jump) {
                starts.push_back(i);
            }
        }
    }
    starts.push_back(sampleCount());
    return starts;
}

Scan Scan::only(ReadoutRole role) const {
    const auto found = auxiliary.find(role);
    return {.name = name,
            .coils = coils,
            .readouts = found == auxiliary.end() ? std::vector<Readout>() : found->second,
            .readSamples = readSamples};
}

} // namespace volute
