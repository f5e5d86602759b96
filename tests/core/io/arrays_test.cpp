#include "core/io/arrays/array_file.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scans.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;
using Index = TestArray::Index;

namespace {

/// Lays a scan out by letters: s sample, r readout, c coil, m all samples flat, k 2 components, K 3 components,
/// 1 an axis of size 1, and f an axis of 2 whose second half is twice the first.
TestArray laidOut(const Acquired& scan, const std::string& letters, bool isData) {
    const std::string known = "srcmkK1f";
    const Index sizes{scan.samplesPerReadout, scan.readouts(), scan.coils(), scan.points.size(), 2, 3, 1, 2};
    TestArray array{{}, letters.find_first_of("kK") == std::string::npos, {}};
    std::ranges::transform(letters, std::back_inserter(array.shape),
                           [&](char letter) { return sizes[known.find(letter)]; });
    array.at = [&scan, letters, isData, packed = array.isComplex](const Index& index) -> std::complex<double> {
        const auto along = [&](const char* wanted) {
            return letters.find_first_of(wanted) < index.size() ? index[letters.find_first_of(wanted)] : 0;
        };
        const std::size_t flat = along("r") * scan.samplesPerReadout + along("sm");
        if (isData) {
            return scan.samples[along("c") * scan.points.size() + flat] * static_cast<float>(1 + along("f"));
        }
        return packed ? std::complex(scan.points[flat][0], scan.points[flat][1]) : scan.points[flat][along("kK")];
    };
    return array;
}

TestArray dataOf(const Acquired& scan, const std::string& letters) { return laidOut(scan, letters, true); }
TestArray trajectoryOf(const Acquired& scan, const std::string& letters) { return laidOut(scan, letters, false); }

} // namespace

class ArraysTest : public QObject {
    Q_OBJECT

    const Acquired scan_ = standardScan(3);
    const Array<Complex> reference_ = run(scan_.scan()).image.values;
    Scratch scratch_;
    const std::string data_ = scratch_.path("data.npy");
    const std::string trajectory_ = scratch_.path("traj.npy");
    const std::string mat_ = scratch_.path("scan.mat");

    Result runNpy(const TestArray& data, const TestArray& trajectory, const std::string& more = {},
                  bool fortran = false) {
        writeNpyArray(data_, data, "<c8", fortran);
        writeNpyArray(trajectory_, trajectory, trajectory.isComplex ? "<c16" : "<f8", fortran);
        return run(data_, options(text("matrix=64x64 traj={} {}", trajectory_, more)));
    }

private slots:
    void axesAreFoundInAnyOrder() {
        for (const char* data : {"crs", "src", "rcs", "1src1", "csr"}) {
            for (const char* trajectory : {"rsk", "Ksr", "sr", "skr"}) {
                for (const bool fortran : {false, true}) {
                    const Result result = runNpy(dataOf(scan_, data), trajectoryOf(scan_, trajectory), {}, fortran);
                    QVERIFY2(sameBits(result.image.values, reference_), text("{} {}", data, trajectory).c_str());
                    QCOMPARE(warningsOf(result.report.findings), "");
                }
            }
        }
    }

    void theSampleAxisIsNotToldByItsLengthOrStepAlone() {
        // So many spokes that the step between them is the smaller.
        Acquired many = acquire(asymmetricObject(), {64, 64, 1}, {TrajectoryKind::Radial, 300, 64}, 2);
        many.at(250, 1, 9) = static_cast<float>(qQNaN());
        QCOMPARE(tallyOf(runNpy(dataOf(many, "src"), trajectoryOf(many, "sr")).report.findings, "non-finite-sample"),
                 "1 at readout 250, coil 1, sample 9");
    }

    void flatListsFitEachOtherAndShapedArrays() {
        VERIFY_BELOW(relativeError(runNpy(dataOf(scan_, "mc"), trajectoryOf(scan_, "mk")).image.values, reference_),
                     1e-6);
        for (const auto& [data, trajectory] : {std::pair("crs", "mk"), std::pair("cm", "rsk")}) {
            const Result result = runNpy(dataOf(scan_, data), trajectoryOf(scan_, trajectory));
            QVERIFY(sameBits(result.image.values, reference_));
            QCOMPARE(warningsOf(result.report.findings), "");
            // A point's signal is the same everywhere, so it leaves the list's order open.
            Acquired point = scan_;
            std::ranges::fill(point.samples, Complex(1));
            VERIFY_CONTAINS(warningsOf(runNpy(dataOf(point, data), trajectoryOf(point, trajectory)).report.findings),
                            "axes-guessed");
        }
    }

    void aSizeOfThreeIsNotAlwaysTheComponents() {
        const Acquired spiral = acquire(asymmetricObject(), {64, 64, 1}, {TrajectoryKind::Spiral, 3, 3000}, 4);
        QVERIFY(sameBits(runNpy(dataOf(spiral, "crs"), trajectoryOf(spiral, "rsk")).image.values,
                         run(spiral.scan()).image.values));
    }

    void equalSizesAreSettledByContentOrByAxes() {
        const Acquired square = acquire(asymmetricObject(), {64, 64, 1}, {TrajectoryKind::Radial, 96, 96}, 2);
        const Array<Complex> expected = run(square.scan()).image.values;
        for (const char* data : {"crs", "csr", "src"}) {
            for (const char* trajectory : {"rsk", "ksr"}) {
                const Result found = runNpy(dataOf(square, data), trajectoryOf(square, trajectory));
                QVERIFY(sameBits(found.image.values, expected));
                QCOMPARE(warningsOf(found.report.findings), "");
            }
        }
        // A point's signal is the same everywhere, so it settles nothing.
        Acquired point = square;
        std::ranges::fill(point.samples, Complex(1));
        VERIFY_CONTAINS(warningsOf(runNpy(dataOf(point, "crs"), trajectoryOf(point, "rsk")).report.findings),
                        "axes-guessed");
        const Result told = runNpy(dataOf(square, "csr"), trajectoryOf(square, "rsk"), "axes=coil,sample,readout");
        QVERIFY(sameBits(told.image.values, expected));
        QCOMPARE(warningsOf(told.report.findings), "");
    }

    void coilsBetweenNamedAxesDoNotHideTheirOrder() {
        // Two frames of two arms, with two components.
        const Acquired arms = acquire(asymmetricObject(), {64, 64, 1}, {TrajectoryKind::Spiral, 2, 4000}, 3);
        const Image image =
            runNpy(dataOf(arms, "fcrs"), trajectoryOf(arms, "frsk"), "axes=frame,coil,readout,sample").image;
        QVERIFY(sameBits(image.volume(0), run(arms.scan()).image.values));
    }

    void framesAreNeverMergedSilently() {
        VERIFY_CONTAINS(refusalOf([&] { runNpy(dataOf(scan_, "fcrs"), trajectoryOf(scan_, "rsk")); }), "--axes");
        QCOMPARE(warningsOf(runNpy(dataOf(scan_, "fcrs"), trajectoryOf(scan_, "frsk"), "axes=frame,coil,readout,sample")
                                .report.findings),
                 "");
        const Image image =
            runNpy(dataOf(scan_, "fcrs"), trajectoryOf(scan_, "rsk"), "axes=frame,coil,readout,sample").image;
        QCOMPARE(image.axes.sizeOf(AxisKind::Frame), 2U);
        QVERIFY(sameBits(image.volume(0), reference_));
        VERIFY_BELOW(std::abs(relativeError(image.volume(1), reference_) - 1), 1e-6);
        // A trajectory that repeats along the frames fits them as readouts too.
        QCOMPARE(warningsOf(runNpy(dataOf(scan_, "cfrs"), trajectoryOf(scan_, "frsk")).report.findings),
                 "axes-guessed model-mismatch");
        VERIFY_CONTAINS(
            refusalOf([&] { runNpy(dataOf(scan_, "fcrs"), trajectoryOf(scan_, "rsk"), "axes=coil,sample"); }),
            "--axes names 2 axes");
    }

    void everyNumberTypeAndByteOrderIsRead() {
        const TestArray array{
            {2, 3}, true, [](const Index& i) { return std::complex(static_cast<double>(3 * i[0] + i[1]) - 4, 0.5); }};
        for (const std::string descr : {"<c8", ">c8", "<c16", ">c16", "<f4", ">f8", "<i2", ">i2"}) {
            writeNpyArray(data_, array, descr, false);
            const StoredValues values = openArrays(ArrayName(data_)).front().load();
            QCOMPARE(values.singleAt(1), Complex(-3, descr[1] == 'c' ? 0.5F : 0));
            QCOMPARE(values.at(5).real(), 1.0);
        }
    }

    void bartDimensionsHaveTheirRoles() {
        writeCflArray(scratch_.path("t"), trajectoryOf(scan_, "Ksr"));
        writeCflArray(scratch_.path("d"), dataOf(scan_, "1src111111111f"));
        for (const char* name : {"d.cfl", "d.hdr", "d"}) {
            const Image image = run(scratch_.path(name), options("matrix=64x64 traj=" + scratch_.path("t"))).image;
            QCOMPARE(image.axes.sizeOf(AxisKind::Slice), 2U);
            VERIFY_BELOW(relativeError(image.volume(0), reference_), 1e-5);
        }
    }

    void matArraysAreFoundByShapeAndType() {
        const TestArray dwell{{1, 1}, false, [](const Index&) { return 4.0; }};
        for (const bool version73 : {false, true}) {
            for (const char* structName : {"", "scan"}) {
                writeMatArrays(mat_, {{"a", dwell}, {"b", trajectoryOf(scan_, "sr")}, {"c", dataOf(scan_, "src")}},
                               version73, structName);
                QVERIFY(sameBits(run(mat_, options("matrix=64x64")).image.values, reference_));
            }
        }
    }

    void ofTwoComplexArraysTheSmoothOneIsTheTrajectory() {
        const Acquired single = standardScan();
        writeMatArrays(mat_, {{"k", trajectoryOf(single, "sr")}, {"signal", dataOf(single, "sr")}}, false);
        QVERIFY(sameBits(run(mat_, options("matrix=64x64")).image.values, run(single.scan()).image.values));
        const std::string twins = scratch_.path("twins.mat");
        writeMatArrays(twins, {{"a", dataOf(single, "sr")}, {"b", dataOf(single, "sr")}}, false);
        const QString refused = refusalOf([&] { run(twins); });
        VERIFY_CONTAINS(refused, "twins.mat:a (128x101 complex) with --traj");
        VERIFY_CONTAINS(refused, "twins.mat:b (128x101 complex) with --traj");
        QVERIFY(sameBits(run(mat_ + ":signal", options("matrix=64x64")).image.values, run(single.scan()).image.values));
        VERIFY_CONTAINS(refusalOf([&] { run(mat_ + ":nothing"); }), "no numeric array 'nothing'");
    }

    void weightsBesideTheDataAreUsedIfTheyBehaveAsWeights() {
        const auto radius = [](const Index& i) { return std::abs(static_cast<double>(i[0]) - 64); };
        const TestArray ramp{{128, 101}, false, [&](const Index& i) { return 1000 * std::max(radius(i), 1.0 / 6); }};
        writeMatArrays(mat_, {{"d", dataOf(scan_, "src")}, {"k", trajectoryOf(scan_, "sr")}, {"w", ramp}}, false);
        const Result used = run(mat_, options("matrix=64x64"));
        VERIFY_CONTAINS(messageOf(used.report.findings, "weights-supplied"), "scan.mat:w");
        VERIFY_BELOW(relativeError(used.image.values, reference_), 1e-3);

        const TestArray times{{128, 101}, false, [](const Index& i) { return static_cast<double>(i[0]); }};
        writeMatArrays(mat_, {{"d", dataOf(scan_, "src")}, {"k", trajectoryOf(scan_, "sr")}, {"t", times}}, false);
        const Result ignored = run(mat_, options("matrix=64x64"));
        VERIFY_CONTAINS(messageOf(ignored.report.findings, "weights-unused"), "scan.mat:t");
        QVERIFY(sameBits(ignored.image.values, reference_));
        QCOMPARE(warningsOf(run(mat_, options("matrix=64x64 density=" + mat_ + ":t")).report.findings),
                 "weights-uneven");
    }

    void theUsersWeightsAreCheckedAndScaled() {
        const std::string path = scratch_.path("w.npy");
        const auto withWeights = [&](const TestArray& weights) {
            writeNpyArray(path, weights, "<f4", false);
            return runNpy(dataOf(scan_, "crs"), trajectoryOf(scan_, "rsk"), "density=" + path);
        };
        const auto ramp = [](const Index& i) {
            return 1e-7 * std::max(std::abs(static_cast<double>(i.back()) - 64), 1.0 / 6);
        };
        VERIFY_BELOW(relativeError(withWeights({{128}, false, ramp}).image.values, reference_), 1e-3);
        const Result holed =
            withWeights({{101, 128}, false, [&](const Index& i) { return i == Index{4, 5} ? qQNaN() : ramp(i); }});
        QCOMPARE(tallyOf(holed.report.findings, "bad-weight"), "1 at readout 4, sample 5");
        VERIFY_BELOW(relativeError(holed.image.values, reference_), 1e-3);
        VERIFY_CONTAINS(refusalOf([&] { withWeights({{100, 128}, false, ramp}); }), "fits the data");
        VERIFY_CONTAINS(refusalOf([&] { withWeights({{128}, false, [](const Index&) { return 0.0; }}); }),
                        "zero round the centre");
    }

    void mismatchedShapesAreRefusedWithBoth() {
        Acquired fewer = scan_;
        fewer.points.resize(std::size_t{100} * 128);
        const QString refused = refusalOf([&] { runNpy(dataOf(scan_, "crs"), trajectoryOf(fewer, "rsk")); });
        VERIFY_CONTAINS(refused, "traj.npy (100x128x2 real)");
        VERIFY_CONTAINS(refused, "data.npy (3x101x128 complex)");
        VERIFY_CONTAINS(refusalOf([&] { run(data_); }), "--traj");
        VERIFY_CONTAINS(refusalOf([&] { run(trajectory_); }), "k-space data is complex");
    }

    void framesThatEachHaveATrajectoryAreNeverMergedInSilence() {
        // The second frame's spokes are turned; and then they are not, as when a trajectory is tiled.
        for (const double turn : {0.01, 0.0}) {
            TestArray points = trajectoryOf(scan_, "fkm");
            points.at = [&](const Index& i) {
                const Point& k = scan_.points[i[2]];
                const std::complex<double> turned =
                    std::complex(k[0], k[1]) * std::polar(1.0, turn * static_cast<double>(i[0]));
                return i[1] == 0 ? turned.real() : turned.imag();
            };
            points.shape[0] = 5;
            TestArray data = dataOf(scan_, "fcm");
            data.shape[0] = 5;
            VERIFY_CONTAINS(warningsOf(runNpy(data, points).report.findings), "axes-guessed");
            const Result told = runNpy(data, points, "axes=frame,coil,sample");
            QCOMPARE(told.image.volumes(), 5U);
            VERIFY_BELOW(relativeError(told.image.volume(0), reference_), 1e-3);
        }
    }

    void aFileCutAnywhereIsRefused() {
        writeNpyArray(data_, dataOf(scan_, "crs"), "<c8", false);
        writeNpyArray(trajectory_, trajectoryOf(scan_, "rsk"), "<f4", false);
        writeCflArray(scratch_.path("d"), dataOf(scan_, "1src"));
        writeMatArrays(mat_, {{"d", dataOf(scan_, "src")}}, false);
        writeMatArrays(scratch_.path("new.mat"), {{"d", dataOf(scan_, "src")}}, true);
        for (const std::string& path : {data_, scratch_.path("d.cfl"), mat_, scratch_.path("new.mat")}) {
            const std::string whole = readFile(path);
            for (const std::size_t size :
                 {std::size_t{9}, std::size_t{100}, std::size_t{600}, whole.size() / 2, whole.size() - 8}) {
                writeFile(path, whole.substr(0, size));
                const QString refused = refusalOf([&] { run(path, options("traj=" + trajectory_)); });
                VERIFY_CONTAINS(refused, "truncated");
                VERIFY_CONTAINS(refused, QString::fromStdString(path));
            }
        }
    }

    void aDamagedMatIsRefusedAndNotReadAsZeros() {
        writeMatArrays(mat_, {{"k", trajectoryOf(scan_, "sr")}, {"d", dataOf(scan_, "src")}}, false);
        std::string bytes = readFile(mat_);
        std::fill_n(bytes.end() - 30'000, 3000, 0);
        writeFile(mat_, bytes);
        VERIFY_CONTAINS(refusalOf([&] { run(mat_); }), "damaged");
    }

    void aHeaderThatClaimsTooMuchAllocatesNothing() {
        writeFile(scratch_.path("d.hdr"), "# Dimensions\n4294967296 4294967296 4294967296\n");
        writeFile(scratch_.path("d.cfl"), "12345678");
        VERIFY_CONTAINS(refusalOf([&] { run(scratch_.path("d")); }), "truncated");
    }
};

QTEST_APPLESS_MAIN(ArraysTest)
#include "arrays_test.moc"
