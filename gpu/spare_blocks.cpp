#include "gpu/spare_blocks.hpp"

#include <algorithm>
#include <bit>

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

std::optional<Block> SpareBlocks::take(std::size_t bytes) {
    const auto found = blocks_.lower_bound(bytes);
    const std::size_t usual = capacityFor(bytes);
    if (found == blocks_.end() || found->first > usual + (bytes <= largeBytes ? usual : usual / 16)) {
        return std::nullopt;
    }
    const Block block{found->second, found->first};
    blocks_.erase(found);
    bytes_ -= block.capacity;
    return block;
}

void SpareBlocks::keep(const Block& block) {
    blocks_.emplace(block.capacity, block.address);
    bytes_ += block.capacity;
}

std::vector<Block> SpareBlocks::takeAll() {
    std::vector<Block> all;
    all.reserve(blocks_.size());
    for (const auto& [capacity, address] : blocks_) {
        all.push_back({address, capacity});
    }
    blocks_.clear();
    bytes_ = 0;
    return all;
}

} // namespace volute::gpu
