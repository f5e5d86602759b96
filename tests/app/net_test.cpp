#include "core/selftest/exact_sum.hpp"
#include "tests/app/program.hpp"
#include "tests/support/networks.hpp"

using namespace volute;
using namespace volute::test;

class NetTest : public QObject, Program {
    Q_OBJECT

    void write(const std::string& name, const TestArray::Index& shape, const std::vector<double>& values) const {
        writeNpyArray(scratch_->path(name),
                      {shape, false, [&](const auto& i) { return values[i[0] * shape[1] + i[1]]; }}, "<f8", true);
    }

private slots:
    void init() {
        scratch_ = std::make_unique<Scratch>();
        writeFile(scratch_->path("m.onnx"),
                  onnxBytes("g (float[1,1,H,W] x) => (float[1,1,H,W] y) <float[1,1,1,3] w = {1, 10, 100}> { sum = "
                            "Conv<pads = [0, 1, 0, 1]>(x, w) y = Relu(sum) }"));
    }

    void aUNetGivesWhatPyTorchDoes() {
        const QString stem = QString::fromStdString(sourcePath("tests/core/network/unet3d"));
        QCOMPARE(volute(QString(R"(net "%1.onnx" "%1.npz:input" --mask "%1.npz:mask" -o out.npy)").arg(stem)), 0);
        QCOMPARE(volute(QString(R"(compare "%1.npz:masked" out.npy --json)").arg(stem)), 0);
        VERIFY_BELOW(QJsonDocument::fromJson(output_.toUtf8())["nrmse"].toDouble(1), 1e-5);
    }

    void aGridKeepsItsLayoutAndEveryLayer() {
        write("in.npy", {2, 3}, {1, 2, 3, -1, 0, 0});
        QCOMPARE(volute("net m.onnx in.npy -o out.npy --dump-layers layers"), 0);
        VERIFY_CONTAINS(QString::fromLatin1(contents("out.npy")), "'<f4', 'fortran_order': False, 'shape': (2, 3)");
        QVERIFY(npy("out.npy") == Array<Complex>({210, 321, 32, 0, 0, 0}));
        QVERIFY(npy("layers/000-sum.npy") == Array<Complex>({210, 321, 32, -10, -1, 0}) &&
                npy("layers/001-y.npy") == npy("out.npy"));
        QCOMPARE(volute("net m.onnx in.npy -o out.npy"), 2);
        QCOMPARE(volute("net m.onnx in.npy -o in.npy --force"), 2);
    }

    void pointsAreAveragedAndSorted() {
        write("points.npy", {3, 2}, {0, 1, 0.1, -0.5, 0.2, 1.5});
        write("in.npy", {3, 1}, {2, 5, 4});
        QCOMPARE(volute("net m.onnx in.npy --points points.npy --cell 2 -o out.npy"), 0);
        QVERIFY(npy("out-sites.npy") == Array<Complex>({0, -1, 0, 0}) && npy("out.npy") == Array<Complex>({350, 35}));
        write("points.npy", {0, 2}, {});
        write("in.npy", {0, 1}, {});
        QCOMPARE(volute("net m.onnx in.npy --points points.npy -o none.npy"), 0);
        VERIFY_CONTAINS(QString::fromLatin1(contents("none-sites.npy")), "(0, 2)");
    }

    void aComplexImageGetsTheModelsTransforms() {
        writeNpyArray(scratch_->path("in.npy"),
                      {{2, 2}, true, [](const auto& i) { return std::complex<double>(0, i[0] == 0 ? 4 : 0); }}, "<c8",
                      false);
        QCOMPARE(volute("net m.onnx in.npy -o out.npy"), 0);
        VERIFY_BELOW(selftest::relativeError(npy("out.npy"), Array<Complex>({{0, 440}, 0, {0, 44}, 0})), 1e-6);
    }

    void badInputLeavesNothing() {
        write("in.npy", {1, 2}, {1, 3e38});
        QCOMPARE(volute("net m.onnx in.npy -o out.npy"), 1);
        VERIFY_CONTAINS(errors_, "in the features of Conv 'sum'");
        QCOMPARE(volute("net shipped in.npy -o out.npy"), 2);
        VERIFY_CONTAINS(errors_, "takes 16 channels in 2D");
        QCOMPARE(volute("net in.npy in.npy -o out.npy"), 2);
        VERIFY_CONTAINS(errors_, "in.npy: is not an ONNX model");
        QCOMPARE(volute("net m.onnx in.npy -o out.npy --memory 1M"), 2);
        QCOMPARE(scratch_->listing(), "in.npy m.onnx");
    }
};

QTEST_GUILESS_MAIN(NetTest)
#include "net_test.moc"
