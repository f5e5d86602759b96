#pragma once

#include "core/compute/watch.hpp"
#include "core/operators/separable.hpp"

namespace volute {

/// Coils in blocks of [voxel][lane], with zeros past the last coil.
using Blocks = std::vector<Buffer<Complex>>;

inline constexpr std::size_t allBlocks = std::numeric_limits<std::size_t>::max();

/// Coil maps, block by block. Estimated maps are smooth, so a block for which there is no room is made again from its
/// coarse form whenever it is needed, with the same bits.
class CoilBlocks {
public:
    CoilBlocks(Backend& backend, Blocks blocks) : backend_(&backend), count_(blocks.size()), held_(std::move(blocks)) {}
    /// At most `mostHeld` blocks are in memory at once.
    CoilBlocks(Backend& backend, Blocks coarse, Chain enlarge, std::size_t mostHeld);

    [[nodiscard]] std::size_t count() const { return count_; }
    /// Valid until the next call. Allocates nothing.
    const Buffer<Complex>& operator[](std::size_t block);
    /// Multiplies each voxel by its factor. Once only.
    void scale(Buffer<float> factors);

private:
    /// The last held buffer serves its own block and all later ones.
    struct Source {
        Blocks coarse;
        Chain enlarge;
        std::optional<Buffer<float>> factors;
        std::size_t inLast;
    };

    Backend* backend_;
    std::size_t count_;
    Blocks held_;
    std::unique_ptr<Source> source_;
};

struct CoilMaps {
    CoilBlocks blocks;
    /// The image is this times the unknown that the maps multiply. It is 0 where no coil sees.
    Buffer<Complex> toImage;

    /// For each frame of a series. Both may be the same.
    void turnIntoImages(Backend& backend, Input unknowns, Output images) const;
};

/// Returns the range of the maps' values.
ValueScan watchMaps(Backend& backend, CoilMaps& maps, const Extent& matrix);

} // namespace volute
