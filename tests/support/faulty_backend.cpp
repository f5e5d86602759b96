#include "tests/support/faulty_backend.hpp"

#include "core/compute/cpu/vector_kernels.hpp"

namespace volute::test {
namespace {

class FaultyBackend : public Backend {
public:
    FaultyBackend(std::unique_ptr<Backend> inner, std::function<std::optional<float>()> fault)
        : inner_(std::move(inner)), fault_(std::move(fault)) {}

    template <class T> void spoil(BufferView<T> result) {
        if (const std::optional<float> value = fault_()) {
            inner_->upload<T>(std::array{T(*value)}, result.subview(result.size() / 2, 1));
        }
    }

    std::unique_ptr<GridTransform> planTransform(GridPlan plan, const Observer& observer) override {
        return std::make_unique<Transform>(*this, inner_->planTransform(std::move(plan), observer));
    }
    std::unique_ptr<GridConvolution> planConvolution(GridPlan plan, const Observer& observer) override {
        return std::make_unique<Convolution>(*this, inner_->planConvolution(std::move(plan), observer));
    }
    std::unique_ptr<GridFilter> planFilter(GridPlan plan, Input response, const Observer& observer) override {
        return std::make_unique<Filter>(*this, inner_->planFilter(std::move(plan), response, observer));
    }
    void multiplyRows(Output block, RealInput weights) override {
        inner_->multiplyRows(block, weights);
        spoil(block);
    }
    void addSquaredRows(Input block, RealOutput sums) override {
        inner_->addSquaredRows(block, sums);
        spoil(sums);
    }
    void squareRoot(RealInput squares, Output roots) override {
        inner_->squareRoot(squares, roots);
        spoil(roots);
    }
    void divide(RealOutput values, RealInput divisors, float factor) override {
        inner_->divide(values, divisors, factor);
        spoil(values);
    }
    void combine(Complex a, Input x, Complex b, Output y) override {
        inner_->combine(a, x, b, y);
        spoil(y);
    }

    [[nodiscard]] DeviceInfo info() const override { return inner_->info(); }
    [[nodiscard]] Preferences preferences(std::size_t dimensions) const override {
        return inner_->preferences(dimensions);
    }
    ThreadPool& hostThreads() override { return inner_->hostThreads(); }
    [[nodiscard]] std::optional<DeviceMemory> deviceMemory() const override { return inner_->deviceMemory(); }
    [[nodiscard]] Footprint footprintOf(double bytes) const override { return inner_->footprintOf(bytes); }
    void finish() override { inner_->finish(); }
    [[nodiscard]] std::size_t lanesFor(const GridPlan& plan, std::size_t samples, std::size_t coils) const override {
        return inner_->lanesFor(plan, samples, coils);
    }
    [[nodiscard]] PlanBytes planBytes(PlanKind kind, const GridPlan& plan, std::size_t samples) const override {
        return inner_->planBytes(kind, plan, samples);
    }
    void run(const items::Kernel& kernel) override { inner_->run(kernel); }
    [[nodiscard]] void* addressOf(const Storage& storage) const override { return inner_->addressOf(storage); }
    void clear(Output values) override { inner_->clear(values); }
    void fill(RealOutput values, float value) override { inner_->fill(values, value); }
    void select(RealInput values, BufferView<const std::uint32_t> indices, RealOutput chosen) override {
        inner_->select(values, indices, chosen);
    }
    std::complex<double> innerProduct(Input a, Input b) override { return inner_->innerProduct(a, b); }
    ValueScan scan(RealInput values) override { return inner_->scan(values); }
    ValueScan scan(Input values) override { return inner_->scan(values); }
    void productInto(Input a, Input b, BufferView<Reading> place) override { inner_->productInto(a, b, place); }
    void scanInto(RealInput values, BufferView<Reading> place) override { inner_->scanInto(values, place); }
    void scanInto(Input values, BufferView<Reading> place) override { inner_->scanInto(values, place); }
    std::unique_ptr<Storage> allocateBytes(std::size_t bytes) override { return inner_->allocateBytes(bytes); }
    std::unique_ptr<Storage> borrowBytes(void* address) override { return inner_->borrowBytes(address); }
    void uploadBytes(std::span<const std::byte> bytes, const Storage& storage, std::size_t offset) override {
        inner_->uploadBytes(bytes, storage, offset);
    }
    void downloadBytes(const Storage& storage, std::size_t offset, std::span<std::byte> bytes) override {
        inner_->downloadBytes(storage, offset, bytes);
    }

private:
    template <class Plan> struct Wrapped : Plan {
        Wrapped(FaultyBackend& owner, std::unique_ptr<Plan> sound) : backend(owner), plan(std::move(sound)) {}

        FaultyBackend& backend;
        std::unique_ptr<Plan> plan;
    };

    struct Transform final : Wrapped<GridTransform> {
        using Wrapped::Wrapped;
        void forward(Input image, Output samples) override {
            plan->forward(image, samples);
            backend.spoil(samples);
        }
        void adjoint(Input samples, Output image) override {
            plan->adjoint(samples, image);
            backend.spoil(image);
        }
        void forwardMapped(const MappedImage& from, Output samples) override {
            plan->forwardMapped(from, samples);
            backend.spoil(samples);
        }
        void adjointCombined(Input samples, const CombinedImage& to) override {
            plan->adjointCombined(samples, to);
            backend.spoil(to.image);
        }
    };

    struct Convolution final : Wrapped<GridConvolution> {
        using Wrapped::Wrapped;
        void apply(RealInput values, RealOutput smoothed) override {
            plan->apply(values, smoothed);
            backend.spoil(smoothed);
        }
    };

    struct Filter final : Wrapped<GridFilter> {
        using Wrapped::Wrapped;
        void apply(Output image) override {
            plan->apply(image);
            backend.spoil(image);
        }
        void applyMapped(const MappedImage& from, const CombinedImage& to) override {
            plan->applyMapped(from, to);
            backend.spoil(to.image);
        }
    };

    std::unique_ptr<Backend> inner_;
    std::function<std::optional<float>()> fault_;
};

class HostWatch final : public FaultyBackend {
public:
    explicit HostWatch(std::unique_ptr<Backend> inner) : FaultyBackend(std::move(inner), [] { return std::nullopt; }) {}

    using FaultyBackend::scan;
    using FaultyBackend::scanInto;
    void scanInto(RealInput values, BufferView<Reading> place) override {
        upload<Reading>(std::array{Reading{scan(values)}}, place);
    }
    ValueScan scan(RealInput values) override { return cpu::scanValues(download(values), 0); }
};

} // namespace

std::unique_ptr<Backend> withFaults(std::unique_ptr<Backend> inner, std::function<std::optional<float>()> fault) {
    return std::make_unique<FaultyBackend>(std::move(inner), std::move(fault));
}

std::unique_ptr<Backend> withHostWatch(std::unique_ptr<Backend> inner) {
    return std::make_unique<HostWatch>(std::move(inner));
}

} // namespace volute::test
