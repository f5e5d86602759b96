#pragma once

#include "core/compute/operations.hpp"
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
        const std::size_t lanes = nufft_.lanes();
        const std::size_t given = input.size() / shape_.coils;
        Buffer<Complex> from = backend_.allocate<Complex>(given * lanes);
        Buffer<Complex> to = backend_.allocate<Complex>(count * lanes);
        for (std::size_t first = 0; first < shape_.coils; first += lanes) {
            const std::size_t used = std::min(lanes, shape_.coils - first);
            Buffer<Complex> lists = backend_.allocate<Complex>(given * used);
            backend_.upload<Complex>(input.subspan(first * given, used * given), lists);
            packLanes(backend_, StridedInput::ofLists(lists, used), from);
            (nufft_.*transform)(from, to);
            lists = backend_.allocate<Complex>(count * used);
            unpackLanes(backend_, to, StridedOutput::ofLists(lists, used));
            backend_.download<Complex>(lists, std::span(output).subspan(first * count, used * count));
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
