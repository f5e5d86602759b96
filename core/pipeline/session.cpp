#include "core/pipeline/session.hpp"

#include "core/pipeline/derived_images.hpp"
#include "core/pipeline/device.hpp"
#include "core/pipeline/side_images.hpp"
#include "core/recipe/option.hpp"

#include <filesystem>
#include <utility>

namespace volute {
namespace {

using Stamps = std::vector<std::tuple<std::string, std::filesystem::file_time_type, std::uintmax_t>>;

Stamps stampsOf(const std::vector<std::string>& files) {
    Stamps stamps;
    for (const std::string& file : files) {
        std::error_code missing;
        stamps.emplace_back(file, std::filesystem::last_write_time(file, missing),
                            std::filesystem::file_size(file, missing));
    }
    return stamps;
}

/// Whether a file that both lists have has changed.
bool anyChanged(const Stamps& before, const Stamps& now) {
    return std::ranges::any_of(now, [&](const auto& stamp) {
        const auto known =
            std::ranges::find(before, std::get<0>(stamp), [](const auto& own) { return std::get<0>(own); });
        return known != before.end() && *known != stamp;
    });
}

/// The report of the stages that are kept, for a job with other options after them.
Report resumed(Report report, const Recipe& recipe, Outdates after) {
    std::ranges::for_each(report.stages, [](Report::Stage& stage) { stage.milliseconds = 0; });
    for (const Option& option : recipeOptions()) {
        if (option.outdates > after) {
            option.set(report.recipe, option.get(recipe));
        }
    }
    return report;
}

} // namespace

struct Session::State {
    struct Relay final : Observer {
        const Observer* target = nullptr;

        [[nodiscard]] bool stopRequested() const override { return target->stopRequested(); }
    };

    std::string input;
    Recipe recipe;
    Stamps stamps;
    std::shared_ptr<const Scan> stored;
    Report afterReading;
    std::unique_ptr<Backend> backend;
    std::shared_ptr<OpenScan> open;
    /// Nothing until the open scan is screened.
    std::optional<Report> afterScreening;
    Relay relay;
    StageCache cache{relay};

    void drop(Outdates outdated) {
        if (outdated <= Outdates::Operator) {
            cache.encodings.clear();
        }
        if (outdated <= Outdates::Maps) {
            cache.clear();
        }
        if (outdated <= Outdates::Preparing) {
            afterScreening.reset();
        }
        if (outdated <= Outdates::Reading) {
            stored.reset();
            open.reset();
        }
    }

    /// Runs `work` on a job of the last recipe whose coils are known.
    template <class Work> auto inspect(Observer& observer, const Work& work) {
        if (!afterScreening || !cache.coils) {
            throw refusal("there is no reconstruction to look into", "Reconstruct the scan first.");
        }
        relay.target = &observer;
        Report report;
        MemoryPlanner memory(open->scan, recipe, 0, *backend, report);
        Job job{open->scan, open->prepared,     recipe, backend->hostThreads(), report, observer,
                memory,     {*backend, report}, &cache, cache.coils->plan};
        if (recipe.hasFile("field-map")) {
            job.hertz = readFieldMap(recipe, job.prepared, report);
        }
        return work(job);
    }
};

Session::Session() : state_(std::make_unique<State>()) {}

Session::~Session() = default;

void Session::forget() { state_->drop(Outdates::Reading); }

std::shared_ptr<const OpenScan> Session::openScan() const { return state_->open; }

Image Session::reconstruct(const std::string& input, const Recipe& recipe, Report& report, Observer& observer) {
    State& state = *state_;
    const std::vector<std::string> files = inputFiles(input, recipe);
    Stamps stamps = stampsOf(files);
    state.drop(input != state.input || anyChanged(state.stamps, stamps) ? Outdates::Reading
                                                                        : outdatedBy(state.recipe, recipe));
    state.input = input;
    state.recipe = recipe;
    state.stamps = std::move(stamps);
    state.relay.target = &observer;

    if (state.afterScreening) {
        report = resumed(*state.afterScreening, recipe, Outdates::Preparing);
    } else if (state.stored) {
        report = resumed(state.afterReading, recipe, Outdates::Reading);
    } else {
        state.stored = std::make_shared<const Scan>(readScan(input, recipe, report, observer));
        state.afterReading = report;
    }
    report.inputs = files;
    std::shared_ptr<OpenScan> open = state.open;
    state.cache.onScreened = nullptr;
    if (!state.afterScreening) {
        const std::shared_ptr<OpenScan> before = std::exchange(state.open, nullptr);
        state.backend = makeBackend(recipe, report);
        open = std::make_shared<OpenScan>(OpenScan{state.stored, *state.stored});
        open->prepared = layOut(open->scan, recipe, report, observer);
        if (before) {
            open->prepared.samples.shareHeld(before->prepared.samples);
        }
        state.open = open;
        state.cache.onScreened = [&] { state.afterScreening = report; };
    }
    MemoryPlanner memory(open->scan, recipe, 0, *state.backend, report);
    Job job{open->scan, open->prepared,           recipe,      state.backend->hostThreads(), report, observer,
            memory,     {*state.backend, report}, &state.cache};
    planJob(job, *state.backend);
    return makeImage(job, *state.backend);
}

Image Session::derive(Derived kind, std::size_t image, Observer& observer) {
    return state_->inspect(observer, [&](Job& job) {
        return kind == Derived::CoilMaps ? keptMaps(job, *state_->backend, image)
                                         : griddedCoils(job, *state_->backend, image, kind == Derived::PointSpread);
    });
}

Array<float> Session::weightsAt(std::span<const std::size_t> positions, Observer& observer) {
    return state_->inspect(observer, [&](Job& job) { return volute::weightsAt(job, *state_->backend, positions); });
}

} // namespace volute
