#include "core/base/uncleared_array.hpp"

#include <sys/mman.h>

namespace volute {

// The counting allocator aligns arrays of this size to whole pages. A kernel before 5.14 refuses, at no harm.
std::jthread mapPagesAhead(std::span<std::byte> memory) {
    constexpr std::size_t step = std::size_t{8} << 20;
    if (memory.size() < 4 * step) {
        return {};
    }
    return std::jthread([memory](const std::stop_token& stop) {
        for (std::size_t piece = memory.size() / step; piece-- > 0 && !stop.stop_requested();) {
            madvise(&memory[piece * step], step, MADV_POPULATE_WRITE);
        }
    });
}

} // namespace volute
