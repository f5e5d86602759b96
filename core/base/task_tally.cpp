#include "core/base/task_tally.hpp"
#include "core/base/scope_exit.hpp"

#include <atomic>
#include <ctime>
#include <mutex>
#include <utility>

namespace volute {
namespace {

std::atomic<TaskTally*> currentTally{nullptr};
std::mutex tallyMutex;
thread_local bool isInTask = false;

double threadSeconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

} // namespace

TaskTally::TaskTally() : serial_(-threadSeconds()) { currentTally = this; }
TaskTally::~TaskTally() { currentTally = nullptr; }

double TaskTally::serialSeconds() const { return serial_ + threadSeconds(); }

void TaskTally::time(const std::function<void()>& task) {
    TaskTally* tally = currentTally;
    if (tally == nullptr || isInTask) {
        task();
        return;
    }
    isInTask = true;
    const ScopeExit ending([tally, start = threadSeconds()] {
        isInTask = false;
        const double seconds = threadSeconds() - start;
        const std::scoped_lock lock(tallyMutex);
        tally->total_ += seconds;
        tally->largestOfRound_ = std::max(tally->largestOfRound_, seconds);
    });
    task();
}

TaskTally::Round::Round() : tally_(isInTask ? nullptr : currentTally.load()) {
    if (tally_ != nullptr) {
        tally_->serial_ += threadSeconds();
    }
}

TaskTally::Round::~Round() {
    if (tally_ != nullptr) {
        tally_->serial_ -= threadSeconds();
        tally_->largest_ = std::max(tally_->largest_, tally_->largestOfRound_);
        tally_->critical_ += std::exchange(tally_->largestOfRound_, 0);
    }
}

} // namespace volute
