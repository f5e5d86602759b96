#include "core/io/images/export_image.hpp"
#include "core/recipe/recipe_file.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/markers.hpp"
#include "tests/support/tools.hpp"

#include <QImage>
#include <ismrmrd/dataset.h>
#include <ismrmrd/meta.h>
#include <ismrmrd/xml.h>
#include <nifti2_io.h>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

using Nifti = std::unique_ptr<nifti_image, void (*)(nifti_image*)>;

/// 4x3, 2 slices, 2 echoes, 3 frames; each value is its own index times 1 + i.
Image countingImage() {
    Image image{{4, 3, 1}, {{AxisKind::Slice, 2}, {AxisKind::Echo, 2}, {AxisKind::Frame, 3}}, {}, Array<Complex>(144)};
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

} // namespace

class ExportTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    Nifti throughNifti(const Image& image, const std::string& name = "image.nii") {
        exportImage(scratch_.path(name), image, Overwrite::Yes);
        return {nifti_image_read(scratch_.path(name).c_str(), 1), nifti_image_free};
    }

    Result runRecords(const std::vector<Record>& records, const std::string& settings = {}) {
        return test::runRecords(scratch_.path("scan.h5"), records, headerFor({64, 64, 1}, {192, 256, 4}), settings);
    }

private slots:
    void aMarkerLandsInItsPlaceInTheSformAndTheQform() {
        for (const double handedness : {1.0, -1.0}) {
            const Pose pose = obliquePose(handedness);
            const Point expected = offsetFrom(pose, {27, -24, 0});
            for (const char* settings :
                 {"matrix=63x63", "matrix=64x64", "matrix=128x128", "matrix=50x40 fov=100x120"}) {
                const Result result = runRecords(markerAt(pose), settings);
                QVERIFY(result.report.findings.find("no-geometry") == nullptr);
                const Nifti nifti = throughNifti(result.image, "marker.nii.gz");
                QVERIFY(nifti && nifti->sform_code == NIFTI_XFORM_SCANNER_ANAT &&
                        nifti->qform_code == NIFTI_XFORM_SCANNER_ANAT);
                QCOMPARE(nifti->qfac, handedness);
                VERIFY_BELOW(distance(markerIn(scratch_.path("marker.nii.gz")), expected), 0.1 * nifti->dx);
                VERIFY_BELOW(distance(markerIn(scratch_.path("marker.nii.gz"), true), expected), 0.1 * nifti->dx);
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
            const Result result =
                runRecords(markerInSlices({{}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}, {0, 12, lastHeight}));
            const Nifti nifti = throughNifti(result.image);
            const bool even = lastHeight == 6;
            QCOMPARE(result.report.findings.find("no-geometry") == nullptr, even);
            QCOMPARE(nifti->sform_code != 0, even);
            QVERIFY(!even || distance(markerIn(scratch_.path("image.nii")), {27, -24, 12}) < 0.3);
        }
    }

    void noOrientationIsInvented() {
        const Result result = runRecords(markerAt({}));
        QVERIFY(result.report.findings.find("no-geometry") != nullptr);
        const Nifti nifti = throughNifti(result.image);
        QVERIFY(nifti->sform_code == 0 && nifti->qform_code == 0);
        QCOMPARE(text("{} {} {}", nifti->dx, nifti->dy, nifti->dz), "3 4 4");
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

    void niftiHoldsMagnitudePhaseOrComplexValues() {
        Image image = countingImage();
        image.part = ImagePart::Phase;
        QCOMPARE(static_cast<const float*>(throughNifti(image)->data)[7], static_cast<float>(pi / 4));
        image.part = ImagePart::ComplexValue;
        const Nifti nifti = throughNifti(image, "complex.nii.gz");
        QCOMPARE(nifti->datatype, NIFTI_TYPE_COMPLEX64);
        QCOMPARE(static_cast<const Complex*>(nifti->data)[7], Complex(7, 7));
        VERIFY_CONTAINS(refusalOf([&] { exportImage(scratch_.path("a.dcm"), image, Overwrite::No); }),
                        "cannot hold complex");
        VERIFY_CONTAINS(refusalOf([] { run(standardScan(2).scan(), options("values=phase")); }), "has no phase");
    }

    void theRecipeInANiftiFileRepeatsTheResult() {
        const Image image = runRecords(markerAt({}), "density=jackson matrix=40x40 traj-axes=y,x threads=3").image;
        const Nifti nifti = throughNifti(image);
        QCOMPARE(nifti->num_ext, 1);
        VERIFY_CONTAINS(nifti->ext_list->edata, "# Volute 0.");
        writeFile(scratch_.path("recipe.toml"), nifti->ext_list->edata);
        QVERIFY(sameBits(run(scratch_.path("scan.h5"), loadRecipe(scratch_.path("recipe.toml"))).image.values,
                         image.values));
    }

    void libismrmrdReadsTheImages() {
        Image image = countingImage();
        image.geometry = {Point{2, 3, 4}, {obliquePose(1), obliquePose(-1)}};
        image.study = {.patientName = "Σοφία <&>", .birthDate = "19800229"};
        image.recipe = "matrix = \"4x3\"\n";
        const std::string path = scratch_.path("images.h5");
        exportImage(path, image, Overwrite::Yes);
        {
            ISMRMRD::Dataset dataset(path.c_str(), "dataset", false);
            QCOMPARE(dataset.getNumberOfImages("image_0"), 12U);
            ISMRMRD::Image<float> read;
            dataset.readImage("image_0", 9, read);
            QCOMPARE(text("{}{}{} {} {}", read.getSlice(), read.getContrast(), read.getRepetition(),
                          read.getFieldOfViewY(), read.getReadDirectionZ()),
                     "102 9 -0.3333");
            QCOMPARE(read(1, 2), std::abs(image.volume(9)[9]));
            ISMRMRD::MetaContainer meta;
            ISMRMRD::deserialize(read.getAttributeString(), meta);
            QCOMPARE(meta.as_str("VoluteRecipe"), image.recipe);
            std::string xml;
            dataset.readHeader(xml);
            ISMRMRD::IsmrmrdHeader header;
            ISMRMRD::deserialize(xml.c_str(), header);
            QCOMPARE(*header.subjectInformation->patientName + *header.subjectInformation->patientBirthdate,
                     "Σοφία <&>1980-02-29");
        }
        image.part = ImagePart::ComplexValue;
        exportImage(path, image, Overwrite::Yes);
        ISMRMRD::Image<Complex> read;
        ISMRMRD::Dataset(path.c_str(), "dataset", false).readImage("image_0", 3, read);
        QCOMPARE(read(1, 2), image.volume(3)[9]);
        VERIFY_CONTAINS(refusalOf([&] { run(path); }), "holds ISMRMRD images");
    }

    void bartReadsTheCfl() {
        REQUIRE_TOOL("bart");
        exportImage(scratch_.path("bart.cfl"), countingImage(), Overwrite::No);
        // x 1, y 2, echo 0, frame 2, slice 1
        QCOMPARE(outputOf("bart", {"extract", "0", "1", "2", "1", "2", "3", "5", "0", "1", "10", "2", "3", "13", "1",
                                   "2", scratch_.path("bart"), scratch_.path("one")}),
                 "");
        QCOMPARE(outputOf("bart", {"show", scratch_.path("one")}).trimmed(), "+1.170000e+02+1.170000e+02i");
    }

    void aPictureHasXAcrossAndYDown() {
        Image image{{5, 4, 3}, {}, {}, Array<Complex>(60)};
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
        OutputFolder(path, Overwrite::No, nullptr).add(std::array<std::byte, 4>{});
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

QTEST_GUILESS_MAIN(ExportTest)
#include "export_test.moc"
