#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/phantoms.hpp"
#include "tests/support/pulseq_fixture.hpp"
#include "tests/support/twix_fixture.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

constexpr std::size_t side = 64;
/// Cycles per metre.
constexpr double cell = 5;

void readLine(SequenceWriter& sequence, std::size_t line, double way = 1) {
    sequence.read(cell * Point{way > 0 ? -32.0 : 31.0, fromCentre(line, side), 0}, {way * cell, 0, 0}, side);
}

SequenceWriter plainLines(double zMm = 0, std::size_t stride = 37) {
    SequenceWriter sequence;
    for (std::size_t line = 0; line < side; ++line) {
        sequence.excite(zMm);
        readLine(sequence, line * stride % side);
    }
    return sequence;
}

/// Of the asymmetric object, in records of this length.
std::vector<Record> recordsFor(const SequenceWriter& sequence, std::size_t samples = side) {
    Acquired scan{.samplesPerReadout = samples, .columns = 0};
    scan.points = mapped<Array<Point>>(sequence.points, [](const Point& k) { return 2 * pi / (cell * side) * k; });
    scan.samples = exactForward(asymmetricObject(), scan.matrix, scan.points);
    return recordsOf(scan);
}

void scale(Record& record, std::size_t factor) {
    std::ranges::for_each(record.samples, [&](Complex& value) { value *= static_cast<float>(factor); });
}

/// The largest error of any volume, where the first is the object, the second twice that, and so on.
double errorOfMultiples(const Image& image) {
    double largest = 0;
    for (std::size_t volume = 0; volume < image.volumes(); ++volume) {
        const auto wanted = mapped<Array<Complex>>(
            asymmetricObject(), [&](Complex value) { return value * static_cast<float>(volume + 1); });
        largest = std::max(largest, magnitudeError(image.volume(volume), wanted));
    }
    return largest;
}

QString sizesOf(const Image& image) {
    return QString::fromStdString(describe(image.matrix) + ", " + join(image.axes.describeSizes(), ", "));
}

} // namespace

class PulseqTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const std::string path_ = scratch_.path("played.seq");

    pulseq::Playback play(const std::string& contents) {
        writeFile(path_, contents);
        return pulseq::Playback(pulseq::readSequence(path_));
    }

    Result runWith(const SequenceWriter& sequence, const std::vector<Record>& records,
                   const std::string& settings = {}) {
        writeFile(path_, sequence.contents());
        return runRecords(scratch_.path("scan.h5"), records, "", text("traj={} {}", path_, settings));
    }

    static std::string twixOf(const std::string& md5, const std::vector<Record>& records) {
        return twixMeasurement(TwixVersion::Vb,
                               text("<ParamString.\"tSequenceVariant\"> {{ \"{}\" }}\n"
                                    "sKSpace.ucTrajectory = 0x1\nsKSpace.lBaseResolution = 256\n",
                                    md5),
                               records);
    }

private slots:
    void everyVersionGivesThePlacesAndTimesOfSpinEchoes() {
        for (const int minor : {2, 3, 4, 5}) {
            SequenceWriter sequence(minor);
            for (const double angle : {0.3, 2.0}) {
                const Point step = cell * Point{std::cos(angle), std::sin(angle), 0};
                sequence.excite(3);
                sequence.read(-4 * step, step, 8);
                sequence.wait(2e-3);
                for (std::size_t echo = 0; echo < 2; ++echo) {
                    sequence.refocus();
                    sequence.read(-8 * step, step, 16);
                }
            }
            const pulseq::Playback playback = play(sequence.contents());
            const Array<Point> points = pointsIn(playback);
            QCOMPARE(points.size(), sequence.points.size());
            for (std::size_t i = 0; i < points.size(); ++i) {
                VERIFY_BELOW(distance(points[i], sequence.points[i]), 1e-6);
            }
            for (std::size_t first = 0; const pulseq::Event& event : playback.events) {
                VERIFY_BELOW(std::abs(event.dephasingSeconds - sequence.dephasing[first]), 1e-9);
                first += playback.adcOf(event).samples;
            }
        }
    }

    /// The gradient rises from 0 to A = 10⁶ Hz/m in T = 40 µs, so k = A t² / 2T.
    void aRampIsTheSameInEachFormAndTurnsWithItsBlock_data() {
        QTest::addColumn<QString>("times");
        QTest::addColumn<QString>("shapes");
        QTest::newRow("on the raster") << "0" << "4\n0.125\n0.375\n0.625\n0.875\n";
        QTest::newRow("oversampled and packed") << "-1" << "7\n0.125\n0.125\n5\n";
        QTest::newRow("with times") << "2" << "2\n0\n1\n\nshape_id 2\nnum_samples 2\n0\n4\n";
    }
    void aRampIsTheSameInEachFormAndTurnsWithItsBlock() {
        const QFETCH(QString, times);
        const QFETCH(QString, shapes);
        const Array<Point> points =
            pointsIn(play(text("[VERSION]\nmajor 1\nminor 5\nrevision 1\n[DEFINITIONS]\nBlockDurationRaster "
                               "1e-05\nGradientRasterTime 1e-05\n"
                               "[BLOCKS]\n1 4 0 1 0 0 1 1\n[GRADIENTS]\n1 1e6 0 1e6 1 {} 0\n[ADC]\n1 10 4000 0 0 0 0 0 "
                               "0\n[EXTENSIONS]\n1 1 1 0\n"
                               "extension ROTATIONS 1\n1 0.5 0.5 0.5 0.5\n[SHAPES]\nshape_id 1\nnum_samples {}",
                               times.toStdString(), shapes.toStdString())));
        QCOMPARE(points.size(), 10U);
        for (std::size_t i = 0; i < points.size(); ++i) {
            const double seconds = 4e-6 * (static_cast<double>(i) + 0.5);
            VERIFY_BELOW(distance(points[i], {0, 1e6 * seconds * seconds / 80e-6, 0}), 1e-9);
        }
    }

    void withoutLabelsTheSequenceSortsItsImages() {
        SequenceWriter sequence;
        sequence.read({}, {}, side);
        std::vector<std::size_t> factors{0};
        for (std::size_t shot = 0; shot < 4 * side; ++shot) {
            const std::size_t slice = 1 - shot % 2;
            sequence.excite(slice == 0 ? -4 : 6);
            sequence.read({}, {}, side);
            factors.push_back(100);
            for (const std::size_t echo : {0, 1}) {
                readLine(sequence, shot / 2 % side, echo == 0 ? 1 : -1);
                factors.push_back(1 + slice + 2 * echo + 4 * (shot / (2 * side)));
            }
        }
        std::vector<Record> records = recordsFor(sequence);
        for (std::size_t i = 0; i < records.size(); ++i) {
            scale(records[i], factors[i]);
            records[i].pose = {{}, unitDirections};
        }
        const Result result = runWith(sequence, records);
        QCOMPARE(sizesOf(result.image), "64x64, 2 slices, 2 echoes, 2 frames");
        VERIFY_BELOW(errorOfMultiples(result.image), 2e-3);
        QCOMPARE(warningsOf(result.report.findings), "");
        const Affine affine = result.image.geometry.affine(result.image.matrix).value_or(Affine{});
        VERIFY_BELOW(distance(affine.steps[2], {0, 0, 10}) + std::abs(affine.origin[2] + 4), 1e-4);
        VERIFY_BELOW(distance(affine.steps[0], {200.0 / side, 0, 0}), 1e-4);
        // Half a pulse, a navigator, and the way to the centre of the line.
        VERIFY_BELOW(std::abs(parseReal(result.image.study.technique.echoMs.at(0)).value_or(0) - (0.6 + 1.44 + 1.025)),
                     0.006);
        QCOMPARE(sizesOf(runWith(sequence, records, "merge=both").image), "64x64, 2 slices, 1 echo, 1 frame");
    }

    void labelsDecideWhereTheyVary() {
        SequenceWriter sequence;
        std::vector<std::size_t> factors;
        for (std::size_t shot = 0; shot < 2 * side + 1; ++shot) {
            const bool isNavigator = shot == 9;
            sequence.label("NAV", isNavigator ? 1 : 0);
            sequence.label("ECO", shot <= side ? 1 : 0);
            sequence.excite();
            readLine(sequence, (shot - (shot > 9 ? 1 : 0)) % side);
            factors.push_back(isNavigator ? 100 : 2 - shot / (side + 1));
        }
        std::vector<Record> records = recordsFor(sequence);
        for (std::size_t i = 0; i < records.size(); ++i) {
            scale(records[i], factors[i]);
        }
        const Image image = runWith(sequence, records).image;
        QCOMPARE(sizesOf(image), "64x64, 1 slice, 2 echoes, 1 frame");
        VERIFY_BELOW(errorOfMultiples(image), 2e-3);
    }

    void anArrayHasItsCoilsOnEitherAxis() {
        const SequenceWriter sequence = plainLines();
        const std::vector<Record> records = recordsFor(sequence);
        writeFile(path_, sequence.contents());
        const auto valueAt = [&](std::size_t coil, std::size_t readout, std::size_t sample) {
            return records[readout].samples[sample] * (coil == 0 ? 0.6F : 0.8F);
        };
        for (const TestArray& array :
             {TestArray{{2, side, side}, true, [&](const auto& i) { return valueAt(i[0], i[1], i[2]); }},
              TestArray{{side, 2, side}, true, [&](const auto& i) { return valueAt(i[1], i[0], i[2]); }}}) {
            writeNpyArray(scratch_.path("scan.npy"), array, "<c8", false);
            VERIFY_BELOW(errorOfMultiples(run(scratch_.path("scan.npy"), options("traj=" + path_)).image), 2e-3);
        }
    }

    void anArrayMayHaveAnAxisForInterleavedSlices() {
        SequenceWriter sequence;
        for (std::size_t shot = 0; shot < 3 * side; ++shot) {
            sequence.label("SLC", static_cast<int>(shot % 3));
            sequence.excite(std::array{-8, 8, 0}.at(shot % 3));
            readLine(sequence, shot / 3);
        }
        const std::vector<Record> records = recordsFor(sequence);
        writeFile(path_, sequence.contents());
        const auto valueAt = [&](const TestArray::Index& i) {
            return records[3 * i[1]].samples[i[2]] * std::array{1.0F, 3.0F, 2.0F}.at(i[0]);
        };
        for (const bool isFortran : {false, true}) {
            writeNpyArray(scratch_.path("scan.npy"), {{3, side, side}, true, valueAt}, "<c8", isFortran);
            const Image image =
                run(scratch_.path("scan.npy"), options("axes=slice,readout,sample orientation=axial traj=" + path_))
                    .image;
            VERIFY_BELOW(errorOfMultiples(image), 2e-3);
            VERIFY_BELOW(distance(image.geometry.affine(image.matrix).value_or(Affine{}).steps[2], {0, 0, 8}), 1e-4);
        }
        VERIFY_CONTAINS(
            refusalOf([&] { run(scratch_.path("scan.npy"), options("axes=echo,readout,sample traj=" + path_)); }),
            "'echo' has the size 3");
    }

    void linesInAnotherOrderOrLengthAreNamed() {
        const SequenceWriter linear = plainLines(0, 1);
        std::vector<Record> records = recordsFor(linear);
        QCOMPARE(warningsOf(runWith(linear, records).report.findings), "");
        std::ranges::rotate(records, records.begin() + 20);
        VERIFY_CONTAINS(warningsOf(runWith(linear, records).report.findings), "sequence-differs");
        std::ranges::for_each(records, [](Record& record) {
            record.points.clear();
            record.samples.resize(side / 2);
        });
        VERIFY_CONTAINS(refusalOf([&] { runWith(linear, records); }), "with their oversampling");
    }

    void twixFindsItsSequenceAndJoinsSplitEvents() {
        const Scratch folder;
        const SequenceWriter sequence = plainLines();
        writeFile(folder.path("a.seq"), plainLines(1).contents());
        writeFile(folder.path("meas.dat"), twixOf(sequence.md5(), recordsFor(sequence, side / 4)));
        VERIFY_CONTAINS(refusalOf([&] { run(folder.path("meas.dat")); }), "a.seq beside it is another");
        QCOMPARE(warningsOf(run(folder.path("meas.dat"), options("traj=" + folder.path("a.seq"))).report.findings),
                 "sequence-differs");

        writeFile(folder.path("b.seq"),
                  QByteArray::fromStdString(sequence.contents()).replace("\n", "\r\n").toStdString());
        const Result result = run(folder.path("meas.dat"));
        VERIFY_BELOW(errorOfMultiples(result.image), 2e-3);
        QCOMPARE(warningsOf(result.report.findings), "");
        QVERIFY(std::ranges::count(result.report.inputs, folder.path("b.seq")) == 1);

        writeFile(folder.path("b.seq"),
                  QByteArray::fromStdString(sequence.contents()).replace("0.005", "0.004").toStdString());
        VERIFY_CONTAINS(messageOf(run(folder.path("meas.dat")).report.findings, "sequence-differs"), "edited");
    }

    void aScanOfAnotherLengthIsRepeatedAbortedOrRefused() {
        const SequenceWriter sequence = plainLines();
        const std::vector<Record> once = recordsFor(sequence);
        std::vector<Record> records = once;
        for (const Record& record : once) {
            scale(records.emplace_back(record), 2);
        }
        const Result twice = runWith(sequence, records);
        QCOMPARE(twice.image.volumes(), 2U);
        VERIFY_BELOW(errorOfMultiples(twice.image), 2e-3);
        QCOMPARE(warningsOf(twice.report.findings), "sequence-repeated");
        records.resize(side + 3);
        VERIFY_CONTAINS(refusalOf([&] { runWith(sequence, records); }), "is not the sequence of this scan");
        records.resize(side - 3);
        VERIFY_CONTAINS(warningsOf(runWith(sequence, records).report.findings), "scan-incomplete");
    }

    void aDamagedFileIsRefusedWithItsCause() {
        const QByteArray sound = QByteArray::fromStdString(plainLines().contents());
        for (const auto& [from, to, cause] :
             {std::tuple("minor 5", "minor 6", "its version is 1.6.0"),
              {"\n997\n", "\n996\n", "shape 1 does not have the 1000 samples"},
              {"\n1 120 1 ", "\n1 120 7 ", "pulse 7 is not in the file"},
              {"\n1 120 1 ", "\n1 20 1 ", "block 1 ends before its events do"},
              {" 10000 ", " 1O000 ", "'1O000' is not a usable number"},
              {"FOV", "RequiredExtensions SHIMS\nFOV", "requires the extension SHIMS"}}) {
            const std::string damaged = QByteArray(sound).replace(from, to).toStdString();
            VERIFY_CONTAINS(refusalOf([&] { play(damaged); }), cause);
        }
        writeFile(path_, sound.toStdString());
        VERIFY_CONTAINS(refusalOf([&] { run(path_); }), "holds no samples");
    }
};

QTEST_APPLESS_MAIN(PulseqTest)
#include "pulseq_test.moc"
