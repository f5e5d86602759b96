#include "core/base/task_tally.hpp"

#include <atomic>
#include <ctime>
#include <mutex>
#include <utility>

namespace volute {
namespace {

std::atomic<TaskTally*> currentTally{nullptr};
std::mutex tallyMutex;

double threadSeconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

} // namespace

TaskTally::TaskTally() { currentTally = this; }
TaskTally::~TaskTally() { currentTally = nullptr; }

void TaskTally::time(const std::function<void()>& task) {
    TaskTally* tally = currentTally;
    const double start = tally != nullptr ? threadSeconds() : 0;
    task();
    if (tally != nullptr) {
        const double seconds = threadSeconds() - start;
        const std::scoped_lock lock(tallyMutex);
        tally->total_ += seconds;
        tally->largestOfRound_ = std::max(tally->largestOfRound_, seconds);
    }
}

void TaskTally::endRound() {
    if (TaskTally* tally = currentTally) {
        tally->largest_ = std::max(tally->largest_, tally->largestOfRound_);
        tally->critical_ += std::exchange(tally->largestOfRound_, 0);
    }
}

} // namespace volute
