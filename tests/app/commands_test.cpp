#include "core/selftest/exact_sum.hpp"
#include "tests/app/program.hpp"
#include "tests/support/pulseq_fixture.hpp"
#include "tests/support/vendor_fixture.hpp"

#include <QCryptographicHash>
#include <QProcess>

#include <csignal>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class CommandsTest : public QObject, Program {
    Q_OBJECT

    /// The plan of a job that is worth a GPU.
    const QString largePlan_ = " --dry-run --method sense --matrix 1024x1024 --iterations 1000";

private slots:
    void init() {
        scratch_ = std::make_unique<Scratch>();
        module_ = "absent.so";
        QCOMPARE(volute("simulate -o scan.h5 --matrix 48x48 --coils 3 --traj-units cycles-per-fov --fault "
                        "out-of-range,nan-sample"),
                 0);
    }

    void theReportHoldsWhatScriptsRelyOn() {
        QCOMPARE(volute("recon scan.h5 -o image.nii --report report.json"), 0);
        QCOMPARE(output_, "");
        VERIFY_CONTAINS(errors_, "warning [non-finite-sample]");
        const QJsonDocument report = json("report.json");
        QCOMPARE(report["format_version"], 1);
        QCOMPARE(report["status"], "done");
        QCOMPARE(report["recipe"]["matrix"], "48x48");
        QCOMPARE(report["recipe"]["density"], "analytic");
        QCOMPARE(report["device"]["backend"], "cpu");
        QCOMPARE(report["inputs"][0]["sha256"].toString().toUtf8(),
                 QCryptographicHash::hash(QByteArray::fromStdString(contents("scan.h5")), QCryptographicHash::Sha256)
                     .toHex());
        QCOMPARE(report["trajectory"]["units"], "cycles-per-fov");
        QCOMPARE(report["trajectory"]["out_of_range"], findingIn(report, "out-of-range").value("count"));
        const QJsonObject nan = findingIn(report, "non-finite-sample");
        QCOMPARE(nan["first"].toObject(), QJsonObject({{"readout", 25}, {"coil", 0}, {"sample", 24}}));
        QCOMPARE(nan["stage"], "screen");
        QCOMPARE(nan["severity"], "warning");
        QStringList stages;
        for (const auto& stage : report["stages"].toArray()) {
            stages << stage.toObject()["name"].toString();
        }
        QCOMPARE(stages.join(' '), "read device units screen range check coils density method export");
        QCOMPARE(volute("--version"), 0);
        QCOMPARE(output_, "volute " + report["version"].toString() + "\n");

        QCOMPARE(volute("info scan.h5 --json"), 0);
        // Only a reconstruction chooses a device.
        QJsonArray findings = report["findings"].toArray();
        QCOMPARE(findings.takeAt(findings.size() - 1)["code"], "no-gpu");
        QCOMPARE(QJsonDocument::fromJson(output_.toUtf8())["findings"], findings);
        QCOMPARE(volute("info scan.h5"), 0);
        VERIFY_CONTAINS(output_, "3 coils, 76 readouts");
    }

    void everyFormatHasTheSameBytesOnEveryRun() {
        for (const QString ending : {"nii", "nii.gz", "npy", "cfl", "png"}) {
            QCOMPARE(volute("recon scan.h5 --threads 1 -o a." + ending), 0);
            QCOMPARE(volute("recon ./scan.h5 --threads 7 -o b." + ending), 0);
            QCOMPARE_GT(contents("a." + ending.toStdString()).size(), 500U);
            QVERIFY(contents("a." + ending.toStdString()) == contents("b." + ending.toStdString()));
        }
        QTest::qSleep(1100); // HDF5 stamps objects with the second, unless told not to
        QCOMPARE(volute("simulate -o again.h5 --matrix 48x48 --coils 3 --traj-units cycles-per-fov --fault "
                        "out-of-range,nan-sample"),
                 0);
        QVERIFY(contents("again.h5") == contents("scan.h5"));
    }

    void aSavedRecipeRepeatsTheJobAndFlagsOverrideIt() {
        QCOMPARE(volute("recon scan.h5 -o a.npy --matrix 40x40 --density pipe --save-recipe r.toml"), 0);
        QCOMPARE(volute("recon scan.h5 -o b.npy --recipe r.toml"), 0);
        QVERIFY(contents("a.npy") == contents("b.npy"));
        QCOMPARE(volute("recon scan.h5 -o c.npy --matrix 20x20 --recipe r.toml --report c.json"), 0);
        QCOMPARE(npy("c.npy").size(), 400U);
        QCOMPARE(json("c.json")["recipe"]["density"], "pipe");
    }

    void infoAndTrajTakeASequenceAlone() {
        SequenceWriter sequence;
        for (std::size_t line = 0; line < 16; ++line) {
            sequence.excite();
            sequence.read({-40, 5 * fromCentre(line, 16), 0}, {5, 0, 0}, 16);
        }
        writeFile(scratch_->path("lines.seq"), sequence.contents());
        QCOMPARE(volute("info lines.seq"), 0);
        VERIFY_CONTAINS(output_, "16x16");
        QCOMPARE(volute("traj lines.seq -o k.npy"), 0);
        const Array<Complex> k = npy("k.npy");
        QCOMPARE(k.size(), 3 * sequence.points.size());
        for (std::size_t i = 0; i < k.size(); ++i) {
            VERIFY_BELOW(std::abs(k[i].real() - sequence.points[i / 3][i % 3]), 1e-4);
        }
        QCOMPARE(volute("recon lines.seq -o image.npy"), 2);
        VERIFY_CONTAINS(errors_, "holds no samples");
    }

    void aStreamComesThroughStandardInput() {
        const std::string stream = mrdStream(headerFor({64, 64, 1}), recordsOf(standardScan()));
        writeFile(scratch_->path("scan.stream"), stream);
        QCOMPARE(volute("recon scan.stream -o filed.npy"), 0);
        QProcess process;
        start(process, "recon - -o piped.npy");
        process.write(QByteArray::fromStdString(stream));
        process.closeWriteChannel();
        QCOMPARE(finish(process), 0);
        QCOMPARE(contents("piped.npy"), contents("filed.npy"));
    }

    void aRefusalLeavesAReportAndNoImage() {
        for (const QString options : {"--strict", "--out-of-range error", "--non-finite error", "--device cuda",
                                      "--matrix 48", "--recipe absent.toml"}) {
            QCOMPARE(volute("recon scan.h5 -o image.nii --report report.json " + options), 2);
            QCOMPARE(scratch_->listing(), "report.json scan.h5");
            QCOMPARE(json("report.json")["status"], "refused");
            VERIFY_CONTAINS(errors_, json("report.json")["error"]["message"].toString());
        }
    }

    void withoutAUsableModuleTheCpuIsUsedAndTheReasonGiven() {
        for (const auto& [module, reason] :
             {std::pair("absent.so", "there is no CUDA module"), {"CTestTestfile.cmake", "cannot be loaded"}}) {
            module_ = module;
            QCOMPARE(volute("info scan.h5 --device cuda"), 0);
            QCOMPARE(volute("recon scan.h5 -o image.nii --force --report report.json" + largePlan_), 0);
            const QJsonDocument report = json("report.json");
            QCOMPARE(report["device"]["backend"], "cpu");
            VERIFY_CONTAINS(findingIn(report, "no-gpu")["message"].toString(), reason);
            for (const char* command : {"recon scan.h5 -o image.nii", "selftest"}) {
                QCOMPARE(volute(QString(command) + " --device cuda"), 2);
                VERIFY_CONTAINS(errors_, reason);
            }
        }
    }

    /// With the module that this machine built, if any.
    void autoEitherHasAGpuOrSaysWhyNot() {
        module_.clear();
        QCOMPARE(volute("recon scan.h5 -o image.nii --report report.json" + largePlan_), 0);
        const QJsonDocument report = json("report.json");
        QCOMPARE(findingIn(report, "no-gpu").isEmpty() && findingIn(report, "gpu-unused").isEmpty(),
                 report["device"]["backend"] == "cuda");
    }

    void theEmulatedModuleIsLoadedAndAgreesWithTheCpu() {
        module_ = "libvolute-cuda-emulated.so";
        QCOMPARE(volute("recon scan.h5 -o cpu.npy --device cpu"), 0);
        QCOMPARE(volute("recon scan.h5 -o cuda.npy --device cuda --report report.json"), 0);
        QCOMPARE(json("report.json")["recipe"]["device"], "cuda");
        VERIFY_CONTAINS(json("report.json")["device"]["instruction_set"].toString(), "not a GPU");
        VERIFY_BELOW(relativeError(npy("cuda.npy"), npy("cpu.npy")), 1e-4);
        for (const auto& [more, backend] : {std::pair(QString(), "cpu"), {largePlan_, "cuda"}}) {
            QCOMPARE(volute("recon scan.h5 -o auto.npy --force --report report.json" + more), 0);
            QCOMPARE(json("report.json")["recipe"]["device"], backend);
        }
    }

    void selftestChecksTheDeviceAndItsRepeats() {
        QCOMPARE(volute("selftest --repeat 50"), 0);
        VERIFY_CONTAINS(output_, "No GPU is tested, because there is no CUDA module");
        VERIFY_CONTAINS(output_, "50 of 50 repeated calls");
        QVERIFY(!output_.contains("FAIL"));
    }

    void simulatedFaultsAreCorrectedAndCompared() {
        const QString simulate = "simulate --traj spiral --matrix 48x48 --readouts 4 --dwell 12 ";
        QCOMPARE(volute(simulate + "-o clean.h5"), 0);
        QCOMPARE(volute(simulate + "-o faulty.h5 --delays 0.8:0.5:0 --off-resonance 50 --save-field-map field.nii.gz"),
                 0);
        QCOMPARE(volute("recon clean.h5 --method sense -o clean.nii"), 0);
        VERIFY_CONTAINS(errors_, "sense: espirit maps, lambda");
        const auto psnr = [&](const QString& settings) {
            volute("recon faulty.h5 --method sense --force -o image.npy --report report.json " + settings);
            volute("compare clean.nii image.npy --json");
            return QJsonDocument::fromJson(output_.toUtf8())["psnr"].toDouble();
        };
        const double uncorrected = psnr("");
        VERIFY_BELOW(uncorrected + 6, psnr("--delays 0.8:0.5:0 --field-map field.nii.gz"));
        const QJsonDocument report = json("report.json");
        QCOMPARE(report["inputs"][1]["path"], "field.nii.gz");
        QCOMPARE(report["delays"][1], 0.5);
        QCOMPARE(report["recipe"]["lambda"], report["solver"]["lambda"][0]);
        QCOMPARE(report["solver"]["first_residuals"].toArray().size(), report["solver"]["iterations"].toInt());
        QCOMPARE(volute("recon faulty.h5 --field-map field.nii.gz -o field.nii.gz --force"), 2);
        QCOMPARE(volute("compare clean.nii faulty.h5"), 2);
        writeFile(scratch_->path("cut.nii"), contents("clean.nii").substr(0, 5000));
        QCOMPARE(volute("compare clean.nii cut.nii"), 2);
        VERIFY_CONTAINS(errors_, "cut.nii: the NIfTI file is truncated");
    }

    void aSignalEndsASolverWithItsCurrentImage() {
        QCOMPARE(volute("simulate -o sparse.h5 --matrix 512x512 --readouts 10 --coils 16"), 0);
        QProcess process;
        start(process, "recon sparse.h5 --method tv --lambda 1e-4 --virtual-coils 16 --iterations 1000000 --threads 1 "
                       "-o early.npy");
        process.setReadChannel(QProcess::StandardError);
        QVERIFY(process.waitForReadyRead(120'000)); // the first line of progress
        ::kill(static_cast<pid_t>(process.processId()), SIGUSR1);
        QCOMPARE(finish(process), 0);
        VERIFY_CONTAINS(errors_, "[stopped-early]");
        QCOMPARE(npy("early.npy").size(), 512U * 512U);
    }

    void badInputExitsTwoWithItsCauseAndIsLeftUntouched() {
        writeFile(scratch_->path("empty.h5"), "");
        writeFile(scratch_->path("cut.h5"), contents("scan.h5").substr(0, 70'000));
        writeFile(scratch_->path("notes.h5"), "not a scan");
        writeNpyArray(scratch_->path("short.npy"), {{70, 96, 2}, false, [](const auto&) { return 0.1; }}, "<f4", false);
        const QString before = scratch_->listing();
        for (const auto& [input, cause] : {std::pair<QString, QString>("absent.h5", "No such file"),
                                           {"empty.h5", "is empty"},
                                           {"cut.h5", "truncated"},
                                           {"notes.h5", "not in a format"},
                                           {"scan.h5 --traj short.npy", "do not match"},
                                           {".", "folder"}}) {
            const std::string name = input.section(' ', 0, 0).toStdString();
            const std::string bytes = contents(name);
            for (const QString command : {"recon -o image.nii ", "info "}) {
                QCOMPARE(volute(command + input), 2);
                VERIFY_CONTAINS(errors_, QString::fromStdString("volute: error: " + name + ": "));
                VERIFY_CONTAINS(errors_, cause);
                QCOMPARE(errors_.count('\n'), 2);
            }
            QVERIFY(contents(name) == bytes);
        }
        QCOMPARE(scratch_->listing(), before);
    }

    void theBenchmarkSavesWhatItTimed() {
        const Extent matrix{10, 7, 5};
        Array<Point> points = randomPoints(120, matrix, 1);
        writeNpyArray(scratch_->path("k.npy"),
                      {{3, 40, 3}, false, [&](const auto& i) { return points[i[0] * 40 + i[1]][i[2]]; }}, "<f8", false);
        QCOMPARE(
            volute(
                "bench nufft --traj k.npy --traj-units radians --matrix 10x7x5 --coils 3 --runs 2 --json --save out"),
            0);
        const QJsonDocument times = QJsonDocument::fromJson(output_.toUtf8());
        QVERIFY(times["plan_ms"].toDouble() > 0 && times["forward_ms"].toDouble() > 0 &&
                times["adjoint_ms"].toDouble() > 0);
        // In C order z is fastest.
        std::ranges::for_each(points, [](Point& k) { std::swap(k[0], k[2]); });
        const auto lastCoil = [&](const char* name) {
            const Array<Complex> all = npy(name);
            return Array<Complex>(all.end() - static_cast<std::ptrdiff_t>(all.size() / 3), all.end());
        };
        VERIFY_BELOW(
            relativeError(lastCoil("out/forward.npy"), exactForward(lastCoil("out/images.npy"), {5, 7, 10}, points)),
            1e-4);
        VERIFY_BELOW(
            relativeError(lastCoil("out/adjoint.npy"), exactAdjoint(lastCoil("out/samples.npy"), {5, 7, 10}, points)),
            1e-4);
    }

    void mistypedCommandsExitTwo() {
        for (const QString line :
             {"", "reconstruct", "recon scan.h5", "recon scan.h5 -o a.nii --matrx 4x4",
              "recon scan.h5 scan.h5 -o a.nii", "bench", "bench nufft", "simulate -o a.h5 --coils 0",
              "simulate -o a.h5 --traj koosh --matrix 8x8", "simulate -o a.npy"}) {
            QVERIFY2(volute(line) == 2, qPrintable(line));
            VERIFY_CONTAINS(errors_, "volute: error: ");
        }
        QCOMPARE(volute("recon --help"), 0);
        VERIFY_CONTAINS(output_, "--traj-units");
    }
};

QTEST_GUILESS_MAIN(CommandsTest)
#include "commands_test.moc"
