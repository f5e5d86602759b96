// Flags, counters and headers as scanners and their converters set them.
#include "core/io/hdf5/hdf5.hpp"
#include "core/io/images/export_image.hpp"
#include "core/io/open_scan.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/markers.hpp"
#include "tests/support/twix_fixture.hpp"

#include <ismrmrd/dataset.h>

#include <filesystem>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

std::string bySiemens(std::string xml) {
    return xml.insert(
        xml.find("<encoding>"),
        "<acquisitionSystemInformation><systemVendor>SIEMENS</systemVendor></acquisitionSystemInformation>");
}

const std::string radialProtocol = "sKSpace.lBaseResolution = 64\nsKSpace.ucTrajectory = 0x2\n"
                                   "sSliceArray.asSlice[0].dReadoutFOV = 192\nsSliceArray.asSlice[0].dThickness = 4\n";

} // namespace

class RecordsTest : public QObject {
    Q_OBJECT

    const Acquired scan_ = standardScan(2);
    const std::string header_ = headerFor({64, 64, 1}, {192, 192, 4});
    Scratch scratch_;
    const std::string path_ = scratch_.path("scan.h5");
    const std::string twix_ = scratch_.path("scan.dat");

    /// Writes them, and changes each header with the library itself.
    Result runChanged(const std::vector<Record>& records, const std::string& xml,
                      const std::function<void(ISMRMRD::Acquisition&, std::uint32_t)>& change) {
        const std::string plain = scratch_.path("plain.h5");
        std::filesystem::remove(plain);
        std::filesystem::remove(path_);
        writeRecords(plain, xml, records);
        {
            ISMRMRD::Dataset from(plain.c_str(), "dataset", false);
            ISMRMRD::Dataset to(path_.c_str(), "dataset", true);
            to.writeHeader(xml);
            ISMRMRD::Acquisition acquisition;
            for (std::uint32_t index = 0; index < records.size(); ++index) {
                from.readAcquisition(index, acquisition);
                change(acquisition, index);
                to.appendAcquisition(acquisition);
            }
        }
        return run(path_);
    }

private slots:
    void flag29IsImagingOnlyFromSiemens() {
        std::vector<Record> records = recordsOf(scan_);
        records[7].flags = {29};
        records[8].flags = {58};
        const Result siemens = runRecords(path_, records, bySiemens(header_));
        VERIFY_BELOW(relativeError(siemens.image.values, run(scan_.scan()).image.values), 1e-5);
        QCOMPARE(tallyOf(siemens.report.findings, "flags-unused"), "1 at readout 8");
        QCOMPARE(tallyOf(runRecords(path_, records, header_).report.findings, "readouts-set-aside"), "1 at readout 7");
    }

    void userCountersThatMayMarkImagesAreWarnedOf() {
        for (const auto& [period, warnings] : {std::pair(2U, "counters-merged"), {1000U, ""}}) {
            const Result result = runChanged(recordsOf(scan_), header_,
                                             [modulus = period](ISMRMRD::Acquisition& record, std::uint32_t index) {
                                                 record.idx().user[1] = static_cast<std::uint16_t>(index % modulus);
                                             });
            QCOMPARE(warningsOf(result.report.findings), warnings);
            QVERIFY(result.report.findings.find("counters-merged") != nullptr);
        }
    }

    void theCentrePartitionIsTheConvertersAndIsCheckedAgainstTheSignal() {
        std::vector<Record> records;
        for (std::uint16_t partition = 0; partition < 7; ++partition) {
            for (Record& record : recordsOf(standardScan())) {
                record.partition = partition;
                std::ranges::for_each(record.samples, [&](Complex& value) {
                    value *= std::exp(-std::pow(static_cast<float>(partition) - 1, 2.0F));
                });
                records.push_back(record);
            }
        }
        const std::string xml = headerFor({64, 64, 12}, {192, 192, 48});
        const auto stated = [](ISMRMRD::Acquisition& record, std::uint32_t /*index*/) { record.idx().user[6] = 1; };
        const Findings converted = runChanged(records, bySiemens(xml), stated).report.findings;
        VERIFY_CONTAINS(messageOf(converted, "partitions"), "centre at 1 of 12");
        QVERIFY(converted.find("centre-partition") == nullptr);
        VERIFY_CONTAINS(messageOf(runChanged(records, xml, stated).report.findings, "centre-partition"), "peaks at 1");
    }

    void aSliceWhoseHeaderEncodesTwoPartitionsIs2D() {
        std::string xml = header_;
        xml.replace(xml.find("<z>1</z>"), 8, "<z>2</z>");
        VERIFY_BELOW(
            relativeError(runRecords(path_, recordsOf(scan_), xml).image.values, run(scan_.scan()).image.values), 1e-5);
    }

    void aReversedEchosCentreMayCountFromEitherEnd() {
        for (const auto& [cut, centre] : {std::pair(32, 32), {32, 63}, {32, 64}, {0, 64}, {0, 63}}) {
            std::vector<Record> records;
            for (Record& record : recordsOf(standardScan())) {
                record.samples.erase(record.samples.begin(), record.samples.begin() + cut);
                record = {
                    .columns = 0, .samples = record.samples, .centreSample = static_cast<std::uint16_t>(64 - cut)};
                records.push_back(record);
                std::ranges::reverse(record.samples);
                records.push_back({.columns = 0,
                                   .samples = record.samples,
                                   .flags = {22},
                                   .echo = 1,
                                   .centreSample = static_cast<std::uint16_t>(centre)});
            }
            const Image image = runRecords(path_, records, header_, "traj=radial").image;
            VERIFY_BELOW(relativeError(image.volume(1), image.volume(0)), 1e-4);
        }
    }

    void twixAndItsConversionLandInOnePlace() {
        // The identity quaternion has the phase along x and the readout along y.
        std::vector<Record> records = markerAt({{10, 20, 30}, {{{0, 1, 0}, {1, 0, 0}, {0, 0, 1}}}});
        const std::string points = scratch_.path("k.npy");
        writeNpyArray(points,
                      {{records.size(), records[0].points.size(), 2},
                       false,
                       [&](const auto& i) { return records[i[0]].points[i[1]][i[2]]; }},
                      "<f8", false);
        writeFile(twix_, twixMeasurement(TwixVersion::Vb, radialProtocol, records));
        const auto marker = [&](const Result& result) {
            exportImage(scratch_.path("image.nii"), result.image, Overwrite::Yes);
            return markerIn(scratch_.path("image.nii"));
        };
        const Point expected{10 + 18, 20 - 27, 30};
        VERIFY_BELOW(distance(marker(run(twix_, options("traj=" + points))), expected), 0.2);
        for (const char* settings : {"", "sign=plus"}) {
            VERIFY_BELOW(distance(marker(runRecords(path_, records, bySiemens(header_), settings)), expected), 0.2);
        }
    }

    void rampSamplingFollowsTheGradientsArea() {
        const std::string protocol =
            "<ParamLong.\"alRegridMode\"> { 2 0 }\n<ParamLong.\"alRegridRampupTime\"> { 100 0 }\n"
            "<ParamLong.\"alRegridFlattopTime\"> { 200 0 }\n<ParamLong.\"alRegridRampdownTime\"> { 100 0 }\n"
            "<ParamDouble.\"aflRegridADCDuration\"> { <Precision> 6 400.0 0.0 }\nsKSpace.ucTrajectory = 1\n"
            "sKSpace.lBaseResolution = 4\nsKSpace.lPhaseEncodingLines = 2\n";
        writeFile(twix_, twixMeasurement(TwixVersion::Vb, protocol,
                                         {{.samples = Array<Complex>(8, 1)},
                                          {.samples = Array<Complex>(8, 1), .flags = {24}, .line = 1}}));
        Findings findings;
        Observer observer;
        const Scan scan = openScan({twix_}, findings, observer);
        // The areas at 25, 75, 125 … µs, of 300 in all.
        const std::array areas{3.125, 28.125, 75.0, 125.0, 175.0, 225.0, 271.875, 296.875};
        for (std::size_t sample = 0; sample < 8; ++sample) {
            const double radians = (areas.at(sample) / 300 * 8 - 4.5) * 2 * pi / 8;
            VERIFY_BELOW(std::abs(scan.trajectory[sample][0] - radians), 1e-12);
            VERIFY_BELOW(std::abs(scan.trajectory[15 - sample][0] - radians), 1e-12);
        }
    }

    void theAdjustmentsNoiseWhitensTheScan() {
        Record noise{.coils = 2, .samples = Array<Complex>(512), .flags = {25}};
        for (std::size_t i = 0; i < noise.samples.size(); ++i) {
            noise.samples[i] = std::polar(i < 256 ? 1.0F : 5.0F, static_cast<float>(i * i * i % 1009));
        }
        const auto measurement = [](const std::vector<Record>& records) {
            return twixMeasurement(TwixVersion::Vd, radialProtocol, records);
        };
        const auto whitened = [&](const std::vector<std::string>& measurements) {
            writeFile(twix_, twixFile(measurements));
            return run(twix_, options("traj=radial whiten=on")).image.values;
        };
        std::vector<Record> together = recordsOf(scan_);
        together.push_back(noise);
        QVERIFY(sameBits(whitened({measurement({noise}), measurement(recordsOf(scan_))}),
                         whitened({measurement(together)})));
        noise.coils = 4;
        VERIFY_CONTAINS(refusalOf([&] { whitened({measurement({noise}), measurement(recordsOf(scan_))}); }),
                        "needs a noise scan");
    }

    void twixGivesTheStudysDateAndIdentity() {
        const std::string study =
            "<ParamString.\"FrameOfReference\"> { \"1.3.12.2.1107.5.2.1.2.1.20240229140748296.0.0.0\" }\n"
            "<ParamString.\"StudyInstanceUID\"> { \"1.3.12.2.77\" }\n";
        writeFile(twix_, twixMeasurement(TwixVersion::Vb, study + radialProtocol, recordsOf(scan_)));
        const Study read = run(twix_, options("traj=radial")).image.study;
        QCOMPARE(text("{} {} {}", read.date, read.time, read.uid), "2024-02-29 14:07:48 1.3.12.2.77");
    }

    void aGroupInAnotherFileIsNotMistakenForTheFilesOwn() {
        runRecords(path_, recordsOf(scan_), header_);
        const std::string other = scratch_.path("other.h5");
        writeRecords(other, header_, recordsOf(standardScan()));
        QVERIFY(H5Lcreate_external(other.c_str(), "dataset",
                                   hdf5::Handle(H5Fopen(path_.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)), "second",
                                   H5P_DEFAULT, H5P_DEFAULT) >= 0);
        VERIFY_CONTAINS(refusalOf([&] { run(path_ + ":second"); }), "is a link to another file");
    }

    void theLibraryCanAppendToAnExport() {
        const std::string images = scratch_.path("images.h5");
        exportImage(images, run(scan_.scan()).image, Overwrite::No);
        ISMRMRD::Dataset dataset(images.c_str(), "dataset", false);
        ISMRMRD::Image<float> image;
        dataset.readImage("image_0", 0, image);
        dataset.appendImage("image_0", image);
        QCOMPARE(dataset.getNumberOfImages("image_0"), 2U);
    }
};

QTEST_GUILESS_MAIN(RecordsTest)
#include "records_test.moc"
