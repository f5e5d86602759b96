#include "core/solvers/priors.hpp"

namespace volute {
namespace {

class WaveletPrior final : public Prior {
public:
    WaveletPrior(Backend& backend, const SeriesShape& shape)
        : backend_(backend), shape_(shape),
          cells_(backend.allocate<Complex>(shape.values() << dimensionsOf(shape.matrix))) {
        for (std::size_t level = 0; level < levels; ++level) {
            smooth_.push_back(backend.allocate<Complex>(shape.values()));
        }
    }

    void shrink(Buffer<Complex>& series, double strength) override {
        const auto finer = [&](std::size_t level) -> Buffer<Complex>& {
            return level == 0 ? series : smooth_[level - 1];
        };
        for (std::size_t level = 0; level < levels; ++level) {
            haarSmooth(backend_, shape_, std::size_t{1} << level, finer(level), smooth_[level]);
        }
        // The kernels' coefficients are means, which are the orthonormal ones over sqrt(2^d) for each level.
        const double perLevel = std::pow(2, -0.5 * static_cast<double>(dimensionsOf(shape_.matrix)));
        for (std::size_t level = levels; level-- > 0;) {
            const double threshold = strength * std::pow(perLevel, level + 1);
            haarShrink(backend_, shape_, std::size_t{1} << level, static_cast<float>(threshold), smooth_[level], cells_,
                       finer(level));
        }
    }

private:
    static constexpr std::size_t levels = 3;

    Backend& backend_;
    SeriesShape shape_;
    Buffer<Complex> cells_;
    std::vector<Buffer<Complex>> smooth_;
};

class VariationPrior final : public Prior {
public:
    VariationPrior(Backend& backend, const SeriesShape& shape, double spaceWeight)
        : backend_(backend), shape_(shape), spaceWeight_(spaceWeight),
          dual_(zeros(backend, shape.values() * shape.axes())), image_(backend.allocate<Complex>(shape.values())) {}

    void shrink(Buffer<Complex>& series, double strength) override {
        // 1 / ‖D‖², which is below 4 for each axis.
        const float step = 0.25F / static_cast<float>(std::max<std::size_t>(1, shape_.axes()));
        for (std::size_t done = 0; done < dualSteps; ++done) {
            variationDescend(backend_, shape_, series, dual_, image_);
            variationAscend(backend_, shape_, image_, step, static_cast<float>(strength * spaceWeight_),
                            static_cast<float>(strength), dual_);
        }
        variationDescend(backend_, shape_, series, dual_, series);
    }

private:
    static constexpr std::size_t dualSteps = 2;

    Backend& backend_;
    SeriesShape shape_;
    double spaceWeight_;
    Buffer<Complex> dual_;
    Buffer<Complex> image_;
};

} // namespace

std::unique_ptr<Prior> makeWaveletPrior(Backend& backend, const SeriesShape& shape) {
    return std::make_unique<WaveletPrior>(backend, shape);
}

std::unique_ptr<Prior> makeVariationPrior(Backend& backend, const SeriesShape& shape, double spaceWeight) {
    return std::make_unique<VariationPrior>(backend, shape, spaceWeight);
}

} // namespace volute
