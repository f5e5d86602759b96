#include "core/io/arrays/array_file.hpp"
#include "core/io/images/export_image.hpp"
#include "core/io/images/image_formats.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/life.hpp"
#include "tests/support/markers.hpp"
#include "tests/support/tools.hpp"

#include <QDir>
#include <QJsonDocument>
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
        file_.getDataset()->findAndGetOFStringArray(tag, value, true);
        return QString::fromUtf8(value.data(), static_cast<qsizetype>(value.size()));
    }

    double valueAt(std::size_t pixel) {
        Uint16 stored = 0;
        file_.getDataset()->findAndGetUint16(DCM_PixelData, stored, pixel);
        return stored * (*this)[DCM_RealWorldValueSlope].toDouble() + (*this)[DCM_RealWorldValueIntercept].toDouble();
    }

    std::size_t brightest() {
        const Uint16* pixels = nullptr;
        unsigned long count = 0;
        file_.getDataset()->findAndGetUint16Array(DCM_PixelData, pixels, &count);
        return static_cast<std::size_t>(std::max_element(pixels, pixels + count) - pixels);
    }

    /// By the equation of PS3.3, C.7.6.2.1.1.
    Point placeOf(std::size_t pixel) {
        const auto number = [this](const DcmTagKey& tag, std::size_t index) {
            return (*this)[tag].split('\\').at(static_cast<qsizetype>(index)).toDouble();
        };
        const std::size_t columns = (*this)[DCM_Columns].toULong();
        const std::size_t row = pixel / columns;
        Point place{};
        for (std::size_t i = 0; i < 3; ++i) {
            place[i] =
                number(DCM_ImagePositionPatient, i) +
                number(DCM_ImageOrientationPatient, i) * number(DCM_PixelSpacing, 1) *
                    static_cast<double>(pixel % columns) +
                number(DCM_ImageOrientationPatient, 3 + i) * number(DCM_PixelSpacing, 0) * static_cast<double>(row);
        }
        return place;
    }

private:
    DcmFileFormat file_;
};

/// pixdim[4], which lies at byte 92 of a NIfTI-1 header; 0 unless its unit, at byte 123, is the second.
double timeStepIn(const std::string& path) {
    const std::string bytes = readFile(path);
    float step = 0;
    std::memcpy(&step, &bytes.at(92), sizeof step);
    return (bytes.at(123) & 0x38) == 8 ? step : 0;
}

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

    /// Three images, 2.5 s apart from 10:00 on, and 40 ms apart in the heartbeat.
    static std::vector<Record> timed(std::uint16_t Record::* counter) {
        std::vector<Record> records;
        for (std::uint16_t image = 0; image < 3; ++image) {
            for (std::uint32_t readout = 0; Record & record : markerAt(obliquePose(1))) {
                record.*counter = image;
                record.timeStamp = 14'400'000 + 1000U * image + 2 * readout++;
                record.sinceTrigger = 4 + 16U * image;
                records.push_back(record);
            }
        }
        return records;
    }

    static std::string withInversions(std::string xml) {
        return xml.insert(xml.find("</sequenceParameters>"), "<TI>100</TI><TI>500</TI><TI>1500</TI>");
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
    void aGatedSeriesPlaysAndEachFormatKeepsItsAxes() {
        const Scratch scratch;
        const Image image = Whole(simulated(livingPhantom({.beats = true, .breathes = true, .repetitionMs = 20}, 700)),
                                  "gating=heart=4,breathing=2")
                                .image();
        for (const char* name : {"cine.dcm", "cine.cfl", "cine.npy", "cine.nii"}) {
            exportImage(scratch.path(name), image, Overwrite::No);
        }
        const QFileInfoList files = QDir(scratch.path("cine.dcm").c_str()).entryInfoList(QDir::Files, QDir::Name);
        QCOMPARE(files.size(), 8);
        DicomFile second(files[1].filePath().toStdString());
        DicomFile inhaled(files[5].filePath().toStdString());
        QCOMPARE(second[DCM_CardiacNumberOfImages], "4");
        VERIFY_BELOW(std::abs(second[DCM_TriggerTime].toDouble() - 857 * 1.5 / 4), 12);
        QCOMPARE(inhaled[DCM_TriggerTime], second[DCM_TriggerTime]);
        QVERIFY(inhaled[DCM_SeriesInstanceUID] != second[DCM_SeriesInstanceUID]);
        const auto shapeOf = [&](const char* name) { return openArrays(ArrayName(scratch.path(name))).front().shape; };
        QCOMPARE(shapeOf("cine.npy"), (std::vector<std::size_t>{32, 32, 4, 2}));
        QVERIFY(shapeOf("cine.cfl").at(10) == 4 && shapeOf("cine.cfl").at(11) == 2);
        QCOMPARE(openNiftiArray(scratch.path("cine.nii")).value_or(NiftiArray()).array.shape,
                 (std::vector<std::size_t>{32, 32, 1, 4, 2}));
    }

    void aMapKeepsItsSignAndUnit() {
        const Scratch scratch;
        const Image map{.matrix = {2, 2, 1},
                        .values = {-41.5F, 0, 12.25F, 300},
                        .quantity = "off-resonance",
                        .unit = "Hz",
                        .part = ImagePart::Real};
        exportImage(scratch.path("map.dcm"), map, Overwrite::No);
        DicomFile file(QDir(scratch.path("map.dcm").c_str()).entryInfoList(QDir::Files).at(0).filePath().toStdString());
        VERIFY_BELOW(std::abs(file.valueAt(0) + 41.5) + std::abs(file.valueAt(1)) + std::abs(file.valueAt(3) - 300),
                     0.01);
        QCOMPARE(file[DCM_RescaleType], "Hz");
        QCOMPARE(file[DCM_RescaleSlope].toDouble(), file[DCM_RealWorldValueSlope].toDouble());
    }

    void dciodvfyFindsNoError() {
        REQUIRE_TOOL("dciodvfy");
        const auto check = [this](const char* kind) {
            for (const auto& entry : std::filesystem::directory_iterator(series_)) {
                const QString log = outputOf("dciodvfy", {entry.path()});
                QVERIFY2(log.contains(kind) && !log.contains("Error") && !log.contains("Window") &&
                             !log.contains("FAILED"),
                         qPrintable(log));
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
        for (const auto counter : {&Record::phase, &Record::repetition, &Record::set}) {
            exported(timed(counter), withInversions(patientHeader()));
            check("MRImage");
        }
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

    void planesAreStoredAsARadiologistReadsThem() {
        const std::array<std::pair<std::array<Point, 2>, const char*>, 3> planes{
            {{{{{1, 0, 0}, {0, 1, 0}}}, R"(1\0\0\0\1\0)"},
             {{{{1, 0, 0}, {0, 0, 1}}}, R"(1\0\0\0\0\-1)"},
             {{{{0, 1, 0}, {0, 0, 1}}}, R"(0\1\0\0\0\-1)"}}};
        for (const auto& [axes, expected] : planes) {
            for (unsigned way = 0; way < 8; ++way) {
                const Point x = ((way & 2U) != 0 ? -1 : 1) * axes.at(way & 1U);
                const Point y = ((way & 4U) != 0 ? -1 : 1) * axes.at(1 - (way & 1U));
                const Pose pose{{5, 6, 7}, {x, y, cross(x, y)}};
                exported(markerAt(pose), patientHeader(), "matrix=64x128");
                DicomFile file(first_);
                QCOMPARE(file[DCM_ImageOrientationPatient], expected);
                VERIFY_BELOW(distance(file.placeOf(file.brightest()), offsetFrom(pose, {27, -24, 0})), 1e-3);
            }
        }
    }

    void timesReachDicomNiftiAndTheSidecar() {
        const std::string second = series_ + "/000002.dcm";
        exported(timed(&Record::phase), patientHeader());
        QCOMPARE(DicomFile(second)[DCM_TriggerTime], "50");
        exported(timed(&Record::set), withInversions(patientHeader()));
        QCOMPARE(DicomFile(second)[DCM_InversionTime], "500");
        exported(timed(&Record::repetition), patientHeader(), "anonymise=true");
        QCOMPARE(DicomFile(second)[DCM_AcquisitionTime], "120002.500000");
        const Image image = exported(timed(&Record::repetition), patientHeader(), "bids=true");
        QCOMPARE(DicomFile(second)[DCM_AcquisitionTime], "100002.500000");
        QCOMPARE(DicomFile(second)[DCM_TriggerTime] + DicomFile(second)[DCM_InversionTime], "");

        const Scratch out;
        exportImage(out.path("ours.nii"), image, Overwrite::No);
        QCOMPARE(timeStepIn(out.path("ours.nii")), 2.5);
        const QJsonDocument sidecar = QJsonDocument::fromJson(readFile(out.path("ours.json")).c_str());
        QCOMPARE(sidecar["RepetitionTime"].toDouble(), 2.5);
        QCOMPARE(sidecar["RepetitionTimeExcitation"].toDouble(), 0.0055);
        QCOMPARE(sidecar["EchoTime"].toDouble(), 0.00125);
    }

    void dcm2niixRecoversEchoTimesAndTheFrameTime() {
        REQUIRE_TOOL("dcm2niix");
        std::vector<Record> records = timed(&Record::repetition);
        for (Record record : std::vector(records)) {
            record.echo = 2;
            records.push_back(record);
        }
        exported(records, patientHeader());
        const Scratch out;
        const QString log =
            outputOf("dcm2niix", {"-g", "i", "-f", "theirs", "-o", out.folder().toStdString(), series_});
        QVERIFY2(out.listing() == "theirs_e1.json theirs_e1.nii theirs_e2.json theirs_e2.nii",
                 qPrintable(out.listing() + log));
        for (const auto& [name, echoSeconds] : {std::pair("theirs_e1", 0.00125), {"theirs_e2", 0.00375}}) {
            QCOMPARE(QJsonDocument::fromJson(readFile(out.path(name) + ".json").c_str())["EchoTime"].toDouble(),
                     echoSeconds);
            VERIFY_BELOW(std::abs(timeStepIn(out.path(name) + ".nii") - 2.5), 1e-3);
        }
    }

    void seriesAreNamedByOptionsOrElseApart() {
        std::set<QString> names;
        for (const char* settings : {"", "density=none", "values=phase", "method=sense"}) {
            exported(markerAt(obliquePose(1)), patientHeader(), settings);
            names.insert({DicomFile(first_)[DCM_SeriesNumber], DicomFile(first_)[DCM_SeriesDescription]});
        }
        QCOMPARE(names.size(), 8U);
        exported(markerAt(obliquePose(1)), patientHeader(),
                 "series-number=7 series-description=Knie_ü study-uid=1.2.3 study-description=Pilot");
        DicomFile file(first_);
        QCOMPARE(QStringList({file[DCM_SeriesNumber], file[DCM_SeriesDescription], file[DCM_StudyInstanceUID],
                              file[DCM_StudyDescription]})
                     .join(' '),
                 "7 Knie_ü 1.2.3 Pilot");
        VERIFY_CONTAINS(refusalOf([] { options("study-uid=1.02.3"); }), "not a DICOM UID");
        VERIFY_CONTAINS(refusalOf([] { options("series-description=a\\b"); }), "does not fit");
    }

    void theMappingGivesTheValuesBackAtAnyScale() {
        for (const float factor : {1e-20F, 1.0F, 1e20F}) {
            std::vector<Record> records = markerAt({{}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}});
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
            const double white = file[DCM_WindowWidth].toDouble() * file[DCM_RealWorldValueSlope].toDouble();
            VERIFY_BELOW(std::abs(white / image.displayWhite() - 1), 1e-3);
            QCOMPARE(file[DCM_RescaleSlope], "");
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
