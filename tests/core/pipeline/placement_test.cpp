// Geometry that the user gives, and the switches for what no header states.
#include "core/io/images/export_image.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/markers.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class PlacementTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const std::string scan_ = scratch_.path("scan.h5");
    const std::string header_ = headerFor({64, 64, 1}, {192, 256, 4});
    const std::string volumeHeader_ = headerFor({24, 24, 24}, {48, 72, 96});
    const Pose axial_{{}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};

    /// How far the marker lands from `expected`, in millimetres.
    double miss(const std::vector<Record>& records, const std::string& xml, const std::string& settings,
                const Point& expected) {
        exportImage(scratch_.path("image.nii"), runRecords(scan_, records, xml, settings).image, Overwrite::Yes);
        return distance(markerIn(scratch_.path("image.nii")), expected);
    }

    static std::vector<Record> withoutPoses(std::vector<Record> records) {
        std::ranges::for_each(records, [](Record& record) { record.pose = {}; });
        return records;
    }

private slots:
    void optionsPlaceAScanThatHasNoGeometry() {
        VERIFY_BELOW(miss(markerAt({}), header_, "orientation=axial", {27, -24, 0}), 0.2);
        VERIFY_BELOW(miss(markerAt({}), header_, "orientation=coronal position=1:2:3", {28, 2, 27}), 0.2);
        VERIFY_BELOW(miss(markerAt({}), header_, "orientation=sagittal", {0, 27, 24}), 0.2);
        VERIFY_BELOW(miss(markerInVolumeAt({}), volumeHeader_, "orientation=0:1:0:1:0:0:0:0:1", {-9, 8, 20}), 0.2);
        VERIFY_BELOW(miss(markerInVolumeAt({}), volumeHeader_, "orientation=0:1:0:1:0:0", {-9, 8, -20}), 0.2);
        const std::vector<Record> slices = withoutPoses(markerInSlices(axial_, {0, 0, 0, 0}));
        VERIFY_BELOW(miss(slices, header_, "orientation=axial", {27, -24, -4}), 0.2);
        VERIFY_BELOW(miss(slices, header_, "orientation=axial slice-spacing=7 position=0:0:100", {27, -24, 93}), 0.2);
        VERIFY_CONTAINS(refusalOf([&] { runRecords(scan_, markerAt({}), header_, "position=1:2:3"); }),
                        "--orientation");
    }

    void aPositionAloneMovesTheScansOwnStack() {
        VERIFY_BELOW(miss(markerInSlices(axial_, {18, 12, 6, 0}), header_, "position=1:1:50", {28, -23, 56}), 0.2);
    }

    void aReferenceGivesItsGeometryAndFieldOfView() {
        for (const double handedness : {1.0, -1.0}) {
            const Pose pose = obliquePose(handedness);
            const std::vector<std::tuple<std::vector<Record>, std::string, std::string, Point>> cases{
                {markerAt(pose), header_, "matrix=64x64", {27, -24, 0}},
                {markerInSlices(pose, {0, 6, 12}), header_, "matrix=64x64", {27, -24, 6}},
                {markerInVolumeAt(pose), volumeHeader_, "matrix=24x24x24", {8, -9, 20}}};
            for (const auto& [records, xml, matrix, mm] : cases) {
                const Image reference =
                    runRecords(scan_, records, xml, xml == header_ ? "matrix=37x50" : "matrix=12x17x9").image;
                for (const char* name : {"reference.nii.gz", "reference.dcm"}) {
                    exportImage(scratch_.path(name), reference, Overwrite::Yes);
                    VERIFY_BELOW(miss(withoutPoses(records), "", matrix + " geometry-from=" + scratch_.path(name),
                                      offsetFrom(pose, mm)),
                                 0.2);
                }
            }
        }
    }

    void aReferenceThatDoesNotFitIsRefusedOrWarnedOf() {
        const std::string reference = scratch_.path("reference.nii");
        const auto withReference = [&](const std::vector<Record>& records, const std::string& xml) {
            return runRecords(scan_, records, xml, "geometry-from=" + reference);
        };
        exportImage(reference, runRecords(scan_, markerInSlices(axial_, {0, 6, 12}), header_).image, Overwrite::Yes);
        VERIFY_CONTAINS(refusalOf([&] { withReference(markerAt({}), header_); }), "the scan is 2D");
        VERIFY_CONTAINS(refusalOf([&] { withReference(markerInSlices(axial_, {0, 6}), header_); }), "has 2 slices");
        QCOMPARE(warningsOf(withReference(markerInSlices(axial_, {0, 6, 12}), headerFor({64, 64, 1})).report.findings),
                 "reference-differs");
        exportImage(reference, runRecords(scan_, markerAt({}), header_).image, Overwrite::Yes);
        VERIFY_CONTAINS(refusalOf([&] { withReference(markerAt({}), header_); }), "states no orientation");
        writeFile(reference, std::string(1000, 'x'));
        VERIFY_CONTAINS(refusalOf([&] { withReference(markerAt({}), header_); }), "neither NIfTI nor DICOM");
    }

    void axesFlipAndSwapAndTheSignTurnsTheImage() {
        for (const auto& [settings, expected] : {std::pair("traj-axes=-x,y", Point{-27, -24, 0}),
                                                 {"traj-axes=y,x", {-18, 36, 0}},
                                                 {"traj-axes=-y,x", {18, 36, 0}},
                                                 {"sign=plus", {-27, 24, 0}},
                                                 {"sign=plus traj-axes=-x,y", {27, 24, 0}}}) {
            VERIFY_BELOW(miss(markerAt(axial_), header_, settings, expected), 0.2);
        }
        VERIFY_BELOW(miss(markerInVolumeAt(axial_), volumeHeader_, "traj-axes=z,x,-y", {10, 12, 12}), 0.2);
        VERIFY_CONTAINS(refusalOf([&] { runRecords(scan_, markerAt(axial_), header_, "traj-axes=z,y,x"); }), "no kz");
    }

    void theOtherSignKeepsThePhase() {
        Acquired scan = standardScan();
        std::ranges::for_each(scan.samples, [](Complex& value) { value *= Complex(0, 1); });
        const Array<Complex> expected = run(scan.scan()).image.values;
        VERIFY_BELOW(relativeError(run(scan.scaledBy(-1).scan(), options("sign=plus")).image.values, expected), 1e-6);
    }

    void aShiftMovesTheViewAndNotTheAnatomy() {
        const Pose pose = obliquePose(-1);
        VERIFY_BELOW(miss(markerAt(pose), header_, "fov-shift=27:-24", offsetFrom(pose, {27, -24, 0})), 0.2);
        const Array<Complex> image = runRecords(scan_, markerAt(pose), header_, "fov-shift=27:-24").image.values;
        QCOMPARE(std::ranges::max_element(image, {}, [](Complex value) { return std::abs(value); }) - image.begin(),
                 32 * 64 + 32);
        VERIFY_BELOW(miss(markerInVolumeAt(pose), volumeHeader_, "fov-shift=3:0:11", offsetFrom(pose, {8, -9, 20})),
                     0.2);
        VERIFY_CONTAINS(refusalOf([&] { runRecords(scan_, markerAt(pose), "", "fov-shift=1:1"); }), "field of view");
    }

    /// These samples are encoded about the isocentre, whatever position their headers state.
    void aShiftToThePositionMendsAScanThatLacksIt() {
        const Pose offCentre{offsetFrom({{}, obliquePose(1).directions}, {20, -10, 33}), obliquePose(1).directions};
        VERIFY_BELOW(miss(markerAt(offCentre), header_, "fov-shift=position",
                          offsetFrom({{}, offCentre.directions}, {27, -24, 33})),
                     0.2);
        VERIFY_CONTAINS(refusalOf([&] { runRecords(scan_, markerAt({}), header_, "fov-shift=position"); }), "has none");
    }
};

QTEST_APPLESS_MAIN(PlacementTest)
#include "placement_test.moc"
