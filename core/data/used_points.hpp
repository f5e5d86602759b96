#pragma once

#include "core/base/thread_pool.hpp"
#include "core/data/scan.hpp"
#include "core/data/trajectory.hpp"

namespace volute {

/// Calls visit(position, k) for each used point of these readouts, in their order.
template <class Visit>
void forEachUsed(const Scan& scan, const Trajectory& trajectory, std::span<const std::size_t> readouts,
                 const Visit& visit) {
    for (const std::size_t index : readouts) {
        const Readout& readout = scan.readouts[index];
        for (std::size_t position = readout.first; position < readout.first + readout.samples; ++position) {
            if (trajectory.isUsed(position)) {
                visit(position, trajectory.used(position));
            }
        }
    }
}

/// The same in tasks, as visit(state, position, k). Then merge(state) is called for each task, in the order of the
/// readouts and on the caller's thread. Only a few dozen states exist at a time.
template <class State, class Visit, class Merge>
void forEachUsed(const Scan& scan, const Trajectory& trajectory, std::span<const std::size_t> readouts,
                 ThreadPool& pool, const Visit& visit, const Merge& merge) {
    constexpr std::size_t samplesInTask = 8192;
    const std::size_t length = 1 + samplesInTask * scan.readouts.size() / (scan.sampleCount() + 1);
    while (!readouts.empty()) {
        const auto some = readouts.first(std::min(readouts.size(), 32 * length));
        std::vector<State> states(divideUp(some.size(), length));
        const auto task = [&](std::size_t begin, std::size_t end) {
            State state{};
            forEachUsed(scan, trajectory, some.subspan(begin, end - begin),
                        [&](std::size_t position, const Point& k) { visit(state, position, k); });
            states[begin / length] = std::move(state);
        };
        pool.runRanges(some.size(), task, length);
        std::ranges::for_each(states, merge);
        readouts = readouts.subspan(some.size());
    }
}

/// The box round some points and k = 0.
struct Bounds {
    Point least{};
    Point most{};

    Bounds() = default;
    Bounds(const Scan& scan, const Trajectory& trajectory, std::span<const std::size_t> readouts, ThreadPool& pool) {
        const auto widen = [](Bounds& own, std::size_t /*position*/, const Point& k) { own.add(k); };
        forEachUsed<Bounds>(scan, trajectory, readouts, pool, widen, [this](const Bounds& part) {
            add(part.least);
            add(part.most);
        });
    }

    void add(const Point& k) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            least[axis] = std::min(least[axis], k[axis]);
            most[axis] = std::max(most[axis], k[axis]);
        }
    }
};

} // namespace volute
