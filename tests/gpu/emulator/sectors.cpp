// Counts the memory sectors that each request of a warp touches. The n-th access of each of its threads to one array
// is taken to be one instruction, which holds wherever the threads do not part ways.
#include "tests/gpu/emulator/internals.hpp"

#include <mutex>
#include <set>
#include <tuple>
#include <utility>

namespace emulator {
namespace {

constexpr std::size_t sectorBytes = 32;
constexpr std::size_t widestAccess = 16;

/// By thread and array.
thread_local std::map<std::pair<unsigned, const void*>, std::size_t> accessesSoFar;
/// By warp, array and number of the access.
thread_local std::map<std::tuple<unsigned, const void*, std::size_t>, std::set<std::uintptr_t>> sectorsTouched;
thread_local Traffic ofKernel;

std::mutex trafficMutex;
std::map<std::string, Traffic> booked;

} // namespace

void noteAccess(const void* array, std::size_t index, std::size_t bytes) {
    for (std::size_t done = 0; done < bytes; done += widestAccess) {
        const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(array) + index * bytes + done;
        sectorsTouched[{threadIdx.x / 32, array, accessesSoFar[{threadIdx.x, array}]++}].insert(address / sectorBytes);
    }
}

void countBlock() {
    for (const auto& [request, sectors] : sectorsTouched) {
        ++ofKernel.requests;
        ofKernel.sectors += sectors.size();
    }
    sectorsTouched.clear();
    accessesSoFar.clear();
}

void countKernel(const char* signature) {
    if (const Traffic own = std::exchange(ofKernel, {}); own.requests > 0) {
        const std::scoped_lock lock(trafficMutex);
        booked[signature].requests += own.requests;
        booked[signature].sectors += own.sectors;
    }
}

void forgetTraffic() {
    const std::scoped_lock lock(trafficMutex);
    booked.clear();
}

std::map<std::string, Traffic> traffic() {
    const std::scoped_lock lock(trafficMutex);
    return booked;
}

} // namespace emulator
