#pragma once

#include "core/compute/grid_plan.hpp"

#include <memory>

struct fftwf_plan_s;

namespace volute::cpu {

/// A plain transform of one length, which is not scaled.
class LineFft {
public:
    explicit LineFft(std::size_t size);

    /// The two sides are different memory, and start on cache lines.
    void forward(const Complex* in, Complex* out) const;
    void backward(const Complex* in, Complex* out) const;

private:
    struct PlanDeleter {
        void operator()(fftwf_plan_s* plan) const;
    };
    using Plan = std::unique_ptr<fftwf_plan_s, PlanDeleter>;

    static Plan makePlan(std::size_t size, int sign);

    Plan forward_;
    Plan backward_;
};

/// What ColumnFft does, for one coil along x, where there are no neighbouring transforms to fill a vector.
class RowFft {
public:
    explicit RowFft(const GridAxis& axis);

    /// Both sides may be the same memory. The scratch is aligned, and holds two rows and four cache lines.
    void toGrid(const Complex* image, Complex* grid, Complex* scratch) const;
    void toImage(const Complex* grid, Complex* image, Complex* scratch) const;

private:
    const GridAxis& axis_;
    std::size_t pitch_;
    LineFft fft_;
};

} // namespace volute::cpu
