#pragma once

#include "core/operators/coil_maps.hpp"
#include "core/operators/weighted_fourier.hpp"

namespace volute {

/// The frames' transforms, for encodings that come one after the other with the same points and weights, and no field
/// map.
struct SharedPlans {
    std::size_t coils = 0;
    /// Null for a frame without samples.
    std::vector<std::shared_ptr<WeightedFourier>> transforms;
};

/// A = W^½ F S, from a series of frames to their samples in all coils (Pruessmann et al. 2001), as
/// [frame][block][sample][lane]. The loop over blocks is inside it, so only one block of coil images exists at a time.
class Encoding final : public ScanOperator {
public:
    /// A frame may have no samples. The shape's lanes must be set, and the other arguments must outlive this object.
    Encoding(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape, CoilMaps& maps,
             std::span<const float> hertz, std::size_t uses, const Observer& observer, SharedPlans* shared = nullptr);
    /// With its back-projection. Its `kept` includes what is shared. `segments` are those of the field map, or 0.
    static PlanBytes bytesNeeded(const Backend& backend, const NufftShape& shape, std::size_t frames,
                                 std::size_t samplesInFrame, std::size_t segments, std::size_t uses);

    void forward(Input series, Output samples) override;
    void adjoint(Input samples, Output series) override;
    void normal(Input series, Output out) override;
    void normalOfFrame(std::size_t frame, Input image, Output out) override;
    BackProjection backProject() override;

private:
    /// Calls visit(transform, frame, block, first), where `first` is the start of their samples in the range.
    template <class Visit> void forEachBlock(const Visit& visit);
    Output coilImages();
    [[nodiscard]] std::size_t frames() const { return domain().frames; }

    CoilBlocks& maps_;
    /// Whether the plans apply the maps, so that a solver needs no coil images. Between the segments of a field map
    /// those must exist.
    bool fused_;
    /// Null for a frame without samples.
    std::vector<std::shared_ptr<WeightedFourier>> transforms_;
    std::optional<Buffer<Complex>> coilImages_;
};

} // namespace volute
