// Bases, subspaces and fits, against phantoms whose relaxation is known.
#include "core/base/statistics.hpp"
#include "core/contrast/fits.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/life.hpp"

using namespace volute;
using namespace volute::test;

namespace {

constexpr std::size_t side = 48;
const Life inverted{.isInverted = true, .repetitionMs = 8};
const std::vector<double> echoMs{3, 7, 12, 18, 24, 31};

Point positionOf(std::size_t voxel) { return (1.0 / side) * fromCentre(voxel, {side, side, 1}); }

/// The size of this quantile of a map's relative error, in the voxels that have one tissue all round them. The median
/// is the bias; so small a matrix rings by a few percent about it.
double errorOf(const Image& map, const std::function<double(double)>& wantedOfT1, double fraction) {
    const Phantom phantom(2, 1);
    std::vector<double> errors;
    for (std::size_t voxel = 0; voxel < side * side; ++voxel) {
        const double t1 = phantom.t1At(positionOf(voxel));
        bool isPure = t1 > 0;
        for (std::size_t near = 0; near < 9; ++near) {
            isPure = isPure && phantom.t1At(positionOf(voxel) + (1.7 / side) * fromCentre(near, {3, 3, 1})) == t1;
        }
        errors.insert(errors.end(), isPure ? 1 : 0, map.values[voxel].real() / wantedOfT1(t1) - 1);
    }
    return std::abs(quantile(errors, fraction));
}

/// Each echo has spokes of its own. T2* is a twentieth of T1, and all is 30 Hz off.
Scan echoScan(std::size_t spokes) {
    Acquired all{
        {side, side, 1}, 2 * side, makeTrajectory({TrajectoryKind::Golden, spokes * echoMs.size(), 2 * side}, side)};
    all.samples.resize(4 * all.points.size());
    const Phantom phantom(2, 4);
    std::vector<std::complex<double>> coils(4);
    for (std::size_t i = 0; i < all.points.size(); ++i) {
        const double ms = echoMs[i / (2 * side * spokes)];
        phantom.spectrum((side / (2 * pi)) * all.points[i], coils,
                         {.magnetisation = [&](double t1) { return std::exp(-20 * ms / t1); }});
        for (std::size_t coil = 0; coil < 4; ++coil) {
            all.samples[coil * all.points.size() + i] =
                Complex(coils[coil] * std::polar<double>(side, -2e-3 * pi * 30 * ms));
        }
    }
    Scan scan = all.scan();
    std::ranges::for_each(scan.readouts, [&](Readout& readout) { readout.echo = readout.fileIndex / spokes; });
    scan.study.technique.echoMs = mapped<std::vector<std::string>>(echoMs, exact);
    return scan;
}

} // namespace

class ContrastTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    Scan recovery_ = simulated(livingPhantom(inverted, 500, side));
    Scan echoes_ = echoScan(76);

private slots:
    void aRecoveryIsFittedExactly() {
        const std::vector<double> ms{20, 100, 300, 700, 1500, 3000};
        const auto signal = mapped<std::vector<Wide>>(
            ms, [](double t) { return std::polar(3.0, 1.0) * (1 - 2.7 * std::exp(-t / 613)); });
        const VoxelFit fit = ExponentialFit(ms, true, std::identity{})(signal);
        VERIFY_BELOW(std::abs(fit.value - 613), 0.1);
        VERIFY_BELOW(std::abs(fit.depth - 2.7), 1e-3);
        VERIFY_BELOW(1 - fit.quality, 1e-5);
    }

    void aBasisHoldsWhatItSays() {
        std::vector<double> ms(200);
        std::ranges::generate(ms, [t = 0.0]() mutable { return t += 15; });
        const Matrix curves = recoveryCurves(ms);
        const Basis basis = basisOf(curves, 3, 0, 16);
        const std::vector<double> energies = eigensystemOf(product(adjointOf(curves), curves)).values;
        VERIFY_BELOW(std::abs(1 -
                              (energies[0] + energies[1] + energies[2]) / static_cast<double>(curves.entries.size()) -
                              basis.lost),
                     1e-9);
        QVERIFY(basis.vectors.isReal());
        VERIFY_BELOW(std::abs(product(adjointOf(basis.vectors), basis.vectors)(1, 1) - 200.0), 1e-9);
    }

    void t1ComesFromOneOption() {
        const Whole job(recovery_, "fit=t1 threads=1", {Saved::FitQuality});
        QCOMPARE(warningsOf(job.report.findings), "");
        VERIFY_BELOW(errorOf(job.image(), std::identity{}, 0.5), 0.015);
        VERIFY_BELOW(std::max(errorOf(job.image(), std::identity{}, 0.1), errorOf(job.image(), std::identity{}, 0.9)),
                     0.1);
        QCOMPARE(job.image().label(), "T1 (ms)");
        QCOMPARE(job.image().values[0], Complex());
        VERIFY_BELOW(errorOf(job.results.saved.at(Saved::FitQuality), [](double) { return 1; }, 0.05), 0.01);
        QVERIFY(Whole(recovery_, "fit=t1 threads=2").image().values == job.image().values);
    }

    void theApparentTimeIsShorter() {
        const auto apparent = [](double t1) {
            return 1 / (1 / t1 - std::log(std::cos(Life::flipDegrees * pi / 180)) / 8);
        };
        VERIFY_BELOW(errorOf(Whole(recovery_, "fit=t1star").image(), apparent, 0.5), 0.015);
    }

    void readoutsThatAreLeftOutKeepTheirTime() {
        const Whole selected(recovery_, "fit=t1 readouts=40:");
        VERIFY_BELOW(errorOf(selected.image(), std::identity{}, 0.5), 0.02);
        QCOMPARE(warningsOf(selected.report.findings), "");
        Scan scan = recovery_;
        scan.auxiliary[ReadoutRole::Dummy].assign(scan.readouts.begin(), scan.readouts.begin() + 40);
        trimReadouts(scan, [](const Readout& readout) { return readout.fileIndex < 40 ? 0 : readout.samples; });
        VERIFY_BELOW(errorOf(Whole(scan, "fit=t1").image(), std::identity{}, 0.5), 0.02);
    }

    void aDelayIsCorrectedExactly() {
        // T1 = 500 ms, T1* = 350 ms, and 300 ms of free recovery.
        const double start = 1 - 2 * std::exp(-0.6);
        VERIFY_BELOW(std::abs(correctedT1({.value = 350, .depth = 1 - start / 0.7}, 300) - 500), 1e-3);
    }

    void framesCanBeFittedToo() {
        VERIFY_BELOW(
            errorOf(Whole(recovery_, "fit=t1 method=low-rank readouts-per-frame=13").image(), std::identity{}, 0.5),
            0.03);
    }

    void pausesPartTheTrains() {
        Scan scan = recovery_;
        std::ranges::for_each(scan.readouts,
                              [](Readout& readout) { readout.timeStamp += readout.fileIndex >= 250 ? 4000 : 0; });
        Trajectory flat{.points = scan.trajectory};
        const TimeCourse course = courseOfTrains(scan, {scan, flat, std::nullopt}, std::nullopt);
        QCOMPARE(course.trains, 2U);
        QCOMPARE(course.pointOfReadout[260], 10U);
        VERIFY_BELOW(std::abs(course.ms[100] - 800), 3);
        VERIFY_BELOW(std::abs(course.pauseMs.value_or(0) - 10'000), 5);
    }

    void aWrongModelIsNotSilent() {
        VERIFY_CONTAINS(warningsOf(Whole(recovery_, "fit=t1 train-length=125").report.findings), "basis-misfit");
        QCOMPARE(warningsOf(Whole(simulated(livingPhantom({.repetitionMs = 8}, 300)), "fit=t1").report.findings),
                 "fit-doubtful");
        VERIFY_CONTAINS(refusalOf([&] { Whole(recovery_, "fit=t2star"); }), "two echoes");
        VERIFY_CONTAINS(refusalOf([&] { Whole(recovery_, "fit=t1 inversion-times=10,20"); }), "2 inversion times");
    }

    void aDictionaryGivesItsAtom() {
        const Lifetime life(inverted, 500, 1);
        const auto t1Of = [](double atom) { return 300 + 10 * atom; };
        writeNpyArray(scratch_.path("atoms.npy"),
                      {{200, 500},
                       false,
                       [&](const auto& i) { return life.at(i[1]).magnetisation(t1Of(static_cast<double>(i[0]))); }},
                      "<f4", false);
        Image map = Whole(recovery_, "fit=dictionary dictionary=" + scratch_.path("atoms.npy")).image();
        std::ranges::for_each(map.values, [&](Complex& atom) { atom = static_cast<float>(t1Of(atom.real())); });
        VERIFY_BELOW(errorOf(map, std::identity{}, 0.5), 0.015);
        QCOMPARE(warningsOf(Whole(recovery_, "fit=dictionary readouts=0:400 dictionary=" + scratch_.path("atoms.npy"))
                                .report.findings),
                 "");
        VERIFY_CONTAINS(
            warningsOf(Whole(recovery_, "method=subspace rank=1 basis=" + scratch_.path("atoms.npy")).report.findings),
            "basis-misfit");
        VERIFY_CONTAINS(refusalOf([&] { Whole(echoes_, "method=subspace basis=" + scratch_.path("atoms.npy")); }),
                        "200 by 500");
    }

    void aBasisWithAVectorForEachSpokeStillRunsOverTheEchoes() {
        for (const std::size_t time : {0, 1}) {
            TestArray powers{{3, 3}, false, [&](const auto& i) { return std::pow(echoMs[i[time]], i[1 - time]); }};
            powers.shape[time] = echoMs.size();
            writeNpyArray(scratch_.path("powers.npy"), powers, "<f4", false);
            const Whole job(echoScan(3), "method=subspace iterations=1 basis=" + scratch_.path("powers.npy"));
            QCOMPARE(job.report.solver.value_or(Report::SolverSummary{}).rank, 3U);
            QCOMPARE(job.image().volumes(), echoMs.size());
        }
    }

    void echoesGiveDecayAndFrequency() {
        const auto decay = [](double t1) { return t1 / 20; };
        for (const char* method : {"low-rank", "sense", "subspace basis=decay"}) {
            VERIFY_BELOW(errorOf(Whole(echoes_, text("fit=t2star method={}", method)).image(), decay, 0.5), 0.02);
        }
        const Whole field(echoes_, "fit=b0");
        for (const double fraction : {0.05, 0.95}) {
            VERIFY_BELOW(errorOf(field.image(), [](double) { return 30; }, fraction), 0.01);
        }
        QCOMPARE(warningsOf(field.report.findings), "");
    }

    void lowRankSuitsEchoes() {
        const Scan thin = echoScan(9);
        const Image full = Whole(echoes_, "method=sense").image();
        const auto missOf = [&](const char* method) {
            return magnitudeError(Whole(thin, text("method={}", method)).image().values, full.values);
        };
        VERIFY_BELOW(missOf("low-rank"), missOf("temporal-tv"));
        VERIFY_BELOW(missOf("low-rank"), 0.7 * missOf("wavelet"));
    }

    /// A factor that is fitted to each image alone would break this sum.
    void senseScalesAllEchoesAlike() {
        const Acquired smooth = acquire(asymmetricObject(), {64, 64, 1}, {TrajectoryKind::Golden, 21, 128});
        const Acquired sharp =
            acquire(ball({64, 64, 1}, 0.5), {64, 64, 1}, {TrajectoryKind::Golden, 21, 128}).scaledBy(30);
        Acquired all = smooth;
        std::ranges::copy(sharp.samples, std::back_inserter(all.samples));
        std::ranges::transform(smooth.samples, sharp.samples, std::back_inserter(all.samples), std::plus{});
        for (int echo = 1; echo < 3; ++echo) {
            std::ranges::copy(smooth.points, std::back_inserter(all.points));
        }
        Scan scan = all.scan();
        std::ranges::for_each(scan.readouts, [](Readout& readout) { readout.echo = readout.fileIndex / 21; });
        const Image image = Whole(scan, "method=sense lambda=1").image();
        Array<Complex> sum(image.volume(0).size());
        std::ranges::transform(image.volume(0), image.volume(1), sum.begin(), std::plus{});
        VERIFY_BELOW(selftest::relativeError(image.volume(2), sum), 2e-3);
    }

    void aBasisIsLearnedFromUptake() {
        Simulation simulation = livingPhantom({.dynamic = true}, 240, side);
        const Scan scan = simulated(simulation);
        Array<float> wanted;
        for (int frame = 0; frame < 40; ++frame) {
            std::ranges::copy(Phantom(2, 4).picture({side, side, 1}, {(frame + 0.5) / 40}), std::back_inserter(wanted));
        }
        const Whole job(scan, "method=subspace readouts-per-frame=6");
        QCOMPARE(warningsOf(job.report.findings), "");
        VERIFY_BELOW(magnitudeError(job.image().values, wanted),
                     0.6 * magnitudeError(Whole(scan, "method=tv readouts-per-frame=6").image().values, wanted));
    }
};

QTEST_APPLESS_MAIN(ContrastTest)
#include "contrast_test.moc"
