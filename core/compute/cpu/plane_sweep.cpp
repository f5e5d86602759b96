#include "core/compute/cpu/plane_sweep.hpp"

#include "core/compute/cpu/cost_model.hpp"
#include "core/compute/cpu/vector_kernels.hpp"

#include <algorithm>

namespace volute::cpu {
namespace {

/// With the halo rows, in a whole and odd number of cache lines.
std::size_t haloedPlaneValues(const GridPlan& plan) {
    const std::size_t rows = plan.planeRows() + (plan.dimensions == 3 ? plan.width - 1 : 0);
    return (divideUp(rows * plan.rowPitch() * plan.lanes, wideLanes) | 1U) * wideLanes;
}

/// One slab for each thread, of about equal cost, and the end of the last. The width - 1 planes at each border are made
/// twice, so the borders are turned round the grid to where that costs least.
std::vector<std::size_t> chooseSlabs(const GridPlan& plan, std::size_t threads) {
    const std::size_t planes = plan.planeAxis().gridSize;
    const std::size_t slabs = std::clamp<std::size_t>(planes / plan.width, 1, threads);
    const double planeCycles = 0.7 * fftCycles(plan) / static_cast<double>(planes);
    const double sampleCycles = griddingCycles(plan, 1);
    const auto cyclesBefore = [&](std::size_t plane) {
        const std::size_t samples = plane / planes * plan.samples.size() + plan.planeStart[plane % planes];
        return planeCycles * static_cast<double>(plane) + sampleCycles * static_cast<double>(samples);
    };
    constexpr std::size_t turns = 16;
    std::vector<std::size_t> best;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t turn = 0; turn < turns; ++turn) {
        std::vector<std::size_t> starts{planes + turn * planes / turns};
        const double first = cyclesBefore(starts[0]);
        double longest = 0;
        for (std::size_t plane = starts[0] + 1; plane <= starts[0] + planes; ++plane) {
            const double share = (cyclesBefore(plane) - first) / cyclesBefore(planes);
            if (plane == starts[0] + planes ||
                share * static_cast<double>(slabs) >= static_cast<double>(starts.size())) {
                longest = std::max(longest, cyclesBefore(plane) - cyclesBefore(starts.back() + 1 - plan.width));
                starts.push_back(plane);
            }
        }
        if (longest < least) {
            least = longest;
            best = std::move(starts);
        }
    }
    return best;
}

void clear(Complex* values, std::size_t count) { std::fill_n(reinterpret_cast<float*>(values), 2 * count, 0.0F); }

/// [plane][row]. A ball of k-space leaves a fifth of the rows out.
std::vector<std::uint8_t> rowsThatSamplesReach(const GridPlan& plan, ThreadPool& pool) {
    const std::size_t planes = plan.planeAxis().gridSize;
    const std::size_t rows = plan.planeRows();
    std::vector<std::uint8_t> firsts(planes * rows);
    pool.run(planes,
             [&, pitch = static_cast<std::uint32_t>(plan.rowPitch())](std::size_t plane, std::size_t /*worker*/) {
                 std::uint8_t* own = &firsts[plane * rows];
                 for (const GridSample& sample : plan.samplesOf(plane)) {
                     own[sample.cell / pitch] = 1;
                 }
             });
    std::vector<std::uint8_t> reached(firsts.size());
    pool.run(planes, [&](std::size_t plane, std::size_t /*worker*/) {
        for (std::size_t back = 0; back < plan.width; ++back) {
            for (std::size_t row = 0; row < rows; ++row) {
                const bool starts = firsts[(plane + planes - back) % planes * rows + row] != 0;
                for (std::size_t tap = 0; tap < plan.width && starts; ++tap) {
                    reached[plane * rows + (row + tap) % rows] = 1;
                }
            }
        }
    });
    return reached;
}

std::size_t ringPlanesOf(const GridPlan& plan) { return plan.width - 1 + PlaneGroup::mostFor(plan); }

/// A patch holds the taps of one sample.
std::size_t patchPlaneValues(const GridPlan& plan) {
    return (plan.dimensions == 3 ? plan.width : 1) * haloCells * plan.lanes;
}

/// A worker has its ring, and then two patches.
std::size_t workerValues(const GridPlan& plan) {
    return ringPlanesOf(plan) * haloedPlaneValues(plan) + 2 * plan.width * patchPlaneValues(plan);
}

/// At the centre of k-space, adding 10^5 terms to one float in turn would lose three digits. So a crowd in one cell is
/// summed apart, in parts of this many samples. A block's kernel makes such sums of its own.
std::size_t crowdSamples(const GridPlan& plan) { return plan.lanes == 1 ? 32 : 1024; }
constexpr std::size_t partsInCrowd = 64;

} // namespace

PlaneSweep::PlaneSweep(const GridPlan& plan, Workspace& workspace, const Observer& observer)
    : plan_(plan), workspace_(workspace), observer_(observer),
      gridder_(plan.lanes == 1 ? makeOneLaneGridder(plan) : makeBlockGridder(plan)), rows_(plan.planeRows()),
      planeValues_(haloedPlaneValues(plan)), ringPlanes_(ringPlanesOf(plan)),
      slabStart_(chooseSlabs(plan, workspace.pool.size())) {
    workspace.planes.reserve(workerValues(plan), workspace.pool.size());
    if (plan.dimensions == 3) {
        usedRows_ = rowsThatSamplesReach(plan, workspace.pool);
    }
}

double PlaneSweep::workspaceBytes(const GridPlan& plan, std::size_t threads) {
    return static_cast<double>(workerValues(plan)) * static_cast<double>(threads * sizeof(Complex));
}

Complex* PlaneSweep::cellsOf(std::size_t plane, std::size_t worker) const {
    return workspace_.planes[worker] + plane % ringPlanes_ * planeValues_;
}

PlaneWindow PlaneSweep::windowAt(std::size_t plane, std::size_t worker) const {
    PlaneWindow window{.samples = plan_.samplesOf(plane % plan_.planeAxis().gridSize), .rowPitch = plan_.rowPitch()};
    for (std::size_t tap = 0; tap < plan_.width; ++tap) {
        window.planes[tap] = cellsOf(plane + tap, worker);
    }
    return window;
}

PlaneGroup PlaneSweep::groupAt(std::size_t plane, std::size_t end, std::size_t worker) const {
    PlaneGroup group{plane % plan_.planeAxis().gridSize};
    group.count = std::min({PlaneGroup::mostFor(plan_), end - plane, plan_.planeAxis().gridSize - group.first});
    for (std::size_t i = 0; i < group.count; ++i) {
        group.planes[i] = cellsOf(plane + i, worker);
    }
    if (!usedRows_.empty()) {
        group.usedRows = std::span(usedRows_).subspan(group.first * rows_, rows_);
    }
    return group;
}

void PlaneSweep::foldHalo(Complex* plane) const {
    const std::size_t rowValues = plan_.rowPitch() * plan_.lanes;
    if (plan_.dimensions == 3) {
        addValues(plane, plane + rows_ * rowValues, (plan_.width - 1) * rowValues);
    }
    for (Complex* row = plane; row != plane + rows_ * rowValues; row += rowValues) {
        addValues(row, row + plan_.axes[0].gridSize * plan_.lanes, (plan_.width - 1) * plan_.lanes);
    }
}

void PlaneSweep::fillHalo(Complex* plane) const {
    const std::size_t rowValues = plan_.rowPitch() * plan_.lanes;
    // One lane reads cells past its taps, at weight 0.
    const std::size_t halo = plan_.lanes == 1 ? haloCells : (plan_.width - 1) * plan_.lanes;
    for (Complex* row = plane; row != plane + rows_ * rowValues; row += rowValues) {
        std::copy_n(row, halo, row + plan_.axes[0].gridSize * plan_.lanes);
    }
    if (plan_.dimensions == 3) {
        std::copy_n(plane, (plan_.width - 1) * rowValues, plane + rows_ * rowValues);
    }
}

void PlaneSweep::spreadCrowd(const PlaneWindow& window, const Complex* values, Complex* patches) const {
    const std::size_t planeValues = patchPlaneValues(plan_);
    const std::size_t patchValues = plan_.width * planeValues;
    const std::uint32_t cell = window.samples.front().cell;
    const std::uint32_t shift = plan_.lanes == 1 ? cell % alignedCells : 0;
    PlaneWindow part{.rowPitch = haloCells, .origin = cell - shift};
    for (std::size_t plane = 0; plane < plan_.width; ++plane) {
        part.planes[plane] = patches + patchValues + plane * planeValues;
    }
    clear(patches, patchValues);
    for (std::size_t begin = 0; begin < window.samples.size(); begin += part.samples.size()) {
        part.samples = window.samples.subspan(begin, std::min(crowdSamples(plan_), window.samples.size() - begin));
        clear(part.planes[0], patchValues);
        gridder_->spread(part, values);
        addValues(patches, part.planes[0], patchValues);
    }
    const std::size_t rows = plan_.dimensions == 3 ? plan_.width : 1;
    for (std::size_t row = 0; row < plan_.width * rows; ++row) {
        addValues(window.planes[row / rows] + (cell + row % rows * window.rowPitch) * plan_.lanes,
                  patches + (row * haloCells + shift) * plan_.lanes, plan_.width * plan_.lanes);
    }
}

void PlaneSweep::spreadWindow(PlaneWindow window, const Complex* values, Complex* patches) const {
    const std::span<const GridSample> all = window.samples;
    const std::size_t step = crowdSamples(plan_);
    for (std::size_t begin = 0; begin < all.size(); begin += window.samples.size()) {
        const auto fills = [&](std::size_t first, std::size_t from) {
            return from + step <= all.size() && all[first].cell == all[from + step - 1].cell;
        };
        const bool isCrowd = fills(begin, begin);
        std::size_t end = begin + step;
        while (isCrowd ? end - begin < step * partsInCrowd && fills(begin, end)
                       : end < all.size() && !fills(end, end)) {
            end += step;
        }
        window.samples = all.subspan(begin, std::min(end, all.size()) - begin);
        isCrowd ? spreadCrowd(window, values, patches) : gridder_->spread(window, values);
    }
}

void PlaneSweep::spread(const Complex* values, const PlaneVisitor& consume) {
    const auto task = [&](std::size_t slab, std::size_t worker) {
        spreadSlab(slabStart_[slab], slabStart_[slab + 1], worker, values, consume);
    };
    workspace_.pool.run(slabStart_.size() - 1, std::cref(task));
}

void PlaneSweep::interpolate(const PlaneVisitor& produce, Complex* values) {
    const auto task = [&](std::size_t slab, std::size_t worker) {
        interpolateSlab(slabStart_[slab], slabStart_[slab + 1], worker, produce, values);
    };
    workspace_.pool.run(slabStart_.size() - 1, std::cref(task));
}

// What falls on the planes before and after the slab is dropped. Their own tasks make it again.
void PlaneSweep::spreadSlab(std::size_t begin, std::size_t end, std::size_t worker, const Complex* values,
                            const PlaneVisitor& consume) {
    std::size_t cleared = begin + 1 - plan_.width;
    std::size_t consumed = begin;
    for (std::size_t plane = cleared; plane < end; ++plane) {
        observer_.throwIfStopped();
        for (; cleared < plane + plan_.width; ++cleared) {
            clear(cellsOf(cleared, worker), planeValues_);
        }
        spreadWindow(windowAt(plane, worker), values, workspace_.planes[worker] + ringPlanes_ * planeValues_);
        if (const PlaneGroup group = groupAt(consumed, end, worker); consumed + group.count == plane + 1) {
            std::ranges::for_each(group.cells(), [this](Complex* cells) { foldHalo(cells); });
            consume(group, worker);
            consumed += group.count;
        }
    }
}

void PlaneSweep::interpolateSlab(std::size_t begin, std::size_t end, std::size_t worker, const PlaneVisitor& produce,
                                 Complex* values) {
    std::size_t produced = begin;
    for (std::size_t plane = begin; plane < end; ++plane) {
        observer_.throwIfStopped();
        const PlaneWindow window = windowAt(plane, worker);
        if (window.samples.empty()) {
            continue;
        }
        for (produced = std::max(produced, plane); produced < plane + plan_.width;) {
            const PlaneGroup group = groupAt(produced, end + plan_.width - 1, worker);
            produce(group, worker);
            std::ranges::for_each(group.cells(), [this](Complex* cells) { fillHalo(cells); });
            produced += group.count;
        }
        gridder_->interpolate(window, values);
    }
}

} // namespace volute::cpu
