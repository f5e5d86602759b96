#include "core/pipeline/memory_planner.hpp"

#include "core/base/random.hpp"
#include "core/calibration/map_estimation.hpp"
#include "core/io/images/image_array.hpp"
#include "core/io/onnx/onnx.hpp"
#include "core/network/image_network.hpp"
#include "core/pipeline/weighting.hpp"
#include "core/trajectory/stack.hpp"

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

/// Whether the first readouts keep their kz, as those of a stack do.
bool startsLevel(std::span<const Point> points, const std::vector<Readout>& readouts) {
    return std::ranges::all_of(
        std::span(readouts).first(std::min<std::size_t>(readouts.size(), 16)), [&](const Readout& readout) {
            return points[readout.first][2] == points[readout.first + std::min<std::size_t>(readout.samples - 1, 8)][2];
        });
}

double centralShare(const PreparedScan& prepared, const Point& reach) {
    constexpr std::size_t draws = 4096;
    const std::span<const Point> points = prepared.trajectory.points;
    Random random(1);
    double central = 0;
    for (std::size_t draw = 0; draw < draws; ++draw) {
        const Point& k = points[static_cast<std::size_t>(random.uniform() * static_cast<double>(points.size()))];
        const auto within = [&](std::size_t axis) {
            return std::abs(k[axis] * prepared.space.fromEncoded[axis]) <= reach[axis];
        };
        central += within(0) && within(1) && within(2) ? 1 : 0;
    }
    return central / draws;
}

/// Returns the largest image.
std::size_t countSamples(const Scan& scan, const ImageGroups& groups, JobSize& size) {
    std::map<std::size_t, std::size_t> inImage;
    std::vector<std::size_t> inSlice(groups.slices);
    for (std::size_t readout = 0; readout < scan.readouts.size(); ++readout) {
        if (const std::size_t image = groups.imageOf[readout]; image != ImageGroups::none) {
            inImage[image] += scan.readouts[readout].samples;
            inSlice[image % groups.slices] += scan.readouts[readout].samples;
        }
    }
    const auto largest = std::ranges::max_element(inImage, {}, [](const auto& entry) { return entry.second; });
    size.slices = groups.slices;
    size.echoes = groups.echoes;
    size.frames = groups.frames;
    size.imageSamples = largest->second;
    size.sliceSamples = std::ranges::max(inSlice);
    return largest->first;
}

} // namespace

MemoryPlanner::MemoryPlanner(const Scan& scan, const Recipe& recipe, std::size_t exportBytesPerVoxel,
                             const Backend& backend, Report& report)
    : backend_(backend), report_(report),
      size_{.recipe = recipe,
            .fileCoils = scan.coils,
            .readouts = scan.readouts.size(),
            .positions = scan.sampleCount(),
            .hasWeights = !scan.weights.empty(),
            .unpackingBytes = scan.unpackingBytes,
            .coils =
                std::min(scan.coils, recipe.virtualCoils.value_or(recipe.method->iterates() ? wideLanes : scan.coils)),
            .exportBytesPerVoxel = exportBytesPerVoxel},
      budget_(memoryBudget(size_, backend)) {
    const bool readsMaps = recipe.method->iterates() && recipe.hasFile("maps");
    const bool learned = recipe.method->takes("model");
    if (readsMaps || learned || recipe.hasFile("field-map")) {
        report.runStage("read", [&](Findings& /*findings*/) {
            size_.model = learned ? std::make_shared<const network::Model>(loadModel(recipe.file("model"))) : nullptr;
            size_.mapFileBytes = readsMaps ? imageArrayBytes(recipe.file("maps")) : 0;
            size_.fieldFileBytes = !recipe.hasFile("field-map") ? 0 : imageArrayBytes(recipe.file("field-map"));
        });
    }
    // Up to here, the trajectory is read in well under a second, and the better plan that it gives is worth the wait.
    constexpr std::size_t fewPositions = std::size_t{1} << 20;
    const std::optional<Extent> matrix = statedMatrix(scan, recipe);
    if (size_.positions <= fewPositions || scan.trajectory.empty() || !matrix || recipe.readoutsPerFrame) {
        return;
    }
    Findings unseen;
    countSamples(scan, groupReadouts(scan, unseen), size_);
    size_.matrix = size_.encodedMatrix = size_.solvedMatrix = *matrix;
    size_.stack = allowsSlices() && startsLevel(scan.trajectory, scan.readouts);
    fit();
}

void MemoryPlanner::learnLayout(const Scan& scan, const PreparedScan& prepared, bool closely) {
    const Recipe& recipe = size_.recipe;
    const std::vector<std::size_t>& largest = prepared.readoutsOf[countSamples(scan, prepared.groups, size_)];
    const std::vector<std::size_t>& starts = prepared.trajectory.runStart;
    for (std::size_t run = 1; run < starts.size(); ++run) {
        size_.longestRun = std::max(size_.longestRun, starts[run] - starts[run - 1]);
    }
    size_.hasWeights = !prepared.weights.empty();
    size_.matrix = prepared.space.matrix;
    size_.encodedMatrix = prepared.encodedMatrix;
    size_.solvedMatrix = solvedMatrix(prepared, recipe);
    const bool iterative = recipe.method->iterates();
    size_.stack = iterative && allowsSlices() && dimensionsOf(size_.matrix) == 3 &&
                  startsLevel(prepared.trajectory.points, scan.readouts);
    if (size_.stack) {
        fit();
        const Measurement first{.points = usedSamples(scan, prepared, largest).second};
        size_.stack = !first.points.empty() && isFullStack(first, size_.solvedMatrix);
    }
    if (iterative) {
        const Extent& solved = size_.solvedMatrix;
        size_.centralShare = centralShare(prepared, (recipe.maps == MapsMethod::Joint ? jointReach : espiritReach)(
                                                        {solved[0], solved[1], size_.stack ? 1 : solved[2]}));
    }
    fit();
    // Finding out costs as much as the analytic weights, so a job that is small either way is spared it.
    constexpr double small = 400 << 20;
    JobSize worst = size_;
    worst.voronoi =
        (!iterative || recipe.hasOwnWeights()) && (!size_.hasWeights || recipe.density != DensityMethod::Auto);
    const double needed = peakOf(forecastMemory(worst, plan_.residence, backend_)).host;
    if (needed > plan_.peak.host && (closely || needed > std::min(small, budget_.host))) {
        size_.voronoi = needsVoronoi(usedSampling(scan, prepared, largest), recipe.density);
        fit();
    }
}

bool MemoryPlanner::needsSamples() const { return !size_.recipe.virtualCoils && size_.coils < size_.fileCoils; }

void MemoryPlanner::learnRest(std::optional<std::size_t> coils, std::size_t segments) {
    size_.coils = coils.value_or(size_.coils);
    size_.segments = segments;
    complete_ = true;
    fit();
}

void MemoryPlanner::learnStack(bool stack) {
    if (stack != size_.stack) {
        size_.stack = stack;
        fit();
    }
}

bool MemoryPlanner::hasRoomToKeep(std::size_t solves) const {
    constexpr double generous = 4.0 * (1 << 30);
    const Footprint kept =
        (solves - 1) * Footprint{plan_.peak.host - plan_.stages.front().second.host + 1e6, plan_.peak.device};
    return (plan_.peak + kept).fitsIn(budget_) && kept.fitsIn({generous, generous});
}

bool MemoryPlanner::hasRoomOn(const Backend& other) const {
    return peakOf(forecastMemory(size_, plan_.residence, other)).host <= budget_.host;
}

bool MemoryPlanner::allowsSlices() const { return !size_.model || size_.model->dimensions() < 3; }

void MemoryPlanner::fit() {
    if (size_.model) {
        requireImageModel(*size_.model, dimensionsOf(size_.matrix));
    }
    plan_ = planMemory(size_, budget_, backend_);
    plan_.complete = complete_;
    report_.memory = plan_;
    if (!plan_.fits()) {
        throw memoryRefusal(plan_, size_, backend_);
    }
}

} // namespace volute
