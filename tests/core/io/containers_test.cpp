// NPZ, HDF5 and text; arrays in pieces; and the limits.
#include "core/io/arrays/array_file.hpp"
#include "core/io/hdf5/hdf5.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"

#include <filesystem>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;
using Index = TestArray::Index;

namespace {

TestArray partOf(const TestArray& array, bool imaginary) {
    return {array.shape, false, [=](const Index& i) { return imaginary ? array.at(i).imag() : array.at(i).real(); }};
}

/// The same values with their axes in another order. An axis number past the last stands for an axis of size 1.
TestArray reordered(const TestArray& array, const Index& order) {
    TestArray result{{}, array.isComplex, [=](const Index& i) {
                         Index own(std::ranges::max(order) + 1);
                         for (std::size_t axis = 0; axis < order.size(); ++axis) {
                             own[order[axis]] = i[axis];
                         }
                         return array.at(own);
                     }};
    for (const std::size_t axis : order) {
        result.shape.push_back(axis < array.shape.size() ? array.shape[axis] : 1);
    }
    return result;
}

void addRieslingInfo(const std::string& path) {
    using hdf5::Handle;
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
    const std::array<float, 16> info{3, 4, 5, 10, 20, 30, 0, 1, 0, 0, 0, 1, 1, 0, 0, 1};
    const Handle type(H5Tcreate(H5T_COMPOUND, sizeof info));
    const std::array<hsize_t, 3> sizes{3, 3, 1};
    H5Tinsert(type, "voxel_size", 0, Handle(H5Tarray_create2(H5T_NATIVE_FLOAT, 1, sizes.data())));
    H5Tinsert(type, "origin", 12, Handle(H5Tarray_create2(H5T_NATIVE_FLOAT, 1, sizes.data())));
    H5Tinsert(type, "direction", 24, Handle(H5Tarray_create2(H5T_NATIVE_FLOAT, 2, sizes.data())));
    H5Tinsert(type, "tr", 60, H5T_NATIVE_FLOAT);
    const Handle dataset(H5Dcreate2(file, "info", type, Handle(H5Screate_simple(1, &sizes[2], nullptr)), H5P_DEFAULT,
                                    H5P_DEFAULT, H5P_DEFAULT));
    H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, info.data());
    const Handle matrix(H5Acreate_by_name(file, "trajectory", "matrix", H5T_NATIVE_INT,
                                          Handle(H5Screate_simple(1, sizes.data(), nullptr)), H5P_DEFAULT, H5P_DEFAULT,
                                          H5P_DEFAULT));
    H5Awrite(matrix, H5T_NATIVE_INT, std::array{64, 64, 2}.data());
}

} // namespace

class ContainersTest : public QObject {
    Q_OBJECT

    const Acquired scan_ = standardScan(3);
    const Array<Complex> expected_ = run(scan_.scan()).image.values;
    const TestArray data_{
        {3, 101, 128}, true, [this](const Index& i) { return scan_.samples[(i[0] * 101 + i[1]) * 128 + i[2]]; }};
    /// In cycles per field of view.
    const TestArray trajectory_{
        {101, 128, 2}, false, [this](const Index& i) { return scan_.points[i[0] * 128 + i[1]][i[2]] * 32 / pi; }};
    Scratch scratch_;
    /// No name here tells a format.
    const std::string path_ = scratch_.path("scan.bin");
    const std::string side_ = scratch_.path("side.bin");

    /// 1 if there are other warnings than those expected.
    double error(const std::string& input, const std::string& settings = {}, const QString& warnings = {}) {
        const Result result = run(input, options("matrix=64x64 " + settings));
        return warningsOf(result.report.findings) == warnings ? relativeError(result.image.values, expected_) : 1;
    }

    [[nodiscard]] std::string npyBytes(const TestArray& array, const std::string& descr,
                                       bool fortranOrder = false) const {
        writeNpyArray(side_, array, descr, fortranOrder);
        return readFile(side_);
    }

    /// `row` has X and Y where the numbers go.
    void writeTable(const QString& title, const QString& row, bool decimalCommas) {
        QString table = title;
        for (const Point& k : scan_.points) {
            const auto number = [&](double value) {
                return QString::number(value, 'g', 9).replace('.', decimalCommas ? ',' : '.');
            };
            table += QString(row).replace("X", number(k[0])).replace("Y", number(k[1]));
        }
        writeFile(side_, table.toStdString());
    }

private slots:
    void npzOpensStoredOrCompressed() {
        for (const bool compressed : {false, true}) {
            writeZip(path_,
                     {{"ksp.npy", npyBytes(data_, ">c16", true)},
                      {"notes.txt", "text"},
                      {"coord.npy", npyBytes(trajectory_, "<f4")},
                      {"names.npy", npyHeader("'|O'", "(2,)") + "pickled"}},
                     compressed);
            VERIFY_BELOW(error(path_), 1e-5);
            VERIFY_BELOW(error(path_ + ":ksp", "traj=" + path_ + ":coord"), 1e-5);
            const std::string whole = readFile(path_);
            writeFile(path_, std::string(whole).replace(5000, 4, "oops"));
            VERIFY_CONTAINS(refusalOf([&] { error(path_); }), "'ksp.npy' in the NPZ archive cannot be read");
            writeFile(path_, whole.substr(0, whole.size() / 2));
            VERIFY_CONTAINS(refusalOf([&] { error(path_); }), "truncated");
        }
    }

    void plainHdf5OpensWithAnyMemberNamesAndByteOrder() {
        for (const auto& members : {std::pair("r", "i"), {"real", "imag"}, {"Re", "Im"}}) {
            writeHdf5Arrays(
                path_, {{"raw/kspace", reordered(data_, {2, 0, 1})}, {"raw/deep/k", reordered(trajectory_, {2, 1, 0})}},
                members, members.first[0] == 'R');
            VERIFY_BELOW(error(path_), 1e-5);
        }
        VERIFY_BELOW(error(path_ + ":/raw/kspace"), 1e-5);
        VERIFY_CONTAINS(refusalOf([&] { error(path_ + ":raw/absent"); }), "raw/kspace");
        writeHdf5Arrays(path_, {{"a", data_}, {"b", data_}, {"k", trajectory_}});
        VERIFY_CONTAINS(refusalOf([&] { error(path_); }), "more than one reading fits");
    }

    void theChallengeLayoutOpens() {
        const TestArray three{{101, 128, 3}, false, trajectory_.at};
        writeHdf5Arrays(path_,
                        {{"rawdata", reordered(data_, {3, 2, 1, 0})}, {"trajectory", reordered(three, {2, 1, 0})}});
        VERIFY_BELOW(error(path_), 1e-5);
    }

    void rieslingsLayoutGivesSlicesFramesAndGeometry() {
        const TestArray volumes{{4, 2, 101, 128, 3}, true, [&](const Index& i) {
                                    return data_.at({i[4], i[2], i[3]}) * static_cast<double>(1 + i[1] + 2 * i[0]);
                                }};
        writeHdf5Arrays(path_, {{"data", volumes}, {"trajectory", trajectory_}});
        QCOMPARE(describe(run(path_).image.matrix), "64x64");
        addRieslingInfo(path_);
        const Result result = run(path_);
        QCOMPARE(warningsOf(result.report.findings), "");
        QCOMPARE(text("{}{}{}", result.image.axes.sizeOf(AxisKind::Slice), result.image.axes.sizeOf(AxisKind::Echo),
                      result.image.axes.sizeOf(AxisKind::Frame)),
                 "214");
        VERIFY_BELOW(relativeError(result.image.volume(0), expected_), 1e-5);
        VERIFY_BELOW(std::abs(result.image.volume(5)[2080] / expected_[2080] - 6.0F), 1e-4);
        const Affine affine = result.image.geometry.affine(result.image.matrix).value_or(Affine{});
        QCOMPARE(affine.origin, (Point{10, 20, 30}));
        QCOMPARE(affine.steps, (Directions{{{0, 3, 0}, {0, 0, 4}, {5, 0, 0}}}));
    }

    void partsMayLieAlongAnyAxis() {
        writeNpyArray(side_, trajectory_, "<f8", false);
        const TestArray parts{{3, 101, 128, 2}, false, [&](const Index& i) { return partOf(data_, i[3] == 1).at(i); }};
        for (const Index& order : {Index{0, 1, 2, 3}, {3, 0, 1, 2}, {0, 3, 2, 1}}) {
            for (const bool fortranOrder : {false, true}) {
                writeNpyArray(path_, reordered(parts, order), ">f4", fortranOrder);
                VERIFY_BELOW(error(path_, "traj=" + side_), 1e-5);
            }
        }
        writeNpyArray(path_, {{2, 101, 128, 2}, false, parts.at}, "<f4", false);
        VERIFY_CONTAINS(refusalOf([&] { error(path_, "traj=" + side_); }), "call that one 'complex'");
        const Array<Complex> twoCoils =
            run(path_, options("matrix=64x64 axes=coil,readout,sample,complex traj=" + side_)).image.values;
        writeNpyArray(path_, {{2, 101, 128}, true, data_.at}, "<c8", false);
        QVERIFY(sameBits(twoCoils, run(path_, options("matrix=64x64 traj=" + side_)).image.values));
    }

    void partsAndComponentsMayBeArraysOrFieldsOfTheirOwn() {
        const auto component = [&](std::size_t axis) {
            return TestArray{
                {101, 128}, false, [this, axis](const Index& i) { return trajectory_.at({i[0], i[1], axis}); }};
        };
        for (const auto& [real, imaginary] :
             {std::pair("data_real", "data_imag"), {"ReData", "ImData"}, {"re", "im"}}) {
            const std::vector<std::pair<std::string, TestArray>> arrays{{imaginary, partOf(data_, true)},
                                                                        {"ky", component(1)},
                                                                        {real, partOf(data_, false)},
                                                                        {"kx", component(0)}};
            writeMatArrays(path_, arrays, false);
            VERIFY_BELOW(error(path_), 1e-5);
            writeHdf5Arrays(path_, arrays);
            VERIFY_BELOW(error(path_, "traj=" + path_ + ":kx+ky"), 1e-5);
        }
        const std::string plain = npyBytes(data_, "<c8");
        writeFile(path_, npyHeader("[('real', '<f4'), ('imag', '<f4')]", "(3, 101, 128)") +
                             plain.substr(plain.find('\n') + 1));
        writeNpyArray(side_, trajectory_, "<f8", false);
        VERIFY_BELOW(error(path_, "traj=" + side_), 1e-5);
    }

    void textIsReadAsPeopleWriteIt_data() {
        QTest::addColumn<QString>("title");
        QTest::addColumn<QString>("row");
        QTest::addColumn<bool>("decimalCommas");
        QTest::newRow("CSV") << "" << "X,Y\n" << false;
        QTest::newRow("CSV with a title, spaces and CRLF") << "\uFEFFkx, ky\r\n" << "X, Y\r\n" << false;
        QTest::newRow("spaces and comments") << "# 101 spokes\n\n% more\n" << "  X   Y \n" << false;
        QTest::newRow("tabs, decimal commas and CR") << "k 1\tk 2\r" << "X\tY\r" << true;
        QTest::newRow("spaces and decimal commas") << "" << "X Y\n" << true;
        QTest::newRow("semicolons") << "kx [1/m];ky [1/m];\n" << "X;Y;\n" << true;
        QTest::newRow("quoted decimal commas") << "\"kx\",\"ky\"\n" << "\"X\",\"Y\"\n" << true;
        QTest::newRow("named columns in another order") << ",time (ms),k_y,k_x\n" << "1,0.5,Y,X\n" << false;
        QTest::newRow("a row of units, a rule and a column of words") << "kx,ky,note\n1/m,1/m,\n--,--,--\n"
                                                                      << "X,Y,good\n,,\n"
                                                                      << false;
    }

    void textIsReadAsPeopleWriteIt() {
        const QFETCH(QString, title);
        const QFETCH(QString, row);
        const QFETCH(bool, decimalCommas);
        writeNpyArray(path_, data_, "<c8", false);
        writeTable(title, row, decimalCommas);
        VERIFY_BELOW(error(path_, "axes=coil,readout,sample traj=" + side_), 1e-5);
    }

    void badTextIsRefusedWithItsLine() {
        for (const auto& [contents, cause] : {std::pair("kx ky\n1 2\n3 4 5\n", "line 3: has 3 values"),
                                              {"1,2\r\n\r\n3,x4\r\n", "line 3: 'x4' is not a number"},
                                              {"1;2\n;2\n", "line 2: '' is not a number"},
                                              {"1 x\n2 3\n", "line 1: 'x' is not a number"},
                                              {"kx,ky\nN/A,2\n", "line 2: 'N/A' is not a number"},
                                              {"# 1\n", "without a table"}}) {
            writeFile(side_, contents);
            VERIFY_CONTAINS(refusalOf([&] { openArrays(ArrayName(side_)); }), cause);
        }
    }

    void aTrajectoryMayCoverAllReadoutsOrTheSelected() {
        writeNpyArray(
            path_,
            {{3, 205, 128},
             true,
             [&](const Index& i) { return i[1] % 2 == 1 && i[1] < 202 ? data_.at({i[0], i[1] / 2, i[2]}) : 9; }},
            "<c8", true);
        writeNpyArray(side_, trajectory_, "<f8", false);
        VERIFY_BELOW(error(path_, "readouts=1:202:2 traj=" + side_), 1e-5);
        writeNpyArray(
            side_, {{205, 128, 2}, false, [&](const Index& i) { return trajectory_.at({i[0] / 2 % 101, i[1], i[2]}); }},
            "<f8", false);
        VERIFY_BELOW(error(path_, "readouts=1::2 exclude-readouts=203 traj=" + side_), 1e-5);
        VERIFY_CONTAINS(refusalOf([&] { error(path_, "exclude-readouts=205 traj=" + side_); }), "the file has 205");
    }

    void whatIsBeyondALimitIsRefusedBeforeItIsAllocated() {
        const auto refused = [&](const std::string& settings) {
            const std::size_t before = bytesInUse();
            resetPeakBytes();
            const QString message = refusalOf([&] { run(path_, options(settings)); });
            return peakBytes() - before < 4'000'000 ? message : "too much memory";
        };
        // Sparse files, which take no room on the disk.
        const auto claim = [&](const char* shape, std::size_t values) {
            writeFile(path_, npyHeader("'<c8'", shape));
            std::filesystem::resize_file(path_, std::filesystem::file_size(path_) + 8 * values);
        };
        claim("(5000, 8, 8)", 320'000);
        VERIFY_CONTAINS(refused("traj=radial"), "has 5000 coils, and the limit is 4096");
        claim("(65536, 65536)", std::size_t{1} << 32);
        VERIFY_CONTAINS(refused("traj=radial"), "has 4294967296 samples in each coil");
        writeFile(path_, std::string("\x93NUMPY\2\0\xff\xff\xff\x7f", 12));
        VERIFY_CONTAINS(refused(""), "bytes of header");
        writeFile(path_, std::string("\xff\xff\xff\x7f\1\0\0\0Config\0", 15));
        VERIFY_CONTAINS(refused(""), "bytes of header");
        writeZip(path_,
                 {{"data.npy", npyHeader("'<c8'", "(64, 1024, 1024)")},
                  {"k.npy", npyHeader("'<f4'", "(64, 1024, 1024, 2)")}},
                 true);
        VERIFY_CONTAINS(refused(""), "would unpack to 512 MiB");
        std::filesystem::remove(path_);
        writeRecords(path_, std::string(std::size_t{65} << 20, ' '), {recordsOf(scan_).front()});
        VERIFY_CONTAINS(refused(""), "bytes of header");
    }
};

QTEST_APPLESS_MAIN(ContainersTest)
#include "containers_test.moc"
