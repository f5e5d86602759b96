#include "core/pipeline/session.hpp"

#include "core/base/scope_exit.hpp"
#include "core/pipeline/stages/reading.hpp"

namespace volute {

void Session::drop(Outdates first) {
    cache_.drop(first);
    if (first == Outdates::Reading) {
        results_.calibrated.reset();
        results_.prepared.reset();
    }
}

// What is kept was made for the method that ran, which `auto` or a fit may have chosen.
Outdates Session::outdatedFor(Recipe next) const {
    Recipe last = recipe_;
    if (next.method == last.method && next.choosesMethod == last.choosesMethod && next.fit == last.fit) {
        const bool choiceStands = !next.choosesMethod || (next.files == last.files && next.part == last.part &&
                                                          next.fieldMap == last.fieldMap);
        next.method = last.method = method_;
        return std::min(choiceStands ? Outdates::Nothing : Outdates::Preparing, outdatedBy(last, next));
    }
    last.method = method_;
    return std::min(next.choosesMethod || next.fit.kind != FitKind::None ? Outdates::Preparing : Outdates::Nothing,
                    outdatedBy(last, next));
}

void Session::run(Job job, Report& report, Observer& observer, const std::function<void()>& onStage) {
    const bool changed = job.input != input_ || !stamps_.firstChanged().empty();
    if (changed) {
        stamps_ = {};
    }
    stamps_.add(inputFiles(job.input, job.recipe));
    drop(changed ? Outdates::Reading : outdatedFor(job.recipe));
    input_ = job.input;
    recipe_ = job.recipe;
    relay_.target = &observer;
    Runner runner(report, relay_, &cache_);
    runner.onStage = onStage;
    // A job that ends before its choice has kept nothing that depends on it.
    const ScopeExit ending([&] { method_ = report.recipe.choosesMethod ? method_ : report.recipe.method; });
    runPipeline(std::move(job), runner, results_);
}

Image Session::reconstruct(const std::string& input, const Recipe& recipe, Report& report, Observer& observer,
                           const std::set<Saved>& saves, const std::function<void()>& onStage) {
    run({.input = input, .recipe = recipe, .saves = saves}, report, observer, onStage);
    return std::move(results_.image);
}

const CalibratedScan& Session::calibrate(const std::string& input, const Recipe& recipe, Observer& observer) {
    Report unseen;
    run({input, recipe, Goal::Calibration}, unseen, observer, {});
    return *results_.calibrated;
}

} // namespace volute
