#include "core/methods/gridding.hpp"

#include "core/compute/watch.hpp"
#include "core/methods/method.hpp"
#include "core/operators/measurement.hpp"

namespace volute {

Buffer<Complex> gridCoils(Backend& backend, FourierOperator& nufft, const NufftShape& shape,
                          const Buffer<float>& weights, const RowSource& samples,
                          const std::function<void(double)>& blockDone) {
    const std::size_t voxels = volumeOf(shape.matrix);
    Buffer<Complex> block = backend.allocate<Complex>(weights.size() * nufft.lanes());
    Buffer<Complex> coilImages = backend.allocate<Complex>(voxels * nufft.lanes());
    const auto gridBlock = [&](std::size_t index) {
        uploadBlock(backend, samples, index * nufft.lanes(), nufft.lanes(), block);
        backend.multiplyRows(block, weights);
        nufft.adjoint(block, coilImages);
        watch(backend, coilImages, {"the coil images", shape.matrix, nufft.lanes(), index * nufft.lanes()});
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

Footprint griddingBytes(const Backend& backend, std::size_t samples, const NufftShape& shape, std::size_t segments) {
    const PlanBytes nufft = FourierOperator::bytesNeeded(backend, samples, shape, segments);
    const std::size_t voxels = volumeOf(shape.matrix);
    const Footprint combining =
        backend.footprintOf(bytesOf(shape.coils > 1 ? voxels : 0, sizeof(float) + sizeof(Complex)));
    return backend.footprintOf(bytesOf(samples, sizeof(float))) + nufft.running() +
           mostOf(nufft.planning,
                  backend.complexBytes(samples + voxels, Nufft::lanesFor(backend, samples, shape)) + combining);
}

const Method griddingMethod{.name = "gridding"};

} // namespace volute
