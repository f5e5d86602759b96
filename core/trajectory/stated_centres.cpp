#include "core/trajectory/stated_centres.hpp"

#include "core/base/statistics.hpp"
#include "core/base/text.hpp"

#include <numeric>

namespace volute {
namespace {

std::vector<Readout> spreadOf(const std::vector<Readout>& readouts, std::size_t most) {
    const std::size_t count = std::min(most, readouts.size());
    std::vector<Readout> spread;
    spread.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        spread.push_back(readouts[(2 * i + 1) * readouts.size() / (2 * count)]);
    }
    return spread;
}

/// Calls visit(readout, the energy of each of its samples over all coils). Values that are not finite count as 0.
void forEachEnergy(const Scan& scan, std::vector<Readout> readouts,
                   const std::function<void(const Readout&, std::span<const double>)>& visit) {
    std::ranges::sort(readouts, {}, &Readout::fileIndex);
    Scan part{.name = scan.name, .coils = scan.coils};
    for (Readout& readout : readouts) {
        readout.first = part.sampleCount();
        part.readouts.push_back(readout);
    }
    Array<Complex> samples(part.coils * part.sampleCount());
    Observer quiet;
    scan.readSamples(part, samples, quiet);
    std::vector<double> energy(part.sampleCount());
    for (std::size_t i = 0; i < samples.size(); ++i) {
        const double square = std::norm(std::complex<double>(samples[i]));
        energy[i % energy.size()] += std::isfinite(square) ? square : 0;
    }
    for (const Readout& readout : part.readouts) {
        visit(readout, std::span(energy).subspan(readout.first, readout.samples));
    }
}

double apart(std::size_t a, std::size_t b) { return std::abs(static_cast<double>(a) - static_cast<double>(b)); }

} // namespace

bool peaksAtStart(const Scan& scan) {
    std::vector<double> places;
    forEachEnergy(scan, spreadOf(scan.readouts, 15), [&](const Readout& /*readout*/, std::span<const double> energy) {
        places.push_back(static_cast<double>(std::ranges::max_element(energy) - energy.begin()) /
                         static_cast<double>(energy.size()));
    });
    return median(places) < 0.25;
}

bool peaksAwayFromCentre(const Scan& scan) {
    const Readout& first = scan.readouts.front();
    std::multimap<double, Readout> byDistance;
    for (const Readout& readout : scan.readouts) {
        if (readout.slice == first.slice && readout.echo == first.echo && readout.frame() == first.frame()) {
            const auto points = std::span(scan.trajectory).subspan(readout.first, readout.samples);
            byDistance.emplace(length(std::ranges::min(points, {}, [](const Point& k) { return dot(k, k); })), readout);
        }
    }
    if (byDistance.size() < 16 || scan.unpackingBytes > 0) {
        return false;
    }
    const auto energiesOf = [&](auto begin, auto end) {
        std::vector<Readout> readouts;
        std::transform(begin, end, std::back_inserter(readouts), [](const auto& entry) { return entry.second; });
        std::vector<double> energies;
        forEachEnergy(scan, spreadOf(readouts, 256), [&](const Readout& /*readout*/, std::span<const double> energy) {
            energies.push_back(std::accumulate(energy.begin(), energy.end(), 0.0));
        });
        std::ranges::sort(energies, std::greater());
        return energies;
    };
    // The two strongest may be spikes.
    const auto outer = std::next(byDistance.begin(), std::ssize(byDistance) / 4);
    return energiesOf(outer, byDistance.end())[2] >
           10 * energiesOf(byDistance.begin(), std::next(byDistance.begin(), 3))[0];
}

void settleReversedCentres(Scan& scan, Findings& findings) {
    using Kind = std::pair<std::size_t, std::size_t>; // stored samples, centre
    const auto kindOf = [](const Readout& readout) { return Kind(readout.storedSamples(), readout.centreSample); };
    std::map<Kind, std::vector<Readout>> reversed;
    std::map<std::size_t, std::size_t> forwardCentre;
    for (const Readout& readout : scan.readouts) {
        const auto [stored, centre] = kindOf(readout);
        if (!readout.reversed) {
            forwardCentre.emplace(stored, centre);
        } else if (centre > 0 && centre < stored && apart(2 * centre, stored) > 4) {
            reversed[kindOf(readout)].push_back(readout);
        }
    }
    std::map<Kind, std::size_t> turned;
    for (const auto& [kind, readouts] : reversed) {
        const auto [stored, centre] = kind;
        std::vector<double> echo(stored);
        forEachEnergy(scan, spreadOf(readouts, 64), [&](const Readout& readout, std::span<const double> energy) {
            const auto kept = std::span(echo).subspan(readout.discardedBefore);
            std::ranges::transform(energy, kept, kept.begin(), std::plus());
        });
        const auto peak = static_cast<std::size_t>(std::ranges::max_element(echo) - echo.begin());
        if (const std::size_t mirrored = stored - 1 - centre; apart(peak, centre) < apart(peak, mirrored) / 2) {
            // Siemens counts one further, so a forward readout that is that near has the exact centre.
            const auto forward = forwardCentre.find(stored);
            turned[kind] =
                forward != forwardCentre.end() && apart(forward->second, mirrored) <= 1 ? forward->second : mirrored;
        }
    }
    // An echo in the middle cannot show one sample's difference, but the mirror image of the forward centre does.
    for (const auto& [stored, centre] : forwardCentre) {
        if (centre > 0 && centre < stored && apart(2 * centre, stored) <= 2) {
            turned[{stored, stored - 1 - centre}] = centre;
        }
    }
    std::optional<std::size_t> changed;
    for (Readout& readout : scan.readouts) {
        if (const auto found = turned.find(kindOf(readout)); readout.reversed && found != turned.end()) {
            changed = readout.centreSample != found->second ? readout.centreSample : changed;
            readout.centreSample = found->second;
        }
    }
    if (changed) {
        findings.note("reversed-centre",
                      text("The centre of the reversed readouts, sample {}, counts in the stored order.", *changed));
    }
}

void checkCentrePartition(const Scan& scan, std::span<const Point> points, std::size_t centre, Findings& findings) {
    if (!scan.readSamples || scan.unpackingBytes > 0) {
        return;
    }
    // The readouts of one image that pass through the middle of their plane.
    std::map<std::size_t, std::vector<Readout>> central;
    for (const Readout& readout : scan.readouts) {
        const Readout& first = scan.readouts.front();
        const auto isCentral = [](const Point& k) { return k[0] * k[0] + k[1] * k[1] < 0.02 * 0.02; };
        if (readout.echo == first.echo && readout.slice == first.slice &&
            std::ranges::any_of(points.subspan(readout.first, readout.samples), isCentral)) {
            central[readout.partition].push_back(readout);
        }
    }
    std::vector<Readout> drawn;
    std::ranges::for_each(
        central, [&](const auto& plane) { std::ranges::copy(spreadOf(plane.second, 3), std::back_inserter(drawn)); });
    if (drawn.empty()) {
        return;
    }
    std::map<std::size_t, std::vector<double>> energies;
    forEachEnergy(scan, drawn, [&](const Readout& readout, std::span<const double> energy) {
        energies[readout.partition].push_back(std::accumulate(energy.begin(), energy.end(), 0.0));
    });
    std::pair<double, std::size_t> peak;
    double nearCentre = 0;
    for (auto& [partition, values] : energies) {
        const double energy = median(values);
        peak = std::max(peak, {energy, partition});
        nearCentre = apart(partition, centre) <= 1 ? std::max(nearCentre, energy) : nearCentre;
    }
    if (peak.first > 4 * nearCentre) {
        findings.warn("centre-partition",
                      text("kz = 0 is taken at partition {}, but the signal peaks at {}. The image's phase then has a "
                           "ramp along z.",
                           centre, peak.second),
                      "Correct the centre in the header, or give kz as the trajectory's third column.");
    }
}

} // namespace volute
