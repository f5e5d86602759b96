#include "gpu/cuda_backend.hpp"

#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "gpu/items.hpp"
#include "gpu/reducer.hpp"
#include "gpu/transform.hpp"
#include "gpu/vectors.hpp"

#include <algorithm>

namespace volute::gpu {
namespace {

constexpr double gibibyte = 1 << 30;

/// In whole GiB, since the exact figure moves with the driver's version and the bits must not.
double nominalBytes(const GpuCard& card) {
    return card.totalBytes < gibibyte ? card.totalBytes : std::round(card.totalBytes / gibibyte) * gibibyte;
}

class CudaBackend final : public Backend {
public:
    CudaBackend(const GpuCard& card, const GpuSettings& settings, const CufftLibrary& cufft)
        : description_(text("{} (sm_{}, {} GiB, cuFFT {})", card.name, card.architecture,
                            std::lround(card.totalBytes / gibibyte), cufft.version)),
          totalBytes_(nominalBytes(card)), tuning_(settings.tuning.value_or(tuningFor(card.architecture))),
          pool_(settings.threads), stream_(Stream::create(settings.reusesMemory)), reducer_(*stream_),
          reading_(stream_->allocate<Reading>(1, "sums")), planner_(*stream_, cufft, tuning_) {}

    [[nodiscard]] DeviceInfo info() const override { return {"cuda", description_, pool_.size()}; }
    ThreadPool& hostThreads() override { return pool_; }
    void finish() override { stream_->wait(); }
    Stream& stream() { return *stream_; }

    [[nodiscard]] Preferences preferences(std::size_t dimensions) const override {
        const GriddingTuning& own = tuning_.in(dimensions);
        // Half a million sites give each multiprocessor dozens of blocks, and take about 200 MB in a small U-Net.
        return {.oversampling = own.oversampling,
                .toeplitzDensity = own.toeplitzDensity,
                .toeplitzBytes = totalBytes_ / 6,
                .bandRows = 1,

                .defersReadings = true,
                .batchVoxels = std::size_t{1} << 19};
    }

    /// All coils at once, unless the grid or the samples would pass a sixteenth of the card: then blocks of equal
    /// width, or a coil at a time if not even 8 fit.
    [[nodiscard]] std::size_t lanesFor(const GridPlan& plan, std::size_t samples, std::size_t coils) const override {
        const auto mostValues = static_cast<std::size_t>(totalBytes_ / 16) / sizeof(Complex);
        const std::size_t fitting = mostValues / std::max(volumeOf(plan.grid()), samples);
        if (coils <= 2 || fitting < wideLanes) {
            return coils == 2 && fitting >= 2 ? 2 : 1;
        }
        const std::size_t groups = divideUp(coils, wideLanes);
        return divideUp(groups, divideUp(groups, fitting / wideLanes)) * wideLanes;
    }

    std::unique_ptr<GridTransform> planTransform(GridPlan plan, const Observer& observer) override {
        return planner_.transform(plan, observer);
    }

    std::unique_ptr<GridConvolution> planConvolution(GridPlan plan, const Observer& observer) override {
        return planner_.convolution(plan, observer);
    }

    std::unique_ptr<GridFilter> planFilter(GridPlan plan, Input response, const Observer& observer) override {
        return planner_.filter(plan, response, observer);
    }

    [[nodiscard]] std::optional<DeviceMemory> deviceMemory() const override {
        // A little is left for cuFFT's tables, for kernels that are loaded late, and for the rounding of allocations.
        const auto all = static_cast<double>(Stream::room().free + stream_->heldBytes() + stream_->spareBytes());
        return DeviceMemory{0.97 * all - std::min(gibibyte / 4, all / 16), static_cast<double>(stream_->peakBytes())};
    }
    [[nodiscard]] Footprint footprintOf(double bytes) const override { return {.device = bytes}; }

    [[nodiscard]] PlanBytes planBytes(PlanKind kind, const GridPlan& plan, std::size_t samples) const override {
        return planner_.bytes(kind, plan, samples);
    }

    void run(const items::Kernel& kernel) override { runItems(*stream_, kernel, tuning_.convolution); }
    [[nodiscard]] void* addressOf(const Storage& storage) const override { return stream_->addressOf(storage); }

    void clear(Output values) override { gpu::clear(*stream_, values); }
    void fill(RealOutput values, float value) override { gpu::fill(*stream_, values, value); }

    void select(RealInput values, BufferView<const std::uint32_t> indices, RealOutput chosen) override {
        requireSize(chosen.size(), indices.size());
        gpu::select(*stream_, values, indices, chosen);
    }

    void multiplyRows(Output block, RealInput weights) override {
        gpu::multiplyRows(*stream_, block, weights, lanesOf(block, weights.size()));
    }

    void addSquaredRows(Input block, RealOutput sums) override {
        gpu::addSquaredRows(*stream_, block, sums, lanesOf(block, sums.size()));
    }

    void squareRoot(RealInput squares, Output roots) override {
        requireSize(roots.size(), squares.size());
        gpu::squareRoot(*stream_, squares, roots);
    }

    void divide(RealOutput values, RealInput divisors, float factor) override {
        requireSize(divisors.size(), values.size());
        gpu::divide(*stream_, values, divisors, factor);
    }

    void combine(Complex a, Input x, Complex b, Output y) override {
        requireSize(x.size(), y.size());
        gpu::combine(*stream_, a, x, b, y);
    }

    void productInto(Input a, Input b, BufferView<Reading> place) override {
        requireSize(a.size(), b.size());
        reducer_.innerProduct(a, b, place);
    }
    void scanInto(RealInput values, BufferView<Reading> place) override { reducer_.scan(values, place); }
    void scanInto(Input values, BufferView<Reading> place) override { reducer_.scan(values, place); }

    std::complex<double> innerProduct(Input a, Input b) override {
        productInto(a, b, reading_);
        const std::array sum = fetchReading().product;
        return {sum[0], sum[1]};
    }

    ValueScan scan(RealInput values) override {
        scanInto(values, reading_);
        return fetchReading().scan;
    }
    ValueScan scan(Input values) override {
        scanInto(values, reading_);
        return fetchReading().scan;
    }

    std::unique_ptr<Storage> allocateBytes(std::size_t bytes) override {
        return stream_->allocateBytes(bytes, "images or samples");
    }

    std::unique_ptr<Storage> borrowBytes(void* address) override { return stream_->borrow(address); }

    void uploadBytes(std::span<const std::byte> bytes, const Storage& storage, std::size_t offset) override {
        stream_->upload(bytes, storage, offset);
    }

    void downloadBytes(const Storage& storage, std::size_t offset, std::span<std::byte> bytes) override {
        stream_->download(storage, bytes, offset);
    }

private:
    Reading fetchReading() {
        Reading value;
        download<Reading>(reading_, {&value, 1});
        return value;
    }

    std::string description_;
    double totalBytes_;
    GpuTuning tuning_;
    ThreadPool pool_;
    std::shared_ptr<Stream> stream_;
    Reducer reducer_;
    Buffer<Reading> reading_;
    Planner planner_;
};

} // namespace

std::unique_ptr<Backend> makeCudaBackend(const GpuCard& card, const GpuSettings& settings) {
    return std::make_unique<CudaBackend>(card, settings, CufftLibrary(card));
}

KernelTimes timeKernels(Backend& backend, std::size_t runs, const std::function<void()>& work) {
    return dynamic_cast<CudaBackend&>(backend).stream().bestTimesOf(runs, work);
}

void inStream(Backend& backend, void* stream, const std::function<void()>& work) {
    dynamic_cast<CudaBackend&>(backend).stream().within(static_cast<cudaStream_t>(stream), work);
}

} // namespace volute::gpu
