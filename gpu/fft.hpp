#pragma once

#include "core/base/types.hpp"
#include "gpu/cufft_library.hpp"
#include "gpu/stream.hpp"

#include <map>

namespace volute::gpu {

/// cuFFT's plans for one stream. Making one takes milliseconds, so they are kept for later frames and slices. A plan
/// has no work area of its own, and so holds little memory.
class FftPlans {
public:
    struct Shape {
        std::vector<long long> slowestFirst;
        /// Between the values of one transform. Unless it is 1, the transforms of a batch begin side by side.
        long long stride;
        long long batch;

        bool operator<(const Shape& other) const {
            return std::tie(slowestFirst, stride, batch) < std::tie(other.slowestFirst, other.stride, other.batch);
        }
    };
    class Plan;

    FftPlans(Stream& stream, CufftLibrary library) : stream_(stream), library_(std::move(library)) {}

    [[nodiscard]] Stream& stream() const { return stream_; }
    std::shared_ptr<const Plan> planFor(const Shape& shape);

private:
    Stream& stream_;
    CufftLibrary library_;
    std::map<Shape, std::shared_ptr<const Plan>> plans_;
};

/// cuFFT in place on a grid of [coil][z][y][x], `batch` coils to a call. cuFFT may choose its algorithm by the
/// batch, so keeping that fixed keeps a coil's bits the same however many coils are beside it.
class Fft {
public:
    /// With `usedPlanes` it is pruned: only so many planes at the start of the last axis are other than zero before
    /// `forward`, and right after `backward`. It then takes a coil at a time.
    Fft(FftPlans& plans, const Extent& grid, std::size_t batch, std::size_t usedPlanes = 0);

    /// exp(-i…), unscaled
    void forward(Buffer<Complex>& grid);
    /// exp(+i…), unscaled
    void backward(Buffer<Complex>& grid);

private:
    void run(Buffer<Complex>& grid, int direction);

    Stream& stream_;
    /// In the order of `forward`.
    std::vector<std::shared_ptr<const FftPlans::Plan>> passes_;
    std::size_t callValues_;
    Buffer<std::byte> workArea_;
};

} // namespace volute::gpu
