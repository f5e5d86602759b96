#pragma once

#include <functional>

namespace volute {

/// While one exists, the processor time of every task of a ThreadPool is counted, and that of its own thread between
/// them. That shows how work would divide on more cores than there are. A task within a task counts as part of the
/// outer one. There may be one at a time, made and read by one thread while no task runs.
class TaskTally {
public:
    TaskTally();
    ~TaskTally();
    TaskTally(const TaskTally&) = delete;
    TaskTally& operator=(const TaskTally&) = delete;

    [[nodiscard]] double taskSeconds() const { return total_; }
    /// Outside of all tasks.
    [[nodiscard]] double serialSeconds() const;
    /// As parts of the time of all tasks.
    [[nodiscard]] double largestShare() const { return total_ > 0 ? largest_ / total_ : 0; }
    /// Of the largest task of each round, which no number of cores can shorten.
    [[nodiscard]] double criticalShare() const { return total_ > 0 ? critical_ / total_ : 0; }

    // For ThreadPool.
    static void time(const std::function<void()>& task);
    /// Lasts from handing tasks out until all are done.
    class Round {
    public:
        Round();
        ~Round();
        Round(const Round&) = delete;
        Round& operator=(const Round&) = delete;

    private:
        TaskTally* tally_;
    };

private:
    double total_ = 0;
    double largest_ = 0;
    double largestOfRound_ = 0;
    double critical_ = 0;
    /// Less the time at which the present stretch of serial work began.
    double serial_;
};

} // namespace volute
