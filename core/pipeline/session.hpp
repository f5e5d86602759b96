#pragma once

#include "core/pipeline/pipeline.hpp"

namespace volute {

/// What can be shown beside an image, with an axis of coils.
enum class Derived : std::uint8_t { CoilImages, CoilMaps, PointSpread };

/// Runs the pipeline again and again, and keeps each stage's result while its inputs and options stand. An image has
/// the bits that `runJob` gives, since no solver starts from an earlier one's result. One thread at a time.
class Session {
public:
    Image reconstruct(const std::string& input, const Recipe& recipe, Report& report, Observer& observer);
    /// Makes the next job start from the file.
    void forget() { drop(Outdates::Reading); }

    /// Of the last job; null unless it got past the units.
    [[nodiscard]] std::shared_ptr<const PreparedScan> prepared() const { return results_.prepared; }
    /// Where the last job's network worked, if it had one.
    std::optional<Image> takeSupport() { return std::exchange(results_.support, std::nullopt); }

    // These two follow the last job's recipe, and are refused unless it got past the coils.
    Image derive(Derived kind, std::size_t image, Observer& observer);
    /// Gridding's density weights at rising positions; NaN where a position is left out.
    Array<float> weightsAt(std::span<const std::size_t> positions, Observer& observer);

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
    const CalibratedScan& calibrated(Observer& observer);
    [[nodiscard]] Image keptMaps(const CalibratedScan& scan, std::size_t image) const;

    std::string input_;
    Recipe recipe_;
    /// Of each file that was read.
    InputStamps stamps_;
    Relay relay_;
    JobResults results_;
    StageCache cache_;
};

} // namespace volute
