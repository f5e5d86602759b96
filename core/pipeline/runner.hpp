#pragma once

#include "core/pipeline/stages/notes.hpp"
#include "core/recipe/option.hpp"
#include "core/report/report.hpp"

#include <map>

namespace volute {

/// The names under which a report lists the time and the findings of work. One may be entered several times.
enum class Stage : std::uint8_t { Read, Device, Units, Screen, Correct, Range, Coils, Density, Method, Export, Check };
template <>
inline constexpr std::array enumNames<Stage>{"read",  "device",  "units",  "screen", "correct", "range",
                                             "coils", "density", "method", "export", "check"};

using ReportEntry = std::function<void(Report&)>;

/// Results that later jobs can use, with what their making wrote into the report.
class StageCache {
public:
    struct Key {
        Outdates level;
        std::string_view name; ///< a literal
        std::array<std::size_t, 2> index{};

        auto operator<=>(const Key&) const = default;
    };

    /// Null if it is not kept.
    template <class Value> [[nodiscard]] std::shared_ptr<Value> find(const Key& key) const {
        const auto found = kept_.find(key);
        return found == kept_.end() ? nullptr : std::static_pointer_cast<Value>(found->second.value);
    }
    /// The latest first, since a result may refer to earlier ones.
    void drop(Outdates first);
    ~StageCache() { drop(Outdates::Reading); }

private:
    friend class Runner;
    struct Kept {
        std::shared_ptr<void> value;
        std::vector<ReportEntry> entries;
    };
    std::map<Key, Kept> kept_;
};

/// Runs the stages of one job: it times them, tries them again after a fault, keeps their results, and is the only
/// way to the report.
class Runner {
public:
    struct Branch;

    /// Without a cache, nothing is kept. The observer must outlive what is.
    Runner(Report& report, Observer& observer, StageCache* cache = nullptr)
        : report_(report), observer_(observer), cache_(cache) {}

    [[nodiscard]] Observer& observer() const { return observer_; }
    [[nodiscard]] bool keepsResults() const { return cache_ != nullptr; }
    [[nodiscard]] const Report& report() const { return report_; }
    /// The entry must hold all that it writes, since it is written again whenever a result round it is reused.
    void record(const ReportEntry& entry);

    /// Returns work(notes). A bad value in it names the stage, and the image if one is given.
    template <class Work> auto run(Stage stage, const Work& work, std::optional<std::size_t> image = {}) {
        return resultOf<Notes>(work, [&](const auto& plain) { runStage(stage, plain, image); });
    }

    /// Returns work(backend), which runs stages from the host's data to the host's. After a bad value it runs again,
    /// and on the CPU too if it ran on a GPU: a fault that repeats lies in the data or the program, and one that does
    /// not in the device.
    template <class Work> auto retried(Backend& backend, const Work& work) {
        return resultOf<Backend>(work, [&](const auto& plain) { runAndRetry(backend, plain); });
    }

    /// Returns the shared pointer that make() gives, or gave in an earlier job.
    template <class Make> auto cached(const StageCache::Key& key, const Make& make, bool hasRoom = true) {
        using Value = typename decltype(make())::element_type;
        return std::static_pointer_cast<Value>(findOrMake(key, make, hasRoom));
    }

    /// Runs it now, or in a branch when that is joined. It is for what must happen in the order of the parts.
    void inOrder(const std::function<void()>& work);

    /// Says which stage is running, or that none is.
    void announce(std::optional<Stage> stage);
    /// Takes over what the branch did, as if this runner had done it in that share of the time.
    void join(const Branch& branch, double share);

    /// Forgets what is kept from this level on.
    void drop(Outdates first) const {
        if (keepsResults()) {
            cache_->drop(first);
        }
    }

    [[nodiscard]] bool isRetrying() const { return incident_ != nullptr; }
    /// Whether this is the iterate before the one that failed. Copying every one would slow all runs down.
    [[nodiscard]] bool wantsIterate(std::size_t image, std::size_t iteration) const {
        return incident_ != nullptr && incident_->values.image == image && incident_->values.iteration == iteration + 1;
    }
    void keepIterate(Image iterate) { incident_->lastGood = std::make_shared<const Image>(std::move(iterate)); }
    /// What a fault leaves if there is no iterate. The values must stay for as long as work is retried.
    void noteFinished(const Image& image, std::size_t volume) { finished_ = {image.matrix, image.volume(volume)}; }

    /// Whether there is room to try work on this CPU backend.
    std::function<bool(const Backend&)> hasRoomOn;
    /// Called as each stage starts, when the report has all that came before it.
    std::function<void()> onStage;

private:
    template <class Argument, class Work, class Call> static auto resultOf(const Work& work, const Call& call) {
        using Result = std::invoke_result_t<Work, Argument&>;
        if constexpr (std::is_void_v<Result>) {
            call(work);
        } else {
            std::unique_ptr<Result> result;
            call([&](Argument& argument) { result = std::make_unique<Result>(work(argument)); });
            return std::move(*result);
        }
    }
    void runStage(Stage stage, const std::function<void(Notes&)>& work, std::optional<std::size_t> image);
    void keepLastFinished(Incident& incident) const;
    void runAndRetry(Backend& backend, const std::function<void(Backend&)>& work);
    std::shared_ptr<void> findOrMake(const StageCache::Key& key, const std::function<std::shared_ptr<void>()>& make,
                                     bool hasRoom);

    Report& report_;
    Observer& observer_;
    StageCache* cache_;
    bool isBranch_ = false;
    /// Of this job, if results are kept or this is a branch.
    std::vector<ReportEntry> entries_;
    std::vector<std::function<void()>> deferred_;
    /// While work is tried again.
    Incident* incident_ = nullptr;
    std::pair<Extent, std::span<const Complex>> finished_;
};

/// A runner for one part of a job, on any thread. It keeps what it would have written into the job's report.
struct Runner::Branch {
    explicit Branch(Observer& observer) : runner(report, observer) { runner.isBranch_ = true; }

    Report report;
    Runner runner;
};

} // namespace volute
