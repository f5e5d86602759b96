#include "gpu/transform.hpp"

#include "gpu/deapodiser.hpp"
#include "gpu/fft.hpp"
#include "gpu/gridder.hpp"
#include "gpu/vectors.hpp"

namespace volute::gpu {

struct SharedGrids::Grid {
    Grid(Stream& stream, const GridPlan& plan, const char* purpose)
        : values(stream.allocate<Complex>(volumeOf(plan.grid()) * plan.lanes, purpose)),
          fft(stream, plan.grid(), shapeOf(plan).groupLanes()) {}

    Buffer<Complex> values;
    Fft fft;
};

std::shared_ptr<SharedGrids::Grid> SharedGrids::gridFor(const GridPlan& plan, const char* purpose) {
    std::weak_ptr<Grid>& known = grids_[{plan.grid(), plan.lanes}];
    std::shared_ptr<Grid> grid = known.lock();
    known = grid = grid ? grid : std::make_shared<Grid>(stream_, plan, purpose);
    return grid;
}

namespace {

// In each class the grid is allocated first, so that a job that cannot fit is refused before the planning.

class CudaTransform final : public GridTransform {
public:
    CudaTransform(SharedGrids& grids, const GridPlan& plan, ThreadPool& pool, const Observer& observer)
        : observer_(observer), imageValues_(plan.voxels() * plan.lanes),
          grid_(grids.gridFor(plan, "the oversampled grid")), deapodiser_(grids.stream(), plan),
          gridder_(grids.stream(), plan, WorkLists(plan, pool)) {}

    void forward(Input image, Output samples) override {
        begin(image, samples);
        deapodiser_.toGrid(image, grid_->values);
        grid_->fft.forward(grid_->values);
        gridder_.interpolate(grid_->values, samples);
    }

    void adjoint(Input samples, Output image) override {
        begin(image, samples);
        gridder_.spread(samples, grid_->values);
        grid_->fft.backward(grid_->values);
        deapodiser_.toImage(grid_->values, image);
    }

private:
    void begin(Input image, Input samples) const {
        observer_.throwIfStopped();
        Backend::requireSize(image.size(), imageValues_);
        Backend::requireSize(samples.size(), gridder_.sampleValues());
    }

    const Observer& observer_;
    std::size_t imageValues_;
    std::shared_ptr<SharedGrids::Grid> grid_;
    Deapodiser deapodiser_;
    Gridder<Complex> gridder_;
};

class CudaConvolution final : public GridConvolution {
public:
    CudaConvolution(Stream& stream, const GridPlan& plan, ThreadPool& pool, const Observer& observer)
        : observer_(observer), grid_(stream.allocate<float>(volumeOf(plan.grid()), "density compensation")),
          gridder_(stream, plan, WorkLists(plan, pool)) {}

    void apply(RealInput values, RealOutput smoothed) override {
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
    CudaFilter(SharedGrids& grids, const GridPlan& plan, Input response, const Observer& observer)
        : stream_(grids.stream()), observer_(observer), imageValues_(plan.voxels() * plan.lanes),
          grid_(grids.gridFor(plan, "the Toeplitz form")),
          gains_(stream_.allocate<Complex>(volumeOf(plan.grid()), "the Toeplitz form")), padder_(stream_, plan) {
        Backend::requireSize(response.size(), gains_.size());
        Deapodiser(stream_, plan.ofWholeGrid()).toGrid(response, gains_);
        Fft(stream_, plan.grid(), 1).forward(gains_);
    }

    void apply(Output image) override {
        observer_.throwIfStopped();
        Backend::requireSize(image.size(), imageValues_);
        padder_.toGrid(image, grid_->values);
        grid_->fft.forward(grid_->values);
        applyGains(stream_, grid_->values, gains_);
        grid_->fft.backward(grid_->values);
        padder_.toImage(grid_->values, image);
    }

private:
    Stream& stream_;
    const Observer& observer_;
    std::size_t imageValues_;
    std::shared_ptr<SharedGrids::Grid> grid_;
    Buffer<Complex> gains_;
    Deapodiser padder_;
};

} // namespace

std::unique_ptr<GridFilter> makeFilter(SharedGrids& grids, const GridPlan& plan, Input response,
                                       const Observer& observer) {
    return std::make_unique<CudaFilter>(grids, plan, response, observer);
}

std::unique_ptr<GridTransform> makeTransform(SharedGrids& grids, const GridPlan& plan, ThreadPool& pool,
                                             const Observer& observer) {
    return std::make_unique<CudaTransform>(grids, plan, pool, observer);
}

std::unique_ptr<GridConvolution> makeConvolution(Stream& stream, const GridPlan& plan, ThreadPool& pool,
                                                 const Observer& observer) {
    return std::make_unique<CudaConvolution>(stream, plan, pool, observer);
}

// cuFFT's work area is taken to be as large as the grids of one call, which is the most that it asks for these sizes.
PlanBytes bytesOfPlan(PlanKind kind, const GridPlan& plan, std::size_t samples) {
    const double image = bytesOf(volumeOf(plan.grid()), sizeof(Complex));
    const Footprint grid{.device = bytesOf(image, plan.lanes + shapeOf(plan).groupLanes())};
    if (kind == PlanKind::Filter) {
        return {{.device = image}, grid, {.device = image}};
    }
    const double lists = WorkLists::bytes(plan, samples);
    const double parts = WorkLists::partialValues(plan, samples);
    const Footprint planning = onHost(lists) + onHost(samples, sizeof(std::uint32_t));
    if (kind == PlanKind::Convolution) {
        return {{.device = lists + bytesOf(parts, sizeof(float)) + image / 2}, {}, planning};
    }
    return {{.device = lists + bytesOf(parts, sizeof(Complex))}, grid, planning};
}

} // namespace volute::gpu
