// The adjoint test of every linear operator, and the parts that the conformance suite does not reach.
#include "core/calibration/map_estimation.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/nufft/toeplitz.hpp"
#include "core/operators/separable.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class OperatorsTest : public QObject {
    Q_OBJECT

    using Map = std::function<void(const Buffer<Complex>&, Buffer<Complex>&)>;

    std::unique_ptr<Backend> backend_ = makeCpuBackend(2);
    Observer observer_;

    /// |<A x, y> - <x, Aᴴ y>| over |<A x, y>|, for y near A x so that the product is not small by chance.
    double adjointGap(std::size_t from, std::size_t to, const Map& forward, const Map& adjoint) {
        const Buffer<Complex> x = backend_->upload(noise(from, 1));
        Buffer<Complex> mapped = backend_->allocate<Complex>(to);
        forward(x, mapped);
        Buffer<Complex> y = backend_->upload(noise(to, 2));
        backend_->combine(1, mapped, 1, y);
        Buffer<Complex> back = backend_->allocate<Complex>(from);
        adjoint(y, back);
        return std::abs(backend_->innerProduct(x, back) / backend_->innerProduct(mapped, y) - 1.0);
    }

    static Measurement randomMeasurement(const Extent& matrix, std::size_t samples, std::size_t coils,
                                         std::uint64_t seed) {
        Array<float> seconds = positiveNoise(samples, seed);
        std::ranges::for_each(seconds, [](float& t) { t *= 0.01F; });
        return {randomPoints(samples, matrix, seed), positiveNoise(samples, seed + 1), seconds, coils,
                heldRows(noise(samples * coils, seed), coils)};
    }

    static Array<float> fieldMap(const Extent& matrix) {
        Array<float> hertz = positiveNoise(volumeOf(matrix), 3);
        std::ranges::for_each(hertz, [](float& f) { f *= 200; });
        return hertz;
    }

private slots:
    void initTestCase_data() {
        QTest::addColumn<Extent>("matrix");
        QTest::newRow("2D") << Extent{21, 18, 1};
        QTest::newRow("3D") << Extent{9, 8, 7};
    }

    void offResonanceHasItsAdjoint() {
        QFETCH_GLOBAL(const Extent, matrix);
        const Measurement measurement = randomMeasurement(matrix, 400, 8, 1);
        FourierOperator nufft(*backend_, measurement.points, {matrix, 8}, {fieldMap(matrix), measurement.seconds},
                              observer_);
        QVERIFY(nufft.segments() > 3);
        VERIFY_BELOW(adjointGap(volumeOf(matrix) * 8, 3200, std::bind_front(&FourierOperator::forward, &nufft),
                                std::bind_front(&FourierOperator::adjoint, &nufft)),
                     1e-5);
    }

    void coilMapsHaveTheirAdjoint() {
        QFETCH_GLOBAL(const Extent, matrix);
        const Buffer<Complex> maps = backend_->upload(noise(volumeOf(matrix) * 8, 3));
        VERIFY_BELOW(adjointGap(
                         volumeOf(matrix), maps.size(),
                         [&](const auto& in, auto& out) { scaleRows(*backend_, maps, in, out); },
                         [&](const auto& in, auto& out) { dotRows(*backend_, maps, in, out); }),
                     1e-6);
    }

    void aSeparableMapHasItsTranspose() {
        QFETCH_GLOBAL(const Extent, matrix);
        const Extent small = limitedTo(matrix, 5);
        const auto entry = [](std::size_t axis, std::size_t row, std::size_t column) {
            return std::cos(axis + row * column + 2 * row);
        };
        Chain up = separableMap(*backend_, small, matrix, 8, entry);
        Chain down = separableMap(*backend_, matrix, small, 8,
                                  [&](std::size_t axis, std::size_t a, std::size_t b) { return entry(axis, b, a); });
        VERIFY_BELOW(adjointGap(volumeOf(small) * 8, volumeOf(matrix) * 8, std::bind_front(&Chain::apply, &up),
                                std::bind_front(&Chain::apply, &down)),
                     1e-6);
    }

    /// With balls too large to matter, a step up from zero is D, and a step down from zero is -Dᴴ.
    void differencesHaveTheirAdjoint() {
        QFETCH_GLOBAL(const Extent, matrix);
        const Shape shape{matrix, 3};
        const Buffer<Complex> nothing = zeros(*backend_, shape.values());
        const auto differences = [&](const Buffer<Complex>& in, Buffer<Complex>& out) {
            backend_->clear(out);
            variationAscend(*backend_, shape, in, 1, 1024, 1024, out);
        };
        const Buffer<Complex> image = backend_->upload(noise(shape.values(), 4));
        Buffer<Complex> dual = backend_->allocate<Complex>(shape.values() * shape.axes());
        Buffer<Complex> other = backend_->allocate<Complex>(dual.size());
        differences(image, dual);
        differences(backend_->upload(noise(shape.values(), 5)), other);
        backend_->combine(1, dual, 1, other);
        Buffer<Complex> back = backend_->allocate<Complex>(shape.values());
        variationDescend(*backend_, shape, nothing, other, back);
        VERIFY_BELOW(std::abs(backend_->innerProduct(image, back) / backend_->innerProduct(dual, other) + 1.0), 1e-6);
    }

    /// Without a threshold, synthesis after analysis is the identity: the frame is tight.
    void theWaveletFrameIsTight() {
        QFETCH_GLOBAL(const Extent, matrix);
        const Array<Complex> image = noise(volumeOf(matrix), 6);
        Buffer<Complex> fine = backend_->upload(image);
        Buffer<Complex> coarse = backend_->allocate<Complex>(image.size());
        Buffer<Complex> cells = backend_->allocate<Complex>(image.size() << dimensionsOf(matrix));
        haarSmooth(*backend_, {matrix}, 4, fine, coarse);
        haarShrink(*backend_, {matrix}, 4, 0, coarse, cells, fine);
        VERIFY_BELOW(relativeError(backend_->download(fine), image), 1e-6);
    }

    void theToeplitzFormEqualsTheAdjointOfTheWeightedForward() {
        QFETCH_GLOBAL(const Extent, matrix);
        const Measurement measurement = randomMeasurement(matrix, 200'000, 1, 7);
        WeightedFourier direct(*backend_, measurement, {matrix, 8}, {}, 0, observer_);
        WeightedFourier convolved(*backend_, measurement, {matrix, 8}, {}, 30, observer_);
        QVERIFY(!direct.usesToeplitz() && convolved.usesToeplitz());
        Buffer<Complex> first = backend_->upload(noise(volumeOf(matrix) * 8, 8));
        Buffer<Complex> second = backend_->upload(noise(first.size(), 8));
        direct.normal(first);
        convolved.normal(second);
        VERIFY_BELOW(relativeError(backend_->download(second), backend_->download(first)), 2e-4);
        QVERIFY(!toeplitzIsFaster({{256, 256, 1}, 8}, std::size_t{48} * 512, 60));
    }

    /// Against the exact sums, in frames of different lengths with a gap, and coils that do not fill their last block.
    void theEncodingIsItsDefinition() {
        QFETCH_GLOBAL(const Extent, matrix);
        constexpr std::size_t coils = 11;
        const std::size_t voxels = volumeOf(matrix);
        const NufftShape shape{matrix, coils, 1e-4, 8};
        const std::vector frames{randomMeasurement(matrix, 200, coils, 1), Measurement{},
                                 randomMeasurement(matrix, 90, coils, 5)};
        const Array<Complex> sensitivities = noise(voxels * coils, 9);
        const Array<Complex> series = noise(3 * voxels, 10);
        Array<Complex> normal(series.size());
        Array<Complex> projected(series.size());
        for (std::size_t index = 0; index < 3 * coils; ++index) {
            const std::size_t frame = index / coils;
            const std::size_t coil = index % coils;
            const Measurement& own = frames[frame];
            const auto addBack = [&](Array<Complex>& sum, const auto& sampleAt) {
                const Array<Complex> image = exactAdjoint(
                    tabulate(own.points.size(), [&](std::size_t j) { return sampleAt(j) * own.weights[j]; }), matrix,
                    own.points);
                for (std::size_t n = 0; n < voxels; ++n) {
                    sum[frame * voxels + n] += std::conj(sensitivities[n * coils + coil]) * image[n];
                }
            };
            const Array<Complex> samples = exactForward(
                tabulate(voxels,
                         [&](std::size_t n) { return sensitivities[n * coils + coil] * series[frame * voxels + n]; }),
                matrix, own.points);
            addBack(normal, [&](std::size_t j) { return samples[j]; });
            addBack(projected, [&](std::size_t j) { return own.rowsOf(std::array{j})[coil]; });
        }
        CoilMaps maps = uploadMaps(*backend_, heldRows(sensitivities, coils), shape);
        Encoding encoding(*backend_, frames, shape, maps, {}, 1, observer_);
        Buffer<Complex> out = backend_->upload(series);
        encoding.normal(backend_->upload(series), out);
        VERIFY_BELOW(relativeError(backend_->download(out), normal), 2e-4);
        VERIFY_BELOW(relativeError(backend_->download(encoding.backProjection()), projected), 1e-4);

        Encoding withField(*backend_, frames, shape, maps, fieldMap(matrix), 1, observer_);
        const Map apply = std::bind_front(&Encoding::normal, &withField);
        VERIFY_BELOW(adjointGap(series.size(), series.size(), apply, apply), 1e-5);
    }

    void twoEqualRotationsInvertToTheSameBitsEveryTime() {
        QFETCH_GLOBAL(const Extent, matrix);
        const double angle = 0.1 * static_cast<double>(matrix[0]);
        const std::array<Point, 3> rotation{{{std::cos(angle), -std::sin(angle), 0},
                                             {0.6 * std::sin(angle), 0.6 * std::cos(angle), -0.8},
                                             {0.8 * std::sin(angle), 0.8 * std::cos(angle), 0.6}}};
        const Buffer<Complex> batch =
            backend_->upload(tabulate(18, [&](std::size_t i) { return rotation[i / 3 % 3][i % 3]; }));
        const Array<Complex> first = backend_->download(invertMatrices(*backend_, batch, 3).values);
        VERIFY_BELOW(relativeError(first, tabulate(18, [&](std::size_t i) { return rotation[i % 3][i / 3 % 3]; })),
                     2e-7);
        QVERIFY(sameBits(std::span(first).first(9), std::span(first).last(9)));
        for (int call = 0; call < 100'000; ++call) {
            QVERIFY(sameBits(backend_->download(invertMatrices(*backend_, batch, 3).values), first));
        }
    }
};

QTEST_APPLESS_MAIN(OperatorsTest)
#include "operators_test.moc"
