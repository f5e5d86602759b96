#include "core/nufft/kernel_design.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/compute/cpu/column_fft.hpp"
#include "core/compute/cpu/cost_model.hpp"
#include "core/nufft/axis_kernel.hpp"

#include <algorithm>

#include <map>

namespace volute {
namespace {

/// A halo must fit in the grid that it wraps onto.
constexpr std::size_t smallestGrid = 16;
static_assert(smallestGrid >= haloCells);

std::size_t atLeast(std::size_t imageSize, double oversampling) {
    return std::max(smallestGrid, static_cast<std::size_t>(std::ceil(static_cast<double>(imageSize) * oversampling)));
}

/// For a GPU: 4, 5 or 6 times a power of two.
std::size_t fastSize(std::size_t least) {
    std::size_t power = 1;
    while (6 * power < least) {
        power *= 2;
    }
    return std::max<std::size_t>(4, divideUp(least, power)) * power;
}

GridPlan emptyPlan(const Extent& matrix, std::size_t width) {
    GridPlan plan;
    plan.dimensions = dimensionsOf(matrix);
    plan.width = width;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        plan.axes[axis].imageSize = matrix[axis];
    }
    return plan;
}

/// Tells whether plans are within a tolerance. It remembers each axis, since many plans share it.
class ErrorModel {
public:
    // The model is a mean over samples whose aliases add at random. Those of a regular trajectory add in phase.
    explicit ErrorModel(double tolerance) : allowed_(tolerance / 1.4) {}

    bool isMetBy(const GridPlan& plan) {
        double squaredError = 0;
        double bias = 0;
        double rounding = 4e-7;
        for (std::size_t index = 0; index < plan.dimensions && squaredError <= allowed_ * allowed_; ++index) {
            const GridAxis& axis = plan.axes[index];
            const auto [found, isNew] = known_.try_emplace({axis.imageSize, axis.gridSize, plan.width});
            const AxisError& error = found->second = isNew ? errorOfAxis(axis, plan.width) : found->second;
            squaredError += error.meanSquare + 2 * bias * error.bias;
            bias += error.bias;
            rounding *= error.roundingGain;
        }
        return squaredError + rounding * rounding <= allowed_ * allowed_;
    }

    /// An axis's error over what is allowed, within a factor of two, from the decay that Barnett (2021) gives.
    [[nodiscard]] double roughShare(std::size_t imageSize, std::size_t gridSize, std::size_t width) const {
        const double band = std::max(0.5, static_cast<double>(imageSize) / static_cast<double>(gridSize));
        return std::min(2.0, 3.2 / band - 2.9) * std::exp(-pi * static_cast<double>(width) * std::sqrt(1 - band)) /
               allowed_;
    }

private:
    double allowed_;
    std::map<Extent, AxisError> known_;
};

struct Candidate {
    std::size_t width;
    Extent grid;
    double cycles = 0;

    void applyTo(GridPlan& plan) const {
        plan.width = width;
        for (std::size_t axis = 0; axis < plan.dimensions; ++axis) {
            plan.axes[axis].gridSize = grid[axis];
        }
    }
};

/// The smallest grid first, and on each the narrowest kernel.
std::vector<Candidate> gpuCandidates(const Extent& matrix, double leastOversampling) {
    std::vector<Candidate> candidates;
    for (const double oversampling : {1.25, 1.5, 2.0}) {
        const auto sizeOf = [&](std::size_t side) { return fastSize(atLeast(side, oversampling)); };
        for (std::size_t width = minKernelWidth; width <= maxKernelWidth && oversampling >= leastOversampling;
             ++width) {
            candidates.push_back({width, {sizeOf(matrix[0]), sizeOf(matrix[1]), sizeOf(matrix[2])}});
        }
    }
    return candidates;
}

/// From an oversampling of 2 down to 1.2, each size whose FFT is cheaper than all larger ones, with its cost.
std::vector<std::pair<std::size_t, double>> fftSizesFor(std::size_t side) {
    std::vector<std::pair<std::size_t, double>> sizes;
    double lowest = std::numeric_limits<double>::infinity();
    for (std::size_t size = cpu::ColumnFft::cheapestSize(atLeast(side, 2)); size >= atLeast(side, 1.2); --size) {
        if (const auto each = cpu::ColumnFft::cost(size); each && static_cast<double>(size) * *each < lowest) {
            lowest = static_cast<double>(size) * *each;
            sizes.emplace_back(size, *each);
        }
    }
    return sizes;
}

/// The cheapest first. Each axis has a size of its own, and those that are far from the tolerance are left out.
std::vector<Candidate> cpuCandidates(GridPlan plan, std::size_t samples, const ErrorModel& errors) {
    using Sizes = std::vector<std::pair<std::size_t, double>>;
    std::array<Sizes, 3> all{Sizes{}, Sizes{}, Sizes{{1, 0}}};
    for (std::size_t axis = 0; axis < plan.dimensions; ++axis) {
        const std::size_t side = plan.axes[axis].imageSize;
        all[axis] = axis > 0 && side == plan.axes[0].imageSize ? all[0] : fftSizesFor(side);
    }
    std::vector<Candidate> candidates;
    for (std::size_t width = minKernelWidth; width <= maxKernelWidth; ++width) {
        std::array<Sizes, 3> near = all;
        for (std::size_t axis = 0; axis < plan.dimensions; ++axis) {
            const auto shareOf = [&](const auto& size) {
                return errors.roughShare(plan.axes[axis].imageSize, size.first, width);
            };
            // The largest always stays, for an axis so short that the estimate does not hold.
            const auto tooCoarse = std::find_if(near[axis].begin() + 1, near[axis].end(),
                                                [&](const auto& size) { return shareOf(size) > 2; });
            near[axis].erase(tooCoarse, near[axis].end());
        }
        const Extent counts{near[0].size(), near[1].size(), near[2].size()};
        for (std::size_t index = 0; index < volumeOf(counts); ++index) {
            const auto [x, y, z] = placeIn(counts, index);
            Candidate candidate{width, {near[0][x].first, near[1][y].first, near[2][z].first}};
            candidate.applyTo(plan);
            candidate.cycles = cpu::griddingCycles(plan, samples) +
                               cpu::fftCycles(plan, {near[0][x].second, near[1][y].second, near[2][z].second});
            candidates.push_back(candidate);
        }
    }
    std::ranges::stable_sort(candidates, {}, &Candidate::cycles);
    return candidates;
}

} // namespace

GridPlan designTransform(const Extent& matrix, std::size_t samples, std::size_t lanes, double tolerance,
                         const Preferences& wanted) {
    GridPlan plan = emptyPlan(matrix, minKernelWidth);
    plan.lanes = lanes;
    ErrorModel errors(tolerance);
    const auto fits = [&](const Candidate& candidate) {
        candidate.applyTo(plan);
        return errors.isMetBy(plan);
    };
    if (tolerance < tightestTolerance || tolerance > loosestTolerance ||
        std::ranges::none_of(wanted.oversampling > 0 ? gpuCandidates(matrix, wanted.oversampling)
                                                     : cpuCandidates(plan, samples, errors),
                             fits)) {
        throw refusal(text("a tolerance of {} is not supported", tolerance), "Choose [[tolerance]] from 1e-5 to 1e-2.");
    }
    for (std::size_t axis = 0; axis < plan.dimensions; ++axis) {
        const bool repeats = axis > 0 && matrix[axis] == matrix[axis - 1] && plan.grid()[axis] == plan.grid()[axis - 1];
        if (repeats) {
            plan.axes[axis] = plan.axes[axis - 1];
        } else {
            fillAxis(plan.axes[axis], plan.width);
        }
    }
    return plan;
}

GridPlan designFilter(const Extent& matrix, const Preferences& wanted) {
    GridPlan plan = emptyPlan(matrix, minKernelWidth);
    for (std::size_t axis = 0; axis < plan.dimensions; ++axis) {
        const std::size_t least = atLeast(matrix[axis], 2);
        plan.axes[axis].gridSize = wanted.oversampling > 0 ? fastSize(least) : cpu::ColumnFft::cheapestSize(least);
        plan.axes[axis].scale.assign(matrix[axis], 1);
    }
    return plan;
}

GridPlan designConvolution(const Extent& matrix, double oversampling, std::size_t width, double beta) {
    GridPlan plan = emptyPlan(matrix, width);
    for (std::size_t axis = 0; axis < plan.dimensions; ++axis) {
        plan.axes[axis].gridSize = atLeast(matrix[axis], oversampling);
        fillWindow(plan.axes[axis], width, beta);
    }
    return plan;
}

} // namespace volute
