// The solvers and priors, on problems whose answers are known in closed form.
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/compute/watch.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/solvers/problem.hpp"
#include "tests/support/checks.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class SolversTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Backend> backend_ = makeCpuBackend(2);

    /// ½ Σ weights · |x - wanted|²
    struct Diagonal {
        Backend& backend;
        Array<float> weights;
        Array<Complex> wanted;
        Buffer<float> onDevice = backend.upload(weights);
        Buffer<Complex> projected =
            backend.upload(tabulate(wanted.size(), [this](std::size_t i) { return wanted[i] * weights[i]; }));

        [[nodiscard]] LeastSquares term() const {
            return {[this](const Buffer<Complex>& in, Buffer<Complex>& out) {
                        backend.combine(1, in, 0, out);
                        backend.multiplyRows(out, onDevice);
                    },
                    projected, backend.innerProduct(backend.upload(wanted), projected).real()};
        }
    };

private slots:
    void conjugateGradientsFindTheTikhonovSolutionAndReportItsResidual() {
        const Diagonal problem{*backend_, positiveNoise(500, 1), noise(500, 2)};
        const Solution solution = solveQuadratic(*backend_, problem.term(), {0.5, 100, {}, 1e-5});
        const auto shrunk = [&](std::size_t i) { return problem.weights[i] / (problem.weights[i] + 0.5); };
        const auto sum = [&](const auto& factor) {
            double total = 0;
            for (std::size_t i = 0; i < 500; ++i) {
                total += problem.weights[i] * std::norm(problem.wanted[i]) * factor(shrunk(i));
            }
            return total;
        };
        const double gain = sum([](double s) { return s; }) / sum([](double s) { return s * s; });
        VERIFY_BELOW(
            relativeError(backend_->download(solution.series),
                          tabulate(500, [&](std::size_t i) { return Exact(problem.wanted[i]) * shrunk(i) * gain; })),
            1e-4);
        QCOMPARE(solution.log.stop, StopReason::Converged);
        VERIFY_BELOW(solution.log.residuals.size(), 12);
        const double residual =
            std::sqrt(sum([](double s) { return (1 - s) * (1 - s); }) / sum([](double /*s*/) { return 1; }));
        VERIFY_BELOW(std::abs(solution.log.residuals.back() - residual), 1e-4);
    }

    /// Total variation moves each side of a step towards the other by strength / length.
    void totalVariationShrinksAStepInSpaceOrTime() {
        for (const Shape& shape : {Shape{{8, 1, 1}, 1}, {{1, 1, 8}, 1}, {{1, 1, 1}, 8}}) {
            const Complex turn(0.6F, 0.8F);
            const Diagonal problem{*backend_, Array<float>(8, 1),
                                   tabulate(8, [&](std::size_t i) { return i < 2 ? turn : 0; })};
            const Solution solution = solveProximal(*backend_, problem.term(), *makeVariationPrior(*backend_, shape, 1),
                                                    {0.3, 400, {}, 1e-7});
            VERIFY_BELOW(relativeError(backend_->download(solution.series),
                                       tabulate(8, [&](std::size_t i) { return turn * (i < 2 ? 0.85F : 0.05F); })),
                         1e-3);
        }
    }

    void waveletThresholdingCommutesWithEveryShift() {
        const Shape shape{{21, 18, 1}};
        const auto shifted = [&](const Array<Complex>& image) {
            return tabulate(image.size(), [&](std::size_t i) { return image[(i / 21 + 5) % 18 * 21 + (i + 1) % 21]; });
        };
        const auto shrunk = [&](const Array<Complex>& image) {
            Buffer<Complex> buffer = backend_->upload(image);
            makeWaveletPrior(*backend_, shape)->shrink(buffer, 1);
            return backend_->download(buffer);
        };
        const Array<Complex> image = noise(shape.values(), 3);
        QVERIFY(sameBits(shrunk(shifted(image)), shifted(shrunk(image))));
        VERIFY_BELOW(0.3, relativeError(shrunk(image), image));
    }

    /// One weight stands so little above the many others that the power method misses it.
    void fistaSurvivesACurvatureThatItFirstMissed() {
        Array<float> weights(40'000, 1);
        weights[77] = 2;
        const Diagonal problem{*backend_, weights, noise(weights.size(), 4)};
        const Solution solution =
            solveProximal(*backend_, problem.term(), *makeWaveletPrior(*backend_, {{200, 200, 1}}), {0, 100, {}, 1e-6});
        VERIFY_BELOW(relativeError(backend_->download(solution.series), problem.wanted), 1e-4);
    }

    void divergenceIsAFailureThatNamesTheIteration() {
        const Diagonal problem{*backend_, positiveNoise(64, 5), noise(64, 6)};
        const auto prior = makeWaveletPrior(*backend_, {{8, 8, 1}});
        LeastSquares term = problem.term();
        Complex fault = 1;
        term.normal = [&, honest = term.normal](const Buffer<Complex>& in, Buffer<Complex>& out) {
            honest(in, out);
            backend_->combine(fault, out, 0, out);
        };
        const SolverSettings settings{0.01, 50, [&](const SolverLog& log, const Buffer<Complex>& /*series*/) {
                                          fault = log.residuals.size() >= 2 ? std::nanf("") : fault;
                                          return false;
                                      }};
        const auto badIteration = [](const auto& solve) {
            std::optional<std::size_t> iteration;
            failureOf([&] { withContext(solve, [&](BadValues& bad) { iteration = bad.iteration; }); });
            return iteration.value_or(0);
        };
        QCOMPARE(badIteration([&] { solveQuadratic(*backend_, term, settings); }), 3);
        fault = 1;
        QCOMPARE(badIteration([&] { solveProximal(*backend_, term, *prior, settings); }), 3);
        fault = -1;
        VERIFY_CONTAINS(failureOf([&] { solveProximal(*backend_, term, *prior, {0.01, 50}); }), "times the data");
    }

    void nothingIsAllocatedInAnIteration() {
        const Diagonal problem{*backend_, positiveNoise(64, 5), noise(64, 6)};
        std::size_t inUse = 0;
        const SolverSettings settings{0.01, 30, [&](const SolverLog& log, const Buffer<Complex>& /*series*/) {
                                          if (log.residuals.size() == 1) {
                                              resetPeakBytes();
                                              inUse = bytesInUse();
                                          }
                                          return false;
                                      }};
        solveQuadratic(*backend_, problem.term(), settings);
        QCOMPARE(peakBytes(), inUse);
        solveProximal(*backend_, problem.term(), *makeVariationPrior(*backend_, {{8, 8, 1}}, 1), settings);
        QCOMPARE(peakBytes(), inUse);
    }
};

QTEST_APPLESS_MAIN(SolversTest)
#include "solvers_test.moc"
