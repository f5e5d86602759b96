#include "gpu/spare_blocks.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace volute::gpu {
namespace {

constexpr std::size_t smallBytes = std::size_t{1} << 20;
constexpr std::size_t largeBytes = std::size_t{64} << 20;

} // namespace

std::size_t SpareBlocks::capacityFor(std::size_t bytes) {
    if (bytes <= smallBytes) {
        return std::bit_ceil(std::max<std::size_t>(bytes + bytes / 8, 4096));
    }
    const std::size_t step = std::bit_floor(bytes) / (bytes <= largeBytes ? 8 : 128);
    return (bytes + step - 1) / step * step + step;
}

std::optional<Block> SpareBlocks::take(std::size_t bytes, std::size_t mostIdle) {
    const std::size_t usual = capacityFor(bytes);
    const std::size_t most = std::min(bytes + mostIdle, usual + (bytes <= largeBytes ? usual : usual / 16));
    const auto found = std::ranges::find_if(
        blocks_, [&](const Block& block) { return block.capacity >= bytes && block.capacity <= most; });
    if (found == blocks_.end()) {
        return std::nullopt;
    }
    const Block block = *found;
    blocks_.erase(found);
    bytes_ -= block.capacity;
    return block;
}

void SpareBlocks::keep(const Block& block) {
    blocks_.insert(std::ranges::lower_bound(blocks_, block.number, {}, &Block::number), block);
    bytes_ += block.capacity;
}

std::vector<Block> SpareBlocks::takeAll() {
    bytes_ = 0;
    return std::exchange(blocks_, {});
}

} // namespace volute::gpu
