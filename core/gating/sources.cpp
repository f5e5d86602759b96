#include "core/gating/sources.hpp"

#include "core/base/footprint.hpp"
#include "core/base/statistics.hpp"

namespace volute::gating {
namespace {

constexpr std::size_t fewestObservations = 16;
constexpr double finestSeconds = 0.02;

/// Where a readout passes the centre of its plane.
struct Passage {
    std::size_t readout;
    std::size_t position;
    Point direction;
};

Point inPlane(const Trajectory& trajectory, std::size_t position) {
    const Point cells = trajectory.used(position) * trajectory.cellsPerRadian();
    return {cells[0], cells[1], trajectory.runsAreLevel ? 0 : cells[2]};
}

std::optional<Passage> passageOf(const Observed& observed, std::size_t index) {
    constexpr double farthestCells = 3;
    const Trajectory& trajectory = observed.trajectory;
    const Readout& readout = observed.scan.readouts[index];
    Passage passage{index};
    double nearest = trajectory.structure == Structure::Lattice ? 0.6 : farthestCells;
    bool passes = false;
    for (std::size_t i = readout.first; i < readout.first + readout.samples; ++i) {
        if (trajectory.isUsed(i)) {
            const Point cells = inPlane(trajectory, i);
            // The first of equals, where a spoke waits at the centre.
            if (length(cells) < nearest) {
                nearest = length(cells);
                passage.position = i;
                passes = true;
            }
            passage.direction = length(cells) > farthestCells ? (1 / length(cells)) * cells : passage.direction;
        }
    }
    return passes ? std::optional(passage) : std::nullopt;
}

/// The real and the imaginary part of each coil, as the mean of the samples within about half a cell of each passage.
Curves centreValues(const Observed& observed, std::span<const Passage> passages) {
    constexpr std::size_t reach = 3;
    constexpr std::size_t passagesAtOnce = 4096;
    const std::size_t coils = observed.samples.coils();
    Curves values(2 * coils, Curve(passages.size()));
    for (std::size_t first = 0; first < passages.size(); first += passagesAtOnce) {
        observed.observer.throwIfStopped();
        Array<std::size_t> positions;
        std::vector<std::pair<std::size_t, double>> shares;
        for (std::size_t index = first; index < std::min(passages.size(), first + passagesAtOnce); ++index) {
            const Readout& readout = observed.scan.readouts[passages[index].readout];
            const std::size_t centre = passages[index].position;
            const std::size_t before = shares.size();
            double sum = 0;
            for (std::size_t i = std::max(centre, readout.first + reach) - reach;
                 i < std::min(centre + reach + 1, readout.first + readout.samples); ++i) {
                if (observed.trajectory.isUsed(i)) {
                    const double cells =
                        distance(inPlane(observed.trajectory, i), inPlane(observed.trajectory, centre));
                    positions.push_back(i);
                    sum += shares.emplace_back(index, std::exp(-6 * cells * cells)).second;
                }
            }
            std::ranges::for_each(std::span(shares).subspan(before), [&](auto& share) { share.second /= sum; });
        }
        const Array<Complex> rows = observed.samples.scaledRows(positions, observed.pool);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const auto [index, weight] = shares[i / coils];
            values[2 * (i % coils)][index] += weight * rows[i].real();
            values[2 * (i % coils) + 1][index] += weight * rows[i].imag();
        }
    }
    return values;
}

/// Whether the signal starts far from where it stays, as on its way to the steady state.
bool settles(const Curve& seconds, const Curves& values) {
    Curve energies(seconds.size());
    for (const Curve& curve : values) {
        std::ranges::transform(energies, curve, energies.begin(),
                               [](double sum, double value) { return sum + value * value; });
    }
    const auto early = std::ranges::upper_bound(seconds, seconds.front() + 0.1) - seconds.begin();
    Curve later(energies.begin() + std::ssize(energies) / 4, energies.end());
    return meanOf({energies.begin(), energies.begin() + early}) > 3 * quantile(later, 0.95);
}

/// The products of the direction's components, of two degrees in turn. They span its harmonics up to the higher one.
Curves directionHarmonics(std::span<const Passage> passages, bool isLevel) {
    Curves curves;
    const int highest = std::min(isLevel ? 6 : 4, static_cast<int>(std::sqrt(passages.size()) / 3));
    for (int degree = std::max(1, highest - 1); degree <= highest; ++degree) {
        for (int x = 0; x <= degree; ++x) {
            for (int y = isLevel ? degree - x : 0; x + y <= degree; ++y) {
                curves.push_back(mapped<Curve>(passages, [&](const Passage& passage) {
                    const Point& d = passage.direction;
                    return std::pow(d[0], x) * std::pow(d[1], y) * std::pow(d[2], degree - x - y);
                }));
            }
        }
    }
    return curves;
}

/// Without their level, their settling and what the regressors explain. Zero if that leaves only rounding.
Recording cleaned(const Curve& seconds, Curves values, Curves regressors, double pace) {
    const auto largestOf = [](const Curves& curves) {
        double largest = 0;
        std::ranges::for_each(curves,
                              [&](const Curve& curve) { largest = std::max(largest, std::ranges::max(curve)); });
        return largest;
    };
    const double before = largestOf(values);
    Matrix levels{values.size(), 1, mapped<Array<Wide>>(values, meanOf)};
    std::ranges::for_each(levels.entries, [power = product(adjointOf(levels), levels)(0, 0).real() +
                                                   1e-300](Wide& level) { level /= power; });
    regressors.emplace_back(seconds.size(), 1);
    values = unexplained(std::move(values), regressors);
    if (settles(seconds, values)) {
        for (const double lasting : {0.1, 0.3, 0.9}) {
            regressors.push_back(
                mapped<Curve>(seconds, [&](double at) { return std::exp((seconds.front() - at) / lasting); }));
        }
        values = unexplained(std::move(values), regressors);
    }
    if (largestOf(values) < 1e-5 * before) {
        std::ranges::for_each(values, [](Curve& curve) { std::ranges::fill(curve, 0); });
    }
    Recording recording = resampled(seconds, values, finestSeconds / pace);
    recording.strength = mixed(recording.channels, levels, 1).front();
    return recording;
}

Recording strongestOf(Recording recording) {
    // With so high a floor, the components keep their sizes.
    recording.channels = recording.channels.empty() ? Curves() : whitened(recording.channels, 1e6);
    return recording;
}

} // namespace

Recording centreRecording(const Observed& observed) {
    constexpr double farthestPartition = 2.6;
    const Readout& lead = observed.scan.readouts[observed.readouts.front()];
    const double perLevel = observed.trajectory.cellsPerRadian()[2] / 1e4;
    // By the distance from the central partition.
    std::map<std::pair<long, long>, std::vector<Passage>> partitions;
    for (const std::size_t index : observed.readouts) {
        const Readout& readout = observed.scan.readouts[index];
        const long level = observed.trajectory.levelOf(readout);
        if (readout.echo == lead.echo && readout.set == lead.set &&
            static_cast<double>(std::abs(level)) * perLevel < farthestPartition) {
            if (const std::optional<Passage> passage = passageOf(observed, index)) {
                partitions[{std::abs(level), level}].push_back(*passage);
            }
        }
    }
    Recording all;
    for (const auto& [level, passages] : partitions) {
        if (passages.size() < fewestObservations) {
            continue;
        }
        const auto seconds =
            mapped<Curve>(passages, [&](const Passage& passage) { return observed.clock.seconds[passage.readout]; });

        Recording own = cleaned(seconds, centreValues(observed, passages),
                                directionHarmonics(passages, observed.trajectory.runsAreLevel), observed.pace);
        if (all.channels.empty()) {
            all = std::move(own);
            continue;
        }
        const Curve knots = own.seconds();
        const Curve times = all.seconds();
        std::ranges::transform(own.channels, std::back_inserter(all.channels), [&](const Curve& channel) {
            return mapped<Curve>(times, [&](double at) { return interpolate(knots, channel, at); });
        });
    }
    return strongestOf(std::move(all));
}

double centreRecordingBytes(std::size_t readouts, std::size_t coils) {
    return bytesOf(readouts, (2 * coils + 32) * sizeof(double) + 2 * sizeof(Passage));
}

Recording navigatorRecording(const Observed& observed) {
    constexpr std::size_t width = 9;
    Scan navigators = observed.scan.only(ReadoutRole::Navigator);
    std::vector<Readout>& readouts = navigators.readouts;
    const std::uint64_t slice = observed.scan.readouts[observed.readouts.front()].slice;
    if (navigators.varies(&Readout::slice)) {
        std::erase_if(readouts, [&](const Readout& readout) { return readout.slice != slice; });
    }
    if (readouts.size() < fewestObservations || navigators.varies(&Readout::samples)) {
        return {};
    }
    const std::size_t samples = readouts.front().samples;
    for (std::size_t index = 0; index < readouts.size(); ++index) {
        readouts[index].first = index * samples;
    }
    requireMemory(bytesOf(navigators.coils, navigators.sampleCount(), sizeof(Complex)), "reading the navigators");
    Array<Complex> values(navigators.coils * navigators.sampleCount());
    navigators.readSamples(navigators, values, observed.observer);
    std::ranges::replace_if(values, [](Complex value) { return !isFinite(value); }, 0);
    std::vector<double> power(samples);
    for (std::size_t i = 0; i < values.size(); ++i) {
        power[i % samples] += squaredMagnitude(values[i]);
    }
    const auto peak = static_cast<std::size_t>(std::ranges::max_element(power) - power.begin());
    Curves parts;
    for (const std::size_t coil : observed.samples.fileCoils) {
        for (std::size_t i = std::max(peak, width / 2) - width / 2; i < std::min(samples, peak + width / 2 + 1); ++i) {
            const auto valueOf = [&](const Readout& readout) {
                return values[coil * navigators.sampleCount() + readout.first + i];
            };
            parts.push_back(mapped<Curve>(readouts, [&](const Readout& readout) { return valueOf(readout).real(); }));
            parts.push_back(mapped<Curve>(readouts, [&](const Readout& readout) { return valueOf(readout).imag(); }));
        }
    }
    // Each takes its time from the readouts round it in the file.
    std::vector<std::size_t> inFile = observed.readouts;
    std::ranges::sort(inFile);
    const auto places = mapped<Curve>(
        inFile, [&](std::size_t index) { return static_cast<double>(observed.scan.readouts[index].fileIndex); });
    const auto times = mapped<Curve>(inFile, [&](std::size_t index) { return observed.clock.seconds[index]; });
    const auto seconds = mapped<Curve>(readouts, [&](const Readout& readout) {
        return interpolate(places, times, static_cast<double>(readout.fileIndex));
    });
    if (!std::ranges::is_sorted(seconds) || seconds.front() == seconds.back()) {
        return {};
    }
    return strongestOf(cleaned(seconds, std::move(parts), {}, observed.pace));
}

Curve stampedTriggers(const Observed& observed, std::size_t monitor) {
    const auto stampOf = [&](std::size_t index) {
        return static_cast<double>(observed.scan.readouts[index].physiologyStamps.at(monitor));
    };
    const auto timeOf = [&](std::size_t index) { return observed.clock.seconds[index]; };
    // The stamps' tick follows from how they rise with the clock.
    double seconds = 0;
    double ticks = 0;
    for (std::size_t i = 1; i < observed.readouts.size(); ++i) {
        const double passed = timeOf(observed.readouts[i]) - timeOf(observed.readouts[i - 1]);
        if (const double risen = stampOf(observed.readouts[i]) - stampOf(observed.readouts[i - 1]);
            risen >= 0 && passed < 0.3 / observed.pace) {
            seconds += passed;
            ticks += risen;
        }
    }
    Curve triggers;
    Curve lastSeen;
    for (const std::size_t index : ticks > 0 ? observed.readouts : std::vector<std::size_t>()) {
        const double trigger = timeOf(index) - stampOf(index) * seconds / ticks;
        if (triggers.empty() || trigger > triggers.back() + 0.15 / observed.pace) {
            triggers.push_back(trigger);
            lastSeen.push_back(0);
        }
        lastSeen.back() = timeOf(index);
    }
    // A beat in which the scan paused has its end unseen, and gets the usual length.
    const Heartbeats beats = heartbeatsFrom(triggers);
    const double usual = beats.seconds.empty() ? 0 : beats.seconds[1] - beats.seconds[0];
    for (std::size_t beat = triggers.size(); usual > 0 && beat-- > 1;) {
        if (triggers[beat] - triggers[beat - 1] > 1.6 * usual && lastSeen[beat - 1] < triggers[beat - 1] + usual) {
            triggers.insert(triggers.begin() + static_cast<std::ptrdiff_t>(beat), triggers[beat - 1] + usual);
        }
    }
    return triggers;
}

Recording waveformRecording(const Observed& observed, std::span<const Waveform> waveforms, std::uint16_t id) {
    constexpr double marginSeconds = 3;
    const double from = observed.clock.seconds[observed.readouts.front()];
    const double to = observed.clock.seconds[observed.readouts.back()];
    Curve seconds;
    Curves channels;
    for (const Waveform& waveform :
         observed.clock.source == ReadoutClock::Source::Stamps ? waveforms : waveforms.first(0)) {
        if (waveform.id != id || waveform.channels == 0 ||
            (!channels.empty() && waveform.channels != channels.size())) {
            continue;
        }
        channels.resize(waveform.channels);
        const std::size_t count = waveform.values.size() / waveform.channels;
        const double start = secondsSinceFirst(observed.scan, waveform.timeStamp);
        for (std::size_t i = 0; i < count; ++i) {
            const double at = start + 1e-6 * waveform.sampleMicroseconds * static_cast<double>(i);
            if (at > (seconds.empty() ? from - marginSeconds : seconds.back()) && at < to + marginSeconds) {
                seconds.push_back(at);
                for (std::size_t channel = 0; channel < channels.size(); ++channel) {
                    channels[channel].push_back(waveform.values[channel * count + i]);
                }
            }
        }
    }
    const bool covers = seconds.size() >= fewestObservations && seconds.front() < from + 1 && seconds.back() > to - 1;
    return covers ? resampled(seconds, channels, finestSeconds / 8 / observed.pace) : Recording();
}

} // namespace volute::gating
