#include "core/pipeline/recheck.hpp"

#include "core/base/text.hpp"
#include "core/compute/cpu/cpu_backend.hpp"

#include <cfenv>

namespace volute {
namespace {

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

Recheck::Attempt Recheck::attempt(const std::function<void(Backend&)>& work, Backend& backend) {
    std::feclearexcept(FE_ALL_EXCEPT);
    try {
        work(backend);
        return {};
    } catch (const ValueFault& fault) {
        return {std::move(fault.values()), std::fetestexcept(FE_OVERFLOW | FE_DIVBYZERO)};
    }
}

std::optional<Recheck::Attempt> Recheck::attemptOnCpu(const std::function<void(Backend&)>& work) {
    const DeviceInfo device = backend_.info();
    if (device.backend == nameOf(Device::Cpu)) {
        return std::nullopt;
    }
    const std::unique_ptr<Backend> cpu = makeCpuBackend(device.threads);
    return hasRoomOn && !hasRoomOn(*cpu) ? std::nullopt : std::optional(attempt(work, *cpu));
}

void Recheck::run(const std::function<void(Backend&)>& work) {
    const Findings findingsBefore = report_.findings;
    const std::optional<Report::SolverSummary> solverBefore = report_.solver;
    const std::vector<Report::Stage> stagesBefore = report_.stages;
    const auto forgetAttempt = [&] {
        report_.findings = findingsBefore;
        report_.solver = solverBefore;
        for (std::size_t stage = 0; stage < report_.stages.size(); ++stage) {
            report_.stages[stage].values = stage < stagesBefore.size() ? stagesBefore[stage].values : std::nullopt;
        }
    };
    Attempt first = attempt(work, backend_);
    if (!first.bad) {
        return;
    }
    Incident& incident = report_.incidents.emplace_back(Incident{std::move(*first.bad), Cause::Unknown});
    const std::unique_ptr<Recheck, void (*)(Recheck*)> ending(this, [](Recheck* self) { self->current_ = nullptr; });
    current_ = &incident;
    // The CPU goes first, so that the results that stay are the device's own.
    forgetAttempt();
    const std::optional<Attempt> onCpu = attemptOnCpu(work);
    forgetAttempt();
    const bool repeats = attempt(work, backend_).bad.has_value();

    incident.repeats = repeats;
    incident.repeatsOnCpu = onCpu ? std::optional(onCpu->bad.has_value()) : std::nullopt;
    incident.cause = !repeats || (onCpu && !onCpu->bad)
                         ? Cause::Device
                         : causeOf(incident.values, (onCpu ? *onCpu : first).arithmeticFlags);
    if (repeats) {
        incident.lastGood = incident.lastGood || !lastFinished ? incident.lastGood : lastFinished();
        throw failure(incident.describe(), incident.remedy());
    }
    report_.runStage(incident.values.stage, [&](Findings& findings) {
        findings.warn("transient-fault",
                      text("A run failed {}. The image is from the second run.", incident.describe()),
                      incident.remedy(), 1, incident.values.inFile);
    });
}

} // namespace volute
