#include "core/io/export_image.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"

#include <QImage>
#include <nifti2_io.h>

#include <filesystem>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

using Nifti = std::unique_ptr<nifti_image, void (*)(nifti_image*)>;

/// 4x3, 2 slices, 2 echoes, 3 frames; each value is its own index times 1 + i.
Image countingImage() {
    Image image{{4, 3, 1}, 2, 2, 3, {}, Array<Complex>(144)};
    for (std::size_t i = 0; i < image.values.size(); ++i) {
        image.values[i] = Complex(1, 1) * static_cast<float>(i);
    }
    return image;
}

Complex complexAt(const std::string& bytes, std::size_t offset) {
    std::array<float, 2> parts{};
    std::memcpy(parts.data(), &bytes.at(offset), sizeof parts);
    return {parts[0], parts[1]};
}

/// The centre of the squared values, in LPS millimetres.
Point centroid(const nifti_image& nifti, const nifti_dmat44& toRas) {
    std::array<double, 4> voxel{};
    const auto values = std::span(static_cast<const float*>(nifti.data), static_cast<std::size_t>(nifti.nvox));
    const float peak = std::ranges::max(values);
    for (std::int64_t i = 0; i < nifti.nvox; ++i) {
        const std::array index{i % nifti.nx, i / nifti.nx % nifti.ny, i / nifti.nx / nifti.ny, std::int64_t{1}};
        const double weight = std::pow(std::max(0.0, values[static_cast<std::size_t>(i)] - 0.1 * peak), 2);
        std::ranges::transform(voxel, index, voxel.begin(),
                               [&](double sum, std::int64_t at) { return sum + weight * static_cast<double>(at); });
    }
    Point lps{};
    for (std::size_t i = 0; i < 12; ++i) {
        lps[i / 4] += (i < 8 ? -1 : 1) * toRas.m[i / 4][i % 4] * voxel[i % 4] / voxel[3];
    }
    return lps;
}

/// A Gaussian marker 9 pixels along x and 6 back along y.
std::vector<Record> markerAt(const Pose& pose) {
    Acquired scan{{64, 64, 1}, 128, makeTrajectory({TrajectoryKind::Radial, 101, 128}, 64)};
    for (const Point& k : scan.points) {
        scan.samples.emplace_back(std::polar(std::exp(-2 * dot(k, k)), -dot(k, {9, -6, 0})));
    }
    std::vector<Record> records = recordsOf(scan);
    std::ranges::for_each(records, [&](Record& record) { record.pose = pose; });
    return records;
}

} // namespace

class ExportTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    Nifti throughNifti(const Image& image, const std::string& name = "image.nii") {
        exportImage(scratch_.path(name), image, Overwrite::Yes);
        return {nifti_image_read(scratch_.path(name).c_str(), 1), nifti_image_free};
    }

    Result runRecords(const std::vector<Record>& records, const std::string& settings = {}) {
        std::filesystem::remove(scratch_.path("scan.h5"));
        writeRecords(scratch_.path("scan.h5"), headerFor({64, 64, 1}, {192, 256, 4}), records);
        return run(scratch_.path("scan.h5"), options(settings));
    }

private slots:
    void aMarkerLandsInItsPlaceInTheSformAndTheQform() {
        for (const double handedness : {1.0, -1.0}) {
            const Pose pose{{12, -30, 55},
                            {{{handedness * 2 / 3, handedness * 2 / 3, handedness / 3},
                              {-2.0 / 3, 1.0 / 3, 2.0 / 3},
                              {1.0 / 3, -2.0 / 3, 2.0 / 3}}}};
            Point expected = pose.position;
            for (std::size_t i = 0; i < 3; ++i) {
                expected[i] += 9 * 3.0 * pose.directions[0][i] - 6 * 4.0 * pose.directions[1][i];
            }
            for (const char* settings :
                 {"matrix=63x63", "matrix=64x64", "matrix=128x128", "matrix=50x40 fov=100x120"}) {
                const Result result = runRecords(markerAt(pose), settings);
                QVERIFY(result.report.findings.find("no-geometry") == nullptr);
                const Nifti nifti = throughNifti(result.image, "image.nii.gz");
                QVERIFY(nifti && nifti->sform_code == NIFTI_XFORM_SCANNER_ANAT &&
                        nifti->qform_code == NIFTI_XFORM_SCANNER_ANAT);
                QCOMPARE(nifti->qfac, handedness);
                VERIFY_BELOW(distance(centroid(*nifti, nifti->sto_xyz), expected), 0.1 * nifti->dx);
                VERIFY_BELOW(distance(centroid(*nifti, nifti->qto_xyz), expected), 0.1 * nifti->dx);
            }
        }
    }

    void negatingTheReadDirectionChangesOnlyTheAffine() {
        const Image right = runRecords(markerAt({{}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}})).image;
        const Image left = runRecords(markerAt({{}, {{{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}})).image;
        QVERIFY(sameBits(left.values, right.values));
        QCOMPARE(throughNifti(right)->sto_xyz.m[0][0], -3.0);
        QCOMPARE(throughNifti(left)->sto_xyz.m[0][0], 3.0);
    }

    void interleavedSlicesAreStackedByPosition() {
        for (const double lastHeight : {6.0, 7.0}) {
            std::vector<Record> records;
            for (const auto& [slice, height] : {std::pair(0, 0.0), {1, 12.0}, {2, lastHeight}}) {
                for (Record& record : markerAt({{0, 0, height}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}})) {
                    record.slice = static_cast<std::uint16_t>(slice);
                    std::ranges::for_each(record.samples,
                                          [gain = slice == 1 ? 1.0F : 0.01F](Complex& value) { value *= gain; });
                    records.push_back(record);
                }
            }
            const Result result = runRecords(records);
            const Nifti nifti = throughNifti(result.image);
            const bool even = lastHeight == 6;
            QCOMPARE(result.report.findings.find("no-geometry") == nullptr, even);
            QCOMPARE(nifti->sform_code != 0, even);
            QVERIFY(!even || distance(centroid(*nifti, nifti->sto_xyz), {27, -24, 12}) < 0.3);
        }
    }

    void noOrientationIsInvented() {
        const Result result = runRecords(markerAt({}));
        QVERIFY(result.report.findings.find("no-geometry") != nullptr);
        const Nifti nifti = throughNifti(result.image);
        QVERIFY(nifti->sform_code == 0 && nifti->qform_code == 0);
        QCOMPARE(text(nifti->dx, " ", nifti->dy, " ", nifti->dz), "3 4 4");
    }

    void everyFormatHasItsAxesInItsOwnOrder() {
        const Image image = countingImage();
        // x 1, y 2, slice 1, echo 0, frame 2
        constexpr std::size_t index = 1 + 4 * (2 + 3 * (1 + 2 * (0 + 2 * 2)));
        const Nifti nifti = throughNifti(image);
        QCOMPARE(join(std::span(nifti->dim).first(6), " "), "5 4 3 2 3 2");
        QCOMPARE(static_cast<const float*>(nifti->data)[1 + 4 * (2 + 3 * (1 + 2 * 2))], std::abs(image.values[index]));

        exportImage(scratch_.path("image.npy"), image, Overwrite::No);
        const std::string npy = readFile(scratch_.path("image.npy"));
        VERIFY_CONTAINS(npy.substr(10, 118).c_str(),
                        "{'descr': '<c8', 'fortran_order': True, 'shape': (4, 3, 2, 2, 3), }");
        QCOMPARE(complexAt(npy, 128 + 8 * index), image.values[index]);

        exportImage(scratch_.path("image.cfl"), image, Overwrite::No);
        QCOMPARE(readFile(scratch_.path("image.hdr")), "# Dimensions\n4 3 1 1 1 2 1 1 1 1 3 1 1 2 1 1\n");
        QCOMPARE(
            complexAt(readFile(scratch_.path("image.cfl")), std::size_t{8} * (1 + 4 * (2 + 3 * (0 + 2 * (2 + 3 * 1))))),
            image.values[index]);
    }

    void aPictureHasXAcrossAndYDown() {
        Image image{{5, 4, 3}, 1, 1, 1, {}, Array<Complex>(60)};
        image.values[4 + 5 * (2 + 4 * 1)] = {0, 1e-20F};
        exportImage(scratch_.path("image.png"), image, Overwrite::No);
        const QImage picture(QString::fromStdString(scratch_.path("image.png")));
        QCOMPARE(picture.size(), QSize(15, 4));
        QCOMPARE(qGray(picture.pixel(4, 2)), 255);
        QCOMPARE(qGray(picture.pixel(5 + 4, 1)), 255);
        QCOMPARE(qGray(picture.pixel(2, 2)), 0);
    }

    void aFileAppearsWholeOrNotAtAll() {
        const Scratch folder;
        const std::string path = folder.path("out.txt");
        OutputFile(path, Overwrite::No).write("never committed");
        QCOMPARE(folder.listing(), "");
        {
            OutputFile late(path, Overwrite::No);
            writeTextFile(path, "first", Overwrite::No);
            VERIFY_CONTAINS(refusalOf([&] { late.commit(); }), "already exists");
        }
        QCOMPARE(readFile(path), "first");
        writeTextFile(path, "second", Overwrite::Yes);
        QCOMPARE(readFile(path), "second");
        QCOMPARE(folder.listing(), "out.txt");
        VERIFY_CONTAINS(refusalOf([&] { exportImage(folder.path("image.tiff"), countingImage(), Overwrite::No); }),
                        ".nii.gz");
    }
};

QTEST_APPLESS_MAIN(ExportTest)
#include "export_test.moc"
