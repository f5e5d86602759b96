#include "core/base/memory.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <limits>
#include <new>
#include <set>
#include <utility>

namespace volute {
namespace {

std::atomic<std::size_t> inUse{0};
std::atomic<std::size_t> peak{0};
/// What this thread may still take: its job's budget, less what it has allocated and not freed since. Other jobs of the
/// process, and their results, do not count.
thread_local std::optional<double> unpackingBudget;

constexpr std::size_t cacheLine = 64;
constexpr std::size_t hugePage = std::size_t{2} << 20;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

#ifdef VOLUTE_SANITIZED
/// A sanitizer guards the heap, and not mappings.
constexpr std::size_t mappedFrom = unlimited;
#else
/// Arrays this large come straight from the system. The heap would keep what is freed, which no plan can foresee.
constexpr std::size_t mappedFrom = hugePage;
#endif

void* mapAligned(std::size_t bytes) {
    static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    void* whole = bytes > unlimited / 2
                      ? MAP_FAILED
                      : mmap(nullptr, bytes + hugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (whole == MAP_FAILED) {
        throw std::bad_alloc();
    }
    const std::size_t before = -reinterpret_cast<std::uintptr_t>(whole) % hugePage;
    char* memory = static_cast<char*>(whole) + before;
    if (before > 0) {
        munmap(whole, before);
    }
    munmap(memory + divideUp(bytes, page) * page, hugePage - before);
    // Strided passes over large grids are bound by address translation on 4 KiB pages. Only a hint.
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

/// The number after `key` in a file of the kernel's, or its first word when the key is empty.
std::optional<std::size_t> kernelFigure(const std::string& path, const std::string& key = {}) {
    std::ifstream file(path);
    std::string word;
    while (!key.empty() && file >> word && word != key) {
    }
    return file >> word ? parseCount(word) : std::nullopt;
}

/// `files` is the path of one cgroup's files, up to "memory.".
std::size_t roomUnder(const std::string& files, bool unified) {
    std::size_t room = unlimited;
    for (const char* name : {"max", "high", "limit_in_bytes"}) {
        if (const auto limit = kernelFigure(files + name)) {
            const std::size_t used = kernelFigure(files + "stat", unified ? "anon" : "total_rss").value_or(0);
            room = std::min(room, *limit - std::min(*limit, used));
        }
    }
    return room;
}

} // namespace

void* allocateCounted(std::size_t bytes) {
#ifdef __GLIBC__
    // Smaller arrays leave holes in the heap, 70 MiB after planning 100 frames. They go back before the process grows.
    if (bytes >= 8 * hugePage) {
        malloc_trim(0);
    }
#endif
    void* memory = bytes >= mappedFrom ? mapAligned(bytes) : ::operator new(bytes, std::align_val_t{cacheLine});
    const std::size_t now = inUse += bytes;
    if (unpackingBudget) {
        *unpackingBudget -= static_cast<double>(bytes);
    }
    for (std::size_t seen = peak; seen < now && !peak.compare_exchange_weak(seen, now);) {
    }
    return memory;
}

void releaseCounted(void* memory, std::size_t bytes) noexcept {
    inUse -= bytes;
    if (unpackingBudget) {
        *unpackingBudget += static_cast<double>(bytes);
    }
    if (bytes >= mappedFrom) {
        munmap(memory, bytes);
    } else {
        ::operator delete(memory, std::align_val_t{cacheLine});
    }
}

std::size_t bytesInUse() { return inUse; }

std::size_t peakBytes() { return peak; }

void resetPeakBytes() { peak = inUse.load(); }

std::size_t peakResidentBytes() { return kernelFigure("/proc/self/status", "VmHWM:").value_or(0) * 1024; }

std::size_t mappedBytes() { return kernelFigure("/proc/self/status", "VmSize:").value_or(unlimited / 2048) * 1024; }

UnpackingBudget::UnpackingBudget(std::optional<std::size_t> bytes) : before_(std::exchange(unpackingBudget, bytes)) {}

UnpackingBudget::~UnpackingBudget() { unpackingBudget = before_; }

double roomInBudget() {
    const auto available = static_cast<double>(availableBytes());
    return std::clamp(unpackingBudget.value_or(available), 0.0, available);
}

std::size_t cgroupRoom(const std::string& listing, const std::string& root) {
    std::size_t room = unlimited;
    std::ifstream groups(listing);
    // Each line is hierarchy:controllers:path, and the path may have colons of its own.
    for (std::string hierarchy, controllers, path; std::getline(groups, hierarchy, ':') &&
                                                   std::getline(groups, controllers, ':') &&
                                                   std::getline(groups, path);) {
        const bool unified = controllers.empty();
        if (!unified && std::ranges::count(split(controllers, ","), "memory") == 0) {
            continue;
        }
        // Controllers that are mounted together share a folder, to which each name usually links.
        for (const std::string& mount : std::set{controllers, std::string(unified ? "unified" : "memory")}) {
            for (std::string group = path + "/"; group.find('/') != std::string::npos;) {
                group.resize(group.rfind('/'));
                const std::string folder = text("{}{}{}{}/memory.", root, mount.empty() ? "" : "/", mount, group);
                room = std::min(room, roomUnder(folder, unified));
            }
        }
    }
    return room;
}

std::size_t availableBytes() {
    const auto freeKib = kernelFigure("/proc/meminfo", "MemAvailable:");
    rlimit addressSpace{.rlim_cur = unlimited, .rlim_max = unlimited};
    getrlimit(RLIMIT_AS, &addressSpace);
    const std::size_t limit = addressSpace.rlim_cur;
    const std::size_t mapped = limit == unlimited ? 0 : kernelFigure("/proc/self/status", "VmSize:").value_or(0) * 1024;
    return std::min({freeKib ? *freeKib * 1024 : unlimited, cgroupRoom("/proc/self/cgroup", "/sys/fs/cgroup"),
                     limit - std::min(limit, mapped)});
}

void requireMemory(double bytes, const std::string& purpose, const Remedy& remedy) {
    // Asking the system takes longer than a small plan.
    if (bytes < 4 * hugePage) {
        return;
    }
    const auto available = static_cast<double>(availableBytes());
    if (bytes > available) {
        throw refusal(
            text("{} needs {} of memory and {} is available", purpose, describeBytes(bytes), describeBytes(available)),
            remedy);
    }
}

} // namespace volute
