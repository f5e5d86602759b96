#include "core/bundle/bundle.hpp"
#include "core/pipeline/stages/device.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/simulation/phantom.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/networks.hpp"
#include "tests/support/phantoms.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class LearnedTest : public QObject {
    Q_OBJECT

    const Scratch scratch_;

    static Report::SolverSummary solverOf(const Result& result) {
        return result.report.solver.value_or(Report::SolverSummary{});
    }

    static Scan noisyScanOf(const Array<Complex>& object, std::size_t spokes) {
        Acquired scan = acquire(object, {64, 64, 1}, {TrajectoryKind::Golden, spokes, 128});
        std::ranges::transform(scan.samples, noise(scan.samples.size(), 5), scan.samples.begin(),
                               [](Complex a, Complex b) { return a + 0.01F * b; });
        return scan.scan();
    }

    /// The options for a model that multiplies by a constant.
    std::string scaling(const std::string& shape, const std::string& factor,
                        const std::map<std::string, std::string>& metadata = {}) {
        writeFile(
            scratch_.path("model.onnx"),
            onnxBytes(
                text("g (float[{}] x) => (float[{}] y) <float[1] s = {{{}}}> {{ once = Mul(x, s) y = Mul(once, s) }}",
                     shape, shape, factor),
                metadata));
        return "method=learned model=" + scratch_.path("model.onnx");
    }

private slots:
    void theShippedModelBeatsWaveletSparselyAndDensely() {
        const Array<float> picture = Phantom(2, 1).picture({64, 64, 1});
        const Scan scan = noisyScanOf({picture.begin(), picture.end()}, 24);
        const double classical = magnitudeError(run(scan, options("method=wavelet")).image.values, picture);
        const Result sparse = run(scan, options("method=learned"));
        const Result dense = run(scan, options("method=learned support=none"));
        VERIFY_BELOW(magnitudeError(sparse.image.values, picture), 0.95 * classical);
        VERIFY_BELOW(magnitudeError(dense.image.values, picture), 0.95 * classical);
        QVERIFY(solverOf(sparse).supportShare > 0.5 && solverOf(sparse).supportShare < 0.9 &&
                solverOf(dense).supportShare == 1);
        QCOMPARE(solverOf(dense).layers.front().sites, 64 * 64);
        QVERIFY(sameBits(run(scan, options("method=learned threads=5")).image.values, sparse.image.values));
    }

    void runningItLongerThanItWasTrainedIsWarnedOf() {
        const Scan scan =
            simulated({.trajectory = {TrajectoryKind::Golden, 26, 32}, .matrix = {16, 16, 1}, .noise = 0.01});
        QCOMPARE(warningsOf(run(scan, options("method=learned iterations=20")).report.findings), "");
        QCOMPARE(warningsOf(run(scan, options("method=learned iterations=21")).report.findings), "learned-too-long");
    }

    void theImageFollowsTheDatasScaleAndPhase() {
        const Acquired plain = goldenPhantom(20, 4);
        const Recipe recipe = options("method=learned iterations=3 matrix=63x62");
        const Array<Complex> expected = run(plain.scan(), recipe).image.values;
        for (const float factor : {1e-30F, 1e30F}) {
            Acquired scaled = plain;
            std::ranges::for_each(scaled.samples, [&](Complex& value) { value *= std::polar(factor, 2.0F); });
            Array<Complex> image = run(scaled.scan(), recipe).image.values;
            std::ranges::for_each(image, [&](Complex& value) { value /= factor; });
            VERIFY_BELOW(magnitudeError(image, expected), 2e-3);
        }
    }

    void aFaintLesionSurvivesInsideAndOutsideTheMask() {
        const Extent matrix{64, 64, 1};
        const auto imageWith = [&](std::size_t centre, float contrast, const std::string& settings) {
            const auto isLesion = [&](std::size_t voxel) {
                return distance(fromCentre(voxel, matrix), fromCentre(centre, matrix)) < 1.5;
            };
            Array<Complex> object = asymmetricObject();
            for (std::size_t voxel = 0; voxel < object.size(); ++voxel) {
                object[voxel] += isLesion(voxel) ? contrast : 0;
            }
            const Array<Complex> image = run(noisyScanOf(object, 40), options(settings)).image.values;
            Complex sum;
            for (std::size_t voxel = 0; voxel < image.size(); ++voxel) {
                sum += isLesion(voxel) ? image[voxel] : 0;
            }
            return sum.real() / 9;
        };
        for (const std::size_t centre : {indexIn(matrix, {25, 40, 0}), indexIn(matrix, {4, 5, 0})}) {
            const auto kept = [&](const std::string& settings) {
                return (imageWith(centre, 0.05F, settings) - imageWith(centre, 0, settings)) / 0.05;
            };
            QCOMPARE_GT(kept("method=learned"), std::max(0.5, kept("method=wavelet") - 0.05));
        }
    }

    /// With z = x, the alternation is an iteration for least squares.
    void everyTransformIsUndone() {
        const Scan scan = standardScan().scan();
        for (const auto& [shape, factor, key, value] : {std::tuple("1,2,H,W", "1", "volute.normalise", "none"),
                                                        {"1,2,H,W", "1", "volute.phase", "remove"},
                                                        {"1,2,H,W", "0", "volute.residual", "true"},
                                                        {"1,1,H,W", "1", "volute.normalise", "level"}}) {
            const Result result =
                run(scan, options(scaling(shape, factor, {{key, value}}) + " support=none lambda=0.2 iterations=4"));
            VERIFY_BELOW(relativeError(result.image.values, asymmetricObject()), 0.03);
        }
    }

    void aVolumeGoesPlaneByPlaneOrWhole() {
        const Scan scan = simulated({.trajectory = {TrajectoryKind::Koosh, 500},
                                     .matrix = {24, 24, 18},
                                     .fovMm = {240, 240, 180},
                                     .coils = 4,
                                     .noise = 0.03});
        const double classical = phantomError(run(scan, options("method=sense")).image, 4);
        VERIFY_BELOW(phantomError(run(scan, options("method=learned")).image, 4), classical);
        const Result whole = run(scan, options(scaling("1,2,D,H,W", "1") + " support=none iterations=2"));
        QCOMPARE(solverOf(whole).layers.front().sites, 24 * 24 * 18);
        VERIFY_BELOW(phantomError(whole.image, 4), 1.5 * classical);
        VERIFY_CONTAINS(refusalOf([&] { run(standardScan().scan(), options(scaling("1,2,D,H,W", "1"))); }),
                        "is a 3D model, and the image is 2D");
    }

    void aMaskIsUsedAsGiven() {
        const Scan scan = standardScan().scan();
        writeNpyArray(scratch_.path("mask.npy"), {{64, 64}, false, [](const auto& i) { return i[0] < 32 ? 1 : 0; }},
                      "<f4", false);
        // A model that gives zeros, and is trusted, clears the voxels that it works on.
        const std::string settings =
            scaling("1,2,H,W", "0") + " lambda=10 iterations=1 support=" + scratch_.path("mask.npy");
        const Result result = run(scan, options(settings));
        QCOMPARE(solverOf(result).supportShare, 0.5);
        QVERIFY(std::abs(result.image.values[40 * 64 + 25]) < 0.1 && std::abs(result.image.values[35 * 64 + 39]) > 1);
        VERIFY_CONTAINS(refusalOf([&] { run(scan, options(settings + " matrix=32x32")); }),
                        "this image needs (32, 32)");
    }

    void anOverflowNamesItsLayerAndReplaysFromItsBundle() {
        const Scan scan = standardScan().scan();
        const Recipe recipe = options(scaling("1,2,H,W", "1e30") + " device=cpu");
        Observer observer;
        Report report;
        VERIFY_CONTAINS(failureOf([&] { reconstruct(scan, recipe, nullptr, report, observer); }),
                        "in the features of Mul 'y'");
        Outputs outputs(Overwrite::No);
        captureJob(scratch_.path("bundle.h5"), scan, recipe, report, nullptr, outputs, observer);
        outputs.commit();
        QFile::remove(recipe.file("model").c_str());
        const Bundle bundle = readBundle(scratch_.path("bundle.h5"));
        Report again;
        VERIFY_CONTAINS(failureOf([&] { reconstruct(bundle.scan, recipeOf(bundle), nullptr, again, observer); }),
                        "Mul 'y'");
        QVERIFY(compareWithCapture(bundle.texts, again, nullptr).identical);
    }
};

QTEST_APPLESS_MAIN(LearnedTest)
#include "learned_test.moc"
