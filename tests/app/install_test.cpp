#include "tests/app/program.hpp"
#include "tests/support/tools.hpp"

using namespace volute::test;

#define VERIFY_RUNS(...)                                                                                               \
    if (const QString said = outputOf(__VA_ARGS__); said.startsWith("FAILED")) {                                       \
        QFAIL(qPrintable(said));                                                                                       \
    }

class InstallTest : public QObject, Program {
    Q_OBJECT

    [[nodiscard]] std::string installed(const std::string& name) const { return scratch_->path("moved/" + name); }

    [[nodiscard]] QString completionsOf(const std::string& line) const {
        return outputOf("bash", {"-c", R"(source "$0"; COMP_WORDS=(volute $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                                 _volute volute "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}")",
                                 installed("share/bash-completion/completions/volute"), line})
            .trimmed();
    }

private slots:
    void initTestCase() {
        scratch_ = std::make_unique<Scratch>();
        qputenv("VOLUTE_CUDA_MODULE", "absent.so");
        module_ = "absent.so";
        VERIFY_RUNS("cmake", {"--install", QCoreApplication::applicationDirPath().toStdString() + "/..", "--prefix",
                              scratch_->path("prefix")});
        QVERIFY(QFile::rename(scratch_->path("prefix").c_str(), scratch_->path("moved").c_str()));
        QCOMPARE(volute("simulate -o scan.h5 --matrix 32x32 --coils 2"), 0);
        QCOMPARE(volute("recon scan.h5 -o built.nii --method wavelet"), 0);
    }

    void theProgramRunsFromAnyPrefixWithoutTheBuild() {
        const std::string program = installed("bin/volute");
        VERIFY_RUNS(program.c_str(),
                    {"recon", scratch_->path("scan.h5"), "-o", scratch_->path("own.nii"), "--method", "wavelet"});
        QVERIFY(contents("own.nii") == contents("built.nii"));
        VERIFY_CONTAINS(outputOf("ldd", {program}), QRegularExpression("libvolute-base.so => .*/moved/"));
        QVERIFY(readFile(installed("share/volute/unet.onnx")) == readFile(sourcePath("resources/model/unet.onnx")));
    }

    void theExampleBuildsAgainstThePackage() {
        VERIFY_RUNS("cmake",
                    {"-S", sourcePath("docs/example"), "-B", scratch_->path("example"), "-G", "Ninja",
                     "-DCMAKE_PREFIX_PATH=" + installed(""), std::string("-DCMAKE_CXX_FLAGS=") + VOLUTE_EXAMPLE_FLAGS,
                     std::string("-DCMAKE_CXX_COMPILER=") + VOLUTE_COMPILER});
        VERIFY_RUNS("cmake", {"--build", scratch_->path("example")});
        QCOMPARE(
            outputOf(scratch_->path("example/example").c_str(), {scratch_->path("scan.h5"), scratch_->path("api.nii")}),
            "32 x 32 voxels\n");
        QVERIFY(contents("api.nii") == contents("built.nii"));
    }

    void completionOffersCommandsFlagsAndValues() {
        QCOMPARE(completionsOf("re"), "recon replay");
        QCOMPARE(completionsOf("recon scan.h5 --me"), "--method --memory --merge");
        QCOMPARE(completionsOf("batch --method t"), "tv temporal-tv");
        QCOMPARE(completionsOf("bench nufft --ru"), "--runs");
        QCOMPARE(completionsOf("recon -o i"), "");
    }

    void theManualPageHasNoWarnings() {
        REQUIRE_TOOL("man");
        const QString page = outputOf("man", {"--warnings", "-E", "UTF-8", "-l", installed("share/man/man1/volute.1")});
        QVERIFY2(page.startsWith("VOLUTE(1)") && !page.contains("troff:"), qPrintable(page));
        VERIFY_CONTAINS(page, "--readouts-per-frame COUNT");
    }

    void theDesktopEntryIsValid() {
        REQUIRE_TOOL("desktop-file-validate");
        QCOMPARE(outputOf("desktop-file-validate", {sourcePath("resources/volute.desktop")}), "");
    }

    void theReferenceIsCurrent() {
        QCOMPARE(volute("manual markdown"), 0);
        QVERIFY2(output_.toStdString() == readFile(installed("share/doc/volute/docs/reference.md")),
                 "run: scripts/run manual markdown > docs/reference.md");
    }
};

QTEST_GUILESS_MAIN(InstallTest)
#include "install_test.moc"
