// What the program leaves on the disk, whatever happens to it and wherever it runs.
#include "tests/app/program.hpp"
#include "tests/support/tools.hpp"

#include <QDir>
#include <QProcess>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

using namespace volute;
using namespace volute::test;

class OutputsTest : public QObject, Program {
    Q_OBJECT

    /// Runs as if the disk were full once a file has this many bytes.
    int withRoomFor(rlim_t bytes, const QString& line) {
        QProcess process;
        process.setChildProcessModifier([bytes] {
            const rlimit limit{bytes, bytes};
            setrlimit(RLIMIT_FSIZE, &limit);
        });
        start(process, line);
        return finish(process);
    }

private slots:
    void init() {
        scratch_ = std::make_unique<Scratch>();
        module_ = "absent.so";
        environment_.clear();
        QCOMPARE(volute("simulate -o scan.h5 --matrix 48x48 --coils 3 --traj-units cycles-per-fov --fault "
                        "out-of-range,nan-sample"),
                 0);
    }

    void nothingIsOverwrittenUnaskedAndAnInputNever() {
        writeFile(scratch_->path("image.hdr"), "mine");
        writeFile(scratch_->path("notes.json"), "mine");
        const std::string scan = contents("scan.h5");
        std::filesystem::create_symlink("scan.h5", scratch_->path("link.npy"));
        for (const QString line :
             {"recon scan.h5 -o image.cfl", "recon scan.h5 -o a.nii --report notes.json",
              "recon scan.h5 -o link.npy --force", "recon scan.h5 -o a.nii --report scan.h5 --force",
              "recon scan.h5 -o a.nii --save-recipe scan.h5 --force", "recon scan.h5 -o a.nii --report a.nii --force",
              "recon scan.h5 -o image.cfl --report image.hdr --force", "recon scan.h5 -o nowhere/a.nii",
              "simulate -o scan.h5"}) {
            QCOMPARE(volute(line), 2);
            QCOMPARE(scratch_->listing(), "image.hdr link.npy notes.json scan.h5");
        }
        QVERIFY(contents("scan.h5") == scan && contents("image.hdr") == "mine" && contents("notes.json") == "mine");
        QCOMPARE(volute("recon scan.h5 -o image.cfl --force --quiet"), 0);
        QVERIFY(!errors_.contains("note [") && errors_.contains("warning ["));
    }

    void aFullDiskExitsOneAndHarmsNoEarlierOutput() {
        for (const std::string name : {"image.npy", "image.nii.gz", "image.cfl", "image.h5", "image.dcm"}) {
            const QString job = "recon scan.h5 --force --report report.json -o " + QString::fromStdString(name);
            const std::string file = name + (name == "image.dcm" ? "/000001.dcm" : "");
            QCOMPARE(volute(job + " --matrix 8x8"), 0);
            const QString listing = scratch_->listing();
            const std::string earlier = contents(file);
            QCOMPARE(withRoomFor(12'000, job + " --matrix 128x128"), 1);
            VERIFY_CONTAINS(errors_, QString::fromStdString(name + ": cannot be written"));
            QCOMPARE(json("report.json")["status"], "failed");
            QCOMPARE(scratch_->listing(), listing);
            QVERIFY(contents(file) == earlier);
        }
        // The image fits, and the report does not.
        const std::string earlier = contents("image.npy");
        QCOMPARE(withRoomFor(1000, "recon scan.h5 --force --report report.json -o image.npy --matrix 4x4"), 1);
        QVERIFY(contents("image.npy") == earlier);
    }

    void longWorkShowsProgressAndStopsCleanlyAtCtrlC() {
        // Enough small frames to outlast the test on any machine.
        writeNpyArray(scratch_->path("k.npy"),
                      {{32, 2}, false, [](const auto& i) { return static_cast<double>(i[0] + i[1]) - 16; }}, "<f4",
                      false);
        writeNpyArray(scratch_->path("d.npy"), {{5000, 32}, true, [](const auto&) { return 1.0; }}, "<c8", false);
        QProcess process;
        process.setReadChannel(QProcess::StandardError);
        start(process, "recon d.npy --traj k.npy --axes frame,sample --traj-units cycles-per-fov --encoded-matrix "
                       "2000x2000 --matrix 32x32 --density pipe -o image.nii");
        QVERIFY(process.waitForReadyRead(60'000));
        ::kill(static_cast<pid_t>(process.processId()), SIGINT);
        QCOMPARE(finish(process), 130);
        VERIFY_CONTAINS(errors_, "%\nvolute: interrupted");
        QCOMPARE(scratch_->listing(), "d.npy k.npy scan.h5");
    }

    void aKillWhileWritingLeavesTheEarlierOutputWhole() {
        QCOMPARE(volute("simulate -o volume.h5 --matrix 16x16x16 --coils 1"), 0);
        for (const auto& [output, member] :
             {std::pair("image.dcm", "image.dcm/000016.dcm"), {"image.nii.gz", "image.nii.gz"}}) {
            const QString job = QString("recon volume.h5 --force -o ") + output;
            QCOMPARE(volute(job), 0);
            const std::string earlier = contents(member);
            QProcess process;
            start(process, job + " --matrix 192x192x192");
            const auto isWriting = [&] {
                const QString prefix = scratch_->folder() + "/";
                return std::ranges::any_of(QDir(QString("/proc/%1/fd").arg(process.processId()))
                                               .entryInfoList(QDir::AllEntries | QDir::System),
                                           [&](const QFileInfo& file) {
                                               return file.symLinkTarget().startsWith(prefix) &&
                                                      !file.symLinkTarget().endsWith("volume.h5");
                                           });
            };
            while (!isWriting() && !process.waitForFinished(0)) {
            }
            process.kill();
            if (finish(process) == 0) {
                QSKIP("the job finished before it could be killed");
            }
            QVERIFY(contents(member) == earlier);
        }
        // Only a series that is cut short leaves anything: a hidden folder.
        QCOMPARE(QDir(scratch_->folder()).entryList(QDir::Files | QDir::Hidden).join(' '),
                 "image.nii.gz scan.h5 volume.h5");
        QCOMPARE(QDir(scratch_->folder() + "/image.dcm").entryList(QDir::Files).size(), 16);
    }

    void aGermanLocaleAndGreekPathsChangeNothing() {
        REQUIRE_TOOL("localedef");
        const Scratch locales;
        QCOMPARE(outputOf("localedef", {"-i", "de_DE", "-f", "UTF-8", locales.path("de_DE.UTF-8")}), "");
        QCOMPARE(volute("simulate -o plain.h5 --matrix 32x32 --fov 240.5 --coils 2"), 0);
        const QString options = " --position 1.5:-2.5:3 --traj-axes -x,y --fov-shift -0.5:1 --anonymise ";
        const std::array endings{".nii", ".h5", ".cfl", ".dcm"};
        for (const char* ending : endings) {
            QCOMPARE(volute("recon plain.h5" + options + "-o image" + ending), 0);
        }
        QCOMPARE(volute("recon plain.h5 --geometry-from image.dcm -o placed.nii"), 0);

        environment_.insert("LOCPATH", locales.folder());
        environment_.insert("LC_ALL", "de_DE.UTF-8");
        QVERIFY(QDir(scratch_->folder()).mkdir("μ 1"));
        QCOMPARE(volute(R"(simulate -o "μ 1/Δθ scan.h5" --matrix 32x32 --fov 240.5 --coils 2)"), 0);
        QVERIFY(contents("μ 1/Δθ scan.h5") == contents("plain.h5"));
        QCOMPARE(volute(R"(recon "μ 1/Δθ scan.h5" -o "μ 1/α.png" --save-recipe "μ 1/ρ.toml" --report "μ 1/ρ.json")" +
                        options),
                 0);
        QCOMPARE(json("μ 1/ρ.json")["image"]["fov_mm"][0].toDouble(), 240.5);
        for (const char* ending : endings) {
            QCOMPARE(volute(QString(R"(recon "μ 1/Δθ scan.h5" --recipe "μ 1/ρ.toml" -o "μ 1/ε ζ%1")").arg(ending)), 0);
            const std::string file = ending + std::string(ending == endings.back() ? "/000001.dcm" : "");
            QVERIFY2(!contents("image" + file).empty() && contents("μ 1/ε ζ" + file) == contents("image" + file),
                     ending);
        }
        QCOMPARE(volute(R"(recon "μ 1/Δθ scan.h5" --geometry-from "μ 1/ε ζ.dcm" -o "μ 1/π.nii")"), 0);
        QVERIFY(contents("μ 1/π.nii") == contents("placed.nii"));
    }
};

QTEST_GUILESS_MAIN(OutputsTest)
#include "outputs_test.moc"
