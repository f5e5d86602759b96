#pragma once

#include "core/base/footprint.hpp"
#include "core/base/observer.hpp"
#include "core/compute/buffer.hpp"
#include "core/compute/grid_plan.hpp"
#include "core/compute/value_scan.hpp"

#include <optional>
#include <span>

namespace volute {

class ThreadPool;
namespace items {
struct Kernel;
}

/// A planned NUFFT of one block of coils, with its workspace. Running it allocates nothing.
class GridTransform {
public:
    virtual ~GridTransform() = default;
    virtual void forward(const Buffer<Complex>& image, Buffer<Complex>& samples) = 0;
    virtual void adjoint(const Buffer<Complex>& samples, Buffer<Complex>& image) = 0;
};

/// Spreads real values onto the grid and interpolates them back, with no FFT between.
class GridConvolution {
public:
    virtual ~GridConvolution() = default;
    virtual void apply(const Buffer<float>& values, Buffer<float>& smoothed) = 0;
};

/// A planned convolution of one block of images, in place: pad, FFT, multiply by real gains, inverse FFT, crop.
class GridFilter {
public:
    virtual ~GridFilter() = default;
    virtual void apply(Buffer<Complex>& image) = 0;
};

enum class PlanKind : std::uint8_t { Transform, Convolution, Filter };

/// What a plan costs.
struct PlanBytes {
    Footprint kept;
    /// Once for all the plans of this shape that are alive.
    Footprint shared;
    /// Beside those, while it is made.
    Footprint planning;

    [[nodiscard]] Footprint running() const { return kept + shared; }
};

struct DeviceMemory {
    /// What is free, and what this backend holds.
    double room = 0;
    /// The most that it has held.
    double peak = 0;
};

struct DeviceInfo {
    std::string backend;        ///< "cpu" or "cuda"
    std::string instructionSet; ///< or the GPU's model; with the build, this decides a result's bits
    std::size_t threads = 1;
};

/// Buffers and the kernels that work on them. Calls take effect in order but may return before they have run;
/// `finish` and those that return values wait. A backend serves one thread at a time and must outlive what it makes.
class Backend {
public:
    virtual ~Backend() = default;

    [[nodiscard]] virtual DeviceInfo info() const = 0;
    /// For planning and other work that stays on the host.
    virtual ThreadPool& hostThreads() = 0;

    /// The contents are unspecified until written.
    template <class T> Buffer<T> allocate(std::size_t count) { return {allocateBytes(count * sizeof(T)), count}; }
    /// `values` may be reused as soon as this returns.
    template <class T> void upload(std::span<const T> values, Buffer<T>& buffer) {
        requireSize(buffer.size(), values.size());
        upload(values, buffer, 0);
    }
    /// Into the buffer from its value `first` on.
    template <class T> void upload(std::span<const T> values, Buffer<T>& buffer, std::size_t first) {
        requireSize(buffer.size(), std::max(buffer.size(), first + values.size()));
        uploadBytes(std::as_bytes(values), buffer.storage(), first * sizeof(T));
    }
    template <class T> Buffer<T> upload(const Array<T>& values) {
        Buffer<T> buffer = allocate<T>(values.size());
        upload<T>(values, buffer);
        return buffer;
    }
    template <class T> Array<T> download(const Buffer<T>& buffer) {
        Array<T> values(buffer.size());
        download<T>(buffer, 0, values);
        return values;
    }
    template <class T> void download(const Buffer<T>& buffer, std::size_t first, std::span<T> values) {
        requireSize(buffer.size(), std::max(buffer.size(), first + values.size()));
        downloadBytes(buffer.storage(), first * sizeof(T), std::as_writable_bytes(values));
    }

    /// Nothing if the buffers are in the host's memory.
    [[nodiscard]] virtual std::optional<DeviceMemory> deviceMemory() const = 0;
    /// Where buffers of this many bytes count.
    [[nodiscard]] virtual Footprint footprintOf(double bytes) const = 0;
    /// Of this many complex values, given as factors.
    template <class... Factors> [[nodiscard]] Footprint complexBytes(Factors... factors) const {
        return footprintOf(bytesOf(factors..., sizeof(Complex)));
    }

    virtual void finish() = 0;

    /// The observer is asked whether to stop during each run, and must outlive the result.
    virtual std::unique_ptr<GridTransform> planTransform(GridPlan plan, const Observer& observer) = 0;
    virtual std::unique_ptr<GridConvolution> planConvolution(GridPlan plan, const Observer& observer) = 0;
    /// The gains are the real part of the unscaled FFT of `response`: one image of the grid's size, with its origin at
    /// floor(N/2). The plan needs no samples.
    virtual std::unique_ptr<GridFilter> planFilter(GridPlan plan, const Buffer<Complex>& response,
                                                   const Observer& observer) = 0;
    /// The coils in a block, from the problem's shape alone. The plan's lanes and samples need not be set yet.
    [[nodiscard]] virtual std::size_t lanesFor(const GridPlan& plan, std::size_t samples, std::size_t coils) const = 0;
    /// The plan's samples need not be placed yet, and placing them is not counted.
    [[nodiscard]] virtual PlanBytes planBytes(PlanKind kind, const GridPlan& plan, std::size_t samples) const = 0;

    // For core/compute/operations.hpp, which is what others call.
    virtual void run(const items::Kernel& kernel) = 0;
    [[nodiscard]] virtual void* addressOf(const Storage& storage) const = 0;

    virtual void clear(Buffer<Complex>& values) = 0;
    virtual void fill(Buffer<float>& values, float value) = 0;
    /// chosen[i] = values[indices[i]], or NaN where there is no such value
    virtual void select(const Buffer<float>& values, const Buffer<std::uint32_t>& indices, Buffer<float>& chosen) = 0;
    /// block[i, lane] *= weights[i]
    virtual void multiplyRows(Buffer<Complex>& block, const Buffer<float>& weights) = 0;
    /// sums[i] += Σ |block[i, lane]|², lanes in order
    virtual void addSquaredRows(const Buffer<Complex>& block, Buffer<float>& sums) = 0;
    /// roots[i] = sqrt(squares[i])
    virtual void squareRoot(const Buffer<float>& squares, Buffer<Complex>& roots) = 0;
    /// values[i] *= factor / divisors[i], or 0 where the divisor is 0 or less
    virtual void divide(Buffer<float>& values, const Buffer<float>& divisors, float factor) = 0;
    /// y[i] = a · x[i] + b · y[i]; with b = 0, y is not read
    virtual void combine(Complex a, const Buffer<Complex>& x, Complex b, Buffer<Complex>& y) = 0;

    /// Σ conj(a[i]) · b[i], in double precision and in an order that follows from the length alone
    virtual std::complex<double> innerProduct(const Buffer<Complex>& a, const Buffer<Complex>& b) = 0;
    virtual ValueScan scan(const Buffer<float>& values) = 0;
    virtual ValueScan scan(const Buffer<Complex>& values) = 0;

    // For the typed functions above, which are what others call.
    virtual std::unique_ptr<Storage> allocateBytes(std::size_t bytes) = 0;
    virtual void uploadBytes(std::span<const std::byte> bytes, Storage& storage, std::size_t offset) = 0;
    virtual void downloadBytes(const Storage& storage, std::size_t offset, std::span<std::byte> bytes) = 0;

protected:
    static std::size_t lanesOf(const Buffer<Complex>& block, std::size_t rows) {
        const std::size_t lanes = rows == 0 ? 0 : block.size() / rows;
        requireSize(block.size(), lanes * rows);
        return lanes;
    }

public:
    /// Kernels call this first, so that a wrong buffer is an exception and never a stray write.
    static void requireSize(std::size_t actual, std::size_t expected) {
        if (actual != expected) {
            throw std::length_error("a buffer holds " + std::to_string(actual) + " values where " +
                                    std::to_string(expected) + " are needed");
        }
    }
};

} // namespace volute
