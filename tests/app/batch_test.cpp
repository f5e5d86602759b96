#include "core/batch/outcome.hpp"
#include "tests/app/program.hpp"

#include <QDir>
#include <QJsonArray>
#include <QJsonObject>
#include <QProcess>

#include <sys/stat.h>

#include <csignal>

using namespace volute;
using namespace volute::test;

class BatchTest : public QObject, Program {
    Q_OBJECT

    void simulate(const QString& path, int seed, const QString& more = {}) {
        QDir(scratch_->folder()).mkpath(QFileInfo(path).path());
        QCOMPARE(volute(QString(R"(simulate -o "%1" --matrix 32x32 --coils 2 --noise 0.1 --force --seed )").arg(path) +
                        QString::number(seed) + " " + more),
                 0);
    }

    [[nodiscard]] QString listing(const QString& folder) const {
        return QDir(scratch_->folder() + "/" + folder)
            .entryList(QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot, QDir::Name)
            .join(' ');
    }

    [[nodiscard]] bool exists(const std::string& name) const { return QFile::exists(scratch_->path(name).c_str()); }

    /// It changes when the file is written again.
    [[nodiscard]] QString stampOf(const std::string& name) const {
        struct stat status{};
        ::stat(scratch_->path(name).c_str(), &status);
        return QString("%1 %2.%3").arg(status.st_ino).arg(status.st_mtim.tv_sec).arg(status.st_mtim.tv_nsec);
    }

    static pid_t childOf(const QProcess& process) {
        QFile children(QString("/proc/%1/task/%1/children").arg(process.processId()));
        return children.open(QFile::ReadOnly) ? children.readAll().trimmed().toInt() : 0;
    }

private slots:
    void oneMachineMayUseBothItsDevices() {
        const auto on = [](const std::string& backend, const std::string& model, const std::string& shape) {
            return batch::Outcome{
                .status = "done", .machine = backend + model, .version = "1", .backend = backend, .shape = shape};
        };
        QVERIFY(batch::mixedMachines({on("cpu", "AVX2", "small"), on("cuda", "A", "large"), on("cuda", "A", "huge")})
                    .empty());
        QCOMPARE(batch::mixedMachines({on("cpu", "AVX2", "large"), on("cuda", "A", "large")}).size(), 2U);
        QCOMPARE(batch::mixedMachines({on("cuda", "B", "huge"), on("cuda", "A", "large")}).size(), 2U);
    }
    void init() {
        scratch_ = std::make_unique<Scratch>();
        module_ = "absent.so";
        simulate("a/scan.h5", 1);
        simulate("b/scan.h5", 2, "--fault nan-sample");
        simulate("b/other.h5", 3);
    }

    void eachImageIsThatOfReconAndABadScanStopsNothing() {
        writeFile(scratch_->path("=broken.h5"), contents("a/scan.h5").substr(0, 5000));
        QCOMPARE(
            volute("batch a/scan.h5 =broken.h5 b/scan.h5 absent.h5 b/other.h5 ./a/../a/scan.h5 -o out --method sense "
                   "--anonymise"),
            1);
        VERIFY_CONTAINS(errors_, "[5/5]");
        VERIFY_CONTAINS(errors_, "3 of 5 scans done");
        VERIFY_CONTAINS(output_, QRegularExpression("b_scan +done +[0-9.]+ +non-finite-sample"));
        QCOMPARE(listing("out"),
                 ".lock =broken.report.json a_scan.nii.gz a_scan.report.json absent.report.json "
                 "b_scan.nii.gz b_scan.report.json batch.json other.nii.gz other.report.json summary.csv");
        QCOMPARE(json("out/=broken.report.json")["status"], "refused");
        const QStringList rows = QString::fromStdString(contents("out/summary.csv")).split('\n');
        QCOMPARE(rows.size(), 7);
        VERIFY_CONTAINS(rows[2], QRegularExpression("^.'=broken.,.*,.refused.,.*withheld.*truncated"));
        VERIFY_CONTAINS(rows[3], R"("done",1,"non-finite-sample")");
        for (const auto& [input, name] : {std::pair("a/scan.h5", "a_scan"), {"b/scan.h5", "b_scan"}}) {
            QCOMPARE(volute(QString("recon %1 -o alone.nii.gz --method sense --anonymise --force").arg(input)), 0);
            QVERIFY(contents("alone.nii.gz") == contents(std::string("out/") + name + ".nii.gz"));
        }
    }

    void namesDoNotCollideAndStayWhenScansAreAdded() {
        QCOMPARE(volute("batch a/scan.h5 -o out --format png"), 0);
        simulate("a/SCAN.h5", 4);
        QVERIFY(QFile::copy(scratch_->path("b/scan.h5").c_str(), scratch_->path("b/scan.mrd").c_str()));
        QCOMPARE(volute("batch b/scan.h5 b/scan.mrd a/SCAN.h5 a/scan.h5 -o out --format png"), 0);
        QCOMPARE(listing("out").split(' ').filter(".png").join(' '), "SCAN_2.png scan.png scan_1.png scan_mrd.png");
    }

    void aKilledBatchGoesOnWithoutRedoingAnything() {
        simulate("slow.h5", 4, "--matrix 96x96 --coils 8");
        const QString line = "batch a/scan.h5 slow.h5 b/other.h5 --method wavelet --format dcm -o ";
        QProcess process;
        start(process, line + "out");
        QTRY_VERIFY_WITH_TIMEOUT(exists("out/scan.report.json"), 200'000);
        process.kill();
        QCOMPARE(finish(process), -1);
        const QString stamp = stampOf("out/scan.dcm/000001.dcm");
        QDir(scratch_->folder()).mkpath("out/.volute-1-0.part");

        QCOMPARE(volute("batch -o out --threads 3"), 0);
        VERIFY_CONTAINS(errors_, "scan.h5: already done");
        QCOMPARE(stampOf("out/scan.dcm/000001.dcm"), stamp);
        QCOMPARE(volute(line + "whole"), 0);
        for (const std::string name : {"scan", "slow", "other"}) {
            QVERIFY(contents("out/" + name + ".dcm/000001.dcm") == contents("whole/" + name + ".dcm/000001.dcm"));
        }
        QCOMPARE(volute(line + "out"), 0);
        QCOMPARE(listing("out"), listing("whole"));
    }

    void aCrashCostsOneScanAndAnInterruptionNone() {
        simulate("slow.h5", 4, "--matrix 128x128 --coils 8");
        for (const int signal : {SIGKILL, SIGINT}) {
            QProcess process;
            start(process, "batch slow.h5 a/scan.h5 -o out --method tv --iterations 200 --lambda 0.0001");
            QTRY_VERIFY_WITH_TIMEOUT(childOf(process) > 0, 100'000);
            const pid_t child = childOf(process);
            QVERIFY(child > 0);
            ::kill(signal == SIGKILL ? child : static_cast<pid_t>(process.processId()), signal);
            QCOMPARE(finish(process), signal == SIGKILL ? 1 : 130);
            VERIFY_CONTAINS(contents("out/summary.csv").c_str(), signal == SIGKILL ? "signal 'Killed'" : "pending");
            QVERIFY(exists("out/scan.nii.gz") && !exists("out/slow.nii.gz"));
        }
    }

    void aChangedInputIsRedoneAndAMissingOneKeepsItsImage() {
        QCOMPARE(volute("batch a/scan.h5 b/other.h5 -o out --format cfl"), 0);
        const std::string first = contents("out/scan.cfl");
        const QString stamp = stampOf("out/other.cfl");
        simulate("a/scan.h5", 9);
        QFile::remove(scratch_->path("b/other.h5").c_str());
        QCOMPARE(volute("batch -o out"), 0);
        VERIFY_CONTAINS(errors_, "can no longer be read");
        QVERIFY(contents("out/scan.cfl") != first && contents("out/scan.cfl").size() == first.size());
        QCOMPARE(volute("batch -o out --method tv --force"), 2);
        VERIFY_CONTAINS(errors_, "other.h5 could not be made again");
        QCOMPARE(stampOf("out/other.cfl"), stamp);
    }

    void theOrderOfAReportsInputsMeansNothing() {
        QCOMPARE(volute("recon b/other.h5 -o place.nii"), 0);
        QCOMPARE(volute("batch a/scan.h5 -o out --geometry-from place.nii"), 0);
        QJsonObject report = json("out/scan.report.json").object();
        const QJsonArray inputs = report["inputs"].toArray();
        QCOMPARE(inputs.size(), 2);
        report["inputs"] = QJsonArray{inputs[1], inputs[0]};
        writeFile(scratch_->path("out/scan.report.json"), QJsonDocument(report).toJson().toStdString());
        QCOMPARE(volute("batch -o out"), 0);
        VERIFY_CONTAINS(errors_, "already done");
    }

    void otherOptionsAndOtherFilesAreReplacedOnlyByForce() {
        QCOMPARE(volute("batch a/scan.h5 b/other.h5 -o out"), 0);
        QCOMPARE(volute("batch a/scan.h5 b/other.h5 -o out --density none"), 2);
        VERIFY_CONTAINS(errors_, "another --density");
        QCOMPARE(volute("batch a/scan.h5 -o out --density none --force"), 2);
        QDir(scratch_->folder()).mkpath("emptied");
        for (const char* option : {"--geometry-from emptied", "--field-map {folder}/absent.npy"}) {
            QCOMPARE(volute(QString("batch -o out --force ") + option), 2);
            QVERIFY(errors_.contains("could not be made again") && exists("out/scan.nii.gz"));
        }
        QCOMPARE(volute("batch -o out --density none --format npy --force"), 0);
        QCOMPARE(listing("out"), ".lock batch.json other.nii.gz other.npy other.report.json scan.nii.gz scan.npy "
                                 "scan.report.json summary.csv");
        QCOMPARE(json("out/scan.report.json")["recipe"]["density"], "none");

        writeFile(scratch_->path("b/other.png"), "mine");
        QCOMPARE(volute("batch b/other.h5 -o b --format png"), 2);
        QCOMPARE(contents("b/other.png"), "mine");
        QCOMPARE(volute("batch b/other.h5 -o b --format h5 --force"), 2);
        VERIFY_CONTAINS(errors_, "is an input");
        for (const char* line : {"-o empty", "a/scan.h5 -o x --shard 2/2", "a/scan.h5 -o x --format jpg",
                                 "a/scan.h5 -o x --tasks 2", "a/scan.h5 -o b/other.png"}) {
            QCOMPARE(volute(QString("batch ") + line), 2);
        }
    }

    void sharesAndRivalsGiveTheBitsOfOneRun() {
        const QString line = "batch a/scan.h5 b/scan.h5 b/other.h5 --method tv -o ";
        QCOMPARE(volute(line + "local"), 0);
        QCOMPARE(volute(line + "shared --shard 1/2"), 0);
        QCOMPARE(listing("shared"), ".lock b_scan.nii.gz b_scan.report.json batch.json summary.csv");
        std::array<QProcess, 2> rivals;
        std::ranges::for_each(rivals, [&](QProcess& rival) { start(rival, line + "shared --shard 0/2 --threads 1"); });
        qsizetype written = 0;
        for (QProcess& rival : rivals) {
            QCOMPARE(finish(rival), 0);
            written += errors_.count("wrote");
        }
        QCOMPARE(written, 2);
        for (const std::string name : {"a_scan", "b_scan", "other"}) {
            QVERIFY(contents("local/" + name + ".nii.gz") == contents("shared/" + name + ".nii.gz"));
        }
        QCOMPARE(QString::fromStdString(contents("shared/summary.csv")).count(R"("done")"), 3);

        const QString report = QString::fromStdString(contents("shared/other.report.json"));
        writeFile(scratch_->path("shared/other.report.json"),
                  QString(report).replace(R"("backend": "cpu")", R"("backend": "cuda")").toStdString());
        QCOMPARE(volute("batch -o shared --quiet"), 0);
        VERIFY_CONTAINS(errors_, "not bit for bit");
    }

    void aRecipeNamesArraysBesideEachScan() {
        simulate("a/scan.h5", 1, "--off-resonance 300 --save-field-map a/scan-field.npy");
        simulate("b/other.h5", 1, "--off-resonance 900 --save-field-map b/other-field.npy");
        writeFile(scratch_->path("a/recipe.toml"), "field-map = \"{folder}/{stem}-field.npy\"\n");
        QCOMPARE(volute("batch a/scan.h5 b/other.h5 -o out --recipe a/recipe.toml --format npy"), 0);
        QCOMPARE(volute("recon b/other.h5 --field-map b/other-field.npy -o alone.npy"), 0);
        QVERIFY(contents("alone.npy") == contents("out/other.npy"));
    }

    void aPlanOfVersion1Resumes() {
        QString plan = QString::fromStdString(readFile(sourcePath("tests/app/batch-v1.json")));
        writeFile(scratch_->path("a/batch.json"), plan.replace("/STUDY", scratch_->folder()).toStdString());
        QCOMPARE(volute("batch -o a"), 1);
        QCOMPARE(json("a/first.report.json")["recipe"]["iterations"], 3);
        QVERIFY(exists("a/first.npy"));
        VERIFY_CONTAINS(json("a/second.report.json")["error"]["message"].toString(), "--strict");

        for (const auto& [from, to] :
             {std::pair("\"first\"", "\"../first\""), {"version\": 1", "version\": 2"}, {"]", ""}}) {
            writeFile(scratch_->path("a/batch.json"), QString(plan).replace(from, to).toStdString());
            QCOMPARE(volute("batch -o a"), 2);
            VERIFY_CONTAINS(errors_, "batch.json");
        }
    }
};

QTEST_GUILESS_MAIN(BatchTest)
#include "batch_test.moc"
