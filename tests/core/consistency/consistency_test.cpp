// The check of a scan against itself. Every scan is of the analytic phantom, and so is the image that a fix must give.
#include "core/base/random.hpp"
#include "core/recipe/recipe_file.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/mishaps.hpp"

using namespace volute;
using namespace volute::test;

namespace {

constexpr Extent square{64, 64, 1};
constexpr double golden = 180 / std::numbers::phi;
constexpr std::size_t spokes = 101;

Acquired phantomAt(Array<Point> points, double noise = 0.01) {
    return acquirePhantom(square, std::move(points), 128, 4, noise);
}

Acquired toldOf(Acquired acquired, Array<Point> points) {
    acquired.points = std::move(points);
    return acquired;
}

/// Each readout takes the samples of sourceOf(readout), backwards if `reverses` says so.
template <class SourceOf, class Reverses>
Acquired rearranged(Acquired sound, const SourceOf& sourceOf, const Reverses& reverses) {
    Acquired changed = sound;
    const std::size_t samples = sound.samplesPerReadout;
    for (std::size_t i = 0; i < changed.samples.size(); ++i) {
        const std::size_t readout = i / samples % sound.readouts();
        const std::size_t sample = reverses(readout) ? samples - 1 - i % samples : i % samples;
        changed.samples[i] = sound.at(sourceOf(readout), i / sound.points.size(), sample);
    }
    return changed;
}

double timeOf(std::size_t readout) { return static_cast<double>(readout) / spokes; }

} // namespace

Q_DECLARE_METATYPE(Acquired)

class ConsistencyTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    Acquired sound_ = phantomAt(spokesAt(golden, spokes));
    Image wanted_ = run(sound_.scan()).image;

    [[nodiscard]] double errorOf(const Image& image) const {
        return magnitudeError(image.volume(0), wanted_.volume(0));
    }

private slots:
    void aSoundScanAgreesWithItself_data() {
        QTest::addColumn<Acquired>("acquired");
        QTest::newRow("golden") << sound_;
        QTest::newRow("in order") << phantomAt(spokesAt(180.0 / spokes, spokes));
        QTest::newRow("noisy") << phantomAt(spokesAt(golden, spokes), 0.5);
        QTest::newRow("one coil") << acquirePhantom(square, spokesAt(golden, spokes), 128, 1);
        QTest::newRow("spiral") << acquirePhantom(square, spiralArms(16, 600, 0.8), 600, 4);
    }
    void aSoundScanAgreesWithItself() {
        const QFETCH(Acquired, acquired);
        const Report report = run(acquired.scan()).report;
        QCOMPARE(warningsOf(report.findings), "");
        const Consistency found = report.consistency.value_or(Consistency{});
        VERIFY_BELOW(found.misfit, 0.08);
        QCOMPARE(found.images.size(), 1U);
        QCOMPARE(found.readouts.size(), acquired.readouts());
    }

    void theFirstFixMendsAMishap_data() {
        QTest::addColumn<Acquired>("acquired");
        QTest::addColumn<QString>("fix");
        const auto never = [](std::size_t /*readout*/) { return false; };
        const auto isOdd = [](std::size_t readout) { return readout % 2 == 1; };
        const auto add = [&](const char* name, const char* fix, const auto& factorOf) {
            QTest::newRow(name) << multiplied(sound_, factorOf) << fix;
        };
        add("negated", "readout-phase=alternate",
            [](std::size_t readout, const Point&) { return readout % 2 == 1 ? -1.0F : 1.0F; });
        add("RF spoiling", "readout-phase=auto", [](std::size_t readout, const Point&) {
            return std::polar(1.0, 1.021 * static_cast<double>(readout * (readout + 1)));
        });
        add("jump", "motion=", [](std::size_t readout, const Point& k) {
            return std::polar(1.0, readout < 60 ? 0 : 3 * k[1] - 4 * k[0]);
        });
        add("drift",
            "motion=", [](std::size_t readout, const Point& k) { return std::polar(1.0, 6 * timeOf(readout) * k[0]); });
        add("spoilt", "exclude-readouts=17,40,41,77", [](std::size_t readout, const Point&) {
            return std::ranges::count(std::array<std::size_t, 4>{17, 40, 41, 77}, readout) > 0 ? Complex(0, 3)
                                                                                               : Complex(1);
        });
        QTest::newRow("reversed") << rearranged(sound_, std::identity{}, isOdd) << "reverse-readouts=odd";
        QTest::newRow("bipolar") << toldOf(phantomAt(spokesAt(golden + 180, spokes)), sound_.points)
                                 << "reverse-readouts=odd-about-centre";
        QTest::newRow("two passes") << rearranged(
                                           sound_,
                                           [](std::size_t at) { return at <= spokes / 2 ? 2 * at : 2 * at - spokes; },
                                           never)
                                    << "readout-order=samples:2";
        QTest::newRow("delay") << toldOf(phantomAt(spokesAt(golden, spokes, 128, 1.2)), sound_.points) << "delays=1.";
        QTest::newRow("delay in order") << toldOf(phantomAt(spokesAt(180.0 / spokes, spokes, 128, -1)),
                                                  spokesAt(180.0 / spokes, spokes))
                                        << "delays=-";
        QTest::newRow("shifted echo") << toldOf(phantomAt(spokesAt(golden, spokes, 128, 5)), sound_.points)
                                      << "delays=";
        QTest::newRow("unknown angle") << toldOf(phantomAt(spokesAt(180 / (std::numbers::phi + 2), spokes)),
                                                 sound_.points)
                                       << "turn-readouts=49.7";
        QTest::newRow("slightly other angle")
            << toldOf(phantomAt(spokesAt(golden + 0.4, spokes)), sound_.points) << "turn-readouts=111.6";
    }
    void theFirstFixMendsAMishap() {
        const QFETCH(Acquired, acquired);
        const QFETCH(QString, fix);
        const std::string path = scratch_.path("mishap.h5");
        const Result first = runRecords(path, recordsOf(acquired), headerFor(square));
        QCOMPARE_GT(errorOf(first.image), 0.12);
        const std::string offered = fixOf(first.report.findings, "model-mismatch");
        QVERIFY2(QString::fromStdString(offered).contains(fix),
                 qPrintable(messageOf(first.report.findings, "model-mismatch") +
                            messageOf(first.report.findings, "signal-changes")));
        const Result second = run(path, options(offered));
        QCOMPARE(messageOf(second.report.findings, "model-mismatch"), "");
        VERIFY_BELOW(errorOf(second.image), 0.1);
    }

    void aWrongGeneratorIsNamed() {
        const std::string path = scratch_.path("generated.h5");
        std::vector<Record> records = recordsOf(sound_);
        for (Record& record : records) {
            record.columns = 0;
            record.points.clear();
        }
        const Result wrong = runRecords(path, records, headerFor(square), "traj=radial");
        QCOMPARE(fixOf(wrong.report.findings, "model-mismatch"), "traj=golden");
        VERIFY_BELOW(errorOf(run(path, options("traj=golden")).image), 1e-3);
    }

    void repeatsAreSplitIntoImages() {
        const std::string path = scratch_.path("repeats.h5");
        const std::vector<Record> first = recordsOf(sound_);
        const std::vector<Record> later =
            recordsOf(multiplied(sound_, [](std::size_t, const Point& k) { return std::polar(0.7, 1 + 9 * k[0]); }));
        std::vector<Record> inTurn;
        for (std::size_t spoke = 0; spoke < spokes; ++spoke) {
            inTurn.insert(inTurn.end(), {first[spoke], later[spoke], later[spoke]});
        }
        std::vector<Record> inBlocks = first;
        inBlocks.insert(inBlocks.end(), later.begin(), later.end());
        for (const auto& [records, fix, images] :
             {std::tuple(inTurn, "split=echoes:3", 3U), {inBlocks, "split=frames:2:101", 2U}}) {
            QCOMPARE(fixOf(runRecords(path, records, headerFor(square)).report.findings, "model-mismatch"), fix);
            const Result split = run(path, options(fix));
            QCOMPARE(warningsOf(split.report.findings), "");
            QCOMPARE(split.image.volumes(), images);
            VERIFY_BELOW(errorOf(split.image), 1e-4);
        }
        VERIFY_CONTAINS(refusalOf([&] { run(path, options("split=frames@500")); }), "needs more than the 202 readouts");
    }

    void expectedChangeIsOnlyANote() {
        const auto recovery = [](std::size_t readout, const Point&) { return 1 - 2 * std::exp(-5 * timeOf(readout)); };
        const Findings findings = run(multiplied(sound_, recovery).scan()).report.findings;
        QCOMPARE(warningsOf(findings), "");
        VERIFY_CONTAINS(messageOf(findings, "signal-changes"), "relaxation");
    }

    void whatNoRivalExplainsIsLocated() {
        Acquired acquired = sound_;
        Random random(1);
        for (std::size_t spoke = 0; spoke < spokes; ++spoke) {
            const auto phase = Complex(std::polar(1.0, 2 * pi * random.uniform()));
            std::for_each_n(&acquired.at(spoke, 2, 0), 128, [phase](Complex& value) { value *= phase; });
        }
        const Report report = run(acquired.scan()).report;
        VERIFY_CONTAINS(messageOf(report.findings, "model-mismatch"), "in coil 2");
        QCOMPARE_GT(report.consistency.value_or(Consistency{}).coils.at(2), 0.7F);
    }

    void volumesAndSeriesAreChecked() {
        const auto negated = [](std::size_t readout, const Point&) { return readout % 2 == 1 ? -1.0F : 1.0F; };
        Array<Point> koosh;
        Array<Point> stack;
        for (std::size_t i = 0; i < std::size_t{900} * 24; ++i) {
            koosh.push_back((pi / 24 * static_cast<double>(i % 24)) * fibonacciDirection(i / 24 * 557 % 900, 900));
        }
        for (std::size_t partition = 0; partition < 6; ++partition) {
            std::ranges::transform(spokesAt(golden, 40, 48), std::back_inserter(stack), [&](const Point& k) {
                return Point{k[0], k[1], 2 * pi * fromCentre(partition, 6) / 6};
            });
        }
        for (const auto& [acquired, settings] : {std::pair(acquirePhantom({24, 24, 24}, koosh, 24, 2), ""),
                                                 {acquirePhantom({24, 24, 6}, stack, 48, 2), ""},
                                                 {sound_, "readouts-per-frame=5"}}) {
            QVERIFY(run(acquired.scan(), options(settings)).report.findings.find("model-mismatch") == nullptr);
            QCOMPARE(
                fixOf(run(multiplied(acquired, negated).scan(), options(settings)).report.findings, "model-mismatch"),
                "readout-phase=alternate");
        }
    }

    void itChangesNothingAndIsRepeatable() const {
        const Scan scan = toldOf(phantomAt(spokesAt(golden, spokes, 128, 1.2)), sound_.points).scan();
        const Result checked = run(scan, options("threads=1"));
        const Result unchecked = run(scan, options("check=off"));
        QVERIFY(checked.image.values == unchecked.image.values);
        QVERIFY(!unchecked.report.consistency);
        QCOMPARE(warningsOf(unchecked.report.findings), "");
        QCOMPARE(messageOf(run(scan, options("threads=3")).report.findings, "model-mismatch"),
                 messageOf(checked.report.findings, "model-mismatch"));
    }

    void theOptionsOfFixesReadBackAndRefuseNonsense() {
        const Recipe recipe =
            options("split=frames:3:20 readout-order=trajectory:4 motion=0:0:0,9:1.5:-2:3 traj-scale=1:2:0.5 "
                    "turn-readouts=-23.6 reverse-readouts=even phase-reference=2 method=auto");
        QVERIFY(parseRecipe(recipeText("a.toml", recipe), "a.toml") == recipe);
        for (const char* bad : {"split=echoes", "split=echoes:1", "split=coils:2", "split=frames@0", "readout-order=2",
                                "motion=5:1:1", "motion=5:0:0,5:1:1", "traj-scale=1:0", "phase-reference=a"}) {
            VERIFY_CONTAINS(refusalOf([&] { options(bad); }), "Write ");
        }
    }
};

QTEST_APPLESS_MAIN(ConsistencyTest)
#include "consistency_test.moc"
