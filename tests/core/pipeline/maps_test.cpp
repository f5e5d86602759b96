// Coil maps on hard scans, calibration from other scans, and what a job saves beside its image.
#include "core/io/arrays/array_file.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/mishaps.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

constexpr Extent square{64, 64, 1};

/// Adds a point of this strength at these pixels from the centre, as the phantom's coils see it.
Acquired withPoint(Acquired acquired, const Point& pixels, double strength) {
    const Phantom phantom(2, acquired.coils());
    for (std::size_t i = 0; i < acquired.samples.size(); ++i) {
        acquired.samples[i] +=
            Complex(phantom.sensitivity(i / acquired.points.size(), (1.0 / 64) * pixels) *
                    std::polar(strength / 64, -dot(acquired.points[i % acquired.points.size()], pixels)));
    }
    return acquired;
}

} // namespace

class MapsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    Acquired sound_ = goldenPhantom(101, 8, 0.003);

    /// Runs the job, writes what it saves as NAME.npy, and returns all.
    JobResults saving(const Scan& scan, const std::string& settings, const std::set<Saved>& saves) {
        Report report;
        Observer observer;
        JobResults results = runJob({.recipe = options(settings), .scan = scan, .saves = saves}, report, observer);
        Outputs outputs(Overwrite::Yes);
        for (const auto& [what, array] : results.saved) {
            stageSaved(what, scratch_.path(nameOf(what) + std::string(".npy")), array, outputs);
        }
        outputs.commit();
        return results;
    }

private slots:
    void aFoldedCentreGetsMapsAsGoodAsTheTrueOnes() {
        const Phantom phantom(2, 8);
        const std::string path = scratch_.path("true.npy");
        const auto relative = [&](const TestArray::Index& at) {
            const Point place{fromCentre(at[0], 64) / 64, fromCentre(at[1], 64) / 64, 0};
            double squares = 0;
            for (std::size_t coil = 0; coil < 8; ++coil) {
                squares += std::norm(phantom.sensitivity(coil, place));
            }
            return phantom.sensitivity(at[2], place) / std::sqrt(squares);
        };
        writeNpyArray(path, {{64, 64, 8}, true, relative}, "<c8", false);
        const Scan scan = acquirePhantom(square, spiralArms(4, 1500, 1.6), 1500, 8, 0.002).scan();
        const Result estimated = run(scan, options("method=sense"));
        QCOMPARE(estimated.report.recipe.maps, MapsMethod::Joint);
        VERIFY_BELOW(phantomError(estimated.image),
                     1.3 * phantomError(run(scan, options("method=sense maps=" + path)).image));
    }

    void aLoneMarkerIsKept() {
        const Scan scan = withPoint(sound_, {-29, 27, 0}, 1).scan();
        const auto markerIn = [&](const char* settings) {
            return std::abs(run(scan, options(settings)).image.values[59 * 64 + 3]);
        };
        QCOMPARE_GT(markerIn("method=sense"), 0.8 * markerIn(""));
    }

    void framesOfOppositeSignDoNotCancel() {
        std::vector<Record> records = recordsOf(sound_);
        for (Record& record : recordsOf(multiplied(sound_, [](std::size_t, const Point&) { return -1.0F; }))) {
            record.repetition = 1;
            records.push_back(record);
        }
        const Image image = runRecords(scratch_.path("cycled.h5"), records, headerFor(square), "method=sense").image;
        VERIFY_BELOW(magnitudeError(image.volume(1), run(sound_.scan(), options("method=sense")).image.values), 0.02);
    }

    void aBodyBeyondTheFieldOfViewIsModelled() {
        const Acquired base = goldenPhantom(161, 8, 0.003);
        const Result wide = run(withPoint(base, {5, 44, 0}, 150).scan(), options("method=sense"));
        VERIFY_CONTAINS(messageOf(wide.report.findings, "body-outside"), "matrix of 64x");
        QCOMPARE(wide.image.matrix, square);
        VERIFY_BELOW(magnitudeError(wide.image.values, run(base.scan(), options("method=sense")).image.values), 0.3);
    }

    void eachSliceHasVirtualCoilsOfItsOwn() {
        // Each slice is seen by four coils of eight.
        std::vector<Record> records;
        for (std::uint16_t slice = 0; slice < 2; ++slice) {
            for (Record& record : recordsOf(sound_)) {
                record.slice = slice;
                for (std::size_t i = 0; i < record.samples.size(); ++i) {
                    record.samples[i] *= i / 128 % 2 == slice ? 1.0F : 0.01F;
                }
                records.push_back(record);
            }
        }
        const std::string path = scratch_.path("slices.h5");
        const Image all = runRecords(path, records, headerFor(square), "method=sense").image;
        VERIFY_BELOW(magnitudeError(run(path, options("method=sense virtual-coils=4")).image.values, all.values), 0.01);
    }

    void runsOnPartsOfOneFileShareTheirPhase() {
        const std::string path = scratch_.path("parts.h5");
        const Image whole =
            runRecords(path, recordsOf(goldenPhantom(200, 8, 0.003)), headerFor(square), "method=sense").image;
        const Result part = run(path, options("method=sense readouts=100:200"));
        VERIFY_BELOW(relativeError(part.image.values, whole.values), 0.08);
        QCOMPARE(part.report.recipe.phaseReference.size(), 8U);
        QVERIFY(run(path, part.report.recipe).image.values == part.image.values);
    }

    void savedArraysGiveTheSameImageAgain() {
        const std::string path = scratch_.path("again.h5");
        writeRecords(path, headerFor(square), recordsOf(goldenPhantom(101, 12)));
        const Scan scan = goldenPhantom(101, 12).scan();
        const Image solved = saving(scan, "method=sense", {Saved::Maps}).image;
        VERIFY_BELOW(relativeError(run(path, options("method=sense maps=" + scratch_.path("maps.npy"))).image.values,
                                   solved.values),
                     1e-3);
        const JobResults gridded =
            saving(scan, "delays=0.1:0.05:0", {Saved::Weights, Saved::Trajectory, Saved::CoilImages, Saved::Psf});
        const Image again =
            run(path, options("traj=" + scratch_.path("trajectory.npy") + " density=" + scratch_.path("weights.npy")))
                .image;
        VERIFY_BELOW(relativeError(again.values, gridded.image.values), 1e-3);
        QCOMPARE(gridded.saved.at(Saved::CoilImages).volumes(), 12U);
        VERIFY_BELOW(std::abs(gridded.saved.at(Saved::Psf).values[32 * 64 + 32] - 1.0F), 1e-4);
        VERIFY_CONTAINS(refusalOf([&] { saving(scan, "", {Saved::Maps}); }), "gridding uses no coil maps");
    }

    void theSnrIsThatOfRepeatedScans() {
        const Acquired clean = goldenPhantom(101, 8, 0);
        const auto noisy = [&](std::uint64_t seed) {
            Acquired acquired = clean;
            std::ranges::transform(acquired.samples, noise(clean.samples.size(), seed), acquired.samples.begin(),
                                   [](Complex value, Complex added) { return value + 0.05F * added; });
            return acquired.scan();
        };
        for (const char* settings : {"method=gridding", "method=sense"}) {
            const JobResults first = saving(noisy(1), settings, {Saved::Snr});
            const Image second = run(noisy(2), options(settings)).image;
            double measured = 0;
            double claimed = 0;
            for (std::size_t voxel = 0; voxel < second.values.size(); ++voxel) {
                if (const double size = std::abs(first.image.values[voxel]); size > 0.35) {
                    measured += std::pow(size - std::abs(second.values[voxel]), 2) / 2;
                    claimed += std::pow(size / first.saved.at(Saved::Snr).values[voxel].real(), 2);
                }
            }
            VERIFY_BELOW(std::abs(std::sqrt(claimed / measured) - 1), 0.2);
        }
    }

    void theGFactorOfAFullCartesianScanIsOne() {
        Array<Point> points(volumeOf(square));
        std::ranges::generate(points,
                              [cell = std::size_t{0}]() mutable { return (2 * pi / 64) * fromCentre(cell++, square); });
        const JobResults results = saving(acquirePhantom(square, points, 64).scan(), "method=sense", {Saved::GFactor});
        VERIFY_BELOW(std::abs(meanWithin(results.saved.at(Saved::GFactor).values, square, 12) - 1), 0.05);
    }

    void mapsAndNoiseMayComeFromOtherScans() {
        const std::string other = scratch_.path("calibration.h5");
        writeRecords(other, headerFor({32, 32, 1}),
                     recordsOf(acquirePhantom({32, 32, 1}, spokesAt(111.246, 60, 64), 64, 8, 0.003)));
        const Result borrowed = run(sound_.scan(), options("method=sense maps-from=" + other));
        QCOMPARE(warningsOf(borrowed.report.findings), "");
        VERIFY_BELOW(phantomError(borrowed.image),
                     1.2 * phantomError(run(sound_.scan(), options("method=sense")).image));
        VERIFY_CONTAINS(
            refusalOf([&] { run(goldenPhantom(40, 4).scan(), options("method=sense maps-from=" + other)); }),
            "it has 8 coils");

        const std::string quiet = scratch_.path("noise.h5");
        writeRecords(quiet, headerFor(square),
                     {{.coils = 8, .columns = 0, .samples = noise(std::size_t{8} * 500, 3), .flags = {19}}});
        VERIFY_CONTAINS(messageOf(run(sound_.scan(), options("noise-from=" + quiet)).report.findings, "coils-whitened"),
                        "500 samples");
        VERIFY_CONTAINS(refusalOf([&] { run(sound_.scan(), options("noise-from=" + other)); }), "have an echo");
    }

    void autoPicksAMethodAndSaysWhy() {
        for (const auto& [acquired, settings, method] : {std::tuple(goldenPhantom(150, 1), "", "gridding"),
                                                         {goldenPhantom(150), "", "sense"},
                                                         {goldenPhantom(25), "", "wavelet"},
                                                         {sound_, " readouts-per-frame=13", "temporal-tv"}}) {
            const Report report =
                run(acquired.scan(), options(std::string("method=auto iterations=2") + settings)).report;
            QCOMPARE(report.recipe.method->name, method);
            VERIFY_CONTAINS(messageOf(report.findings, "method-chosen"), "because");
        }
    }

    void anEmptySliceHasNoSayInTheResidual() {
        std::vector<Record> records = recordsOf(sound_);
        for (std::uint64_t seed = 0; Record & record : recordsOf(sound_)) {
            record.slice = 1;
            std::ranges::transform(noise(record.samples.size(), ++seed), record.samples.begin(),
                                   [](Complex value) { return 0.003F * value; });
            records.push_back(record);
        }
        const Report report = runRecords(scratch_.path("empty.h5"), records, headerFor(square), "method=sense").report;
        QCOMPARE(warningsOf(report.findings), "");
        VERIFY_BELOW(report.solver.value_or(Report::SolverSummary{.residual = 1}).residual, 0.2);
    }
};

QTEST_APPLESS_MAIN(MapsTest)
#include "maps_test.moc"
