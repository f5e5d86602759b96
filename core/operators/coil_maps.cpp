#include "core/operators/coil_maps.hpp"
#include "core/compute/operations.hpp"

namespace volute {

CoilBlocks::CoilBlocks(Backend& backend, Blocks coarse, Chain enlarge, std::size_t mostHeld)
    : backend_(&backend), count_(coarse.size()) {
    for (std::size_t block = 0; block < std::min(count_, mostHeld); ++block) {
        held_.push_back(enlarge.applied(coarse[block]));
    }
    if (held_.size() < count_) {
        source_ =
            std::make_unique<Source>(Source{std::move(coarse), std::move(enlarge), std::nullopt, held_.size() - 1});
    }
}

const Buffer<Complex>& CoilBlocks::operator[](std::size_t block) {
    if (!source_ || block + 1 < held_.size()) {
        return held_.at(block);
    }
    if (source_->inLast != block) {
        source_->enlarge.forward(source_->coarse.at(block), held_.back());
        if (const auto& factors = source_->factors) {
            backend_->multiplyRows(held_.back(), *factors);
        }
        source_->inLast = block;
    }
    return held_.back();
}

void CoilBlocks::scale(Buffer<float> factors) {
    for (Buffer<Complex>& block : held_) {
        backend_->multiplyRows(block, factors);
    }
    if (source_) {
        source_->factors = std::move(factors);
    }
}

void CoilMaps::turnIntoImages(Backend& backend, Input unknowns, Output images) const {
    const std::size_t frames = unknowns.size() / toImage.size();
    for (std::size_t frame = 0; frame < frames; ++frame) {
        scaleRows(backend, unknowns.part(frame, frames), toImage, images.part(frame, frames));
    }
}

ValueScan watchMaps(Backend& backend, CoilMaps& maps, const Extent& matrix) {
    ValueScan found;
    for (std::size_t index = 0; index < maps.blocks.count(); ++index) {
        const Buffer<Complex>& block = maps.blocks[index];
        const std::size_t lanes = block.size() / volumeOf(matrix);
        found.add(watch(backend, block, {"the coil maps", matrix, lanes, index * lanes}));
    }
    watch(backend, maps.toImage, {"the coil maps' common factor", matrix});
    return found;
}

} // namespace volute
