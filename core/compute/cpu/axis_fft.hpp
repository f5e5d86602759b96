#pragma once

#include "core/compute/grid_plan.hpp"

#include <memory>

struct fftwf_plan_s;

namespace volute::cpu {

/// One axis of the step between image and grid: deapodise, pad with zeros and FFT; or the adjoint of that.
/// The `lines` transforms of a call start at neighbouring values, and advance by their side's stride.
class AxisFft {
public:
    /// Lines are transformed `linesAtOnce` at a time: more use the memory bus better, fewer the cache.
    AxisFft(const GridAxis& axis, std::size_t linesAtOnce);

    /// Values of scratch memory that a call needs.
    [[nodiscard]] std::size_t scratchValues() const { return 2 * linesAtOnce_ * pitch_; }

    /// Both sides may be the same memory, if their strides are equal.
    void toGrid(const Complex* image, std::size_t imageStride, Complex* grid, std::size_t gridStride, std::size_t lines,
                Complex* scratch) const;
    void toImage(const Complex* grid, std::size_t gridStride, Complex* image, std::size_t imageStride,
                 std::size_t lines, Complex* scratch) const;

private:
    struct PlanDeleter {
        void operator()(fftwf_plan_s* plan) const;
    };
    using Plan = std::unique_ptr<fftwf_plan_s, PlanDeleter>;

    [[nodiscard]] Plan makePlan(int sign) const;
    void transform(const Plan& plan, Complex* in, Complex* out, std::size_t lines) const;

    const GridAxis& axis_;
    std::size_t linesAtOnce_;
    std::size_t pitch_;
    Plan forward_;
    Plan backward_;
};

} // namespace volute::cpu
