#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace volute {

/// Runs numbered tasks on a fixed set of threads, the caller's among them. One caller at a time.
class ThreadPool {
public:
    /// 0 means one thread for each core that this process may use.
    explicit ThreadPool(std::size_t threads);
    ~ThreadPool();
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;

    [[nodiscard]] std::size_t size() const;

    /// Calls work(task, worker) once for each task, and rethrows the first exception. `worker` is below size()
    /// and selects scratch memory: which worker runs a task must never change the result. An overflow or a
    /// division by zero in any task raises the caller's floating-point flag. A task may call this again, and then does
    /// all those tasks itself, as worker 0.
    void run(std::size_t tasks, const std::function<void(std::size_t, std::size_t)>& work);

    /// Calls work(begin, end) on consecutive ranges that cover [0, count). All but the last have this length.
    void runRanges(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work,
                   std::size_t length = 8192);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace volute
