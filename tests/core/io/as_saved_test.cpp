// Array files and tables as other programs really write them.
#include "core/io/arrays/array_file.hpp"
#include "core/io/hdf5/hdf5.hpp"
#include "core/io/images/image_array.hpp"
#include "core/recipe/recipe_file.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scans.hpp"

#include <QDir>
#include <QStringEncoder>
#include <lzf.h>
#include <matio.h>

#include <filesystem>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;
using hdf5::Handle;

class AsSavedTest : public QObject {
    Q_OBJECT

    const Acquired scan_ = standardScan();
    const Array<Complex> expected_ = run(scan_.scan()).image.values;
    const TestArray samples_{{scan_.points.size()}, true, [this](const auto& i) { return scan_.samples[i[0]]; }};
    const TestArray points_{
        {scan_.points.size(), 2}, false, [this](const auto& i) { return scan_.points[i[0]][i[1]]; }};
    Scratch scratch_;
    const std::string data_ = scratch_.path("data.npy");
    const std::string table_ = scratch_.path("k.csv");

    /// In `row`, X and Y stand for a point, W for its weight and N for its number.
    [[nodiscard]] QString tableOf(const QString& titles, const QString& row, double scale = 1) const {
        QString table = titles;
        for (std::size_t index = 0; const Point& k : scan_.points) {
            table += QString(row)
                         .replace('X', QString::number(scale * k[0], 'g', 17))
                         .replace('Y', QString::number(scale * k[1], 'g', 17))
                         .replace('W', QString::number(std::max(length(k), pi / 256)))
                         .replace('N', QString::number(index++)) +
                     '\n';
        }
        return table;
    }

    Result runTable(const QByteArray& bytes) {
        writeFile(table_, bytes.toStdString());
        return run(data_, options("matrix=64x64 traj=" + table_));
    }

    static void addVariable(mat_t* file, matvar_t* variable) {
        QCOMPARE(Mat_VarWrite(file, variable, MAT_COMPRESSION_ZLIB), 0);
        Mat_VarFree(variable);
    }

private slots:
    void initTestCase() { writeNpyArray(data_, samples_, "<c8", false); }

    void tablesGiveOneImageWhateverTheirTitles_data() {
        for (const char* column : {"titles", "row", "leftOut"}) {
            QTest::addColumn<QString>(column);
        }
        const auto add = [](const char* name, const char* titles, const char* row, const char* leftOut) {
            QTest::newRow(name) << titles << row << leftOut;
        };
        add("suffixes", "ky_px,kx_px\n", "Y,X", "");
        add("humps", "trajKy [1/m];trajKx [1/m]\n", "Y;X", "");
        add("gradients too", "g_x,g_y,k_x,k_y\n", "1,2,X,Y", "'g_x', 'g_y'");
        add("pandas", "\tkx\tky\n", "N\tX\tY", "without a title");
        add("pandas without names", ",0,1\n", "N,X,Y", "numbers the rows");
        add("pandas without index", "0,1\n", "X,Y", "");
        add("R", "\"kx\" \"ky\"\n", "\"N\" X Y", "without a title");
        add("no titles", "", "N X Y", "numbers the rows");
        add("own words", "time (ms),first,second\n", "0.5,X,Y", "'time'");
        add("prose", "# ky flipped, kx unchanged\n", "X,Y", "");
        add("parts", "imag,real\n", "Y,X", "");
        add("level", "", "X Y 30", "");
        add("round-off in kz", "", "X Y Ne-13", "");
    }

    void tablesGiveOneImageWhateverTheirTitles() {
        const QFETCH(QString, titles);
        const QFETCH(QString, row);
        const QFETCH(QString, leftOut);
        const Result result = runTable(tableOf(titles, row).toUtf8());
        VERIFY_BELOW(relativeError(result.image.values, expected_), 1e-4);
        QCOMPARE(warningsOf(result.report.findings), "");
        const QString note = messageOf(result.report.findings, "columns-unused");
        QVERIFY2(note.contains(leftOut) && note.isEmpty() == leftOut.isEmpty(), qPrintable(note));
    }

    void aByteOrderMarkNamesTheEncoding() {
        const QString table = tableOf("kx\tky\n", "X\tY").replace('-', QChar(0x2212));
        for (const auto encoding : {QStringEncoder::Utf8, QStringEncoder::Utf16LE, QStringEncoder::Utf16BE}) {
            const auto encoded = [&](const QString& words) -> QByteArray {
                return QStringEncoder(encoding, QStringEncoder::Flag::WriteBom)(words);
            };
            VERIFY_BELOW(relativeError(runTable(encoded(table)).image.values, expected_), 1e-4);
            writeFile(scratch_.path("r.toml"), encoded("traj = \"Müller.npy\"\r\n").toStdString());
            QCOMPARE(loadRecipe(scratch_.path("r.toml")).trajectory, scratch_.path("Müller.npy"));
        }
        writeFile(scratch_.path("r.toml"), "traj = \"M\xFCller.npy\"\n");
        VERIFY_CONTAINS(refusalOf([&] { loadRecipe(scratch_.path("r.toml")); }), "not UTF-8");
        VERIFY_CONTAINS(refusalOf([&] { recipeText("r.toml", options("traj=M\xFCller.npy")); }), "Rename");
    }

    void whatATableLeavesOpenIsNamed() {
        VERIFY_CONTAINS(refusalOf([&] { runTable(tableOf("kx,ky\n#DIV/0!,0\n", "X,Y").toUtf8()); }),
                        "line 2: '#DIV/0!'");
        VERIFY_CONTAINS(refusalOf([&] { runTable(tableOf("kx_a,kx_b,ky\n", "X,X,Y").toUtf8()); }), "could both be kx");
    }

    void weightsBesideKzAreUsed() {
        const Result result = runTable(tableOf("kx,ky,kz,dcf\n", "X,Y,0,W").toUtf8());
        QCOMPARE(result.report.image.value_or(Report::ImageSummary{}).density, table_ + ":weights");
        VERIFY_BELOW(relativeError(result.image.values, expected_), 0.05);
    }

    void aTrajectoryThatSpansPlusMinusOneKeepsItsScale() {
        const Result result = runTable(tableOf("", "X,Y", 1 / pi).toUtf8());
        QCOMPARE(result.report.recipe.units, Units::Nyquist);
        QCOMPARE(warningsOf(result.report.findings), "");
        VERIFY_BELOW(relativeError(result.image.values, expected_), 1e-4);
    }

    void theMatrixFollowsFromPlusMinusOneAsFromRadians() {
        const auto matrixFrom = [&](double scale) {
            writeFile(table_, tableOf("", "X,Y", scale).toStdString());
            return run(data_, options("traj=" + table_)).image.matrix;
        };
        QCOMPARE(matrixFrom(1 / pi), matrixFrom(1));
    }

    void aFlatTableFindsItsOrderInAnArrayOfEitherOrder() {
        writeFile(table_, tableOf("kx,ky,kz,w\n", "X,Y,0,W").toStdString());
        const std::string shaped = scratch_.path("shaped.npy");
        for (const bool fortran : {false, true}) {
            writeNpyArray(shaped,
                          {{101, 128}, true, [this](const auto& i) { return scan_.samples[i[0] * 128 + i[1]]; }}, "<c8",
                          fortran);
            for (const char* axes : {"", "axes=readout,sample"}) {
                const Result result = run(shaped, options(text("matrix=64x64 traj={} {}", table_, axes)));
                VERIFY_BELOW(relativeError(result.image.values, expected_), 0.05);
                QCOMPARE(warningsOf(result.report.findings), "");
            }
        }
    }

    void logicalsAndThousandsOfScalarsMayLieBesideAScan() {
        for (const bool version73 : {false, true}) {
            const std::string path = scratch_.path("scan.mat");
            writeMatArrays(path, {{"d", samples_}, {"k", points_}}, version73);
            mat_t* file = Mat_Open(path.c_str(), MAT_ACC_RDWR);
            std::array<std::size_t, 2> shape{1, 1};
            double one = 1;
            for (std::size_t index = 0; index < 1200; ++index) {
                addVariable(file, Mat_VarCreate(text("p{}", index).c_str(), MAT_C_DOUBLE, MAT_T_DOUBLE, 2, shape.data(),
                                                &one, 0));
            }
            std::vector<std::uint8_t> used(scan_.points.size());
            used[5] = 1;
            shape[0] = used.size();
            addVariable(file,
                        Mat_VarCreate("used", MAT_C_UINT8, MAT_T_UINT8, 2, shape.data(), used.data(), MAT_F_LOGICAL));
            Mat_Close(file);
            const Result result = run(path, options("matrix=64x64"));
            VERIFY_BELOW(relativeError(result.image.values, expected_), 1e-4);
            QCOMPARE(warningsOf(result.report.findings), "");
            const ImageArray mask = readImageArray(path + ":used");
            QVERIFY(mask.at(5) == 1.0 && mask.at(6) == 0.0);
        }
    }

    void aMatFileIsKnownWhateverItsFirstWords() {
        for (const bool version73 : {false, true}) {
            const std::string path = scratch_.path("scan.mat");
            writeMatArrays(path, {{"d", samples_}, {"k", points_}}, version73);
            writeFile(path, readFile(path).replace(0, 16, "Written by a lab"));
            VERIFY_BELOW(relativeError(run(path, options("matrix=64x64")).image.values, expected_), 1e-4);
        }
    }

    void theContentsOfMatlabsObjectsArePassedOver() {
        const std::string path = scratch_.path("scan.mat");
        writeMatArrays(path, {{"d", samples_}, {"k", points_}}, false);
        std::string bytes = readFile(path);
        const std::uint64_t place = bytes.size();
        std::memcpy(&bytes.at(116), &place, sizeof place);
        writeFile(path, bytes + std::string("\x0f\0\0\0\x08\0\0\0", 8) + "MCOS own");
        VERIFY_BELOW(relativeError(run(path, options("matrix=64x64")).image.values, expected_), 1e-4);
    }

    void aMat73FileNeedsNoneOfMatlabsAttributes() {
        const std::string path = scratch_.path("scan.mat");
        writeMatArrays(path, {{"d", samples_}, {"k", points_}}, true);
        for (const char* name : {"d", "k"}) {
            QVERIFY(H5Adelete_by_name(Handle(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)), name, "MATLAB_class",
                                      H5P_DEFAULT) >= 0);
        }
        VERIFY_BELOW(relativeError(run(path, options("matrix=64x64")).image.values, expected_), 1e-4);
    }

    void lzfIsUnpackedAndAnUnknownFilterIsNamed() {
        const std::string path = scratch_.path("packed.h5");
        const std::vector<float> values(1000, 2.5F);
        std::vector<char> packed(4000);
        packed.resize(lzf_compress(values.data(), 4000, packed.data(), 4000));
        for (const H5Z_filter_t filter : {32000, 32123}) {
            {
                H5Zunregister(32000); // HDF5 creates no dataset with a filter that only unpacks
                const Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
                const hsize_t count = values.size();
                const hsize_t first = 0;
                const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
                H5Pset_chunk(creation, 1, &count);
                H5Pset_filter(creation, filter, H5Z_FLAG_OPTIONAL, 3, std::array{4U, 261U, 4000U}.data());
                const Handle dataset(H5Dcreate2(file, "w", H5T_NATIVE_FLOAT,
                                                Handle(H5Screate_simple(1, &count, nullptr)), H5P_DEFAULT, creation,
                                                H5P_DEFAULT));
                QVERIFY(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &first, packed.size(), packed.data()) >= 0);
            }
            if (filter == 32000) {
                QCOMPARE(readImageArray(path).at(999).real(), 2.5);
            } else {
                VERIFY_CONTAINS(refusalOf([&] { readImageArray(path); }),
                                "packed.h5:w: cannot be read: it is packed by the filter 32123");
            }
        }
    }

    void bartsHeaderMayNameItsValuesAndItsNameMayBeBare() {
        writeCflArray(scratch_.path("maps"), samples_);
        std::filesystem::rename(scratch_.path("maps.cfl"), scratch_.path("other.raw"));
        writeFile(scratch_.path("maps.hdr"), readFile(scratch_.path("maps.hdr")) + "\n# Data\nother.raw\n");
        QCOMPARE(Complex(readImageArray(scratch_.path("maps")).at(70)), scan_.samples[70]);
        const QString before = QDir::currentPath();
        QDir::setCurrent(scratch_.folder());
        const Recipe recipe = options("maps=maps");
        QDir::setCurrent(before);
        QCOMPARE(recipe.file("maps"), "./maps");
    }
};

QTEST_GUILESS_MAIN(AsSavedTest)
#include "as_saved_test.moc"
