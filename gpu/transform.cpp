#include "gpu/transform.hpp"

#include "gpu/deapodiser.hpp"
#include "gpu/fft.hpp"
#include "gpu/gridder.hpp"
#include "gpu/vectors.hpp"

namespace volute::gpu {
namespace {

// In each class the grid is allocated first, so that a job that cannot fit is refused before the planning.

class CudaTransform final : public GridTransform {
public:
    CudaTransform(Stream& stream, const GridPlan& plan, ThreadPool& pool, const Observer& observer)
        : observer_(observer), imageValues_(plan.voxels() * plan.lanes),
          grid_(stream.allocate<Complex>(volumeOf(plan.grid()) * plan.lanes, "the oversampled grid")),
          fft_(stream, plan.grid(), shapeOf(plan).groupLanes()), deapodiser_(stream, plan),
          gridder_(stream, plan, WorkLists(plan, pool)) {}

    void forward(const Buffer<Complex>& image, Buffer<Complex>& samples) override {
        begin(image, samples);
        deapodiser_.toGrid(image, grid_);
        fft_.forward(grid_);
        gridder_.interpolate(grid_, samples);
    }

    void adjoint(const Buffer<Complex>& samples, Buffer<Complex>& image) override {
        begin(image, samples);
        gridder_.spread(samples, grid_);
        fft_.backward(grid_);
        deapodiser_.toImage(grid_, image);
    }

private:
    void begin(const Buffer<Complex>& image, const Buffer<Complex>& samples) const {
        observer_.throwIfStopped();
        Backend::requireSize(image.size(), imageValues_);
        Backend::requireSize(samples.size(), gridder_.sampleValues());
    }

    const Observer& observer_;
    std::size_t imageValues_;
    Buffer<Complex> grid_;
    Fft fft_;
    Deapodiser deapodiser_;
    Gridder<Complex> gridder_;
};

class CudaConvolution final : public GridConvolution {
public:
    CudaConvolution(Stream& stream, const GridPlan& plan, ThreadPool& pool, const Observer& observer)
        : observer_(observer), grid_(stream.allocate<float>(volumeOf(plan.grid()), "density compensation")),
          gridder_(stream, plan, WorkLists(plan, pool)) {}

    void apply(const Buffer<float>& values, Buffer<float>& smoothed) override {
        observer_.throwIfStopped();
        Backend::requireSize(values.size(), gridder_.sampleValues());
        Backend::requireSize(smoothed.size(), gridder_.sampleValues());
        gridder_.spread(values, grid_);
        gridder_.interpolate(grid_, smoothed);
    }

private:
    const Observer& observer_;
    Buffer<float> grid_;
    Gridder<float> gridder_;
};

class CudaFilter final : public GridFilter {
public:
    CudaFilter(Stream& stream, const GridPlan& plan, const Buffer<Complex>& response, const Observer& observer)
        : stream_(stream), observer_(observer), imageValues_(plan.voxels() * plan.lanes),
          grid_(stream.allocate<Complex>(volumeOf(plan.grid()) * plan.lanes, "the Toeplitz form")),
          gains_(stream.allocate<Complex>(volumeOf(plan.grid()), "the Toeplitz form")),
          fft_(stream, plan.grid(), shapeOf(plan).groupLanes()), padder_(stream, plan) {
        Backend::requireSize(response.size(), gains_.size());
        Deapodiser(stream, plan.ofWholeGrid()).toGrid(response, gains_);
        Fft(stream, plan.grid(), 1).forward(gains_);
    }

    void apply(Buffer<Complex>& image) override {
        observer_.throwIfStopped();
        Backend::requireSize(image.size(), imageValues_);
        padder_.toGrid(image, grid_);
        fft_.forward(grid_);
        applyGains(stream_, grid_, gains_);
        fft_.backward(grid_);
        padder_.toImage(grid_, image);
    }

private:
    Stream& stream_;
    const Observer& observer_;
    std::size_t imageValues_;
    Buffer<Complex> grid_;
    Buffer<Complex> gains_;
    Fft fft_;
    Deapodiser padder_;
};

} // namespace

std::unique_ptr<GridFilter> makeFilter(Stream& stream, const GridPlan& plan, const Buffer<Complex>& response,
                                       const Observer& observer) {
    return std::make_unique<CudaFilter>(stream, plan, response, observer);
}

std::unique_ptr<GridTransform> makeTransform(Stream& stream, const GridPlan& plan, ThreadPool& pool,
                                             const Observer& observer) {
    return std::make_unique<CudaTransform>(stream, plan, pool, observer);
}

std::unique_ptr<GridConvolution> makeConvolution(Stream& stream, const GridPlan& plan, ThreadPool& pool,
                                                 const Observer& observer) {
    return std::make_unique<CudaConvolution>(stream, plan, pool, observer);
}

} // namespace volute::gpu
