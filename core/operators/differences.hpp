#pragma once

#include "core/compute/operations.hpp"
#include "core/operators/linear_operator.hpp"

namespace volute {

/// D: forward differences, which are 0 at the far border. The range holds one series for each axis of the Variation.
class FiniteDifferences final : public LinearOperator {
public:
    FiniteDifferences(Backend& backend, const Shape& series, const std::vector<NextFrames>& times)
        : FiniteDifferences(backend, series, Variation(backend, series, times), times.size()) {}

    void forward(Input x, Output y) override {
        backend().clear(y);
        variation_.ascend(x, 1, unbounded, radii_, y);
    }
    void adjoint(Input y, Output x) override {
        backend().clear(x);
        variation_.descend(x, y, x);
        backend().scale(-1, x);
    }
    [[nodiscard]] const Variation& steps() const { return variation_; }
    /// Above ‖D‖², which is at most 4 for each axis.
    [[nodiscard]] float normBound() const {
        return 4 * static_cast<float>(std::max<std::size_t>(1, variation_.axes()));
    }

private:
    static constexpr float unbounded = 0x1p60F;

    FiniteDifferences(Backend& backend, const Shape& series, Variation variation, std::size_t times)
        : LinearOperator(backend, series, {series.matrix, series.frames * variation.axes()}),
          variation_(std::move(variation)), radii_(times, unbounded) {}

    Variation variation_;
    std::vector<float> radii_;
};

} // namespace volute
