#include "core/io/raw/ismrmrd/ismrmrd.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_record.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/simulation/simulation.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"

#include <ismrmrd/dataset.h>
#include <ismrmrd/xml.h>

#include <filesystem>
#include <future>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

std::string replaced(std::string whole, const std::string& from, const std::string& to, const std::string& with) {
    const std::size_t start = whole.find(from);
    return whole.replace(start, whole.find(to, start) + to.size() - start, with);
}

Acquired withThirdColumn(Acquired scan, const std::function<double(const Point&, std::size_t)>& value) {
    scan.columns = 3;
    for (std::size_t i = 0; i < scan.points.size(); ++i) {
        scan.points[i][2] = value(scan.points[i], i / scan.samplesPerReadout);
    }
    return scan;
}

} // namespace

class IsmrmrdTest : public QObject {
    Q_OBJECT

    const Acquired scan_ = standardScan(2);
    const std::string header_ = headerFor(scan_.matrix);
    Scratch scratch_;
    const std::string path_ = scratch_.path("scan.h5");
    Array<Complex> reference_;

    Result runRecords(const std::vector<Record>& records, const std::string& xml, const std::string& settings = {}) {
        return test::runRecords(path_, records, xml, settings);
    }

private slots:
    void initTestCase() {
        const Result plain = runRecords(recordsOf(scan_), header_);
        reference_ = plain.image.values;
        QCOMPARE(warningsOf(plain.report.findings), "");
        VERIFY_BELOW(relativeError(reference_, asymmetricObject()), 0.02);
    }

    void readoutsThatAreNotImagingAreSetAsideAndCounted() {
        std::vector<Record> records = recordsOf(scan_);
        records[5].flags = {20, 21};
        records[6].flags = {22};
        for (const unsigned flag : {19, 19, 20, 23, 24, 26, 27, 28, 29, 30, 31}) {
            records.insert(records.begin() + flag, {.coils = 2,
                                                    .points = Array<Point>(300, {50, 50, 0}),
                                                    .samples = Array<Complex>(600, 1e6),
                                                    .flags = {flag}});
        }
        records.back().samples[3] = static_cast<float>(qQNaN());
        const Result result = runRecords(records, header_);
        VERIFY_CONTAINS(messageOf(result.report.findings, "readouts-set-aside"),
                        "1 calibration, 1 dummy, 2 feedback, 1 navigator, 2 noise, 1 phase correction, 2 phase "
                        "stabilisation, 1 surface-coil correction");
        QCOMPARE(tallyOf(result.report.findings, "non-finite-sample"), "1 at readout 111, coil 0, sample 3");
        records.back() = recordsOf(scan_).back();
        QVERIFY(sameBits(runRecords(records, header_).image.values, reference_));
    }

    void discardedSamplesAreNeverLookedAt() {
        std::vector<Record> records = recordsOf(scan_);
        const Complex nan(static_cast<float>(qQNaN()));
        for (Record& record : records) {
            record.points.insert(record.points.begin(), 2, {1e9, qQNaN(), 0});
            record.points.push_back({1e9, 1e9, 0});
            record.samples.push_back(nan);
            record.samples.insert(record.samples.begin() + 128, {1e9F, nan, 1e9F});
            record.samples.insert(record.samples.begin(), {nan, 1e9F});
            record.discardBefore = 2;
            record.discardAfter = 1;
        }
        const Result result = runRecords(records, header_);
        QVERIFY(sameBits(result.image.values, reference_));
        QCOMPARE(warningsOf(result.report.findings), "");
        records[4].samples[131 + 10] = nan;
        QCOMPARE(tallyOf(runRecords(records, header_).report.findings, "non-finite-sample"),
                 "1 at readout 4, coil 1, sample 10");
    }

    void eachKindOfThirdColumnIsToldApart() {
        using enum ThirdColumn;
        const Extent cube{16, 16, 16};
        const Acquired koosh = acquire(ball(cube, 4), cube, {TrajectoryKind::Koosh, 300, 16});
        const auto ramp = [](const Point& k, std::size_t /*readout*/) {
            return std::max(std::hypot(k[0], k[1]), pi / 384) / pi;
        };
        const auto kz = [](const Point& /*k*/, std::size_t readout) {
            return static_cast<double>(readout % 4) * pi / 2 - pi;
        };
        Acquired stack = withThirdColumn(scan_, kz);
        stack.matrix[2] = 4;
        const std::vector<std::pair<Acquired, ThirdColumn>> cases{
            {withThirdColumn(scan_, ramp), Weights},
            {withThirdColumn(scan_, [](auto, auto) { return 0; }), Ignore},
            {stack, Kz},
            {koosh, Kz},
            {withThirdColumn(koosh, [](const Point& k, auto) { return std::abs(k[2]); }), Kz}};
        for (const auto& [scan, meaning] : cases) {
            const Result result = runRecords(recordsOf(scan), headerFor(scan.matrix));
            QCOMPARE(result.report.recipe.thirdColumn, meaning);
            QCOMPARE(warningsOf(result.report.findings).remove("undersampled"), "");
            QCOMPARE(result.report.findings.find("weights-supplied") != nullptr, meaning == Weights);
            if (meaning != Kz) {
                VERIFY_BELOW(relativeError(result.image.values, reference_), 1e-3);
            }
            // The values decide, with no header to lean on.
            QCOMPARE(runRecords(recordsOf(scan), "").report.recipe.thirdColumn, meaning);
        }
        QVERIFY(sameBits(runRecords(recordsOf(stack), header_, "third-column=ignore").image.values, reference_));
    }

    void readoutsWithOtherChannelsOrEncodingsAreSeparatedAndReported() {
        const Acquired wide = standardScan(16);
        std::vector<Record> records = recordsOf(wide);
        const Array<Complex> expected = runRecords(records, header_).image.values;
        records.insert(records.begin(), 3, recordsOf(scan_)[0]);
        records.push_back(records.back());
        records.back().encoding = 1;
        const Result result = runRecords(records, header_);
        QCOMPARE(tallyOf(result.report.findings, "mixed-channels"), "3 at readout 0");
        QCOMPARE(tallyOf(result.report.findings, "mixed-encodings"), "1 at readout 104");
        QVERIFY(sameBits(result.image.values, expected));
    }

    void aMinorityIsChosenByItsEncodingOrItsReadouts() {
        std::vector<Record> records = recordsOf(standardScan(3));
        for (Record& record : recordsOf(scan_)) {
            record.encoding = 1;
            records.push_back(record);
        }
        const std::string first = headerFor({20, 20, 1});
        const std::string xml =
            first.substr(0, first.find("</ismrmrdHeader>")) + header_.substr(header_.find("<encoding>"));
        for (const char* settings : {"encoding=1", "readouts=101:"}) {
            const Result result = runRecords(records, xml, settings);
            QCOMPARE(warningsOf(result.report.findings), "");
            QVERIFY(sameBits(result.image.values, reference_));
        }
        VERIFY_CONTAINS(refusalOf([&] { runRecords(records, xml, "encoding=2"); }), "they have 0, 1");
    }

    void readoutsMayDifferInLengthAndHaveMoreColumns() {
        std::vector<Record> records = recordsOf(standardScan());
        for (std::size_t i = 0; i < records.size(); ++i) {
            records[i].points.resize(128 - i % 5);
            records[i].samples.resize(128 - i % 5);
            records[i].columns = 5;
        }
        const Result result = runRecords(records, header_);
        QCOMPARE(warningsOf(result.report.findings), "extra-columns");
        VERIFY_BELOW(relativeError(result.image.values, asymmetricObject()), 0.02);
    }

    void phasesRepetitionsAndSetsAreFramesWithPhaseFastest() {
        const Acquired small = acquire(ball({16, 16, 1}, 4), {16, 16, 1}, {TrajectoryKind::Radial, 25, 32});
        std::vector<Record> records;
        for (std::uint16_t i = 8; i-- > 0;) {
            for (Record& record : recordsOf(small)) {
                record.phase = i % 2;
                record.repetition = i / 2 % 2;
                record.set = i / 4;
                std::ranges::for_each(record.samples, [&](Complex& value) { value *= static_cast<float>(i + 1); });
                records.push_back(record);
            }
        }
        const Image image = runRecords(records, headerFor(small.matrix)).image;
        QCOMPARE(image.axes.sizeOf(AxisKind::Frame), 8U);
        for (std::size_t i = 0; i < 8; ++i) {
            VERIFY_BELOW(std::abs(image.volume(i)[136] / image.volume(0)[136] - static_cast<float>(i + 1)), 1e-4);
        }
    }

    void sideArraysMayCountDiscardedSamplesAndSetAsideReadouts() {
        std::vector<Record> records = recordsOf(scan_);
        const std::string side = scratch_.path("traj.npy");
        const std::string weights = scratch_.path("weights.npy");
        for (Record& record : records) {
            record.samples.insert(record.samples.begin() + 128, 1e9F);
            record.samples.insert(record.samples.begin(), 1e9F);
            record.discardBefore = 1;
            record.columns = 0;
        }
        records.insert(records.begin(), {.coils = 2, .columns = 0, .samples = Array<Complex>(10), .flags = {19}});
        const auto pointAt = [&](const TestArray::Index& i) {
            return i[0] * i[1] == 0 ? Point{9, 9} : scan_.points[(i[0] - 1) * 128 + i[1] - 1];
        };
        writeNpyArray(side, {{102, 129, 2}, false, [&](const TestArray::Index& i) { return pointAt(i)[i[2]]; }}, "<f4",
                      false);
        QVERIFY(sameBits(runRecords(records, header_, "traj=" + side).image.values, reference_));
        writeNpyArray(
            weights,
            {{102, 129}, false, [&](const TestArray::Index& i) { return std::max(length(pointAt(i)), pi / 384); }},
            "<f4", false);
        const Result weighted = runRecords(records, header_, text("traj={} density={}", side, weights));
        QVERIFY(weighted.report.findings.find("weights-supplied") != nullptr);
        VERIFY_BELOW(relativeError(weighted.image.values, reference_), 1e-3);
    }

    void oddHeadersOpenWithAWarning() {
        for (const std::string& xml :
             {replaced(header_, "<version>", "</version>", "<version>3</version>"),
              replaced(header_, "<version>", "</version>", ""),
              replaced(header_, "<trajectory>", "</trajectory>", "<trajectory>custom</trajectory>"),
              replaced(header_, "<reconSpace>", "</reconSpace>", ""), replaced(header_, "<x>", "</x>", "<x>70000</x>"),
              header_.substr(0, 200), std::string()}) {
            const Result result = runRecords(recordsOf(scan_), xml, "matrix=64x64");
            // The standard makes the version optional.
            QCOMPARE(warningsOf(result.report.findings),
                     xml.size() > 200 && xml.find("<version>") == std::string::npos ? "" : "odd-header");
            QVERIFY(sameBits(result.image.values, reference_));
        }
    }

    void slicesEchoesAndFramesStayApartAndAveragesCombine() {
        const Acquired small = acquire(ball({16, 16, 1}, 4), {16, 16, 1}, {TrajectoryKind::Radial, 25, 32});
        std::vector<Record> records;
        for (const Record& original : recordsOf(small)) {
            for (std::uint16_t i = 0; i < 24; ++i) {
                Record& record = records.emplace_back(original);
                record.slice = i % 3;
                record.echo = i / 3 % 2;
                record.repetition = i / 6 % 2;
                record.average = i / 12;
                std::ranges::for_each(record.samples, [&](Complex& value) { value *= static_cast<float>(i + 1); });
            }
        }
        const Result result = runRecords(records, headerFor(small.matrix));
        QCOMPARE(text("{}{}{}", result.image.axes.sizeOf(AxisKind::Slice), result.image.axes.sizeOf(AxisKind::Echo),
                      result.image.axes.sizeOf(AxisKind::Frame)),
                 "322");
        const double unit = meanWithin(run(small.scan()).image.values, small.matrix, 2);
        for (std::size_t i = 0; i < 12; ++i) {
            VERIFY_BELOW(
                std::abs(meanWithin(result.image.volume(i), small.matrix, 2) / unit - static_cast<double>(i + 7)),
                1e-2);
        }
        QCOMPARE(tallyOf(result.report.findings, "several-images"), "12 at ");
        QCOMPARE(tallyOf(result.report.findings, "averages-combined"), "2 at ");
    }

    void slicesThatShareACounterAreNotMergedSilently() {
        std::vector<Record> records = recordsOf(scan_);
        for (std::size_t i = 0; i < records.size(); ++i) {
            records[i].pose = {{0, 0, i < 50 ? 0.0 : 8.0}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
        }
        QCOMPARE(tallyOf(runRecords(records, header_).report.findings, "pose-varies"), "1 at readout 50");
    }

    void aTrajectoryMayLieBesideTheFile() {
        std::vector<Record> records = recordsOf(scan_);
        std::ranges::for_each(records, [](Record& record) { record.columns = 0; });
        VERIFY_CONTAINS(refusalOf([&] { runRecords(records, header_); }), "carry no trajectory");
        const std::string side = scratch_.path("traj.npy");
        writeNpyArray(
            side,
            {{2, 128, 101}, false, [&](const TestArray::Index& i) { return scan_.points[i[2] * 128 + i[1]][i[0]]; }},
            "<f4", false);
        QVERIFY(sameBits(run(path_, options("traj=" + side)).image.values, reference_));
        writeNpyArray(side, {{128, 2}, false, [&](const TestArray::Index& i) { return scan_.points[i[0]][i[1]]; }},
                      "<f4", false);
        VERIFY_CONTAINS(refusalOf([&] { run(path_, options("traj=" + side)); }), "do not match");
    }

    void groupsAreChosenByName() {
        runRecords(recordsOf(standardScan(3)), header_);
        writeRecords(path_, header_, recordsOf(scan_), "second");
        QCOMPARE(warningsOf(run(path_).report.findings), "other-groups");
        QVERIFY(sameBits(run(path_ + ":second").image.values, reference_));
        VERIFY_CONTAINS(refusalOf([&] { run(path_ + ":third"); }), "dataset, second");
    }

    void theFileIsSharedAndNeverTouched() {
        runRecords(recordsOf(scan_), header_);
        const std::string whole = readFile(path_);
        const auto stamp = std::filesystem::last_write_time(path_);
        auto other = std::async(std::launch::async, [&] { return run(path_); });
        QVERIFY(sameBits(run(path_).image.values, reference_));
        QVERIFY(sameBits(other.get().image.values, reference_));
        QVERIFY(readFile(path_) == whole && std::filesystem::last_write_time(path_) == stamp);

        for (const std::string& damaged :
             {whole.substr(0, 70'000), whole.substr(0, 70'000) + std::string(whole.size() - 70'000, '\0')}) {
            writeFile(path_, damaged);
            const auto written = std::filesystem::last_write_time(path_);
            VERIFY_CONTAINS(refusalOf([&] { run(path_); }), "damaged");
            QVERIFY(readFile(path_) == damaged && std::filesystem::last_write_time(path_) == written);
        }
    }

    /// A user block moves every address, so this file is read by HDF5 alone.
    void aFileThatIsNotLaidOutPlainlyGivesTheSameImage() {
        runRecords(recordsOf(scan_), header_);
        writeFile(path_, std::string(512, 'u') + readFile(path_));
        QVERIFY(sameBits(run(path_).image.values, reference_));
    }

    void aRecordThatClaimsMoreThanItStoresIsRefused() {
        runRecords(recordsOf(scan_), header_);
        {
            const hdf5::Handle file(H5Fopen(path_.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
            const hdf5::Handle data(H5Dopen2(file, "dataset/data", H5P_DEFAULT));
            const hdf5::Handle type = ismrmrdRecordType(RecordParts::All);
            std::vector<IsmrmrdRecord> records(101);
            QVERIFY(H5Dread(data, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, records.data()) >= 0);
            records[9].head.number_of_samples = 60'000;
            QVERIFY(H5Dwrite(data, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, records.data()) >= 0);
            H5Dvlen_reclaim(type, hdf5::Handle(H5Dget_space(data)), H5P_DEFAULT, records.data());
        }
        VERIFY_CONTAINS(refusalOf([&] { run(path_); }), "readout 9 stores 256 trajectory values");
    }

    void whatVoluteWritesTheLibraryReads() {
        ThreadPool pool(1);
        Observer observer;
        const Scan scan = simulateScan({.trajectory = {TrajectoryKind::Spiral, 4, 50},
                                        .matrix = {16, 16, 1},
                                        .fovMm = {240.5, 200, 3},
                                        .coils = 3},
                                       pool, observer);
        Array<Complex> samples(600);
        scan.readSamples(scan, samples, observer);
        writeIsmrmrd(path_, scan, "spiral", Overwrite::Yes, observer);

        ISMRMRD::Dataset dataset(path_.c_str(), "dataset", false);
        std::string xml;
        dataset.readHeader(xml);
        ISMRMRD::IsmrmrdHeader header;
        ISMRMRD::deserialize(xml.c_str(), header);
        QCOMPARE(header.encoding.at(0).reconSpace.fieldOfView_mm.x, 240.5F);
        QCOMPARE(dataset.getNumberOfAcquisitions(), 4U);
        ISMRMRD::Acquisition acquisition;
        dataset.readAcquisition(2, acquisition);
        QCOMPARE(acquisition.data(7, 1), samples[200 + 107]);
        QCOMPARE(acquisition.traj(1, 7), static_cast<float>(scan.trajectory[107][1]));
        QCOMPARE(float{acquisition.getHead().phase_dir[1]}, 1.0F);
    }
};

QTEST_APPLESS_MAIN(IsmrmrdTest)
#include "ismrmrd_test.moc"
