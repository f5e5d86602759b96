#include "core/base/thread_pool.hpp"

#include "core/base/scope_exit.hpp"
#include "core/base/stopwatch.hpp"
#include "core/base/task_tally.hpp"
#include "core/base/types.hpp"

#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace volute {
namespace {

std::size_t usableCores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<std::size_t>(CPU_COUNT(&cores))
                                                           : std::max(1U, std::thread::hardware_concurrency());
}

/// Waking a sleeping thread costs as much as a whole pass of a small transform, so look for a while first.
void waitForChange(const std::atomic<unsigned>& value, unsigned old) {
    constexpr double spinMilliseconds = 0.5;
    for (const Stopwatch watch; value == old && watch.milliseconds() < spinMilliseconds;) {
        std::this_thread::yield();
    }
    value.wait(old);
}

} // namespace

struct ThreadPool::State {
    std::atomic<unsigned> round{0};
    /// Their number, plus `isOpen` while others may still join. A round does not wait for a helper that has not come,
    /// which on a busy machine would cost a time slice each time.
    std::atomic<unsigned> busyHelpers{0};
    static constexpr unsigned isOpen = 1U << 31;
    std::atomic<bool> closing{false};
    std::atomic<std::size_t> nextTask{0};
    std::atomic<int> arithmeticFlags{0};
    std::size_t tasks = 0;
    const std::function<void(std::size_t, std::size_t)>* work = nullptr;
    std::mutex errorMutex;
    std::exception_ptr error;
    std::vector<std::jthread> helpers;
    pid_t process = ::getpid();
    /// The pools whose tasks this thread is in, from the innermost.
    struct Service {
        const State* pool;
        const Service* outer;
    };
    static inline thread_local const Service* serving = nullptr;

    static bool isServing(const State& pool) {
        const Service* service = serving;
        while (service != nullptr && service->pool != &pool) {
            service = service->outer;
        }
        return service != nullptr;
    }

    explicit State(std::size_t threads) {
        try {
            for (std::size_t worker = 1; worker < threads; ++worker) {
                helpers.emplace_back(&State::serve, this, worker);
            }
        } catch (...) {
            close();
            throw;
        }
    }
    ~State() { close(); }

    void close() {
        closing = true;
        ++round;
        round.notify_all();
    }

    void takeTasks(std::size_t worker) {
        const Service service{this, serving};
        serving = &service;
        const ScopeExit leaving([&service] { serving = service.outer; });
        try {
            for (std::size_t task = nextTask++; task < tasks; task = nextTask++) {
                const auto call = [&] { (*work)(task, worker); };
                TaskTally::time(std::cref(call));
            }
        } catch (...) {
            nextTask = tasks;
            const std::scoped_lock lock(errorMutex);
            error = error ? error : std::current_exception();
        }
    }

    bool joinsRound() {
        for (unsigned busy = busyHelpers; busy >= isOpen;) {
            if (busyHelpers.compare_exchange_weak(busy, busy + 1)) {
                return true;
            }
        }
        return false;
    }

    void serve(std::size_t worker) {
        std::feclearexcept(FE_ALL_EXCEPT); // a thread starts with its parent's
        for (unsigned seen = 0;;) {
            waitForChange(round, seen);
            seen = round;
            if (closing) {
                return;
            }
            if (!joinsRound()) {
                continue;
            }
            takeTasks(worker);
            if (const int flags = std::fetestexcept(FE_OVERFLOW | FE_DIVBYZERO); flags != 0) {
                arithmeticFlags |= flags;
                std::feclearexcept(flags);
            }
            --busyHelpers;
            busyHelpers.notify_one();
        }
    }
};

ThreadPool::ThreadPool(std::size_t threads) : state_(std::make_unique<State>(threads == 0 ? usableCores() : threads)) {}

// A forked process, such as a worker of a Python data loader, has none of the threads, and cannot join them.
ThreadPool::~ThreadPool() {
    if (state_->process != ::getpid()) {
        std::ignore = state_.release();
    }
}

std::size_t ThreadPool::size() const { return state_->helpers.size() + 1; }

void ThreadPool::run(std::size_t tasks, const std::function<void(std::size_t, std::size_t)>& work) {
    if (State::isServing(*state_)) {
        for (std::size_t task = 0; task < tasks; ++task) {
            work(task, 0);
        }
        return;
    }
    if (state_->process != ::getpid()) {
        auto own = std::make_unique<State>(size());
        std::ignore = state_.release();
        state_ = std::move(own);
    }
    State& state = *state_;
    const TaskTally::Round tallied;
    state.work = &work;
    state.tasks = tasks;
    state.nextTask = 0;
    if (tasks > 1) {
        state.busyHelpers = State::isOpen;
        ++state.round;
        state.round.notify_all();
    }
    state.takeTasks(0);
    for (unsigned busy = state.busyHelpers &= ~State::isOpen; busy != 0; busy = state.busyHelpers) {
        waitForChange(state.busyHelpers, busy);
    }

    if (const int flags = state.arithmeticFlags.exchange(0); flags != 0) {
        std::feraiseexcept(flags);
    }
    if (state.error) {
        std::rethrow_exception(std::exchange(state.error, nullptr));
    }
}

void ThreadPool::runRanges(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work,
                           std::size_t length) {
    const auto task = [&](std::size_t range, std::size_t /*worker*/) {
        work(range * length, std::min(count, (range + 1) * length));
    };
    run(divideUp(count, length), std::cref(task));
}

} // namespace volute
