#pragma once

#include "core/compute/cpu/gridder.hpp"
#include "core/compute/cpu/workspace.hpp"

namespace volute::cpu {

/// Moves between samples and the grid a few planes at a time, so that the whole grid never exists.
///
/// A task owns a slab of planes and keeps a ring of them. Every cell receives its samples in the plan's order whichever
/// slab it is in, so the slabs may follow the thread count without changing a bit.
class PlaneSweep {
public:
    /// Called with some planes and the worker's index.
    using PlaneVisitor = std::function<void(const PlaneGroup&, std::size_t)>;

    PlaneSweep(const GridPlan& plan, Workspace& workspace, const Observer& observer);

    /// Hands the finished planes to `consume`, which may overwrite them.
    void spread(const Complex* values, const PlaneVisitor& consume);
    /// Asks `produce` to fill each plane that a sample needs, some more than once.
    void interpolate(const PlaneVisitor& produce, Complex* values);

    static double workspaceBytes(const GridPlan& plan, std::size_t threads);

private:
    // Planes are counted from one turn of the grid on, and past its end, so that the ring turns evenly across the wrap.
    void spreadSlab(std::size_t begin, std::size_t end, std::size_t worker, const Complex* values,
                    const PlaneVisitor& consume);
    void interpolateSlab(std::size_t begin, std::size_t end, std::size_t worker, const PlaneVisitor& produce,
                         Complex* values);
    [[nodiscard]] Complex* cellsOf(std::size_t plane, std::size_t worker) const;
    [[nodiscard]] PlaneWindow windowAt(std::size_t plane, std::size_t worker) const;
    [[nodiscard]] PlaneGroup groupAt(std::size_t plane, std::size_t end, std::size_t worker) const;
    void spreadWindow(PlaneWindow window, const Complex* values, Complex* patches) const;
    void spreadCrowd(const PlaneWindow& window, const Complex* values, Complex* patches) const;
    void foldHalo(Complex* plane) const;
    void fillHalo(Complex* plane) const;

    const GridPlan& plan_;
    Workspace& workspace_;
    const Observer& observer_;
    std::unique_ptr<Gridder> gridder_;
    std::size_t rows_;
    std::size_t planeValues_;
    std::size_t ringPlanes_;
    std::vector<std::size_t> slabStart_;
    std::vector<std::uint8_t> usedRows_;
};

} // namespace volute::cpu
