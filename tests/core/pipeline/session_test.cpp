#include "core/compute/cpu/cpu_backend.hpp"
#include "core/pipeline/session.hpp"
#include "core/pipeline/stages/gridded_images.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/shell_command.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/phantoms.hpp"

#include <set>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class SessionTest : public QObject {
    Q_OBJECT

    const Scratch scratch_;
    const std::string path_ = scratch_.path("scan.h5");
    Observer observer_;

    static QString codesOf(const Report& report) {
        QStringList codes;
        for (const Finding& finding : report.findings.all()) {
            codes << QString("%1:%2").arg(finding.code.c_str()).arg(finding.count);
        }
        return codes.join(' ');
    }

private slots:
    void init() {
        Acquired scan = goldenPhantom(32, 10);
        scan.at(3, 1, 20) = 500;
        QFile::remove(path_.c_str());
        writeRecords(path_, headerFor(scan.matrix), recordsOf(scan));
    }

    void eachChangeGivesWhatAFreshJobGives() {
        Session session;
        std::string settings = "iterations=3";
        for (const char* change : {"",
                                   "method=sense",
                                   "lambda=0.02",
                                   "lambda=0",
                                   "lambda=0.02",
                                   "method=tv",
                                   "iterations=4",
                                   "method=learned",
                                   "support=none",
                                   "method=tv",
                                   "spikes=drop",
                                   "maps=joint",
                                   "virtual-coils=4",
                                   "shading=correct",
                                   "density=pipe",
                                   "tolerance=1e-3",
                                   "matrix=48x48",
                                   "readouts-per-frame=16",
                                   "method=temporal-tv",
                                   "readouts-per-frame=8",
                                   "method=auto",
                                   "lambda=0.03",
                                   "method=wavelet",
                                   "method=auto",
                                   "exclude-coils=2",
                                   "method=temporal-tv",
                                   "readouts-per-frame=10",
                                   "exclude-readouts=31",
                                   "sign=plus",
                                   "fov-shift=5:0",
                                   "delays=0.5:0:0",
                                   "method=gridding",
                                   "values=magnitude"}) {
            settings += text(" {}", change);
            Report report;
            const Image image = session.reconstruct(path_, options(settings), report, observer_);
            const Result fresh = run(path_, options(settings));
            QVERIFY2(sameBits(image.values, fresh.image.values), change);
            QCOMPARE(image.recipe, fresh.image.recipe);
            QCOMPARE(codesOf(report), codesOf(fresh.report));
            QCOMPARE(join(report.stages, " ", &Report::Stage::name),
                     join(fresh.report.stages, " ", &Report::Stage::name));
        }
    }

    void onlyTheStagesAfterAChangeRunAgain() {
        struct Listener final : Observer {
            std::set<std::string> stages;
            void progress(std::string_view stage, double /*fraction*/) override { stages.emplace(stage); }
        };
        Session session;
        const auto stagesFor = [&](const std::string& settings) {
            Listener listener;
            Report report;
            session.reconstruct(path_, options("method=tv maps=joint iterations=2 " + settings), report, listener);
            return join(listener.stages, " ");
        };
        QCOMPARE(stagesFor(""), "coils density method read screen units");
        QCOMPARE(stagesFor("lambda=0.1"), "method");
        QCOMPARE(stagesFor("method=sense"), "method");
        QCOMPARE(stagesFor("tolerance=1e-3"), "coils density method");
        QCOMPARE(stagesFor("virtual-coils=3"), "coils density method");
        QCOMPARE(stagesFor("spikes=drop"), "coils density method screen units");
        QFile::remove(path_.c_str());
        writeRecords(path_, headerFor({64, 64, 1}), recordsOf(goldenPhantom(20)));
        QCOMPARE(stagesFor("spikes=drop"), "coils density method read screen units");
    }

    /// Wherever a job is cancelled, what it leaves in the cache is whole.
    void aCancelledJobSpoilsNoLaterOne() {
        struct Quitter final : Observer {
            int steps = 0;
            void progress(std::string_view /*stage*/, double /*fraction*/) override { --steps; }
            [[nodiscard]] bool stopRequested() const override { return steps <= 0; }
        } quitter;
        const Recipe recipe = options("method=sense iterations=2 delays=0.5:0:0 readouts-per-frame=16");
        const Result fresh = run(path_, recipe);
        Session session;
        Report report;
        Image image;
        int cancelled = 0;
        while (image.values.empty()) {
            quitter.steps = cancelled + 1;
            try {
                report = {};
                image = session.reconstruct(path_, recipe, report, quitter);
            } catch (const Cancelled&) {
                ++cancelled;
            }
        }
        QVERIFY(cancelled > 3 && sameBits(image.values, fresh.image.values));
        QCOMPARE(codesOf(report), codesOf(fresh.report));
    }

    void coilImagesAddUpToTheGriddedImage() {
        Session session;
        Report report;
        const Image image = session.reconstruct(path_, {}, report, observer_);
        const Image coils =
            griddedCoils(session.calibrate(path_, {}, observer_), {}, *makeCpuBackend(1), 0, false, observer_);
        Array<Complex> roots(image.values.size());
        for (std::size_t i = 0; i < coils.values.size(); ++i) {
            Complex& root = roots[i % roots.size()];
            root = std::hypot(root.real(), std::abs(coils.values[i]));
        }
        VERIFY_BELOW(relativeError(roots, image.values), 1e-6);
    }

    void aCommandLineQuotesWhatAShellWouldChange() {
        QCOMPARE(commandLineFor("-a $b's.h5", options("delays=-1:0:0 lambda=3 anonymise=true"), "x.nii"),
                 R"(volute recon './-a $b'\''s.h5' --delays=-1:0:0 --anonymise -o x.nii)");
    }
};

QTEST_APPLESS_MAIN(SessionTest)
#include "session_test.moc"
