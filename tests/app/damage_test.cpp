// Seeded truncations and changed bytes in every format. VOLUTE_DAMAGE_TRIALS sets how many there are in all.
#include "core/base/random.hpp"
#include "tests/app/program.hpp"
#include "tests/support/markers.hpp"
#include "tests/support/twix_fixture.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

using namespace volute;
using namespace volute::test;

namespace {

constexpr long budgetMebibytes = 200;
constexpr std::size_t formats = 18;

struct Ending {
    int status = -1;
    long peakMebibytes = 0; ///< of the program, or of any process that it started
};

/// With a limit of 60 seconds, and its messages in errors.txt.
Ending runIn(const QString& folder, const QString& line) {
    std::vector<std::string> words{"timeout", "--signal=KILL", "60",
                                   QCoreApplication::applicationDirPath().toStdString() + "/../bin/volute"};
    std::ranges::transform(line.split(' '), std::back_inserter(words), &QString::toStdString);
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, qPrintable(folder));
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "errors.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child = 0;
    int status = 0;
    rusage usage{};
    const bool ran = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0 &&
                     wait4(child, &status, 0, &usage) == child;
    posix_spawn_file_actions_destroy(&actions);
    return {ran && WIFEXITED(status) ? WEXITSTATUS(status) : -1, usage.ru_maxrss / 1024};
}

/// A fifth are cut short. Changes favour the two ends, where formats keep their structure.
std::string damaged(std::string bytes, Random& random) {
    const auto below = [&](std::size_t count) {
        return static_cast<std::size_t>(random.uniform() * static_cast<double>(count));
    };
    if (below(5) == 0) {
        return bytes.substr(0, below(bytes.size()));
    }
    for (std::size_t changes = 1 + below(4); changes > 0; --changes) {
        const std::size_t reach =
            std::min(bytes.size(), std::array<std::size_t, 4>{256, 2048, 16384, bytes.size()}.at(below(4)));
        const std::size_t place = below(4) == 0 ? bytes.size() - 1 - below(reach) : below(reach);
        bytes[place] = static_cast<char>(std::array<std::size_t, 4>{0, 255, below(256), below(256)}.at(below(4)));
    }
    return bytes;
}

} // namespace

class DamageTest : public QObject, Program {
    Q_OBJECT

private slots:
    void initTestCase() {
        scratch_ = std::make_unique<Scratch>();
        const auto path = [this](const char* name) { return scratch_->path(name); };
        const auto pointAt = [](std::size_t readout, std::size_t sample) {
            return (static_cast<double>(sample) - 8) / 16 * std::polar(1.0, static_cast<double>(readout) * pi / 12);
        };
        const TestArray data{{2, 12, 16}, true, [&](const auto& i) {
                                 return std::exp(-20 * std::norm(pointAt(i[1], i[2]))) * static_cast<double>(1 + i[0]);
                             }};
        const TestArray points{{12, 16, 2}, false, [&](const auto& i) {
                                   return i[2] == 0 ? pointAt(i[0], i[1]).real() : pointAt(i[0], i[1]).imag();
                               }};
        writeNpyArray(path("d.npy"), data, "<c8", false);
        writeNpyArray(path("k.npy"), points, "<f4", false);
        writeZip(path("s.npz"), {{"d.npy", contents("d.npy")}, {"k.npy", contents("k.npy")}}, true);
        writeCflArray(path("d"), data);
        writeMatArrays(path("v5.mat"), {{"d", data}, {"k", points}}, false);
        writeMatArrays(path("struct.mat"), {{"d", data}, {"k", points}}, false, "s");
        writeMatArrays(path("v73.mat"), {{"d", data}, {"k", points}}, true, "s");
        writeHdf5Arrays(path("arrays.h5"), {{"d", data}, {"k", points}});
        std::string table = "kx,ky\n";
        std::vector<Record> records;
        for (std::uint16_t readout = 0; readout < 12; ++readout) {
            Record& record = records.emplace_back(Record{.pose = obliquePose(1), .line = readout});
            for (std::size_t sample = 0; sample < 16; ++sample) {
                const std::complex<double> k = pointAt(readout, sample);
                table += text("{},{}\n", k.real(), k.imag());
                record.points.push_back({k.real(), k.imag(), 0});
                record.samples.emplace_back(data.at({0, readout, sample}));
            }
        }
        writeFile(path("k.csv"), table);
        writeFile(path("r.toml"), "matrix = \"16x16\"\ndensity = \"pipe\"\ntraj = \"k.npy\"\n");
        writeRecords(path("s.h5"), headerFor({16, 16, 1}), records);
        const std::string protocol = "sKSpace.lBaseResolution = 16\nsSliceArray.asSlice[0].dReadoutFOV = 200\n";
        writeFile(path("vb.dat"), twixMeasurement(TwixVersion::Vb, protocol, records));
        writeFile(path("vd.dat"), twixFile({twixMeasurement(TwixVersion::Vd, protocol,
                                                            {{.samples = Array<Complex>(64, 1), .flags = {25}}}),
                                            twixMeasurement(TwixVersion::Vd, protocol, records)}));
        writeFile(path("bundle.h5"), readFile(sourcePath("tests/app/bundle-v1.h5")));
        writeFile(path("model.onnx"), readFile(sourcePath("resources/model/unet.onnx")));
        for (const char* image : {"i.nii", "i.nii.gz", "i.dcm"}) {
            QCOMPARE(volute(QString("recon s.h5 -o ") + image), 0);
        }
    }

    void damagedFilesAreReadOrRefused_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("line");
        const std::array<std::pair<const char*, const char*>, formats> jobs{{
            {"d.npy", "recon d.npy --traj k.npy"},
            {"s.npz", "recon s.npz"},
            {"d.hdr", "recon d.cfl --traj k.npy"},
            {"v5.mat", "recon v5.mat"},
            {"struct.mat", "recon struct.mat"},
            {"v73.mat", "recon v73.mat"},
            {"arrays.h5", "recon arrays.h5"},
            {"s.h5", "recon s.h5"},
            {"vb.dat", "recon vb.dat --traj radial"},
            {"vd.dat", "recon vd.dat --traj radial --whiten on"},
            {"k.npy", "recon d.npy --traj k.npy"},
            {"k.csv", "recon d.npy --traj k.csv"},
            {"r.toml", "recon d.npy --recipe r.toml"},
            {"i.nii", "recon s.h5 --field-map i.nii --dwell 5 --geometry-from i.nii"},
            {"i.nii.gz", "recon s.h5 --method sense --iterations 1 --maps i.nii.gz"},
            {"i.dcm/000001.dcm", "recon s.h5 --geometry-from i.dcm"},
            {"bundle.h5", "replay bundle.h5"},
            {"model.onnx", "recon s.h5 --method learned --iterations 1 --model model.onnx"},
        }};
        for (const auto& [file, line] : jobs) {
            QTest::newRow(file) << file << line;
        }
    }

    void damagedFilesAreReadOrRefused() {
        QFETCH(const QString, file);
        QFETCH(const QString, line);
        const std::string path = scratch_->path(file.toStdString());
        const std::string sound = readFile(path);
        const auto restore = qScopeGuard([&] { writeFile(path, sound); });
        const QString job =
            line + QString(" -o o.npy --force --device cpu --threads 1 --memory %1M").arg(budgetMebibytes);
        QVERIFY2(runIn(scratch_->folder(), job).status < 2, contents("errors.txt").c_str());

        const std::size_t trials = divideUp(qEnvironmentVariable("VOLUTE_DAMAGE_TRIALS", "360").toULong(), formats);
        Random random(static_cast<std::uint64_t>(line.size()));
        std::array<std::size_t, 3> exits{};
        long peak = 0;
        for (std::size_t trial = 0; trial < trials; ++trial) {
            writeFile(path, damaged(sound, random));
            const Ending ending = runIn(scratch_->folder(), job);
            const QString said = QString::fromStdString(contents("errors.txt"));
            const QString about = QString("trial %1, exit %2, %3 MiB: %4")
                                      .arg(trial)
                                      .arg(ending.status)
                                      .arg(ending.peakMebibytes)
                                      .arg(said);
            QVERIFY2(ending.status >= 0 && ending.status <= 2, qPrintable(about));
            QVERIFY2(!said.contains("unexpected failure") && !said.contains("ran out of memory"), qPrintable(about));
#ifndef VOLUTE_SANITIZED
            QVERIFY2(ending.peakMebibytes <= budgetMebibytes, qPrintable(about));
#endif
            ++exits.at(static_cast<std::size_t>(ending.status));
            peak = std::max(peak, ending.peakMebibytes);
        }
        qInfo("%zu read, %zu failed, %zu refused; at most %ld MiB", exits[0], exits[1], exits[2], peak);
        QCOMPARE_GT(exits[2], 0U);
    }
};

QTEST_GUILESS_MAIN(DamageTest)
#include "damage_test.moc"
