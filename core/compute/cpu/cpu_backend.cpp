#include "core/compute/cpu/cpu_backend.hpp"

#include "core/base/thread_pool.hpp"
#include "core/compute/cpu/cpu_transform.hpp"
#include "core/compute/cpu/gridding_kernels.hpp"
#include "core/compute/cpu/host_storage.hpp"

#include <algorithm>

namespace volute::cpu {
namespace {

class CpuBackend final : public Backend {
public:
    explicit CpuBackend(std::size_t threads) : pool_(threads) {}

    [[nodiscard]] DeviceInfo info() const override { return {"cpu", instructionSet(), pool_.size()}; }
    ThreadPool& hostThreads() override { return pool_; }
    void finish() override {} // every call has run when it returns

    std::unique_ptr<GridTransform> planTransform(GridPlan plan, const Observer& observer) override {
        return makeTransform(std::move(plan), pool_, observer);
    }

    std::unique_ptr<GridConvolution> planConvolution(GridPlan plan, const Observer& observer) override {
        return makeConvolution(std::move(plan), pool_, observer);
    }

    [[nodiscard]] double transformBytes(const GridPlan& plan) const override {
        return workspaceBytes(plan, pool_.size());
    }

    void fill(Buffer<float>& values, float value) override {
        forEach(values.size(), [value, out = valuesOf(values)](std::size_t i) { out[i] = value; });
    }

    void multiplyRows(Buffer<Complex>& block, const Buffer<float>& weights) override {
        const std::size_t lanes = lanesOf(block, weights.size());
        forEach(weights.size(), [lanes, rows = valuesOf(block), factors = valuesOf(weights)](std::size_t i) {
            for (Complex& value : std::span(rows + i * lanes, lanes)) {
                value *= factors[i];
            }
        });
    }

    void addSquaredRows(const Buffer<Complex>& block, Buffer<float>& sums) override {
        const std::size_t lanes = lanesOf(block, sums.size());
        forEach(sums.size(), [lanes, rows = valuesOf(block), out = valuesOf(sums)](std::size_t i) {
            float sum = out[i];
            for (const Complex value : std::span(rows + i * lanes, lanes)) {
                sum += value.real() * value.real() + value.imag() * value.imag();
            }
            out[i] = sum;
        });
    }

    void squareRoot(const Buffer<float>& squares, Buffer<Complex>& roots) override {
        requireSize(roots.size(), squares.size());
        forEach(squares.size(),
                [in = valuesOf(squares), out = valuesOf(roots)](std::size_t i) { out[i] = std::sqrt(in[i]); });
    }

    void divide(Buffer<float>& values, const Buffer<float>& divisors, float factor) override {
        requireSize(divisors.size(), values.size());
        forEach(values.size(), [factor, out = valuesOf(values), by = valuesOf(divisors)](std::size_t i) {
            out[i] = by[i] > 0 ? out[i] * factor / by[i] : 0;
        });
    }

private:
    std::unique_ptr<Storage> allocateBytes(std::size_t bytes) override { return std::make_unique<HostStorage>(bytes); }

    void uploadBytes(std::span<const std::byte> bytes, Storage& storage) override {
        std::ranges::copy(bytes, static_cast<std::byte*>(storage.address()));
    }

    void downloadBytes(const Storage& storage, std::span<std::byte> bytes) override {
        std::copy_n(static_cast<const std::byte*>(storage.address()), bytes.size(), bytes.data());
    }

    static std::size_t lanesOf(const Buffer<Complex>& block, std::size_t rows) {
        const std::size_t lanes = rows == 0 ? 0 : block.size() / rows;
        requireSize(block.size(), lanes * rows);
        return lanes;
    }

    template <class Work> void forEach(std::size_t count, const Work& work) {
        pool_.runRanges(count, [&work](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) {
                work(i);
            }
        });
    }

    ThreadPool pool_;
};

} // namespace
} // namespace volute::cpu

std::unique_ptr<volute::Backend> volute::makeCpuBackend(std::size_t threads) {
    return std::make_unique<cpu::CpuBackend>(threads);
}
