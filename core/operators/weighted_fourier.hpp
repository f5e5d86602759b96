#pragma once

#include "core/operators/fourier.hpp"
#include "core/operators/measurement.hpp"

namespace volute {

/// W^½ F of one measurement, for a block of coil images.
class WeightedFourier final : public LinearOperator {
public:
    /// `uses` is about how often `normal` will be called for each block. It decides for or against the Toeplitz form.
    /// The shape's lanes must be set, and all arguments but the shape must outlive this object.
    WeightedFourier(Backend& backend, const Measurement& measurement, const NufftShape& shape,
                    std::span<const float> hertz, std::size_t uses, const Observer& observer);

    /// Takes one with the same points and weights in place of its own.
    void measure(const Measurement& measurement) { measurement_ = &measurement; }

    void forward(Input image, Output samples) override;
    void adjoint(Input samples, Output image) override;
    void normal(Input image, Output out) override;
    /// image ← Fᴴ W F image
    void normalInPlace(Output image);
    /// image = Fᴴ W y, for one block of the measurement's coils. Returns their yᴴ W y.
    double backProject(std::size_t block, Output image);
    // The same two through coil maps, if there is no field map.
    void normalMapped(const MappedImage& from, const CombinedImage& to);
    double backProjectCombined(std::size_t block, const CombinedImage& to);

    [[nodiscard]] FourierOperator& unweighted() { return direct().fourier; }
    [[nodiscard]] bool usesToeplitz() const { return toeplitz_ != nullptr; }
    /// Frees all that `normal` does not need. The other functions plan it again.
    void keepOnlyNormal();

private:
    struct Direct {
        FourierOperator fourier;
        Buffer<float> weights;
        Buffer<Complex> samples;
    };
    Direct& direct();
    /// Leaves W y in the direct form's samples, and returns yᴴ W y.
    double loadWeighted(std::size_t block);
    RealInput rootWeights();

    const Measurement* measurement_;
    NufftShape shape_;
    std::span<const float> hertz_;
    const Observer& observer_;
    std::unique_ptr<GridFilter> toeplitz_;
    std::optional<Direct> direct_;
    std::optional<Buffer<float>> rootWeights_;
};

} // namespace volute
