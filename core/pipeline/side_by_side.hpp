#pragma once

#include "core/pipeline/runner.hpp"

namespace volute {

/// What one part of a job works with.
struct Workplace {
    Runner& runner;
    Backend& backend;
    /// Shows the part's progress as that of all parts.
    Observer& observer;
    /// Below SideBySide::width(). The parts that have the same one run one after the other.
    std::size_t index = 0;
};

/// Runs parts of a job that do not depend on each other, several at once. A small part divides badly among many
/// threads, and stays in one core's caches. The images and the report are those of one part after the other.
class SideBySide {
public:
    /// With a width above 1, the backend must have siblings and the runner must keep no results.
    SideBySide(const Workplace& whole, std::size_t width);

    [[nodiscard]] std::size_t width() const { return std::max<std::size_t>(backends_.size(), 1); }
    /// Calls work(part, place) for each part. It must leave all that parts share to Runner::inOrder. After an
    /// exception, the one of the first part is passed on.
    void run(std::size_t parts, const std::function<void(std::size_t, const Workplace&)>& work);

private:
    Workplace whole_;
    std::vector<std::unique_ptr<Backend>> backends_;
};

} // namespace volute
