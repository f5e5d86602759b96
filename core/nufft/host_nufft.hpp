#pragma once

#include "core/nufft/nufft.hpp"

namespace volute {

/// The NUFFT between host arrays of [coil][value].
class HostNufft {
public:
    HostNufft(Backend& backend, std::span<const Point> points, const NufftShape& shape)
        : backend_(backend), shape_(shape), samples_(points.size()), nufft_(backend, points, shape, observer_) {}

    [[nodiscard]] const Nufft& plan() const { return nufft_; }
    Array<Complex> forward(std::span<const Complex> images) { return apply(&Nufft::forward, images, samples_); }
    Array<Complex> adjoint(std::span<const Complex> samples) {
        return apply(&Nufft::adjoint, samples, volumeOf(shape_.matrix));
    }

private:
    Array<Complex> apply(void (Nufft::*transform)(Input, Output), std::span<const Complex> input, std::size_t count) {
        Array<Complex> output(count * shape_.coils);
        Buffer<Complex> result = backend_.allocate<Complex>(count * nufft_.lanes());
        for (std::size_t block = 0; block < nufft_.blocks(); ++block) {
            (nufft_.*transform)(backend_.upload(nufft_.packBlock(input, block)), result);
            nufft_.unpackBlock(backend_.download(result), block, output);
        }
        return output;
    }

    Observer observer_;
    Backend& backend_;
    NufftShape shape_;
    std::size_t samples_;
    Nufft nufft_;
};

} // namespace volute
