#include "core/base/statistics.hpp"
#include "core/gating/motion.hpp"

#include <numeric>

namespace volute::gating {
namespace {

/// The mix of the channels that has the most power round one frequency.
struct Tone {
    double frequency = 0; ///< in cycles per sample
    double power = 0;
    /// With that frequency taken out.
    Array<Wide> amplitude;
};

Tone toneAt(const Curves& channels, double frequency, double halfWidth) {
    const std::size_t size = channels.front().size();
    Array<Wide> carrier(size);
    for (std::size_t i = 0; i < size; ++i) {
        carrier[i] = std::polar(1.0, -2 * pi * frequency * static_cast<double>(i));
    }
    Matrix shifted{channels.size(), size};
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
        for (const Wide part : {Wide(1), Wide(0, 1)}) {
            Curve curve(size);
            std::ranges::transform(channels[channel], carrier, curve.begin(),
                                   [&](double value, Wide turn) { return value * (turn * std::conj(part)).real(); });
            for (std::size_t i = 0; const double value : lowPass(curve, halfWidth)) {
                shifted(channel, i++) += value * part;
            }
        }
    }
    const auto [powers, vectors] = eigensystemOf(product(shifted, adjointOf(shifted)));
    Matrix best{1, channels.size()};
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
        best(0, channel) = std::conj(vectors(channel, 0));
    }
    return {frequency, 2 * powers[0] / static_cast<double>(size), product(best, shifted).entries};
}

Tone strongestTone(const Curves& channels, double slowest, double fastest, double halfWidth) {
    Tone best;
    for (int step = 0; slowest * std::pow(1.05, step) < std::min(fastest, 0.45); ++step) {
        Tone tone = toneAt(channels, slowest * std::pow(1.05, step), halfWidth);
        best = tone.power > best.power ? std::move(tone) : best;
    }
    return best;
}

Curve cyclesOf(const Tone& tone) {
    Curve cycles(tone.amplitude.size());
    for (std::size_t i = 1; i < cycles.size(); ++i) {
        cycles[i] =
            cycles[i - 1] + tone.frequency + std::arg(tone.amplitude[i] * std::conj(tone.amplitude[i - 1])) / (2 * pi);
    }
    return cycles;
}

/// A constant, and the cosine and sine of each harmonic; or their derivatives by the cycles.
Curves harmonicsOf(const Curve& cycles, std::size_t count, bool derived = false) {
    Curves waves{Curve(cycles.size(), derived ? 0 : 1)};
    for (std::size_t wave = 0; wave < 2 * count; ++wave) {
        const std::size_t harmonic = wave / 2 + 1;
        const double rate = 2 * pi * static_cast<double>(harmonic);
        const double lead = (derived ? pi / 2 : 0) - (wave % 2 == 1 ? pi / 2 : 0);
        waves.push_back(
            mapped<Curve>(cycles, [&](double at) { return (derived ? rate : 1) * std::cos(rate * at + lead); }));
    }
    return waves;
}

double varianceIn(const Curves& curves) {
    const Matrix products = productsOf(curves, curves);
    double sum = 0;
    for (std::size_t i = 0; i < curves.size(); ++i) {
        sum += products(i, i).real();
    }
    return sum;
}

/// A tone may be the second or third harmonic of the beat. Then a mean beat that is so many times as long explains
/// more.
double harmonicNumber(const Curves& channels, const Curve& cycles, double mostTimes) {
    const double whole = varianceIn(channels);
    const double plain = varianceIn(unexplained(channels, harmonicsOf(cycles, 1)));
    for (const double times : {2.0, 3.0}) {
        const auto slower = mapped<Curve>(cycles, [&](double at) { return at / times; });
        if (times <= mostTimes &&
            whole - varianceIn(unexplained(channels, harmonicsOf(slower, 1))) > 0.3 * (whole - plain)) {
            return times;
        }
    }
    return 1;
}

/// A Gauss-Newton step that moves each stretch of about half a beat towards the mean beat. Each direction among the
/// channels counts by how little else it holds.
void align(const Curves& channels, std::size_t harmonics, double frequency, Curve& cycles) {
    const Curves waves = harmonicsOf(cycles, harmonics);
    const Curves rest = unexplained(channels, waves);
    const Matrix toWhite = whitening(rest, 0.01);
    const Curves errors = mixed(rest, toWhite, toWhite.columns);
    const Curves slopes =
        mixed(harmonicsOf(cycles, harmonics, true), product(regression(waves, channels), toWhite), toWhite.columns);
    Curve pull(cycles.size());
    Curve stiffness(cycles.size());
    for (std::size_t channel = 0; channel < slopes.size(); ++channel) {
        for (std::size_t i = 0; i < cycles.size(); ++i) {
            pull[i] += slopes[channel][i] * errors[channel][i];
            stiffness[i] += slopes[channel][i] * slopes[channel][i];
        }
    }
    const double damping = 0.3 * meanOf(stiffness) + 1e-300;
    pull = lowPass(pull, 0.8 * frequency);
    stiffness = lowPass(stiffness, 0.8 * frequency);
    for (std::size_t i = 0; i < cycles.size(); ++i) {
        cycles[i] += std::clamp(pull[i] / (std::max(0.0, stiffness[i]) + damping), -0.05, 0.05);
    }
}

/// Blood is bright, so this is where in its cycle the mean beat has the least signal.
double endOfSystole(const Curve& strength, const Curve& cycles, std::size_t harmonics) {
    constexpr std::size_t steps = 100;
    Curve phases(steps);
    std::ranges::generate(phases, [next = 0.0]() mutable { return next++ / steps; });
    const Curve beat =
        mixed(harmonicsOf(phases, harmonics), regression(harmonicsOf(cycles, harmonics), {strength}), 1).front();
    return phases[static_cast<std::size_t>(std::ranges::min_element(beat) - beat.begin())];
}

/// The amplitude of noise in a band varies by half of its mean, and that of a heart hardly at all.
double steadinessOf(const Tone& tone) {
    const auto sizes = mapped<Curve>(tone.amplitude, [](Wide value) { return std::abs(value); });
    return (0.5 - std::sqrt(std::max(0.0, varianceIn({sizes}) / std::pow(meanOf(sizes), 2) - 1))) / 0.4;
}

/// Returns whether it was an adult's beyond doubt.
bool removeBreathing(Recording& recording, double pace) {
    const Breathing breathing = findBreathing(recording, pace);
    Curves powers{Curve(recording.size(), 1)};
    for (int power = 1; power <= 3 && breathing.certainty >= leastCertainty; ++power) {
        powers.push_back(mapped<Curve>(breathing.depth, [&](double depth) { return std::pow(depth, power); }));
    }
    const auto fast = [&](const Curve& curve) { return highPass(curve, 0.5 * pace * recording.step); };
    recording.channels = mapped<Curves>(unexplained(recording.channels, powers), fast);
    recording.strength = fast(unexplained({recording.strength}, powers).front());
    return powers.size() > 1 && breathing.perMinute < 33 * pace;
}

/// With the breathing removed.
Heartbeats strongestRhythm(const Recording& recording, double pace) {
    constexpr double halfWidthHertz = 0.2;
    constexpr double systoleShare = 0.38;
    const double perHertz = pace * recording.step;
    const double slowest = 0.6 * perHertz;

    const Curves white = whitened(recording.channels, 0.05, 8);
    const Tone best = strongestTone(white, slowest, 3.5 * perHertz, halfWidthHertz * perHertz);
    if (best.power == 0) {
        return {};
    }
    const Tone wide = toneAt(white, best.frequency, 0.3 * best.frequency);
    Heartbeats found{recording.seconds(), cyclesOf(wide)};
    const double times = harmonicNumber(white, found.cycles, 1.05 * best.frequency / slowest);
    std::ranges::for_each(found.cycles, [&](double& cycles) { cycles /= times; });
    const double frequency = best.frequency / times;
    const auto harmonics = static_cast<std::size_t>(std::clamp(0.45 / frequency, 1.0, 6.0));
    for (int step = 0; step < 8; ++step) {
        align(recording.channels, harmonics, frequency, found.cycles);
    }
    const double start =
        endOfSystole(recording.strength, found.cycles, std::min<std::size_t>(harmonics, 2)) - systoleShare;
    for (double least = -1e9; double& cycles : found.cycles) {
        cycles = std::max(cycles - start, least);
        least = cycles + 0.01 * frequency;
    }

    const double aboveChance = best.power / shareByChance(recording, 2 * halfWidthHertz * pace);
    const bool repeats = found.cycles.back() - found.cycles.front() >= 3;
    found.trace = recording.strength;
    found.traceSeconds = found.seconds;
    found.certainty = repeats ? std::clamp(std::min(steadinessOf(wide), aboveChance - 1), 0.0, 1.0) : 0;
    return found;
}

/// Whether a faster rhythm keeps in step with a slower one, as its harmonic does.
bool isHarmonic(const Curve& faster, const Curve& slower) {
    const double times = std::round((faster.back() - faster.front()) / (slower.back() - slower.front()));
    Wide sum;
    for (std::size_t i = 0; i < faster.size(); ++i) {
        sum += std::polar(1.0, 2 * pi * (faster[i] - times * slower[i]));
    }
    return std::abs(sum) > 0.7 * static_cast<double>(faster.size());
}

} // namespace

Heartbeats findHeartbeats(const Recording& recording, double pace) {
    Recording rest = recording;
    const bool breathes = removeBreathing(rest, pace);
    Heartbeats found = strongestRhythm(rest, pace);
    if (breathes || found.certainty < leastCertainty) {
        return found;
    }
    // It may be the breathing of a small body. Taken for that, it leaves a rhythm of its own.
    constexpr double breathsInSecond = 0.25;
    const double smaller = (found.cycles.back() - found.cycles.front()) / recording.duration() / breathsInSecond;
    rest = recording;
    removeBreathing(rest, smaller);
    if (const Heartbeats faster = strongestRhythm(rest, smaller);
        faster.certainty > 0.7 && !isHarmonic(faster.cycles, found.cycles)) {
        found.certainty = leastCertainty / 2;
    }
    return found;
}

Heartbeats heartbeatsFrom(const Curve& triggers) {
    if (triggers.size() < 3) {
        return {};
    }
    Curve lengths(triggers.size() - 1);
    std::transform(triggers.begin() + 1, triggers.end(), triggers.begin(), lengths.begin(), std::minus{});
    const double usual = median(lengths);
    Heartbeats beats{triggers, Curve(triggers.size() + 2)};
    beats.seconds.insert(beats.seconds.begin(), triggers.front() - usual);
    beats.seconds.push_back(triggers.back() + usual);
    std::iota(beats.cycles.begin(), beats.cycles.end(), 0);
    beats.certainty =
        meanOf(mapped<Curve>(lengths, [&](double length) { return std::abs(length / usual - 1) < 0.3 ? 1 : 0; }));
    return beats;
}

Curve triggersIn(const Recording& recording, double pace) {
    Curve steepness(recording.size());
    for (const Curve& channel : recording.channels) {
        Curve slope = lowPass(channel, 20 * pace * recording.step);
        std::adjacent_difference(slope.begin(), slope.end(), slope.begin());
        slope.front() = 0;
        std::ranges::transform(steepness, standardised(slope), steepness.begin(),
                               [](double sum, double value) { return sum + value * value; });
    }
    steepness = lowPass(steepness, 8 * pace * recording.step);
    Curve sorted = steepness;
    const double threshold = 0.4 * quantile(sorted, 0.98);
    const auto refractory = static_cast<std::size_t>(0.3 / pace / recording.step) + 1;
    Curve triggers;
    for (std::size_t i = 0; i < steepness.size(); ++i) {
        const std::size_t first = i - std::min(i, refractory);
        const auto near = std::span(steepness).subspan(first, std::min(i + refractory, steepness.size()) - first);
        if (steepness[i] > threshold && &*std::ranges::max_element(near) == &steepness[i]) {
            triggers.push_back(recording.start + recording.step * static_cast<double>(i));
        }
    }
    return triggers;
}

} // namespace volute::gating
