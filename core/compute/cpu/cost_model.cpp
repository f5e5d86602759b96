// The constants are fitted to a Zen 3 with AVX2. Other widths of vector scale the counts of instructions.
#include "core/compute/cpu/cost_model.hpp"

#include "core/compute/cpu/column_fft.hpp"
#include "core/compute/cpu/gridder.hpp"
#include "core/compute/cpu/vector_kernels.hpp"

namespace volute::cpu {
namespace {

double vectorsOf(std::size_t values) { return static_cast<double>(divideUp(2 * values, vectorFloats())); }

} // namespace

double fftCycles(const GridPlan& plan, const std::array<double, 3>& perVector) {
    constexpr double cyclesPerInstruction = 0.38;
    // For each cache line: its way through the caches, and its joining from rows that do not fill one.
    const double moving = (plan.dimensions == 3 ? 16 : 8) + (plan.lanes < wideLanes ? 5 : 0);
    double lines = static_cast<double>(plan.voxels() * plan.lanes) / wideLanes;
    double cycles = 0;
    for (std::size_t axis = plan.dimensions; axis-- > 0;) {
        lines *= static_cast<double>(plan.axes[axis].gridSize) / static_cast<double>(plan.axes[axis].imageSize);
        cycles += lines * (moving + cyclesPerInstruction * perVector[axis] * vectorsOf(wideLanes));
    }
    return cycles;
}

double fftCycles(const GridPlan& plan) {
    const auto costOf = [](std::size_t size) { return ColumnFft::cost(size).value_or(0); };
    return fftCycles(plan,
                     {costOf(plan.axes[0].gridSize), costOf(plan.axes[1].gridSize), costOf(plan.axes[2].gridSize)});
}

double griddingCycles(const GridPlan& plan, std::size_t samples) {
    const auto width = static_cast<double>(plan.width);
    const double passes = plan.dimensions == 3 ? width : 1;
    if (plan.lanes == 1) {
        const double row =
            static_cast<double>(divideUp(plan.width + alignedCells - 1, alignedCells)) * vectorsOf(alignedCells);
        return static_cast<double>(samples) * row * (1.1 * width * passes + 6);
    }
    // Beyond a width of 6, the registers hold only one vector of each cell.
    const double perTap = plan.width > 6 ? 0.95 : 0.6;
    return static_cast<double>(samples) * passes * (perTap * width * (width + 1) * vectorsOf(plan.lanes) + 25);
}

} // namespace volute::cpu
