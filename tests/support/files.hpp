#pragma once

#include "core/base/types.hpp"

#include <QTemporaryDir>

#include <functional>
#include <vector>

// Writers that share no code with the readers under test.
namespace volute::test {

class Scratch {
public:
    [[nodiscard]] std::string path(const std::string& name) const {
        return folder_.filePath(QString::fromStdString(name)).toStdString();
    }
    [[nodiscard]] QString folder() const { return folder_.path(); }
    /// Hidden files too, sorted and separated by spaces.
    [[nodiscard]] QString listing() const;

private:
    QTemporaryDir folder_;
};

std::string readFile(const std::string& path);
void writeFile(const std::string& path, const std::string& contents);

/// An array given by its value at each index.
struct TestArray {
    using Index = std::vector<std::size_t>;

    Index shape;
    bool isComplex = true;
    std::function<std::complex<double>(const Index&)> at;
};

/// `descr` is NumPy's: "<c8", ">f8" and so on.
void writeNpyArray(const std::string& path, const TestArray& array, const std::string& descr, bool fortranOrder);
/// From the Python literals of its type and shape, in C order.
std::string npyHeader(const std::string& descr, const std::string& shape);
void writeZip(const std::string& path, const std::vector<std::pair<std::string, std::string>>& members,
              bool compressed);
/// As doubles; complex values are compounds with these members.
void writeHdf5Arrays(const std::string& path, const std::vector<std::pair<std::string, TestArray>>& arrays,
                     const std::pair<const char*, const char*>& members = {"r", "i"}, bool bigEndian = false);
void writeCflArray(const std::string& stem, const TestArray& array);
/// Through matio, compressed. With a struct's name, the arrays become its fields.
void writeMatArrays(const std::string& path, const std::vector<std::pair<std::string, TestArray>>& arrays,
                    bool version73, const std::string& structName = {});

std::string sourcePath(const std::string& relative);
/// The folder of public scans, with a trailing slash; empty if it is absent.
std::string publicDataFolder();

} // namespace volute::test
