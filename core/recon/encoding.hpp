#pragma once

#include "core/recon/measurement.hpp"
#include "core/recon/off_resonance.hpp"

namespace volute {

/// Coils in blocks of [voxel][lane], with zeros past the last coil.
using Blocks = std::vector<Buffer<Complex>>;

struct CoilMaps {
    Blocks blocks;
    /// The image is this times the unknown that the maps multiply. It is 0 where no coil sees.
    Buffer<Complex> toImage;
};

/// The weighted transform F of one measurement, for a block of coil images.
class WeightedTransform {
public:
    /// `uses` is about how often `normal` will be called for each block. It decides for or against the Toeplitz form.
    WeightedTransform(Backend& backend, const Measurement& measurement, const NufftShape& shape,
                      std::span<const float> hertz, std::size_t uses, const Observer& observer);

    [[nodiscard]] FieldNufft& nufft() { return nufft_; }
    [[nodiscard]] bool usesToeplitz() const { return toeplitz_ != nullptr; }

    /// image = Fᴴ W y, for one block of the measurement's coils.
    void backProject(const Measurement& measurement, std::size_t block, Buffer<Complex>& image);
    /// image ← Fᴴ W F image
    void normal(Buffer<Complex>& image);

private:
    Backend& backend_;
    FieldNufft nufft_;
    Buffer<float> weights_;
    Buffer<Complex> samples_;
    std::unique_ptr<GridFilter> toeplitz_;
};

/// A = F S, from a series of frames to each frame's samples in all coils (Pruessmann et al. 2001). The solvers need
/// only its normal equations, so the samples do not stay on the device.
class Encoding {
public:
    /// A frame may have no samples. The backend, the maps and the observer must outlive this object.
    Encoding(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape, const CoilMaps& maps,
             std::span<const float> hertz, std::size_t uses, const Observer& observer);

    /// Aᴴ W y
    [[nodiscard]] const Buffer<Complex>& backProjection() const { return backProjection_; }
    /// yᴴ W y
    [[nodiscard]] double energy() const { return energy_; }
    [[nodiscard]] bool usesToeplitz() const;
    /// out = Aᴴ W A series
    void normal(const Buffer<Complex>& series, Buffer<Complex>& out);

private:
    Backend& backend_;
    const CoilMaps& maps_;
    std::vector<std::unique_ptr<WeightedTransform>> transforms_;
    Buffer<Complex> coilImages_;
    Buffer<Complex> backProjection_;
    double energy_ = 0;
};

} // namespace volute
