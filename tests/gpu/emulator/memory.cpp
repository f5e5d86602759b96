#include "tests/gpu/emulator/internals.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace emulator {
namespace {

/// Also the alignment that cudaMalloc promises.
constexpr std::size_t guardBytes = 256;

class Allocation {
public:
    explicit Allocation(std::size_t bytes) : memory_(bytes + 3 * guardBytes, poison) {
        void* start = &memory_[guardBytes];
        std::size_t room = bytes + guardBytes;
        usable_ = {static_cast<unsigned char*>(std::align(guardBytes, bytes, start, room)), bytes};
    }

    [[nodiscard]] std::span<unsigned char> usable() const { return usable_; }
    [[nodiscard]] bool guardsIntact() const {
        return isPoisoned({usable_.data() - guardBytes, guardBytes}) &&
               isPoisoned({usable_.data() + usable_.size(), guardBytes});
    }

    static bool isPoisoned(std::span<const unsigned char> bytes) {
        return std::ranges::all_of(bytes, [](unsigned char byte) { return byte == poison; });
    }

private:
    std::vector<unsigned char> memory_;
    std::span<unsigned char> usable_;
};

std::mutex mutex;
std::map<const void*, Allocation> live;
std::vector<Allocation> freed;
std::size_t liveBytes = 0;
std::map<const void*, std::size_t> pinned;

} // namespace

std::size_t bytesAllocated() {
    const std::scoped_lock lock(mutex);
    return liveBytes;
}

bool isPinned(const void* address) {
    const std::scoped_lock lock(mutex);
    const auto after = pinned.upper_bound(address);
    return after != pinned.begin() &&
           address < static_cast<const char*>(std::prev(after)->first) + std::prev(after)->second;
}

void forgetContents(cudaStream_t stream, void* address, std::size_t bytes) {
    enqueue(stream, [=] {
        requireAllocated(address, bytes);
        std::memset(address, poison, bytes);
    });
}

void requireAllocated(const void* address, std::size_t bytes) {
    const std::scoped_lock lock(mutex);
    const auto* start = static_cast<const unsigned char*>(address);
    const auto after = live.upper_bound(address);
    const auto owner = after == live.begin() ? std::span<unsigned char>() : std::prev(after)->second.usable();
    if (owner.empty() || start >= owner.data() + owner.size()) {
        throw Fault{emulatorUseOfFreedMemory};
    }
    if (start + bytes > owner.data() + owner.size()) {
        throw Fault{emulatorIndexOutOfBounds};
    }
}

void checkMemory() {
    const std::scoped_lock lock(mutex);
    if (!std::ranges::all_of(live, [](const auto& entry) { return entry.second.guardsIntact(); })) {
        throw Fault{emulatorWriteOutOfBounds};
    }
    if (!std::ranges::all_of(freed, [](const Allocation& old) { return Allocation::isPoisoned(old.usable()); })) {
        throw Fault{emulatorUseOfFreedMemory};
    }
}

void forgetFreedMemory() {
    const std::scoped_lock lock(mutex);
    freed.clear();
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
    *total = machine.totalBytes;
    *free = machine.memoryBytes - std::min(machine.memoryBytes, bytesAllocated());
    return callStatus();
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
    if (const cudaError_t status = callStatus(); status != cudaSuccess) {
        return status;
    }
    const std::scoped_lock lock(mutex);
    if (liveBytes + bytes > machine.memoryBytes) {
        return cudaErrorMemoryAllocation;
    }
    ++counters.allocations;
    Allocation allocation(bytes);
    *address = allocation.usable().data();
    live.emplace(*address, std::move(allocation));
    liveBytes += bytes;
    return cudaSuccess;
}

// The real one happens to wait for the device, but nothing may rely on that.
cudaError_t cudaFree(void* address) {
    const std::scoped_lock lock(mutex);
    auto entry = live.extract(address);
    if (entry.empty()) {
        return cudaErrorInvalidValue;
    }
    liveBytes -= entry.mapped().usable().size();
    std::ranges::fill(entry.mapped().usable(), poison);
    freed.push_back(std::move(entry.mapped()));
    return callStatus();
}

cudaError_t cudaMallocHost(void** address, std::size_t bytes) {
    if (const cudaError_t status = callStatus(); status != cudaSuccess) {
        return status;
    }
    ++counters.allocations;
    const std::scoped_lock lock(mutex);
    *address = ::operator new(bytes);
    pinned[*address] = bytes;
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
    const std::scoped_lock lock(mutex);
    pinned.erase(address);
    ::operator delete(address);
    return callStatus();
}
