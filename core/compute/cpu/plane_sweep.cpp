#include "core/compute/cpu/plane_sweep.hpp"

#include "core/compute/cpu/vector_kernels.hpp"

#include <algorithm>

namespace volute::cpu {
namespace {

/// With the halo rows, in a whole and odd number of cache lines.
std::size_t haloedPlaneValues(const GridPlan& plan) {
    const std::size_t rows = plan.planeRows() + (plan.dimensions == 3 ? plan.width - 1 : 0);
    return (divideUp(rows * plan.rowPitch() * plan.lanes, wideLanes) | 1U) * wideLanes;
}

/// Bands of about equal cost. Interpolation makes width - 1 planes twice at each border, so they are few.
std::vector<std::size_t> chooseBands(const GridPlan& plan, std::size_t threads) {
    const std::size_t planes = plan.planeAxis().gridSize;
    const std::size_t wanted = threads == 1 ? 1 : threads * (plan.dimensions == 3 ? 2 : 3);
    const std::size_t bands = std::clamp<std::size_t>(planes / plan.width, 1, wanted);
    const double cellCostInTaps = 12;
    const double planeCost =
        cellCostInTaps * static_cast<double>(plan.planeRows() * plan.rowPitch() * (plan.dimensions - 1));
    const double sampleCost = std::pow(plan.width, plan.dimensions);
    const auto costBefore = [&](std::size_t plane) {
        return planeCost * static_cast<double>(plane) + sampleCost * static_cast<double>(plan.planeStart[plane]);
    };
    std::vector<std::size_t> starts{0};
    for (std::size_t plane = 1; plane < planes; ++plane) {
        if (costBefore(plane) * static_cast<double>(bands) >= costBefore(planes) * static_cast<double>(starts.size())) {
            starts.push_back(plane);
        }
    }
    starts.push_back(planes);
    return starts;
}

void clear(Complex* values, std::size_t count) { std::fill_n(reinterpret_cast<float*>(values), 2 * count, 0.0F); }

} // namespace

PlaneSweep::PlaneSweep(const GridPlan& plan, Workspace& workspace, const Observer& observer)
    : plan_(plan), workspace_(workspace), observer_(observer), kernels_(griddingKernels(plan)), rows_(plan.planeRows()),
      planeValues_(haloedPlaneValues(plan)), bandStart_(chooseBands(plan, workspace.pool.size())) {
    // Each worker has a ring of `width` planes, and then the patches.
    workspace.planes.reserve(plan.width * planeValues_ + patchValues(plan), workspace.pool.size());
}

double PlaneSweep::workspaceBytes(const GridPlan& plan, std::size_t threads) {
    return static_cast<double>(plan.width * haloedPlaneValues(plan) + patchValues(plan)) *
           static_cast<double>(threads * sizeof(Complex));
}

// `plane` counts on past the last one, so that the ring turns evenly across the wrap.
PlaneWindow PlaneSweep::windowAt(std::size_t plane, std::size_t worker) {
    const std::size_t wrapped = plane % plan_.planeAxis().gridSize;
    PlaneWindow window;
    window.samples = std::span(plan_.samples)
                         .subspan(plan_.planeStart[wrapped], plan_.planeStart[wrapped + 1] - plan_.planeStart[wrapped]);
    for (std::size_t tap = 0; tap < plan_.width; ++tap) {
        window.planes[tap] = workspace_.planes[worker] + (plane + tap) % plan_.width * planeValues_;
    }
    return window;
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

// The whole halo is filled, because the one-lane kernel reads cells past its taps at weight 0.
void PlaneSweep::fillHalo(Complex* plane) const {
    const std::size_t rowValues = plan_.rowPitch() * plan_.lanes;
    for (Complex* row = plane; row != plane + rows_ * rowValues; row += rowValues) {
        std::copy_n(row, (maxKernelWidth - 1) * plan_.lanes, row + plan_.axes[0].gridSize * plan_.lanes);
    }
    if (plan_.dimensions == 3) {
        std::copy_n(plane, (plan_.width - 1) * rowValues, plane + rows_ * rowValues);
    }
}

void PlaneSweep::spread(const Complex* values, const PlaneVisitor& consume) {
    const auto task = [&](std::size_t band, std::size_t worker) {
        spreadBand(bandStart_[band], bandStart_[band + 1], worker, values, consume);
    };
    workspace_.pool.run(bandStart_.size() - 1, std::cref(task));
}

void PlaneSweep::interpolate(const PlaneVisitor& produce, Complex* values) {
    const auto task = [&](std::size_t band, std::size_t worker) {
        interpolateBand(bandStart_[band], bandStart_[band + 1], worker, produce, values);
    };
    workspace_.pool.run(bandStart_.size() - 1, std::cref(task));
}

void PlaneSweep::spreadBand(std::size_t begin, std::size_t end, std::size_t worker, const Complex* values,
                            const PlaneVisitor& consume) {
    // Counted one turn on, since the samples that reach the band start width - 1 planes before it.
    const std::size_t turn = plan_.planeAxis().gridSize;
    const std::size_t first = begin + turn;
    const std::size_t last = end + turn;
    Complex* patches = workspace_.planes[worker] + plan_.width * planeValues_;
    for (std::size_t plane = first + 1 - plan_.width; plane < last; ++plane) {
        observer_.throwIfStopped();
        PlaneWindow window = windowAt(plane, worker);
        window.firstTap = plane < first ? first - plane : 0;
        window.endTap = std::min(plan_.width, last - plane);
        if (window.endTap == plan_.width) {
            clear(window.planes[plan_.width - 1], planeValues_);
        }
        kernels_.spread(plan_, window, values, patches);
        if (plane >= first) {
            foldHalo(window.planes[0]);
            consume(plane - turn, window.planes[0], worker);
        }
    }
}

void PlaneSweep::interpolateBand(std::size_t begin, std::size_t end, std::size_t worker, const PlaneVisitor& produce,
                                 Complex* values) {
    std::size_t produced = begin;
    for (std::size_t plane = begin; plane < end; ++plane) {
        observer_.throwIfStopped();
        const PlaneWindow window = windowAt(plane, worker);
        if (window.samples.empty()) {
            continue;
        }
        for (produced = std::max(produced, plane); produced < plane + plan_.width; ++produced) {
            produce(produced % plan_.planeAxis().gridSize, window.planes[produced - plane], worker);
            fillHalo(window.planes[produced - plane]);
        }
        kernels_.interpolate(plan_, window, values);
    }
}

} // namespace volute::cpu
