// The iterative methods, from a scan to its image.
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faulty_backend.hpp"
#include "tests/support/phantoms.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

class Watcher final : public Observer {
public:
    std::size_t finishAt = 0;
    std::size_t cancelAt = 0;
    std::vector<double> residuals;
    Array<Complex> last;

    void iterated(const Iterate& iterate) override {
        residuals.push_back(iterate.residual);
        last = iterate.values();
    }
    bool takeFinishRequest() override { return residuals.size() == finishAt; }
    [[nodiscard]] bool stopRequested() const override { return cancelAt > 0 && residuals.size() >= cancelAt; }

    Result watch(const Scan& scan, const std::string& settings) {
        Result result;
        result.image = reconstruct(scan, options(settings), makeCpuBackend(2), result.report, *this);
        return result;
    }
};

} // namespace

class MethodsTest : public QObject {
    Q_OBJECT

    Acquired sparse_ = goldenPhantom(21);

private slots:
    void defaultsClearTheStreaks_data() {
        QTest::addColumn<QString>("settings");
        QTest::addColumn<double>("most");
        QTest::newRow("sense") << "method=sense" << 0.12;
        QTest::newRow("wavelet") << "method=wavelet" << 0.08;
        QTest::newRow("tv") << "method=tv" << 0.08;
        QTest::newRow("joint maps") << "method=wavelet maps=joint" << 0.08;
        QTest::newRow("the gridding's weights") << "method=tv density=analytic" << 0.1;
    }

    void defaultsClearTheStreaks() {
        const QFETCH(QString, settings);
        const QFETCH(double, most);
        const Result result = run(sparse_.scan(), options(settings.toStdString() + " threads=1"));
        QCOMPARE(warningsOf(result.report.findings), "");
        VERIFY_BELOW(phantomError(result.image), most);
        VERIFY_BELOW(phantomError(result.image), 0.5 * phantomError(run(sparse_.scan()).image));
        Recipe resolved = result.report.recipe;
        resolved.threads = 7;
        QVERIFY(sameBits(run(sparse_.scan(), resolved).image.values, result.image.values));
    }

    void lambdaFollowsTheNoiseAndNotTheScale() {
        const Result plain = run(sparse_.scan(), options("method=wavelet"));
        for (const float scale : {1e-30F, 3e30F}) {
            Acquired scaled = sparse_;
            std::ranges::for_each(scaled.samples, [&](Complex& value) { value *= scale; });
            Result result = run(scaled.scan(), options("method=wavelet"));
            QCOMPARE(result.report.recipe.lambda, plain.report.recipe.lambda);
            std::ranges::for_each(result.image.values, [&](Complex& value) { value /= scale; });
            VERIFY_BELOW(relativeError(result.image.values, plain.image.values), 2e-3);
        }
        const Scan noisy = goldenPhantom(21, 8, 0.08).scan();
        const Result adapted = run(noisy, options("method=wavelet"));
        const double lambda = plain.report.recipe.lambda.value_or(0);
        VERIFY_BELOW(5 * lambda, adapted.report.recipe.lambda.value_or(0));
        VERIFY_BELOW(phantomError(adapted.image),
                     0.8 * phantomError(run(noisy, options(text("method=wavelet lambda={}", lambda))).image));
    }

    void intensitySurvivesAnotherMatrixOrFieldOfView() {
        const Scan scan = goldenPhantom(60).scan();
        for (const char* settings : {"matrix=48x48", "matrix=95x95", "matrix=32x33 fov=100x103.125",
                                     "matrix=80x80 fov=250", "matrix=80x80 fov=250 density=analytic"}) {
            const Image gridded = run(scan, options(settings)).image;
            const Image solved = run(scan, options(text("method=sense {}", settings))).image;
            const auto middle = [](const Image& image) {
                Array<Complex> sizes(image.values.size());
                std::ranges::transform(image.values, sizes.begin(), [](Complex value) { return std::abs(value); });
                return meanWithin(sizes, image.matrix, 12);
            };
            VERIFY_BELOW(std::abs(middle(solved) / middle(gridded) - 1), 0.02);
            VERIFY_BELOW(magnitudeError(solved.values, gridded.values), 0.25);
        }
    }

    void oneOrTwoCoilsAreEnough() {
        for (const std::size_t coils : {1, 2}) {
            VERIFY_BELOW(phantomError(run(goldenPhantom(40, coils).scan(), options("method=tv")).image, coils), 0.08);
        }
    }

    void aVolumeIsSolvedWhole() {
        const Scan scan = simulated({.trajectory = {TrajectoryKind::Koosh, 500, 24},
                                     .matrix = {24, 24, 24},
                                     .fovMm = {240, 240, 240},
                                     .noise = 0.01});
        const double gridded = phantomError(run(scan).image);
        for (const char* settings : {"method=sense", "method=wavelet maps=joint", "method=tv"}) {
            VERIFY_BELOW(phantomError(run(scan, options(settings)).image), 0.85 * gridded);
        }
    }

    void aStackIsSplitIntoSlicesUnlessAPartitionIsMissing() {
        const Extent matrix{32, 32, 9};
        const Image full = run(stackOfStars(matrix, 80, 9).scan()).image;
        const Result split = run(stackOfStars(matrix, 16, 9).scan(), options("method=tv"));
        QVERIFY(split.report.findings.find("stack-split") != nullptr);
        QCOMPARE(split.report.solver.value_or(Report::SolverSummary{}).solves, 9U);
        VERIFY_BELOW(magnitudeError(split.image.values, full.values), 0.12);
        const Result whole = run(stackOfStars(matrix, 16, 8).scan(), options("method=tv"));
        QVERIFY(whole.report.findings.find("stack-split") == nullptr);
        VERIFY_BELOW(magnitudeError(whole.image.values, full.values), 0.2);
        const Image frames =
            run(stackOfStars(matrix, 21, 9).scan(), options("method=temporal-tv readouts-per-frame=10")).image;
        QCOMPARE(frames.axes.sizeOf(AxisKind::Frame), 2U);
        VERIFY_BELOW(magnitudeError(frames.volume(1), full.values), 0.12);
    }

    void slicesAndEchoesKeepTheirPlacesAndTheirPhases() {
        Acquired acquired = goldenPhantom(std::size_t{4} * 30);
        const std::array<Complex, 4> factors{{{1, 0}, {3, 0}, {0, 0.5}, {-1.5, 0}}};
        for (std::size_t i = 0; i < acquired.samples.size(); ++i) {
            acquired.samples[i] *= factors[i % acquired.points.size() / 128 / 30];
        }
        Scan scan = acquired.scan();
        for (Readout& readout : scan.readouts) {
            readout.slice = readout.fileIndex / 30 % 2;
            readout.echo = readout.fileIndex / 60;
        }
        const Image image = run(scan, options("method=tv")).image;
        for (std::size_t volume = 1; volume < 4; ++volume) {
            Array<Complex> wanted(image.volume(0).begin(), image.volume(0).end());
            std::ranges::for_each(wanted, [&](Complex& value) { value *= factors[volume]; });
            VERIFY_BELOW(relativeError(image.volume(volume), wanted), 0.08);
        }
    }

    void temporalTvBeatsTvFrameByFrame() {
        const Scan scan = simulated({.trajectory = {TrajectoryKind::Golden, 83, 128},
                                     .matrix = {64, 64, 1},
                                     .noise = 0.02,
                                     .life = {.dynamic = true}});
        Array<float> truth;
        for (int frame = 0; frame < 10; ++frame) {
            std::ranges::copy(Phantom(2, 8).picture({64, 64, 1}, {(8 * frame + 4) / 83.0}), std::back_inserter(truth));
        }
        const Result temporal = run(scan, options("method=temporal-tv readouts-per-frame=8"));
        VERIFY_CONTAINS(messageOf(temporal.report.findings, "frames-regrouped"), "10 frames of 8; the last 3");
        const double error = magnitudeError(temporal.image.values, truth);
        VERIFY_BELOW(error,
                     0.7 * magnitudeError(run(scan, options("method=tv readouts-per-frame=8")).image.values, truth));
        // The bolus peaks in the fourth frame, in the part round this voxel.
        const std::size_t voxel = 30 * 64 + 26;
        for (const std::size_t frame : {0, 3, 9}) {
            VERIFY_BELOW(std::abs(std::abs(temporal.image.volume(frame)[voxel]) - truth[frame * 4096 + voxel]), 0.1);
        }
        VERIFY_CONTAINS(refusalOf([&] { run(scan, options("method=temporal-tv")); }), "--readouts-per-frame");
        VERIFY_CONTAINS(refusalOf([&] { run(scan, options("readouts-per-frame=84")); }), "only 83 readouts");
    }

    /// A start from shared views smears the bright frame over its neighbours, and the solver has to undo that.
    void temporalTvKeepsASuddenChangeInItsFrame() {
        constexpr std::size_t spokes = 21;
        Acquired flash = goldenPhantom(6 * spokes);
        for (std::size_t coil = 0; coil < flash.coils(); ++coil) {
            std::ranges::for_each(std::span(&flash.at(3 * spokes, coil, 0), spokes * flash.samplesPerReadout),
                                  [](Complex& value) { value *= 10; });
        }
        const Result result = run(flash.scan(), options("method=temporal-tv readouts-per-frame=21"));
        const auto norm = [&](std::size_t frame) {
            const auto values = result.image.volume(frame);
            return std::sqrt(std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{},
                                                   [](Complex value) { return std::norm(value); }));
        };
        for (const std::size_t frame : {0, 2, 4}) {
            VERIFY_BELOW(std::abs(norm(3) / norm(frame) / 10 - 1), 0.05);
        }
    }

    /// Each frame has every fourth line, so a spot's ghosts fade slowly, and it adds little to the norm of a step.
    void temporalTvWaitsForASmallLesion() {
        constexpr std::size_t lines = 16;
        constexpr std::size_t bright = 10;
        Array<Point> points(24 * lines * 64);
        for (std::size_t i = 0; i < points.size(); ++i) {
            const std::size_t line = i / 64 % lines * 4 + i / (64 * lines) % 4;
            points[i] = (2 * pi / 64) * Point{fromCentre(i % 64, 64), fromCentre(line, 64), 0};
        }
        Acquired scan = acquirePhantom({64, 64, 1}, points, 64, 6, 0.005);
        const Phantom phantom(2, 6);
        for (std::size_t coil = 0; coil < 6; ++coil) {
            for (std::size_t i = bright * lines * 64; i < (bright + 1) * lines * 64; ++i) {
                // A Gaussian at the centre, with a height of 1 and a deviation of 1.2 voxels.
                const double spot = 2 * pi * 1.44 / 64 * std::exp(-0.72 * dot(points[i], points[i]));
                scan.samples[coil * points.size() + i] += Complex(spot * phantom.sensitivity(coil, {}));
            }
        }
        const Image image = run(scan.scan(), options("method=temporal-tv readouts-per-frame=16")).image;
        const auto centre = [&](std::size_t frame) { return std::abs(image.volume(frame)[32 * 64 + 32]); };
        // The penalty itself takes about a fifth.
        VERIFY_BELOW(std::abs(centre(bright) - centre(2) - 1), 0.27);
    }

    void aLooseToleranceDoesNotLetTheSolverRunAway() {
        const Scan scan = goldenPhantom(34, 1, 0).scan();
        for (const char* method : {"wavelet", "tv"}) {
            const std::string settings = text("method={} lambda=1e-5 iterations=400", method);
            VERIFY_BELOW(phantomError(run(scan, options(settings + " tolerance=1e-2")).image, 1),
                         1.05 * phantomError(run(scan, options(settings)).image, 1));
        }
    }

    void manyIterationsWithoutAPenaltyDoNotLetItRunAway() {
        const Scan scan = goldenPhantom(16, 1, 0).scan();
        const auto errorAfter = [&](int iterations) {
            return phantomError(run(scan, options(text("method=wavelet lambda=0 iterations={}", iterations))).image, 1);
        };
        VERIFY_BELOW(errorAfter(3000), 1.05 * errorAfter(100));
    }

    /// A large lambda leaves much to the inexact prox, whose error under too much momentum keeps the steps from
    /// shrinking.
    void aNoisySeriesConvergesWellWithinTheLimit() {
        const Result result = run(goldenPhantom(std::size_t{16} * 13, 4, 0.1).scan(),
                                  options("method=temporal-tv readouts-per-frame=13 iterations=35"));
        QCOMPARE(result.report.solver.value_or(Report::SolverSummary{}).converged, 1U);
        VERIFY_BELOW(phantomError(result.image, 4), 0.15);
    }

    void aSubspaceWithoutAPenaltyDoesNotRunAway() {
        const Scan scan = goldenPhantom(24, 1, 0).scan();
        const auto errorAfter = [&](int iterations) {
            const std::string settings =
                text("method=subspace rank=2 readouts-per-frame=6 lambda=0 iterations={}", iterations);
            return phantomError(run(scan, options(settings)).image, 1);
        };
        VERIFY_BELOW(errorAfter(2000), 1.05 * errorAfter(100));
    }

    /// Without noise the default lambda is at its least, and dense samples are worth the Toeplitz form.
    void theReportedRecipeRepeatsACleanDenseScan() {
        const Scan scan = acquire(ball({16, 16, 1}, 0.5), {16, 16, 1}, {TrajectoryKind::Radial, 2000, 32}).scan();
        const Result first = run(scan, options("method=wavelet"));
        QVERIFY(first.report.recipe.lambda.value_or(0) >= 1e-4);
        QVERIFY(sameBits(run(scan, first.report.recipe).image.values, first.image.values));
    }

    void partsSideBySideGiveTheBitsAndTheReportOfOneAfterTheOther() {
        Scan slices = goldenPhantom(std::size_t{5} * 20).scan();
        std::ranges::for_each(slices.readouts, [](Readout& readout) { readout.slice = readout.fileIndex / 20; });
        const Scan stack = stackOfStars({32, 32, 4}, 24, 4).scan();
        const Scan frames = goldenPhantom(60).scan();
        const std::vector<std::pair<const Scan*, std::string>> jobs{
            {&slices, "method=gridding"},
            {&slices, "method=wavelet iterations=8"},
            {&stack, "method=temporal-tv readouts-per-frame=8 iterations=8"},
            {&stack, "method=sense readouts-per-frame=12 iterations=8"},
            {&frames, "method=sense readouts-per-frame=15 iterations=8"}};
        const auto outline = [](const Report& report) {
            const Report::SolverSummary solver = report.solver.value_or(Report::SolverSummary{});
            return QString::fromStdString(text("{} | {} | {} {} {}", join(report.findings.all(), " ", &Finding::code),
                                               join(solver.lambdas, " "), solver.solves, exact(solver.residual),
                                               join(solver.firstResiduals, " ")));
        };
        for (const auto& [scan, settings] : jobs) {
            // A backend that cannot be copied runs one part after the other, whatever the memory plan allows.
            Result alone;
            Observer unseen;
            alone.image = reconstruct(*scan, options(settings), withHostWatch(makeCpuBackend(2)), alone.report, unseen);
            for (const std::size_t threads : {1, 2, 5}) {
                const Result result = run(*scan, options(text("{} device=cpu threads={}", settings, threads)));
                QVERIFY2((result.report.memory.value_or(MemoryPlan{}).residence.width > 1) == (threads > 1),
                         text("{} on {}", settings, threads).c_str());
                QVERIFY2(sameBits(result.image.values, alone.image.values), settings.c_str());
                QCOMPARE(outline(result.report), outline(alone.report));
            }
        }
    }

    void aSolverShowsItsIteratesAndCanBeEndedWithOne() {
        Watcher watcher;
        watcher.finishAt = 6;
        const Result early = watcher.watch(sparse_.scan(), "method=wavelet");
        QCOMPARE(warningsOf(early.report.findings), "stopped-early");
        QCOMPARE(early.report.solver.value_or(Report::SolverSummary{}).firstResiduals, watcher.residuals);
        VERIFY_BELOW(watcher.residuals.at(5), 0.5 * watcher.residuals.at(0));
        QVERIFY(sameBits(early.image.values, watcher.last));
        QVERIFY(sameBits(early.image.values,
                         run(sparse_.scan(), options("method=wavelet iterations=6 device=cpu")).image.values));

        Watcher canceller;
        canceller.cancelAt = 3;
        QVERIFY_THROWS_EXCEPTION(Cancelled, canceller.watch(sparse_.scan(), "method=sense"));
        QCOMPARE(canceller.residuals.size(), 3U);
    }

    void aSolverStopsOnceItHasConverged() {
        for (const char* method : {"sense", "wavelet", "tv"}) {
            const Report report =
                run(goldenPhantom(100).scan(), options(text("iterations=1000 method={}", method))).report;
            QCOMPARE(report.solver.value_or(Report::SolverSummary{}).converged, 1U);
            VERIFY_BELOW(report.solver.value_or(Report::SolverSummary{}).iterations, 150);
        }
    }

    void aSliceOfZerosStaysZero() {
        Acquired acquired = goldenPhantom(42);
        for (std::size_t i = 0; i < acquired.samples.size(); ++i) {
            acquired.samples[i] *= i / 128 % 42 < 21 ? 1 : 0;
        }
        Scan scan = acquired.scan();
        std::ranges::for_each(scan.readouts, [](Readout& readout) { readout.slice = readout.fileIndex / 21; });
        for (const char* settings : {"method=sense", "method=wavelet maps=joint", "method=tv shading=correct"}) {
            QCOMPARE(std::ranges::count(run(scan, options(settings)).image.volume(1), Complex()), 4096);
        }
    }
};

QTEST_APPLESS_MAIN(MethodsTest)
#include "methods_test.moc"
