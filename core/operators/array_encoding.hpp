#pragma once

#include "core/nufft/trajectory_gradient.hpp"
#include "core/operators/fourier.hpp"

#include <map>

namespace volute {

/// Blocks that hold nothing from one call to the next. The encodings of a backend share them, so that a trajectory
/// that moves in every step of a training asks for no new memory.
class BlockScratch {
public:
    enum class Use : std::uint8_t { Image, Sum, CoilImages, Samples, Slopes };

    explicit BlockScratch(Backend& backend) : backend_(backend) {}

    [[nodiscard]] Backend& backend() const { return backend_; }
    /// Valid until the next call for the same use.
    Output take(Use use, std::size_t values);

private:
    Backend& backend_;
    std::map<Use, Buffer<Complex>> blocks_;
};

struct ArrayModel {
    Extent matrix{1, 1, 1};
    /// In radians per pixel. There is at least one.
    Array<Point> points;
    double tolerance = 1e-4;
    /// W of the normal operator; empty for 1.
    Array<float> weights;
    /// As in OffResonance.
    Array<float> hertz;
    Array<float> seconds;
};

/// A = F S between a caller's own arrays, for any number of images at once. Without coil maps it is F. With them, image
/// b has the lists of samples from b · coils on. Plans are made when they are first needed.
class ArrayEncoding {
public:
    enum class Normal : std::uint8_t { Faster, Toeplitz };

    /// The scratch and the observer must outlive this object.
    ArrayEncoding(BlockScratch& scratch, ArrayModel model, const Observer& observer);

    /// They are copied.
    void setMaps(const StridedInput& maps);

    void forward(const StridedInput& images, const StridedOutput& samples);
    void adjoint(const StridedInput& samples, const StridedOutput& images);
    /// Aᴴ W A. With a field map there is no Toeplitz form.
    void normal(const StridedInput& images, const StridedOutput& out, Normal form);
    /// See TrajectoryGradient::pullBack. It is that of F alone, without a field map.
    void pullBack(const StridedInput& images, const StridedInput& cotangent, Output gradient);

private:
    using Use = BlockScratch::Use;
    /// For one width of block.
    struct Plans {
        NufftShape shape;
        std::optional<FourierOperator> fourier;
        std::optional<TrajectoryGradient> gradient;
        std::unique_ptr<GridFilter> toeplitz;
        std::optional<bool> toeplitzIsFaster;
    };

    Plans& plansFor(std::size_t images);
    FourierOperator& fourierOf(Plans& plans);
    /// The array itself where it is laid out as one.
    Input asBlock(const StridedInput& array, std::size_t lanes, Use use);
    template <class Fill> void fillBlock(const StridedOutput& array, std::size_t lanes, Use use, const Fill& fill);
    StridedInput coilImagesOf(Input image, std::size_t block);
    template <class Fill> void combineCoils(const StridedOutput& image, std::size_t lanes, const Fill& fill);

    void toSamples(Plans& plans, const StridedInput& images, const StridedOutput& samples);
    void toImages(Plans& plans, const StridedInput& samples, const StridedOutput& images);
    void filter(Plans& plans, const StridedInput& images, const StridedOutput& out, Normal form);

    BlockScratch& scratch_;
    Backend& backend_;
    ArrayModel model_;
    const Observer& observer_;
    /// By the number of lists that a call has, and by the width.
    std::map<std::size_t, std::size_t> widths_;
    std::map<std::size_t, Plans> plans_;
    std::optional<Buffer<float>> weights_;
    std::size_t coils_ = 0;
    std::vector<Buffer<Complex>> maps_;
};

} // namespace volute
