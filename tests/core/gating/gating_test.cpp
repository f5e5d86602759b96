// Signals and bins, against the rhythms that the phantom was given.
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/life.hpp"

#include <fstream>

using namespace volute;
using namespace volute::test;

namespace {

constexpr std::size_t readouts = 3000;
const Life alive{.beats = true, .breathes = true, .repetitionMs = 6};

/// The offset and the scatter of the phases that were kept, in beats.
std::pair<double, double> phaseError(const Gating& gating, const Lifetime& truth) {
    std::complex<double> sum;
    double count = 0;
    for (std::size_t index = 0; const float phase : gating.heart.value_or(GatingSignal()).values) {
        const double error = phase - truth.heartPhaseAt(index++);
        sum += std::isnan(phase) ? 0 : std::polar(1.0, 2 * pi * error);
        count += std::isnan(phase) ? 0 : 1;
    }
    return {std::abs(std::arg(sum)) / (2 * pi), std::sqrt(2 - 2 * std::abs(sum) / count) / (2 * pi)};
}

double breathCorrelation(const Gating& gating, const Lifetime& truth) {
    const std::vector<float> found = gating.breathing.value_or(GatingSignal()).values;
    gating::Curve wanted(found.size());
    std::ranges::generate(wanted, [&, index = std::size_t{0}]() mutable { return truth.at(index++).breath; });
    return gating::productsOf({gating::standardised({found.begin(), found.end()})}, {gating::standardised(wanted)})(0,
                                                                                                                    0)
        .real();
}

} // namespace

class GatingTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    Scan scan_ = simulated(livingPhantom(alive, readouts));
    Lifetime truth_{alive, readouts, 1};

    std::string table(const std::vector<std::size_t>& shape,
                      const std::function<double(const std::vector<std::size_t>&)>& valueAt) {
        writeNpyArray(scratch_.path("table.npy"), {shape, false, valueAt}, "<f8", false);
        return scratch_.path("table.npy");
    }

private slots:
    void theCentreShowsBothRhythms_data() {
        QTest::addColumn<TrajectoryKind>("kind");
        QTest::addColumn<double>("stepMs");
        QTest::newRow("spokes") << TrajectoryKind::Golden << 6.0;
        QTest::newRow("slow spiral") << TrajectoryKind::Spiral << 25.0;
        QTest::newRow("3D") << TrajectoryKind::Koosh << 5.0;
    }
    void theCentreShowsBothRhythms() {
        QFETCH(const TrajectoryKind, kind);
        QFETCH(const double, stepMs);
        const std::size_t count = kind == TrajectoryKind::Spiral ? 800 : readouts;
        Simulation simulation = livingPhantom({.beats = true, .breathes = true, .repetitionMs = stepMs}, count, 24);
        simulation.trajectory = {kind, count};
        simulation.matrix[2] = kind == TrajectoryKind::Koosh ? 24 : 1;
        simulation.seed = 5;
        const Whole job(simulated(simulation), "gating=heart=4,breathing=2 check=off");
        const Lifetime truth(simulation.life, count, simulation.seed);
        QCOMPARE(warningsOf(job.report.findings), "");
        VERIFY_BELOW(phaseError(job.gating(), truth).first, 0.06);
        VERIFY_BELOW(phaseError(job.gating(), truth).second, 0.02);
        VERIFY_BELOW(0.97, breathCorrelation(job.gating(), truth));
    }

    void aStillScanHasNoSignal() {
        const Scan still = simulated(livingPhantom({.repetitionMs = 6}, readouts));
        QCOMPARE(warningsOf(Whole(still, "gating=heart=2").report.findings), "gating-doubtful");
        QCOMPARE(warningsOf(Whole(still, "gating=breathing=2").report.findings), "gating-doubtful");
        VERIFY_CONTAINS(refusalOf([] { Whole(standardScan().scan(), "gating=heart=2"); }), "--repetition-time");
        VERIFY_CONTAINS(refusalOf([&] { Whole(still, "gating=heart=2,from=monitor"); }), "no such signal");
    }

    void aSmallAnimalNeedsOnlyItsPulse() {
        const Whole job(scan_, "gating=heart=4,breathing=2,pulse=400 repetition-time=1");
        VERIFY_BELOW(phaseError(job.gating(), truth_).second, 0.02);
        VERIFY_BELOW(std::abs(job.gating().heart.value_or(GatingSignal()).perMinute - 420), 15);
    }

    void aSmallAnimalsBreathingIsNoHeartbeat() {
        QCOMPARE(warningsOf(Whole(scan_, "gating=heart=4 repetition-time=1 check=off").report.findings),
                 "gating-doubtful");
    }

    void setsThatFollowEachOtherHaveSignalsOfTheirOwn() {
        Scan scan = scan_;
        std::ranges::for_each(scan.readouts,
                              [](Readout& readout) { readout.set = readout.fileIndex < readouts / 2 ? 0 : 1; });
        const Whole job(scan, "gating=heart=4 check=off");
        QCOMPARE(job.image().volumes(), 8U);
        VERIFY_BELOW(phaseError(job.gating(), truth_).second, 0.03);
    }

    void stampsThatContradictTheHeaderAreDoubted() {
        Scan scan = scan_;
        scan.study.technique.repetitionMs = "2.4";
        QCOMPARE(warningsOf(Whole(scan, "gating=heart=2 check=off").report.findings), "times-doubtful");
    }

    void stampsServeFirstAndIrregularBeatsAreLeftOut() {
        Scan scan = scan_;
        // Beats of 140 readouts, of which the fourth comes after 80.
        for (Readout& readout : scan.readouts) {
            const std::size_t place =
                readout.fileIndex < 500 ? readout.fileIndex % 140 : (readout.fileIndex - 500) % 140;
            readout.physiologyStamps[0] = static_cast<std::uint32_t>(std::lround(2.4 * static_cast<double>(place)));
        }
        const Gating gating = Whole(scan, "gating=heart=7 check=off").gating();
        QCOMPARE(gating.irregularBeats, 1U);
        QVERIFY(gating.states.shares[421].empty() && gating.states.shares[499].empty());
        QCOMPARE(gating.states.shares[500 + 140 + 50].at(0).state, 2U);
        QCOMPARE(gating.heart.value_or(GatingSignal()).source, "the ECG's stamps");
    }

    void waveformsServeToo() {
        Scan scan = scan_;
        scan.readWaveforms = [this] {
            Waveform ecg{0, scan_.readouts[0].timeStamp, 6000, 1};
            Waveform belt{2, ecg.timeStamp, 6000, 1};
            for (std::size_t i = 0; i < readouts; ++i) {
                const double beat = std::remainder(truth_.heartPhaseAt(i), 1);
                // An R wave, and a slow T wave that is half as high.
                ecg.values.push_back(static_cast<std::uint32_t>(1000 + 800 * std::exp(-8000 * beat * beat) +
                                                                400 * std::exp(-200 * std::pow(beat - 0.3, 2))));
                belt.values.push_back(static_cast<std::uint32_t>(100 + 900 * truth_.at(i).breath));
            }
            return std::vector{ecg, belt};
        };
        const Whole job(scan, "gating=heart=4,breathing=2,from=monitor");
        VERIFY_BELOW(phaseError(job.gating(), truth_).first + phaseError(job.gating(), truth_).second, 0.03);
        VERIFY_BELOW(0.98, breathCorrelation(job.gating(), truth_));
    }

    void oneBinIsTheExhaledImage() {
        const Life breathing{.breathes = true, .repetitionMs = 20};
        const Scan scan = simulated(livingPhantom(breathing, 900, 48));
        const Image still = Whole(simulated(livingPhantom({}, 900, 48)), "").image();
        const auto errorOf = [&](const char* settings) {
            return magnitudeError(Whole(scan, settings).image().values, still.values);
        };
        VERIFY_BELOW(errorOf("gating=breathing=1"), errorOf("") / 3);
        VERIFY_BELOW(errorOf("gating=breathing=1,soft"), errorOf("") / 2);
        VERIFY_BELOW(errorOf(""), errorOf("gating=breathing=1,invert"));
    }

    void binsLieBetweenTheEdgesThatAreGiven() {
        const Whole moved(scan_, "gating=heart=1,breathing=2,beat=0.9:0.2,depths=0.1:0.3:0.9");
        const Gating gating = moved.results.prepared->gating.value_or(Gating());
        const std::vector<float> phases = gating.heart.value_or(GatingSignal()).values;
        const std::vector<float> depths = gating.breathing.value_or(GatingSignal()).values;
        for (std::size_t index = 0; index < readouts; ++index) {
            const double rank = (static_cast<double>(std::ranges::count_if(
                                     depths, [&](float depth) { return depth < depths[index]; })) +
                                 0.5) /
                                readouts;
            const bool isTaken = (phases[index] >= 0.9 || phases[index] < 0.2) && rank > 0.1 && rank < 0.9;
            QCOMPARE(gating.states.shares[index].size(), isTaken ? 1 : 0);
            QVERIFY(!isTaken || gating.states.shares[index][0].state == (rank > 0.3 ? 1U : 0U));
        }
        for (const char* wrong : {"heart=4,beat=0.1:0.5", "heart=1,beat=0.1", "breathing=2,depths=0:1",
                                  "breathing=1,depths=0.5:0.2", "breathing=2,beat=0.1"}) {
            VERIFY_CONTAINS(refusalOf([&] { options(std::string("gating=") + wrong); }), "does not fit");
        }
    }

    void savedBinsGiveTheSameImage() {
        for (const char* gating : {"heart=5,breathing=2", "breathing=3,soft", "heart=1"}) {
            const Whole first(scan_, text("gating={}", gating), {Saved::Bins});
            Outputs outputs(Overwrite::Yes);
            stageSaved(Saved::Bins, scratch_.path("bins.npy"), first.results.saved.at(Saved::Bins), outputs);
            outputs.commit();
            const Whole again(scan_, "bins=" + scratch_.path("bins.npy"));
            QVERIFY(again.image().values == first.image().values);
            QCOMPARE(again.image().axes.expanded().describeSizes(), first.image().axes.expanded().describeSizes());
        }
    }

    void ownBinsMayCountFromOneOrBeRefused() {
        const Whole job(scan_, "bins=" + table({readouts}, [](const auto& i) { return 1 + i[0] % 3; }));
        QCOMPARE(job.binning().bins.size(), 3U);
        QCOMPARE(job.binning().bins[1].readouts[1], 4U);
        const auto refusalWith = [&](const std::string& settings) {
            return refusalOf([&] { Whole(scan_, settings); });
        };
        VERIFY_CONTAINS(refusalWith("bins=" + table({readouts - 1}, [](const auto&) { return 0; })), "3000 rows");
        VERIFY_CONTAINS(refusalWith("bins=" + table({readouts}, [](const auto&) { return 0.5; })), "--readout-weights");
        VERIFY_CONTAINS(refusalWith("gating=heart=2 bins=" + table({readouts}, [](const auto& i) { return i[0] % 3; })),
                        "at most 2");
        VERIFY_CONTAINS(refusalWith("readout-weights=" + table({readouts}, [](const auto&) { return -1; })),
                        "negative");
    }

    void titlesSayWhichBinsAreWhich() {
        std::ofstream file(scratch_.path("bins.csv"));
        file << "breathing,heart\n";
        for (std::size_t readout = 0; readout < readouts; ++readout) {
            file << readout % 2 << ',' << readout % 3 << '\n';
        }
        file.close();
        QCOMPARE(Whole(scan_, "bins=" + scratch_.path("bins.csv")).image().axes.expanded().sizeOf(AxisKind::Heart), 3U);
    }

    void aWeightOfZeroLeavesAReadoutOut() {
        const std::string weights = table({readouts}, [](const auto& i) { return i[0] < 500 ? 7 : 0; });
        VERIFY_BELOW(magnitudeError(Whole(scan_, "readout-weights=" + weights).image().values,
                                    Whole(scan_, "readouts=0:500").image().values),
                     1e-5);
    }

    void windowsSlide() {
        const Whole job(scan_, "readouts=0:100 readouts-per-frame=40 frame-step=25");
        QCOMPARE(job.binning().bins.size(), 3U);
        QCOMPARE(job.binning().bins[2].readouts.front(), 50U);
        QCOMPARE(job.binning().bins[2].readouts.back(), 89U);
        VERIFY_BELOW(std::abs(job.image().frameSeconds().value_or(0) - 0.15), 0.003);
    }

    void aStackKeepsItsSweepsTogether() {
        constexpr Extent matrix{16, 16, 4};
        const Lifetime life({.breathes = true, .repetitionMs = 50}, 400, 3);
        const Phantom phantom(3, 4);
        Acquired stack{matrix, 32, Array<Point>(std::size_t{400} * 4 * 32), 3};
        stack.samples.resize(4 * stack.points.size());
        std::vector<std::complex<double>> coils(4);
        // As an array with the partitions slowest, which is not the order of time.
        for (std::size_t i = 0; i < stack.points.size(); ++i) {
            const auto [sample, spoke, partition] = placeIn({32, 400, 4}, i);
            Point& k = stack.points[i] = designedPoint({TrajectoryKind::Golden, 400, 32}, 16,
                                                       static_cast<double>(spoke), static_cast<double>(sample));
            k[2] = fromCentre(partition, 4) * pi / 2;
            phantom.spectrum(k * Point{8 / pi, 8 / pi, 2 / pi}, coils, life.at(spoke));
            for (std::size_t coil = 0; coil < 4; ++coil) {
                stack.samples[coil * stack.points.size() + i] = Complex(coils[coil]);
            }
        }
        const Whole job(stack.scan(), "gating=breathing=3,soft repetition-time=12.5 method=temporal-tv iterations=2");
        VERIFY_BELOW(0.97,
                     breathCorrelation(
                         {.breathing = GatingSignal{.values =
                                                        [&] {
                                                            const std::vector<float> all =
                                                                job.gating().breathing.value_or(GatingSignal()).values;
                                                            return std::vector(all.begin(), all.begin() + 400);
                                                        }()}},
                         life));
        QVERIFY(job.report.findings.find("stack-split") != nullptr);
    }

    void aCineFollowsTheBeatOnAnyThreads() {
        const Life beating{.beats = true, .hasEcg = true, .repetitionMs = 30};
        const Scan scan = simulated(livingPhantom(beating, 200, 48));
        const Whole job(scan, "gating=heart=10 method=temporal-tv threads=1");
        Array<float> wanted;
        for (int phase = 0; phase < 10; ++phase) {
            std::ranges::copy(
                Phantom(2, 4).picture({48, 48, 1}, {.contraction = Lifetime::contractionAt((phase + 0.5) / 10)}),
                std::back_inserter(wanted));
        }
        VERIFY_BELOW(magnitudeError(job.image().values, wanted),
                     0.6 * magnitudeError(Whole(scan, "gating=heart=10 method=sense").image().values, wanted));
        // The part of the true change from end-diastole to systole that the cine shows.
        constexpr std::size_t voxels = std::size_t{48} * 48;
        double shown = 0;
        double whole = 0;
        for (std::size_t voxel = 0; voxel < voxels; ++voxel) {
            const double change = wanted[3 * voxels + voxel] - wanted[9 * voxels + voxel];
            shown += change * (std::abs(job.image().values[3 * voxels + voxel]) -
                               std::abs(job.image().values[9 * voxels + voxel]));
            whole += change * change;
        }
        VERIFY_BELOW(std::abs(shown / whole - 1), 0.055);
        QCOMPARE(warningsOf(job.report.findings), "");
        QVERIFY(Whole(scan, "gating=heart=10 method=temporal-tv threads=2").image().values == job.image().values);
        VERIFY_BELOW(std::abs(job.image().frameSeconds().value_or(0) - 0.0857), 0.004);
    }

    void countersMakeAxesThatStopAtSets() {
        Scan scan = standardScan().scan();
        scan.readouts.resize(12);
        for (Readout& readout : scan.readouts) {
            const Extent place = placeIn({3, 2, 2}, readout.fileIndex);
            readout.phase = place[0];
            readout.repetition = static_cast<std::uint16_t>(place[1]);
            readout.set = static_cast<std::uint16_t>(place[2]);
            readout.physiologyStamps[0] = static_cast<std::uint32_t>(10 + 100 * place[0]);
        }
        Findings findings;
        const std::vector<TimeAxis> times = binByCounters(scan, findings).axes.back().times;
        QCOMPARE(times.size(), 2U);
        QCOMPARE(times[0].next, (std::vector<std::uint32_t>{1, 2, 0, 4, 5, 3, 7, 8, 6, 10, 11, 9}));
        QCOMPARE(times[1].next, (std::vector<std::uint32_t>{3, 4, 5, 3, 4, 5, 9, 10, 11, 9, 10, 11}));
    }

    void aPenaltyNeedsItsAxis() {
        VERIFY_CONTAINS(refusalOf([&] { Whole(scan_, "gating=heart=3 method=temporal-tv penalties=breathing=1"); }),
                        "only heart (3)");
    }
};

QTEST_APPLESS_MAIN(GatingTest)
#include "gating_test.moc"
