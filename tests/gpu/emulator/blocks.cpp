// Runs a kernel's blocks one at a time, with a fibre for each thread.
#include "tests/gpu/emulator/internals.hpp"

#include <boost/context/fiber.hpp>

#include <algorithm>
#include <numeric>
#include <random>
#include <span>
#include <vector>

namespace emulator {
namespace {

namespace context = boost::context;

constexpr unsigned warpLanes = 32;
constexpr std::size_t stackBytes = std::size_t{64} * 1024;

enum class State : std::uint8_t { InWarpCall, AtBarrier, Finished };

class Scheduler {
public:
    Scheduler() = default;
    Scheduler(const Scheduler&) = delete;
    Scheduler& operator=(const Scheduler&) = delete;
    ~Scheduler() { abandonKernel(true); }

    void run(const cudaLaunchConfig_t& shape, const std::function<void()>& body) {
        body_ = &body;
        gridDim = shape.gridDim;
        blockDim = shape.blockDim;
        sharedSize_ = shape.dynamicSmemBytes;
        while (threads_.size() < blockDim.x) {
            addThread();
        }
        try {
            for (const unsigned block : ordered(gridDim.x)) {
                blockIdx.x = block;
                runBlock();
                countBlock();
            }
        } catch (const Fault&) {
            abandonKernel(false);
            throw;
        }
    }

    void pause(State state) {
        threads_[threadIdx.x].state = state;
        scheduler_ = std::move(scheduler_).resume();
        if (abandoning_ && state != State::Finished) {
            throw Fault{fault_};
        }
    }

    // Two slots in turn, since a thread may reach its next call before a neighbour has read from this one.
    std::uint64_t exchange(std::uint64_t bits, unsigned lane) {
        const unsigned self = threadIdx.x;
        const unsigned turn = threads_[self].warpCalls++ % 2;
        threads_[self].offered[turn] = bits;
        pause(State::InWarpCall);
        return threads_[self / warpLanes * warpLanes + lane].offered[turn];
    }

    void* shared(std::size_t bytes) {
        requireIndex(bytes, sharedSize_ + 1);
        return shared_.data();
    }

private:
    struct Thread {
        context::fiber fibre;
        State state = State::Finished;
        unsigned warpCalls = 0;
        std::array<std::uint64_t, 2> offered{};
    };

    /// A fibre lives on from block to block and kernel to kernel.
    void addThread() {
        const auto serve = [this](context::fiber&& scheduler) {
            scheduler_ = std::move(scheduler);
            while (!closing_) {
                try {
                    (*body_)();
                } catch (const Fault& fault) {
                    fault_ = fault.status;
                }
                pause(State::Finished);
            }
            return std::move(scheduler_);
        };
        threads_.push_back({context::fiber(std::allocator_arg, context::fixedsize_stack(stackBytes), serve)});
    }

    void resume(unsigned thread) {
        threadIdx.x = thread;
        threads_[thread].fibre = std::move(threads_[thread].fibre).resume();
    }

    /// Unwinds the threads that wait in the middle of a kernel; when closing, ends every fibre too.
    void abandonKernel(bool closing) {
        abandoning_ = true;
        closing_ = closing;
        for (unsigned thread = 0; thread < threads_.size(); ++thread) {
            if (closing || threads_[thread].state != State::Finished) {
                resume(thread);
            }
        }
        abandoning_ = false;
        fault_ = cudaSuccess;
    }

    std::vector<unsigned> ordered(unsigned count) {
        std::vector<unsigned> indices(count);
        std::iota(indices.begin(), indices.end(), 0U);
        if (machine.order == Order::Reversed) {
            std::ranges::reverse(indices);
        } else if (machine.order == Order::Shuffled) {
            std::ranges::shuffle(indices, random_);
        }
        return indices;
    }

    /// Until all its threads are at the barrier or have finished.
    State runWarp(unsigned warp, const std::vector<unsigned>& lanes) {
        const auto own = std::span(threads_).subspan(std::size_t{warp} * warpLanes, warpLanes);
        do {
            for (const unsigned lane : lanes) {
                resume(warp * warpLanes + lane);
                if (fault_ != cudaSuccess) {
                    throw Fault{fault_};
                }
            }
            if (std::ranges::count(own, own[0].state, &Thread::state) != warpLanes) {
                throw Fault{emulatorDivergentBarrier};
            }
        } while (own[0].state == State::InWarpCall);
        return own[0].state;
    }

    void runBlock() {
        const auto guarded = std::span(shared_).first(sharedSize_ + sharedGuardBytes);
        std::ranges::fill(guarded, poison);
        std::ranges::for_each(threads_, [](Thread& thread) { thread.warpCalls = 0; });
        const unsigned warps = blockDim.x / warpLanes;
        for (unsigned finished = 0; finished < warps;) {
            const std::vector<unsigned> lanes = ordered(warpLanes);
            for (const unsigned warp : ordered(warps)) {
                finished += runWarp(warp, lanes) == State::Finished ? 1 : 0;
            }
            if (finished != 0 && finished != warps) {
                throw Fault{emulatorDivergentBarrier};
            }
        }
        if (std::ranges::count(guarded.last(sharedGuardBytes), poison) != sharedGuardBytes) {
            throw Fault{emulatorWriteOutOfBounds};
        }
    }

    static constexpr std::size_t sharedGuardBytes = 1024;

    const std::function<void()>* body_ = nullptr;
    std::vector<Thread> threads_;
    context::fiber scheduler_; ///< while a thread runs
    cudaError_t fault_ = cudaSuccess;
    bool abandoning_ = false;
    bool closing_ = false;
    std::size_t sharedSize_ = 0;
    /// From the default allocator, so aligned to 16.
    std::vector<unsigned char> shared_ = std::vector<unsigned char>(std::size_t{48} * 1024 + sharedGuardBytes);
    std::minstd_rand random_;
};

/// Each host thread runs its own streams' kernels.
thread_local Scheduler scheduler;

} // namespace

void runKernel(const cudaLaunchConfig_t& shape, const std::function<void()>& thread) { scheduler.run(shape, thread); }

void* sharedBytes(std::size_t bytes) { return scheduler.shared(bytes); }

std::uint64_t exchange(unsigned mask, std::uint64_t bits, unsigned lane) {
    if (mask != 0xffffffffU) {
        throw Fault{cudaErrorInvalidValue}; // only whole warps are emulated
    }
    return scheduler.exchange(bits, lane);
}

} // namespace emulator

// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier): CUDA's name
void __syncthreads() { emulator::scheduler.pause(emulator::State::AtBarrier); }
