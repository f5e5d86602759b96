// Scans that carry no trajectory.
#include "core/io/arrays/array_file.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/trajectory/spiral_design.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/tools.hpp"

#include <filesystem>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

constexpr Extent square{64, 64, 1};

Acquired spokesAt(double degrees, std::size_t count) {
    Acquired scan;
    for (std::size_t i = 0; i < count * 128; ++i) {
        const std::size_t spoke = i / 128;
        const std::complex<double> k = std::polar(1.0, static_cast<double>(spoke) * degrees * pi / 180) *
                                       (pi * (static_cast<double>(i % 128) - 64) / 64);
        scan.points.push_back({k.real(), k.imag(), 0});
    }
    scan.samples = exactForward(asymmetricObject(), square, scan.points);
    return scan;
}

std::vector<Record> withoutTrajectory(std::vector<Record> records) {
    std::ranges::for_each(records, [](Record& record) { record.columns = 0; });
    return records;
}

std::string withEncoding(std::string xml, const std::string& type, const std::string& more = {}) {
    return xml.replace(xml.find("radial</trajectory>"), 19, type + "</trajectory>" + more);
}

const std::map<std::string, double> spiral{{"interleaves", 12},
                                           {"fov_coefficients", 1},
                                           {"SamplingTime_ns", 4000},
                                           {"MaxGradient_G_per_cm", 2.4},
                                           {"MaxSlewRate_G_per_cm_per_s", 14000},
                                           {"FOVCoeff_1_cm", 24},
                                           {"krmax_per_cm", 1.6}};

std::string spiralHeader(const std::map<std::string, double>& parameters) {
    std::string description = "<trajectoryDescription><identifier>HargreavesVDS2000</identifier>";
    for (const auto& [name, value] : parameters) {
        description +=
            text("<userParameterDouble><name>{}</name><value>{}</value></userParameterDouble>", name, exact(value));
    }
    return withEncoding(headerFor(square), "spiral", description + "</trajectoryDescription>");
}

} // namespace

class GeneratorsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const std::string path_ = scratch_.path("scan.h5");

    /// Between the image from a generator and the one from the stored trajectory.
    double difference(const std::vector<Record>& records, const std::string& xml, const std::string& generator,
                      const std::string& both = "threads=0") {
        const Result generated = runRecords(path_, withoutTrajectory(records), xml, generator + " " + both);
        return warningsOf(generated.report.findings).isEmpty()
                   ? relativeError(generated.image.values, runRecords(path_, records, xml, both).image.values)
                   : 1;
    }

private slots:
    void spokesTurnByTheirAngles() {
        for (const auto& [settings, degrees] : {std::pair("traj=radial", 180.0 / 101),
                                                {"traj=golden", 111.24611797},
                                                {"traj=tiny-golden", 23.62814346},
                                                {"traj=radial-360", 360.0 / 101},
                                                {"traj=radial spoke-angle=-3.5", -3.5}}) {
            VERIFY_BELOW(difference(recordsOf(spokesAt(degrees, 101)), headerFor(square), settings), 1e-4);
        }
    }

    void lineCountersOrderEvenSpokesAndGoldenOnesRunThroughFrames() {
        std::vector<Record> records = recordsOf(standardScan());
        for (std::size_t i = 0; i < records.size(); ++i) {
            records[i].line = static_cast<std::uint16_t>(i);
        }
        std::ranges::rotate(records, records.begin() + 40);
        VERIFY_BELOW(difference(records, headerFor(square), "traj=radial"), 1e-4);
        records = recordsOf(spokesAt(111.24611797, 110));
        std::for_each(records.begin() + 55, records.end(), [](Record& record) { record.repetition = 1; });
        VERIFY_BELOW(difference(records, headerFor(square), "traj=golden", "readouts=5: exclude-readouts=7,60:63"),
                     1e-4);
    }

    void partitionsMakeAStackOfAGeneratedOrAStoredPlane() {
        const Extent slab{24, 24, 6};
        const Array<Complex> object = noise(volumeOf(slab), 1);
        Acquired stack{slab, 48, {}, 3};
        for (const double partition : {-3, -2, -1, 0, 1, 2}) {
            for (const Point& k : makeTrajectory({TrajectoryKind::Radial, 38, 48}, 24)) {
                stack.points.push_back({k[0], k[1], partition * pi / 3});
            }
        }
        Array<Complex> smooth = ball(slab, 5);
        std::ranges::transform(smooth, object, smooth.begin(),
                               [](Complex a, Complex b) { return a * (2.0F + b / 4.0F); });
        stack.samples = exactForward(smooth, slab, stack.points);
        std::vector<Record> records = recordsOf(stack);
        for (std::size_t i = 0; i < records.size(); ++i) {
            records[i].partition = static_cast<std::uint16_t>(i / 38);
        }
        VERIFY_BELOW(difference(records, headerFor(slab), "traj=stack-of-stars"), 1e-4);
        const Array<Complex> expected = run(path_).image.values;
        std::ranges::for_each(records, [](Record& record) { record.columns = 2; });
        VERIFY_BELOW(relativeError(runRecords(path_, records, headerFor(slab)).image.values, expected), 1e-4);
        QCOMPARE(warningsOf(runRecords(path_, records, headerFor({24, 24, 1})).report.findings),
                 "counters-merged model-mismatch");
        VERIFY_CONTAINS(
            refusalOf([&] { runRecords(path_, recordsOf(standardScan()), headerFor(square), "traj=stack-of-stars"); }),
            "needs partitions");
    }

    void kooshIsTheSimulatorsLattice() {
        const Extent cube{16, 16, 16};
        Array<Complex> object = ball(cube, 3);
        std::ranges::rotate(object, object.begin() + 2 + 16 + 512);
        VERIFY_BELOW(difference(recordsOf(acquire(object, cube, {TrajectoryKind::Koosh, 300, 16})), headerFor(cube),
                                "traj=koosh"),
                     1e-4);
    }

    void spokesFromTheCentreWaitAndRise() {
        Acquired scan{.samplesPerReadout = 64};
        const auto areaAt = [](double sample) {
            return sample < 12 ? std::pow(std::max(0.0, sample - 2), 2) / 20 : sample - 7;
        };
        for (std::size_t i = 0; i < 202 * scan.samplesPerReadout; ++i) {
            const std::size_t spoke = i / 64;
            const auto k = std::polar(pi * areaAt(static_cast<double>(i % 64)) / areaAt(64),
                                      2 * pi * static_cast<double>(spoke) / 202);
            scan.points.push_back({k.real(), k.imag(), 0});
        }
        scan.samples = exactForward(asymmetricObject(), square, scan.points);
        VERIFY_BELOW(difference(recordsOf(scan), headerFor(square), "traj=centre-out ramp=10:2"), 1e-4);
    }

    /// By the formulas of Chan et al. (2009) and Piccini et al. (2011).
    void spokesInAVolumeFollowTheirPapers() {
        const Extent cube{16, 16, 16};
        Array<Complex> object = ball(cube, 3);
        std::ranges::rotate(object, object.begin() + 2 + 16 + 512);
        for (const bool isGolden : {true, false}) {
            Acquired scan{cube, 32, {}, 3};
            for (std::size_t spoke = 0; spoke < 442; ++spoke) {
                const std::size_t shot = spoke / 13;
                const auto n = static_cast<double>(isGolden ? spoke : spoke % 13 * 34 + shot + 1);
                const double polar =
                    isGolden ? std::acos(std::fmod(0.465571231876768 * n, 1)) : pi / 2 * std::sqrt(n / (13 * 34));
                const auto across =
                    std::polar(std::sin(polar), n * (isGolden ? 2 * pi * 0.682327803828019 : pi * (3 - std::sqrt(5))));
                for (std::size_t sample = 0; sample < 32; ++sample) {
                    scan.points.push_back(pi / 16 * fromCentre(sample, 32) *
                                          Point{across.real(), across.imag(), std::cos(polar)});
                }
            }
            scan.samples = exactForward(object, cube, scan.points);
            VERIFY_BELOW(difference(recordsOf(scan), headerFor(cube),
                                    isGolden ? "traj=golden-means" : "traj=phyllotaxis interleaves=34"),
                         1e-3);
        }
    }

    void trimmedSamplesAreLeftOutAndTheOthersStay() {
        std::vector<Record> records = recordsOf(standardScan());
        for (Record& record : records) {
            record.samples[2] = record.samples[127] = 1e3;
        }
        const Array<Complex> trimmed =
            runRecords(path_, withoutTrajectory(records), headerFor(square), "traj=radial trim=3:1").image.values;
        for (Record& record : records) {
            record.discardBefore = 3;
            record.discardAfter = 1;
        }
        VERIFY_BELOW(relativeError(trimmed, runRecords(path_, records, headerFor(square)).image.values), 1e-4);
        VERIFY_CONTAINS(refusalOf([&] { run(path_, options("trim=100:28")); }), "--trim");
    }

    void theSpiralKeepsToItsLimitsAndToNyquist() {
        SpiralDesign design = SpiralDesign::from(spiral);
        design.fovCm.push_back(-4);
        const auto arm = design.arm(100'000);
        const double step = 4258 * 4e-6;
        double angle = 0;
        for (std::size_t i = 2; i < arm.size(); ++i) {
            const double gradient = std::abs(arm[i] - arm[i - 1]) / step / 2.4;
            VERIFY_BELOW(gradient, 1.02);
            angle += std::arg(arm[i] / arm[i - 1]);
            // The first steps are too coarse for a second difference.
            if (i > 15 && gradient < 0.95) {
                VERIFY_BELOW(std::abs(std::abs(arm[i] - 2.0 * arm[i - 1] + arm[i - 2]) / step / 4e-6 / 14000 - 1),
                             0.02);
            }
        }
        // θ = 2π / arms · ∫ FOV(r) dr
        const double radius = std::abs(arm.back());
        VERIFY_BELOW(std::abs(radius / 1.6 - 1), 0.01);
        VERIFY_BELOW(std::abs(angle / (2 * pi / 12 * (24 * radius - 2 * radius * radius)) - 1), 0.01);
    }

    /// The expected point is from Gadgetron's recurrence, evaluated apart from Volute.
    void theHeadersSpiralIsGadgetrons() {
        const auto arm = SpiralDesign::from(spiral).arm(100'000);
        QCOMPARE(arm.size(), 570U);
        VERIFY_BELOW(std::abs(arm[400] - std::complex<double>(-1.251549959, -0.030058960)), 1e-7);
        Acquired scan{square, arm.size() + 20};
        for (std::size_t i = 0; i < 12 * scan.samplesPerReadout; ++i) {
            const std::size_t interleaf = i / scan.samplesPerReadout;
            const std::size_t sample = i % scan.samplesPerReadout;
            const std::complex<double> k =
                sample < arm.size() ? -arm[sample] * std::polar(pi / 1.6, -pi * static_cast<double>(interleaf) / 6) : 0;
            scan.points.push_back({k.real(), k.imag(), 0});
        }
        scan.samples = exactForward(asymmetricObject(), square, scan.points);
        const std::vector<Record> records = withoutTrajectory(recordsOf(scan));
        const Result result = runRecords(path_, records, spiralHeader(spiral));
        QCOMPARE(warningsOf(result.report.findings), "");
        VERIFY_BELOW(relativeError(result.image.values, asymmetricObject()), 0.03);

        std::map<std::string, double> other = spiral;
        other["interleaves"] = 2;
        VERIFY_CONTAINS(warningsOf(runRecords(path_, records, spiralHeader(other)).report.findings),
                        "trajectory-doubtful");
        other["krmax_per_cm"] = 0;
        VERIFY_CONTAINS(refusalOf([&] { runRecords(path_, records, spiralHeader(other)); }), "krmax_per_cm is 0");
        VERIFY_CONTAINS(refusalOf([&] { runRecords(path_, records, headerFor(square), "traj=spiral"); }),
                        "HargreavesVDS2000");
    }

    void aGeneratorThatMissesTheCentreIsDoubted() {
        const std::vector<Record> records =
            recordsOf(acquire(asymmetricObject(), square, {TrajectoryKind::Spiral, 16, 640}));
        VERIFY_CONTAINS(warningsOf(runRecords(path_, records, headerFor(square), "traj=radial").report.findings),
                        "trajectory-doubtful");
    }

    void spokesThatAreTakenForLinesAreDoubted() {
        std::vector<Record> records = recordsOf(acquire(asymmetricObject(), square, {TrajectoryKind::Radial, 64, 64}));
        for (std::uint16_t line = 0; Record & record : records) {
            // The strongest sample is in the central line.
            std::ranges::for_each(record.samples, [line](Complex& value) { value *= line == 32 ? 1.1F : 1; });
            record.line = line++;
        }
        VERIFY_CONTAINS(messageOf(runRecords(path_, records, headerFor(square), "traj=cartesian").report.findings,
                                  "trajectory-doubtful"),
                        "as strong as the central one");
    }

    /// Twice oversampled, with an early echo, partial Fourier, every other line backwards, and partitions.
    void cartesianLinesLandOnTheirCells() {
        const Extent encoded{20, 9, 4};
        Array<Complex> object = noise(volumeOf(encoded), 2);
        std::ranges::for_each(object, [](Complex& value) { value += 1; });
        std::vector<Record> records;
        Array<Point> all;
        for (std::uint16_t i = 0; i < 7 * 4; ++i) {
            Record& record = records.emplace_back(Record{.columns = 0,
                                                         .line = static_cast<std::uint16_t>(i % 7),
                                                         .partition = static_cast<std::uint16_t>(i / 7),
                                                         .centreSample = 7});
            for (int sample = 0; sample < 17; ++sample) {
                record.points.push_back(
                    {2 * pi * (sample - 7) / 20, 2 * pi * (record.line - 2) / 9, 2 * pi * (record.partition - 2) / 4});
            }
            all.insert(all.end(), record.points.begin(), record.points.end());
            record.samples = exactForward(object, encoded, record.points);
            if (i % 2 == 1) {
                std::ranges::reverse(record.samples);
                record.flags = {22};
            }
        }
        std::string xml = withEncoding(
            headerFor(encoded, {200, 90, 40}), "cartesian",
            "<encodingLimits><kspace_encoding_step_1><center>2</center></kspace_encoding_step_1></encodingLimits>");
        xml.replace(xml.rfind("<x>20</x>"), 9, "<x>10</x>");
        xml.replace(xml.rfind("<x>200</x>"), 10, "<x>100</x>");
        const Result result = runRecords(path_, records, xml);
        QCOMPARE(warningsOf(result.report.findings), "");
        const Array<Complex> whole = exactAdjoint(exactForward(object, encoded, all), encoded, all);
        Array<Complex> middle;
        for (std::size_t row = 0; row < 36; ++row) {
            std::copy_n(&whole[20 * row + 5], 10, std::back_inserter(middle));
        }
        VERIFY_BELOW(relativeError(result.image.values, middle), 1e-4);
    }

    void theSheppLoganOfIsmrmrdsToolsComesBack() {
        REQUIRE_TOOL("ismrmrd_generate_cartesian_shepp_logan");
        for (const char* extra : {"-C", "-k"}) {
            std::filesystem::remove(path_);
            QVERIFY(!outputOf("ismrmrd_generate_cartesian_shepp_logan",
                              {"-m", "64", "-c", "4", "-n", "0", "-r", "2", extra, "-o", path_})
                         .startsWith("FAILED"));
            const Result result = run(path_);
            QCOMPARE(warningsOf(result.report.findings), "");
            QCOMPARE(result.image.axes.sizeOf(AxisKind::Frame), 2U);
            // The tool stores what each coil sees, on the oversampled matrix.
            const StoredValues coils = openArrays(ArrayName(path_ + ":dataset/coil_images")).front().load();
            Array<Complex> expected(volumeOf(square));
            for (std::size_t i = 0; i < 4 * expected.size(); ++i) {
                Complex& sum = expected[i % expected.size()];
                sum = std::hypot(sum.real(), std::abs(coils.singleAt(i / 64 * 128 + 32 + i % 64)));
            }
            VERIFY_BELOW(relativeError(result.image.volume(1), expected), 1e-4);
        }
        std::filesystem::remove(path_);
        outputOf("ismrmrd_generate_cartesian_shepp_logan", {"-m", "64", "-c", "4", "-a", "2", "-w", "16", "-o", path_});
        QCOMPARE(warningsOf(run(path_).report.findings), "undersampled");
    }

    void anArraysAxesAreStatedOrGuessedAloud() {
        const Acquired scan = standardScan(3);
        const std::string data = scratch_.path("data.npy");
        writeNpyArray(data,
                      {{3, 101, 128},
                       true,
                       [&](const TestArray::Index& i) { return scan.samples[(i[0] * 101 + i[1]) * 128 + i[2]]; }},
                      "<c8", false);
        const Array<Complex> expected = run(scan.scan()).image.values;
        for (const char* axes : {"", " axes=coil,readout,sample"}) {
            const Result result = run(data, options(text("traj=radial matrix=64x64{}", axes)));
            QCOMPARE(warningsOf(result.report.findings), *axes == 0 ? "axes-guessed" : "");
            VERIFY_BELOW(relativeError(result.image.values, expected), 1e-5);
        }
    }
};

QTEST_GUILESS_MAIN(GeneratorsTest)
#include "generators_test.moc"
