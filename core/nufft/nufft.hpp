#pragma once

#include "core/compute/backend.hpp"

#include <functional>

namespace volute {

struct NufftShape {
    Extent matrix{1, 1, 1};
    std::size_t coils = 1;
    /// Relative L2 error against the exact sum, from 1e-5 to 1e-2.
    double tolerance = 1e-4;
    /// 0 leaves it to the backend. Transforms that share blocks are all given the largest one's.
    std::size_t lanes = 0;
    /// Whether Fᴴ W F may be one convolution, whose error gives it negative eigenvalues of about the tolerance. A
    /// transform and its adjoint have none.
    bool allowsToeplitz = true;

    /// Once the lanes are set.
    [[nodiscard]] std::size_t blocks() const { return divideUp(coils, lanes); }
};

/// y[j] = V^(-1/2) · Σ_n x[n] · exp(-i k[j]·(n - c)), with k in radians per pixel, c = floor(N/2) and V voxels.
///
/// Coils go through in blocks of lanes(): an image block is [z][y][x][lane] and a sample block is [sample][lane],
/// in the trajectory's order. The width follows from the backend and the problem's shape alone.
class Nufft {
public:
    /// The observer must outlive this object.
    Nufft(Backend& backend, std::span<const Point> points, const NufftShape& shape, const Observer& observer);

    static PlanBytes bytesNeeded(const Backend& backend, std::size_t samples, const NufftShape& shape);
    static std::size_t lanesFor(const Backend& backend, std::size_t samples, const NufftShape& shape);

    [[nodiscard]] std::size_t lanes() const { return lanes_; }
    [[nodiscard]] std::size_t blocks() const { return divideUp(coils_, lanes_); }
    [[nodiscard]] std::size_t kernelWidth() const { return kernelWidth_; }
    [[nodiscard]] const Extent& grid() const { return grid_; }

    void forward(Input image, Output samples) { transform_->forward(image, samples); }
    void adjoint(Input samples, Output image) { transform_->adjoint(samples, image); }

    void forwardMapped(const MappedImage& from, Output samples) { transform_->forwardMapped(from, samples); }
    void adjointCombined(Input samples, const CombinedImage& to) { transform_->adjointCombined(samples, to); }
    [[nodiscard]] GridTransform& transform() { return *transform_; }

private:
    std::size_t coils_;
    std::size_t lanes_ = 1;
    std::size_t kernelWidth_ = 0;
    Extent grid_{};
    std::unique_ptr<GridTransform> transform_;
};

/// adjoint(weights · forward(x)) as one convolution with the point-spread function (Wajer and Pruessmann 2001). It
/// costs two FFTs of twice the matrix, however many samples there are. `lanes` are those of the Nufft.
std::unique_ptr<GridFilter> planToeplitz(Backend& backend, std::span<const Point> points,
                                         std::span<const float> weights, const NufftShape& shape, std::size_t lanes,
                                         const Observer& observer);

/// A Hermitian matrix for each sample, as the real numbers that `realEntry` orders.
struct WeightMatrix {
    std::size_t side = 1;
    bool isReal = true;
    /// Of all samples.
    std::function<Array<Complex>(std::size_t entry)> valuesOf;

    [[nodiscard]] std::size_t entries() const { return isReal ? realEntry(side, 0) : side * side; }
};
// The shape's lanes must be set for these two.
/// The same for so many blocks at once, whose samples the matrices mix (Mani et al. 2015; Tamir et al. 2017).
std::unique_ptr<GridFilter> planToeplitz(Backend& backend, std::span<const Point> points, const WeightMatrix& weights,
                                         const NufftShape& shape, const Observer& observer);
PlanBytes toeplitzBytes(const Backend& backend, std::size_t samples, const NufftShape& shape,
                        const WeightMatrix& weights = {});

/// Whether this many uses repay its planning. The answer follows from the arguments alone. The shape's lanes must
/// be set.
bool toeplitzIsFaster(const Backend& backend, const NufftShape& shape, std::size_t samples, std::size_t uses);

} // namespace volute
