// Nothing of the user's is lost, and nothing of the patient's gets out.
#include "core/base/memory.hpp"
#include "core/io/file/isolation.hpp"
#include "tests/app/program.hpp"
#include "tests/support/scans.hpp"

#include <QDir>

#include <csignal>
#include <filesystem>

using namespace volute;
using namespace volute::test;

class SafetyTest : public QObject, Program {
    Q_OBJECT

    void put(const std::string& name, const std::string& bytes) {
        std::filesystem::create_directories(std::filesystem::path(scratch_->path(name)).parent_path());
        writeFile(scratch_->path(name), bytes);
    }

private slots:
    void init() {
        scratch_ = std::make_unique<Scratch>();
        QCOMPARE(volute("simulate -o s.h5 --matrix 24x24 --coils 2"), 0);
    }

    void forceSparesASeriesThatIsNotVolutes() {
        QCOMPARE(volute("recon s.h5 -o own.dcm"), 0);
        QCOMPARE(volute("recon s.h5 -o own.dcm --force"), 0);
        const std::string foreign =
            QByteArray::fromStdString(contents("own.dcm/000001.dcm")).replace("Volute", "Others").toStdString();
        put("scanner.dcm/000001.dcm", foreign);
        QCOMPARE(volute("recon s.h5 -o scanner.dcm --force"), 2);
        QVERIFY(contents("scanner.dcm/000001.dcm") == foreign);
    }

    void aRefusedJobLeavesAGoodReportAndItsInputsAlone() {
        QCOMPARE(volute("recon s.h5 -o o.nii --report r.json"), 0);
        const std::string good = contents("r.json");
        QCOMPARE(json("r.json")["output_bytes"].toInteger(), std::ssize(contents("o.nii")));
        for (const char* line : {"s.h5", "absent.h5 --force", "s.h5 --force --tolerance 7"}) {
            QCOMPARE(volute(QString("recon %1 -o o.nii --report r.json").arg(line)), 2);
            QVERIFY(contents("r.json") == good);
        }
        put("k.npy", "mine");
        put("r.toml", "traj = \"k.npy\"\n");
        QCOMPARE(volute("recon s.h5 --recipe r.toml --tolerance 7 -o p.nii --report k.npy --force"), 2);
        QCOMPARE(contents("k.npy"), "mine");
    }

    void anAnonymisedReportNamesNoFile() {
        put("Doe_Jane/scan.h5", contents("s.h5"));
        put("Doe_Jane/cut.h5", contents("s.h5").substr(0, 3000));
        for (const char* line :
             {"Doe_Jane/scan.h5 -o Doe.nii", "Doe_Jane/scan.h5 -o Doe.nii", "Doe_Jane/cut.h5 -o x.nii",
              "s.h5 -o x.nii --field-map Doe_Jane/absent.nii --dwell 4", "s.h5 -o x.nii --geometry-from Doe.nii"}) {
            std::filesystem::remove(scratch_->path("r.json"));
            volute(QString("recon %1 --anonymise --report r.json").arg(line));
            const QString report = QString::fromStdString(contents("r.json"));
            QVERIFY2(report.contains("(withheld)") && !report.contains("Doe"), qPrintable(report));
        }
        QCOMPARE(volute("batch Doe_Jane/scan.h5 -o out --anonymise"), 0);
        QCOMPARE(volute("batch -o out"), 0);
        VERIFY_CONTAINS(errors_, "already done");
    }

    void anInputThatChangesFailsTheJob() {
        struct Rewriter : Observer {
            std::string path;
            void progress(std::string_view stage, double /*fraction*/) override {
                if (stage == "method") {
                    std::filesystem::last_write_time(path, {});
                }
            }
        } rewriter;
        rewriter.path = scratch_->path("s.h5");
        Report report;
        VERIFY_CONTAINS(failureOf([&] { runJob({rewriter.path, {}}, report, rewriter); }),
                        "s.h5: changed while the job was running");
    }

    void aBatchKeepsAnImageUntilItHasABetterOne() {
        const std::string scan = contents("s.h5");
        QCOMPARE(volute("batch s.h5 -o out"), 0);
        const std::string image = contents("out/s.nii.gz");
        put("s.h5", scan.substr(0, 9000));
        QCOMPARE(volute("batch -o out"), 1);
        VERIFY_CONTAINS(QString::fromStdString(contents("out/summary.csv")), "refused");
        put("s.h5", scan);
        QCOMPARE(volute("batch -o out --force --whiten on"), 1);
        QVERIFY(contents("out/s.nii.gz") == image);
        QCOMPARE(json("out/s.report.json")["status"], "done");
        QCOMPARE(json("out/s.retry.json")["status"], "refused");

        QCOMPARE(volute("batch -o out --force --whiten auto"), 0);
        QVERIFY(!QFile::exists(scratch_->folder() + "/out/s.retry.json"));
        for (const std::size_t size : {0, 100}) {
            put("out/s.nii.gz", image.substr(0, size));
            QCOMPARE(volute("batch -o out"), 0);
            QVERIFY(contents("out/s.nii.gz") == image);
        }
    }

    void aJobOutlivesTheReaderOfItsMessages() {
        QProcess shell;
        shell.setWorkingDirectory(scratch_->folder());
        shell.start("sh", {"-c", "\"$0\" recon s.h5 -o o.nii --method sense 2>&1 | true",
                           QCoreApplication::applicationDirPath() + "/../bin/volute"});
        QCOMPARE(finish(shell), 0);
        QCOMPARE(scratch_->listing(), "o.nii s.h5");
    }

    void infoDescribesAScanWithoutATrajectory() {
        writeNpyArray(scratch_->path("d.npy"), {{3, 4, 50, 64}, true, [](const auto& /*index*/) { return 1; }}, "<c8",
                      false);
        QCOMPARE(volute("info d.npy --json"), 0);
        const QJsonDocument report = QJsonDocument::fromJson(output_.toUtf8());
        QCOMPARE(report["scan"]["coils"], 4);
        VERIFY_CONTAINS(findingIn(report, "no-trajectory")["remedy"].toString(), "--traj");
        QCOMPARE(volute("recon d.npy -o o.nii"), 2);
    }

    void anOptionWithoutAUseIsNamed() {
        QCOMPARE(volute("recon s.h5 -o o.npy --spoke-angle 10 --bids --series-number 4"), 0);
        for (const char* option : {"--spoke-angle", "--bids", "--series-number"}) {
            VERIFY_CONTAINS(errors_, QRegularExpression(QString("no use for.*") + option));
        }
    }

    void everyUsualCgroupLayoutLimitsMemory() {
        constexpr std::size_t limit = 1'000'000;
        for (const auto& [groups, file] : {std::pair("0::/a/b\n", "a/memory.max"),
                                           {"0::/a/b\n", "a/b/memory.high"},
                                           {"0::/pod:cri:1\n", "pod:cri:1/memory.max"},
                                           {"0::/hidden/by/a/container\n", "memory.max"},
                                           {"5:pids:/x\n4:memory:/a\n0::/\n", "memory/a/memory.limit_in_bytes"},
                                           {"4:cpu,memory:/a\n", "cpu,memory/a/memory.limit_in_bytes"},
                                           {"1:cpu:/\n0::/a\n", "unified/a/memory.max"}}) {
            scratch_ = std::make_unique<Scratch>();
            put("groups", groups);
            put(text("root/{}", file), toText(limit));
            QCOMPARE(cgroupRoom(scratch_->path("groups"), scratch_->path("root")), limit);
        }
    }

    void theReportForecastsTheDensityMethodThatRan() {
        const auto petal = [](const auto& i) {
            const double t = static_cast<double>(i[1]) / 1000;
            return std::polar(0.49, 3 * pi * t + 0.2 * static_cast<double>(i[0])) * std::sin(5 * pi * t);
        };
        writeNpyArray(scratch_->path("k.npy"), {{31, 1000}, true, petal}, "<c8", false);
        writeNpyArray(scratch_->path("d.npy"),
                      {{31, 1000}, true, [&](const auto& i) { return std::exp(-400 * std::norm(petal(i))); }}, "<c8",
                      false);
        const QString job = "recon d.npy --traj k.npy --matrix 64x64 -o o.npy --report ";
        QCOMPARE(volute(job + "planned.json --dry-run"), 0);
        QCOMPARE(volute(job + "done.json"), 0);
        QCOMPARE(json("done.json")["image"]["density"], "voronoi");
        QCOMPARE(json("done.json")["memory"]["forecast_bytes"], json("planned.json")["memory"]["forecast_bytes"]);
    }

    void aLibraryThatCrashesOrSwellsMakesARefusal() {
        const auto refusalAfter = [&](const std::function<void()>& work) {
            return refusalOf([&] {
                isolated(scratch_->path("s.h5"), 0, [&](Sender& /*out*/) { work(); }, [](Receiver& /*in*/) {});
            });
        };
        VERIFY_CONTAINS(refusalAfter([] { std::ignore = std::raise(SIGSEGV); }), "s.h5: the file is damaged");
        VERIFY_CONTAINS(refusalAfter([] { const Array<char> huge(std::size_t{1} << 30); }),
                        "s.h5: the file is damaged");
        VERIFY_CONTAINS(refusalAfter([] { throw refusal("its own cause", "Its own remedy."); }),
                        "its own cause | Its own remedy.");
        QCOMPARE(refusalAfter([] {}), "");
    }

    void aMatFileIsUnpackedWithinTheBudget() {
        const TestArray data{
            {16, 12}, true, [](const auto& i) { return std::exp(-std::pow(static_cast<double>(i[0]) - 8, 2)); }};
        const TestArray zeros{{3000, 3000}, false, [](const auto& /*index*/) { return 0; }};
        writeMatArrays(scratch_->path("s.mat"), {{"notes", zeros}, {"d", data}}, false, "s");
        QCOMPARE(volute("recon s.mat --traj radial --memory 60M -o o.npy"), 0);
        writeMatArrays(scratch_->path("k.mat"),
                       {{"d", {{3000, 3000}, true, zeros.at}}, {"k", {{3000, 3000, 2}, false, zeros.at}}}, false);
        QCOMPARE(volute("recon k.mat --memory 60M -o p.npy"), 2);
        VERIFY_CONTAINS(errors_, "unpacking it alone needs");
    }
};

QTEST_GUILESS_MAIN(SafetyTest)
#include "safety_test.moc"
