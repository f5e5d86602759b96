// ONNX's own operator tests, from Debian's libonnx-testdata, and the checks on loading.
#include "core/base/text.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/io/onnx/onnx.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/networks.hpp"

#include <QDir>
#include <QRegularExpression>
#include <onnx/onnx_pb.h>

using namespace volute;
using namespace volute::network;
using namespace volute::test;

namespace {

template <class Message> Message parsed(const QString& path) {
    Message message;
    message.ParseFromString(readFile(path.toStdString()));
    return message;
}

/// With every input but the first as a parameter, and the first output alone.
std::string asModel(const QString& folder) {
    auto model = parsed<onnx::ModelProto>(folder + "/model.onnx");
    onnx::GraphProto& graph = *model.mutable_graph();
    for (int input = 1; QFile::exists(QString("%1/test_data_set_0/input_%2.pb").arg(folder).arg(input)); ++input) {
        onnx::TensorProto& parameter = *graph.add_initializer();
        parameter = parsed<onnx::TensorProto>(QString("%1/test_data_set_0/input_%2.pb").arg(folder).arg(input));
        parameter.set_name(graph.input(input).name());
    }
    graph.mutable_output()->DeleteSubrange(1, graph.output_size() - 1);
    return model.SerializeAsString();
}

Features featuresOf(const QString& path) {
    const auto tensor = parsed<onnx::TensorProto>(path);
    std::vector<std::int64_t> shape(tensor.dims().begin(), tensor.dims().end());
    shape.insert(shape.begin(), shape.size() == 1 ? 1 : 0, 1);
    shape.insert(shape.begin() + 2, 5 - shape.size(), 1);
    Features features{gridSites(static_cast<std::size_t>(shape[0]), {shape[2], shape[3], shape[4]})};
    const auto channels = static_cast<std::size_t>(shape[1]);
    const std::size_t cells = features.sites.count() / features.sites.batch;
    features.values.resize(features.sites.count() * channels);
    for (std::size_t i = 0; i < features.values.size(); ++i) {
        std::memcpy(&features.values[(i / cells / channels * cells + i % cells) * channels + i / cells % channels],
                    &tensor.raw_data().at(i * sizeof(float)), sizeof(float));
    }
    return features;
}

} // namespace

class OnnxTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Backend> backend_ = makeCpuBackend(2);

private slots:
    void eachOperatorPassesItsOwnTests_data() {
        const QString root = "/usr/share/libonnx-testdata/data/";
        if (!QDir(root).exists()) {
            QSKIP("libonnx-testdata is not installed");
        }
        const QRegularExpression supported(
            "^(Abs|Add|AveragePool|BatchNormalization|Clip|Concat|Constant|Conv|ConvTranspose|DepthToSpace|Div|Dropout|"
            "Elu|Erf|Exp|"
            "GlobalAveragePool|GlobalMaxPool|HardSigmoid|HardSwish|Identity|InstanceNormalization|LeakyRelu|Log|Max|"
            "MaxPool|Min|Mul|Neg|Pad|Pow|PRelu|"
            "Reciprocal|Relu|Resize|Selu|Sigmoid|Sign|Slice|Softplus|SpaceToDepth|Sqrt|Sub|Tanh|Upsample)$");
        // docs/models.md lists these variants.
        const QRegularExpression refused(
            "(?<!float32_)int[0-9]|float32_uint|float(16|64)|pow_types_float$|(edge|reflect)_pad|Softsign|start_out_of_"
            "bounds|cubic|tf_crop|identity_(opt|sequence)|training_dropout|^test_constant$|constant_pad|"
            "ConstantPad|"
            "MaxPool2d_stride_padding_dilation|concat_[23]d_axis_0|3d_axis_2|3d_axis_negative_[13]|2d_axis_negative_2|"
            "^test_slice$|slice_neg_steps|mish_expanded|wrap_pad|antialias|half_pixel_symmetric|not_(larger|smaller)|"
            "resize.*_axes_");
        // Where ONNX's expected values are not PyTorch's: they scale by a length that is not whole, or count what a
        // window has beyond the padding.
        const QStringList disputed{"test_resize_downsample_scales_linear_align_corners",
                                   "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"};
        QTest::addColumn<QString>("folder");
        QTest::addColumn<bool>("isRefused");
        for (const char* suite : {"node", "pytorch-converted"}) {
            for (const QFileInfo& folder : QDir(root + suite).entryInfoList({"test_*"})) {
                const auto model = parsed<onnx::ModelProto>(folder.filePath() + "/model.onnx");
                if (!disputed.contains(folder.fileName()) &&
                    std::ranges::all_of(model.graph().node(), [&](const auto& node) {
                        return supported.match(node.op_type().c_str()).hasMatch();
                    })) {
                    QTest::newRow(qPrintable(folder.fileName()))
                        << folder.filePath() << refused.match(folder.fileName()).hasMatch();
                }
            }
        }
    }

    void eachOperatorPassesItsOwnTests() {
        const QFETCH(QString, folder);
        const QFETCH(bool, isRefused);
        Features actual;
        const QString refusal = refusalOf([&] {
            const Model model = parseOnnx(asModel(folder), "model");
            actual = runNetwork(*backend_, model, featuresOf(folder + "/test_data_set_0/input_0.pb"));
        });
        QVERIFY2(refusal.isEmpty() != isRefused, qPrintable(refusal));
        if (!isRefused) {
            const Features expected = featuresOf(folder + "/test_data_set_0/output_0.pb");
            QVERIFY(actual.sites == expected.sites && actual.values.size() == expected.values.size());
            for (std::size_t i = 0; i < actual.values.size(); ++i) {
                VERIFY_BELOW(std::abs(actual.values[i] - expected.values[i]),
                             1e-5 * (1 + std::abs(expected.values[i])));
            }
        }
    }

    void aBadModelIsRefusedByItsNode_data() {
        QTest::addColumn<QString>("parameters");
        QTest::addColumn<QString>("nodes");
        QTest::addColumn<QString>("message");
        const QString norm = "float[2] s = {1, 1}, float[2] b = {0, 0}";
        QTest::newRow("operator") << norm << "y = Cos(x)" << "Cos 'y' is not a supported operator";
        QTest::newRow("attribute") << norm << "y = Relu<limit = 6>(x)" << "Relu 'y' has the attribute limit";
        QTest::newRow("channels") << "float[1,3,1,1] w = {1, 2, 3}" << "y = Conv(x, w)"
                                  << "Conv 'y' has weights of 1x3x1x1, which do not fit";
        QTest::newRow("bias") << "float[1,2,1,1] w = {1, 2}, " + norm << "y = Conv(x, w, b)"
                              << "has 2 values in its bias for 1 channel";
        QTest::newRow("weight") << "double[1,2,1,1] w = {1, 1e39}" << "y = Conv(x, w)"
                                << "Conv 'y' has a value that is not finite in its weights, at index 1";
        QTest::newRow("short") << "float[1,2,1,1] w = {1}" << "y = Conv(x, w)"
                               << "'w' has 1 value for a shape of 1x2x1x1";
        QTest::newRow("no statistics") << norm << "y = BatchNormalization(x, s, b)"
                                       << "BatchNormalization 'y' has no stored mean";
        QTest::newRow("no variance") << norm << "y = BatchNormalization(x, s, b, b, v)" << "'y' has no stored variance";
        QTest::newRow("negative variance")
            << norm + ", float[2] v = {1, -0.000001}" << "y = BatchNormalization(x, s, b, b, v)"
            << "'y' has a variance of -1e-06 in channel 1";
        QTest::newRow("no epsilon") << norm << "y = BatchNormalization<epsilon = 0.0>(x, s, b, b, b)"
                                    << "'y' has a variance of 0 in channel 0";
        QTest::newRow("reshape") << "int64[4] to = {1, 2, -1, 4}" << "y = Reshape(x, to)"
                                 << "which is no step of a group norm";
        QTest::newRow("swapped") << norm << "t = Transpose<perm = [0, 1, 3, 2]>(x) y = Add(x, t)"
                                 << "joins tensors whose axes differ";
        QTest::newRow("one axis") << norm << "y = ReduceMean<axes = [2]>(x)" << "reduces the image otherwise";
        QTest::newRow("lambda") << "float[1] l = {-1}" << "y = volute.DataConsistency(x, l)" << "has a negative lambda";
        QTest::newRow("no image") << norm << "m = ReduceMean<axes = [1]>(x) y = volute.DataGradient(m)"
                                  << "needs an image of two channels";
        QTest::newRow("loop") << norm << "y = Add(x, y)" << "reads 'y', which is not computed";
    }

    void aBadModelIsRefusedByItsNode() {
        const QFETCH(QString, parameters);
        const QFETCH(QString, nodes);
        const QFETCH(QString, message);
        const QString graph = QString("g (float[1,2,H,W] x) => (float[1,2,H,W] y) <%1> { %2 }").arg(parameters, nodes);
        VERIFY_CONTAINS(refusalOf([&] { modelFrom(graph.toStdString()); }), message);
    }

    void metadataIsCheckedToo() {
        for (const auto& [key, value, message] : {std::tuple("volute.residul", "true", "volute.residual"),
                                                  {"volute.residual", "yes", "false, true"},
                                                  {"volute.inputs", "image, strength", "makes 3 channels"},
                                                  {"volute.trained_noise", "0.5,0.1", "not a number from 0.5"},
                                                  {"volute.iterations", "0", "not a count"},
                                                  {"volute.generative", "y", "no convolution named 'y'"},
                                                  {"volute.format_version", "2", "a later Volute"}}) {
            const std::map<std::string, std::string> metadata{{key, value}};
            VERIFY_CONTAINS(
                refusalOf([&] { modelFrom("g (float[1,2,H,W] x) => (float[1,2,H,W] y) { y = Relu(x) }", metadata); }),
                message);
        }
    }

    void alignedCornersAreThoseOfTheWholeOutput() {
        const Model model = modelFrom(R"(g (float[1,1,W] x) => (float[1,1,W] y) <float[3] s = {1, 1, 0.5}> {
        y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, , s) })");
        const Array<float> halved =
            runNetwork(*backend_, model, {gridSites(1, {1, 1, 7}), {0, 1, 2, 3, 4, 5, 6}}).values;
        QVERIFY(halved == (Array<float>{0, 3, 6}));
    }

    void aDamagedFileIsRefusedOrRuns() {
        const std::string whole = readFile(sourcePath("tests/core/network/unet2d.onnx"));
        const Features input{gridSites(1, {1, 8, 8}), Array<float>(128, 1)};
        std::size_t refused = 0;
        for (std::size_t at = 0; at < whole.size(); at += 3) {
            std::string bytes = whole;
            bytes[at] = static_cast<char>(bytes[at] ^ (1 << at % 7));
            try {
                const Model model = parseOnnx(bytes, "model");
                if (model.inputChannels == 2) {
                    runNetwork(*backend_, model, input);
                }
            } catch (const Error&) {
                ++refused;
            }
        }
        QVERIFY(refused > 500);
    }

    void theShippedModelKeepsItsBatchNorms() {
        const Model model = loadModel("");
        VERIFY_BELOW(shippedModelBytes().size(), 5'000'000);
        QCOMPARE(std::ranges::count(model.layers, "BatchNormalization", &Layer::operation), 8);
        QCOMPARE(join(model.granularity(), "x"), "1x4x4");
    }
};

QTEST_APPLESS_MAIN(OnnxTest)
#include "onnx_test.moc"
