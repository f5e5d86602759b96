#pragma once

#include "core/compute/grid_plan.hpp"

#include <memory>

struct fftwf_plan_s;

namespace volute::cpu {

/// What ColumnFft does, for one coil along x, where there are no neighbouring transforms to fill a vector.
class RowFft {
public:
    explicit RowFft(const GridAxis& axis);

    /// Both sides may be the same memory. The scratch is aligned, and holds two rows and four cache lines.
    void toGrid(const Complex* image, Complex* grid, Complex* scratch) const;
    void toImage(const Complex* grid, Complex* image, Complex* scratch) const;

private:
    struct PlanDeleter {
        void operator()(fftwf_plan_s* plan) const;
    };
    using Plan = std::unique_ptr<fftwf_plan_s, PlanDeleter>;

    [[nodiscard]] Plan makePlan(int sign) const;

    const GridAxis& axis_;
    std::size_t pitch_;
    Plan forward_;
    Plan backward_;
};

} // namespace volute::cpu
