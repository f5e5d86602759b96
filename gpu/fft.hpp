#pragma once

#include "core/base/types.hpp"
#include "gpu/stream.hpp"

namespace volute::gpu {

/// cuFFT in place on a grid of [coil][z][y][x], `batch` coils to a call. cuFFT may choose its algorithm by the
/// batch, so keeping that fixed keeps a coil's bits the same however many coils are beside it.
class Fft {
public:
    Fft(Stream& stream, const Extent& grid, std::size_t batch);

    /// exp(-i…), unscaled
    void forward(Buffer<Complex>& grid);
    /// exp(+i…), unscaled
    void backward(Buffer<Complex>& grid);

    /// Such as "12.0.0".
    static std::string libraryVersion();

private:
    /// A cufftHandle, destroyed once the stream is done with it.
    struct Plan {
        explicit Plan(Stream& owner);
        ~Plan();
        Plan(const Plan&) = delete;
        Plan& operator=(const Plan&) = delete;

        Stream& stream;
        int handle = 0;
    };

    Buffer<std::byte> makePlan(const Extent& grid, std::size_t batch);
    void run(Buffer<Complex>& grid, int direction);

    Plan plan_;
    std::size_t batchValues_;
    Buffer<std::byte> workArea_;
};

} // namespace volute::gpu
