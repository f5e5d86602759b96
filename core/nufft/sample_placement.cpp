#include "core/nufft/sample_placement.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace volute {
namespace {

/// In 3D the rows are taken in strips this wide, so that what neighbouring rows share is still in the L2 cache.
constexpr std::uint32_t stripCells = 208;

struct AxisPlace {
    std::uint32_t firstCell;
    float offset;
};

/// In double: a float position on a grid of 512 cells is only good to 3e-5 of a cell.
AxisPlace place(double k, std::size_t gridSize, std::size_t width) {
    const double folded = std::abs(k) <= pi ? k : std::remainder(k, 2 * pi);
    const auto cells = static_cast<double>(gridSize);
    // One turn is added so that truncation rounds down.
    const double start = folded * (cells / (2 * pi)) + (cells + 1 - static_cast<double>(width) / 2);
    const auto first = static_cast<std::uint32_t>(start);
    return {first >= gridSize ? first - static_cast<std::uint32_t>(gridSize) : first,
            static_cast<float>(2 * (start - first) - 1)};
}

/// A stable counting sort. Returns where each key's run starts, and the total last.
template <class KeyOf>
std::vector<std::size_t> sortByKey(std::span<const GridSample> from, std::span<GridSample> to, std::size_t keys,
                                   const KeyOf& keyOf) {
    std::vector<std::size_t> starts(keys + 2);
    for (const GridSample& sample : from) {
        ++starts[keyOf(sample) + 2];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const GridSample& sample : from) {
        to[starts[keyOf(sample) + 1]++] = sample;
    }
    starts.pop_back();
    return starts;
}

} // namespace

void placeSamples(GridPlan& plan, std::span<const Point> points, ThreadPool& pool) {
    constexpr std::size_t largestIndex = std::numeric_limits<std::uint32_t>::max();
    const std::size_t rows = plan.planeRows();
    if (points.size() > largestIndex || plan.rowPitch() * rows > largestIndex) {
        throw refusal("one transform is limited to 2^32 samples and 2^32 cells in a plane",
                      "Use a smaller --matrix or fewer readouts.");
    }
    if (const auto bad = std::ranges::find_if_not(points, [](const Point& k) { return isFinite(k); });
        bad != points.end()) {
        throw refusal(text("trajectory point ", bad - points.begin(), " is not finite"), "Leave the point out.");
    }

    const auto pitch = static_cast<std::uint32_t>(plan.rowPitch());
    Array<GridSample> unsorted(points.size());
    Array<std::uint32_t> planeOf(points.size());
    pool.runRanges(points.size(), [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            std::array<AxisPlace, 3> at{};
            for (std::size_t axis = 0; axis < plan.dimensions; ++axis) {
                at[axis] = place(points[i][axis], plan.axes[axis].gridSize, plan.width);
            }
            const std::uint32_t row = plan.dimensions == 3 ? at[1].firstCell : 0;
            unsorted[i] = {static_cast<std::uint32_t>(i),
                           at[0].firstCell + row * pitch,
                           {at[0].offset, at[1].offset, at[2].offset}};
            planeOf[i] = at[plan.dimensions - 1].firstCell;
        }
    });

    plan.samples.resize(points.size());
    const std::size_t planes = plan.planeAxis().gridSize;
    plan.planeStart =
        sortByKey(unsorted, plan.samples, planes, [&](const GridSample& sample) { return planeOf[sample.source]; });
    pool.run(planes, [&](std::size_t plane, std::size_t /*worker*/) {
        const std::size_t first = plan.planeStart[plane];
        const auto own = std::span(plan.samples).subspan(first, plan.planeStart[plane + 1] - first);
        const auto spare = std::span(unsorted).subspan(first, own.size());
        sortByKey(own, spare, pitch, [pitch](const GridSample& sample) { return sample.cell % pitch; });
        if (rows == 1) {
            std::ranges::copy(spare, own.begin());
        } else {
            sortByKey(spare, own, rows * divideUp(pitch, stripCells), [pitch, rows](const GridSample& sample) {
                return sample.cell % pitch / stripCells * rows + sample.cell / pitch;
            });
        }
    });
}

PlanBytes placedBytes(const Backend& backend, PlanKind kind, const GridPlan& plan, std::size_t samples) {
    PlanBytes bytes = backend.planBytes(kind, plan, samples);
    // A device has the placed samples only as a copy. On the host, sorting is over before the plan's scratch is used.
    const Footprint placed = onHost(bytes.kept.device > 0 ? samples : 0, sizeof(GridSample));
    const double sorting = bytesOf(samples, sizeof(GridSample) + sizeof(std::uint32_t)) - bytes.shared.host;
    bytes.planning = placed + mostOf(bytes.planning, onHost(sorting));
    return bytes;
}

} // namespace volute
