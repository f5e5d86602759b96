#pragma once

#include "core/pipeline/pipeline.hpp"

namespace volute {

/// Runs the pipeline again and again, and keeps each stage's result while its inputs and options stand. An image has
/// the bits that `runJob` gives, since no solver starts from an earlier one's result. One thread at a time.
class Session {
public:
    /// `onStage` is the runner's.
    Image reconstruct(const std::string& input, const Recipe& recipe, Report& report, Observer& observer,
                      const std::set<Saved>& saves = {}, const std::function<void()>& onStage = {});
    /// Runs the stages before the method. What it returns stands until the next job.
    const CalibratedScan& calibrate(const std::string& input, const Recipe& recipe, Observer& observer);
    /// Makes the next job start from the file.
    void forget() { drop(Outdates::Reading); }

    /// Of the last job; null unless it got past the units.
    [[nodiscard]] std::shared_ptr<const PreparedScan> prepared() const { return results_.prepared; }
    /// Where the last job's network worked, if it had one.
    std::optional<Image> takeSupport() { return std::exchange(results_.support, std::nullopt); }

    /// What the last job was asked to save.
    SavedArrays takeSaved() { return std::exchange(results_.saved, {}); }

private:
    /// What is kept outlives the observer of the job that made it, and so is given this one.
    struct Relay final : Observer {
        Observer* target = nullptr;

        void progress(std::string_view stage, double fraction) override { target->progress(stage, fraction); }
        void iterated(const Iterate& iterate) override { target->iterated(iterate); }
        bool takeFinishRequest() override { return target->takeFinishRequest(); }
        [[nodiscard]] bool stopRequested() const override { return target->stopRequested(); }
    };

    void drop(Outdates first);
    [[nodiscard]] Outdates outdatedFor(Recipe next) const;
    void run(Job job, Report& report, Observer& observer, const std::function<void()>& onStage);

    std::string input_;
    Recipe recipe_;
    /// What the last job took in place of the recipe's method, or that one.
    const Method* method_ = &griddingMethod;
    /// Of each file that was read.
    InputStamps stamps_;
    Relay relay_;
    JobResults results_;
    StageCache cache_;
};

} // namespace volute
