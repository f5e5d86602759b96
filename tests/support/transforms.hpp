#pragma once

#include "core/compute/cpu/cpu_backend.hpp"
#include "core/nufft/nufft.hpp"

namespace volute::test {

/// The NUFFT between host arrays of [coil][value].
class HostNufft {
public:
    HostNufft(std::span<const Point> points, const NufftShape& shape, std::size_t threads = 2)
        : backend_(makeCpuBackend(threads)), shape_(shape), samples_(points.size()),
          nufft_(*backend_, points, shape, observer_) {}

    [[nodiscard]] const Nufft& plan() const { return nufft_; }
    Array<Complex> forward(std::span<const Complex> images) { return apply(&Nufft::forward, images, samples_); }
    Array<Complex> adjoint(std::span<const Complex> samples) {
        return apply(&Nufft::adjoint, samples, volumeOf(shape_.matrix));
    }

private:
    Array<Complex> apply(void (Nufft::*transform)(const Buffer<Complex>&, Buffer<Complex>&),
                         std::span<const Complex> input, std::size_t count) {
        Array<Complex> output(count * shape_.coils);
        Buffer<Complex> result = backend_->allocate<Complex>(count * nufft_.lanes());
        for (std::size_t block = 0; block < nufft_.blocks(); ++block) {
            (nufft_.*transform)(backend_->upload(nufft_.packBlock(input, block)), result);
            nufft_.unpackBlock(backend_->download(result), block, output);
        }
        return output;
    }

    Observer observer_;
    std::unique_ptr<Backend> backend_;
    NufftShape shape_;
    std::size_t samples_;
    Nufft nufft_;
};

} // namespace volute::test
