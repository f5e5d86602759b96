#include "core/recon/gridding.hpp"

namespace volute {

Buffer<Complex> gridCoils(Backend& backend, FieldNufft& nufft, const NufftShape& shape, const Buffer<float>& weights,
                          const BlockSource& samples, const std::function<void(double)>& blockDone) {
    const std::size_t voxels = volumeOf(shape.matrix);
    Buffer<Complex> block = backend.allocate<Complex>(weights.size() * nufft.lanes());
    Buffer<Complex> coilImages = backend.allocate<Complex>(voxels * nufft.lanes());
    const auto gridBlock = [&](std::size_t index) {
        backend.upload<Complex>(samples(index * nufft.lanes(), nufft.lanes()), block);
        backend.multiplyRows(block, weights);
        nufft.adjoint(block, coilImages);
        blockDone(static_cast<double>(index + 1) / static_cast<double>(nufft.blocks()));
    };
    if (shape.coils == 1) {
        gridBlock(0);
        return coilImages;
    }
    Buffer<float> squares = backend.allocate<float>(voxels);
    backend.fill(squares, 0);
    for (std::size_t index = 0; index < nufft.blocks(); ++index) {
        gridBlock(index);
        backend.addSquaredRows(coilImages, squares);
    }
    Buffer<Complex> image = backend.allocate<Complex>(voxels);
    backend.squareRoot(squares, image);
    return image;
}

} // namespace volute
