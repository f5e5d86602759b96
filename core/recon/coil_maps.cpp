#include "core/recon/coil_maps.hpp"

#include "core/compute/operations.hpp"

namespace volute {
namespace {

Buffer<float> sumOfSquares(Backend& backend, const Blocks& blocks, std::size_t voxels, float start = 0) {
    Buffer<float> squares = backend.allocate<float>(voxels);
    backend.fill(squares, start);
    for (const Buffer<Complex>& block : blocks) {
        backend.addSquaredRows(block, squares);
    }
    return squares;
}

CoilMaps withSupport(Backend& backend, Blocks blocks, std::size_t voxels) {
    Buffer<float> seen = sumOfSquares(backend, blocks, voxels);
    backend.divide(seen, seen, 1);
    Buffer<Complex> support = backend.allocate<Complex>(voxels);
    backend.squareRoot(seen, support);
    return {std::move(blocks), std::move(support)};
}

} // namespace

CoilMaps uploadMaps(Backend& backend, std::span<const Complex> values, const NufftShape& shape) {
    Blocks blocks;
    for (std::size_t first = 0; first < shape.coils; first += shape.lanes) {
        blocks.push_back(backend.upload(packLanes(values, shape.coils, first, shape.lanes)));
    }
    return withSupport(backend, std::move(blocks), volumeOf(shape.matrix));
}

CoilMaps normaliseMaps(Backend& backend, Blocks blocks, const Buffer<Complex>& gate, float level) {
    Buffer<float> factors = sumOfSquares(backend, blocks, gate.size());
    inverseRoot(backend, factors, gate, level, factors);
    for (Buffer<Complex>& block : blocks) {
        backend.multiplyRows(block, factors);
    }
    return withSupport(backend, std::move(blocks), gate.size());
}

void referPhase(Backend& backend, CoilMaps& maps, std::span<const Complex> combination) {
    const std::size_t voxels = maps.toImage.size();
    const std::size_t lanes = maps.blocks.front().size() / voxels;
    Blocks seen;
    seen.push_back(backend.allocate<Complex>(voxels));
    Buffer<Complex> repeated = backend.allocate<Complex>(voxels * lanes);
    const AxisMatrix repeat(backend, Array<float>(voxels, 1), voxels);
    for (std::size_t block = 0; block < maps.blocks.size(); ++block) {
        repeat.apply(backend, backend.upload(packLanes(combination, combination.size(), block * lanes, lanes)), lanes,
                     repeated);
        dotRows(backend, repeated, maps.blocks[block], seen[0], storeTerm(block));
    }
    Buffer<float> factors = sumOfSquares(backend, seen, voxels);
    inverseRoot(backend, factors, maps.toImage, 0, factors);
    backend.multiplyRows(seen[0], factors);
    scaleRows(backend, maps.toImage, seen[0], maps.toImage);
}

CoilMaps softenMaps(Backend& backend, Blocks blocks, std::size_t voxels, double knee) {
    const double strongest = backend.scan(sumOfSquares(backend, blocks, voxels)).largest;
    Buffer<float> factors = sumOfSquares(backend, blocks, voxels, static_cast<float>(knee * knee * strongest));
    Buffer<Complex> strength = zeros(backend, voxels);
    inverseRoot(backend, factors, strength, 0, factors);
    for (Buffer<Complex>& block : blocks) {
        backend.multiplyRows(block, factors);
    }
    backend.squareRoot(sumOfSquares(backend, blocks, voxels), strength);
    return {std::move(blocks), std::move(strength)};
}

} // namespace volute
