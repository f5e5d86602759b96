// Bruker, Philips and MRD streams.
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/phantoms.hpp"
#include "tests/support/vendor_fixture.hpp"

#include <QtEndian>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

using Values = std::map<std::string, std::string>;

/// The asymmetric object in two coils, on 64 lines of 64 · `oversampling` samples.
std::vector<Record> cartesianRecords(std::size_t oversampling = 1) {
    Acquired scan{.samplesPerReadout = 64 * oversampling};
    for (std::size_t i = 0; i < 64 * scan.samplesPerReadout; ++i) {
        scan.points.push_back(pi / 32 * Point{1 / static_cast<double>(oversampling), 1, 0} *
                              fromCentre(i, Extent{scan.samplesPerReadout, 64, 1}));
    }
    const Array<Complex> signal = exactForward(asymmetricObject(), scan.matrix, scan.points);
    for (const Complex gain : {Complex(0.6F, 0), Complex(0, 0.8F)}) {
        std::ranges::transform(signal, std::back_inserter(scan.samples), [&](Complex value) { return gain * value; });
    }
    std::vector<Record> records = recordsOf(scan);
    for (std::uint16_t line = 0; Record & record : records) {
        record.line = line++;
    }
    return records;
}

double errorOf(std::span<const Complex> image, double factor = 1) {
    return magnitudeError(image, mapped<Array<Complex>>(asymmetricObject(), [&](Complex value) {
                              return static_cast<float>(factor) * value;
                          }));
}

std::string brukerWords(const Record& record, double factor, bool bigEndian = false) {
    std::string bytes;
    for (const Complex value : record.samples) {
        for (const float part : {value.real(), value.imag()}) {
            const auto word = static_cast<std::int32_t>(std::lround(factor * part));
            bytes += rawBytes(bigEndian ? qToBigEndian(word) : word);
        }
    }
    return bytes;
}

} // namespace

class VendorsTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Scratch> scratch_;

    /// Both lists are completed by those of a 2D scan of 64x64 with two channels.
    std::string brukerFolder(Values acqp, Values method) {
        acqp.merge(
            Values{{"ACQ_dim", "2"}, {"NI", "1"}, {"GO_raw_data_format", "GO_32BIT_SGN_INT"}, {"SW_h", "100000"}});
        method.merge(
            Values{{"PVM_Matrix", "64 64"}, {"PVM_Fov", "32 32"}, {"PVM_SliceThick", "1"}, {"PVM_EncNReceivers", "2"}});
        writeFile(scratch_->path("acqp"), brukerParameters(acqp));
        writeFile(scratch_->path("method"), brukerParameters(method));
        return scratch_->folder().toStdString();
    }

    Result runFile(const std::string& name, const std::string& contents) {
        writeFile(scratch_->path(name), contents);
        return run(scratch_->path(name));
    }

private slots:
    void init() { scratch_ = std::make_unique<Scratch>(); }

    void brukerLinesSortIntoSlicesEchoesAndRepetitions() {
        const std::vector<Record> records = cartesianRecords();
        std::vector<int> steps;
        std::string fid;
        for (std::size_t scan = 0; scan < 128; ++scan) {
            const std::size_t line = scan * 37 % 64;
            steps.insert(steps.end(), scan < 64 ? 1 : 0, static_cast<int>(line) - 32);
            // The second slice comes first, and each has two echoes.
            for (const std::size_t volume : {1, 3, 0, 2}) {
                const std::size_t number = 1 + volume + 4 * (scan / 64);
                fid += brukerWords(records[line], 1e7 * static_cast<double>(number), true);
            }
        }
        const std::string folder = brukerFolder({{"ACQ_size", "128 64"},
                                                 {"NI", "4"},
                                                 {"NSLICES", "2"},
                                                 {"NR", "2"},
                                                 {"ACQ_n_echo_images", "2"},
                                                 {"ACQ_obj_order", "2 3 0 1"},
                                                 {"BYTORDA", "big"},
                                                 {"ACQ_echo_time", "3 7.5"},
                                                 {"ACQ_repetition_time", "50"},
                                                 {"ACQ_grad_matrix", "1 0 0 0 1 0 0 0 1 1 0 0 0 1 0 0 0 1"},
                                                 {"ACQ_slice_offset", "-1 2"}},
                                                {{"PVM_EncSteps1", join(steps, " ")}});
        const Result result = runFile("fid", fid);
        const Image& image = result.image;
        QCOMPARE(join(image.axes.describeSizes(), ", "), "2 slices, 2 echoes, 2 frames");
        for (std::size_t volume = 0; volume < 8; ++volume) {
            VERIFY_BELOW(errorOf(image.volume(volume), 1e7 * static_cast<double>(volume + 1)), 2e-3);
        }
        QCOMPARE(warningsOf(result.report.findings), "");
        QCOMPARE(image.study.technique.echoMs.at(1), "7.5");
        VERIFY_BELOW(std::abs(image.frameSeconds().value_or(0) - 64 * 0.05), 1e-3);
        VERIFY_BELOW(distance(image.geometry.affine(image.matrix).value_or(Affine{}).steps[2], {0, 0, 3}), 1e-6);
        QVERIFY(sameBits(run(folder).image.values, image.values));

        VERIFY_CONTAINS(warningsOf(runFile("fid", fid.substr(0, fid.size() - 4096)).report.findings),
                        "scan-incomplete");
        VERIFY_CONTAINS(refusalOf([&] { runFile("fid", fid.substr(0, fid.size() - 100)); }), "its parameters describe");
    }

    void brukerSpokesAreTheSameInBlocksAndInAJob() {
        const Acquired scan = acquire(asymmetricObject(), {64, 64, 1}, {TrajectoryKind::Radial, 101, 100}, 2);
        std::string trajectory;
        std::ranges::for_each(
            scan.points, [&](const Point& k) { trajectory += rawBytes(k[0] / (2 * pi)) + rawBytes(k[1] / (2 * pi)); });
        writeFile(scratch_->path("traj"), trajectory);
        std::string blocks;
        std::string job;
        for (const Record& record : recordsOf(scan)) {
            job += brukerWords(record, 1000);
            blocks += brukerWords(record, 1000) + std::string(2048 - 1600, 0);
        }
        brukerFolder({{"ACQ_size", "200 101"},
                      {"GO_block_size", "Standard_KBlock_Format"},
                      {"ACQ_word_size", "_32_BIT"},
                      {"ACQ_jobs", "(200, 1, 1, 101, 64, 100000, 101, 1, <job0>)"}},
                     {{"NPro", "101"}});
        const Image image = runFile("rawdata.job0", job).image;
        VERIFY_BELOW(errorOf(image.values, 1000), 1.01 * errorOf(run(scan.scan()).image.values) + 1e-3);
        QVERIFY(sameBits(runFile("fid", blocks).image.values, image.values));
        writeFile(scratch_->path("traj"), trajectory.substr(0, trajectory.size() / 2));
        VERIFY_CONTAINS(refusalOf([&] { run(scratch_->path("fid")); }), "truncated");
    }

    void philipsLinesAreCroppedAndMirroredByTheirRanges() {
        // The transform is unitary on the oversampled matrix.
        constexpr double gain = std::numbers::sqrt2;
        std::vector<Record> records = cartesianRecords(2);
        records.insert(records.begin(), {.coils = 2, .samples = Array<Complex>(20), .flags = {1}});
        Values settings{{"number_of_encoding_dimensions", "2"},
                        {"kx_range", "-64 63"},
                        {"ky_range", "-32 31"},
                        {"kx_oversample_factor", "2.0"},
                        {"X-resolution", "64"},
                        {"Y-resolution", "64"},
                        {"X_range", "-32 31"},
                        {"Y_range", "-32 31"}};
        const auto imageFor = [&] {
            const auto [list, data] = philipsFiles(settings, records, -32);
            writeFile(scratch_->path("raw.data"), data);
            return runFile("raw.list", list).image;
        };
        VERIFY_BELOW(errorOf(imageFor().values, gain), 2e-3);
        VERIFY_BELOW(
            errorOf(run(scratch_->path("raw.list"), options("matrix=64x64 encoded-matrix=128x64")).image.values, gain),
            2e-3);
        settings["Y_range"] = "31 -32";
        Array<Complex> mirrored = imageFor().values;
        for (std::size_t i = 0; i < mirrored.size() / 2; ++i) {
            std::swap(mirrored[i], mirrored[(63 - i / 64) * 64 + i % 64]);
        }
        VERIFY_BELOW(errorOf(mirrored, gain), 2e-3);

        writeFile(scratch_->path("raw.sin"), " 01 00 00: voxel_sizes : 2.0 2.0 5.0\n 01 01 00: echo_times : 4.6\n");
        const Result result = run(scratch_->path("raw.data"));
        QVERIFY(result.report.image.value_or(Report::ImageSummary{}).fovMm == Point({128, 128, 5}));
        QCOMPARE(result.image.study.technique.echoMs.at(0), "4.6");
        VERIFY_CONTAINS(refusalOf([&] { runFile("raw.data", "short"); }), "raw.data");
    }

    void streamsGiveTheBitsOfAnIsmrmrdFile() {
        std::vector<Record> records = recordsOf(standardScan(2));
        records.resize(2 * records.size());
        for (std::size_t i = 101; i < records.size(); ++i) {
            (records[i] = records[i - 101]).echo = 1;
        }
        records.push_back(records[7]);
        records.back().flags = {23};
        const std::string xml = headerFor({64, 64, 1});
        const Image wanted = runRecords(scratch_->path("scan.h5"), records, xml).image;
        QCOMPARE(wanted.volumes(), 2U);
        const std::string stream = mrdStream(xml, records);
        for (const std::string& contents : {stream, mrd2File(64, records)}) {
            const Result result = runFile("scan", contents);
            QVERIFY(sameBits(result.image.values, wanted.values));
            QCOMPARE(warningsOf(result.report.findings), "");
            QCOMPARE(warningsOf(runFile("scan", contents + contents).report.findings), "other-measurements");
            VERIFY_CONTAINS(refusalOf([&] { runFile("scan", contents.substr(0, contents.size() - 50)); }), "truncated");
        }
        QCOMPARE(warningsOf(runFile("scan", stream.substr(0, stream.size() - 2)).report.findings), "scan-incomplete");
        VERIFY_CONTAINS(refusalOf([&] { runFile("scan", mrdStream(xml, {})); }), "no k-space");
    }
};

QTEST_APPLESS_MAIN(VendorsTest)
#include "vendors_test.moc"
