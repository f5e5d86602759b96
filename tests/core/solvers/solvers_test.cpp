// The solvers and penalties, on problems whose answers are known in closed form.
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/compute/watch.hpp"
#include "core/data/axes.hpp"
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

    /// ½ Σ weights · |x - wanted|², for which solvers need only the normal form.
    struct Diagonal final : LinearOperator {
        Diagonal(Backend& own, Array<float> diagonal, Array<Complex> answer)
            : LinearOperator(own, {{answer.size(), 1, 1}}, {{answer.size(), 1, 1}}), weights(std::move(diagonal)),
              wanted(std::move(answer)), onDevice(own.upload(weights)),
              data{own.upload(tabulate(wanted.size(), [this](std::size_t i) { return wanted[i] * weights[i]; }))} {
            data.energy = own.innerProduct(own.upload(wanted), data.image).real();
        }
        void forward(Input /*x*/, Output /*y*/) override { QFAIL("a solver used the forward operator"); }
        void adjoint(Input /*y*/, Output /*x*/) override { QFAIL("a solver used the adjoint"); }
        void normal(Input x, Output out) override {
            backend().combine(fault, x, 0, out);
            backend().multiplyRows(out, onDevice);
        }
        Problem with(std::vector<Penalty> penalties) { return {*this, data, std::move(penalties)}; }

        Array<float> weights;
        Array<Complex> wanted;
        Buffer<float> onDevice;
        BackProjection data;
        Complex fault = 1;
    };

private slots:
    void conjugateGradientsFindTheTikhonovSolutionAndReportItsResidual() {
        Diagonal problem{*backend_, positiveNoise(500, 1), noise(500, 2)};
        const Solution solution = solveByConjugateGradients(problem.with({tikhonovPenalty(0.5)}), {100, {}, 1e-5});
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

    /// Total variation moves each side of a step towards the other by lambda / length.
    void totalVariationShrinksAStepInSpaceOrTime() {
        for (const Shape& shape : {Shape{{8, 1, 1}, 1}, {{1, 1, 8}, 1}, {{1, 1, 1}, 8}}) {
            const Complex phase(0.6F, 0.8F);
            Diagonal problem{*backend_, Array<float>(8, 1),
                             tabulate(8, [&](std::size_t i) { return i < 2 ? phase : 0; })};
            const Solution solution = solveByFista(
                problem.with(
                    {variationPenalty(*backend_, shape, 0.3, 1,
                                      {{TimeAxis::regular(TimeKind::Time, shape.frames, 1, shape.frames).next}})}),
                {400, {}, 1e-7});
            VERIFY_BELOW(relativeError(backend_->download(solution.series),
                                       tabulate(8, [&](std::size_t i) { return phase * (i < 2 ? 0.85F : 0.05F); })),
                         1e-3);
        }
    }

    /// A step in a cycle has two edges, so each side moves twice as far.
    void aHeartbeatHasNoEnds() {
        Diagonal problem{*backend_, Array<float>(8, 1), tabulate(8, [](std::size_t i) { return i < 2 ? 1 : 0; })};
        const TimeWeight heart{TimeAxis::regular(TimeKind::Heart, 8, 1, 8).next, 0.5};
        const Solution solution =
            solveByFista(problem.with({variationPenalty(*backend_, {{1, 1, 1}, 8}, 0.6, 1, {heart})}), {400, {}, 1e-7});
        VERIFY_BELOW(relativeError(backend_->download(solution.series),
                                   tabulate(8, [](std::size_t i) { return i < 2 ? 0.7 : 0.1; })),
                     1e-3);
    }

    /// Two L1 norms and a square: x = soft(y, a + b) / (1 + c).
    void severalPenaltiesAddUp() {
        const auto soft = [](Complex value, double by) {
            return value * static_cast<float>(std::max(0.0, 1 - by / std::abs(value)));
        };
        const auto prox = [&](Output values, double by) {
            Array<Complex> host(values.size());
            backend_->download<Complex>(values, host);
            backend_->upload<Complex>(tabulate(host.size(), [&](std::size_t i) { return soft(host[i], by); }), values);
        };
        // Away from their kinks, the proximal average of the two norms is their sum.
        const Array<Complex> phases = noise(200, 7);
        Diagonal problem{*backend_, Array<float>(200, 1),
                         tabulate(200, [&](std::size_t i) { return phases[i] + phases[i] / std::abs(phases[i]); })};
        const Solution solution =
            solveByFista(problem.with({{0.1, prox}, tikhonovPenalty(0.5), {0.2, prox}}), {200, {}, 1e-7});
        VERIFY_BELOW(relativeError(backend_->download(solution.series),
                                   tabulate(200, [&](std::size_t i) { return soft(problem.wanted[i], 0.3) / 1.5F; })),
                     1e-4);
    }

    void waveletThresholdingCommutesWithEveryShift() {
        const Shape shape{{21, 18, 1}};
        const auto shifted = [&](const Array<Complex>& image) {
            return tabulate(image.size(), [&](std::size_t i) { return image[(i / 21 + 5) % 18 * 21 + (i + 1) % 21]; });
        };
        const auto shrunk = [&](const Array<Complex>& image) {
            Buffer<Complex> buffer = backend_->upload(image);
            waveletPenalty(*backend_, shape, 1).prox(buffer, 1);
            return backend_->download(buffer);
        };
        const Array<Complex> image = noise(shape.values(), 3);
        QVERIFY(sameBits(shrunk(shifted(image)), shifted(shrunk(image))));
        VERIFY_BELOW(0.3, relativeError(shrunk(image), image));
    }

    /// One weight stands so little above the many others that the power method misses it.
    void fistaSurvivesTooSmallALipschitzConstant() {
        Array<float> weights(40'000, 1);
        weights[77] = 2;
        Diagonal problem{*backend_, weights, noise(weights.size(), 4)};
        const Solution solution =
            solveByFista(problem.with({waveletPenalty(*backend_, {{200, 200, 1}}, 0)}), {100, {}, 1e-6});
        VERIFY_BELOW(relativeError(backend_->download(solution.series), problem.wanted), 1e-4);
    }

    void divergenceIsAFailureThatNamesTheIteration() {
        Diagonal problem{*backend_, positiveNoise(64, 5), noise(64, 6)};
        const Problem quadratic = problem.with({tikhonovPenalty(0.01)});
        const Problem sparse = problem.with({waveletPenalty(*backend_, {{8, 8, 1}}, 0.01)});
        Complex& fault = problem.fault;
        const SolverSettings settings{50, [&](const SolverLog& log, Input /*series*/) {
                                          fault = log.residuals.size() >= 2 ? std::nanf("") : fault;
                                          return false;
                                      }};
        const auto badIteration = [](const auto& solve) {
            std::optional<std::size_t> iteration;
            failureOf([&] { withContext(solve, [&](BadValues& bad) { iteration = bad.iteration; }); });
            return iteration.value_or(0);
        };
        QCOMPARE(badIteration([&] { solveByConjugateGradients(quadratic, settings); }), 3);
        fault = 1;
        QCOMPARE(badIteration([&] { solveByFista(sparse, settings); }), 3);
        fault = -1;
        VERIFY_CONTAINS(failureOf([&] { solveByFista(sparse, {50}); }), "its image grows");
    }

    void nothingIsAllocatedInAnIteration() {
        Diagonal problem{*backend_, positiveNoise(64, 5), noise(64, 6)};
        std::size_t inUse = 0;
        const SolverSettings settings{30, [&](const SolverLog& log, Input /*series*/) {
                                          if (log.residuals.size() == 1) {
                                              resetPeakBytes();
                                              inUse = bytesInUse();
                                          }
                                          return false;
                                      }};
        solveByConjugateGradients(problem.with({tikhonovPenalty(0.01)}), settings);
        QCOMPARE(peakBytes(), inUse);
        const Shape shape{{8, 8, 1}};
        solveByFista(problem.with({variationPenalty(*backend_, shape, 0.01), waveletPenalty(*backend_, shape, 0.01)}),
                     settings);
        QCOMPARE(peakBytes(), inUse);
    }
};

QTEST_APPLESS_MAIN(SolversTest)
#include "solvers_test.moc"
