// Sparse layers and norms, on the CPU and on the emulated CUDA backend.
#include "core/base/random.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/compute/gpu_module.hpp"
#include "core/compute/watch.hpp"
#include "core/inference/network_arrays.hpp"
#include "core/io/onnx/onnx.hpp"
#include "core/network/image_network.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/networks.hpp"

#include <numeric>

using namespace volute;
using namespace volute::network;
using namespace volute::test;

namespace {

Features pointsOf(const Array<double>& places, const Array<float>& values, std::size_t channels = 1) {
    Quantised found = quantise(places, 2, 1, values, channels);
    return {std::move(found.sites), std::move(found.features)};
}

/// Two strides down and two back up, onto the sites that it had.
Model stridedModel(const std::map<std::string, std::string>& metadata = {}) {
    return modelFrom(text("g (float[1,1,H,W] x) => (float[1,1,H,W] y) <{},{},{},{}{}",
                          randomParameter("a", {3, 1, 3, 3}), randomParameter("b", {3, 3, 2, 2}),
                          randomParameter("c", {3, 1, 3, 3}), randomParameter("d", {3}), R"(> {
        half = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, a, d)
        quarter = Conv<strides = [2, 2]>(half, b)
        back = ConvTranspose<strides = [2, 2]>(quarter, b, d)
        sum = Add(half, back)
        y = ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 1]>(sum, c) })"),
                     metadata);
}

Model normModel(const std::string& node) {
    return modelFrom("g (float[1,1,H,W] x) => (float[1,1,H,W] y) <float[1] s = {2}, float[1] b = {3}, float[1] m = "
                     "{10000}, float[1] v = {0.0001}> { y = " +
                     node + " }");
}

} // namespace

class NetworkTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Backend> backend_;

private slots:
    void initTestCase_data() {
        QTest::addColumn<bool>("emulated");
        QTest::newRow("CPU") << false;
        QTest::newRow("emulated CUDA") << true;
    }

    void init() {
        QFETCH_GLOBAL(const bool, emulated);
        emulator::reset();
        backend_ = emulated ? voluteGpuModule()->open(1) : makeCpuBackend(3);
    }
    void cleanup() { backend_.reset(); }

    void aUNetMatchesPyTorchDenselyAndUnderAMask() {
        for (const char* name : {"unet2d", "unet3d"}) {
            const std::string stem = sourcePath(text("tests/core/network/{}", name));
            const Model model = loadModel(stem + ".onnx");
            for (const auto& [expected, mask] :
                 {std::pair(stem + ".npz:dense", std::string()), {stem + ".npz:masked", stem + ".npz:mask"}}) {
                const InputFeatures input = gridFeatures(model, PlainArray(stem + ".npz:input"), mask);
                const InputFeatures wanted = gridFeatures(model, PlainArray(expected), mask);
                const Features output = runNetwork(*backend_, model, {input.sites, input.values});
                QVERIFY(output.sites == wanted.sites);
                for (std::size_t i = 0; i < output.values.size(); ++i) {
                    VERIFY_BELOW(std::abs(output.values[i] - wanted.values[i]), 1e-5);
                }
                QVERIFY(runLayers(*backend_, model, {input.sites, input.values}).back().values == output.values);
                QVERIFY(backend_->info().backend != "cpu" ||
                        runNetwork(*makeCpuBackend(1), model, {input.sites, input.values}).values == output.values);
            }
        }
    }

    void shuffledNegativeSitesGiveTheSameBitsAndEqualAGrid() {
        constexpr std::size_t count = 150;
        Random random(3);
        Array<double> places(2 * count);
        Array<float> values(count);
        std::ranges::generate(places, [&] { return 24 * random.uniform() - 12; });
        std::ranges::generate(values, [&] { return static_cast<float>(random.uniform()); });
        const Model model = stridedModel();
        const Features points = pointsOf(places, values);
        const std::vector<Features> first = runLayers(*backend_, model, points);
        for (std::size_t point = 1; point < count; ++point) {
            const auto other = static_cast<std::size_t>(random.uniform() * static_cast<double>(point));
            std::swap(values[point], values[other]);
            std::swap_ranges(&places[2 * point], &places[2 * point] + 2, &places[2 * other]);
        }
        const std::vector<Features> second = runLayers(*backend_, model, pointsOf(places, values));
        for (std::size_t layer = 0; layer < model.layers.size(); ++layer) {
            QVERIFY(first[layer].sites == second[layer].sites && first[layer].values == second[layer].values);
            QVERIFY(std::ranges::is_sorted(first[layer].sites.list.value_or(Array<Site>{{1}, {0}})));
        }
        QVERIFY(first.back().sites == points.sites);

        // On a grid with zeros between the points, the first layer has the same values at its sites.
        Features grid{gridSites(1, {1, 24, 24}), Array<float>(576)};
        for (std::size_t row = 0; row < points.sites.count(); ++row) {
            grid.values[(points.sites.at(row)[2] + 12) * 24 + points.sites.at(row)[3] + 12] = points.values[row];
        }
        const Array<float> dense = runLayers(*backend_, model, grid).front().values;
        for (std::size_t i = 0; i < first[0].values.size(); ++i) {
            const Site site = first[0].sites.at(i / 3);
            QCOMPARE(first[0].values[i], dense[std::size_t{3} * ((site[2] + 6) * 12 + site[3] + 6) + i % 3]);
        }
    }

    void pointsMayBeManyInACellOrNoneOrFarApart() {
        const Model model = stridedModel();
        Array<float> values(1000);
        std::iota(values.begin(), values.end(), 0.0F);
        const Features crowded = pointsOf(Array<double>(2000, -0.5), values);
        QVERIFY(crowded.sites.at(0) == Site({0, 0, -1, -1}) && crowded.values == Array<float>{499.5F});
        QCOMPARE(runNetwork(*backend_, model, pointsOf({}, {})).values.size(), 0);
        const Array<float> alone = runNetwork(*backend_, model, pointsOf({0, 0, 1, 1}, {1, 2})).values;
        QCOMPARE(alone.size(), 2);
        const Array<float> far =
            runNetwork(*backend_, model,
                       pointsOf({-1e9, 1e5, 1 - 1e9, 1e5 + 1, 1e5, 1e9, 1e5 + 1, 1e9 + 1}, {1, 2, 1, 2}))
                .values;
        QVERIFY(far == Array<float>({alone[0], alone[1], alone[0], alone[1]}));
        VERIFY_CONTAINS(refusalOf([] { pointsOf({3e9, 0}, {1}); }), "2^30");
    }

    void aGenerativeLayerMakesEverySiteThatItReaches() {
        for (const auto& [node, sites] : {std::pair("Conv<pads = [1, 1, 1, 1]>", 9),
                                          {"Conv<strides = [2, 2], pads = [1, 1, 1, 1]>", 2},
                                          {"ConvTranspose<strides = [2, 2]>", 9}}) {
            const Model model = modelFrom(text("g (float[1,1,H,W] x) => (float[1,1,H,W] y) <{}> {{ y = {}(x, w) }}",
                                               randomParameter("w", {1, 1, 3, 3}), node),
                                          {{"volute.generative", "y"}});
            const Features sparse = runNetwork(
                *backend_, model,
                {gridSites(1, {1, 8, 8}, [](const Site& site) { return site[2] == 3 && site[3] == 4; }), {1}});
            Features grid{gridSites(1, {1, 8, 8}), Array<float>(64)};
            grid.values[3 * 8 + 4] = 1;
            Array<float> reached = runNetwork(*backend_, model, grid).values;
            std::erase(reached, 0.0F);
            QCOMPARE(sparse.sites.count(), sites);
            QVERIFY(sparse.values == reached);
        }
    }

    void tensorsOnDifferentSitesAreJoinedOnAllOfThem() {
        const Model model = modelFrom("g (float[1,1,H,W] x) => (float[1,1,H,W] y) <float[1,1,1,3] w = {1, 2, 3}> { "
                                      "wide = Conv<pads = [0, 1, 0, 1]>(x, w) y = Sub(wide, x) }",
                                      {{"volute.generative", "wide"}});
        QVERIFY(runNetwork(*backend_, model, pointsOf({5, 5}, {10})).values == Array<float>({30, 10, 10}));
    }

    void ownStatisticsAreFiniteOnFewSitesAndAccurateOnALargeMean() {
        for (const char* node : {"InstanceNormalization<epsilon = 0.0>(x, s, b)",
                                 "BatchNormalization<epsilon = 0.0, training_mode = 1>(x, s, b)"}) {
            const Model model = normModel(node);
            const auto on = [&](const Array<float>& values) {
                Array<double> places(2 * values.size());
                std::iota(places.begin(), places.end(), 0.0);
                return runNetwork(*backend_, model, pointsOf(places, values)).values;
            };
            QVERIFY(on({}).empty());
            QVERIFY(on({7}) == Array<float>{3} && on({7, 7, 7}) == Array<float>(3, 3) &&
                    on({-1, 7}) == Array<float>({1, 5}));
            Array<float> values(3000, 10000 + 10.0F / 1024);
            std::fill_n(values.begin(), 1500, 10000 - 10.0F / 1024);
            const Array<float> normed = on(values);
            VERIFY_BELOW(std::abs(normed.front() - 1) + std::abs(normed.back() - 5), 1e-6);
        }
    }

    void storedStatisticsLoseNoDigitsToALargeMean() {
        const Array<float> normed = runNetwork(*backend_, normModel("BatchNormalization<epsilon = 0.0>(x, s, b, m, v)"),
                                               pointsOf({0, 0}, {10000 + 10.0F / 1024}))
                                        .values;
        VERIFY_BELOW(std::abs(normed.at(0) - (3 + 2000.0 / 1024)), 1e-5);
    }

    void theWatchNamesTheFirstBadLayerAmongFusedOnes() {
        const Model model =
            modelFrom(R"(g (float[1,1,H,W] x) => (float[1,1,H,W] y) <float[1,1,1,1] w = {1e20}, float[1] s = {1e10}> {
            first = Conv(x, w)  second = Mul(first, s)  third = Relu(second)  y = Sigmoid(third) })");
        for (const auto& [value, layer] : {std::pair(1e30F, "Conv 'first'"), {1e10F, "Mul 'second'"}}) {
            std::string described;
            try {
                runNetwork(*backend_, model, pointsOf({0, 0, 4, -7}, {1, value}));
            } catch (const ValueFault& fault) {
                described = fault.values().describe();
            }
            QCOMPARE(
                described,
                text("1 infinite value in the features of {}, the first at index 1 (site 4, -7; channel 0)", layer));
        }
    }

    void planesGiveTheSameBitsInABatchAsAlone() {
        const Model model = modelFrom(
            text("g (float[1,2,H,W] x) => (float[1,2,H,W] y) <{}, float[2] s = {{1, 2}}, float[2] b = {{0, 1}}> "
                 "{{ c = Conv<pads = [1, 1, 1, 1]>(x, w) y = InstanceNormalization(c, s, b) }}",
                 randomParameter("w", {2, 2, 3, 3})),
            {{"volute.normalise", "none"}});
        const Extent matrix{7, 6, 5};
        const Array<Complex> volume = selftest::noise(volumeOf(matrix), 1);
        const auto applied = [&](std::size_t first, const Extent& extent, const Support& support) {
            const auto part = std::span(volume).subspan(first, volumeOf(extent));
            const Array<Complex> image(part.begin(), part.end());
            Buffer<Complex> out = backend_->upload(image);
            const Buffer<Complex> in = backend_->upload(image);
            ImageNetwork(
                *backend_, model, image,
                {extent, support.empty() ? std::span(support) : std::span(support).subspan(first, image.size())})
                .apply(in, in, out, Observer());
            return backend_->download(out);
        };
        // The third plane has no sites.
        Support some(volume.size());
        std::ranges::generate(some, [&, i = std::size_t{0}]() mutable {
            const std::size_t voxel = i++;
            return volume[voxel].real() > 0 && voxel / 42 != 2 ? 1 : 0;
        });
        for (const Support& support : {Support(), some}) {
            Array<Complex> planes;
            for (std::size_t z = 0; z < matrix[2]; ++z) {
                std::ranges::copy(applied(42 * z, {7, 6, 1}, support), std::back_inserter(planes));
            }
            QVERIFY(planes != volume && applied(0, matrix, support) == planes);
        }
    }

    /// A GPU takes these planes as five and four.
    void unequalBatchesReachEveryPlaneWithOneWait() {
        const Model model = modelFrom("g (float[1,2,H,W] x) => (float[1,2,H,W] y) <float[1] s = {2}> { y = Mul(x, s) }",
                                      {{"volute.normalise", "none"}});
        const Extent matrix{256, 256, 9};
        const Array<Complex> image = selftest::noise(volumeOf(matrix), 2);
        const Buffer<Complex> in = backend_->upload(image);
        for (const bool sparse : {false, true}) {
            const auto support = mapped<Support>(image, [](Complex value) { return value.real() > 1; });
            Buffer<Complex> out = backend_->upload(image);
            ImageNetwork network(*backend_, model, image,
                                 {matrix, std::span(support).first(sparse ? support.size() : 0)});
            emulator::reset();
            network.apply(in, in, out, Observer());
            QCOMPARE_LE(emulator::counters.waits.load(), 1U);
            QVERIFY(backend_->download(out) == mapped<Array<Complex>>(image, [&](Complex value) {
                        return !sparse || value.real() > 1 ? 2.0F * value : value;
                    }));
        }
    }

    void aFaultIsTracedToItsLayerThoughTheScansComeBackTogether() {
        const Model model =
            modelFrom(R"(g (float[1,1,H,W] x) => (float[1,1,H,W] y) <float[1,1,1,1] w = {1e20}, float[1] s = {1e10}> {
            first = Conv(x, w)  second = Mul(first, s)  third = Relu(second)  y = Sigmoid(third) })",
                      {{"volute.normalise", "none"}});
        const Extent matrix{4, 3, 6};
        Array<Complex> image(volumeOf(matrix), 1);
        ImageNetwork network(*backend_, model, image, {matrix});
        Buffer<Complex> out = backend_->upload(image);
        const auto fault = [&] {
            const Buffer<Complex> in = backend_->upload(image);
            try {
                network.apply(in, in, out, Observer());
            } catch (const ValueFault& bad) {
                return QString::fromStdString(bad.values().describe());
            }
            return QString();
        };
        QFETCH_GLOBAL(const bool, emulated);
        // The convolution, after the input and its scan. This does not repeat, so the first scans alone must tell.
        emulator::reset({.lostLaunch = 3});
        QCOMPARE(fault().contains("NaN values in the features of Conv 'first'"), emulated);
        QCOMPARE(fault(), "");
        image[indexIn(matrix, {2, 1, 4})] = 1e10F;
        VERIFY_CONTAINS(fault(), "1 infinite value in the features of Mul 'second'");
        VERIFY_CONTAINS(fault(), "(site 2, 1; channel 0)");
    }

    void activationsTakeTurnsInFewBuffers() {
        const Model model = loadModel("");
        const Schedule schedule(model, gridSites(1, {1, 64, 64}));
        // At most three tensors of 32 channels are alive at the finest level, and two below it.
        VERIFY_BELOW(std::accumulate(schedule.slotSizes.begin(), schedule.slotSizes.end(), std::size_t{0}),
                     64 * 64 * 32 * 4.5);
        VERIFY_CONTAINS(refusalOf([&] { const Schedule odd(model, gridSites(1, {1, 62, 64})); }),
                        "Pad the input to a multiple of 4x4");
    }
};

QTEST_APPLESS_MAIN(NetworkTest)
#include "network_test.moc"
