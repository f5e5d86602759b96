#include "core/pipeline/stages/framing.hpp"

#include "core/data/timing.hpp"
#include "core/pipeline/stages/tables.hpp"

namespace volute {
namespace {

/// Gating takes the place of the file's phases and repetitions, but not of frames that were asked for.
Binning framesToGate(const PreparedScan& prepared, const Recipe& recipe) {
    const bool keepsFrames =
        recipe.readoutsPerFrame || (prepared.course.points > 0 && prepared.course.axis == AxisKind::Frame);
    return keepsFrames ? prepared.binning : pooledFrames(prepared.scan, prepared.binning);
}

} // namespace

void cutFrames(PreparedScan& prepared, const Recipe& recipe, Findings& findings) {
    Scan& scan = prepared.scan;
    if (recipe.regroups() || recipe.repetitionMs || recipe.hasFile("readout-weights")) {
        prepared.clock = {scan, prepared.trajectory, recipe.repetitionMs};
    }
    if (!recipe.repetitionMs && (recipe.gating.isOn() || recipe.fit.isRecovery())) {
        judgeClock(scan, prepared.clock, findings);
    }
    if (recipe.repetitionMs && scan.study.technique.repetitionMs.empty()) {
        scan.study.technique.repetitionMs = exact(*recipe.repetitionMs);
    }
    if ((recipe.gates() || recipe.hasFile("readout-weights")) &&
        prepared.trajectory.runs() > 2 * scan.readouts.size() && prepared.clock.sweepCount() == 1) {
        throw refusal("gating deals out readouts, and the scan is one flat list of samples",
                      "Save the samples and the trajectory with an axis that counts the readouts.");
    }
    if (recipe.hasCourse()) {
        prepared.course = planCourse(prepared, recipe, findings);
    }
    if (!prepared.course.pointOfReadout.empty()) {
        return;
    }
    if (const auto perFrame = recipe.readoutsPerFrame) {
        prepared.binning = binIntoFrames(scan, prepared.trajectory, prepared.binning, *perFrame,
                                         recipe.frameStep.value_or(*perFrame), findings);
    }
    if (!recipe.gates() || recipe.readoutsPerFrame) {
        timeFrames(scan, prepared.clock, prepared.binning, findings);
    }
}

void gateFrames(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings,
                Observer& observer) {
    if (recipe.gates()) {
        const Gating& gating = prepared.gating.emplace(
            recipe.hasFile("bins") ? Gating{.states = readBins(recipe.file("bins"), prepared, recipe.gating, findings)}
                                   : gateScan(prepared.scan, prepared.trajectory, prepared.samples, prepared.clock,
                                              recipe.gating, pool, findings, observer));
        prepared.binning = binByStates(framesToGate(prepared, recipe), gating.states);
    }
    if (recipe.hasFile("readout-weights")) {
        prepared.binning =
            binByStates(prepared.binning, readReadoutWeights(recipe.file("readout-weights"), prepared, findings));
    }
}

Binning expectedBinning(const PreparedScan& prepared, const Recipe& recipe) {
    if (!recipe.gating.isOn() || prepared.gating) {
        return prepared.binning;
    }
    // A single bin takes about a third of the readouts.
    const std::size_t turn =
        recipe.gating.bins() * (recipe.gating.heart == 1 ? 3 : 1) * (recipe.gating.breathing == 1 ? 3 : 1);
    const auto sharesOf = [&](std::size_t sweep) {
        return std::vector<States::Share>(sweep % turn < recipe.gating.bins() ? 1 : 0,
                                          {static_cast<std::uint32_t>(sweep % turn), 1});
    };
    return binByStates(
        framesToGate(prepared, recipe),
        {recipe.gating.axes(), mapped<std::vector<std::vector<States::Share>>>(prepared.clock.sweeps, sharesOf)});
}

} // namespace volute
