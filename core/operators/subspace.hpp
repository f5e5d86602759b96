#pragma once

#include "core/compute/linear_algebra.hpp"
#include "core/operators/coil_maps.hpp"
#include "core/operators/fourier.hpp"
#include "core/operators/measurement.hpp"

namespace volute {

/// A = W^½ Σ φ_k(t) F S, from the coefficients of a temporal basis to the samples in all coils, as
/// [block][sample][lane] (Liang 2007). Without a field map, `normal` takes one pair of FFTs for each coefficient,
/// however many samples and time points there are.
class SubspaceEncoding final : public ScanOperator {
public:
    /// `basis` is [time point][coefficient]. The shape's lanes must be set. What the frames refer to, the maps and the
    /// observer must outlive this object.
    SubspaceEncoding(Backend& backend, std::span<const Measurement> frames, Matrix basis, const NufftShape& shape,
                     CoilMaps& maps, std::span<const float> hertz, const Observer& observer)
        : SubspaceEncoding(backend, pooled(frames), std::move(basis), shape, maps, hertz, observer) {}
    /// As Encoding::bytesNeeded, for the samples of all frames.
    static PlanBytes bytesNeeded(const Backend& backend, const NufftShape& shape, std::size_t rank, bool isReal,
                                 std::size_t samples, std::size_t segments);

    void forward(Input coefficients, Output samples) override;
    void adjoint(Input samples, Output coefficients) override;
    void normal(Input coefficients, Output out) override;
    BackProjection backProject() override;

private:
    struct Direct {
        FourierOperator fourier;
        /// W^½ φ_k for each sample, and then W^½ alone.
        std::vector<Buffer<Complex>> factors;
        Buffer<Complex> term;
        Buffer<Complex> sum;
    };

    SubspaceEncoding(Backend& backend, Measurement all, Matrix basis, const NufftShape& shape, CoilMaps& maps,
                     std::span<const float> hertz, const Observer& observer);
    [[nodiscard]] WeightMatrix weightMatrix() const;
    Direct& direct();
    void forwardBlock(std::size_t block, Input coefficients, Output samples);
    void adjointBlock(std::size_t block, Input samples, Output coefficients);
    [[nodiscard]] std::size_t rank() const { return basis_.columns; }

    Measurement all_;
    Matrix basis_;
    NufftShape shape_;
    CoilBlocks& maps_;
    std::span<const float> hertz_;
    const Observer& observer_;
    std::unique_ptr<GridFilter> toeplitz_;
    /// A block for each coefficient.
    Buffer<Complex> coilImages_;
    std::optional<Direct> direct_;
};

} // namespace volute
