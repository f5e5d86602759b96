#include "core/pipeline/runner.hpp"

#include "core/base/scope_exit.hpp"
#include "core/base/stopwatch.hpp"
#include "core/compute/cpu/cpu_backend.hpp"

#include <cfenv>

namespace volute {
namespace {

struct Attempt {
    std::optional<BadValues> bad;
    int arithmeticFlags = 0;
};

Attempt attempt(const std::function<void(Backend&)>& work, Backend& backend) {
    std::feclearexcept(FE_ALL_EXCEPT);
    try {
        work(backend);
        return {};
    } catch (const ValueFault& fault) {
        return {std::move(fault.values()), std::fetestexcept(FE_OVERFLOW | FE_DIVBYZERO)};
    }
}

/// Of a fault that repeats. The processor's own flags tell, where the work ran on it.
Cause causeOf(const BadValues& bad, int arithmeticFlags) {
    if (bad.residual) {
        return Cause::Divergence;
    }
    if ((arithmeticFlags & FE_OVERFLOW) != 0) {
        return Cause::Overflow;
    }
    return (arithmeticFlags & FE_DIVBYZERO) != 0 ? Cause::DivisionByZero : Cause::Unknown;
}

} // namespace

void StageCache::drop(Outdates first) {
    while (!kept_.empty() && kept_.rbegin()->first.level >= first) {
        kept_.erase(std::prev(kept_.end()));
    }
}

void Runner::record(const ReportEntry& entry) {
    entry(report_);
    if (keepsResults() || isBranch_) {
        entries_.push_back(entry);
    }
}

void Runner::inOrder(const std::function<void()>& work) {
    if (isBranch_) {
        deferred_.push_back(work);
    } else {
        work();
    }
}

void Runner::keepLastFinished(Incident& incident) const {
    if (const auto& [matrix, values] = finished_; !incident.lastGood && !values.empty()) {
        incident.lastGood =
            std::make_shared<const Image>(Image{.matrix = matrix, .values = {values.begin(), values.end()}});
    }
}

void Runner::announce(std::optional<Stage> stage) {
    report_.runningStage = stage ? nameOf(*stage) : "";
    if (stage) {
        report_.failedStage.clear();
    }
    if (stage && onStage) {
        onStage();
    }
}

void Runner::join(const Branch& branch, double share) {
    for (const Report::Stage& stage : branch.report.stages) {
        report_.stageNamed(stage.name).milliseconds += share * stage.milliseconds;
    }
    // The entries hold those incidents that are an input's own.
    const std::size_t incidents = report_.incidents.size();
    std::ranges::for_each(branch.runner.entries_, [this](const ReportEntry& entry) { record(entry); });
    report_.incidents.resize(incidents);
    for (const Incident& incident : branch.report.incidents) {
        if (Incident& own = report_.incidents.emplace_back(incident); own.repeats == true) {
            keepLastFinished(own);
        }
    }
    report_.failedStage = branch.report.failedStage;
    report_.peakBytes = peakBytes();
    std::ranges::for_each(branch.runner.deferred_, [this](const auto& work) { inOrder(work); });
}

void Runner::runStage(Stage stage, const std::function<void(Notes&)>& work, std::optional<std::size_t> image) {
    announce(stage);
    const std::string name = nameOf(stage);
    const Stopwatch watch;
    Notes notes;
    const auto finish = [&] {
        announce(std::nullopt);
        report_.stageNamed(name).milliseconds += watch.milliseconds();
        report_.peakBytes = peakBytes();
        record([name, notes](Report& report) {
            report.findings.merge(notes, name);
            if (std::optional<ValueScan>& values = report.stageNamed(name).values; notes.values) {
                values.emplace(values.value_or(ValueScan{})).add(*notes.values);
            }
            for (const BadValues& bad : notes.badInputs) {
                report.incidents.emplace_back(Incident{bad}).values.stage = name;
            }
        });
    };
    try {
        withContext([&] { work(notes); },
                    [&](BadValues& bad) {
                        bad.stage = name;
                        bad.image = image;
                        notes.values = {bad.found.nans, bad.found.infinities};
                    });
    } catch (...) {
        report_.failedStage = name;
        finish();
        throw;
    }
    finish();
}

void Runner::runAndRetry(Backend& backend, const std::function<void(Backend&)>& work) {
    const auto forgetAttempt = [this, findings = report_.findings, stages = report_.stages, entries = entries_.size()] {
        report_.findings = findings;
        entries_.resize(entries);
        for (std::size_t stage = 0; stage < report_.stages.size(); ++stage) {
            report_.stages[stage].values = stage < stages.size() ? stages[stage].values : std::nullopt;
        }
    };
    Attempt first = attempt(work, backend);
    if (!first.bad) {
        return;
    }
    Incident& incident = report_.incidents.emplace_back(Incident{std::move(*first.bad), Cause::Unknown});
    const ScopeExit ending([this] { incident_ = nullptr; });
    incident_ = &incident;
    // The fault may have spoilt what is kept on the device.
    drop(Outdates::Maps);
    // The CPU goes first, so that the results that stay are the device's own.
    std::optional<Attempt> onCpu;
    if (const DeviceInfo device = backend.info(); device.backend != nameOf(Device::Cpu)) {
        if (const std::unique_ptr<Backend> cpu = makeCpuBackend(device.threads); !hasRoomOn || hasRoomOn(*cpu)) {
            forgetAttempt();
            onCpu = attempt(work, *cpu);
            incident.repeatsOnCpu = onCpu->bad.has_value();
        }
    }
    forgetAttempt();
    const bool repeats = attempt(work, backend).bad.has_value();
    incident.repeats = repeats;
    incident.cause = !repeats || (onCpu && !onCpu->bad)
                         ? Cause::Device
                         : causeOf(incident.values, onCpu.value_or(first).arithmeticFlags);
    if (repeats) {
        keepLastFinished(incident);
        throw failure(incident.describe(), incident.remedy());
    }
    Findings findings;
    findings.warn("transient-fault", text("A run failed {}. The image is from the second run.", incident.describe()),
                  incident.remedy(), 1, incident.values.inFile);
    record([findings, stage = incident.values.stage](Report& report) { report.findings.merge(findings, stage); });
}

std::shared_ptr<void> Runner::findOrMake(const StageCache::Key& key, const std::function<std::shared_ptr<void>()>& make,
                                         bool hasRoom) {
    if (!keepsResults() || !hasRoom || incident_ != nullptr) {
        return make();
    }
    if (const auto found = cache_->kept_.find(key); found != cache_->kept_.end()) {
        std::ranges::for_each(found->second.entries, [this](const ReportEntry& entry) { record(entry); });
        return found->second.value;
    }
    const std::ptrdiff_t before = std::ssize(entries_);
    std::shared_ptr<void> value = make();
    cache_->kept_[key] = {value, {entries_.begin() + before, entries_.end()}};
    return value;
}

} // namespace volute
