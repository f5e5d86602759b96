#pragma once

#include "core/compute/operations.hpp"
#include "core/operators/linear_operator.hpp"

namespace volute {

/// D: forward differences, which are 0 at the far border. The range holds one series for each axis longer than 1, time
/// included.
class FiniteDifferences final : public LinearOperator {
public:
    FiniteDifferences(Backend& backend, const Shape& series)
        : LinearOperator(backend, series, {series.matrix, series.frames * series.axes()}) {}

    void forward(Input x, Output y) override {
        constexpr float unbounded = 0x1p60F;
        backend().clear(y);
        variationAscend(backend(), domain(), x, 1, unbounded, unbounded, y);
    }
    void adjoint(Input y, Output x) override {
        backend().clear(x);
        variationDescend(backend(), domain(), x, y, x);
        backend().scale(-1, x);
    }
    /// Above ‖D‖², which is below 4 for each axis.
    [[nodiscard]] float normBound() const { return 4 * static_cast<float>(std::max<std::size_t>(1, domain().axes())); }
};

} // namespace volute
