#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace volute::gpu {

struct Block {
    void* address = nullptr;
    std::size_t capacity = 0;
    /// Blocks are numbered as they are made.
    std::size_t number = 0;
};

/// Device memory that no buffer holds just now. cudaMalloc and cudaFree take up to milliseconds and stop the device, so
/// the next frame or slice takes its buffers from here. One stream runs its work in order, so that needs no wait.
class SpareBlocks {
public:
    /// The size to allocate: a little more, so that the block also suits a frame with a few more samples.
    static std::size_t capacityFor(std::size_t bytes);

    /// The oldest block that holds so many bytes without too much lying idle. Work that repeats its requests then gets
    /// the blocks that it got the first time, and so needs no new one.
    std::optional<Block> take(std::size_t bytes, std::size_t mostIdle);
    void keep(const Block& block);
    std::vector<Block> takeAll();
    [[nodiscard]] std::size_t bytes() const { return bytes_; }

private:
    /// Oldest first.
    std::vector<Block> blocks_;
    std::size_t bytes_ = 0;
};

} // namespace volute::gpu
