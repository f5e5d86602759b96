#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/twix_fixture.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

const std::string radialProtocol =
    "<ParamString.\"tPatientName\">  { }\n<ParamString.\"tPatientName\"> { <Visible> \"true\" \"M\xFCller^J\xF6rg\" }\n"
    "<ParamLong.\"PatientSex\"> { 2 }\n<ParamDouble.\"flUsedPatientWeight\"> { <Precision> 6 }\n"
    "### ASCCONV BEGIN ###\nsKSpace.lBaseResolutionPrevious = 1\nsKSpace.lBaseResolution\t = "
    "\t64\nsKSpace.ucTrajectory = 0x2\nalTE[0] = 450\n"
    "sSliceArray.asSlice[0].dReadoutFOV = 192.0\nsSliceArray.asSlice[0].dThickness = 4.0\n### ASCCONV END ###\n";

} // namespace

class TwixTest : public QObject {
    Q_OBJECT

    const Acquired scan_ = standardScan(3);
    const Array<Complex> expected_ = run(scan_.scan()).image.values;
    Scratch scratch_;
    const std::string path_ = scratch_.path("named anything.npy");

    [[nodiscard]] std::string fileOf(TwixVersion version, const std::vector<Record>& records) const {
        const std::string measurement = twixMeasurement(version, radialProtocol, records);
        return version == TwixVersion::Vb ? measurement : twixFile({measurement});
    }

    Result runBytes(const std::string& bytes, const std::string& settings = "traj=radial") {
        writeFile(path_, bytes);
        return run(path_, options(settings));
    }

private slots:
    void bothLayoutsGiveTheImageAndSetTheRestAside() {
        std::vector<Record> records = recordsOf(scan_);
        records[3].flags = {22, 23};
        for (const unsigned flag : {25, 1, 21, 15, 22}) {
            records.insert(records.begin() + flag, {.coils = 2, .samples = Array<Complex>(20, 1e6), .flags = {flag}});
        }
        for (const TwixVersion version : {TwixVersion::Vb, TwixVersion::Vd}) {
            const Result result = runBytes(fileOf(version, records));
            QCOMPARE(warningsOf(result.report.findings), "");
            VERIFY_CONTAINS(messageOf(result.report.findings, "readouts-set-aside"),
                            "1 calibration, 1 feedback, 1 noise, 1 phase correction, 1 phase stabilisation");
            VERIFY_BELOW(relativeError(result.image.values, expected_), 1e-5);
            QCOMPARE(result.image.geometry.voxelMm, (Point{3, 3, 4}));
            const Study& study = result.image.study;
            QCOMPARE(text("{}|{}|{}|{}", study.patientName, study.sex, study.weightKg, study.technique.echoMs.at(0)),
                     "Müller^Jörg|M||0.45");
        }
    }

    void theQuaternionGivesTheDirections() {
        std::vector<Record> records = recordsOf(scan_);
        std::ranges::for_each(records, [](Record& record) { record.pose.position = {1, 2, 3}; });
        // A third of a turn about (1, 1, 1) takes x to y, y to z and z to x.
        const Result result =
            runBytes(twixMeasurement(TwixVersion::Vb, radialProtocol, records, {0.5F, 0.5F, 0.5F, 0.5F}));
        QVERIFY(result.image.geometry.poses.at(0).sameAs({{1, 2, 3}, {{{0, 0, -1}, {0, -1, 0}, {1, 0, 0}}}}));
    }

    void theLastMeasurementIsReadUnlessAnotherIsNamed() {
        const std::string other = twixMeasurement(TwixVersion::Vd, radialProtocol, recordsOf(standardScan(1)));
        const Result result =
            runBytes(twixFile({other, twixMeasurement(TwixVersion::Vd, radialProtocol, recordsOf(scan_))}));
        VERIFY_BELOW(relativeError(result.image.values, expected_), 1e-5);
        QCOMPARE(tallyOf(result.report.findings, "other-measurements"), "1 at ");
        QCOMPARE(run(path_ + ":0", options("traj=radial")).report.scan.value_or(Report::ScanSummary{}).coils, 1U);
        VERIFY_CONTAINS(refusalOf([&] { run(path_ + ":2"); }), "has 2 measurements");
    }

    void aSideFileCoversAllReadoutsOrTheSelectedOrOneImages() {
        std::vector<Record> records;
        for (const Record& record : recordsOf(scan_)) {
            records.insert(records.end(), 2, record);
            records.back().echo = 1;
            std::ranges::fill(records.back().samples, 5);
        }
        records.insert(records.end(), 2, {.coils = 3, .samples = Array<Complex>(1500, 1)});
        const std::string side = scratch_.path("traj.npy");
        const auto writeSide = [&](std::size_t repeats) {
            writeNpyArray(side,
                          {{101 * repeats, 128, 2},
                           false,
                           [&](const TestArray::Index& i) { return scan_.points[i[0] / repeats * 128 + i[1]][i[2]]; }},
                          "<f8", false);
        };
        const auto firstEcho = [&](const char* settings) {
            return relativeError(
                runBytes(fileOf(TwixVersion::Vd, records), text("traj={}{}", side, settings)).image.volume(0),
                expected_);
        };
        writeSide(1);
        VERIFY_CONTAINS(refusalOf([&] { firstEcho(""); }), "202 of 128 samples, 2 of 500 samples");
        VERIFY_BELOW(firstEcho(" readouts=0:202:2"), 1e-6);
        VERIFY_BELOW(firstEcho(" readouts=:202"), 1e-6);
        VERIFY_BELOW(firstEcho(" exclude-readouts=202,203"), 1e-6);
        records.resize(202);
        writeSide(2);
        VERIFY_BELOW(firstEcho(" readouts=::2"), 1e-6);
        VERIFY_CONTAINS(refusalOf([&] { firstEcho(" readouts=300:"); }), "no imaging readout is selected");
    }

    void theSequencesOwnCountersAreNotMergedSilently() {
        std::vector<Record> records = recordsOf(scan_);
        records[9].encoding = 1; // the fixture writes this as Ida
        QCOMPARE(warningsOf(runBytes(fileOf(TwixVersion::Vd, records)).report.findings), "counters-merged");
    }

    void whatIsCutShortOrHasNoTrajectorySaysSo() {
        for (const TwixVersion version : {TwixVersion::Vb, TwixVersion::Vd}) {
            const std::string whole = fileOf(version, recordsOf(scan_));
            for (const std::size_t size : {std::size_t{200}, whole.size() / 2, whole.size() - 100}) {
                VERIFY_CONTAINS(refusalOf([&] { runBytes(whole.substr(0, size)); }), "truncated");
            }
            VERIFY_CONTAINS(refusalOf([&] { runBytes(whole.substr(0, 5000) + std::string(whole.size(), 0)); }),
                            "damaged");
            const std::string aborted = whole.substr(0, whole.size() - (version == TwixVersion::Vb ? 128 : 192));
            for (const std::size_t padding : {0, 40, 500}) {
                const Result result = runBytes(aborted + std::string(padding, 0));
                QCOMPARE(warningsOf(result.report.findings), "scan-incomplete");
                VERIFY_BELOW(relativeError(result.image.values, expected_), 1e-5);
            }
            VERIFY_CONTAINS(refusalOf([&] { runBytes(whole, ""); }), "--traj radial, golden");
        }
    }
};

QTEST_APPLESS_MAIN(TwixTest)
#include "twix_test.moc"
