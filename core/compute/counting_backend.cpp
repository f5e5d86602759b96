#include "core/compute/counting_backend.hpp"

namespace volute {
namespace {

// NOLINTBEGIN(readability-named-parameter): it looks at none of them
class CountingBackend final : public Backend {
public:
    explicit CountingBackend(const Backend& real) : real_(real) {}

    std::unique_ptr<Storage> allocateBytes(std::size_t bytes) override {
        peak = std::max(peak, held_ += static_cast<double>(bytes));
        return std::make_unique<Counted>(held_, static_cast<double>(bytes));
    }
    std::unique_ptr<Storage> borrowBytes(void*) override { return allocateBytes(0); }

    [[nodiscard]] DeviceInfo info() const override { return real_.info(); }
    [[nodiscard]] Preferences preferences(std::size_t dimensions) const override {
        Preferences own = real_.preferences(dimensions);
        own.defersReadings = false; // nothing here could be downloaded
        return own;
    }
    [[nodiscard]] std::optional<DeviceMemory> deviceMemory() const override { return real_.deviceMemory(); }
    [[nodiscard]] Footprint footprintOf(double bytes) const override { return real_.footprintOf(bytes); }
    [[nodiscard]] std::size_t lanesFor(const GridPlan& plan, std::size_t samples, std::size_t coils) const override {
        return real_.lanesFor(plan, samples, coils);
    }
    [[nodiscard]] PlanBytes planBytes(PlanKind kind, const GridPlan& plan, std::size_t samples) const override {
        return real_.planBytes(kind, plan, samples);
    }

    ThreadPool& hostThreads() override { refuse(); }
    std::unique_ptr<GridTransform> planTransform(GridPlan, const Observer&) override { refuse(); }
    std::unique_ptr<GridConvolution> planConvolution(GridPlan, const Observer&) override { refuse(); }
    std::unique_ptr<GridFilter> planFilter(GridPlan, Input, const Observer&) override { refuse(); }

    /// Never followed.
    [[nodiscard]] void* addressOf(const Storage&) const override { return const_cast<double*>(&peak); }
    std::complex<double> innerProduct(Input, Input) override { return 1; }
    ValueScan scan(RealInput) override { return {}; }
    ValueScan scan(Input) override { return {}; }
    void finish() override {}
    void run(const items::Kernel&) override {}
    void clear(Output) override {}
    void fill(RealOutput, float) override {}
    void select(RealInput, BufferView<const std::uint32_t>, RealOutput) override {}
    void multiplyRows(Output, RealInput) override {}
    void addSquaredRows(Input, RealOutput) override {}
    void squareRoot(RealInput, Output) override {}
    void divide(RealOutput, RealInput, float) override {}
    void combine(Complex, Input, Complex, Output) override {}
    void uploadBytes(std::span<const std::byte>, const Storage&, std::size_t) override {}
    void downloadBytes(const Storage&, std::size_t, std::span<std::byte>) override {}

    double peak = 0;

private:
    struct Counted final : Storage {
        Counted(double& total, double size) : held(total), bytes(size) {}
        ~Counted() override { held -= bytes; }
        double& held;
        double bytes;
    };
    [[noreturn]] static void refuse() { throw std::logic_error("this work needs a footprint of its own"); }

    const Backend& real_;
    double held_ = 0;
};
// NOLINTEND(readability-named-parameter)

} // namespace

Footprint countBuffers(const Backend& real, const std::function<void(Backend&)>& work) {
    CountingBackend counter(real);
    work(counter);
    return real.footprintOf(counter.peak);
}

} // namespace volute
