#pragma once

#include "core/base/text.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/phantoms.hpp"

// Scans that are read wrongly, and what taking a finding's fix makes of them.
namespace volute::test {

/// Of so many samples each, with readout n at this many degrees times n.
inline Array<Point> spokesAt(double degrees, std::size_t spokes, std::size_t samples = 128, double delay = 0) {
    Array<Point> points;
    for (std::size_t i = 0; i < spokes * samples; ++i) {
        const std::size_t spoke = i / samples;
        const auto k =
            std::polar(2 * pi / static_cast<double>(samples), static_cast<double>(spoke) * degrees * pi / 180) *
            (fromCentre(i % samples, samples) + delay);
        points.push_back({k.real(), k.imag(), 0});
    }
    return points;
}

/// Uniform, with its turns this many cells apart on a matrix of 64.
inline Array<Point> spiralArms(std::size_t arms, std::size_t samples, double pitch) {
    Array<Point> points;
    for (std::size_t i = 0; i < arms * samples; ++i) {
        const std::size_t arm = i / samples;
        const double share = std::sqrt(static_cast<double>(i % samples) / static_cast<double>(samples));
        const auto k = std::polar(pi * share,
                                  2 * pi * (32 / pitch * share + static_cast<double>(arm)) / static_cast<double>(arms));
        points.push_back({k.real(), k.imag(), 0});
    }
    return points;
}

/// Multiplies each sample by factorOf(readout, its point).
template <class FactorOf> Acquired multiplied(Acquired acquired, const FactorOf& factorOf) {
    for (std::size_t i = 0; i < acquired.samples.size(); ++i) {
        const std::size_t position = i % acquired.points.size();
        acquired.samples[i] *= Complex(factorOf(position / acquired.samplesPerReadout, acquired.points[position]));
    }
    return acquired;
}

/// The first fix of a finding, as `options` takes it; empty if there is none.
inline std::string fixOf(const Findings& findings, const std::string& code) {
    const Finding* finding = findings.find(code);
    if (finding == nullptr || finding->remedy.fixes.empty()) {
        return {};
    }
    return join(finding->remedy.fixes.front().options, " ",
                [](const auto& option) { return option.first + "=" + option.second; });
}

} // namespace volute::test
