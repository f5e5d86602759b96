// Spikes, empty readouts, dead and clipped coils, and holes in k-space.
#include "core/base/random.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/phantoms.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

Acquired cartesian(const Extent& matrix, const std::function<bool(std::size_t)>& takesLine) {
    Array<Point> points;
    for (std::size_t cell = 0; cell < volumeOf(matrix); ++cell) {
        if (const Point k = fromCentre(cell, matrix); takesLine(cell / matrix[0])) {
            points.push_back(
                {2 * pi * k[0] / static_cast<double>(matrix[0]), 2 * pi * k[1] / static_cast<double>(matrix[1]), 0});
        }
    }
    return acquirePhantom(matrix, std::move(points), matrix[0], 4);
}

/// One coil, by the exact sum.
Acquired scanOf(const std::function<double(const Point&)>& object, Acquired pattern) {
    pattern.samples = exactForward(
        tabulate(volumeOf(pattern.matrix), [&](std::size_t i) { return object(fromCentre(i, pattern.matrix)); }),
        pattern.matrix, pattern.points);
    return pattern;
}

Findings findingsOf(const Acquired& acquired) {
    return run(acquired.scan(), options("traj-units=radians")).report.findings;
}

} // namespace

class SignalTest : public QObject {
    Q_OBJECT

    const Acquired clean_ = goldenPhantom(101, 4);
    const Array<Complex> reference_ = run(clean_.scan()).image.values;

    [[nodiscard]] std::span<Complex> coilOf(Acquired& scan, std::size_t coil) const {
        return std::span(scan.samples).subspan(coil * clean_.points.size(), clean_.points.size());
    }

private slots:
    void aSpikeIsLocatedWhereverItFalls() {
        Random random(3);
        const auto below = [&](std::size_t count) {
            return static_cast<std::size_t>(random.uniform() * static_cast<double>(count));
        };
        for (std::size_t trial = 0; trial < 40; ++trial) {
            Acquired spoilt = clean_;
            const std::array<std::size_t, 4> hardSamples{0, 127, 64, 63};
            const std::size_t sample = trial < hardSamples.size() ? hardSamples[trial] : below(128);
            const std::size_t readout = below(101);
            const std::size_t coil = below(4);
            // Ten times the largest signal this far out.
            float envelope = 0;
            for (std::size_t i = 0; i < clean_.points.size(); ++i) {
                const bool beyond = length(clean_.points[i]) > length(clean_.points[sample]) - 0.3;
                envelope = std::max(envelope, beyond ? std::abs(coilOf(spoilt, coil)[i]) : 0);
            }
            spoilt.at(readout, coil, sample) = std::polar(10 * envelope, static_cast<float>(trial));
            QCOMPARE(tallyOf(findingsOf(spoilt), "spike"),
                     QString("1 at readout %1, coil %2, sample %3").arg(readout).arg(coil).arg(sample));
        }
    }

    void droppingSpikesRestoresTheImageHoweverLargeTheyAre() {
        for (const float height : {30.0F, 1e30F}) {
            Acquired spoilt = clean_;
            for (const std::size_t sample : {22, 23, 24}) {
                spoilt.at(40, 1, sample) = spoilt.at(40, 3, sample) = height;
            }
            VERIFY_BELOW(0.1, relativeError(run(spoilt.scan()).image.values, reference_));
            const Result result = run(spoilt.scan(), options("spikes=drop"));
            QCOMPARE(warningsOf(result.report.findings), "spike");
            QCOMPARE(tallyOf(result.report.findings, "spike"), "6 at readout 40, coil 1, sample 22");
            VERIFY_BELOW(relativeError(result.image.values, reference_), 0.005);
        }
    }

    void aSpikeThatDrownsInTheNoiseIsOnlyANote() {
        constexpr float deviation = 0.01F;
        Acquired noisy = standardScan(4);
        std::ranges::transform(noisy.samples, noise(noisy.samples.size(), 5), noisy.samples.begin(),
                               [&](Complex signal, Complex random) { return signal + deviation * random; });
        for (const auto& [height, warnings] : {std::pair(12.0F, ""), {100, "spike"}}) {
            noisy.at(40, 1, 5) = height * deviation;
            QCOMPARE(tallyOf(findingsOf(noisy), "spike"), "1 at readout 40, coil 1, sample 5");
            QCOMPARE(warningsOf(findingsOf(noisy)), warnings);
        }
    }

    void sharpPeaksOfTheObjectRaiseNoAlarm() {
        const std::array<std::function<double(const Point&)>, 5> objects{
            [](const Point& at) { return at == Point{5, -9, 0} ? 1 : 0; },
            [](const Point& at) { return std::abs(at[0]) < 30 && std::abs(at[1]) < 20 ? 1 : 0; },
            [](const Point& at) { return length(at) < 30 ? 1 + std::cos(1.3 * at[0] + 0.4 * at[1]) : 0; },
            [](const Point& at) { return at[0] == 3 && std::abs(at[1]) < 25 ? 1 : 0; },
            [](const Point& at) { return length(at) < 16 ? 1 : 0; }};
        const Acquired spiral =
            acquirePhantom({64, 64, 1}, makeTrajectory({TrajectoryKind::Spiral, 16, 400}, 64), 400, 1);
        for (const Acquired& pattern :
             {goldenPhantom(21, 1), spiral, cartesian({64, 64, 1}, [](std::size_t) { return true; })}) {
            for (const auto& object : objects) {
                QCOMPARE(warningsOf(findingsOf(scanOf(object, pattern))).remove("undersampled"), "");
            }
        }
    }

    void noiseAndUndersamplingRaiseNoOtherAlarm() {
        using enum TrajectoryKind;
        for (const TrajectoryDesign& design : {TrajectoryDesign{Golden, 5},
                                               {Golden, 22},
                                               {Radial, 8},
                                               {Spiral, 3},
                                               {Spiral},
                                               {Koosh, 60},
                                               {Koosh, 900}}) {
            for (const double noise : {0.0, 0.02, 3.0}) {
                const Extent matrix = design.kind == Koosh ? Extent{32, 32, 32} : Extent{96, 96, 1};
                const Findings findings = run(simulated({design, matrix, {240, 240, 240}, 8, noise})).report.findings;
                QVERIFY2(warningsOf(findings).remove("undersampled").isEmpty(),
                         qPrintable(QString("%1 readouts, noise %2: ").arg(design.readouts).arg(noise) +
                                    warningsOf(findings) + messageOf(findings, "model-mismatch")));
            }
        }
        QCOMPARE(warningsOf(findingsOf(cartesian({64, 64, 1}, [](std::size_t line) { return line >= 24; }))), "");
        QCOMPARE(warningsOf(findingsOf(
                     cartesian({64, 64, 1}, [](std::size_t line) { return line % 6 == 2 || line / 8 == 4; }))),
                 "undersampled");
    }

    void aSilentOrNoisyCoilIsLeftOutOfEveryMethod() {
        Acquired without = clean_;
        without.samples.resize(3 * clean_.points.size());
        for (const float level : {0.0F, 0.01F, 50.0F}) {
            Acquired spoilt = clean_;
            std::ranges::transform(noise(clean_.points.size(), 5), coilOf(spoilt, 3).begin(),
                                   [&](Complex value) { return level * value; });
            for (const char* settings : {"", "method=sense"}) {
                const Result result = run(spoilt.scan(), options(settings));
                QCOMPARE(warningsOf(result.report.findings), "dead-coil");
                QCOMPARE(tallyOf(result.report.findings, "dead-coil"), "1 at readout 0, coil 3, sample 0");
                QVERIFY(sameBits(result.image.values, run(without.scan(), options(settings)).image.values));
            }
        }
    }

    void aCopiedCoilIsNamedInGriddingToo() {
        Acquired spoilt = clean_;
        std::ranges::copy(coilOf(spoilt, 0), coilOf(spoilt, 2).begin());
        QCOMPARE(tallyOf(findingsOf(spoilt), "duplicate-coil"), "1 at coil 2");
    }

    void clippedPartsAndMagnitudesAreCounted() {
        for (const bool byMagnitude : {false, true}) {
            for (const float share : {0.1F, 0.7F}) {
                Acquired spoilt = clean_;
                const auto sizeOf = [&](Complex value) {
                    return byMagnitude ? std::abs(value) : std::max(std::abs(value.real()), std::abs(value.imag()));
                };
                const std::span<Complex> coil = coilOf(spoilt, 1);
                const float rail = share * sizeOf(std::ranges::max(coil, {}, sizeOf));
                const auto isOver = [&](Complex value) { return sizeOf(value) > rail; };
                const auto expected = QString("%1 at readout 0, coil 1, sample %2")
                                          .arg(std::ranges::count_if(coil, isOver))
                                          .arg(std::ranges::find_if(coil, isOver) - coil.begin());
                for (Complex& value : coil) {
                    value = byMagnitude
                                ? value * std::min(1.0F, rail / std::abs(value))
                                : Complex(std::clamp(value.real(), -rail, rail), std::clamp(value.imag(), -rail, rail));
                }
                QCOMPARE(tallyOf(findingsOf(spoilt), "clipped-coil"), expected);
            }
        }
    }

    void anImageThatIsTooFaintForSinglePrecisionIsNamed() {
        const auto withSecondHalfTimes = [&](float factor) {
            Acquired uneven = goldenPhantom(202, 4);
            for (std::size_t coil = 0; coil < 4; ++coil) {
                std::ranges::for_each(std::span(&uneven.at(101, coil, 0), std::size_t{101} * 128),
                                      [=](Complex& value) { value *= factor; });
            }
            Scan scan = uneven.scan();
            std::ranges::for_each(std::span(scan.readouts).subspan(101), [](Readout& readout) { readout.slice = 1; });
            return run(scan).report.findings;
        };
        QCOMPARE(warningsOf(withSecondHalfTimes(1e-10F)), "");
        VERIFY_CONTAINS(messageOf(withSecondHalfTimes(1e-20F), "faint-image"), "In 1 image, first slice 1,");
        VERIFY_CONTAINS(messageOf(withSecondHalfTimes(1e20F), "faint-image"), "In 1 image, first slice 0,");
    }

    void anEmptyReadoutIsAsIfItWereNotInTheFile() {
        Acquired spoilt = clean_;
        for (std::size_t coil = 0; coil < 4; ++coil) {
            std::fill_n(&spoilt.at(17, coil, 0), 128, 0);
        }
        std::fill_n(&spoilt.at(9, 2, 0), 128, 0);
        const Result result = run(spoilt.scan());
        QCOMPARE(warningsOf(result.report.findings), "empty-readout");
        QCOMPARE(tallyOf(result.report.findings, "empty-readout"), "2 at readout 9, coil 2, sample 0");
        Scan fewer = clean_.scan();
        trimReadouts(
            fewer, [](const Readout& readout) { return readout.fileIndex == 9 || readout.fileIndex == 17 ? 0 : 128; });
        QVERIFY(sameBits(result.image.values, run(fewer).image.values));

        std::fill_n(&spoilt.at(70, 2, 0), 30 * 128, 0);
        QCOMPARE(tallyOf(findingsOf(spoilt), "dead-coil"), "1 at readout 9, coil 2, sample 0");
    }

    void holesAreFoundWithTheirNearestSample() {
        Scan wedge = standardScan().scan();
        trimReadouts(wedge,
                     [](const Readout& readout) { return readout.fileIndex > 40 && readout.fileIndex < 55 ? 0 : 128; });
        const Findings findings = run(wedge).report.findings;
        QCOMPARE(warningsOf(findings), "coverage-gap");
        const std::size_t nearest = findings.find("coverage-gap")->first.readout.value_or(0);
        QVERIFY(nearest == 40 || nearest == 55);

        for (const auto& [inner, outer] : {std::pair(0.0, 0.3), std::pair(1.0, 2.0)}) {
            Acquired ring = standardScan();
            std::ranges::replace_if(
                ring.points, [=](const Point& k) { return length(k) >= inner && length(k) < outer; }, Point{qQNaN()});
            VERIFY_CONTAINS(warningsOf(findingsOf(ring)), "non-finite-coordinate coverage-gap");
        }
        QCOMPARE(
            warningsOf(findingsOf(cartesian({64, 64, 1}, [](std::size_t line) { return line < 40 || line > 50; }))),
            "coverage-gap");
    }

    void eachSimulatedFaultGivesItsFinding() {
        using enum Fault;
        for (const auto& [fault, codes] : {std::pair(OutOfRange, "out-of-range"),
                                           {NanSample, "non-finite-sample"},
                                           {WrongUnits, "units-guessed out-of-range"},
                                           {Spike, "spike"},
                                           {DeadCoil, "dead-coil"},
                                           {ClippedCoil, "clipped-coil"},
                                           {EmptyReadout, "empty-readout"},
                                           {Gap, "coverage-gap"}}) {
            for (const TrajectoryKind kind : {TrajectoryKind::Radial, TrajectoryKind::Spiral, TrajectoryKind::Koosh}) {
                const Extent matrix = kind == TrajectoryKind::Koosh ? Extent{32, 32, 32} : Extent{64, 64, 1};
                // A spiral has no sector, and so short a spoke ends over 3% inside the range.
                if (kind == TrajectoryKind::Spiral ? fault != Gap
                                                   : kind == TrajectoryKind::Radial || fault != OutOfRange) {
                    const Scan scan = simulated({{kind, kind == TrajectoryKind::Koosh ? 6000U : 0U},
                                                 matrix,
                                                 {240, 240, 240},
                                                 4,
                                                 0.01,
                                                 1,
                                                 Units::CyclesPerPixel,
                                                 {fault}});
                    QCOMPARE(warningsOf(run(scan).report.findings).remove(" undersampled"), codes);
                }
            }
        }
        QCOMPARE(warningsOf(run(simulated({.faults = {WrongUnits}}), options("traj-units=radians")).report.findings),
                 "");
    }

    void everyMethodFollowsTheDatasScale() {
        const Acquired small = goldenPhantom(24, 4);
        for (const char* settings :
             {"density=pipe shading=correct", "method=sense delays=refine", "method=wavelet maps=joint",
              "method=temporal-tv readouts-per-frame=12 virtual-coils=3"}) {
            const Array<Complex> expected = run(small.scan(), options(settings)).image.values;
            for (const float factor : {1e-30F, 1e30F}) {
                Acquired scaled = small;
                std::ranges::for_each(scaled.samples, [&](Complex& value) { value *= factor; });
                Result result = run(scaled.scan(), options(settings));
                std::ranges::for_each(result.image.values, [&](Complex& value) { value /= factor; });
                VERIFY_BELOW(relativeError(result.image.values, expected), 2e-3);
            }
        }
    }
};

QTEST_APPLESS_MAIN(SignalTest)
#include "signal_test.moc"
