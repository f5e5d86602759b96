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

    void arraysGiveTheImageOfTheirExactSamples() {
        // Every line of an 8x6 grid, of one bright voxel at (2, -1) from the centre.
        std::vector<double> k;
        std::vector<Complex> kspace;
        for (std::size_t i = 0; i < 48; ++i) {
            const Point point = fromCentre(i, {8, 6, 1}) * Point{2 * pi / 8, 2 * pi / 6, 0};
            k.insert(k.end(), {point[0], point[1]});
            kspace.emplace_back(std::polar(1 / std::sqrt(48.0), point[1] - 2 * point[0]));
        }
        const api::Options options{{"matrix", "8x6"}, {"traj-units", "radians"}};
        const api::Arrays arrays{{"traj", {k, {6, 8, 2}}}};
        const api::Image image = api::reconstructArrays({kspace, {6, 8}}, arrays, options);
        QVERIFY((image.shape() == std::array<std::size_t, 6>{8, 6, 1, 1, 1, 1}));
        for (std::size_t voxel = 0; voxel < 48; ++voxel) {
            VERIFY_BELOW(std::abs(std::abs(image.values()[voxel]) - (voxel == 2 * 8 + 6 ? 1.0 : 0.0)), 3e-4);
        }
        for (const api::Arrays& wrong :
             {api::Arrays{{"traj", {k, {6, 9, 2}}}}, {{"traj", {k, {6, 8, 2}}}, {"fov", {k, {96}}}}, {}}) {
            QCOMPARE(kindOf([&] { api::reconstructArrays({kspace, {6, 8}}, wrong, options); }),
                     api::Error::Kind::Refused);
        }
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
