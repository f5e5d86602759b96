#pragma once

#include "core/network/image_frame.hpp"
#include "core/network/network.hpp"

namespace volute {

/// Refuses a model that cannot take images of this many dimensions.
void requireImageModel(const network::Model& model, std::size_t dimensions);

/// A model with its transforms, for images like one that is given. Its axes are the image's x, y and z, in that order.
/// A 2D model takes each plane of a volume on its own, in batches as large as the backend likes.
class ImageNetwork {
public:
    struct Setting {
        Extent matrix;
        /// Empty for all voxels, as a grid.
        std::span<const std::uint8_t> support;
        /// The least level that is normalised to 1, so that noise alone is not taken for an object.
        double leastLevel = 0;
        /// From the image's values to those of the scan, for a model that is not normalised.
        double unit = 1;
    };

    /// The backend and the model must outlive this object.
    ImageNetwork(Backend& backend, const network::Model& model, const Array<Complex>& example, const Setting& setting);

    static Footprint bytesNeeded(const Backend& backend, const network::Model& model, const Extent& matrix,
                                 bool sparse);

    [[nodiscard]] double level() const { return level_; }
    /// Writes the support's voxels of `out`, which is not `image`. It waits once and allocates nothing.
    void apply(Input image, Input correction, double strength, Output out, const Observer& observer,
               const network::LayerTally& tally = {});
    /// The same with a wait for each layer.
    void inspect(Input image, Input correction, double strength, Output out, const Observer& observer,
                 const network::Inspector& inspector);

private:
    [[nodiscard]] std::size_t planOf(std::size_t batch) const;
    /// `run(plan)` returns the output's features.
    template <class Run>
    void passThrough(std::size_t batch, Input image, Input correction, double strength, Output out, const Run& run);

    Backend& backend_;
    const network::Model& model_;
    network::Network network_;
    /// The voxels of a whole batch.
    std::size_t batchVoxels_;
    std::size_t batches_;
    /// One for each batch. Without a support, all but the last share the first.
    std::vector<network::Plan> plans_;
    /// For each plan, of its input and its output.
    std::vector<std::array<Buffer<std::uint32_t>, 2>> voxels_;
    Buffer<items::Feature> features_;
    Buffer<Complex> phase_;
    double level_;
    float gain_ = 1;
};

} // namespace volute
