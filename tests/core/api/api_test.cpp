#include "tests/app/program.hpp"
#include "tests/support/tools.hpp"

#include <volute/volute.hpp>

using namespace volute;
using namespace volute::test;

class ApiTest : public QObject, Program {
    Q_OBJECT

    static std::optional<api::Error::Kind> kindOf(const std::function<void()>& work) {
        try {
            work();
        } catch (const api::Error& error) {
            return error.kind();
        }
        return {};
    }

    static bool succeeds(const std::vector<std::string>& words) {
        return !outputOf(QCoreApplication::applicationDirPath() + "/../bin/volute", words).startsWith("FAILED");
    }

private slots:
    void initTestCase() {
        scratch_ = std::make_unique<Scratch>();
        QVERIFY(succeeds({"simulate", "-o", scratch_->path("scan.h5"), "--matrix", "32x24", "--coils", "2", "--fault",
                          "nan-sample"}));
    }

    void anImageIsThatOfTheCommandLine() {
        QVERIFY(succeeds({"recon", scratch_->path("scan.h5"), "-o", scratch_->path("image.npy"), "--method", "sense",
                          "--device", "cpu"}));
        const api::Image image = api::reconstruct(scratch_->path("scan.h5"), {{"method", "sense"}, {"device", "cpu"}});
        QVERIFY((image.shape() == std::array<std::size_t, 6>{32, 24, 1, 1, 1, 1}));
        QVERIFY(std::ranges::equal(image.values(), npy("image.npy")));
        QVERIFY(image.warnings().at(0).starts_with("non-finite-sample: "));
        QCOMPARE(QJsonDocument::fromJson(image.reportJson().c_str())["version"], api::version());
        QCOMPARE(kindOf([&] { image.save(scratch_->path("image.npy")); }), api::Error::Kind::Refused);
        QCOMPARE(kindOf([&] { image.save(scratch_->path("scan.h5"), true); }), api::Error::Kind::Refused);
    }

    void errorsAndCancellationReachTheCaller() {
        const std::string scan = scratch_->path("scan.h5");
        QCOMPARE(kindOf([] { api::reconstruct("absent.h5"); }), api::Error::Kind::Refused);
        QCOMPARE(kindOf([&] { api::reconstruct(scan, {{"metod", "tv"}}); }), api::Error::Kind::Refused);
        const auto untilMethod = [](std::string_view stage, double /*fraction*/) { return stage != "method"; };
        QCOMPARE(kindOf([&] { api::reconstruct(scan, {}, untilMethod); }), api::Error::Kind::Cancelled);
        const auto throwing = [](std::string_view /*stage*/, double /*fraction*/) -> bool {
            throw std::range_error("own");
        };
        QVERIFY_THROWS_EXCEPTION(std::range_error, api::reconstruct(scan, {}, throwing));
    }

    void theTransformIsTheStatedSum() {
        const std::vector<std::array<double, 3>> k{{0.3, -2, 0}, {3, 1, 0}, {-7, 0.1, 0}};
        api::Nufft nufft(k, {5, 4, 1}, 2);
        std::vector<Complex> images(40);
        images[20 + 3 * 5 + 1] = std::sqrt(20.0F); // the second coil, at (-1, 1) from the centre
        const api::Nufft::Values samples = nufft.forward(images);
        for (std::size_t j = 0; j < k.size(); ++j) {
            QCOMPARE(samples[j], Complex());
            VERIFY_BELOW(std::abs(samples[3 + j] - Complex(std::polar(1.0, k[j][0] - k[j][1]))), 3e-4);
        }
        VERIFY_BELOW(std::abs(nufft.adjoint(samples)[36] * std::sqrt(20.0F) - 3.0F), 1e-3);
        QCOMPARE(kindOf([&] { nufft.forward(samples); }), api::Error::Kind::Refused);
        QCOMPARE(kindOf([&] { api::Nufft(k, {5, 0, 1}); }), api::Error::Kind::Refused);
        QCOMPARE(kindOf([&] { api::Nufft(k, {5, 4, 1}, 0); }), api::Error::Kind::Refused);
    }
};

QTEST_GUILESS_MAIN(ApiTest)
#include "api_test.moc"
