// Other images that have a geometry of their own: references, and maps to lay over the scan.
#include "core/io/images/export_image.hpp"
#include "core/io/images/resampling.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/markers.hpp"
#include "tests/support/tools.hpp"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>

using namespace volute;
using namespace volute::test;

namespace {

/// Calls visit(index, place) for each voxel of a volume, or of a stack of slices.
template <class Visit> void forEachPlace(const ImageGrid& grid, const Visit& visit) {
    const Affine affine = grid.geometry.affine(grid.matrix).value_or(Affine{});
    const auto [x, y, z] = grid.matrix;
    for (std::size_t index = 0; index < x * y * z * grid.geometry.poses.size(); ++index) {
        visit(index, affine.poseAt({index % x, index / x % y, index / x / y}).position);
    }
}

/// Linear, so that interpolation is exact.
double slopeAt(const Point& place) { return 1000 + place[0] - 2 * place[1] + 0.5 * place[2]; }

} // namespace

class ReferencesTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const std::string scan_ = scratch_.path("scan.h5");
    const std::string header_ = headerFor({64, 64, 1}, {192, 192, 4});
    const std::string other_ = scratch_.path("other.nii");

    double miss(const Result& result, const Point& expected) {
        exportImage(scratch_.path("image.nii"), result.image, Overwrite::Yes);
        return distance(markerIn(scratch_.path("image.nii")), expected);
    }

    void writeSlope(const ImageGrid& grid, std::size_t coils = 1) {
        Image image{.matrix = grid.matrix, .axes = {{AxisKind::Coil, coils}}, .geometry = grid.geometry};
        for (std::size_t coil = 0; coil < coils; ++coil) {
            forEachPlace(grid, [&](std::size_t /*index*/, const Point& place) {
                image.values.emplace_back(slopeAt(place) * static_cast<double>(coil + 1));
            });
        }
        exportImage(other_, image, Overwrite::Yes);
    }

private slots:
    void theOrderInWhichAReferenceIsStoredDoesNotMatter() {
        const Pose pose = obliquePose(1);
        for (unsigned way = 0; way < 48; ++way) {
            std::array<std::size_t, 3> order{0, 1, 2};
            for (unsigned turn = 0; turn < way / 8; ++turn) {
                std::ranges::next_permutation(order);
            }
            Pose stored{pose.position};
            Point voxel{};
            for (std::size_t axis = 0; axis < 3; ++axis) {
                stored.directions[axis] = (((way >> axis) & 1U) != 0 ? -1 : 1) * pose.directions[order[axis]];
                voxel[axis] = std::array{2, 3, 4}.at(order[axis]);
            }
            writeSlope({{24, 24, 24}, {voxel, {stored}}});
            const Result result = runRecords(scan_, markerInVolumeAt(pose), headerFor({24, 24, 24}, {48, 72, 96}),
                                             "geometry-from=" + other_);
            VERIFY_BELOW(miss(result, offsetFrom(pose, {8, -9, 20})), 0.2);
            QVERIFY(!warningsOf(result.report.findings).contains("reference"));
        }
    }

    void dcm2niixsFlipIsUndone() {
        REQUIRE_TOOL("dcm2niix");
        const Pose pose = obliquePose(-1);
        const std::vector<Record> records = markerInSlices(pose, {12, 6, 0, 18});
        exportImage(scratch_.path("series.dcm"), runRecords(scan_, records, header_).image, Overwrite::Yes);
        outputOf("dcm2niix", {"-b", "n", "-g", "i", "-f", "theirs", "-o", scratch_.folder().toStdString(),
                              scratch_.path("series.dcm")});
        const Result result = runRecords(scan_, records, header_, "geometry-from=" + scratch_.path("theirs.nii"));
        VERIFY_BELOW(miss(result, offsetFrom(pose, {27, -18, 6})), 0.2);
        QCOMPARE(warningsOf(result.report.findings), "");
    }

    void anOrientationOrdersTheAxesAndTheReferenceKeepsItsTilt() {
        const Point x{std::cos(0.4), 0, std::sin(0.4)};
        const Pose tilted{{3, 4, 5}, {x, {0, 1, 0}, cross(x, {0, 1, 0})}};
        writeSlope({{63, 63, 1},
                    {Point{192.0 / 63, 192.0 / 63, 4}, {{tilted.position, {{{0, -1, 0}, x, tilted.directions[2]}}}}}});
        const Result result = runRecords(scan_, markerAt({}), header_, "orientation=axial geometry-from=" + other_);
        VERIFY_BELOW(miss(result, offsetFrom(tilted, {27, -18, 0})), 0.2);
        QCOMPARE(warningsOf(result.report.findings), "");
    }

    void aMapOfTheNextSliceIsRefusedAndAPlaceholderIsNoGeometry() {
        const Pose pose = obliquePose(1);
        const ImageGrid grid{{16, 12, 1}, {Point{3, 4, 5}, {pose}}};
        Findings findings;
        writeSlope({grid.matrix, {Point{3, 4, 5}, {{offsetFrom(pose, {0, 0, 5}), pose.directions}}}});
        VERIFY_CONTAINS(refusalOf([&] { readOnGrid(other_, grid, {}, findings); }), "lies outside the image");
        writeSlope({grid.matrix, {Point{1, 1, 1}, {{{8, 6, 0}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}}}});
        QCOMPARE(readOnGrid(other_, grid, {}, findings).at(1).real(), slopeAt({1, 0, 0}));
        QVERIFY(findings.all().empty());
    }

    void aJoinedStudyKeepsItsDateInIsmrmrdsForm() {
        std::string xml = header_;
        xml.insert(
            xml.find("<encoding>"),
            "<measurementInformation><frameOfReferenceUID>1.2.78</frameOfReferenceUID></measurementInformation>");
        Image reference = runRecords(scan_, markerAt(obliquePose(1)), xml).image;
        reference.study.date = "2019-03-14";
        reference.study.time = "22:34:35";
        exportImage(scratch_.path("study.dcm"), reference, Overwrite::No);
        const Study joined = run(scan_, options("geometry-from=" + scratch_.path("study.dcm"))).image.study;
        QCOMPARE(joined.date + " " + joined.time, "2019-03-14 22:34:35");
    }

    void whatCannotBeComparedIsWarnedOf() {
        const Pose pose = obliquePose(1);
        exportImage(other_, runRecords(scan_, markerAt(pose), header_).image, Overwrite::Yes);
        const Point diagonal = std::sqrt(0.5) * (pose.directions[0] + pose.directions[1]);
        for (const Pose& own :
             {Pose{}, Pose{{}, {diagonal, cross(pose.directions[2], diagonal), pose.directions[2]}}}) {
            QCOMPARE(warningsOf(runRecords(scan_, markerAt(own), header_, "geometry-from=" + other_).report.findings),
                     "reference-unchecked");
        }
    }

    void aMapIsSampledWhereTheImagesVoxelsAre() {
        writeSlope({{40, 50, 45}, {Point{9, 8, 7}, {{{}, {{{0, -1, 0}, {0, 0, 1}, {1, 0, 0}}}}}}}, 2);
        const Pose pose = obliquePose(1);
        const ImageGrid slices{{16, 12, 1}, {Point{3, 4, 5}, {pose, {offsetFrom(pose, {0, 0, 10}), pose.directions}}}};
        Findings findings;
        const ImageArray laid = readOnGrid(other_, slices, {2}, findings);
        QCOMPARE(join(laid.shape, " "), "16 12 2 2");
        double worst = 0;
        forEachPlace(slices, [&](std::size_t index, const Point& place) {
            const std::size_t secondCoil = index / 192 * 384 + 192 + index % 192;
            worst = std::max(worst, std::abs(laid.at(secondCoil) / 2.0 - slopeAt(place)));
        });
        VERIFY_BELOW(worst, 0.4); // a place within a hundredth of a voxel counts as that voxel
        QCOMPARE(warningsOf(findings), "");
        const ImageGrid elsewhere{{16, 12, 1}, {Point{3, 4, 5}, {{{900, 0, 0}, pose.directions}}}};
        VERIFY_CONTAINS(refusalOf([&] { readOnGrid(other_, elsewhere, {2}, findings); }), "lies outside the image");
    }

    void aFlippedFieldMapGivesTheSameImage() {
        const Pose pose = obliquePose(1);
        const auto corrected = [&](const Pose& stored) {
            writeSlope({{64, 64, 1}, {Point{3, 3, 4}, {stored}}});
            return runRecords(scan_, markerAt(pose), header_, "dwell=5 field-map=" + other_).image.values;
        };
        const Array<Complex> expected = corrected(pose);
        const Array<Complex> flipped =
            corrected({offsetFrom(pose, {0, -3, 0}), {pose.directions[0], -pose.directions[1], pose.directions[2]}});
        VERIFY_BELOW(selftest::relativeError(flipped, expected), 1e-4);
    }

    void aScanLiesWhereTheScannersOwnImageDoes() {
        if (publicDataFolder().empty()) {
            QSKIP("the public scans are not installed");
        }
        const std::string folder = publicDataFolder() + "pulseq-orientation/";
        const auto pixelsOf = [](const std::string& path, OFString& place) {
            DcmFileFormat file;
            file.loadFile(path.c_str());
            file.getDataset()->findAndGetOFStringArray(DCM_ImagePositionPatient, place);
            const Uint16* pixels = nullptr;
            unsigned long count = 0;
            file.getDataset()->findAndGetUint16Array(DCM_PixelData, pixels, &count);
            return std::vector<double>(pixels, pixels + count);
        };
        const auto pointOf = [](const OFString& place) {
            const QStringList parts = QString(place.c_str()).split('\\');
            return Point{parts.at(0).toDouble(), parts.at(1).toDouble(), parts.at(2).toDouble()};
        };
        OFString theirPlace;
        const std::vector<double> theirs = pixelsOf(folder + "scanner.dcm", theirPlace);
        for (const std::string& more : {std::string(), "geometry-from=" + folder + "scanner.dcm"}) {
            const Result result = run(folder + "meas_MID00107_FID33064_sol12.dat",
                                      options(text("traj={}traj.npy fov=256 matrix=256x256 {}", folder, more)));
            QCOMPARE(warningsOf(result.report.findings), "");
            exportImage(scratch_.path("ours.dcm"), result.image, Overwrite::Yes);
            OFString ourPlace;
            const std::vector<double> ours = pixelsOf(scratch_.path("ours.dcm/000001.dcm"), ourPlace);
            // Both are sagittal with pixels of 1 mm, so the corners' distance says which pixels are in one place.
            const Point apart = pointOf(ourPlace) - pointOf(theirPlace);
            VERIFY_BELOW(distance(apart, {0, std::round(apart[1]), std::round(apart[2])}), 0.01);
            VERIFY_BELOW(length(apart), 1.5);
            std::array<double, 3> sums{};
            for (long pixel = 512; pixel < 254L * 256; ++pixel) {
                const double a = ours.at(static_cast<std::size_t>(pixel));
                const double b =
                    theirs.at(static_cast<std::size_t>(pixel + std::lround(apart[1]) - 256 * std::lround(apart[2])));
                sums = {sums[0] + a * b, sums[1] + a * a, sums[2] + b * b};
            }
            qInfo("correlation %.4f", sums[0] / std::sqrt(sums[1] * sums[2]));
            VERIFY_BELOW(1 - sums[0] / std::sqrt(sums[1] * sums[2]), 0.002);
        }
    }
};

QTEST_GUILESS_MAIN(ReferencesTest)
#include "references_test.moc"
