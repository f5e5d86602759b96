#include "tests/support/files.hpp"

#include <QDirIterator>
#include <QTest>

using namespace volute::test;

namespace {

/// The folders of the table in docs/architecture.md, in its order.
QStringList folders() {
    const QString manual = QString::fromStdString(readFile(sourcePath("docs/architecture.md")));
    QStringList found;
    for (const auto& row : QRegularExpression(R"(\n\| `(core/\w+|gpu|ui|app)` \|)").globalMatch(manual)) {
        found << row.captured(1) + "/";
    }
    return found;
}

bool mayInclude(const QStringList& order, const QString& file, const QString& header) {
    const auto placeOf = [&](const QString& path) {
        return std::ranges::find_if(order, [&](const QString& folder) { return path.startsWith(folder); });
    };
    static const std::vector<std::pair<QRegularExpression, QRegularExpression>> onlyFrom{
        {QRegularExpression("^(hdf5|H5|matio|dcmtk|nifti|onnx|ismrmrd|zip|png)"), QRegularExpression("^core/io/")},
        {QRegularExpression("^Q"), QRegularExpression("^(ui/|app/gui_main)")},
        {QRegularExpression("^vtk"), QRegularExpression("^ui/")},
        {QRegularExpression("^(gpu/|cuda|cufft)"), QRegularExpression("^gpu/")},
        {QRegularExpression("^(hwy|fftw)"), QRegularExpression("^core/compute/cpu/")},
        {QRegularExpression("^core/(?!base|compute)"), QRegularExpression("^(?!gpu/)")},
        {QRegularExpression(R"(^tests/|\.\.)"), QRegularExpression("^$")}};
    return placeOf(file) != order.end() && (placeOf(header) == order.end() || placeOf(header) <= placeOf(file)) &&
           std::ranges::none_of(
               onlyFrom, [&](const auto& rule) { return header.contains(rule.first) && !file.contains(rule.second); });
}

} // namespace

class LayoutTest : public QObject {
    Q_OBJECT

private slots:
    void theRulesRefuseWhatTheyShould() {
        for (const auto& [file, header] : {std::pair("core/scan/a.cpp", "core/io/b.hpp"),
                                           {"gpu/a.cu", "core/nufft/b.hpp"},
                                           {"ui/a.cpp", "hdf5.h"},
                                           {"core/selftest/a.cpp", "QString"},
                                           {"core/unlisted/a.cpp", "vector"}}) {
            QVERIFY2(!mayInclude(folders(), file, header), file);
        }
    }

    void eachFolderIncludesOnlyThoseAboveIt() {
        const QStringList order = folders();
        const QDir root(sourcePath("").c_str());
        const QRegularExpression include(R"(#\s*include\s*[\x22<]([^\x22>]+))");
        std::size_t includes = 0;
        for (const char* top : {"core", "gpu", "ui", "app"}) {
            for (QDirIterator files(root.filePath(top), {"*.?pp", "*.cu*"}, QDir::Files, QDirIterator::Subdirectories);
                 files.hasNext();) {
                const QString file = root.relativeFilePath(files.next());
                const QString source = QString::fromStdString(readFile(files.filePath().toStdString()));
                for (const auto& line : include.globalMatch(source)) {
                    QVERIFY2(mayInclude(order, file, line.captured(1)), qPrintable(file + ": " + line.captured(1)));
                    ++includes;
                }
            }
        }
        QVERIFY(includes > 1000);
    }
};

QTEST_APPLESS_MAIN(LayoutTest)
#include "layout_test.moc"
