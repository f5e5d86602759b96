#include "tests/support/files.hpp"

#include "core/base/text.hpp"
#include "core/io/hdf5/hdf5.hpp"

#include <QDir>
#include <matio.h>
#include <zip.h>

#include <fstream>
#include <numeric>

namespace volute::test {
namespace {

std::vector<std::complex<double>> flatten(const TestArray& array, bool firstAxisFastest) {
    const std::size_t rank = array.shape.size();
    std::vector<std::complex<double>> values(
        std::reduce(array.shape.begin(), array.shape.end(), std::size_t{1}, std::multiplies{}));
    TestArray::Index index(rank);
    for (std::size_t flat = 0; flat < values.size(); ++flat) {
        for (std::size_t step = 0, rest = flat; step < rank; ++step) {
            const std::size_t axis = firstAxisFastest ? step : rank - 1 - step;
            index[axis] = rest % array.shape[axis];
            rest /= array.shape[axis];
        }
        values[flat] = array.at(index);
    }
    return values;
}

std::string encode(const TestArray& array, const std::string& descr, bool firstAxisFastest) {
    std::string bytes;
    const auto append = [&](auto number) {
        std::string own(reinterpret_cast<const char*>(&number), sizeof number);
        bytes += descr[0] == '>' ? std::string(own.rbegin(), own.rend()) : own;
    };
    const bool single = descr.ends_with("c8") || descr.ends_with("f4");
    for (const std::complex<double> value : flatten(array, firstAxisFastest)) {
        for (std::size_t part = 0; part < (descr[1] == 'c' ? 2U : 1U); ++part) {
            const double number = part == 0 ? value.real() : value.imag();
            if (descr.ends_with("i2")) {
                append(static_cast<std::int16_t>(number));
            } else {
                single ? append(static_cast<float>(number)) : append(number);
            }
        }
    }
    return bytes;
}

matvar_t* makeVariable(const std::string& name, TestArray array) {
    std::vector<double> real;
    std::vector<double> imaginary;
    for (const std::complex<double> value : flatten(array, true)) {
        real.push_back(value.real());
        imaginary.push_back(value.imag());
    }
    mat_complex_split_t parts{real.data(), imaginary.data()};
    return Mat_VarCreate(name.c_str(), MAT_C_DOUBLE, MAT_T_DOUBLE, static_cast<int>(array.shape.size()),
                         array.shape.data(), array.isComplex ? static_cast<void*>(&parts) : real.data(),
                         array.isComplex ? MAT_F_COMPLEX : 0);
}

} // namespace

QString Scratch::listing() const {
    return QDir(folder()).entryList(QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot, QDir::Name).join(' ');
}

std::string readFile(const std::string& path) {
    QFile file(QString::fromStdString(path));
    return file.open(QFile::ReadOnly) ? file.readAll().toStdString() : std::string();
}

void writeFile(const std::string& path, const std::string& contents) {
    std::ofstream(path, std::ios::binary) << contents;
}

void writeNpyArray(const std::string& path, const TestArray& array, const std::string& descr, bool fortranOrder) {
    std::string header = text("{{'descr': '{}', 'fortran_order': {}, 'shape': ({},), }}", descr,
                              fortranOrder ? "True" : "False", join(array.shape, ", "));
    header.resize(117, ' ');
    writeFile(path, std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header + "\n" + encode(array, descr, fortranOrder));
}

std::string npyHeader(const std::string& descr, const std::string& shape) {
    const std::string dictionary = text("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}\n", descr, shape);
    return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary;
}

void writeZip(const std::string& path, const std::vector<std::pair<std::string, std::string>>& members,
              bool compressed) {
    QFile::remove(QString::fromStdString(path));
    zip_t* archive = zip_open(path.c_str(), ZIP_CREATE, nullptr);
    for (const auto& [name, bytes] : members) {
        const zip_int64_t index =
            zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
        zip_set_file_compression(archive, static_cast<zip_uint64_t>(index), compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                 0);
    }
    zip_close(archive);
}

void writeHdf5Arrays(const std::string& path, const std::vector<std::pair<std::string, TestArray>>& arrays,
                     const std::pair<const char*, const char*>& members, bool bigEndian) {
    using hdf5::Handle;
    const Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    const Handle links(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(links, 1);
    const hid_t number = bigEndian ? H5T_IEEE_F64BE : H5T_IEEE_F64LE;
    const Handle pair(H5Tcreate(H5T_COMPOUND, 16));
    H5Tinsert(pair, members.first, 0, number);
    H5Tinsert(pair, members.second, 8, number);
    for (const auto& [name, array] : arrays) {
        const std::vector<hsize_t> shape(array.shape.begin(), array.shape.end());
        const hid_t type = array.isComplex ? hid_t{pair} : number;
        const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
        const Handle dataset(H5Dcreate2(file, name.c_str(), type, space, links, H5P_DEFAULT, H5P_DEFAULT));
        H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                 encode(array, text("{}{}", bigEndian ? ">" : "<", array.isComplex ? "c16" : "f8"), false).data());
    }
}

void writeCflArray(const std::string& stem, const TestArray& array) {
    writeFile(stem + ".hdr", "# Dimensions\n" + join(array.shape, " ") + " 1 1 \n# Command\nphantom -x 64\n");
    writeFile(stem + ".cfl", encode(array, "<c8", true));
}

void writeMatArrays(const std::string& path, const std::vector<std::pair<std::string, TestArray>>& arrays,
                    bool version73, const std::string& structName) {
    std::vector<matvar_t*> variables;
    variables.reserve(arrays.size() + 1);
    for (const auto& [name, array] : arrays) {
        variables.push_back(makeVariable(name, array));
    }
    if (!structName.empty()) {
        std::array<std::size_t, 2> scalar{1, 1};
        variables.push_back(nullptr);
        variables = {Mat_VarCreate(structName.c_str(), MAT_C_STRUCT, MAT_T_STRUCT, 2, scalar.data(),
                                   static_cast<void*>(variables.data()), 0)};
    }
    mat_t* file = Mat_CreateVer(path.c_str(), nullptr, version73 ? MAT_FT_MAT73 : MAT_FT_MAT5);
    for (matvar_t* variable : variables) {
        Mat_VarWrite(file, variable, MAT_COMPRESSION_ZLIB);
        Mat_VarFree(variable);
    }
    Mat_Close(file);
}

std::string sourcePath(const std::string& relative) { return VOLUTE_SOURCE_DIR "/" + relative; }

std::string publicDataFolder() {
    const QString folder =
        qEnvironmentVariable("VOLUTE_TEST_DATA", QString::fromStdString(sourcePath("../shared/data")));
    return QDir(folder).exists() ? folder.toStdString() + "/" : "";
}

} // namespace volute::test
