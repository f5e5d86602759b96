// The trajectory as it was played, and the field as the scan itself shows it.
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/mishaps.hpp"
#include "tests/support/phantoms.hpp"
#include "tests/support/pulseq_fixture.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

constexpr Extent square{64, 64, 1};
/// Cycles per metre for a radian per pixel, in 200 mm.
constexpr double perRadian = 64 / (0.2 * 2 * pi);

/// 16 arms that start slowly, at a place that may lie between the samples.
Point spiralAt(std::size_t arm, double sample) {
    const double time = std::max(0.0, sample) / 600;
    const double share = 0.98 * time * time / (0.1 + 0.9 * time);
    const auto k = std::polar(pi * share, 2 * pi * (2.2 * share + static_cast<double>(arm) / 16));
    return {k.real(), k.imag(), 0};
}

Acquired plannedSpiral() {
    Acquired scan{.samplesPerReadout = 600};
    for (std::size_t i = 0; i < 16 * scan.samplesPerReadout; ++i) {
        scan.points.push_back(spiralAt(i / 600, static_cast<double>(i % 600)));
    }
    scan.samples = exactForward(asymmetricObject(), square, scan.points);
    return scan;
}

/// Of 64 lines that go to and fro, with two samples in each cell. They were played `ahead` samples early.
Acquired echoPlanar(double ahead = 0) {
    Acquired scan;
    Array<Point> played;
    for (std::size_t i = 0; i < 64 * scan.samplesPerReadout; ++i) {
        const double way = i / 128 % 2 == 0 ? 1 : -1;
        scan.points.push_back(pi / 32 *
                              Point{way * (static_cast<double>(i % 128) - 63.5) / 2, fromCentre(i / 128, 64), 0});
        played.push_back(scan.points.back() + Point{way * ahead * pi / 64, 0, 0});
    }
    scan.samples = exactForward(asymmetricObject(), square, played);
    return scan;
}

/// The field is `centre` + `slope` · pixel in hertz, which moves each sample in k-space by its time.
Array<Complex> inLinearField(const Array<Point>& points, double centre, const Point& slope,
                             const std::function<double(std::size_t)>& secondsOf) {
    Array<Point> moved = points;
    for (std::size_t i = 0; i < moved.size(); ++i) {
        moved[i] = moved[i] + 2 * pi * secondsOf(i) * slope;
    }
    Array<Complex> samples = exactForward(asymmetricObject(), square, moved);
    for (std::size_t i = 0; i < samples.size(); ++i) {
        samples[i] *= Complex(std::polar(1.0, -2 * pi * centre * secondsOf(i)));
    }
    return samples;
}

} // namespace

class PlayedTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    /// x comes 8 µs late and y 4 µs. y also leaks into x, and x into B0 with this many metres.
    std::string writeResponse(double b0Metres) {
        const auto gainAt = [&](const TestArray::Index& i) {
            const double hertz = fromCentre(i[2], 2000) * 250;
            const auto late = [&](double seconds) { return std::polar(1.0, -2 * pi * hertz * seconds); };
            const std::array<std::array<std::complex<double>, 4>, 3> gains{
                {{b0Metres, late(8e-6), 0, 0}, {0, 0.02, late(4e-6), 0}, {0, 0, 0, 1}}};
            return gains.at(i[0]).at(i[1]);
        };
        writeNpyArray(scratch_.path("girf.npy"), {{3, 4, 2000}, true, gainAt}, "<c8", false);
        return " girf-bandwidth=500 girf=" + scratch_.path("girf.npy");
    }

    std::string writeField(double centre, const Point& slope) {
        writeNpyArray(
            scratch_.path("field.npy"),
            {{64, 64}, false, [&](const auto& i) { return centre + dot(slope, fromCentre(i[1] * 64 + i[0], square)); }},
            "<f4", false);
        return " field-map=" + scratch_.path("field.npy");
    }

private slots:
    void aResponseGivesASpiralItsDelaysCrossTermsAndB0() {
        constexpr double b0Metres = 0.002;
        Acquired scan = plannedSpiral();
        Acquired played = scan;
        for (std::size_t i = 0; i < scan.points.size(); ++i) {
            const auto before = [&](double samples) {
                return spiralAt(i / 600, static_cast<double>(i % 600) - samples);
            };
            played.points[i] = {before(4)[0] + 0.02 * before(0)[1], before(2)[1], 0};
        }
        scan.samples = played.samples = exactForward(asymmetricObject(), square, played.points);
        scan = multiplied(scan, [&](std::size_t /*readout*/, const Point& k) {
            return std::polar(1.0, -2 * pi * b0Metres * perRadian * k[0]);
        });
        const Array<Complex> wanted = run(played.scan()).image.values;
        const Result result = run(scan.scan(), options("dwell=2" + writeResponse(b0Metres)));
        VERIFY_BELOW(relativeError(result.image.values, wanted), 0.003);
        QVERIFY(result.report.findings.find("girf-doubtful") == nullptr);
        QCOMPARE_GT(relativeError(run(scan.scan(), options("dwell=2" + writeResponse(0))).image.values, wanted), 0.03);
        VERIFY_CONTAINS(refusalOf([&] { run(scan.scan(), options(writeResponse(0))); }), "--dwell");
    }

    void aResponseActsOnTheGradientsOfASequence() {
        SequenceWriter sequence;
        Acquired played;
        for (std::size_t spoke = 0; spoke < 101; ++spoke) {
            const double angle = pi * static_cast<double>(spoke) / 101;
            const Point step = 2.4 * Point{std::cos(angle), std::sin(angle), 0};
            sequence.excite();
            sequence.read(-64 * step, step, 128);
            for (const Point& k : std::span(sequence.points).last(128)) {
                played.points.push_back(1 / perRadian *
                                        Point{k[0] - 0.8 * step[0] + 0.02 * k[1], k[1] - 0.4 * step[1], 0});
            }
        }
        played.samples = exactForward(asymmetricObject(), square, played.points);
        writeFile(scratch_.path("spokes.seq"), sequence.contents());
        const std::string settings = "encoded-matrix=64x64 traj=" + scratch_.path("spokes.seq");
        const auto errorWith = [&](const std::string& more) {
            return magnitudeError(
                runRecords(scratch_.path("scan.h5"), recordsOf(played), "", settings + more).image.values,
                asymmetricObject());
        };
        const double least = magnitudeError(run(played.scan()).image.values, asymmetricObject());
        VERIFY_BELOW(errorWith(writeResponse(0)), least + 0.003);
        QCOMPARE_GT(errorWith(""), least + 0.03);
    }

    void whatIsNoResponseIsRefused() {
        writeNpyArray(scratch_.path("twice.npy"), {{500, 3}, true, [](const auto& /*i*/) { return 2; }}, "<c8", false);
        VERIFY_CONTAINS(
            refusalOf([&] { run(plannedSpiral().scan(), options("dwell=2 girf=" + scratch_.path("twice.npy"))); }),
            "its gain at 0 Hz is 2");
    }

    void delaysInMicrosecondsCountInDwellTimes() {
        const Scan scan = standardScan().scan();
        VERIFY_BELOW(relativeError(run(scan, options("dwell=4 delays=-3:2:1us")).image.values,
                                   run(scan, options("delays=-0.75:0.5:0.25")).image.values),
                     1e-6);
        VERIFY_CONTAINS(refusalOf([&] { run(scan, options("delays=-3us")); }), "--dwell");
    }

    void aGhostIsNamedAndItsFixRemovesIt() {
        QCOMPARE(warningsOf(run(echoPlanar().scan()).report.findings), "");
        const Acquired scan = multiplied(echoPlanar(-1.3), [](std::size_t line, const Point& /*k*/) {
            return std::polar(1.0, line % 2 == 0 ? 0.2 : -0.2);
        });
        const Result plain = run(scan.scan());
        QCOMPARE_GT(magnitudeError(plain.image.values, asymmetricObject()), 0.3);
        const Result fixed = run(scan.scan(), options(fixOf(plain.report.findings, "model-mismatch")));
        VERIFY_BELOW(magnitudeError(fixed.image.values, asymmetricObject()), 0.02);
        VERIFY_BELOW(std::abs(fixed.report.delays.value_or(Delays{}).terms[0] + 1.3), 0.03);
        QCOMPARE(warningsOf(fixed.report.findings), "");
    }

    /// Such a phase lets a wrong correction gather the object and its ghost in fewer voxels.
    void anObjectThatOverlapsItsGhostShowsNone() {
        Array<Complex> object = ball(square, 30);
        for (std::size_t voxel = 0; voxel < object.size(); ++voxel) {
            object[voxel] *= Complex(std::polar(1.0, 0.05 * fromCentre(voxel, square)[1]));
        }
        Acquired scan = echoPlanar();
        scan.samples = exactForward(object, square, scan.points);
        const Result plain = run(scan.scan());
        QCOMPARE(warningsOf(plain.report.findings), "");
        VERIFY_BELOW(relativeError(run(scan.scan(), options("delays=auto")).image.values, plain.image.values), 0.02);
    }

    void everyOtherLineGivesNoCoilMaps() {
        Array<Point> points = echoPlanar().points;
        std::erase_if(points, [](const Point& k) { return std::lround(k[1] * 32 / pi) % 2 != 0; });
        VERIFY_CONTAINS(refusalOf([&] { run(acquirePhantom(square, points, 128).scan(), options("method=sense")); }),
                        "no calibration lines");
    }

    void timeRunsOnThroughAnEchoTrain() {
        Acquired scan = echoPlanar();
        scan.samples = inLinearField(scan.points, 90, {}, [](std::size_t i) {
            const std::size_t line = i / 128;
            return 4e-6 * static_cast<double>(i % 128) + 0.7e-3 * static_cast<double>(line);
        });
        const std::string settings = "dwell=4" + writeField(90, {});
        VERIFY_BELOW(
            magnitudeError(run(scan.scan(), options("echo-spacing=0.7 " + settings)).image.values, asymmetricObject()),
            0.01);
        VERIFY_CONTAINS(warningsOf(run(scan.scan(), options(settings)).report.findings), "field-map-doubtful");
    }

    /// The phase between the echoes wraps within the object.
    void echoesAndFocusGiveTheField() {
        constexpr double centre = 70;
        constexpr Point slope{3, -2, 0};
        Acquired scan = plannedSpiral();
        std::vector<Record> records;
        for (const std::uint16_t echo : {0, 1}) {
            scan.samples = inLinearField(scan.points, centre, slope, [&](std::size_t i) {
                return 20e-6 * static_cast<double>(i % 600) + 5e-3 * echo;
            });
            for (const Record& record : recordsOf(scan)) {
                records.emplace_back(record).echo = echo;
            }
        }
        const auto errorWith = [&](const std::string& settings) {
            return magnitudeError(
                runRecords(scratch_.path("scan.h5"), records, headerFor(square), "dwell=20 " + settings)
                    .image.volume(0),
                asymmetricObject());
        };
        const double plain = errorWith("");
        const double given = errorWith(writeField(centre, slope));
        VERIFY_BELOW(given, plain / 2);
        VERIFY_BELOW(errorWith("field-map=echoes echo-times=1,6"), given + 0.1 * (plain - given));
        VERIFY_CONTAINS(refusalOf([&] { errorWith("field-map=echoes"); }), "--echo-times");
        records.resize(16);
        VERIFY_BELOW(errorWith("field-map=auto"), (plain + given) / 2);
        VERIFY_CONTAINS(refusalOf([&] { errorWith("field-map=echoes"); }), "two gradient echoes");
    }

    void oneEchoOfLinesShowsNoField() {
        QCOMPARE(warningsOf(run(standardScan().scan(), options("dwell=4 field-map=auto")).report.findings),
                 "no-field-map");
    }
};

QTEST_APPLESS_MAIN(PlayedTest)
#include "played_test.moc"
