// The GPU bundle from end to end, on the emulator.
#include "tests/app/program.hpp"

#include <QDir>

using namespace volute::test;

class BundleTest : public QObject, Program {
    Q_OBJECT

    int script(const std::string& path, const QStringList& arguments, const QString& fault = {}) {
        QProcess process;
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        environment.remove("VOLUTE_CUDA_MODULE");
        environment.insert("VOLUTE_BUILD", QDir(QCoreApplication::applicationDirPath() + "/..").absolutePath());
        environment.insert("VOLUTE_EMULATED_FAULT", fault);
        environment.insert("PATH", QString::fromStdString(scratch_->path("tools")) + ":" + environment.value("PATH"));
        process.setProcessEnvironment(environment);
        process.setWorkingDirectory(scratch_->folder());
        process.start(QString::fromStdString(path), arguments);
        return finish(process);
    }

    int run(const QString& options, const QString& fault = {}, const std::string& command = "run") {
        return script(scratch_->path("a bundle/" + command),
                      QStringList{"--small", "--logs", "the logs"} + QProcess::splitCommand(options), fault);
    }

    /// The verdict and the text of a row of the last table.
    [[nodiscard]] QString row(const QString& name) const {
        return QRegularExpression("\n" + name + " +((ok|FAILED|MISSING) .*)").match(output_).captured(1).simplified();
    }

    void setSanitizer(const std::string& body) {
        QDir().mkpath(scratch_->path("tools").c_str());
        writeFile(scratch_->path("tools/compute-sanitizer"), "#!/bin/sh\n" + body + "\n");
        QFile::setPermissions(scratch_->path("tools/compute-sanitizer").c_str(),
                              QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
    }

private slots:
    void initTestCase() {
#ifdef VOLUTE_SANITIZED
        QSKIP("a sanitized build is not bundled");
#endif
        scratch_ = std::make_unique<Scratch>();
        QCOMPARE(script(sourcePath("scripts/gpu-bundle"), {"--emulated", "a bundle"}), 0);
    }
    /// The real one needs a GPU. This one starts the program behind its two options.
    void init() { setSanitizer(R"(tool=$2; shift 4; "$@" && echo "========= ERROR SUMMARY: 0 errors under $tool")"); }

    void everyStepPasses() {
        QVERIFY2(run("") == 0, qPrintable(output_ + errors_));
        QVERIFY(output_.endsWith("\nPASSED\n") && output_.endsWith(contents("the logs/summary.txt").c_str()));
        VERIFY_CONTAINS(output_, "This ran on the emulator");
        for (const char* name : {"self-test", "soak", "radial2d", "spiral2d", "koosh3d", "single2d", "koosh3d, peer",
                                 "2d gridding", "3d learned", "series temporal-tv", "CPU, threads 1", "CPU, threads 16",
                                 "memcheck", "racecheck", "synccheck", "initcheck"}) {
            QVERIFY2(row(name).startsWith("ok "), name);
        }
        VERIFY_CONTAINS(row("racecheck"), "0 errors under racecheck");
        VERIFY_CONTAINS(contents("the logs/workloads.log").c_str(),
                        QRegularExpression(R"(\n  spreading +[\d.e-]+ +[\d.e-]+)"));
        VERIFY_CONTAINS(contents("the logs/jobs.log").c_str(), QRegularExpression(R"(stages:.* method \d)"));
        QCOMPARE(QDir(scratch_->path("the logs").c_str()).entryList(QDir::Files).size(), 7);
    }

    void aStickyFaultIsNarrowedToItsCasesAndTheRestGoesOn() {
        QCOMPARE(run("--workloads single2d --threads 2 --sanitizers memcheck", "Convolve"), 1);
        QVERIFY(output_.endsWith("\nFAILED\n"));
        VERIFY_CONTAINS(row("self-test"), "FAILED 2 failed; reached the end");
        VERIFY_CONTAINS(output_, "FAILED   a sparse network of 5 channels");
        VERIFY_CONTAINS(output_, "FAILED   a dense network of 24 channels");
        VERIFY_CONTAINS(row("2d learned"), "an illegal address");
        QVERIFY(row("memcheck").startsWith("FAILED"));
        for (const char* name : {"soak", "single2d", "CPU, threads 2"}) {
            QVERIFY2(row(name).startsWith("ok "), name);
        }
    }

    void whatCannotRunIsLoud() {
        const QString peer = scratch_->path("a bundle/lib/libvolute-peer.so").c_str();
        QVERIFY(QFile::rename(peer, peer + ".away"));
        setSanitizer("echo '========= Error: Device not supported.'; exit 1");
        const int status = run("--workloads single2d --methods none --threads none --sanitizers initcheck");
        QVERIFY(QFile::rename(peer + ".away", peer));
        QCOMPARE(status, 3);
        VERIFY_CONTAINS(row("single2d, peer"), "MISSING the peer cannot be loaded");
        VERIFY_CONTAINS(row("initcheck"), "MISSING");
        VERIFY_CONTAINS(output_, "\nINCOMPLETE");
    }

    void aSanitizersWarningFails() {
        setSanitizer("echo '========= RACECHECK SUMMARY: 2 hazards displayed (0 errors, 2 warnings)'");
        QCOMPARE(run("--workloads none --methods none --threads none --sanitizers racecheck"), 1);
        VERIFY_CONTAINS(row("racecheck"), "2 warnings");
    }

    void aStepThatHangsIsStopped() {
        setSanitizer("exec sleep 600");
        QCOMPARE(run("--seconds 6 --workloads none --methods none --threads none --sanitizers memcheck"), 3);
        VERIFY_CONTAINS(row("memcheck"), QRegularExpression("MISSING.*no time was left"));
    }

    void noEarlierVerdictOutlivesANewRun() {
        writeFile(scratch_->path("the logs/summary.txt"), "PASSED");
        qputenv("VOLUTE_CUFFT", "/absent");
        const int status = run("");
        qunsetenv("VOLUTE_CUFFT");
        QCOMPARE(status, 2);
        QVERIFY(!QFile::exists(scratch_->path("the logs/summary.txt").c_str()));
    }

    void wrongOptionsAreRefused() {
        for (const char* options :
             {"--workloads radial", "--repeat 0", "--runs", "--threads 1,,2", "--methods 1x", "fast"}) {
            QVERIFY2(run(options) == 2 && errors_.contains("run [--logs FOLDER]"), options);
        }
    }

    void theSweepPrintsARowForTheTable() {
        QVERIFY2(run("", {}, "sweep") == 0, qPrintable(output_));
        const QString gridding =
            R"(\{[\d.]+, [\d.]+, (true|false), (true|false), [48], \d+, (true|false), (true|false), [248]\})";
        VERIFY_CONTAINS(
            output_,
            QRegularExpression(
                QString(R"(GpuTuning\{80,\s+\{\{%1,\s+%1\}\},\s+\{\d+, \d+, \w+\},\s+\{[\d.e+]+, [\d.e+]+\}\},)")
                    .arg(gridding)));
        QCOMPARE(run("", "Combining", "sweep"), 1);
        QVERIFY(!output_.contains("GpuTuning"));
    }
};

QTEST_GUILESS_MAIN(BundleTest)
#include "bundle_test.moc"
