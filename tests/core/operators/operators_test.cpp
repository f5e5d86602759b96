// The adjoint test of every linear operator, and the parts that the conformance suite does not reach.
#include "core/calibration/map_estimation.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/data/axes.hpp"
#include "core/nufft/nufft.hpp"
#include "core/operators/differences.hpp"
#include "core/operators/encoding.hpp"
#include "core/operators/separable.hpp"
#include "core/operators/subspace.hpp"
#include "core/operators/weighted_fourier.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"

#include <map>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class OperatorsTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Backend> backend_ = makeCpuBackend(2);
    Observer observer_;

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
        QTest::newRow("2D") << Extent{24, 19, 1};
        QTest::newRow("3D") << Extent{9, 8, 7};
    }

    /// <A x, y> = <x, Aᴴ y>, for y near A x so that the product is not small by chance; and normal = Aᴴ A.
    void everyOperatorHasItsAdjointAndItsNormalForm() {
        QFETCH_GLOBAL(const Extent, matrix);
        Backend& backend = *backend_;
        const NufftShape shape{matrix, 11, 1e-5, 8};
        const Array<float> hertz = fieldMap(matrix);
        const std::vector frames{randomMeasurement(matrix, 400, 11, 1), Measurement{},
                                 randomMeasurement(matrix, 90, 11, 5)};
        const Measurement dense = randomMeasurement(matrix, 200'000, 1, 7);
        CoilMaps maps = uploadMaps(backend, heldRows(noise(volumeOf(matrix) * 11, 9), 11), shape);
        const auto entry = [](std::size_t axis, std::size_t row, std::size_t column) {
            return std::cos(axis + row * column + 2 * row);
        };

        std::map<std::string, std::unique_ptr<LinearOperator>> all;
        all["NUFFT"] = std::make_unique<FourierOperator>(backend, frames[0].points, shape, OffResonance{}, observer_);
        all["off-resonance"] = std::make_unique<FourierOperator>(backend, frames[0].points, shape,
                                                                 OffResonance{hertz, frames[0].seconds}, observer_);
        all["weighted"] = std::make_unique<WeightedFourier>(backend, frames[0], shape, hertz, 0, observer_);
        all["Toeplitz"] = std::make_unique<WeightedFourier>(backend, dense, shape, std::span<float>(), 1000, observer_);
        all["encoding"] = std::make_unique<Encoding>(backend, frames, shape, maps, std::span<float>(), 1, observer_);
        all["encoding with a field map"] =
            std::make_unique<Encoding>(backend, frames, shape, maps, hertz, 1, observer_);
        all["differences"] =
            std::make_unique<FiniteDifferences>(backend, Shape{matrix, 6},
                                                std::vector{TimeAxis::regular(TimeKind::Heart, 3, 1, 6).next,
                                                            TimeAxis::regular(TimeKind::Time, 2, 3, 6).next});
        std::vector timed = frames;
        for (Measurement& frame : timed) {
            frame.timePoints = mapped<Array<std::uint32_t>>(
                frame.weights, [](float weight) { return static_cast<std::uint32_t>(4 * weight); });
        }
        const Matrix basis{7, 3, mapped<Array<Wide>>(noise(21, 4), std::identity{})};
        all["subspace"] =
            std::make_unique<SubspaceEncoding>(backend, timed, basis, shape, maps, std::span<float>(), observer_);
        all["subspace with a field map"] =
            std::make_unique<SubspaceEncoding>(backend, timed, basis, shape, maps, hertz, observer_);
        all["separable"] = std::make_unique<Chain>(separableMap(backend, limitedTo(matrix, 5), matrix, 8, entry));
        all["interpolation"] =
            std::make_unique<Chain>(cubicInterpolation(backend, limitedTo(matrix, 6), matrix, matrix, 8));

        for (const auto& [name, map] : all) {
            const Buffer<Complex> x = backend.upload(noise(map->domain().values(), 1));
            const Buffer<Complex> mapped = map->applied(x);
            Buffer<Complex> y = backend.upload(noise(mapped.size(), 2));
            backend.combine(1, mapped, 1, y);
            // Outputs start as noise, so that an operator that adds to them is caught.
            Buffer<Complex> back = backend.upload(noise(x.size(), 3));
            map->adjoint(y, back);
            QVERIFY2(std::abs(backend.innerProduct(x, back) / backend.innerProduct(mapped, y) - 1.0) < 1e-5,
                     name.c_str());
            Buffer<Complex> normal = backend.upload(noise(x.size(), 4));
            map->normal(x, normal);
            map->adjoint(mapped, back);
            QVERIFY2(relativeError(backend.download(normal), backend.download(back)) < 1e-4, name.c_str());
        }
    }

    /// At any alignment that a caller's array may have, and with nothing written round it.
    void anOperatorWorksInBorrowedMemory() {
        QFETCH_GLOBAL(const Extent, matrix);
        const Array<Point> points = randomPoints(100, matrix, 1);
        FourierOperator nufft(*backend_, points, {matrix, 1}, {}, observer_);
        Array<Complex> image = noise(volumeOf(matrix) + 1, 2);
        Array<Complex> samples(points.size() + 2, 7);
        Buffer<Complex> out = backend_->borrow(std::span(samples).subspan(1, points.size()));
        nufft.forward(backend_->borrow(std::span(image).subspan(1)), out);
        VERIFY_BELOW(relativeError(std::span(samples).subspan(1, points.size()),
                                   exactForward(std::span(image).subspan(1), matrix, points)),
                     1e-4);
        QVERIFY(samples.front() == 7.0F && samples.back() == 7.0F);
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
        WeightedFourier direct(*backend_, measurement, {matrix, 8, 1e-4, 8}, {}, 0, observer_);
        WeightedFourier convolved(*backend_, measurement, {matrix, 8, 1e-4, 8}, {}, 30, observer_);
        QVERIFY(!direct.usesToeplitz() && convolved.usesToeplitz());
        QVERIFY(
            !WeightedFourier(*backend_, measurement, {matrix, 8, 1e-4, 8, false}, {}, 30, observer_).usesToeplitz());
        Buffer<Complex> first = backend_->upload(noise(volumeOf(matrix) * 8, 8));
        Buffer<Complex> second = backend_->upload(noise(first.size(), 8));
        direct.normalInPlace(first);
        convolved.normalInPlace(second);
        VERIFY_BELOW(relativeError(backend_->download(second), backend_->download(first)), 2e-4);
        QVERIFY(!toeplitzIsFaster(*backend_, {{256, 256, 1}, 8, 1e-4, wideLanes}, std::size_t{48} * 512, 60));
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
        VERIFY_BELOW(relativeError(backend_->download(encoding.backProject().image), projected), 1e-4);
    }

    void twoEqualRotationsInvertToTheirTranspose() {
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
    }
};

QTEST_APPLESS_MAIN(OperatorsTest)
#include "operators_test.moc"
