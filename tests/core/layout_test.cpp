#include "tests/support/files.hpp"

#include <QDirIterator>
#include <QTest>

using namespace volute::test;

namespace {

/// The folders of the table in docs/architecture.md, in its order. A name may end in a wildcard.
QStringList folders() {
    const QString manual = QString::fromStdString(readFile(sourcePath("docs/architecture.md")));
    QStringList found;
    for (const auto& row : QRegularExpression(R"(\n\| `((core|gpu|ui|app)[\w/*]*)` \|)").globalMatch(manual)) {
        found << row.captured(1);
    }
    return found;
}

QString folderOf(const QString& path) { return path.section('/', 0, -2); }

/// -1 if the table does not list it.
qsizetype rowOf(const QStringList& order, const QString& folder) {
    return std::max(order.indexOf(folder), order.indexOf(folderOf(folder) + "/*"));
}

bool mayInclude(const QStringList& order, const QString& file, const QString& header) {
    static const std::vector<std::pair<QRegularExpression, QRegularExpression>> onlyFrom{
        {QRegularExpression("^(hdf5|H5)"), QRegularExpression("^core/(io|bundle)/")},
        {QRegularExpression("^(matio|dcmtk|nifti|onnx|ismrmrd|zip|png)"), QRegularExpression("^core/io/")},
        {QRegularExpression("^Q"), QRegularExpression("^(ui/|app/gui_main)")},
        {QRegularExpression("^vtk"), QRegularExpression("^ui/")},
        {QRegularExpression("^(gpu/|cuda|cufft)"), QRegularExpression("^gpu/")},
        {QRegularExpression("^hwy"), QRegularExpression("^core/compute/cpu/")},
        {QRegularExpression("^Eigen"), QRegularExpression("^core/compute/linear_algebra.cpp")},
        {QRegularExpression("^core/compute/cpu"), QRegularExpression("^(?!gpu/)")},
        {QRegularExpression(R"(^tests/|^fftw|\.\.)"), QRegularExpression("^$")}};
    const qsizetype row = rowOf(order, folderOf(file));
    const bool isAbove = rowOf(order, folderOf(header)) < row || header.startsWith(folderOf(file) + "/");
    return row >= 0 && isAbove && std::ranges::none_of(onlyFrom, [&](const auto& rule) {
               return header.contains(rule.first) && !file.contains(rule.second);
           });
}

/// The text of each of the product's source files, by its path.
std::map<QString, QString> sources() {
    const QDir root(sourcePath("").c_str());
    std::map<QString, QString> found;
    for (const char* top : {"core", "gpu", "ui", "app"}) {
        for (QDirIterator files(root.filePath(top), {"*.?pp", "*.cu*"}, QDir::Files, QDirIterator::Subdirectories);
             files.hasNext();) {
            const QString path = files.next();
            found[root.relativeFilePath(path)] = QString::fromStdString(readFile(path.toStdString()));
        }
    }
    return found;
}

} // namespace

class LayoutTest : public QObject {
    Q_OBJECT

private slots:
    void theRulesRefuseWhatTheyShould() {
        for (const auto& [file, header] : {std::pair("core/data/a.cpp", "core/io/b.hpp"),
                                           {"core/pipeline/stages/a.cpp", "core/pipeline/runner.hpp"},
                                           {"core/io/raw/twix/a.cpp", "core/io/raw/ismrmrd/b.hpp"},
                                           {"ui/model/a.cpp", "ui/image/b.hpp"},
                                           {"core/io/unlisted/a.cpp", "vector"},
                                           {"gpu/a.cu", "core/nufft/b.hpp"},
                                           {"ui/a.cpp", "hdf5.h"},
                                           {"core/selftest/a.cpp", "QString"},
                                           {"core/unlisted/a.cpp", "vector"}}) {
            QVERIFY2(!mayInclude(folders(), file, header), file);
        }
    }

    void eachFolderIncludesOnlyThoseAboveIt() {
        const QStringList order = folders();
        const QRegularExpression include(R"(#\s*include\s*[\x22<]([^\x22>]+))");
        std::size_t includes = 0;
        for (const auto& [file, source] : sources()) {
            for (const auto& line : include.globalMatch(source)) {
                QVERIFY2(mayInclude(order, file, line.captured(1)), qPrintable(file + ": " + line.captured(1)));
                ++includes;
            }
        }
        QVERIFY(includes > 1000);
    }

    void eachListedFolderExists() {
        for (QString folder : folders()) {
            QVERIFY2(QDir(sourcePath(folder.remove('*').toStdString()).c_str()).exists(), qPrintable(folder));
        }
    }

    void noFolderAboveTheRecipeSpellsAFlag() {
        const QStringList order = folders();
        const QRegularExpression flag(R"(\x22[^\x22\n]*(?<![\w-])--[a-z]+[^\x22\n]*\x22)");
        QVERIFY(QString(R"(remedy("Use --traj-units."))").contains(flag));
        for (const auto& [file, source] : sources()) {
            QVERIFY2(rowOf(order, folderOf(file)) >= order.indexOf("core/recipe") || !source.contains(flag),
                     qPrintable(file + ": " + flag.match(source).captured()));
        }
    }
};

QTEST_APPLESS_MAIN(LayoutTest)
#include "layout_test.moc"
