// The data model: what readers keep, how readouts are binned, and what a trajectory knows of itself.
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/pipeline/image_loops.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/phantoms.hpp"
#include "tests/support/twix_fixture.hpp"

#include <ismrmrd/dataset.h>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class DataTest : public QObject {
    Q_OBJECT

    const Scratch scratch_;
    Observer observer_;

    Scan opened(const std::string& name, const std::string& settings = "") {
        Findings findings;
        return readScan(scratch_.path(name), options(settings), findings, observer_);
    }

    JobResults resultsOf(const Scan& scan, const Recipe& recipe) {
        Report report;
        return runJob({.recipe = recipe, .scan = scan}, report, observer_);
    }

private slots:
    void axesNumberVolumesInAnyOrder() {
        using enum AxisKind;
        const Axes axes{{Slice, 2}, {Echo, 1}, {Frame, 3}};
        QCOMPARE(axes.volumes(), 6U);
        QCOMPARE(axes.describe(5), "slice 1, echo 0, frame 2");
        QCOMPARE(axes.sizeOf(Coil), 1U);
        std::vector<std::size_t> framesFirst(6);
        for (std::size_t index = 0; index < 6; ++index) {
            framesFirst[index] = axes.volumeFrom(axes.arranged({Frame}), index);
        }
        QCOMPARE(join(framesFirst, " "), "0 2 4 1 3 5");
    }

    void readoutsKeepEveryCounterAndTime() {
        std::vector<Record> records = recordsOf(goldenPhantom(4, 2));
        records[2].phase = 3;
        records[2].repetition = 40'000;
        records[2].set = 5;
        records[2].segment = 6;
        records[2].timeStamp = 3'000'000'000;
        records[2].sinceTrigger = 123;
        writeRecords(scratch_.path("times.h5"), headerFor({64, 64, 1}), records);
        writeFile(scratch_.path("times.dat"), twixMeasurement(TwixVersion::Vb, "", records));
        for (const char* name : {"times.h5", "times.dat"}) {
            const Readout own = opened(name, "traj=golden").readouts.at(2);
            QCOMPARE(text("{} {} {} {} {} {}", own.phase, own.repetition, own.set, own.segment, own.timeStamp,
                          own.physiologyStamps[0]),
                     "3 40000 5 6 3000000000 123");
        }
    }

    void navigatorsAndWaveformsCanBeRead() {
        std::vector<Record> records = recordsOf(goldenPhantom(6, 1));
        records[1].flags = records[4].flags = {23};
        const std::string path = scratch_.path("navigated.h5");
        writeRecords(path, headerFor({64, 64, 1}), records);
        QVERIFY(opened("navigated.h5").readWaveforms().empty());
        ISMRMRD::Waveform breathing(3, 2);
        breathing.head.waveform_id = 2;
        breathing.head.time_stamp = 77;
        breathing.head.sample_time_us = 2500;
        std::iota(breathing.begin_data(), breathing.end_data(), 10);
        ISMRMRD::Dataset(path.c_str(), "dataset", false).appendWaveform(breathing);

        const Scan scan = opened("navigated.h5");
        const Scan navigators = scan.only(ReadoutRole::Navigator);
        QCOMPARE(join(navigators.readouts, " ", &Readout::fileIndex), "1 4");
        Array<Complex> samples(navigators.sampleCount());
        navigators.readSamples(navigators, samples, observer_);
        QVERIFY(sameBits(std::span(samples).last(128), records[4].samples));
        QVERIFY(scan.only(ReadoutRole::Noise).readouts.empty());

        const Waveform wave = scan.readWaveforms().at(0);
        QCOMPARE(text("{} {} {} {}: {}", wave.id, wave.timeStamp, wave.sampleMicroseconds, wave.channels,
                      join(wave.values, " ")),
                 "2 77 2500 2: 10 11 12 13 14 15");
    }

    void axesHaveTheHeadersCoordinates() {
        Scan scan = goldenPhantom(8, 1).scan();
        scan.study.technique.echoMs = {"1", "2.5", "4"};
        for (Readout& readout : scan.readouts) {
            readout.echo = 1 + readout.fileIndex % 2;
            readout.slice = readout.fileIndex / 4;
            readout.pose = {{0, 0, 6.0 * static_cast<double>(readout.slice) - 1}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
        }
        const auto describeAxis = [](const Axis& axis) {
            return text("{} {}", join(axis.coordinates, " "), axis.unit);
        };
        QCOMPARE(join(run(scan).image.axes.arranged(), "; ", describeAxis), "-1 5 mm; 2.5 4 ms");
    }

    void aTrajectoryKnowsItsStructureAndTimes() {
        const auto structureOf = [this](TrajectoryKind kind, std::size_t depth) {
            const Scan scan = simulated({.trajectory = {kind, 32, 32}, .matrix = {16, 16, depth}, .coils = 1});
            return nameOf(resultsOf(scan, {}).prepared->trajectory.structure);
        };
        QCOMPARE(structureOf(TrajectoryKind::Golden, 1), "free");
        QCOMPARE(structureOf(TrajectoryKind::Koosh, 16), "free");
        Array<Point> stars;
        for (const double kz : {-pi, -pi / 2, 0.0, pi / 2}) {
            for (const Point& k : makeTrajectory({TrajectoryKind::Golden, 16, 32}, 16)) {
                stars.push_back({k[0], k[1], kz});
            }
        }
        QCOMPARE(nameOf(resultsOf(acquirePhantom({16, 16, 4}, stars, 32, 1).scan(), {}).prepared->trajectory.structure),
                 "stack");

        Array<Point> lines(256);
        std::ranges::generate(
            lines, [index = std::size_t{0}]() mutable { return (pi / 8) * fromCentre(index++, Extent{16, 16, 1}); });
        Scan scan = acquirePhantom({16, 16, 1}, lines, 16, 1).scan();
        scan.readouts[3].dwellMicroseconds = 4;
        const JobResults results = resultsOf(scan, {});
        QCOMPARE(nameOf(results.prepared->trajectory.structure), "lattice");
        QCOMPARE(results.prepared->trajectory.secondsAt(3 * 16 + 5), 20e-6);
    }

    /// The same spokes see the object and then its negative, so weights of 3 and 1 leave half of it.
    void aBinsWeightsCountInEveryMethod() {
        const Acquired once = standardScan();
        Acquired twice = once;
        twice.points.insert(twice.points.end(), once.points.begin(), once.points.end());
        std::ranges::transform(once.samples, std::back_inserter(twice.samples), std::negate{});
        for (const char* settings : {"", "method=sense lambda=0", "method=sense lambda=0 density=pipe"}) {
            const Recipe recipe = options(text("device=cpu {}", settings));
            const JobResults results = resultsOf(twice.scan(), recipe);
            std::vector<float>& weights =
                std::const_pointer_cast<PreparedScan>(results.prepared)->binning.bins[0].weights;
            weights.assign(once.readouts(), 3);
            weights.resize(2 * once.readouts(), 1);

            Report report;
            Runner runner(report, observer_);
            Backend& backend = *results.backend;
            MemoryPlanner memory(results.prepared->scan, recipe, nullptr, 0, false, backend,
                                 [](const MemoryPlan& /*plan*/) {});
            memory.learnLayout(*results.prepared);
            const Images images = recipe.method->iterates()
                                      ? solveImages(*results.calibrated, recipe, {}, memory, backend, runner)
                                      : gridImages(*results.calibrated, recipe, memory, backend, runner);
            const Array<Complex> object = asymmetricObject();
            VERIFY_BELOW(relativeError(images.image.values,
                                       tabulate(object.size(), [&](std::size_t i) { return object[i] / 2.0F; })),
                         0.02);
        }
    }
};

QTEST_APPLESS_MAIN(DataTest)
#include "data_test.moc"
