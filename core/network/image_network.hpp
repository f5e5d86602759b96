#pragma once

#include "core/network/image_frame.hpp"
#include "core/network/network.hpp"
#include <map>

namespace volute {

/// Refuses a model that cannot take images of this many dimensions.
void requireImageModel(const network::Model& model, std::size_t dimensions);

/// The axes across which the iterations cut an image into planes, in turn.
std::vector<std::size_t> slicingAxes(const network::Transforms& transforms, const Extent& matrix);

/// A model with its transforms, for images like one that is given. Its axes are the image's x, y and z, in that order.
/// A 2D model takes each plane of a volume on its own, in batches as large as the backend likes.
class ImageNetwork {
public:
    struct Setting {
        Extent matrix;
        /// Empty for all voxels, as a grid.
        std::span<const std::uint8_t> support;
        /// By default that of the first image.
        const ImageFrame* frame = nullptr;
        /// In the image's units.
        Conditions conditions;
        /// For a model that takes it.
        double strength = 0.3;
        /// Works out a layer that meets the samples, from its image and lambda. Without it there are no samples.
        std::function<void(const network::Layer&, Input image, Input lambda, Output result)> meet;
    };

    /// The backend and the model must outlive this object.
    ImageNetwork(Backend& backend, const network::Model& model, const Array<Complex>& example, const Setting& setting);

    static Footprint bytesNeeded(const Backend& backend, const network::Model& model, const Extent& matrix,
                                 bool sparse);

    /// Writes the support's voxels of `out`, which is not `image`, and keeps the model's state for the next call, which
    /// takes the next slicing axis. It waits once for each stage, and allocates nothing.
    void apply(Input image, Input correction, Output out, const Observer& observer,
               const network::LayerTally& tally = {});
    /// The same without samples or state, and with a wait for each layer.
    void inspect(Input image, Input correction, Output out, const Observer& observer,
                 const network::Inspector& inspector);

private:
    /// The batches of planes across one axis.
    struct Slicing {
        /// The voxels from one plane to the next, and the number of planes.
        std::size_t stride;
        std::size_t planes;
        /// The planes of a whole batch.
        std::size_t batch;
        /// For each batch, its place in `plans_`. Without a support, all but the last share one.
        std::vector<std::size_t> plans;
    };
    /// The whole image at a layer that meets the samples. Outside the support it is the first image, with a lambda
    /// of 1.
    struct Meeting {
        Buffer<Complex> image;
        Buffer<Complex> lambda;
        Buffer<Complex> result;
        Buffer<items::Feature> parts;
    };

    void planBatches(const Setting& setting, std::size_t axis);
    [[nodiscard]] const Slicing& slicing() const { return slicings_[calls_ % slicings_.size()]; }
    [[nodiscard]] const network::Plan& planOf(std::size_t batch) const { return plans_[slicing().plans[batch]]; }
    [[nodiscard]] items::SiteVoxels sitesOf(std::size_t batch, std::size_t tensor) const;
    /// Fills the tensors that a stage begins with, and takes those that it ends with.
    void enter(std::size_t batch, std::size_t stage, Input image, Input correction);
    void leave(std::size_t batch, std::size_t stage, Input image, Output out);
    void carry(std::size_t batch, std::size_t stage, bool restores);

    Backend& backend_;
    const network::Model& model_;
    network::Network network_;
    std::vector<Slicing> slicings_;
    std::vector<network::Plan> plans_;
    /// For each plan, of the sites that meet the image.
    std::vector<std::map<const network::Sites*, Buffer<std::uint32_t>>> voxels_;
    /// What each batch keeps while the others have their turn. Stages use the two in turn, so that one can be run
    /// again.
    std::vector<std::array<Buffer<float>, 2>> carried_;
    std::size_t calls_ = 0;
    /// [voxel][channel]
    Buffer<float> state_;
    Buffer<items::Feature> features_;
    Buffer<Complex> start_;
    Buffer<Complex> phase_;
    Buffer<float> numbers_;
    float gain_ = 1;
    decltype(Setting::meet) meet_;
    std::optional<Meeting> meeting_;
};

} // namespace volute
