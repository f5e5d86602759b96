#include "core/compute/cpu/cpu_backend.hpp"

#include "core/base/thread_pool.hpp"
#include "core/compute/cpu/cpu_plans.hpp"

#include "core/compute/cpu/host_storage.hpp"
#include "core/compute/cpu/item_loops.hpp"
#include "core/compute/cpu/vector_kernels.hpp"

#include <algorithm>

namespace volute::cpu {
namespace {

class CpuBackend final : public Backend {
public:
    explicit CpuBackend(std::size_t threads) : pool_(threads) {}

    [[nodiscard]] DeviceInfo info() const override { return {"cpu", instructionSet(), pool_.size()}; }
    ThreadPool& hostThreads() override { return pool_; }
    [[nodiscard]] std::unique_ptr<Backend> sibling(std::size_t threads) const override {
        return makeCpuBackend(threads);
    }
    void finish() override {} // every call has run when it returns

    std::unique_ptr<GridTransform> planTransform(GridPlan plan, const Observer& observer) override {
        return makeTransform(std::move(plan), workspace(), observer);
    }

    std::unique_ptr<GridConvolution> planConvolution(GridPlan plan, const Observer& observer) override {
        return makeConvolution(std::move(plan), workspace(), observer);
    }

    std::unique_ptr<GridFilter> planFilter(GridPlan plan, Input response, const Observer& observer) override {
        return makeFilter(std::move(plan), response, workspace(), observer);
    }

    /// A wide block costs about as much as three single coils.
    [[nodiscard]] std::size_t lanesFor(const GridPlan& /*plan*/, std::size_t /*samples*/,
                                       std::size_t coils) const override {
        if (coils <= 2) {
            return 1;
        }
        return coils <= narrowLanes ? narrowLanes : wideLanes;
    }

    [[nodiscard]] std::optional<DeviceMemory> deviceMemory() const override { return std::nullopt; }
    [[nodiscard]] Footprint footprintOf(double bytes) const override { return {.host = bytes}; }

    [[nodiscard]] PlanBytes planBytes(PlanKind kind, const GridPlan& plan, std::size_t samples) const override {
        if (kind == PlanKind::Filter) {
            return filterBytes(plan, pool_.size());
        }
        return (kind == PlanKind::Transform ? transformBytes : convolutionBytes)(plan, samples, pool_.size());
    }

    void run(const items::Kernel& kernel) override { runItems(kernel, pool_); }
    [[nodiscard]] void* addressOf(const Storage& storage) const override {
        return HostStorage::addressOf<void>(storage);
    }

    void clear(Output values) override {
        forEach(values.size(), [out = valuesOf(values)](std::size_t i) { out[i] = {}; });
    }

    void fill(RealOutput values, float value) override {
        forEach(values.size(), [value, out = valuesOf(values)](std::size_t i) { out[i] = value; });
    }

    void select(RealInput values, BufferView<const std::uint32_t> indices, RealOutput chosen) override {
        requireSize(chosen.size(), indices.size());
        forEach(indices.size(), [in = std::span(valuesOf(values), values.size()), at = valuesOf(indices),
                                 out = valuesOf(chosen)](std::size_t i) {
            out[i] = at[i] < in.size() ? in[at[i]] : std::numeric_limits<float>::quiet_NaN();
        });
    }

    void multiplyRows(Output block, RealInput weights) override {
        const std::size_t lanes = lanesOf(block, weights.size());
        const auto range = [&, rows = valuesOf(block)](std::size_t begin, std::size_t end) {
            multiplyValues(rows + begin * lanes, lanes, {valuesOf(weights) + begin, end - begin});
        };
        pool_.runRanges(weights.size(), std::cref(range));
    }

    void addSquaredRows(Input block, RealOutput sums) override {
        const std::size_t lanes = lanesOf(block, sums.size());
        forEach(sums.size(), [lanes, rows = valuesOf(block), out = valuesOf(sums)](std::size_t i) {
            float sum = out[i];
            for (const Complex value : std::span(rows + i * lanes, lanes)) {
                sum += value.real() * value.real() + value.imag() * value.imag();
            }
            out[i] = sum;
        });
    }

    void squareRoot(RealInput squares, Output roots) override {
        requireSize(roots.size(), squares.size());
        forEach(squares.size(),
                [in = valuesOf(squares), out = valuesOf(roots)](std::size_t i) { out[i] = std::sqrt(in[i]); });
    }

    void divide(RealOutput values, RealInput divisors, float factor) override {
        requireSize(divisors.size(), values.size());
        forEach(values.size(), [factor, out = valuesOf(values), by = valuesOf(divisors)](std::size_t i) {
            out[i] = by[i] <= 0 ? 0 : out[i] * factor / by[i];
        });
    }

    void combine(Complex a, Input x, Complex b, Output y) override {
        requireSize(x.size(), y.size());
        if (a.imag() == 0 && b.imag() == 0) {
            const auto range = [&, in = valuesOf(x), out = valuesOf(y)](std::size_t begin, std::size_t end) {
                combineValues(a.real(), in + begin, b.real(), out + begin, end - begin);
            };
            pool_.runRanges(y.size(), std::cref(range));
            return;
        }
        forEach(y.size(), [a, b, in = valuesOf(x), out = valuesOf(y)](std::size_t i) {
            out[i] = plainProduct(a, in[i]) + (b == Complex() ? b : plainProduct(b, out[i]));
        });
    }

    std::complex<double> innerProduct(Input a, Input b) override {
        using Wide = std::complex<double>;
        requireSize(a.size(), b.size());
        return reduce<Wide>(
            a.size(),
            [left = valuesOf(a), right = valuesOf(b)](std::size_t begin, std::size_t end) {
                return sumOfProducts(left + begin, right + begin, end - begin);
            },
            [](Wide& sum, Wide term) { sum += term; });
    }

    ValueScan scan(RealInput values) override { return scanBuffer(values); }
    ValueScan scan(Input values) override { return scanBuffer(values); }

    std::unique_ptr<Storage> allocateBytes(std::size_t bytes) override { return std::make_unique<HostStorage>(bytes); }

    std::unique_ptr<Storage> borrowBytes(void* address) override { return std::make_unique<HostStorage>(address); }

    void uploadBytes(std::span<const std::byte> bytes, const Storage& storage, std::size_t offset) override {
        copyBytes(bytes, HostStorage::addressOf<std::byte>(storage) + offset);
    }

    void downloadBytes(const Storage& storage, std::size_t offset, std::span<std::byte> bytes) override {
        copyBytes({HostStorage::addressOf<const std::byte>(storage) + offset, bytes.size()}, bytes.data());
    }

private:
    void copyBytes(std::span<const std::byte> from, std::byte* to) {
        // GCC 12's ranges::copy would go byte by byte.
        const auto copy = [&](std::size_t begin, std::size_t end) {
            std::copy_n(from.data() + begin, end - begin, to + begin);
        };
        constexpr std::size_t bytesInTask = std::size_t{1} << 18;
        if (from.size() > bytesInTask) {
            pool_.runRanges(from.size(), std::cref(copy), bytesInTask);
        } else {
            copy(0, from.size());
        }
    }

    std::shared_ptr<Workspace> workspace() {
        std::shared_ptr<Workspace> shared = workspace_.lock();
        workspace_ = shared = shared ? shared : std::make_shared<Workspace>(pool_);
        return shared;
    }

    template <class Value> ValueScan scanBuffer(BufferView<const Value> values) {
        return reduce<ValueScan>(
            values.size(),
            [in = valuesOf(values)](std::size_t begin, std::size_t end) {
                return scanValues(std::span(in + begin, in + end), begin);
            },
            [](ValueScan& sum, const ValueScan& term) { sum.add(term); });
    }

    /// Adds pieces whose length follows from `count` alone, and then their sums in order.
    template <class Sum, class Range, class Add> Sum reduce(std::size_t count, const Range& sumOver, const Add& add) {
        constexpr std::size_t shortestPiece = 8192;
        std::array<Sum, 256> sums{};
        const std::size_t length = std::max(shortestPiece, divideUp(count, sums.size()));
        const auto sumPiece = [&](std::size_t piece, std::size_t /*worker*/) {
            sums[piece] = sumOver(piece * length, std::min(count, (piece + 1) * length));
        };
        pool_.run(divideUp(count, length), std::cref(sumPiece));
        Sum total{};
        std::ranges::for_each(sums, [&](const Sum& sum) { add(total, sum); });
        return total;
    }

    template <class Work> void forEach(std::size_t count, const Work& work) {
        pool_.runRanges(count, [&work](std::size_t begin, std::size_t end) {
            const Work copy = work; // no store can change a copy, so its captures stay in registers
            for (std::size_t i = begin; i < end; ++i) {
                copy(i);
            }
        });
    }

    ThreadPool pool_;
    std::weak_ptr<Workspace> workspace_;
};

} // namespace
} // namespace volute::cpu

std::unique_ptr<volute::Backend> volute::makeCpuBackend(std::size_t threads) {
    return std::make_unique<cpu::CpuBackend>(threads);
}
