#pragma once

#include <functional>

namespace volute {

/// While one exists, the processor time of every task of a ThreadPool is counted. That shows how work would divide on
/// more cores than there are. There may be one at a time, made and read while no task runs.
class TaskTally {
public:
    TaskTally();
    ~TaskTally();
    TaskTally(const TaskTally&) = delete;
    TaskTally& operator=(const TaskTally&) = delete;

    /// As parts of the time of all tasks.
    [[nodiscard]] double largestShare() const { return total_ > 0 ? largest_ / total_ : 0; }
    /// Of the largest task of each round, which no number of cores can shorten.
    [[nodiscard]] double criticalShare() const { return total_ > 0 ? critical_ / total_ : 0; }

    // For ThreadPool.
    static void time(const std::function<void()>& task);
    static void endRound();

private:
    double total_ = 0;
    double largest_ = 0;
    double largestOfRound_ = 0;
    double critical_ = 0;
};

} // namespace volute
