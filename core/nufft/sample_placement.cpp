#include "core/nufft/sample_placement.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace volute {
namespace {

struct AxisPlace {
    std::uint32_t firstCell;
    float offset;
};

/// In double: a float position on a grid of 512 cells is only good to 3e-5 of a cell.
class AxisPlacer {
public:
    AxisPlacer(const GridPlan& plan, std::size_t axis)
        : gridSize_(static_cast<std::uint32_t>(plan.axes[axis].gridSize)), cellsPerRadian_(gridSize_ / (2 * pi)),
          // One turn is added so that truncation rounds down.
          origin_(gridSize_ + 1 - static_cast<double>(plan.width) / 2) {}

    AxisPlace operator()(double k) const {
        const double start = (std::abs(k) <= pi ? k : std::remainder(k, 2 * pi)) * cellsPerRadian_ + origin_;
        const auto first = static_cast<std::uint32_t>(start);
        return {first >= gridSize_ ? first - gridSize_ : first, static_cast<float>(2 * (start - first) - 1)};
    }

private:
    std::uint32_t gridSize_;
    double cellsPerRadian_;
    double origin_;
};

/// A stable counting sort.
template <class KeyOf>
void sortByKey(std::span<const GridSample> from, std::span<GridSample> to, std::size_t keys, const KeyOf& keyOf) {
    std::vector<std::uint32_t> starts(keys + 1);
    for (const GridSample& sample : from) {
        ++starts[keyOf(sample) + 1];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const GridSample& sample : from) {
        to[starts[keyOf(sample)]++] = sample;
    }
}

/// The same sort by plane, in shares of the trajectory: each counts its samples, and then writes them after those of
/// the shares before it. Placing a point twice costs less than storing its place.
void placeByPlane(GridPlan& plan, std::span<const Point> points, ThreadPool& pool) {
    const std::array placers{AxisPlacer(plan, 0), AxisPlacer(plan, 1), AxisPlacer(plan, 2)};
    const bool flat = plan.dimensions == 2;
    const std::size_t planes = plan.planeAxis().gridSize;
    const std::size_t length = std::max<std::size_t>(8192, divideUp(points.size(), 128));
    const std::size_t shares = divideUp(points.size(), length);
    std::vector<std::uint32_t> next(shares * planes); // [share][plane]
    const auto forEachPoint = [&](const auto& visit) {
        pool.run(shares, [&](std::size_t share, std::size_t /*worker*/) {
            for (std::size_t i = share * length; i < std::min(points.size(), (share + 1) * length); ++i) {
                visit(i, &next[share * planes]);
            }
        });
    };
    forEachPoint([&](std::size_t i, std::uint32_t* counts) {
        if (!isFinite(points[i])) {
            const auto first = std::ranges::find_if_not(points, [](const Point& k) { return isFinite(k); });
            throw refusal(text("trajectory point {} is not finite", first - points.begin()), "Leave the point out.");
        }
        ++counts[placers[plan.dimensions - 1](points[i][plan.dimensions - 1]).firstCell];
    });
    plan.planeStart.assign(planes + 1, 0);
    std::uint32_t total = 0;
    for (std::size_t plane = 0; plane < planes; ++plane) {
        for (std::size_t share = 0; share < shares; ++share) {
            total += std::exchange(next[share * planes + plane], total);
        }
        plan.planeStart[plane + 1] = total;
    }
    plan.samples.resize(points.size());
    const auto pitch = static_cast<std::uint32_t>(flat ? 0 : plan.rowPitch());
    forEachPoint([&](std::size_t i, std::uint32_t* places) {
        const AxisPlace x = placers[0](points[i][0]);
        const AxisPlace y = placers[1](points[i][1]);
        const AxisPlace z = flat ? AxisPlace{y.firstCell, 0} : placers[2](points[i][2]);
        plan.samples[places[z.firstCell]++] = {
            static_cast<std::uint32_t>(i), x.firstCell + y.firstCell * pitch, {x.offset, y.offset, z.offset}};
    });
}

void sortPlane(const GridPlan& plan, std::span<GridSample> samples) {
    const auto pitch = static_cast<std::uint32_t>(plan.rowPitch());
    const std::size_t rows = plan.planeRows();
    UnclearedArray<GridSample> spare(samples.size());
    if (rows == 1) {
        sortByKey(samples, spare, pitch, [](const GridSample& sample) { return sample.cell; });
        std::ranges::copy(spare, samples.begin());
        return;
    }
    const auto band = static_cast<std::uint32_t>(plan.bandRows);
    sortByKey(samples, spare, std::size_t{pitch} * band, [pitch, band](const GridSample& sample) {
        return sample.cell % pitch * band + sample.cell / pitch % band;
    });
    sortByKey(spare, samples, rows, [cells = pitch * band](const GridSample& sample) { return sample.cell / cells; });
}

} // namespace

void placeSamples(GridPlan& plan, std::span<const Point> points, Backend& backend) {
    ThreadPool& pool = backend.hostThreads();
    plan.bandRows = backend.preferences(plan.dimensions).bandRows;
    constexpr std::size_t largestIndex = std::numeric_limits<std::uint32_t>::max();
    if (points.size() > largestIndex || plan.rowPitch() * plan.planeRows() > largestIndex) {
        throw refusal("one transform is limited to 2^32 samples and 2^32 cells in a plane",
                      "Use a smaller [[matrix]] or fewer readouts.");
    }
    placeByPlane(plan, points, pool);
    pool.run(plan.planeAxis().gridSize, [&](std::size_t plane, std::size_t /*worker*/) {
        const std::size_t first = plan.planeStart[plane];
        sortPlane(plan, std::span(plan.samples).subspan(first, plan.planeStart[plane + 1] - first));
    });
}

PlanBytes placedBytes(const Backend& backend, PlanKind kind, const GridPlan& plan, std::size_t samples) {
    PlanBytes bytes = backend.planBytes(kind, plan, samples);
    // A device has the placed samples only as a copy. On the host, sorting is over before the plan's scratch is used.
    const Footprint placed = onHost(bytes.kept.device > 0 ? samples : 0, sizeof(GridSample));
    // At worst the planes that are being sorted hold every sample.
    const double sorting = bytesOf(samples, sizeof(GridSample)) - bytes.shared.host;
    bytes.planning = placed + mostOf(bytes.planning, onHost(sorting));
    return bytes;
}

} // namespace volute
