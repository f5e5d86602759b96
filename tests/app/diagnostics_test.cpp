// --capture, replay, --dry-run and --memory, through the real program.
#include "core/selftest/exact_sum.hpp"
#include "tests/app/program.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/phantoms.hpp"
#include "tests/support/pulseq_fixture.hpp"

#include <QDirIterator>
#include <QRegularExpression>

using namespace volute;
using namespace volute::test;

class DiagnosticsTest : public QObject, Program {
    Q_OBJECT

    /// Its samples are so large that, without density weights, the image overflows.
    void writeLoudScan(const std::string& name) {
        Acquired loud = acquire(ball({16, 16, 1}, 5), {16, 16, 1}, {TrajectoryKind::Radial, 26, 32}, 2);
        std::ranges::for_each(loud.samples, [](Complex& value) { value *= 3e37F; });
        std::string header = headerFor(loud.matrix);
        header.insert(header.find("<encoding>"),
                      "<subjectInformation><patientName>SECRET^NAME</patientName></subjectInformation>");
        writeRecords(scratch_->path(name), header, recordsOf(loud));
    }

private slots:
    void init() {
        scratch_ = std::make_unique<Scratch>();
        module_ = "absent.so";
    }

    void aFailureIsReportedCapturedAndReplayed() {
        writeLoudScan("SECRET.h5");
        QCOMPARE(volute("recon SECRET.h5 --density none -o image.nii --capture bundle.h5 --report report.json"), 1);
        QCOMPARE(scratch_->listing(), "SECRET.h5 bundle.h5 report.json");
        QVERIFY(contents("bundle.h5").find("SECRET") == std::string::npos);
        const QJsonValue bad = json("report.json")["bad_values"][0];
        QCOMPARE(bad["stage"], "method");
        QCOMPARE(bad["origin"], "computed");
        QCOMPARE(bad["cause"], "overflow");
        QCOMPARE(bad["repeats"], true);
        QCOMPARE(bad["mask_stretches"][0][0], bad["first"]["index"]);
        QCOMPARE(bad["first"]["voxel"][1].toInt() * 16 + bad["first"]["voxel"][0].toInt(),
                 bad["first"]["index"].toInt());
        const StoredValues mask = openArrays(ArrayName(scratch_->path("bundle.h5:mask"))).front().load();
        QCOMPARE(mask.at(static_cast<std::size_t>(bad["first"]["index"].toInt())), 1.0);

        QVERIFY(QFile::remove(scratch_->path("SECRET.h5").c_str()));
        QCOMPARE(volute("replay bundle.h5 --threads 1 --report again.json"), 1);
        VERIFY_CONTAINS(output_, "The failure is reproduced bit for bit");
        QCOMPARE(json("again.json")["bad_values"][0], bad);
        QCOMPARE(json("again.json")["replay"]["identical"], true);

        std::string altered = contents("bundle.h5");
        altered.replace(altered.find("tolerance = 1e-04"), 17, "tolerance = 1e-02");
        writeFile(scratch_->path("bundle.h5"), altered);
        QCOMPARE(volute("replay bundle.h5"), 1);
        VERIFY_CONTAINS(output_, "This run differs");
    }

    void aBundleCarriesEveryArrayThatItsJobRead() {
        QCOMPARE(volute("simulate -o scan.h5 --matrix 24x20 --coils 3 --fault nan-sample --off-resonance 90 "
                        "--save-field-map field.nii"),
                 0);
        writeNpyArray(scratch_->path("maps.npy"),
                      {{24, 20, 3},
                       true,
                       [](const auto& i) { return std::polar(1.0, 0.1 * static_cast<double>(i[0] * i[2] + i[1])); }},
                      "<c16", false);
        writeNpyArray(scratch_->path("weights.npy"),
                      {{38, 48}, false, [](const auto& i) { return std::abs(fromCentre(i[1], 48)) + 0.25; }}, "<f4",
                      false);
        QCOMPARE(volute("recon scan.h5 -o first.npy --capture bundle.h5 --method tv --iterations 5 --maps maps.npy "
                        "--field-map field.nii "
                        "--density weights.npy --exclude-readouts 3 --position 1:2:3 --fov-shift position --sign plus"),
                 0);
        for (const char* name : {"scan.h5", "maps.npy", "field.nii", "weights.npy"}) {
            QVERIFY(QFile::remove(scratch_->path(name).c_str()));
        }
        QCOMPARE(volute("replay bundle.h5 -o second.npy"), 0);
        VERIFY_CONTAINS(output_, "came in with the data.\nThe image is reproduced bit for bit");
        QCOMPARE(contents("second.npy"), contents("first.npy"));
    }

    void aBundleKeepsTheTimesOfASequence() {
        SequenceWriter sequence;
        sequence.excite();
        for (std::size_t line = 0; line < 16; ++line) {
            sequence.read({-40, 5 * fromCentre(line, 16), 0}, {2.5, 0, 0}, 32);
        }
        writeFile(scratch_->path("train.seq"), sequence.contents());
        const auto slope = [](const TestArray::Index& i) { return static_cast<double>(i[0] + 2 * i[1]); };
        writeNpyArray(scratch_->path("scan.npy"),
                      {{16, 32}, true, [&](const auto& i) { return i[0] == 3 && i[1] == 5 ? NAN : slope(i); }}, "<c8",
                      false);
        writeNpyArray(scratch_->path("field.npy"), {{16, 16}, false, slope}, "<f4", false);
        QCOMPARE(volute("recon scan.npy --traj train.seq --field-map field.npy -o first.npy --capture bundle.h5"), 0);
        QVERIFY(QFile::remove(scratch_->path("train.seq").c_str()));
        QCOMPARE(volute("replay bundle.h5 -o second.npy"), 0);
        QCOMPARE(contents("second.npy"), contents("first.npy"));
    }

    void aBundleOfVersionOneOpensWhole() {
        writeFile(scratch_->path("old.h5"), readFile(sourcePath("tests/app/bundle-v1.h5")));
        QCOMPARE(volute("replay old.h5 -o old.npy --report report.json"), 0);
        QCOMPARE(findingIn(json("report.json"), "non-finite-sample")["first"].toObject(),
                 QJsonObject({{"readout", 4}, {"coil", 0}, {"sample", 4}}));
        // How it was made.
        QCOMPARE(volute("simulate -o scan.h5 --matrix 8x8 --coils 2 --fault nan-sample --off-resonance 90 "
                        "--save-field-map field.npy"),
                 0);
        QCOMPARE(volute("recon scan.h5 -o new.npy --field-map field.npy --density voronoi"), 0);
        VERIFY_BELOW(selftest::relativeError(npy("old.npy"), npy("new.npy")), 1e-4);
    }

    void whatIsNoBundleIsRefused() {
        QCOMPARE(volute("simulate -o scan.h5 --matrix 16x16"), 0);
        QCOMPARE(volute("recon scan.h5 -o image.npy --capture bundle.h5"), 0);
        VERIFY_CONTAINS(errors_, "nothing is captured");
        QCOMPARE(scratch_->listing(), "image.npy scan.h5");
        QCOMPARE(volute("recon scan.h5 -o other.npy --capture scan.h5 --force"), 2);
        writeFile(scratch_->path("cut.h5"), readFile(sourcePath("tests/app/bundle-v1.h5")).substr(0, 9000));
        for (const auto& [name, cause] : {std::pair("scan.h5", "not a failure bundle"),
                                          {"image.npy", "not a failure bundle"},
                                          {"cut.h5", "truncated"},
                                          {"absent.h5", "absent.h5"}}) {
            QCOMPARE(volute(QString("replay ") + name), 2);
            VERIFY_CONTAINS(errors_, cause);
        }
    }

    void aDryRunShowsThePlanAndWritesNoImage() {
        QCOMPARE(volute("simulate -o scan.h5 --matrix 32x32 --coils 12"), 0);
        QCOMPARE(volute("recon scan.h5 --method wavelet --dry-run -o image.nii --report plan.json"), 0);
        VERIFY_CONTAINS(output_, "\nMemory  ");
        QCOMPARE(scratch_->listing(), "plan.json scan.h5");
        QCOMPARE(json("plan.json")["status"], "planned");
        QCOMPARE(volute("recon scan.h5 --method wavelet -o image.nii --report report.json"), 0);
        QCOMPARE(json("report.json")["memory"]["stage_bytes"], json("plan.json")["memory"]["stage_bytes"]);
        QCOMPARE(volute("recon scan.h5 --dry-run --matrix 4096x4096 --memory 1G"), 2);
        VERIFY_CONTAINS(errors_, "GiB of memory, and --memory allows 1 GiB");
        QCOMPARE(volute("recon scan.h5"), 2);
    }

    void theForecastIsNearThePeakAndThePeakUnderTheBudget_data() {
        QTest::addColumn<QString>("scan");
        QTest::addColumn<QString>("settings");
        QTest::newRow("2D") << "--matrix 1400x1400 --readouts 40" << "--method wavelet";
        QTest::newRow("3D") << "--matrix 140x140x140 --readouts 1000 --coils 16"
                            << "--method sense --virtual-coils 16 --memory 950M";
        QTest::newRow("dynamic") << "--matrix 320x320 --traj golden --readouts 200"
                                 << "--method temporal-tv --readouts-per-frame 4";
        QTest::newRow("many frames") << "--matrix 256x256 --coils 16 --traj golden --readouts 4200"
                                     << "--method temporal-tv --readouts-per-frame 42";
    }

    void theForecastIsNearThePeakAndThePeakUnderTheBudget() {
#ifdef VOLUTE_SANITIZED
        QSKIP("a sanitizer's own memory is not forecast");
#endif
        const QFETCH(QString, scan);
        const QFETCH(QString, settings);
        QCOMPARE(volute("simulate -o scan.h5 " + scan), 0);
        QCOMPARE(volute("recon scan.h5 -o image.npy --iterations 2 --threads 2 --report report.json " + settings), 0);
        const QJsonValue memory = json("report.json")["memory"];
        const double measured = memory["measured_bytes"]["host"].toDouble();
        VERIFY_BELOW(500e6, measured);
        VERIFY_BELOW(measured, memory["forecast_bytes"]["host"].toDouble());
        VERIFY_BELOW(memory["forecast_bytes"]["host"].toDouble(),
                     std::min(1.15 * measured, memory["budget_bytes"]["host"].toDouble()));
    }

    void theManualHasEveryFindingsCode() {
        const QString page = QString::fromStdString(readFile(sourcePath("docs/findings.md")));
        const QRegularExpression raised(
            R"re((?:findings\.(?:warn|note)\(|reportTally\(findings_?,|warnOfNonFinite\(array, [\w.]+,)\s*"([a-z-]+)")re");
        std::size_t codes = 0;
        for (QDirIterator files(sourcePath("core").c_str(), {"*.cpp"}, QDir::Files, QDirIterator::Subdirectories);
             files.hasNext();) {
            for (const auto& match : raised.globalMatch(QString::fromStdString(readFile(files.next().toStdString())))) {
                QVERIFY2(page.contains("`" + match.captured(1) + "`"), qPrintable(match.captured(1)));
                ++codes;
            }
        }
        QVERIFY(codes > 60);
    }
};

QTEST_GUILESS_MAIN(DiagnosticsTest)
#include "diagnostics_test.moc"
