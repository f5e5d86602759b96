// Whitening, compression, coil maps and shading.
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/phantoms.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

constexpr Extent square{64, 64, 1};

/// One loud source that every coil picks up, and a little noise of each coil's own. [coil][sample]
Array<Complex> correlatedNoise(std::size_t samples, std::uint64_t seed) {
    const Array<Complex> shared = noise(samples, seed);
    Array<Complex> values = noise(8 * samples, seed + 1);
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::size_t coil = i / samples;
        values[i] = 0.01F * values[i] + shared[i % samples] * std::polar(0.3F, static_cast<float>(coil * coil));
    }
    return values;
}

/// Every second line, and all those within `centre` of the middle.
Acquired cartesianPhantom(double centre) {
    Array<Point> points;
    for (std::size_t cell = 0; cell < volumeOf(square); ++cell) {
        if (const Point k = fromCentre(cell, square); cell / 64 % 2 == 0 || std::abs(k[1]) <= centre) {
            points.push_back((2 * pi / 64) * k);
        }
    }
    return acquirePhantom(square, points, 64);
}

} // namespace

class CoilsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    Acquired sparse_ = goldenPhantom(30);

    Result withNoiseScan(const Array<Complex>& measured, const std::string& settings) {
        Acquired acquired = goldenPhantom(60, 8, 0);
        std::ranges::transform(acquired.samples, correlatedNoise(acquired.points.size(), 1), acquired.samples.begin(),
                               std::plus{});
        std::vector<Record> records = recordsOf(acquired);
        records.insert(records.begin(), {.coils = 8, .columns = 0, .samples = measured, .flags = {19}});
        return runRecords(scratch_.path("noise.h5"), records, headerFor(square), settings);
    }

private slots:
    void whiteningRemovesNoiseThatTheCoilsShare() {
        const Array<Complex> measured = correlatedNoise(2000, 5);
        const auto background = [](const Image& image) {
            // Two rows of air, over the object's middle.
            double squares = 0;
            std::ranges::for_each(image.volume(0).first(128), [&](Complex value) { squares += std::norm(value); });
            return std::sqrt(squares / 128) / std::abs(image.values[40 * 64 + 32]);
        };
        const Result gridded = withNoiseScan(measured, "whiten=on");
        VERIFY_CONTAINS(messageOf(gridded.report.findings, "coils-whitened"), "2000 samples");
        VERIFY_BELOW(background(gridded.image), 0.5 * background(withNoiseScan(measured, "").image));
        QVERIFY(withNoiseScan(measured, "method=sense").report.findings.find("coils-whitened") != nullptr);
        QVERIFY(withNoiseScan(measured, "method=sense whiten=off").report.findings.find("coils-whitened") == nullptr);
        VERIFY_CONTAINS(refusalOf([&] { run(sparse_.scan(), options("whiten=on")); }), "needs a noise scan");
    }

    void aBadNoiseScanIsReportedAndNotUsed() {
        const Image plain = withNoiseScan(correlatedNoise(500, 5), "").image;
        for (const auto& [strength, verdict] : {std::pair(0.0F, "singular"),
                                                {1e-3F, "singular"},
                                                {0.05F, "ill-conditioned"},
                                                {NAN, "only 0 finite samples"}}) {
            Array<Complex> measured = correlatedNoise(500, 5);
            std::for_each_n(&measured[1500], 500, [factor = strength](Complex& value) { value *= factor; });
            const Result result = withNoiseScan(measured, "whiten=on");
            VERIFY_CONTAINS(messageOf(result.report.findings, "noise-unusable"), verdict);
            QVERIFY(sameBits(result.image.values, plain.values));
        }
    }

    void aDeadOrRepeatedCoilIsNamedAndLeftOut() {
        Acquired acquired = sparse_;
        const std::size_t count = acquired.points.size();
        acquired.samples.insert(acquired.samples.begin(), count, NAN);
        acquired.samples.resize(10 * count);
        std::ranges::transform(std::span(sparse_.samples).subspan(2 * count, count),
                               std::back_inserter(acquired.samples),
                               [](Complex value) { return value * Complex(0.3F, 2); });
        const Result result = run(acquired.scan(), options("method=wavelet"));
        QCOMPARE(warningsOf(result.report.findings), "dead-coil dead-coil duplicate-coil");
        QCOMPARE(result.report.findings.find("duplicate-coil")->first.coil, 10U);
        VERIFY_CONTAINS(messageOf(result.report.findings, "duplicate-coil"), "coil 10 repeats coil 3");
        VERIFY_BELOW(magnitudeError(result.image.values, run(sparse_.scan(), options("method=wavelet")).image.values),
                     1e-3);
    }

    void compressionKeepsTheImage() {
        const Scan scan = goldenPhantom(30, 20).scan();
        for (const auto& [settings, coils] :
             {std::pair("method=tv", 8U), {"method=tv virtual-coils=5", 5U}, {"method=tv virtual-coils=99", 20U}}) {
            const Result result = run(scan, options(settings));
            QCOMPARE(result.report.coils.value_or(Report::CoilSummary{}).used, coils);
            VERIFY_BELOW(phantomError(result.image, 20), 0.08);
        }
        VERIFY_BELOW(magnitudeError(run(scan, options("virtual-coils=9")).image.values, run(scan).image.values), 0.02);
    }

    /// With the true maps, the image is the object itself: real, and without the coils' shading.
    void suppliedMapsGiveTheObjectInTheirOwnScale() {
        const Phantom phantom(2, 8);
        const auto sensitivity = [&](std::size_t x, std::size_t y, std::size_t coil) {
            return 1e-20 * phantom.sensitivity(coil, {fromCentre(x, 64) / 64, fromCentre(y, 64) / 64, 0});
        };
        const std::string path = scratch_.path("maps.npy");
        const Array<float> object = Phantom(2, 1).picture(square);
        const auto check = [&](const std::string& settings) {
            Image image = run(sparse_.scan(), options("method=tv maps=" + path + settings)).image;
            std::ranges::for_each(image.values, [](Complex& value) { value *= 1e-20F; });
            VERIFY_BELOW(relativeError(image.values, Array<Complex>(object.begin(), object.end())), 0.08);
        };
        writeNpyArray(path, {{64, 64, 1, 8}, true, [&](const auto& i) { return sensitivity(i[0], i[1], i[3]); }}, "<c8",
                      true);
        check("");
        check(" virtual-coils=5");
        writeNpyArray(
            path,
            {{8, 64, 64}, true, [&](const auto& i) { return i[1] + i[2] == 0 ? NAN : sensitivity(i[1], i[2], i[0]); }},
            "<c16", false);
        check("");
        QCOMPARE(warningsOf(run(sparse_.scan(), options("method=sense maps=" + path)).report.findings), "bad-map");
        VERIFY_CONTAINS(refusalOf([&] { run(sparse_.scan(), options("method=sense matrix=48x48 maps=" + path)); }),
                        "needs (48, 48, 8)");
    }

    void bothEstimatesGiveTheSamePhase() {
        VERIFY_BELOW(relativeError(run(sparse_.scan(), options("method=tv maps=joint")).image.values,
                                   run(sparse_.scan(), options("method=tv")).image.values),
                     0.06);
    }

    void aCartesianScanUnfoldsWithOrWithoutCalibrationLines() {
        const Image full = run(cartesianPhantom(32).scan()).image;
        const Result calibrated = run(cartesianPhantom(7).scan(), options("method=sense"));
        QCOMPARE(calibrated.report.recipe.maps, MapsMethod::Espirit);
        VERIFY_BELOW(magnitudeError(calibrated.image.values, full.values), 0.06);
        const Result few = run(cartesianPhantom(2).scan(), options("method=sense"));
        QCOMPARE(few.report.recipe.maps, MapsMethod::Joint);
        VERIFY_BELOW(magnitudeError(few.image.values, full.values), 0.1);
        VERIFY_CONTAINS(refusalOf([] { run(cartesianPhantom(2).scan(), options("method=sense maps=espirit")); }),
                        "fully sampled centre");
        VERIFY_CONTAINS(refusalOf([] { run(cartesianPhantom(0).scan(), options("method=sense")); }),
                        "calibration lines");
    }

    void shadingIsFlattened() {
        Array<Complex> object = ball(square, 24);
        for (std::size_t voxel = 0; voxel < object.size(); ++voxel) {
            object[voxel] *= static_cast<float>(std::exp(fromCentre(voxel, square)[0] / 30));
        }
        const Scan scan = acquire(object, square, {TrajectoryKind::Radial, 101, 128}).scan();
        VERIFY_BELOW(magnitudeError(run(scan, options("shading=correct")).image.values, ball(square, 24)),
                     0.4 * magnitudeError(run(scan).image.values, ball(square, 24)));
    }
};

QTEST_APPLESS_MAIN(CoilsTest)
#include "coils_test.moc"
