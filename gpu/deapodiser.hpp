#pragma once

#include "gpu/layout.hpp"
#include "gpu/stream.hpp"

namespace volute::gpu {

/// The step between an image block and the grid's FFT: deapodisation, padding with zeros, and the change from
/// coils side by side to coil after coil.
class Deapodiser {
public:
    Deapodiser(Stream& stream, const GridPlan& plan);

    /// Writes every cell of the grid.
    void toGrid(Input image, Output grid);
    void toImage(Input grid, Output image);

private:
    Stream& stream_;
    GridShape shape_;
    Cell imageSize_;
    /// GridAxis::scale of x, y and z, end to end.
    Buffer<float> scales_;
};

} // namespace volute::gpu
