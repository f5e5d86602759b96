#pragma once

#include "gpu/layout.hpp"
#include "gpu/stream.hpp"

namespace volute::gpu {

/// The step between an image block and the grid's FFT: deapodisation, padding with zeros, the change from coils side by
/// side to coil after coil, and the coil maps if there are any.
class Deapodiser {
public:
    /// Which voxel stands at the grid's index 0. A convolution does not mind, and with the corner the image's planes
    /// lie together.
    enum class Origin : std::uint8_t { Centre, Corner };

    Deapodiser(Stream& stream, const GridPlan& plan, Origin origin = Origin::Centre);

    // These two write every cell of the grid.
    void toGrid(Input image, Output grid);
    void toGrid(const MappedImage& from, Output grid);
    void toImage(Input grid, Output image);
    void toImage(Input grid, const CombinedImage& to);

    struct Mapping;

private:
    [[nodiscard]] Mapping mapping() const;
    /// Of a block of coil images or maps, and of an image if there is one.
    void requireSizes(Input block, std::optional<Input> image) const;
    void pad(Input block, std::optional<Input> image, Output grid);

    Stream& stream_;
    GridShape shape_;
    Cell imageSize_;
    Origin origin_;
    /// GridAxis::scale of x, y and z, end to end.
    Buffer<float> scales_;
};

} // namespace volute::gpu
