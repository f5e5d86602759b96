#include "core/trajectory/generators.hpp"

#include "core/base/text.hpp"
#include "core/data/selection.hpp"
#include "core/trajectory/designs.hpp"
#include "core/trajectory/spiral_design.hpp"
#include "core/trajectory/stated_centres.hpp"

namespace volute {
namespace {

/// pointAt(position in the list of readouts, kept sample)
template <class PointAt> void fill(Scan& scan, const PointAt& pointAt) {
    requireMemory(static_cast<double>(scan.sampleCount()) * sizeof(Point), "its trajectory");
    scan.trajectory.resize(scan.sampleCount());
    for (std::size_t index = 0; index < scan.readouts.size(); ++index) {
        for (std::size_t i = 0; i < scan.readouts[index].samples; ++i) {
            scan.trajectory[scan.readouts[index].first + i] = pointAt(index, i);
        }
    }
}

/// 0 is also what writers leave when they do not know.
std::size_t centreOf(const Readout& readout) {
    const std::size_t stored = readout.storedSamples();
    return readout.centreSample > 0 && readout.centreSample < stored ? readout.centreSample : stored / 2;
}

/// Samples from the centre of k-space. A reversed readout runs backwards, and its centre counts from its end.
double stepsFromCentre(const Readout& readout, std::size_t sample, std::size_t centre) {
    const std::size_t stored = readout.discardedBefore + sample;
    return static_cast<double>(readout.reversed ? readout.storedSamples() - 1 - stored : stored) -
           static_cast<double>(centre);
}

/// The area under a gradient of height 1, up to this time.
double areaUntil(const Ramps& ramps, double time) {
    const auto rising = [&](double span, double part) {
        const double share = span > 0 ? std::clamp(part / span, 0.0, 1.0) : 0;
        return span * (ramps.sinusoidal ? (1 - std::cos(share * pi / 2)) * 2 / pi : share * share / 2);
    };
    return rising(ramps.up, time) + std::clamp(time - ramps.up, 0.0, ramps.flat) + rising(ramps.down, ramps.down) -
           rising(ramps.down, ramps.up + ramps.flat + ramps.down - time);
}

/// Cells from the centre of k-space. The scanner spreads the area that is sampled over as many cells as samples.
double cellsFromCentre(const Readout& readout, std::size_t sample, const std::optional<Ramps>& ramps) {
    const double steps = stepsFromCentre(readout, sample, centreOf(readout));
    if (!ramps) {
        return steps;
    }
    const auto stored = static_cast<double>(readout.storedSamples());
    const auto areaAt = [&](double place) {
        return areaUntil(*ramps, ramps->delay + place * ramps->duration / stored);
    };
    const double cells = stored * (areaAt(static_cast<double>(readout.discardedBefore + sample) + 0.5) - areaAt(0)) /
                         (areaAt(stored) - areaAt(0));
    return (readout.reversed ? stored - cells : cells) - 0.5 - static_cast<double>(centreOf(readout));
}

/// The longer side of the readout ends at Nyquist.
double radiusOf(const Readout& readout, std::size_t sample, std::size_t centre) {
    const std::size_t stored = readout.storedSamples();
    const double kMax =
        centre == stored / 2 ? static_cast<double>(stored) / 2 : static_cast<double>(std::max(centre, stored - centre));
    return pi * stepsFromCentre(readout, sample, centre) / kMax;
}

/// Of a spoke that starts at the centre, and would reach Nyquist one sample after its end.
double rampedRadius(const Readout& readout, std::size_t sample, const SpokeRamp& ramp) {
    const auto areaAt = [&](std::size_t place) {
        const auto stored = static_cast<double>(readout.storedSamples());
        return areaUntil({.up = ramp.samples, .flat = stored + std::abs(ramp.delay)},
                         static_cast<double>(place) - ramp.delay);
    };
    const std::size_t stored = readout.discardedBefore + sample;
    return pi * areaAt(readout.reversed ? readout.storedSamples() - 1 - stored : stored) /
           areaAt(readout.storedSamples());
}

/// How the samples lie along a spoke.
struct SpokeForm {
    bool startsAtCentre = false;
    std::optional<SpokeRamp> ramp;

    [[nodiscard]] double radiusAt(const Readout& readout, std::size_t sample) const {
        if (ramp) {
            return rampedRadius(readout, sample, *ramp);
        }
        return radiusOf(readout, sample, startsAtCentre && readout.centreSample == 0 ? 0 : centreOf(readout));
    }
    [[nodiscard]] std::string describe(const Readout& readout) const {
        if (ramp) {
            return text("spokes from the centre, whose gradient waits for {} samples and rises for {},", ramp->delay,
                        ramp->samples);
        }
        return startsAtCentre && readout.centreSample == 0 ? "spokes from the centre"
                                                           : text("spokes through sample {}", centreOf(readout));
    }
};

SpokeForm spokeFormOf(const Scan& scan, Generator generator, const GeneratorSettings& settings) {
    if (generator != Generator::CentreOut && !makesVolume(generator)) {
        return {};
    }
    const std::optional<SpokeRamp> ramp = settings.ramp ? settings.ramp : scan.encoding.spokeRamp;
    if (const std::size_t shortest = std::ranges::min(scan.readouts, {}, &Readout::samples).storedSamples();
        ramp && ramp->delay + 1 >= static_cast<double>(shortest)) {
        throw refusal(text("the gradient waits for {} samples, and a readout has {}", ramp->delay, shortest),
                      "Give [[ramp]] in samples, and not in microseconds.");
    }
    return {ramp || generator == Generator::CentreOut || generator == Generator::Koosh || peaksAtStart(scan), ramp};
}

/// A readout's number within its image: by the line counter if the file uses one, else by its order.
Ranking numberReadouts(const Scan& scan, Grouping grouping) {
    Ranking ranking(scan.readouts, grouping);
    if (scan.varies(&Readout::line)) {
        std::ranges::transform(scan.readouts, ranking.place.begin(), &Readout::line);
        std::ranges::fill(ranking.groupSize, std::ranges::max(ranking.place) + 1);
    }
    return ranking;
}

std::string spokes(Scan& scan, Generator generator, std::optional<double> degrees, const SpokeForm& form) {
    using enum Generator;
    const bool golden = generator == Golden || generator == TinyGolden || generator == GoldenStackOfStars;
    const double span = generator == FullCircle || generator == CentreOut ? 360 : 180;
    if (golden && !degrees) {
        // Wundrak et al. (2015): 180° / (φ + N - 1), with N = 7 for the tiny angle.
        degrees = 180 / (std::numbers::phi + (generator == Generator::TinyGolden ? 6 : 0));
    }
    Ranking ranking = numberReadouts(scan, Grouping::Partition);
    if (golden) {
        ranking.place = placesOnward(scan.readouts);
    }
    const auto degreesOf = [&](std::size_t index) {
        return degrees.value_or(span / static_cast<double>(ranking.groupSize[index]));
    };
    std::vector<std::complex<double>> directions;
    directions.reserve(scan.readouts.size());
    for (std::size_t index = 0; index < scan.readouts.size(); ++index) {
        directions.push_back(std::polar(1.0, static_cast<double>(ranking.place[index]) * degreesOf(index) * pi / 180));
    }
    fill(scan, [&](std::size_t index, std::size_t sample) {
        const std::complex<double> k = form.radiusAt(scan.readouts[index], sample) * directions[index];
        return Point{k.real(), k.imag(), 0};
    });
    return text("{} that turn from +x towards +y by {}{}", form.describe(scan.readouts.front()), degreesOf(0),
                golden ? "°, on through the frames" : "°, afresh in each image");
}

std::string spokesInVolume(Scan& scan, Generator generator, const GeneratorSettings& settings, const SpokeForm& form) {
    Ranking ranking(scan.readouts, Grouping::Image);
    const std::size_t count = ranking.groupSize[0];
    const Phyllotaxis phyllotaxis{count, settings.interleaves.value_or(1), generator == Generator::NavigatedPhyllotaxis,
                                  form.startsAtCentre};
    std::string order = text("on a Fibonacci lattice from +z to -z");
    if (generator == Generator::GoldenMeans) {
        ranking = Ranking(scan.readouts, Grouping::Onward);
        order = "in the order of the two golden means, on through the frames";
    } else if (generator != Generator::Koosh) {
        if (count % phyllotaxis.interleaves != 0 || count < 2 * phyllotaxis.interleaves ||
            std::ranges::max(ranking.groupSize) > count) {
            throw refusal(text("the {} spokes of an image do not make {} of equal length", count,
                               counted(phyllotaxis.interleaves, "interleave")),
                          "Check [[interleaves]], which counts the shots of one image.");
        }
        order = text("on a spiral phyllotaxis of {}", counted(phyllotaxis.interleaves, "interleave"));
    }
    Array<Point> directions(scan.readouts.size());
    for (std::size_t index = 0; index < directions.size(); ++index) {
        const std::size_t place = ranking.place[index];
        if (generator == Generator::Koosh) {
            directions[index] = fibonacciDirection(place, ranking.groupSize[index]);
        } else {
            directions[index] = generator == Generator::GoldenMeans ? goldenMeansDirection(place, form.startsAtCentre)
                                                                    : phyllotaxis.direction(place);
        }
    }
    fill(scan, [&](std::size_t index, std::size_t sample) {
        return form.radiusAt(scan.readouts[index], sample) * directions[index];
    });
    scan.trajectoryColumns = 3;
    return text("{} {} {}", count, form.describe(scan.readouts.front()), order);
}

/// The angles and the sign are Gadgetron's.
std::string spiral(Scan& scan, Findings& findings) {
    if (scan.encoding.spiral.empty()) {
        throw refusal("a spiral can be generated only from a HargreavesVDS2000 description in an ISMRMRD header",
                      "Give the trajectory as a file with [[traj]].");
    }
    const SpiralDesign design = SpiralDesign::from(scan.encoding.spiral);
    const std::size_t longest = std::ranges::max(scan.readouts, {}, &Readout::samples).samples;
    const auto arm = design.arm(4 * longest);
    if (arm.size() * 2 < longest || arm.size() * 10 > longest * 11) {
        findings.warn("trajectory-doubtful",
                      text("The header's spiral takes {}{} samples, and the readouts have {}.",
                           arm.size() == 4 * longest ? "over " : "", arm.size(), longest),
                      "Converters write this description for any spiral. If it is wrong, give a file with [[traj]].");
    }
    trimReadouts(scan, [&](const Readout& /*readout*/) { return arm.size(); });
    const Ranking ranking = numberReadouts(scan, Grouping::Partition);
    fill(scan, [&](std::size_t index, std::size_t sample) {
        const double angle =
            -2 * pi * static_cast<double>(ranking.place[index]) / static_cast<double>(design.interleaves);
        const std::complex<double> k = -arm[sample] * std::polar(pi / design.radiusPerCm, angle);
        return Point{k.real(), k.imag(), 0};
    });
    return text("the header's variable-density spiral of {}, on the first {} samples of each readout",
                counted(design.interleaves, "arm"), std::min(longest, arm.size()));
}

std::string cartesian(Scan& scan, const std::optional<Extent>& stated) {
    const Ranking ranking = numberReadouts(scan, Grouping::Partition);
    const Extent counted{std::ranges::max(scan.readouts, {}, &Readout::samples).storedSamples(),
                         std::ranges::max(ranking.groupSize),
                         std::ranges::max(scan.readouts, {}, &Readout::partition).partition + 1};
    scan.encoded.matrix = scan.encoded.matrix.value_or(counted);
    const Extent matrix = stated ? *stated : *scan.encoded.matrix;
    // Limits that state a centre of 0 were not filled in.
    const std::size_t centreLine = scan.encoding.centreLine > 0 ? scan.encoding.centreLine : matrix[1] / 2;
    fill(scan, [&](std::size_t index, std::size_t sample) {
        const Readout& readout = scan.readouts[index];
        const double line = static_cast<double>(ranking.place[index]) - static_cast<double>(centreLine);
        return Point{2 * pi * cellsFromCentre(readout, sample, scan.encoding.ramps) / static_cast<double>(matrix[0]),
                     2 * pi * line / static_cast<double>(matrix[1]), 0};
    });
    return text("Cartesian lines of a {} matrix, with the centre at sample {} of line {}{}", describe(matrix),
                centreOf(scan.readouts.front()), centreLine,
                scan.encoding.ramps ? ", sampled on the gradient's ramps too" : "");
}

} // namespace

void generateTrajectory(Scan& scan, Generator generator, const GeneratorSettings& settings, Findings& findings) {
    if (makesStack(generator) && !scan.varies(&Readout::partition)) {
        const char* plane = generator == Generator::StackOfStars ? "radial" : "golden";
        throw refusal(
            "a stack of stars needs partitions, and every readout has the same",
            {text("For an array, name a partition axis with [[axes]]. For one plane, use [[traj {}]].", plane),
             {setting("traj", plane)}});
    }
    if (const auto& ramps = scan.encoding.ramps) {
        if (std::min({ramps->up, ramps->flat, ramps->down}) < 0 ||
            !(areaUntil(*ramps, ramps->delay + ramps->duration) > areaUntil(*ramps, ramps->delay))) {
            throw refusal(
                "its readouts are sampled on the gradient's ramps, and the header's times of those are not valid",
                "Give the trajectory as a file with [[traj]].");
        }
        if (generator != Generator::Cartesian) {
            findings.warn(
                "trajectory-doubtful",
                "The header says that the readouts are sampled on the gradient's ramps; these have even steps.",
                "Give the trajectory as a file with [[traj]].");
        }
    }
    scan.trajectoryColumns = 2;
    scan.generator = nameOf(generator);
    std::string shape;
    switch (generator) {
    case Generator::Spiral:
        shape = spiral(scan, findings);
        break;
    case Generator::Cartesian:
        shape = cartesian(scan, settings.encodedMatrix);
        break;
    default:
        const SpokeForm form = spokeFormOf(scan, generator, settings);
        shape = makesVolume(generator) ? spokesInVolume(scan, generator, settings, form)
                                       : spokes(scan, generator, settings.spokeDegrees, form);
    }
    scan.layout += "; generated trajectory " + scan.generator;
    findings.note("trajectory-generated", text("The trajectory is generated: {}.", shape),
                  generator == Generator::Cartesian ? ""
                                                    : "The file cannot confirm this. If the sequence differs, see "
                                                      "[[spoke-angle]] and [[traj-axes]], or give a file.");
}

} // namespace volute
