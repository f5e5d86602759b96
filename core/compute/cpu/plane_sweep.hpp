#pragma once

#include "core/compute/cpu/gridding_kernels.hpp"
#include "core/compute/cpu/workspace.hpp"

namespace volute::cpu {

/// Moves between samples and the grid one plane at a time, so that the whole grid never exists.
///
/// A task owns a band of planes and keeps a ring of `width` of them. Every cell receives its samples in the
/// plan's order whichever band it is in, so the bands may follow the thread count without changing a bit.
class PlaneSweep {
public:
    /// Called with a plane's index, its cells (rows of GridPlan::rowPitch()) and the worker's index.
    using PlaneVisitor = std::function<void(std::size_t, Complex*, std::size_t)>;

    PlaneSweep(const GridPlan& plan, Workspace& workspace, const Observer& observer);

    /// Hands each finished plane to `consume`, which may overwrite it.
    void spread(const Complex* values, const PlaneVisitor& consume);
    /// Asks `produce` to fill each plane that a sample needs, some more than once.
    void interpolate(const PlaneVisitor& produce, Complex* values);

    static double workspaceBytes(const GridPlan& plan, std::size_t threads);

private:
    void spreadBand(std::size_t begin, std::size_t end, std::size_t worker, const Complex* values,
                    const PlaneVisitor& consume);
    void interpolateBand(std::size_t begin, std::size_t end, std::size_t worker, const PlaneVisitor& produce,
                         Complex* values);
    [[nodiscard]] PlaneWindow windowAt(std::size_t plane, std::size_t worker);
    void foldHalo(Complex* plane) const;
    void fillHalo(Complex* plane) const;

    const GridPlan& plan_;
    Workspace& workspace_;
    const Observer& observer_;
    GriddingKernels kernels_;
    std::size_t rows_;
    std::size_t planeValues_;
    std::vector<std::size_t> bandStart_;
};

} // namespace volute::cpu
