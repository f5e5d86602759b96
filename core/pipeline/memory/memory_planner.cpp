#include "core/pipeline/memory/memory_planner.hpp"

#include "core/base/random.hpp"
#include "core/calibration/map_estimation.hpp"
#include "core/io/images/image_array.hpp"
#include "core/io/images/resampling.hpp"
#include "core/network/image_network.hpp"
#include "core/operators/stack.hpp"
#include "core/pipeline/stages/framing.hpp"
#include "core/pipeline/stages/slice_problem.hpp"
#include "core/recipe/option.hpp"

namespace volute {
namespace {

/// Of the matrices in the recipe and the header, the image's; nothing if the trajectory must tell.
std::optional<Extent> statedMatrix(const Scan& scan, const Recipe& recipe) {
    for (const std::optional<Extent>& matrix :
         {recipe.matrix, recipe.encodedMatrix, scan.intended.matrix, scan.encoded.matrix}) {
        if (matrix) {
            return matrix;
        }
    }
    return std::nullopt;
}

double centralShare(const PreparedScan& prepared, const Point& kMax) {
    constexpr std::size_t draws = 4096;
    const std::span<const Point> points = prepared.trajectory.points;
    Random random(1);
    double central = 0;
    for (std::size_t draw = 0; draw < draws; ++draw) {
        const Point& k = points[static_cast<std::size_t>(random.uniform() * static_cast<double>(points.size()))];
        const auto within = [&](std::size_t axis) {
            return std::abs(k[axis] * prepared.space.fromEncoded[axis]) <= kMax[axis];
        };
        central += within(0) && within(1) && within(2) ? 1 : 0;
    }
    return central / draws;
}

/// Returns the largest bin.
const Bin& countSamples(const Scan& scan, const Binning& binning, JobSize& size) {
    std::vector<std::size_t> inImage(binning.bins.size());
    std::vector<std::size_t> inSlice(binning.slices());
    for (std::size_t image = 0; image < inImage.size(); ++image) {
        std::ranges::for_each(binning.bins[image].readouts,
                              [&](std::size_t readout) { inImage[image] += scan.readouts[readout].samples; });
        inSlice[binning.axes.along(AxisKind::Slice, image)] += inImage[image];
    }
    const auto largest = std::ranges::max_element(inImage);
    size.axes = binning.axes;
    size.imageSamples = *largest;
    size.sliceSamples = std::ranges::max(inSlice);
    return binning.bins[static_cast<std::size_t>(largest - inImage.begin())];
}

} // namespace

MemoryPlanner::MemoryPlanner(const Scan& scan, const Recipe& recipe, const network::Model* model,
                             std::size_t exportBytesPerVoxel, bool keepsResults, const Backend& backend,
                             std::function<void(const MemoryPlan&)> publish)
    : backend_(&backend), publish_(std::move(publish)),
      size_{.recipe = recipe,
            .fileCoils = scan.coils,
            .readouts = scan.readouts.size(),
            .positions = scan.sampleCount(),
            .hasWeights = !scan.weights.empty(),
            .unpackingBytes = scan.unpackingBytes,
            .coils =
                std::min(scan.coils, recipe.virtualCoils.value_or(recipe.method->iterates() ? wideLanes : scan.coils)),
            .exportBytesPerVoxel = exportBytesPerVoxel,
            .model = model,
            .keepsResults = keepsResults},
      budget_(memoryBudget(size_, backend)) {
    for (const auto& [option, name] : usedFiles(recipe, {FileKind::OverImage})) {
        size_.fileBytes[option] = imageArrayBytes(name);
    }
}

void MemoryPlanner::learnHeaders(const Scan& scan) {
    const Recipe& recipe = size_.recipe;
    // Up to here, the trajectory is read in well under a second, and the better plan that it gives is worth the wait.
    constexpr std::size_t fewPositions = std::size_t{1} << 20;
    const std::optional<Extent> matrix = statedMatrix(scan, recipe);
    if (size_.positions <= fewPositions || scan.trajectory.empty() || !matrix || recipe.regroups()) {
        return;
    }
    Findings unseen;
    countSamples(scan, binByCounters(scan, unseen, recipe.selection.takesAll()), size_);
    size_.matrix = size_.encodedMatrix = size_.solvedMatrix = *matrix;
    size_.stack = solvesSlices() && dimensionsOf(*matrix) == 3; // which needs the least
    fit();
}

void MemoryPlanner::learnLayout(const PreparedScan& prepared) {
    if (size_.longestRun > 0 && size_.solvedMatrix == solvedMatrix(prepared, size_.recipe) && !prepared.gating) {
        return;
    }
    const Recipe& recipe = size_.recipe;
    const Binning binning = expectedBinning(prepared, recipe);
    const Bin& largest = countSamples(prepared.scan, binning, size_);
    size_.course = prepared.course;
    size_.course.pointOfReadout = {};
    const std::vector<std::size_t>& starts = prepared.trajectory.runStart;
    for (std::size_t run = 1; run < starts.size(); ++run) {
        size_.longestRun = std::max(size_.longestRun, starts[run] - starts[run - 1]);
    }
    for (const auto& [option, name] : usedFiles(recipe, {FileKind::OverImage})) {
        size_.fileBytes[option] =
            imageArrayBytes(name) +
            resamplingBytes(name, {prepared.space.matrix, prepared.geometry}, overlayOf(option, prepared.scan.coils));
    }
    size_.hasWeights = !prepared.weights.empty();
    size_.matrix = prepared.space.matrix;
    size_.encodedMatrix = prepared.trajectory.encodedMatrix;
    size_.solvedMatrix = solvedMatrix(prepared, recipe);
    const bool iterative = recipe.method->iterates();
    size_.stack = iterative && solvesSlices() && dimensionsOf(size_.matrix) == 3 && prepared.trajectory.runsAreLevel;
    if (size_.stack) {
        fit();
        auto [indices, points] = usedSamples(prepared, largest);
        const Measurement first{std::move(points), largest.weightsAt(prepared.scan, indices)};
        size_.stack = !first.points.empty() && isFullStack(first, size_.solvedMatrix, true);
    }
    if (iterative) {
        const Extent& solved = size_.solvedMatrix;
        size_.centralShare = centralShare(prepared, (recipe.maps == MapsMethod::Joint ? jointKMax : espiritKMax)(
                                                        {solved[0], solved[1], size_.stack ? 1 : solved[2]}));
    }
    fit();
}

const JobSize& MemoryPlanner::learnRest(const CoilPlan* coils, std::size_t segments) {
    if (coils != nullptr) {
        size_.coils = coils->solvedCoils();
        size_.stackCoils = coils->coils;
    }
    size_.segments = segments;
    return size_;
}

void MemoryPlanner::learnDevice(const Backend& backend, const SampleStore& samples) {
    if (&backend != backend_) {
        backend_ = &backend;
        budget_.device = memoryBudget(size_, backend).device;
    }
    complete_ = true;
    fit(&samples);
}

void MemoryPlanner::learnStack(bool stack, const SampleStore& samples) {
    if (stack != size_.stack) {
        size_.stack = stack;
        fit(&samples);
    }
}

std::size_t MemoryPlanner::widthFor(Parts parts) const {
    return size_.parts().first == parts && holdsSamples_ ? plan_.residence.width : 1;
}

bool MemoryPlanner::hasRoomToKeep() const {
    const std::size_t solves = size_.axes.volumes() / size_.order().perSolve * (size_.stack ? size_.matrix[2] : 1);
    constexpr double generous = 4.0 * (1 << 30);
    const Footprint kept =
        (solves - 1) * Footprint{plan_.peak.host - plan_.stages.front().second.host + 1e6, plan_.peak.device};
    return (plan_.peak + kept).fitsIn(budget_) && kept.fitsIn({generous, generous});
}

bool MemoryPlanner::hasRoomOn(const Backend& other) const {
    return peakOf(forecastMemory(size_, plan_.residence, other)).host <= budget_.host;
}

void MemoryPlanner::fit(const SampleStore* samples) {
    if (size_.model != nullptr) {
        requireImageModel(*size_.model, dimensionsOf(size_.matrix));
    }
    plan_ = planMemory(size_, budget_, *backend_);
    plan_.complete = complete_;
    publish_(plan_);
    if (!plan_.fits()) {
        throw memoryRefusal(plan_, size_, *backend_);
    }
    if (samples != nullptr && !plan_.residence.samples) {
        samples->release();
    }
    holdsSamples_ = samples != nullptr && samples->isHeld();
}

} // namespace volute
