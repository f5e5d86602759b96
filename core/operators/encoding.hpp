#pragma once

#include "core/operators/coil_maps.hpp"
#include "core/operators/fourier.hpp"
#include "core/operators/measurement.hpp"

namespace volute {

/// The weighted transform F of one measurement, for a block of coil images.
class WeightedTransform {
public:
    /// `uses` is about how often `normal` will be called for each block. It decides for or against the Toeplitz form.
    WeightedTransform(Backend& backend, const Measurement& measurement, const NufftShape& shape,
                      std::span<const float> hertz, std::size_t uses, const Observer& observer);

    [[nodiscard]] FieldNufft& nufft() { return direct_->nufft; }
    [[nodiscard]] bool usesToeplitz() const { return toeplitz_ != nullptr; }

    /// image = Fᴴ W y, for one block of the measurement's coils. Returns their yᴴ W y.
    double backProject(const Measurement& measurement, std::size_t block, Buffer<Complex>& image);
    /// image ← Fᴴ W F image
    void normal(Buffer<Complex>& image);
    /// Frees all that `normal` does not need. Nothing else may be called after it.
    void keepOnlyNormal();

private:
    struct Direct {
        FieldNufft nufft;
        Buffer<float> weights;
        Buffer<Complex> samples;
    };

    Backend& backend_;
    std::unique_ptr<GridFilter> toeplitz_;
    std::unique_ptr<Direct> direct_;
};

/// A = F S, from a series of frames to each frame's samples in all coils (Pruessmann et al. 2001). The solvers need
/// only its normal equations, so the samples do not stay on the device.
class Encoding {
public:
    /// A frame may have no samples. The backend, the maps and the observer must outlive this object.
    Encoding(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape, CoilMaps& maps,
             std::span<const float> hertz, std::size_t uses, const Observer& observer);

    /// Its `kept` includes what is shared. `segments` are those of the field map, or 0.
    static PlanBytes bytesNeeded(const Backend& backend, const NufftShape& shape, std::size_t frames,
                                 std::size_t samplesInFrame, std::size_t segments, std::size_t uses);

    /// Aᴴ W y
    [[nodiscard]] const Buffer<Complex>& backProjection() const { return backProjection_; }
    /// yᴴ W y
    [[nodiscard]] double energy() const { return energy_; }
    /// out = Aᴴ W A series
    void normal(const Buffer<Complex>& series, Buffer<Complex>& out);

    /// For the solvers to remember the largest eigenvalue of that in.
    std::optional<double> curvature;

private:
    Backend& backend_;
    CoilMaps& maps_;
    std::vector<std::unique_ptr<WeightedTransform>> transforms_;
    Buffer<Complex> coilImages_;
    Buffer<Complex> backProjection_;
    double energy_ = 0;
};

} // namespace volute
