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

    static Scan noisyScanOf(const Array<Complex>& object, std::size_t spokes, float deviation = 0.01F) {
        return withNoise(acquire(object, {64, 64, 1}, {TrajectoryKind::Golden, spokes, 128}), deviation);
    }

    static Scan withNoise(Acquired scan, float deviation) {
        std::ranges::transform(scan.samples, noise(scan.samples.size(), 5), scan.samples.begin(),
                               [deviation](Complex a, Complex b) { return a + deviation * b; });
        return scan.scan();
    }

    /// With much air round it.
    static Array<float> smallPhantom() {
        const Array<float> small = Phantom(2, 1).picture({44, 44, 1});
        Array<float> picture(volumeOf({64, 64, 1}));
        for (std::size_t voxel = 0; voxel < small.size(); ++voxel) {
            picture[(voxel / 44 + 10) * 64 + voxel % 44 + 10] = small[voxel];
        }
        return picture;
    }

    /// The options for an unrolled model that adds this image to its start, in the scan's own values.
    std::string adding(const std::function<double(Point)>& valueAt, std::map<std::string, std::string> metadata = {}) {
        std::vector<std::string> values(2 * volumeOf({64, 64, 1}), "0");
        for (std::size_t index = 0; index < values.size() / 2; ++index) {
            values[index] = std::to_string(valueAt(fromCentre(index % 64 * 64 + index / 64, {64, 64, 1})));
        }
        metadata["volute.normalise"] = "none";
        writeFile(
            scratch_.path("adding.onnx"),
            onnxBytes(
                text(
                    "g (float[1,2,H,W] x) => (float[1,2,H,W] y) <float[1,2,64,64] c = {{{}}}, float[1] firm = {{1e9}}> "
                    "{{ z = volute.DataConsistency(x, firm) y = Add(z, c) }}",
                    join(values, ",")),
                metadata));
        return "method=learned model=" + scratch_.path("adding.onnx");
    }

    static double falseLesion(Point place) { return distance(place, {-12, 10, 0}) < 3 ? 0.5 : 0; }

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
        const Array<float> picture = smallPhantom();
        const Scan scan = noisyScanOf({picture.begin(), picture.end()}, 24);
        // Within the spokes' reach. Beyond it wavelet guesses a phantom of voxels better, as the model's card says.
        Array<Point> disc;
        for (std::size_t cell = 0; cell < picture.size(); ++cell) {
            const Point k = (pi / 32) * fromCentre(cell, {64, 64, 1});
            disc.insert(disc.end(), length(k) < pi ? 1 : 0, k);
        }
        const Array<Complex> truth = exactForward(Array<Complex>(picture.begin(), picture.end()), {64, 64, 1}, disc);
        const auto errorOf = [&](const Result& result) {
            return relativeError(exactForward(result.image.values, {64, 64, 1}, disc), truth);
        };
        const double classical = errorOf(run(scan, options("method=wavelet")));
        const Result sparse = run(scan, options("method=learned"));
        const Result dense = run(scan, options("method=learned support=none"));
        VERIFY_BELOW(errorOf(sparse), 0.95 * classical);
        VERIFY_BELOW(errorOf(dense), 0.95 * classical);
        QVERIFY(solverOf(sparse).supportShare > 0.3 && solverOf(sparse).supportShare < 0.9 &&
                solverOf(dense).supportShare == 1);
        QVERIFY(solverOf(sparse).networks.at(0).gainDb > 0 && solverOf(sparse).networks.at(0).strength > 0.6);
        QCOMPARE(sparse.report.findings.find("learned-loses"), nullptr);
        QCOMPARE(solverOf(dense).layers.front().sites, 64 * 64);
        // A layer that training has left dead would only cost time.
        QVERIFY(std::ranges::all_of(solverOf(dense).layers, [](const LayerStatistics& layer) {
            return layer.operation != "Relu" || layer.values.largest > 0;
        }));
        QVERIFY(sameBits(run(scan, options("method=learned threads=5")).image.values, sparse.image.values));
    }

    void whatANetworkInventsIsTakenOutAndWarnedOf() {
        const Scan scan = noisyScanOf(asymmetricObject(), 60);
        const Array<Complex> classical = run(scan, options("method=wavelet")).image.values;
        const auto added = [&](const Result& result) {
            const std::size_t centre = indexIn({64, 64, 1}, {20, 42, 0});
            return std::abs(result.image.values[centre] - classical[centre]);
        };
        const Result checked = run(scan, options(adding(falseLesion)));
        VERIFY_BELOW(added(checked), 0.03);
        const Finding* loss = checked.report.findings.find("learned-loses");
        QVERIFY(loss != nullptr && solverOf(checked).networks.at(0).gainDb < 0);
        VERIFY_CONTAINS(QString::fromStdString(loss->message), "worse than wavelet");
        const Result half = run(scan, options(adding(falseLesion) + " strength=0.5"));
        VERIFY_BELOW(std::abs(added(half) - 0.25), 1e-3);
        QVERIFY(!solverOf(half).networks.at(0).gainDb && half.report.findings.find("learned-loses") == nullptr);
        VERIFY_BELOW(relativeError(run(scan, options("method=learned strength=0")).image.values, classical), 1e-3);
    }

    void aModelThatGivesNothingIsNotTakenForOneThatClearsAir() {
        const Result result = run(noisyScanOf(asymmetricObject(), 60), options(scaling("1,2,H,W", "0") + " lambda=10"));
        QVERIFY(result.report.findings.find("learned-loses") != nullptr &&
                solverOf(result).networks.at(0).strength < 0.1);
    }

    void theEmptySlicesOfAStackWithoutNoiseStayEmpty() {
        const Extent matrix{32, 32, 12};
        Array<Complex> object(volumeOf(matrix));
        for (std::size_t voxel = 0; voxel < object.size(); ++voxel) {
            const Point place = fromCentre(voxel, matrix);
            object[voxel] = std::abs(place[2]) < 4 && std::hypot(place[0], place[1]) < 11 ? 1 : 0;
        }
        Acquired stack = stackOfStars(matrix, 30, 12);
        stack.samples = exactForward(object, matrix, stack.points);
        const Result result = run(stack.scan(), options("method=learned"));
        VERIFY_BELOW(std::abs(result.image.values[indexIn(matrix, {16, 16, 0})]), 1e-3);
        VERIFY_BELOW(std::abs(std::abs(result.image.values[indexIn(matrix, {16, 16, 6})]) - 1), 0.1);
    }

    void aScanUnlikeTheTrainingIsWarnedOf() {
        const Scan scan = noisyScanOf(asymmetricObject(), 110);
        const auto warningsWith = [&](const char* key, const char* range) {
            return warningsOf(run(scan, options(adding(falseLesion, {{key, range}}) + " strength=1")).report.findings);
        };
        QCOMPARE(warningsWith("volute.trained_noise", "0.002,0.05"), "");
        QCOMPARE(warningsWith("volute.trained_noise", "0,0.002"), "learned-untrained");
        QCOMPARE(warningsWith("volute.trained_coverage", "0.1,0.5"), "learned-untrained");
        QCOMPARE(warningsWith("volute.trained_reach", "0.2,0.9"), "learned-untrained");
    }

    /// Spokes do not reach the corners of k-space, where a checkerboard lies.
    void theUnconfirmedMapHoldsWhatNoSampleSees() {
        const auto shareIn = [&](const std::function<double(Point)>& added) {
            Observer observer;
            Report report;
            const JobResults results = runJob({.recipe = options(adding(added) + " strength=1 support=none"),
                                               .scan = noisyScanOf(asymmetricObject(), 110),
                                               .saves = {Saved::Unconfirmed}},
                                              report, observer);
            const std::size_t inside = indexIn({64, 64, 1}, {32, 32, 0});
            return results.saved.at(Saved::Unconfirmed).values[inside].real() / added({});
        };
        QVERIFY(std::abs(shareIn([](Point place) { return 0.1 * std::cos(pi * (place[0] + place[1])); }) - 1) < 0.1);
        VERIFY_BELOW(std::abs(shareIn([](Point place) { return 0.1 * std::exp(-dot(place, place) / 200); })), 0.15);
    }

    void nothingIsAddedBeyondTheTrajectorysReach() {
        const Scan scan = noisyScanOf(asymmetricObject(), 110);
        writeFile(
            scratch_.path("stripes.onnx"),
            onnxBytes(
                R"(g (float[1,2,H,W] x) => (float[1,2,H,W] y) <float[2,2,2,2] w = {1,1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0}, float[1] firm = {1e9}> {
        z = volute.DataConsistency(x, firm)  half = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(z)
        stripes = ConvTranspose<strides = [2, 2]>(half, w)  y = Add(z, stripes) })"));
        const auto changeOn = [&](const std::string& matrix) {
            const std::string grid = " encoded-matrix=64x64 matrix=" + matrix;
            return relativeError(
                run(scan, options("method=learned strength=1 model=" + scratch_.path("stripes.onnx") + grid))
                    .image.values,
                run(scan, options("method=wavelet" + grid)).image.values);
        };
        QVERIFY(changeOn("64x64") > 0.5);
        VERIFY_BELOW(changeOn("128x128"), 0.15);
    }

    void nothingAppearsInAUniformPhantom() {
        const Extent matrix{64, 64, 1};
        Array<Complex> disc(volumeOf(matrix));
        std::ranges::generate(disc, [&, voxel = std::size_t{0}]() mutable {
            return length(fromCentre(voxel++, matrix)) < 26 ? 1.0F : 0.0F;
        });
        for (const float deviation : {0.003F, 0.1F, 0.7F}) {
            // The range of the values well inside.
            const auto blemish = [&](const char* method) {
                const Array<Complex> image = run(noisyScanOf(disc, 40, deviation), options(method)).image.values;
                Array<double> inside;
                for (std::size_t voxel = 0; voxel < image.size(); ++voxel) {
                    inside.insert(inside.end(), length(fromCentre(voxel, matrix)) < 20 ? 1 : 0, std::abs(image[voxel]));
                }
                return std::ranges::max(inside) - std::ranges::min(inside);
            };
            VERIFY_BELOW(blemish("method=learned"), blemish("method=wavelet") + 0.01);
        }
    }

    void aNegativeLambdaIsAFault() {
        writeFile(scratch_.path("negative.onnx"), onnxBytes(R"(g (float[1,2,H,W] x) => (float[1,2,H,W] y) {
        l = ReduceMean<axes = [1]>(x)  n = Neg(l)  y = volute.DataConsistency(x, n) })"));
        VERIFY_CONTAINS(failureOf([&] {
                            run(standardScan().scan(),
                                options("method=learned model=" + scratch_.path("negative.onnx")));
                        }),
                        "may not be negative");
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
            QCOMPARE_GT(kept("method=learned"), std::max(0.5, kept("method=wavelet") - 0.08));
        }
    }

    void lesionsUnderTheNoiseFadeNoMoreThanUnderWavelet() {
        const Extent matrix{64, 64, 1};
        const auto inLesion = [&](std::size_t voxel) {
            const Point place = fromCentre(voxel, matrix);
            return length(place) < 22 && std::hypot(std::remainder(place[0], 9), std::remainder(place[1], 9)) < 1.5;
        };
        const auto sumWith = [&](float contrast, const char* method) {
            Array<Complex> object(volumeOf(matrix));
            for (std::size_t voxel = 0; voxel < object.size(); ++voxel) {
                object[voxel] =
                    (length(fromCentre(voxel, matrix)) < 28 ? 1.0F : 0.0F) + (inLesion(voxel) ? contrast : 0);
            }
            const Array<Complex> image = run(noisyScanOf(object, 100, 0.7F), options(method)).image.values;
            double sum = 0;
            for (std::size_t voxel = 0; voxel < image.size(); ++voxel) {
                sum += inLesion(voxel) ? std::abs(image[voxel]) : 0;
            }
            return sum;
        };
        const auto kept = [&](const char* method) { return sumWith(0.1F, method) - sumWith(0, method); };
        QCOMPARE_GT(kept("method=learned"), 0.93 * kept("method=wavelet"));
        VERIFY_BELOW(kept("method=learned strength=1"), 0.8 * kept("method=wavelet"));
    }

    void smallNodulesInAirSurviveInAVolume() {
        const Extent matrix{32, 32, 32};
        const auto inNodule = [&](std::size_t voxel) {
            const Point place = fromCentre(voxel, matrix);
            return distance({std::abs(place[0]), std::abs(place[1]), std::abs(place[2])}, {4, 4, 4}) < 1.5;
        };
        Array<Complex> object = ball(matrix, 14);
        for (std::size_t voxel = 0; voxel < object.size(); ++voxel) {
            object[voxel] *= length(fromCentre(voxel, matrix)) > 12 ? 1.0F : 0.0F;
            object[voxel] += inNodule(voxel) ? 0.12F : 0.0F;
        }
        const Scan scan = withNoise(acquire(object, matrix, {TrajectoryKind::Koosh, 1200, 32}), 0.15F);
        const auto kept = [&](const char* method) {
            const Array<Complex> image = run(scan, options(method)).image.values;
            double sum = 0;
            for (std::size_t voxel = 0; voxel < image.size(); ++voxel) {
                sum += inNodule(voxel) ? image[voxel].real() : 0;
            }
            return sum;
        };
        QCOMPARE_GT(kept("method=learned"), 0.9 * kept("method=wavelet"));
        VERIFY_BELOW(kept("method=learned strength=1"), 0.7 * kept("method=wavelet"));
    }

    /// A network that kept to one direction of planes would smooth within them, and leave stripes across them.
    void aNoisyBallIsAsSmoothAlongEveryAxis() {
        const Extent matrix{32, 32, 32};
        const Scan scan = withNoise(acquire(ball(matrix, 13), matrix, {TrajectoryKind::Koosh, 600, 32}), 0.5F);
        const Array<Complex> image = run(scan, options("method=learned strength=1")).image.values;
        const auto roughness =
            mapped<std::vector<double>>(std::array<std::size_t, 3>{1, 32, 1024}, [&](std::size_t step) {
                double squares = 0;
                for (std::size_t voxel = 0; voxel < image.size(); ++voxel) {
                    squares +=
                        length(fromCentre(voxel, matrix)) < 9 ? std::norm(image[voxel + step] - image[voxel]) : 0;
                }
                return std::sqrt(squares);
            });
        VERIFY_BELOW(std::ranges::max(roughness), 1.25 * std::ranges::min(roughness));
    }

    /// With z = x, the alternation is an iteration for least squares.
    void everyTransformIsUndone() {
        const Scan scan = standardScan().scan();
        for (const auto& [shape, factor, key, value] : {std::tuple("1,2,H,W", "1", "volute.normalise", "none"),
                                                        {"1,2,H,W", "1", "volute.phase", "remove"},
                                                        {"1,2,H,W", "0", "volute.residual", "true"},
                                                        {"1,1,H,W", "1", "volute.normalise", "level"}}) {
            const Result result = run(scan, options(scaling(shape, factor, {{key, value}}) +
                                                    " support=none lambda=0.2 iterations=4 strength=1"));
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

    void aMaskIsUsedAsGivenAndHasNoEdge() {
        const Scan scan = standardScan().scan();
        writeNpyArray(scratch_.path("mask.npy"), {{64, 64}, false, [](const auto& i) { return i[0] < 32 ? 1 : 0; }},
                      "<f4", false);
        // A model that gives zeros, and is trusted, clears the voxels that it works on.
        const std::string settings =
            scaling("1,2,H,W", "0") + " lambda=10 iterations=1 strength=1 support=" + scratch_.path("mask.npy");
        const Result result = run(scan, options(settings));
        QCOMPARE(solverOf(result).supportShare, 0.5);
        QVERIFY(std::abs(result.image.values[40 * 64 + 25]) < 0.1 && std::abs(result.image.values[35 * 64 + 39]) > 1);
        const Array<Complex> classical = run(scan, options("method=wavelet")).image.values;
        const auto keptAt = [&](std::size_t x) {
            return std::abs(result.image.values[2048 + x] / classical[2048 + x]);
        };
        for (std::size_t x = 25; x < 34; ++x) {
            QVERIFY(keptAt(x + 1) > keptAt(x) - 0.01 && keptAt(x + 1) < keptAt(x) + 0.5);
        }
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
#include "core/pipeline/pipeline.hpp"
#include "learned_test.moc"
