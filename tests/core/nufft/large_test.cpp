#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scans.hpp"
#include "tests/support/transforms.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

/// Sizes at which a float index or a 32-bit offset would go wrong.
class LargeTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        if (availableBytes() < std::size_t{4} << 30) {
            QSKIP("less than 4 GiB of memory is free");
        }
    }

    void moreThanTwoToThe24Samples() {
        const Extent matrix{32, 32, 1};
        const Array<Point> points = randomPoints((std::size_t{1} << 24) + 1001, matrix, 1);
        const auto last = std::span(points).last(2000);
        CpuNufft nufft(points, {matrix});
        const Array<Complex> image = noise(volumeOf(matrix), 2);
        Array<Complex> samples = nufft.forward(image);
        const Array<Complex> expected = exactForward(image, matrix, last);
        VERIFY_BELOW(relativeError(std::span(samples).last(last.size()), expected), 1e-4);

        std::fill_n(samples.begin(), samples.size() - last.size(), 0);
        VERIFY_BELOW(
            relativeError(nufft.adjoint(samples), exactAdjoint(std::span(samples).last(last.size()), matrix, last)),
            1e-4);
    }

    void gridTimesCoilsBeyondTwoToThe31Values() {
        const NufftShape shape{{1024, 1024, 1}, 1400, 1e-2};
        Acquired acquired{shape.matrix, 4, randomPoints(4, shape.matrix, 3), 2, noise(4 * shape.coils, 5)};
        std::ranges::for_each(acquired.samples, [](Complex& value) { value *= 1e-5F; });
        QCOMPARE_GT(volumeOf(CpuNufft(acquired.points, shape).plan().grid()) * shape.coils, std::size_t{1} << 31);
        const Array<Complex> lastCoil = noise(4, 4);
        std::ranges::copy(lastCoil, acquired.samples.end() - 4);
        Array<Complex> expected = exactAdjoint(lastCoil, shape.matrix, acquired.points);
        std::ranges::for_each(expected, [](Complex& value) { value = std::abs(value); });
        VERIFY_BELOW(
            relativeError(run(acquired.scan(), options("traj-units=radians density=none tolerance=1e-2")).image.values,
                          expected),
            1e-2);
    }

    void whatCannotFitIsRefusedBeforeItIsAllocated() {
        const Acquired acquired = acquire(ball({8, 8, 8}, 2), {8, 8, 8}, {TrajectoryKind::Koosh, 50, 8}, 8);
        resetPeakBytes();
        for (const char* matrix : {"matrix=8192x8192x8192", "matrix=65536x65536x65536"}) {
            VERIFY_CONTAINS(refusalOf([&] { run(acquired.scan(), options(matrix)); }), "GiB of memory");
        }
        VERIFY_BELOW(peakBytes(), 1e7);
    }
};

QTEST_APPLESS_MAIN(LargeTest)
#include "large_test.moc"
