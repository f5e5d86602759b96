#include "gpu/transform.hpp"

#include "gpu/deapodiser.hpp"
#include "gpu/gridder.hpp"
#include "gpu/vectors.hpp"

namespace volute::gpu {

struct Planner::Grid {
    Buffer<Complex> values;
    Fft fft;
};

namespace {

template <class Values> auto floatsOf(const Stream& stream, Values& values) {
    return stream.view(values).template as<float>();
}

class CudaTransform final : public GridTransform {
public:
    CudaTransform(Stream& stream, std::shared_ptr<Planner::Grid> grid, const GridPlan& plan,
                  const GriddingTuning& tuning, const Observer& observer)
        : observer_(observer), grid_(std::move(grid)), deapodiser_(stream, plan), gridder_(stream, plan, tuning, 2) {}

    void forward(Input image, Output samples) override { forwardFrom(image, samples); }
    void forwardMapped(const MappedImage& from, Output samples) override { forwardFrom(from, samples); }
    void adjoint(Input samples, Output image) override { adjointTo(samples, image); }
    void adjointCombined(Input samples, const CombinedImage& to) override { adjointTo(samples, to); }

private:
    template <class From> void forwardFrom(const From& from, Output samples) {
        begin(samples);
        deapodiser_.toGrid(from, grid_->values);
        grid_->fft.forward(grid_->values);
        interpolate(gridder_, floatsOf(gridder_.stream, grid_->values), floatsOf(gridder_.stream, samples));
    }

    template <class To> void adjointTo(Input samples, const To& to) {
        begin(samples);
        spread(gridder_, floatsOf(gridder_.stream, samples), floatsOf(gridder_.stream, grid_->values));
        grid_->fft.backward(grid_->values);
        deapodiser_.toImage(grid_->values, to);
    }

    void begin(Input samples) const {
        observer_.throwIfStopped();
        Backend::requireSize(samples.size(), gridder_.sampleValues());
    }

    const Observer& observer_;
    std::shared_ptr<Planner::Grid> grid_;
    Deapodiser deapodiser_;
    Gridder gridder_;
};

class CudaConvolution final : public GridConvolution {
public:
    CudaConvolution(Stream& stream, const GridPlan& plan, const GriddingTuning& tuning, const Observer& observer)
        : observer_(observer), grid_(stream.allocate<float>(volumeOf(plan.grid()), "density compensation")),
          gridder_(stream, plan, tuning, 1) {}

    void apply(RealInput values, RealOutput smoothed) override {
        observer_.throwIfStopped();
        Backend::requireSize(values.size(), gridder_.sampleValues());
        Backend::requireSize(smoothed.size(), gridder_.sampleValues());
        const Stream& stream = gridder_.stream;
        spread(gridder_, stream.view(values), stream.view(grid_));
        interpolate(gridder_, stream.view(grid_), stream.view(smoothed));
    }

private:
    const Observer& observer_;
    Buffer<float> grid_;
    Gridder gridder_;
};

constexpr const char* toeplitzPurpose = "the Toeplitz form";

class CudaFilter final : public GridFilter {
public:
    CudaFilter(FftPlans& ffts, std::shared_ptr<Planner::Grid> grid, const GridPlan& plan, Input response,
               const Observer& observer)
        : stream_(ffts.stream()), observer_(observer), grid_(std::move(grid)), cells_(volumeOf(plan.grid())),
          channels_(plan.channels), gains_(stream_.allocate<Complex>(response.size(), toeplitzPurpose)),
          padder_(stream_, plan, Deapodiser::Origin::Corner) {
        const std::size_t entries = entriesIn(plan, response.size());
        Deapodiser centring(stream_, plan.ofWholeGrid());
        for (std::size_t entry = 0; entry < entries; ++entry) {
            centring.toGrid(response.part(entry, entries), Output(gains_).part(entry, entries));
        }
        Fft(ffts, plan.grid(), 1).forward(gains_);
    }

    void apply(Output image) override {
        if (channels_ == 1) {
            filter(Input(image), image);
            return;
        }
        observer_.throwIfStopped();
        const Output grids = grid_->values;
        for (std::size_t channel = 0; channel < channels_; ++channel) {
            padder_.toGrid(image.part(channel, channels_), grids.part(channel, channels_));
        }
        grid_->fft.forward(grid_->values);
        mixChannels(stream_, grids, gains_, cells_, channels_);
        grid_->fft.backward(grid_->values);
        for (std::size_t channel = 0; channel < channels_; ++channel) {
            padder_.toImage(grids.part(channel, channels_), image.part(channel, channels_));
        }
    }
    void applyMapped(const MappedImage& from, const CombinedImage& to) override { filter(from, to); }

private:
    template <class From, class To> void filter(const From& from, const To& to) {
        observer_.throwIfStopped();
        padder_.toGrid(from, grid_->values);
        grid_->fft.forward(grid_->values);
        applyGains(stream_, grid_->values, gains_);
        grid_->fft.backward(grid_->values);
        padder_.toImage(grid_->values, to);
    }

    Stream& stream_;
    const Observer& observer_;
    std::shared_ptr<Planner::Grid> grid_;
    std::size_t cells_;
    std::size_t channels_;
    Buffer<Complex> gains_;
    Deapodiser padder_;
};

} // namespace

// It comes first in each plan, so that a job that cannot fit is refused before the planning.
std::shared_ptr<Planner::Grid> Planner::gridFor(const GridPlan& plan, std::size_t usedPlanes, const char* purpose) {
    std::weak_ptr<Grid>& known = grids_[{plan.grid(), plan.lanes, plan.channels, usedPlanes}];
    std::shared_ptr<Grid> grid = known.lock();
    if (!grid) {
        // cuFFT allocates its tables itself, and so goes before the values can take the last of the memory.
        Fft fft(ffts_, plan.grid(), shapeOf(plan).groupLanes(), usedPlanes);
        known = grid = std::make_shared<Grid>(
            Grid{ffts_.stream().allocate<Complex>(volumeOf(plan.grid()) * plan.lanes * plan.channels, purpose),
                 std::move(fft)});
    }
    return grid;
}

std::unique_ptr<GridTransform> Planner::transform(const GridPlan& plan, const Observer& observer) {
    return std::make_unique<CudaTransform>(ffts_.stream(), gridFor(plan, 0, "the oversampled grid"), plan,
                                           tuning_.in(plan.dimensions), observer);
}

std::unique_ptr<GridConvolution> Planner::convolution(const GridPlan& plan, const Observer& observer) {
    return std::make_unique<CudaConvolution>(ffts_.stream(), plan, tuning_.in(plan.dimensions), observer);
}

std::unique_ptr<GridFilter> Planner::filter(const GridPlan& plan, Input response, const Observer& observer) {
    const std::size_t usedPlanes = tuning_.in(plan.dimensions).pruned ? plan.planeAxis().imageSize : 0;
    return std::make_unique<CudaFilter>(ffts_, gridFor(plan, usedPlanes, toeplitzPurpose), plan, response, observer);
}

// cuFFT's work area is taken to be as large as the grids of one call, which is the most that it asks for these sizes.
PlanBytes Planner::bytes(PlanKind kind, const GridPlan& plan, std::size_t samples) const {
    const double image = bytesOf(volumeOf(plan.grid()), sizeof(Complex));
    const Footprint grid{.device = bytesOf(image, plan.lanes * plan.channels + shapeOf(plan).groupLanes())};
    if (kind == PlanKind::Filter) {
        return {{.device = image}, grid, {.device = image}};
    }
    const bool isReal = kind == PlanKind::Convolution;
    PlanBytes needed = Gridder::bytes(plan, tuning_.in(plan.dimensions), samples, isReal ? 1 : 2);
    needed.kept.device += isReal ? image / 2 : 0;
    needed.shared = isReal ? Footprint{} : grid;
    return needed;
}

} // namespace volute::gpu
