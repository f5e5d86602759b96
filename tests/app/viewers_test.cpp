// DICOM exports as other programs show them. With VOLUTE_PICTURES set to a folder, their pictures are kept there.
#include "tests/app/program.hpp"
#include "tests/support/markers.hpp"
#include "tests/support/tools.hpp"

#include <QDir>
#include <QImage>
#include <QNetworkAccessManager>
#include <QNetworkProxy>
#include <QNetworkReply>
#include <QSignalSpy>
#include <QTcpServer>

#include <set>

using namespace volute;
using namespace volute::test;

class ViewersTest : public QObject, Program {
    Q_OBJECT

    QProcess orthanc_;
    QString address_;
    QNetworkAccessManager network_;

    QByteArray ask(const QString& path, const QByteArray& posted = {}) {
        QNetworkRequest request(address_ + path);
        request.setHeader(QNetworkRequest::ContentTypeHeader, "application/dicom");
        const std::unique_ptr<QNetworkReply> reply(posted.isEmpty() ? network_.get(request)
                                                                    : network_.post(request, posted));
        QSignalSpy(reply.get(), &QNetworkReply::finished).wait(30'000);
        return reply->error() == QNetworkReply::NoError ? reply->readAll() : QByteArray();
    }

    static void checkGreys(const QImage& picture, const char* viewer) {
        if (const QString folder = qEnvironmentVariable("VOLUTE_PICTURES"); !folder.isEmpty()) {
            picture.save(QString("%1/%2-%3.png").arg(folder, QTest::currentDataTag(), viewer));
        }
        std::set<int> greys;
        for (int pixel = 0; pixel < picture.width() * picture.height(); ++pixel) {
            greys.insert(qGray(picture.pixel(pixel % picture.width(), pixel / picture.width())));
        }
        // One plane of a volume need not hold its brightest voxel.
        QVERIFY2(greys.size() >= 150 && *greys.begin() < 16 && *greys.rbegin() > 200,
                 qPrintable(QString("%1 shows %2 greys").arg(viewer).arg(greys.size())));
    }

private slots:
    void initTestCase() {
        REQUIRE_TOOL("dcmj2pnm");
        REQUIRE_TOOL("dciodvfy");
        const QString program = QStandardPaths::findExecutable("Orthanc", {"/usr/sbin", "/usr/bin", "/usr/local/sbin"});
        if (program.isEmpty()) {
            QSKIP("Orthanc is not installed");
        }
        scratch_ = std::make_unique<Scratch>();
        QTcpServer unused;
        QVERIFY(unused.listen(QHostAddress::LocalHost));
        const int port = unused.serverPort();
        unused.close();
        const QJsonObject settings{{"HttpPort", port},
                                   {"RemoteAccessAllowed", false},
                                   {"AuthenticationEnabled", false},
                                   {"DicomServerEnabled", false}};
        writeFile(scratch_->path("orthanc.json"), QJsonDocument(settings).toJson().toStdString());
        orthanc_.setWorkingDirectory(scratch_->folder());
        orthanc_.setStandardErrorFile(QProcess::nullDevice());
        orthanc_.start(program, {"orthanc.json"});
        address_ = QString("http://127.0.0.1:%1").arg(port);
        network_.setProxy(QNetworkProxy::NoProxy);
        QTRY_VERIFY_WITH_TIMEOUT(!ask("/system").isEmpty(), 60'000);
    }

    void cleanupTestCase() {
        orthanc_.terminate();
        orthanc_.waitForFinished();
    }

    void eachShowsItsFullRangeOfGrey_data() {
        QTest::addColumn<QString>("scan");
        for (const auto& [name, factor] : {std::pair("faint", 1e-9F), {"strong", 1e9F}}) {
            Acquired scan = standardScan();
            std::ranges::for_each(scan.samples, [scale = factor](Complex& value) { value *= scale; });
            std::vector<Record> records = recordsOf(scan);
            std::ranges::for_each(records, [](Record& record) { record.pose = obliquePose(1); });
            writeRecords(scratch_->path(name), headerFor({64, 64, 1}), records);
            QTest::newRow(name) << QString(name) + " --matrix 128x128";
        }
        const QString publicScans = R"(
@spiral-phantom/spiral.mat
@cardiac-spiral/ksp.npy --traj @cardiac-spiral/coord.npy --matrix 320x320
@cardiac-radial/radial_cardiac_25_projections.mat --matrix 256x256
@acr-spiral/acrph_noncart_ksp.mat --traj @acr-spiral/ktraj_noncart.npy --matrix 192x192 --fov 384
@brick-radial/kMB1_top_SP69.cfl --traj @brick-radial/traj69.cfl --matrix 384x384
@lung-3d-radial/demo_radial_mri_data.mat --traj @lung-3d-radial/demo_radial_mri_traj.mat --matrix 128x128x128
@jemris-spiral/signals_spiralout_clean_slc30.h5
@koma-radial/MRF_signal_Δθ_23_NTRs_500.mrd
@siemens-cartesian/meas_MID00349_FID09273_SNR_R3.h5
@cartesian-twix/gre.dat
@lung-3d-twix/demo_dixon.dat --traj @lung-3d-twix/traj.npy --readouts 0:2000:2
@pulseq-orientation/meas_MID00107_FID33064_sol12.dat --traj @pulseq-orientation/traj.npy --fov 256 --matrix 256x256
@pulseq-radial/meas_MID00118_FID33075_sol24.dat --traj radial --fov 256 --matrix 256x256
@spiral-two-echo/resphantom2.mat:d1 --traj @spiral-two-echo/resphantom2.mat:ks --matrix 160x160
@mrd-streams/radial.h5)";
        for (const QString& scan : publicScans.split('\n', Qt::SkipEmptyParts)) {
            QTest::newRow(qPrintable(scan.mid(1).section('/', 0, 0))) << scan;
        }
    }

    void eachShowsItsFullRangeOfGrey() {
        QFETCH(QString, scan);
        if (scan.contains('@') && publicDataFolder().empty()) {
            QSKIP("the public scans are not installed");
        }
        scan.replace('@', '"' + QString::fromStdString(publicDataFolder()) + '"');
        QVERIFY2(volute("recon " + scan + " -o image.dcm --force") == 0, qPrintable(errors_));
        const QFileInfoList planes = QDir(scratch_->folder() + "/image.dcm").entryInfoList(QDir::Files, QDir::Name);
        const std::string plane = planes.at(planes.size() / 2).filePath().toStdString();
        const QString verdict = outputOf("dciodvfy", {plane});
        QVERIFY2(!verdict.contains(QRegularExpression("Error|FAILED|Window|VOI")), qPrintable(verdict));

        QCOMPARE(outputOf("dcmj2pnm", {"--use-window", "1", "--write-raw-pnm", plane, scratch_->path("shown.pgm")})
                     .remove(QRegularExpression("W: dcmj2pnm is deprecated.*\n")),
                 "");
        checkGreys(QImage(scratch_->folder() + "/shown.pgm"), "dcmtk");
        const QJsonDocument stored =
            QJsonDocument::fromJson(ask("/instances", QByteArray::fromStdString(readFile(plane))));
        for (const char* view : {"rendered", "preview"}) {
            checkGreys(QImage::fromData(ask(stored["Path"].toString() + '/' + view)), view);
        }
    }
};

QTEST_GUILESS_MAIN(ViewersTest)
#include "viewers_test.moc"
