#include "core/analysis/metrics.hpp"

#include "tests/support/checks.hpp"

#include <algorithm>
#include <cmath>

using namespace volute;

namespace {

/// tests/core/analysis/metrics_reference.py makes the same images.
Array<double> pattern(std::size_t count, double disturbance) {
    Array<double> values(count);
    for (std::size_t i = 0; i < count; ++i) {
        const auto n = static_cast<double>(i);
        values[i] = 3 + std::sin(0.37 * n) * std::cos(0.011 * n) + disturbance * (0.5 + std::sin(1e-3 * n * n));
    }
    return values;
}

} // namespace

class MetricsTest : public QObject {
    Q_OBJECT

private slots:
    /// The figures are those that metrics_reference.py prints.
    void agreesWithScikitImage_data() {
        QTest::addColumn<std::vector<std::size_t>>("shape");
        QTest::addColumn<Similarity>("expected");
        QTest::newRow("131x120x1") << std::vector<std::size_t>{131, 120, 1}
                                   << Similarity{0.0572832422, 21.1974951465, 0.9536779287, 0.9862204061};
        QTest::newRow("30x9x1") << std::vector<std::size_t>{30, 9, 1}
                                << Similarity{0.0586053128, 20.8720887868, 0.9531422080, 0.9531422080};
        QTest::newRow("17x20x15") << std::vector<std::size_t>{17, 20, 15}
                                  << Similarity{0.0577061174, 21.1328732882, 0.9596640401, 0.9534659609};
    }

    void agreesWithScikitImage() {
        const QFETCH(std::vector<std::size_t>, shape);
        const QFETCH(Similarity, expected);
        const std::size_t count = shape[0] * shape[1] * shape[2];
        const Similarity found = compareImages(pattern(count, 0), pattern(count, 0.2), shape);
        for (const auto figure : {&Similarity::nrmse, &Similarity::psnr, &Similarity::ssim, &Similarity::msSsim}) {
            VERIFY_BELOW(std::abs(found.*figure - expected.*figure), 1e-8);
        }
    }

    void isFiniteOnFlatSmallAndExtremeImages() {
        for (const std::vector<std::size_t>& shape :
             {std::vector<std::size_t>{}, {2}, {3, 2}, {7, 7}, {40, 3, 2}, {20, 20, 8, 2}}) {
            std::size_t count = 1;
            std::ranges::for_each(shape, [&](std::size_t side) { count *= side; });
            const std::vector images{Array<double>(count, 0), Array<double>(count, 5), Array<double>(count, -1e300),
                                     Array<double>(count, 1e-310), pattern(count, 1)};
            for (std::size_t pair = 0; pair < 25; ++pair) {
                const Similarity found = compareImages(images[pair / 5], images[pair % 5], shape);
                QVERIFY(std::isfinite(found.nrmse + found.psnr));
                VERIFY_BELOW(std::max(std::abs(found.ssim), std::abs(found.msSsim)), 1 + 1e-9);
                if (pair / 5 == pair % 5) {
                    QVERIFY(found.nrmse == 0 && found.psnr == Similarity::equalPsnr);
                    VERIFY_BELOW(2 - found.ssim - found.msSsim, 1e-9);
                }
            }
        }
    }
};

QTEST_APPLESS_MAIN(MetricsTest)
#include "metrics_test.moc"
