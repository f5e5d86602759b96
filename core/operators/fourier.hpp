#pragma once

#include "core/nufft/nufft.hpp"
#include "core/operators/linear_operator.hpp"

namespace volute {

/// Empty if there is no field map.
struct OffResonance {
    std::span<const float> hertz;   ///< for each voxel
    std::span<const float> seconds; ///< for each sample
};

/// The NUFFT with a further factor exp(-2πi f[n] t[j]), by time segmentation with least-squares interpolators (Sutton,
/// Noll and Fessler 2003): the factor is replaced by Σ_l b_l(t[j]) · exp(-2πi f[n] τ_l), which is one NUFFT for each l.
/// Without a field map it is the NUFFT itself.
class FourierOperator final : public LinearOperator {
public:
    /// The root mean square error of that sum, over the map's frequencies, at the worst time.
    static constexpr double segmentError = 2e-3;

    /// The backend and the observer must outlive this object.
    FourierOperator(Backend& backend, std::span<const Point> points, const NufftShape& shape, const OffResonance& field,
                    const Observer& observer)
        : FourierOperator(backend, Nufft(backend, points, shape, observer), shape.matrix, points.size(), field) {}

    /// For a field map of this range, over readouts of this length.
    static std::size_t segmentsFor(std::span<const float> hertz, float seconds);
    static PlanBytes bytesNeeded(const Backend& backend, std::size_t samples, const NufftShape& shape,
                                 std::size_t segments);

    [[nodiscard]] Nufft& plain() { return nufft_; }
    [[nodiscard]] std::size_t lanes() const { return nufft_.lanes(); }
    [[nodiscard]] std::size_t blocks() const { return nufft_.blocks(); }
    [[nodiscard]] std::size_t segments() const { return phases_.size(); }

    void forward(Input image, Output samples) override;
    void adjoint(Input samples, Output image) override;

private:
    FourierOperator(Backend& backend, Nufft nufft, const Extent& matrix, std::size_t samples,
                    const OffResonance& field);

    Nufft nufft_;
    std::vector<Buffer<Complex>> phases_;
    std::vector<Buffer<Complex>> interpolators_;
    Buffer<Complex> segmentImage_;
    Buffer<Complex> segmentSamples_;
};

} // namespace volute
