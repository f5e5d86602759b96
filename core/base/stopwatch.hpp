#pragma once

#include <chrono>

namespace volute {

class Stopwatch {
public:
    [[nodiscard]] double milliseconds() const {
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count();
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The shortest of the runs, after one more that touches the memory.
template <class Work> double bestMilliseconds(std::size_t runs, const Work& work) {
    work();
    double best = 0;
    for (std::size_t run = 0; run < runs; ++run) {
        const Stopwatch watch;
        work();
        const double taken = watch.milliseconds();
        best = run == 0 || taken < best ? taken : best;
    }
    return best;
}

} // namespace volute
