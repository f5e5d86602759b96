#include "core/pipeline/stages/preparation.hpp"

#include "core/compute/cpu/vector_kernels.hpp"
#include "core/screening/completeness.hpp"
#include "core/screening/sample_screening.hpp"
#include <numeric>

namespace volute {
namespace {

void noteResolution(const PreparedScan& prepared, Findings& findings) {
    const Point& scale = prepared.space.fromEncoded;
    if (std::ranges::max(scale) <= 1) {
        return;
    }
    std::size_t cut = 0;
    Location first;
    for (std::size_t i = 0; i < prepared.scan.sampleCount(); ++i) {
        const Point k = prepared.trajectory.used(i);
        if (prepared.trajectory.isUsed(i) && isOutOfRange(k * scale) && cut++ == 0) {
            first = prepared.scan.locate(i);
        }
    }
    if (cut > 0) {
        findings.note("resolution-cut",
                      text("The image's pixels are larger than the scan's, so the {} samples beyond their resolution "
                           "are left out.",
                           cut),
                      {}, cut, first);
    }
}

/// The strongest sample of an MR scan lies near the centre of k-space.
void checkGeneratedCentre(const PreparedScan& prepared, std::size_t peak, Findings& findings) {
    const Point& k = prepared.trajectory.points[peak];
    if (const double radius = std::hypot(k[0], k[1]) / pi; radius > 0.25) {
        findings.warn(
            "trajectory-doubtful",
            text("The strongest sample lies at {}π of the generated trajectory, and not near its centre.", radius),
            "Check the generator and [[axes]], or give the trajectory as a file.", 1, prepared.scan.locate(peak));
    }
}

/// Lines far from the centre are weak. Spokes that are taken for lines all pass through it.
void checkGeneratedLines(const PreparedScan& prepared, std::size_t peak, ThreadPool& pool, Findings& findings) {
    const Scan& scan = prepared.scan;
    const std::size_t sample = peak - scan.readoutAt(peak).first;
    std::vector<std::size_t> positions;
    for (std::size_t index = 0; index < scan.readouts.size(); index += divideUp(scan.readouts.size(), 256)) {
        const Readout& readout = scan.readouts[index];
        if (const std::size_t position = readout.first + std::min(sample, readout.samples - 1);
            std::abs(prepared.trajectory.points[position][1]) > pi / 2 && prepared.trajectory.isUsed(position)) {
            positions.push_back(position);
        }
    }
    const auto powerAt = [&](std::span<const std::size_t> some) {
        const Array<Complex> rows = prepared.samples.scaledRows(some, pool);
        return std::transform_reduce(rows.begin(), rows.end(), 0.0, std::plus{}, squaredMagnitude) /
               static_cast<double>(some.size());
    };
    if (positions.size() >= 8 && powerAt(positions) > powerAt({&peak, 1}) / 4 &&
        findings.find("trajectory-doubtful") == nullptr) {
        findings.warn("trajectory-doubtful",
                      "The outer lines are as strong as the central one, as they are if the readouts are spokes.",
                      "Check that the scan is Cartesian, or give its trajectory with [[traj]].");
    }
}

/// All images share one scale.
void judgeFaintImages(const PreparedScan& prepared, std::span<const float> runPeaks, Findings& findings) {
    // Below this, the squares of an image's detail leave single precision.
    const double least = std::ldexp(1e-15, prepared.samples.exponent);

    std::vector<std::size_t> faint;
    for (std::size_t image = 0; image < prepared.binning.bins.size(); ++image) {
        float peak = 0;
        const auto isStrong = [&](std::size_t index) {
            for (const std::size_t run : prepared.trajectory.runsOf(prepared.scan.readouts[index])) {
                peak = std::max(peak, runPeaks[run]);
            }
            return peak >= least;
        };
        if (std::ranges::none_of(prepared.binning.bins[image].readouts, isStrong) && peak > 0) {
            faint.push_back(image);
        }
    }
    if (faint.empty()) {
        return;
    }
    const auto largest = static_cast<std::size_t>(std::ranges::max_element(runPeaks) - runPeaks.begin());
    findings.warn(
        "faint-image",
        text("In {}, first {}, all samples are under 1e-15 of the scan's largest. Single precision cannot hold the "
             "squares of both, so such an image may be wrong or blank.",
             counted(faint.size(), "image"), prepared.binning.axes.describe(faint.front())),
        text("No receiver has that range, so check the export of the file round readout {}, which is the strongest. "
             "[[exclude-readouts]] leaves spoilt ones out, and [[readouts]] chooses some to reconstruct on their own.",
             prepared.scan.locate(prepared.trajectory.runStart[largest]).readout.value_or(0)),
        faint.size());
}

} // namespace

void holdSamples(PreparedScan& prepared, const Recipe& recipe, Observer& observer) {
    const Scan& scan = prepared.scan;
    requireMemory(bytesOf(scan.sampleCount(), scan.coils, sizeof(Complex)) + scan.unpackingBytes, "holding the scan",
                  "Convert it to ISMRMRD, NPY or cfl, which can be read in batches.");
    prepared.samples.hold(recipe.threads != 1, observer);
}

void screenScan(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Notes& notes, Observer& observer) {
    SampleSurvey survey;
    const auto record = [&] {
        notes.values = survey.values;
        notes.noteBadInput({"the samples"}, survey.values, survey.firstNonFinite);
    };
    try {
        screenSamples(prepared.scan, {recipe.nonFinite, recipe.spikes, recipe.excludedCoils}, prepared.samples,
                      prepared.trajectory, survey, pool, notes, observer);
    } catch (const Error&) {
        record();
        throw;
    }
    record();
    judgeFaintImages(prepared, survey.runPeaks, notes);
    screenZeroedPoints(prepared.scan, prepared.samples, prepared.trajectory, pool, notes);
    if (const ValueScan weights = cpu::scanValues(prepared.weights, 0); !weights.allFinite()) {
        notes.noteBadInput({"the supplied weights"}, weights, prepared.scan.locate(weights.firstBad));
    }
    if (!prepared.scan.generator.empty()) {
        checkGeneratedCentre(prepared, survey.strongest, notes);
    }
    if (recipe.trajectory == nameOf(Generator::Cartesian)) {
        checkGeneratedLines(prepared, survey.strongest, pool, notes);
    }
}

void judgeRange(const PreparedScan& prepared, const Recipe& recipe, const RangeCheck& check, Notes& notes) {
    notes.values = check.values;
    notes.noteBadInput({"the trajectory"}, check.values, check.nonFinite.first);
    reportRange(check, prepared.trajectory, recipe.outOfRange, recipe.nonFinite, notes);
    noteResolution(prepared, notes);
}

} // namespace volute
