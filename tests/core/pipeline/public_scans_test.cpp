#include "core/io/arrays/array_file.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/mishaps.hpp"
#include "tests/support/pulseq_fixture.hpp"

#include <QDir>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

/// The root mean square difference between neighbouring pixels, over the mean.
double sharpness(const Image& image) {
    double squares = 0;
    double sum = 0;
    for (std::size_t i = 1; i < image.values.size(); ++i) {
        squares += std::pow(std::abs(image.values[i]) - std::abs(image.values[i - 1]), 2);
        sum += std::abs(image.values[i]);
    }
    return std::sqrt(squares * static_cast<double>(image.values.size())) / sum;
}

/// First and past-the-last x, then y.
using Region = std::array<std::size_t, 4>;

double meanPower(const Image& image, const Region& region, double power) {
    double sum = 0;
    for (std::size_t y = region[2]; y < region[3]; ++y) {
        for (std::size_t x = region[0]; x < region[1]; ++x) {
            sum += std::pow(std::abs(image.values[y * image.matrix[0] + x]), power);
        }
    }
    return sum / static_cast<double>((region[1] - region[0]) * (region[3] - region[2]));
}

/// The root mean square second difference of the magnitude along y, over its mean.
double ripple(const Image& image, const Region& region) {
    const auto at = [&](std::size_t x, std::size_t y) { return std::abs(image.values[y * image.matrix[0] + x]); };
    double squares = 0;
    for (std::size_t y = region[2]; y < region[3]; ++y) {
        for (std::size_t x = region[0]; x < region[1]; ++x) {
            squares += std::pow(at(x, y - 1) - 2 * at(x, y) + at(x, y + 1), 2);
        }
    }
    return std::sqrt(squares / static_cast<double>((region[1] - region[0]) * (region[3] - region[2]))) /
           meanPower(image, region, 1);
}

StoredValues loaded(const std::string& name) { return openArrays(ArrayName(name)).front().load(); }

} // namespace

/// Real scans, which are not part of the repository: see docs/development.md.
class PublicScansTest : public QObject {
    Q_OBJECT

private slots:
    void theCheckNamesRealFaultsAndNoOthers_data() {
        QTest::addColumn<QString>("input");
        QTest::addColumn<QString>("settings");
        QTest::addColumn<QString>("fix");
        const QString brick = "brick-radial/kMB1_top_SP69.cfl";
        const QString pulseq = "pulseq-radial/meas_MID00118_FID33075_sol24.dat";
        QTest::newRow("brick") << brick << "matrix=384x384 traj=@brick-radial/traj69.cfl" << "";
        QTest::newRow("brick without delays")
            << brick << "matrix=384x384 traj=@brick-radial/traj69_nodelay.cfl" << "delays=-0.6";
        QTest::newRow("brick on half a circle")
            << brick << "matrix=384x384 axes=sample,readout,coil traj=radial" << "spoke-angle=5.217";
        QTest::newRow("pulseq") << pulseq << "matrix=256x256 traj=radial" << "";
        QTest::newRow("pulseq as golden") << pulseq << "matrix=256x256 traj=golden" << "traj=radial";
        QTest::newRow("heart") << "cardiac-radial/radial_cardiac_25_projections.mat" << "matrix=256x256" << "";
        QTest::newRow("spiral") << "spiral-phantom/spiral.mat" << "" << "";
        QTest::newRow("decaying gas") << "lung-3d-twix/demo_dixon.dat"
                                      << "traj=@lung-3d-twix/traj.npy readouts=0:2000:2" << "";
    }
    void theCheckNamesRealFaultsAndNoOthers() {
        const std::string folder = publicDataFolder();
        if (folder.empty()) {
            QSKIP("the public scans are not there");
        }
        const QFETCH(QString, input);
        QFETCH(QString, settings);
        const QFETCH(QString, fix);
        const Recipe recipe = options(settings.replace("@", QString::fromStdString(folder)).toStdString());
        const Findings findings = run(folder + input.toStdString(), recipe).report.findings;
        QCOMPARE(findings.find("model-mismatch") != nullptr, !fix.isEmpty());
        VERIFY_CONTAINS(QString::fromStdString(fixOf(findings, "model-mismatch")), fix);
    }

    void eachOpensWithItsFilesMatrixAndFieldOfView_data() {
        for (const char* column : {"input", "settings", "expected", "warnings"}) {
            QTest::addColumn<QString>(column);
        }
        const auto add = [](const QString& input, const char* settings, const char* expected, const char* warnings) {
            QTest::newRow(qPrintable(input.section('/', 0, 0))) << input << settings << expected << warnings;
        };
        add("spiral-phantom/spiral.mat", "", "374x374 cycles-per-pixel, 8 coils, 60 readouts", "");
        add("cardiac-spiral/ksp.npy", "traj=cardiac-spiral/coord.npy matrix=320x320",
            "320x320 cycles-per-fov, 8 coils, 3 readouts", "undersampled");
        add("cardiac-radial/radial_cardiac_25_projections.mat", "matrix=256x256",
            "256x256 cycles-per-pixel, 12 coils, 25 readouts", "undersampled");
        add("acr-spiral/acrph_noncart_ksp.mat", "traj=acr-spiral/ktraj_noncart.npy matrix=192x192 fov=384",
            "192x192 cycles-per-m, 20 coils, 54 readouts", "undersampled");
        add("brick-radial/kMB1_top_SP69.cfl", "traj=brick-radial/traj69.cfl matrix=384x384",
            "384x384 cycles-per-fov, 16 coils, 69 readouts", "out-of-range");
        add("lung-3d-radial/demo_radial_mri_data.mat",
            "traj=lung-3d-radial/demo_radial_mri_traj.mat matrix=128x128x128",
            "128x128x128 cycles-per-pixel, 1 coil, 1 readout", "units-guessed");
        add("jemris-spiral/signals_spiralout_clean_slc30.h5", "", "220x220 cycles-per-fov, 1 coil, 15 readouts", "");
        add("koma-radial/MRF_signal_Δθ_23_NTRs_500.mrd", "", "100x100 cycles-per-pixel, 1 coil, 500 readouts",
            "odd-header slice-counter-ignored model-mismatch");
        add("siemens-cartesian/meas_MID00349_FID09273_SNR_R3.h5", "", "192x144 radians, 14 coils, 68 readouts",
            "undersampled");
        add("cartesian-twix/gre.dat", "", "160x160 radians, 2 coils, 160 readouts", "");
        add("lung-3d-twix/demo_dixon.dat", "traj=lung-3d-twix/traj.npy readouts=0:2000:2",
            "64x64x64 cycles-per-pixel, 1 coil, 1000 readouts", "undersampled");
        add("pulseq-radial/meas_MID00118_FID33075_sol24.dat", "", "256x256 cycles-per-m, 4 coils, 256 readouts", "");
        add("pulseq-orientation/meas_MID00107_FID33064_sol12.dat", "", "256x256 cycles-per-m, 4 coils, 256 readouts",
            "");
        add("pulseq-3echo/02_GRE_3echoes.dat", "", "256x256 cycles-per-m, 1 coil, 768 readouts", "");
        add("pulseq-epi-split/06_EPI_singleTraj.dat", "", "128x128 cycles-per-m, 4 coils, 1 readout", "model-mismatch");
        add("bruker-spiral", "", "64x64 cycles-per-fov, 1 coil, 8 readouts", "");
        add("bruker-pv5-3planes", "", "128x128 radians, 1 coil, 384 readouts", "");
        add("philips-radial/raw_207.list", "traj=philips-radial/traj.npy",
            "64x64x64 cycles-per-pixel, 1 coil, 2400 readouts", "undersampled");
    }

    void eachOpensWithItsFilesMatrixAndFieldOfView() {
        const QFETCH(QString, input);
        const QFETCH(QString, settings);
        const Result result = run(input.toStdString(), options(settings.toStdString()));
        const Report::ScanSummary scan = result.report.scan.value_or(Report::ScanSummary{});
        QTEST(QString::fromStdString(text("{} {}, {}, {}", describe(result.image.matrix),
                                          nameOf(result.report.recipe.units), counted(scan.coils, "coil"),
                                          counted(scan.readouts, "readout"))),
              "expected");
        QTEST(warningsOf(result.report.findings), "warnings");
    }

    void autoIsAsSharpAsTheAnalyticWeightsOnTheCardiacSpiral() {
        const auto with = [](const char* density) {
            return run("cardiac-spiral/ksp.npy",
                       options(text("traj=cardiac-spiral/coord.npy matrix=320x320 density={}", density)))
                .image;
        };
        const Image automatic = with("auto");
        QVERIFY(sameBits(automatic.values, with("analytic").values));
        // Voronoi's cells are an independent measure of the same shares.
        VERIFY_BELOW(relativeError(automatic.values, with("voronoi").values), 0.05);
        VERIFY_BELOW(sharpness(with("pipe")), 0.8 * sharpness(automatic));
    }

    void computedWeightsAgreeWithThoseOfTheScansAuthors() {
        VERIFY_BELOW(relativeError(run("spiral-phantom/spiral.mat", options("density=analytic")).image.values,
                                   run("spiral-phantom/spiral.mat").image.values),
                     0.03);
    }

    /// Only the object counts, so clearing the air wins nothing.
    void anEighthOfTheSpokesComesNearerToTheFullScanWithAPrior() {
        const auto imageOf = [](const std::string& settings) {
            return run("pulseq-radial/meas_MID00118_FID33075_sol24.dat",
                       options("traj=radial matrix=256x256 " + settings))
                .image;
        };
        const Image full = imageOf("method=gridding");
        const auto errorOf = [&, least = 0.15 * full.displayWhite()](const char* method) {
            const Image sparse = imageOf(text("readouts=0:256:8 method={}", method));
            double error = 0;
            double energy = 0;
            for (std::size_t voxel = 0; voxel < full.values.size(); ++voxel) {
                if (const double wanted = std::abs(full.values[voxel]); wanted > least) {
                    error += std::pow(std::abs(sparse.values[voxel]) - wanted, 2);
                    energy += wanted * wanted;
                }
            }
            return std::sqrt(error / energy);
        };
        const double gridded = errorOf("gridding");
        const double wavelet = errorOf("wavelet");
        VERIFY_BELOW(errorOf("sense"), 0.85 * gridded);
        VERIFY_BELOW(wavelet, 0.75 * gridded);
        VERIFY_BELOW(errorOf("wavelet maps=joint"), 0.85 * gridded);
        VERIFY_BELOW(errorOf("learned"), 0.95 * wavelet);
    }

    void defaultWaveletKeepsTheContrastOfAFullScan() {
        const char* input = "jemris-spiral/signals_spiralout_clean_slc30.h5";
        const Image solved = run(input, options("method=wavelet")).image;
        const Image gridded = run(input).image;
        for (std::size_t x = 70; x < 150; x += 8) {
            const Region patch{x, x + 8, 50, 58};
            VERIFY_BELOW(std::abs(meanPower(solved, patch, 1) - meanPower(gridded, patch, 1)),
                         0.02 * gridded.displayWhite());
        }
    }

    /// Three-fold aliases of their edges cross the two bottles, which are uniform.
    void theSiemensScanUnfolds() {
        const char* input = "siemens-cartesian/meas_MID00349_FID09273_SNR_R3.h5";
        const auto ghosts = [](const Image& image) { return ripple(image, {30, 80, 45, 62}); };
        const Result result = run(input, options("method=wavelet"));
        QVERIFY(result.report.findings.find("coils-whitened") != nullptr);
        VERIFY_BELOW(ghosts(result.image), 0.5 * ghosts(run(input).image));
    }

    /// BART lists the second axis first.
    void theBricksDelaysAreThoseOfItsAuthors() {
        for (const char* mode : {"auto", "refine"}) {
            const Report report =
                run("brick-radial/kMB1_top_SP69.cfl",
                    options(text("traj=brick-radial/traj69_nodelay.cfl matrix=384x384 delays={}", mode)))
                    .report;
            const std::array terms = report.delays.value_or(Delays{}).terms;
            VERIFY_BELOW(distance({terms[1], terms[0], terms[2]}, {-0.614, -0.652, -0.001}), 0.1);
        }
    }

    /// Both phantoms lay on their backs with air in them, which flattens or dents their outline at the front.
    void theAirInSiemensPhantomsIsAtTheFront() {
        const auto centreToAirMm = [](const Image& image, std::size_t x) {
            // The bright run of this column, which the air cuts shorter on its side than on a column nearby.
            const auto ends = [&](std::size_t column) {
                std::vector<double> rows;
                for (std::size_t y = 0; y < image.matrix[1]; ++y) {
                    if (std::abs(image.values[y * image.matrix[0] + column]) > 0.25 * image.displayWhite()) {
                        rows.push_back(static_cast<double>(y));
                    }
                }
                return rows.at(0) + rows.back();
            };
            return (ends(x + 14) - ends(x)) * image.geometry.affine(image.matrix).value_or(Affine{}).steps[1][1];
        };
        VERIFY_BELOW(centreToAirMm(run("cartesian-twix/gre.dat").image, 77), -5);
        const char* converted = "siemens-cartesian/meas_MID00349_FID09273_SNR_R3.h5";
        QVERIFY(run(converted).report.findings.find("siemens-sign") != nullptr);
        VERIFY_BELOW(centreToAirMm(run(converted, options("sign=plus")).image, 192 - 56), -1);
    }

    void sequencesGiveTheKSpaceOfOtherReaders() {
        const QFileInfoList files = QDir("pulseq-files/expected").entryInfoList({"*.npz"});
        QCOMPARE(files.size(), 16);
        for (const QFileInfo& file : files) {
            const pulseq::Playback playback(
                pulseq::readSequence(text("pulseq-files/{}.seq", file.completeBaseName().toStdString())));
            const Array<Point> points = pointsIn(playback);
            const StoredValues indices = loaded(file.filePath().toStdString() + ":index");
            const StoredValues wanted = loaded(file.filePath().toStdString() + ":k");
            double error = 0;
            double kMax = 0;
            for (std::size_t i = 0; i < wanted.count; ++i) {
                error =
                    std::max(error, std::abs(points.at(std::lround(indices.at(i / 3).real()))[i % 3] - wanted.at(i)));
                kMax = std::max(kMax, std::abs(wanted.at(i)));
            }
            VERIFY_BELOW(error, 0.0005 * kMax);
        }
    }

    void everyFormOfMrdGivesOneImage() {
        const Image wanted = run("mrd-streams/radial.h5").image;
        for (const char* name : {"radial_v1.stream", "radial_v2.1.1.mrd", "radial_v2.2.1.mrd"}) {
            QVERIFY(sameBits(run(text("mrd-streams/{}", name)).image.values, wanted.values));
        }
    }

    /// The figure is the squared gradient over the energy.
    void echoesAndFocusSharpenARealSpiral() {
        const auto sharpnessWith = [](const std::string& settings) {
            Image image =
                run("spiral-two-echo/echoes.npy",
                    options(
                        "traj=spiral-two-echo/resphantom2.mat:ks traj-units=cycles-per-pixel matrix=160x160 dwell=4 "
                        "axes=echo,sample,readout " +
                        settings))
                    .image;
            image.values.resize(volumeOf(image.matrix));
            return std::pow(sharpness(image) * meanPower(image, {0, 160, 0, 160}, 1), 2) /
                   meanPower(image, {0, 160, 0, 160}, 2);
        };
        const double plain = sharpnessWith("");
        QCOMPARE_GT(sharpnessWith("field-map=echoes echo-times=2.524,7.132"), 1.3 * plain);
        QCOMPARE_GT(sharpnessWith("field-map=auto readouts=:16"), 1.2 * plain);
    }

    void filesWithNothingToReconstructSayWhatTheyAre() {
        for (const auto& [name, cause] : {std::pair("spiral_example.h5", "protocol"),
                                          {"image.h5", "ISMRMRD images"},
                                          {"../mrd-streams/fork_epsi.mrd2", "a fork of MRD version 2"}}) {
            VERIFY_CONTAINS(refusalOf([own = name] { run(text("nothing-to-reconstruct/{}", own)); }), cause);
        }
    }
};

int main(int argc, char** argv) {
    if (publicDataFolder().empty() || !QDir::setCurrent(QString::fromStdString(publicDataFolder()))) {
        qInfo("SKIP: the public scans are absent; set VOLUTE_TEST_DATA to their folder");
        return 77; // CTest lists the test as skipped
    }
    PublicScansTest test;
    return QTest::qExec(&test, argc, argv);
}

#include "public_scans_test.moc"
