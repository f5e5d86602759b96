#pragma once

#include "core/base/remedy.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace volute {

/// The counting allocator: every array whose size follows the scan comes from here, aligned to a cache line.
void* allocateCounted(std::size_t bytes);
void releaseCounted(void* memory, std::size_t bytes) noexcept;

std::size_t bytesInUse();
/// The most that was in use at once, across the whole process, since the last reset.
std::size_t peakBytes();
void resetPeakBytes();
/// The most that the process has had in memory, counted or not, as the system sees it.
std::size_t peakResidentBytes();

/// The address space that the process has.
std::size_t mappedBytes();

/// While it lives, what this thread unpacks from files must fit into the job's budget.
class UnpackingBudget {
public:
    explicit UnpackingBudget(std::optional<std::size_t> bytes);
    ~UnpackingBudget();
    UnpackingBudget(const UnpackingBudget&) = delete;
    UnpackingBudget& operator=(const UnpackingBudget&) = delete;

private:
    std::optional<double> before_;
};
/// What that budget and the system both still have room for.
double roomInBudget();

/// Room under the tightest limit from each listed cgroup up to the root. Page cache counts as room. Above memory.high
/// the kernel does not kill a process, but slows it to a crawl.
std::size_t cgroupRoom(const std::string& listing, const std::string& root);
/// What the system can still give this process, within its cgroup and address-space limits.
std::size_t availableBytes();
/// Refuses work that needs more than is available. Bytes are a double so that absurd sizes cannot wrap.
void requireMemory(double bytes, const std::string& purpose, const Remedy& remedy = "Use a machine with more memory.");

template <class T> struct CountingAllocator {
    using value_type = T;

    CountingAllocator() = default;
    template <class Other> CountingAllocator(const CountingAllocator<Other>& /*other*/) {}

    T* allocate(std::size_t count) { return static_cast<T*>(allocateCounted(count * sizeof(T))); }
    void deallocate(T* memory, std::size_t count) noexcept { releaseCounted(memory, count * sizeof(T)); }
    bool operator==(const CountingAllocator&) const = default;
};

/// A host array under the counting allocator.
template <class T> using Array = std::vector<T, CountingAllocator<T>>;

} // namespace volute
