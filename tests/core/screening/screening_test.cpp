#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scans.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class ScreeningTest : public QObject {
    Q_OBJECT

    static constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    const Acquired clean_ = standardScan(4);
    const Array<Complex> reference_ = run(clean_.scan()).image.values;

private slots:
    void oneNanIsLocatedAndItsPositionLeavesEveryCoil() {
        Acquired spoilt = clean_;
        spoilt.at(7, 2, 31) = {1, nan};
        for (const char* density : {"density=auto", "density=pipe", "density=voronoi"}) {
            const Result result = run(spoilt.scan(), options(density));
            QCOMPARE(warningsOf(result.report.findings), "non-finite-sample");
            QCOMPARE(tallyOf(result.report.findings, "non-finite-sample"), "1 at readout 7, coil 2, sample 31");
            VERIFY_BELOW(relativeError(result.image.values, run(clean_.scan(), options(density)).image.values), 1e-3);

            // The same bits as a scan in which that point never was.
            Acquired without = clean_;
            without.points[7 * 128 + 31][0] = nan;
            without.at(7, 0, 31) = 5;
            QVERIFY(sameBits(result.image.values, run(without.scan(), options(density)).image.values));
        }
    }

    void theFirstPlaceFollowsTheFileAndNotTheCoil() {
        Acquired spoilt = clean_;
        spoilt.at(50, 0, 1) = nan;
        spoilt.at(3, 3, 9) = std::numeric_limits<float>::infinity();
        QCOMPARE(tallyOf(run(spoilt.scan()).report.findings, "non-finite-sample"), "2 at readout 3, coil 3, sample 9");
    }

    void anInfiniteCoordinateIsLocated() {
        Acquired spoilt = clean_;
        spoilt.points[12 * 128 + 100][1] = -qInf();
        const Result result = run(spoilt.scan());
        QCOMPARE(warningsOf(result.report.findings), "non-finite-coordinate");
        QCOMPARE(tallyOf(result.report.findings, "non-finite-coordinate"), "1 at readout 12, sample 100");
        VERIFY_BELOW(relativeError(result.image.values, reference_), 1e-3);
        VERIFY_CONTAINS(refusalOf([&] { run(spoilt.scan(), options("non-finite=error")); }), "readout 12, sample 100");
    }

    void aCoilIsDroppedAboveOnePerCent() {
        for (const std::size_t count : {129, 130, 101 * 128}) {
            Acquired spoilt = clean_;
            std::fill_n(&spoilt.at(0, 1, 0), count, nan);
            const Result result = run(spoilt.scan());
            QCOMPARE(warningsOf(result.report.findings), count == 129 ? "non-finite-sample" : "dead-coil");
            // Coil 1 holds a fifth of the power.
            Array<Complex> expected = reference_;
            std::ranges::for_each(expected, [&](Complex& value) { value *= count == 129 ? 1 : std::sqrt(0.8F); });
            VERIFY_BELOW(relativeError(result.image.values, expected), count == 129 ? 0.01 : 1e-5);
        }
    }

    void aCoilThatIsLeftOutHasNoSay() {
        Acquired spoilt = clean_;
        spoilt.at(3, 3, 7) = nan;
        spoilt.at(9, 3, 100) = 1e20F;
        Acquired fewer = clean_;
        fewer.samples.resize(3 * fewer.points.size());
        for (const std::string method : {"method=gridding", "method=sense"}) {
            const Result result = run(spoilt.scan(), options(method + " exclude-coils=3"));
            const Result without = run(fewer.scan(), options(method));
            QCOMPARE(warningsOf(result.report.findings), warningsOf(without.report.findings));
            QVERIFY(sameBits(result.image.values, without.image.values));
        }
        VERIFY_CONTAINS(refusalOf([&] { run(clean_.scan(), options("exclude-coils=1,4")); }),
                        "names coil 4, and the scan has 4 coils");
        VERIFY_CONTAINS(refusalOf([&] { run(clean_.scan(), options("exclude-coils=0:")); }), "leaves no coil");
    }

    void readoutsLostInEveryCoilKillNoCoil() {
        for (const std::size_t coils : {1, 4}) {
            Acquired spoilt = standardScan(coils);
            for (std::size_t coil = 0; coil < coils; ++coil) {
                std::fill_n(&spoilt.at(20, coil, 0), 2 * 128, nan);
            }
            const Result result = run(spoilt.scan());
            QCOMPARE(warningsOf(result.report.findings), "non-finite-sample");
            VERIFY_BELOW(relativeError(result.image.values, reference_), 0.02);
        }
    }

    void nothingUsableIsRefused() {
        Acquired spoilt = clean_;
        spoilt.at(7, 2, 31) = nan;
        VERIFY_CONTAINS(refusalOf([&] { run(spoilt.scan(), options("non-finite=error")); }),
                        "readout 7, coil 2, sample 31");
        std::ranges::fill(spoilt.samples, nan);
        VERIFY_CONTAINS(refusalOf([&] { run(spoilt.scan()); }), "in every coil");
        std::ranges::fill(spoilt.samples, 0);
        VERIFY_CONTAINS(refusalOf([&] { run(spoilt.scan()); }), "every sample is zero");
    }

    void plusAndMinusPiInSinglePrecisionAreInRange() {
        const auto single = static_cast<float>(pi);
        Acquired edge = clean_;
        edge.points[0] = {-std::nextafter(single, 4.0F), single, 0};
        QCOMPARE(warningsOf(run(edge.scan()).report.findings), "");
        edge.points[0] = {-pi * (1 + 2e-6), 0, 0};
        QCOMPARE(warningsOf(run(edge.scan()).report.findings), "out-of-range");
    }

    void eachRangePolicyDoesWhatItSays() {
        Acquired over = standardScan().scaledBy(1.04);
        over.samples = noise(over.points.size(), 1);
        const auto imageUnder = [&](const char* policy) {
            return run(over.scan(), options(text("density=none out-of-range={}", policy))).image.values;
        };
        VERIFY_BELOW(relativeError(imageUnder("wrap"), exactAdjoint(over.samples, over.matrix, over.points)), 1e-4);
        VERIFY_BELOW(relativeError(imageUnder("rescale"), exactAdjoint(over.samples, over.matrix, clean_.points)),
                     1e-4);
        Array<Complex> inside = over.samples;
        for (std::size_t i = 0; i < inside.size(); ++i) {
            inside[i] *= std::max(std::abs(over.points[i][0]), std::abs(over.points[i][1])) > pi ? 0.0F : 1.0F;
        }
        VERIFY_BELOW(relativeError(imageUnder("drop"), exactAdjoint(inside, over.matrix, over.points)), 1e-4);
        VERIFY_CONTAINS(refusalOf([&] { imageUnder("error"); }), "first at readout 0, sample 0");
    }

    void rescalingIsNotLedByAWildPoint() {
        Acquired spoilt = clean_;
        spoilt.points[300][0] = 1e30;
        VERIFY_BELOW(relativeError(run(spoilt.scan(), options("out-of-range=rescale")).image.values, reference_), 1e-3);
    }
};

QTEST_APPLESS_MAIN(ScreeningTest)
#include "screening_test.moc"
