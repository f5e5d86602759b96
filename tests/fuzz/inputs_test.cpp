// The fuzz targets on their seeds, on damaged copies of those, and on what the fuzzer has found.
#include "core/base/random.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_record.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/pulseq_fixture.hpp"
#include "tests/support/twix_fixture.hpp"
#include "tests/support/vendor_fixture.hpp"

#include <QDir>

using namespace volute;
using namespace volute::test;

namespace {

std::string sequenceSeed(int minor) {
    SequenceWriter sequence(minor);
    for (const int line : {-1, 0, 1}) {
        sequence.excite(line == 0 ? 0 : 5);
        sequence.label("ECO", line % 2);
        sequence.read({-10, 5.0 * line, 0}, {5, 0, 0}, 4);
        sequence.refocus();
        sequence.read({0, -10, 0}, {0, 5, 0}, 4);
    }
    return sequence.contents();
}

std::string brukerSeed(const std::map<std::string, std::string>& storage, const char* encoding, const char* value) {
    std::map<std::string, std::string> acqp{{"ACQ_dim", "2"},
                                            {"NI", "2"},
                                            {"NSLICES", "2"},
                                            {"ACQ_obj_order", "1 0"},
                                            {"ACQ_word_size", "_32_BIT"},
                                            {"ACQ_phase1_offset", "@2*(1)"},
                                            {"ACQ_time", "<11:59:49 5 Nov 2013>"},
                                            {"ACQ_grad_matrix", "1 0 0 0 1 0 0 0 1 0 1 0 1 0 0 0 0 1"}};
    acqp.insert(storage.begin(), storage.end());
    return brukerParameters(acqp) + '\0' +
           brukerParameters({{"PVM_Matrix", "4 2"}, {"PVM_Fov", "9 9"}, {encoding, value}}) + '\0' +
           brukerParameters({{"VisuCorePosition", "1 2 3"},
                             {"VisuCoreOrientation", "1 0 0 0 1 0 0 0 1"},
                             {"VisuCoreExtent", "9 9"}}) +
           '\0' + rawValues(std::vector<double>(16, 0.25));
}

std::vector<std::string> scannerSeedsOf(std::string_view target) {
    std::vector<Record> records(
        2, {.coils = 2, .points = Array<Point>(4, {0.1, 0.2, 0}), .samples = Array<Complex>(8, 1)});
    records[1].line = 1;
    const auto [list, data] = philipsFiles(
        {{"kx_range", "-2 1"}, {"ky_range", "-1 0"}, {"X-resolution", "4"}, {"Y-resolution", "2"}, {"Y_range", "1 0"}},
        records, -1);
    const std::string protocol =
        "01 00 00: voxel_sizes : 2 2 5\n01 01 00: echo_times : 4\n01 00 00: recon_resolutions : 4 2\n";
    return std::map<std::string_view, std::vector<std::string>>{
        {"pulseq",
         {sequenceSeed(3), sequenceSeed(5),
          "[VERSION]\nmajor 1\nminor 4\n[DEFINITIONS]\nBlockDurationRaster 1e-05\nGradientRasterTime 1e-05\nFOV 0.2 "
          "0.2\n"
          "[BLOCKS]\n1 4 0 1 2 0 1 1\n[GRADIENTS]\n1 1e6 1 0 0\n2 1e6 1 1 0\n[ADC]\n1 10 4000 0 0 0\n[EXTENSIONS]\n1 1 "
          "1 0\n"
          "extension ROTATIONS 1\n1 1 0 0 1\n[SHAPES]\nshape_id 1\nnum_samples 4\n1\n1\n2\n"}},
        {"bruker",
         {brukerSeed({{"ACQ_size", "8 2"}}, "PVM_EncSteps1", "-1 0"),
          brukerSeed({{"ACQ_jobs", "(8, 1, 1, 4, 1, 9, 4, 4)"}}, "NPro", "2")}},
        {"philips",
         {list + '\0' + protocol + '\0' + data,
          list + '\0' + protocol + " \n01 00 00: k_space_traj_type : 1\n" + '\0' + data}},
        {"stream", {mrdStream(headerFor({4, 4, 1}), records)}},
        {"mrd2", {mrd2File(4, records)}}}[target];
}

std::vector<std::string> seedsOf(std::string_view target, const Scratch& scratch) {
    const auto npy = [&](const TestArray::Index& shape, const std::string& descr, bool fortranOrder) {
        const auto value = [](const TestArray::Index& i) { return 0.1 * static_cast<double>(i[0] + i[1]); };
        writeNpyArray(scratch.path("seed"), {shape, descr[1] == 'c', value}, descr, fortranOrder);
        return readFile(scratch.path("seed"));
    };
    const auto npz = [&](const std::vector<std::pair<std::string, std::string>>& members, bool compressed) {
        writeZip(scratch.path("seed"), members, compressed);
        return readFile(scratch.path("seed"));
    };
    if (target == "npy") {
        return {npy({3, 4, 5}, "<c8", false), npy({3, 4, 2}, ">f8", true),
                npyHeader("[('r', '<f4'), ('i', '<f4')]", "(3, 4)") + std::string(96, 1)};
    }
    if (target == "npz") {
        return {npz({{"data.npy", npy({3, 4, 5}, "<c8", false)}, {"k.npy", npy({4, 5, 2}, "<f4", true)}}, true),
                npz({{"re.npy", npy({4, 5}, "<f4", false)},
                     {"im.npy", npy({4, 5}, "<f4", false)},
                     {"kx.npy", npy({4, 5}, "<f4", false)},
                     {"ky.npy", npy({4, 5}, ">f4", false)}},
                    false)};
    }
    if (target == "cfl") {
        return {std::string("# Dimensions\n3 2 1 2 1 1\n# Command\nones\n\0", 41) + std::string(96, 1)};
    }
    if (target == "twix") {
        const std::string protocol = "<ParamString.\"tPatientName\"> { <Visible> \"true\" \"A\" "
                                     "}\n<ParamDouble.\"flReadoutOSFactor\"> { 2 }\nsKSpace.ucTrajectory = 0x1\n"
                                     "sKSpace.lBaseResolution = 2\nsKSpace.lPhaseEncodingLines = 2\nlContrasts = "
                                     "2\nsKSpace.ucDimension = 4\nsSliceArray.asSlice[0].dReadoutFOV = 9\n";
        const std::vector<Record> records{{.coils = 2, .samples = Array<Complex>(8, 1)},
                                          {.coils = 2, .samples = Array<Complex>(8, 1), .line = 1}};
        return {twixMeasurement(TwixVersion::Vb, protocol, records),
                twixFile({twixMeasurement(TwixVersion::Vd, protocol, records)})};
    }
    if (std::vector<std::string> seeds = scannerSeedsOf(target); !seeds.empty()) {
        return seeds;
    }
    if (target == "heap") {
        // The place of object 2 in a collection at byte 16, and that collection with two objects and its free space.
        using Words = std::array<std::uint64_t, 2>;
        return {rawBytes(hdf5::HeapPlace{3, 16, 2}) + std::string("GCOL\1\0\0\0", 8) + rawBytes(std::uint64_t{88}) +
                rawBytes(Words{1, 8}) + std::string(8, 1) + rawBytes(Words{2, 12}) + std::string(16, 2) +
                rawBytes(Words{0, 16})};
    }
    if (target == "records") {
        std::string seed = headerFor({4, 4, 1}) + '\0';
        for (std::uint16_t line = 0; line < 3; ++line) {
            ISMRMRD::ISMRMRD_AcquisitionHeader head{
                .version = 1, .number_of_samples = 4, .active_channels = 2, .trajectory_dimensions = 2};
            head.idx.kspace_encode_step_1 = line;
            seed += rawBytes(head) + "\x08\x10";
        }
        return {seed, seed + ' '};
    }
    if (target == "text") {
        return {"# a\nkx [1/m];ky;w\r\n0,5;1e-3;1\r\n-1;nan;2\r\n", "\"1,5\",\"2\",3\n4, 5, 6\n",
                std::string("\xFF\xFE"
                            "1\0 \0"
                            "2\0\n\0",
                            10)};
    }
    return {readFile(sourcePath("tests/core/recipe/recipe-v1.toml")),
            readFile(sourcePath("tests/core/recipe/recipe-v1-selection.toml"))};
}

} // namespace

class FuzzInputsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    QString parsed(const char* target, const std::string& bytes) {
        return QString::fromStdString(parseAs(target, bytes, scratch_.folder().toStdString()));
    }

private slots:
    /// scripts/fuzz takes its first inputs from here.
    void seedsAreValid() {
        const QString corpus = qEnvironmentVariable("VOLUTE_FUZZ_SEEDS", scratch_.folder());
        for (const char* target : fuzzTargets) {
            QVERIFY(QDir(corpus).mkpath(target));
            for (const std::string& seed : seedsOf(target, scratch_)) {
                // A table is an array and never a scan.
                const QString cause = parsed(target, seed);
                QVERIFY2(cause.isEmpty() || cause.contains("k-space data is complex") ||
                             cause.contains("no trajectory"),
                         qPrintable(cause));
                writeFile(text("{}/{}/seed-{}", corpus.toStdString(), target, seed.size()), seed);
            }
        }
    }

    void damagedSeedsAreReadOrRefused() {
        Random random(1);
        const auto below = [&](std::size_t count) {
            return static_cast<std::size_t>(random.uniform() * static_cast<double>(count));
        };
        for (const char* target : fuzzTargets) {
            std::size_t refused = 0;
            for (const std::string& seed : seedsOf(target, scratch_)) {
                for (std::size_t trial = 0; trial < 200; ++trial) {
                    std::string bytes = seed.substr(0, trial % 4 == 0 ? 1 + below(seed.size()) : seed.size());
                    bytes[below(bytes.size())] = static_cast<char>(below(256));
                    refused += parsed(target, bytes).isEmpty() ? 0 : 1;
                }
            }
            QCOMPARE_GT(refused, 20U);
        }
    }
};

QTEST_APPLESS_MAIN(FuzzInputsTest)
#include "inputs_test.moc"
