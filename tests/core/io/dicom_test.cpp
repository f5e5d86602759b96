#include "core/io/images/export_image.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/markers.hpp"
#include "tests/support/tools.hpp"

#include <QDir>
#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>

#include <filesystem>
#include <set>

using namespace volute;
using namespace volute::test;

namespace {

constexpr Point fov{192, 256, 4};

std::string patientHeader() {
    std::string xml = headerFor({64, 64, 1}, fov);
    return xml.insert(
        xml.find("<encoding>"),
        "<subjectInformation><patientName>Müller^Σοφία=山田^花子</patientName><patientWeight_kg>61.5</patientWeight_kg>"
        "<patientID>P\\17 &amp; "
        "&lt;b&gt;</patientID><patientBirthdate>1980-02-29</patientBirthdate><patientGender>F</patientGender></"
        "subjectInformation>"
        "<studyInformation><studyDate>2019-03-14</studyDate><studyTime>22:34:35</studyTime><studyID>a study identifier "
        "that is too long</studyID>"
        "<accessionNumber>ACC4711</accessionNumber><studyInstanceUID>1.2.826.0.1.77</studyInstanceUID></"
        "studyInformation>"
        "<measurementInformation><patientPosition>HFS</patientPosition><protocolName>Müller knee</protocolName>"
        "<frameOfReferenceUID>1.2.826.0.1.78</frameOfReferenceUID></measurementInformation>"
        "<acquisitionSystemInformation><systemFieldStrength_T>2.89</systemFieldStrength_T><institutionName>Klinik "
        "Süd</institutionName></acquisitionSystemInformation>"
        "<sequenceParameters><TR>5.5</TR><TE>1.25</TE><TE>2.5</TE><TE>3.75</TE></sequenceParameters>");
}

class DicomFile {
public:
    explicit DicomFile(const std::string& path) {
        file_.loadFile(path.c_str());
        file_.loadAllDataIntoMemory();
    }

    QString operator[](const DcmTagKey& tag) {
        OFString value;
        file_.getDataset()->findAndGetOFStringArray(tag, value);
        return QString::fromUtf8(value.data(), static_cast<qsizetype>(value.size()));
    }

    double valueAt(std::size_t pixel) {
        Uint16 stored = 0;
        file_.getDataset()->findAndGetUint16(DCM_PixelData, stored, pixel);
        return stored * (*this)[DCM_RescaleSlope].toDouble() + (*this)[DCM_RescaleIntercept].toDouble();
    }

private:
    DcmFileFormat file_;
};

} // namespace

class DicomTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const std::string scan_ = scratch_.path("scan.h5");
    const std::string series_ = scratch_.path("image.dcm");
    const std::string first_ = series_ + "/000001.dcm";

    Image exported(const std::vector<Record>& records, const std::string& xml, const std::string& settings = {}) {
        Image image = runRecords(scan_, records, xml, settings).image;
        exportImage(series_, image, Overwrite::Yes);
        return image;
    }

    static std::vector<Record> echoesAndFrames() {
        std::vector<Record> records;
        for (std::uint16_t i = 0; i < 4; ++i) {
            for (Record& record : markerInSlices(obliquePose(1), {0, 5})) {
                record.echo = i % 2 * 2;
                record.repetition = i / 2;
                records.push_back(record);
            }
        }
        return records;
    }

    /// The marker in our NIfTI, and in the one that dcm2niix makes of our DICOM.
    void checkMarker(const Image& image, const Point& expected) {
        const Scratch converted;
        exportImage(converted.path("ours.nii"), image, Overwrite::No);
        const QString log = outputOf(
            "dcm2niix", {"-b", "n", "-g", "i", "-f", "theirs", "-o", converted.folder().toStdString(), series_});
        QVERIFY2(converted.listing() == "ours.nii theirs.nii", qPrintable(converted.listing() + log));
        const double voxel = std::ranges::min(image.geometry.voxelMm.value_or(Point{}));
        for (const char* name : {"ours.nii", "theirs.nii"}) {
            VERIFY_BELOW(distance(markerIn(converted.path(name)), expected), 0.1 * voxel);
        }
        VERIFY_BELOW(distance(markerIn(converted.path("ours.nii")), markerIn(converted.path("theirs.nii"))),
                     0.01 * voxel);
    }

private slots:
    void dciodvfyFindsNoError() {
        REQUIRE_TOOL("dciodvfy");
        const auto check = [this](const char* kind) {
            for (const auto& entry : std::filesystem::directory_iterator(series_)) {
                const QString log = outputOf("dciodvfy", {entry.path()});
                QVERIFY2(log.contains(kind) && !log.contains("Error") && !log.contains("FAILED"), qPrintable(log));
            }
        };
        for (const char* settings : {"", "anonymise=true", "values=phase"}) {
            exported(markerAt(obliquePose(-1)), patientHeader(), settings);
            check("MRImage");
            exported(markerAt({}), patientHeader(), settings);
            check("SCImage");
        }
        exported(echoesAndFrames(), patientHeader());
        check("MRImage");
        exported(markerInVolumeAt(obliquePose(1)), headerFor({24, 24, 24}, {48, 72, 96}));
        check("MRImage");
        exported(markerAt({}), "");
        check("SCImage");
    }

    void dcm2niixPutsTheMarkerWhereTheHeaderDoes() {
        REQUIRE_TOOL("dcm2niix");
        for (const double handedness : {1.0, -1.0}) {
            const Pose pose = obliquePose(handedness);
            for (const char* settings : {"matrix=63x63", "matrix=64x64", "matrix=128x128"}) {
                checkMarker(exported(markerInSlices(pose, {0, 12, 6, 18}), patientHeader(), settings),
                            offsetFrom(pose, {27, -24, 12}));
            }
            checkMarker(exported(markerAt(pose), patientHeader()), offsetFrom(pose, {27, -24, 0}));
            for (const char* settings : {"", "matrix=23x24x25"}) {
                checkMarker(exported(markerInVolumeAt(pose), headerFor({24, 24, 24}, {48, 72, 96}), settings),
                            offsetFrom(pose, {8, -9, 20}));
            }
        }
    }

    void negatingTheReadDirectionChangesOnlyTheGeometry() {
        exported(markerAt({{}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}), patientHeader());
        DicomFile right(first_);
        exported(markerAt({{}, {{{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}), patientHeader());
        DicomFile left(first_);
        QCOMPARE(left[DCM_PixelData], right[DCM_PixelData]);
        QCOMPARE(left[DCM_ImageOrientationPatient], R"(-1\0\0\0\1\0)");
        QCOMPARE(left[DCM_ImagePositionPatient], R"(96\-128\0)");
        QCOMPARE(right[DCM_ImagePositionPatient], R"(-96\-128\0)");
        QCOMPARE(left[DCM_PixelSpacing], R"(4\3)");
    }

    void rescalingGivesTheValuesBackAtAnyScale() {
        for (const float factor : {1e-20F, 1.0F, 1e20F}) {
            std::vector<Record> records = markerAt(obliquePose(1));
            for (Record& record : records) {
                std::ranges::for_each(record.samples, [&](Complex& value) { value *= std::polar(factor, -2.0F); });
            }
            constexpr std::size_t peak = 26 * 64 + 41;
            const Image image = exported(records, patientHeader());
            DicomFile file(first_);
            for (const std::size_t pixel : {peak, peak + 3, std::size_t{0}}) {
                VERIFY_BELOW(std::abs(file.valueAt(pixel) - std::abs(image.values[pixel])),
                             2e-5 * std::abs(image.values[peak]));
            }
            VERIFY_BELOW(std::abs(file[DCM_WindowWidth].toDouble() / image.displayWhite() - 1), 1e-6);
            exported(records, patientHeader(), "values=phase");
            VERIFY_BELOW(std::abs(DicomFile(first_).valueAt(peak) + 2), 1e-3);
        }
    }

    void theScansFieldsAreCarriedIntact() {
        exported(echoesAndFrames(), patientHeader(), "threads=3 density=jackson");
        DicomFile file(series_ + "/000008.dcm");
        for (const auto& [tag, expected] :
             std::vector<std::pair<DcmTagKey, const char*>>{{DCM_PatientName, "Müller^Σοφία=山田^花子"},
                                                            {DCM_PatientID, "P 17 & <b>"},
                                                            {DCM_PatientBirthDate, "19800229"},
                                                            {DCM_PatientSex, "F"},
                                                            {DCM_PatientWeight, "61.5"},
                                                            {DCM_StudyDate, "20190314"},
                                                            {DCM_StudyTime, "223435"},
                                                            {DCM_StudyID, "a study identifi"},
                                                            {DCM_StudyInstanceUID, "1.2.826.0.1.77"},
                                                            {DCM_FrameOfReferenceUID, "1.2.826.0.1.78"},
                                                            {DCM_InstitutionName, "Klinik Süd"},
                                                            {DCM_RepetitionTime, "5.5"},
                                                            {DCM_EchoTime, "3.75"},
                                                            {DCM_EchoNumbers, "2"},
                                                            {DCM_TemporalPositionIdentifier, "2"},
                                                            {DCM_SpacingBetweenSlices, "5"}}) {
            QCOMPARE(file[tag], expected);
        }
        QVERIFY(file[DCM_ImageType].startsWith(R"(DERIVED\SECONDARY)"));
        VERIFY_CONTAINS(file[DCM_ImageComments], "research only");
        VERIFY_CONTAINS(file[DCM_ImageComments], "density = \"jackson\"");
        QVERIFY(!file[DCM_ImageComments].contains("threads"));
    }

    void anonymisingLeavesNoTraceInAnyFormat() {
        for (const bool anonymise : {false, true}) {
            const Image image = exported(markerAt(obliquePose(1)), patientHeader(), anonymise ? "anonymise=true" : "");
            exportImage(scratch_.path("image.h5"), image, Overwrite::Yes);
            for (const std::string& bytes : {readFile(first_), readFile(scratch_.path("image.h5"))}) {
                for (const char* secret : {"Müller", "61.5", "ACC4711", "1.2.826.0.1.77", "1.2.826.0.1.78", "Klinik"}) {
                    QVERIFY2((bytes.find(secret) == std::string::npos) == anonymise, secret);
                }
            }
            QCOMPARE(DicomFile(first_)[DCM_PatientIdentityRemoved], anonymise ? "YES" : "");
            QCOMPARE(DicomFile(first_)[DCM_PatientBirthDate] + DicomFile(first_)[DCM_StudyDate],
                     anonymise ? "" : "1980022920190314");
            QCOMPARE(DicomFile(first_)[DCM_RepetitionTime], "5.5");
        }
    }

    void uidsRepeatForOneResultAndDifferForAnother() {
        const std::vector<Record> records = markerInSlices(obliquePose(1), {0, 5});
        exported(records, patientHeader(), "threads=1");
        const std::string bytes = readFile(first_);
        exported(records, patientHeader(), "threads=5");
        QVERIFY(readFile(first_) == bytes);
        std::set<QString> uids;
        for (const char* settings : {"", "density=none", "values=phase", "anonymise=true", "position=0:0:1"}) {
            exported(records, patientHeader(), settings);
            uids.insert({DicomFile(first_)[DCM_SeriesInstanceUID], DicomFile(first_)[DCM_SOPInstanceUID],
                         DicomFile(series_ + "/000002.dcm")[DCM_SOPInstanceUID]});
        }
        QCOMPARE(uids.size(), 15U);
    }

    void aScanWithoutGeometryGetsNoOrientation() {
        exported(markerAt({}), patientHeader());
        DicomFile file(first_);
        QCOMPARE(file[DCM_ImageOrientationPatient] + file[DCM_ImagePositionPatient] + file[DCM_FrameOfReferenceUID],
                 "");
        QCOMPARE(file[DCM_PixelSpacing], R"(4\3)");
    }

    void aSeriesIsReplacedWholeAndAnyOtherFolderNever() {
        const Image image = exported(markerInSlices(obliquePose(1), {0, 5, 10}), patientHeader());
        VERIFY_CONTAINS(refusalOf([&] { exportImage(series_, image, Overwrite::No); }), "already exists");
        exported(markerAt({}), patientHeader());
        QCOMPARE(QDir(QString::fromStdString(series_)).entryList(QDir::Files | QDir::Hidden),
                 QStringList{"000001.dcm"});
        QVERIFY(!scratch_.listing().contains(".part"));
        writeFile(series_ + "/notes.txt", "mine");
        VERIFY_CONTAINS(refusalOf([&] { exportImage(series_, image, Overwrite::Yes); }), "never replaced");
        QCOMPARE(readFile(series_ + "/notes.txt"), "mine");
        std::filesystem::remove_all(series_);
    }
};

QTEST_GUILESS_MAIN(DicomTest)
#include "dicom_test.moc"
