#include "gpu/cuda_backend.hpp"

#include "core/base/thread_pool.hpp"
#include "gpu/items.hpp"
#include "gpu/reducer.hpp"
#include "gpu/transform.hpp"
#include "gpu/vectors.hpp"

#include <algorithm>

namespace volute::gpu {
namespace {

class CudaBackend final : public Backend {
public:
    CudaBackend(std::string description, std::size_t threads)
        : description_(std::move(description)), pool_(threads), stream_(Stream::create()), reducer_(*stream_),
          grids_(*stream_) {}

    [[nodiscard]] DeviceInfo info() const override { return {"cuda", description_, pool_.size()}; }
    ThreadPool& hostThreads() override { return pool_; }
    void finish() override { stream_->wait(); }

    /// All coils at once, unless the grid or the samples would pass 2 GiB: then blocks of equal width.
    [[nodiscard]] std::size_t lanesFor(const GridPlan& plan, std::size_t samples, std::size_t coils) const override {
        constexpr std::size_t mostValues = (std::size_t{2} << 30) / sizeof(Complex);
        const std::size_t fitting = mostValues / std::max(volumeOf(plan.grid()), samples);
        if (coils <= 2) {
            return fitting >= coils ? coils : 1;
        }
        const std::size_t groups = divideUp(coils, wideLanes);
        const std::size_t blocks = divideUp(groups, std::max<std::size_t>(1, fitting / wideLanes));
        return divideUp(groups, blocks) * wideLanes;
    }

    std::unique_ptr<GridTransform> planTransform(GridPlan plan, const Observer& observer) override {
        return makeTransform(grids_, plan, pool_, observer);
    }

    std::unique_ptr<GridConvolution> planConvolution(GridPlan plan, const Observer& observer) override {
        return makeConvolution(*stream_, plan, pool_, observer);
    }

    std::unique_ptr<GridFilter> planFilter(GridPlan plan, Input response, const Observer& observer) override {
        return makeFilter(grids_, plan, response, observer);
    }

    [[nodiscard]] std::optional<DeviceMemory> deviceMemory() const override {
        return DeviceMemory{static_cast<double>(Stream::freeBytes() + stream_->heldBytes()),
                            static_cast<double>(stream_->peakBytes())};
    }
    [[nodiscard]] Footprint footprintOf(double bytes) const override { return {.device = bytes}; }

    [[nodiscard]] PlanBytes planBytes(PlanKind kind, const GridPlan& plan, std::size_t samples) const override {
        return bytesOfPlan(kind, plan, samples);
    }

    void run(const items::Kernel& kernel) override { runItems(*stream_, kernel); }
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

    std::complex<double> innerProduct(Input a, Input b) override {
        requireSize(a.size(), b.size());
        return reducer_.innerProduct(a, b);
    }

    ValueScan scan(RealInput values) override { return reducer_.scan(values); }
    ValueScan scan(Input values) override { return reducer_.scan(values); }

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
    std::string description_;
    ThreadPool pool_;
    std::shared_ptr<Stream> stream_;
    Reducer reducer_;
    SharedGrids grids_;
};

} // namespace

std::unique_ptr<Backend> makeCudaBackend(std::string description, std::size_t threads) {
    return std::make_unique<CudaBackend>(std::move(description), threads);
}

} // namespace volute::gpu
