#pragma once

#include "core/base/footprint.hpp"
#include "core/base/observer.hpp"
#include "core/compute/buffer.hpp"
#include "core/compute/grid_plan.hpp"
#include "core/compute/strided.hpp"
#include "core/compute/value_scan.hpp"

#include <optional>
#include <span>

namespace volute {

class ThreadPool;
namespace items {
struct Kernel;
}

enum class Store : std::uint8_t { Replace, Add };

/// A block of coil images that is never stored. Read, it is maps[voxel, lane] · image[voxel].
struct MappedImage {
    Input maps;
    Input image;
};
/// Written, it gives image[voxel] = Σ conj(maps[voxel, lane]) · block[voxel, lane].
struct CombinedImage {
    Input maps;
    Output image;
    Store store;
};

/// A planned NUFFT of one block of coils, with its workspace. Running it allocates nothing.
class GridTransform {
public:
    virtual ~GridTransform() = default;
    virtual void forward(Input image, Output samples) = 0;
    virtual void adjoint(Input samples, Output image) = 0;
    virtual void forwardMapped(const MappedImage& from, Output samples) = 0;
    virtual void adjointCombined(Input samples, const CombinedImage& to) = 0;
    // The same bits for images in any layout, with up to the plan's lanes. A backend that cannot pack them within its
    // own first and last pass does nothing, and returns false. Samples are always a block: they are visited in the
    // grid's order, where each lane would be a cache miss of its own, which costs more than a pass that packs them.
    virtual bool forwardStrided(const StridedInput& /*images*/, Output /*samples*/) { return false; }
    virtual bool adjointStrided(Input /*samples*/, const StridedOutput& /*images*/) { return false; }
};

/// Spreads real values onto the grid and interpolates them back, with no FFT between.
class GridConvolution {
public:
    virtual ~GridConvolution() = default;
    virtual void apply(RealInput values, RealOutput smoothed) = 0;
};

/// A planned convolution of one block of images, in place: pad, FFT, multiply by real gains, inverse FFT, crop.
/// With several channels, the gains are a Hermitian matrix in each cell.
class GridFilter {
public:
    virtual ~GridFilter() = default;
    virtual void apply(Output image) = 0;
    /// For one channel.
    virtual void applyMapped(const MappedImage& from, const CombinedImage& to) = 0;
    /// As GridTransform::forwardStrided, for one channel.
    virtual bool applyStrided(const StridedInput& /*from*/, const StridedOutput& /*to*/) { return false; }
};

/// How many responses a filter is given. Throws unless they make a real or a complex matrix.
inline std::size_t entriesIn(const GridPlan& plan, std::size_t responseValues) {
    const std::size_t entries = responseValues / volumeOf(plan.grid());
    if (plan.channels > mostMixedChannels || entries * volumeOf(plan.grid()) != responseValues ||
        (entries != realEntry(plan.channels, 0) && entries != plan.channels * plan.channels)) {
        throw std::length_error("a filter's response does not fit its plan");
    }
    return entries;
}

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

/// How a backend wants work of some number of dimensions cut. It follows from the device's model and total memory, and
/// never from timing or from what is free, so that the bits repeat. The defaults are the CPU's.
struct Preferences {
    /// The least oversampling of a NUFFT. 0 leaves it to the CPU's cost model.
    double oversampling = 0;
    /// The samples for each voxel from which the Toeplitz form is used. Nothing leaves it to that model too.
    std::optional<double> toeplitzDensity;
    /// The most that the grids of a Toeplitz form may then take.
    double toeplitzBytes = 0;
    /// See GridPlan::bandRows.
    std::size_t bandRows = mostBandRows;
    /// Whether it pays to fetch many sums with one wait.
    bool defersReadings = false;
    /// A network takes as many planes at once as have about this many voxels, and at least one.
    std::size_t batchVoxels = 0;
};

/// Where a backend leaves one sum for a later download.
union alignas(8) Reading {
    ValueScan scan{};
    /// The real and the imaginary part.
    std::array<double, 2> product;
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
    [[nodiscard]] virtual Preferences preferences(std::size_t /*dimensions*/) const { return {}; }
    /// For planning and other work that stays on the host.
    virtual ThreadPool& hostThreads() = 0;
    /// One with so many threads that shares its buffers, gives its bits, and may work at the same time. Null if there
    /// can be none.
    [[nodiscard]] virtual std::unique_ptr<Backend> sibling(std::size_t /*threads*/) const { return nullptr; }

    /// The contents are unspecified until written.
    template <class T> Buffer<T> allocate(std::size_t count) { return {allocateBytes(count * sizeof(T)), count}; }
    /// Memory of the caller's that this backend can address, and that must outlive the result. Nothing is copied.
    template <class T> Buffer<T> borrow(std::span<T> values) {
        if (reinterpret_cast<std::uintptr_t>(values.data()) % sizeof(T) != 0) {
            throw std::invalid_argument("borrowed memory is not aligned to the size of its values");
        }
        return {borrowBytes(values.data()), values.size()};
    }
    /// `values` may be reused as soon as this returns.
    template <class T> void upload(std::span<const T> values, BufferView<T> to) {
        requireSize(to.size(), values.size());
        uploadBytes(std::as_bytes(values), to.storage(), to.first() * sizeof(T));
    }
    template <class T> Buffer<T> upload(const Array<T>& values) {
        Buffer<T> buffer = allocate<T>(values.size());
        upload<T>(values, buffer);
        return buffer;
    }
    template <class T> void download(BufferView<const T> from, std::span<T> values) {
        requireSize(from.size(), values.size());
        downloadBytes(from.storage(), from.first() * sizeof(T), std::as_writable_bytes(values));
    }
    template <class Values> auto download(const Values& buffer) {
        using Element = typename decltype(BufferView(buffer))::Element;
        Array<Element> values(buffer.size());
        download<Element>(buffer, values);
        return values;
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
    /// floor(N/2). Several channels have one for each entry of their matrix, as `realEntry` orders them. The plan needs
    /// no samples.
    virtual std::unique_ptr<GridFilter> planFilter(GridPlan plan, Input response, const Observer& observer) = 0;
    /// The coils in a block, from the problem's shape alone. The plan's lanes and samples need not be set yet.
    [[nodiscard]] virtual std::size_t lanesFor(const GridPlan& plan, std::size_t samples, std::size_t coils) const = 0;
    /// The plan's samples need not be placed yet, and placing them is not counted. A filter keeps the gains of one
    /// entry.
    [[nodiscard]] virtual PlanBytes planBytes(PlanKind kind, const GridPlan& plan, std::size_t samples) const = 0;

    // For core/compute/operations.hpp, which is what others call.
    virtual void run(const items::Kernel& kernel) = 0;
    [[nodiscard]] virtual void* addressOf(const Storage& storage) const = 0;

    virtual void clear(Output values) = 0;
    virtual void fill(RealOutput values, float value) = 0;
    /// chosen[i] = values[indices[i]], or NaN where there is no such value
    virtual void select(RealInput values, BufferView<const std::uint32_t> indices, RealOutput chosen) = 0;
    /// block[i, lane] *= weights[i]
    virtual void multiplyRows(Output block, RealInput weights) = 0;
    /// sums[i] += Σ |block[i, lane]|²
    virtual void addSquaredRows(Input block, RealOutput sums) = 0;
    /// roots[i] = sqrt(squares[i])
    virtual void squareRoot(RealInput squares, Output roots) = 0;
    /// values[i] *= factor / divisors[i], or 0 where the divisor is 0 or less
    virtual void divide(RealOutput values, RealInput divisors, float factor) = 0;
    /// y[i] = a · x[i] + b · y[i]; with b = 0, y is not read
    virtual void combine(Complex a, Input x, Complex b, Output y) = 0;

    void copy(Input from, Output to) { combine(1, from, 0, to); }
    void scale(double factor, Output x) { combine(static_cast<float>(factor), x, 0, x); }
    void addScaled(double factor, Input x, Output sum) { combine(static_cast<float>(factor), x, 1, sum); }
    /// Σ conj(a[i]) · b[i], in double precision and in an order that follows from the length alone
    virtual std::complex<double> innerProduct(Input a, Input b) = 0;
    virtual ValueScan scan(RealInput values) = 0;
    virtual ValueScan scan(Input values) = 0;
    // The same without a wait, each into one place. Others use Readings.
    virtual void productInto(Input a, Input b, BufferView<Reading> place) {
        const std::complex<double> sum = innerProduct(a, b);
        upload<Reading>(std::array{Reading{.product = {sum.real(), sum.imag()}}}, place);
    }
    virtual void scanInto(RealInput values, BufferView<Reading> place) {
        upload<Reading>(std::array{Reading{scan(values)}}, place);
    }
    virtual void scanInto(Input values, BufferView<Reading> place) {
        upload<Reading>(std::array{Reading{scan(values)}}, place);
    }

    // For the typed functions above, which are what others call.
    virtual std::unique_ptr<Storage> allocateBytes(std::size_t bytes) = 0;
    virtual std::unique_ptr<Storage> borrowBytes(void* address) = 0;
    virtual void uploadBytes(std::span<const std::byte> bytes, const Storage& storage, std::size_t offset) = 0;
    virtual void downloadBytes(const Storage& storage, std::size_t offset, std::span<std::byte> bytes) = 0;

protected:
    static std::size_t lanesOf(Input block, std::size_t rows) {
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
