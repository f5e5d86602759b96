#pragma once

#include "core/report/report.hpp"

namespace volute {

/// Runs pieces of work that start from the host's data. One that gives bad values is run again, and on the CPU too if
/// it ran on a GPU: a fault that repeats lies in the data or the program, and one that does not in the device.
class Recheck {
public:
    Recheck(Backend& backend, Report& report) : backend_(backend), report_(report) {}

    /// Returns if the first or the second run is clean. The work may leave only what a later run of it replaces.
    void run(const std::function<void(Backend&)>& work);

    [[nodiscard]] bool isRepeating() const { return current_ != nullptr; }
    /// Whether this is the iterate before the one that failed. Copying every one would slow all runs down.
    [[nodiscard]] bool wantsIterate(std::size_t image, std::size_t iteration) const {
        return current_ != nullptr && current_->values.image == image && current_->values.iteration == iteration + 1;
    }
    void keepIterate(Image iterate) { current_->lastGood = std::make_shared<const Image>(std::move(iterate)); }

    /// Whether there is room to run the work on this CPU backend.
    std::function<bool(const Backend&)> hasRoomOn;
    /// The last image that was finished, if there is one.
    std::function<std::shared_ptr<const Image>()> lastFinished;

private:
    struct Attempt {
        std::optional<BadValues> bad;
        int arithmeticFlags = 0;
    };

    static Attempt attempt(const std::function<void(Backend&)>& work, Backend& backend);
    std::optional<Attempt> attemptOnCpu(const std::function<void(Backend&)>& work);

    Backend& backend_;
    Report& report_;
    Incident* current_ = nullptr;
};

} // namespace volute
