#include "core/pipeline/memory/memory_forecast.hpp"

#include "core/calibration/map_estimation.hpp"
#include "core/data/sample_store.hpp"
#include "core/methods/gridding.hpp"
#include "core/methods/method.hpp"
#include "core/operators/encoding.hpp"
#include "core/operators/subspace.hpp"
#include "core/pipeline/stages/solve_model.hpp"

namespace volute {
namespace {

/// Code and libraries, and what the allocator keeps of small blocks that were freed.
constexpr double programBytes = 40 << 20;
/// Its header, and its entries in the reader's tables and the job's lists.
constexpr double readoutBytes = 2 * sizeof(Readout) + 100;

/// A position's point and its index in the scan, and its time.
double listedBytes(const JobSize& size) {
    return bytesOf(sizeof(Point) + sizeof(std::size_t) + (size.segments > 0 ? sizeof(float) : 0));
}

/// A stretch of rows on its way to the device, with the file's coils that are mixed into it.
Footprint stretchBytes(const JobSize& size) {
    return onHost(std::min(size.imageSamples, stretchSamples(1)), (size.fileCoils + wideLanes + 2) * sizeof(Complex));
}

Footprint weighingBytes(const JobSize& size, const Backend& backend) {
    const bool supplied = size.hasWeights && size.recipe.density == DensityMethod::Auto;
    const DensityMethod method = supplied ? DensityMethod::None : size.recipe.density;
    return densityBytes(backend, size.imageSamples, size.encodedMatrix, method);
}

Footprint delayBytes(const JobSize& size) {
    if (!size.recipe.delays.isEstimated()) {
        return {};
    }
    // Up to 2000 readouts of one slice. The fit keeps about a dozen blocks of their central fifth.
    return onHost(std::min(size.sliceSamples / size.axes.sizeOf(AxisKind::Echo), 2000 * size.longestRun),
                  bytesOf(size.fileCoils * 7 / 5 + 3 * wideLanes, sizeof(Complex)) + 2 * listedBytes(size));
}

Footprint gatingBytes(const JobSize& size) {
    const std::size_t watched =
        size.readouts / size.axes.sizeOf(AxisKind::Slice) / size.axes.sizeOf(AxisKind::Echo) / size.sections();
    return onHost(size.recipe.gating.isOn() ? gating::centreRecordingBytes(watched, size.fileCoils) : 0);
}

/// Two echoes are gridded side by side, in frames that fill k-space, and a few volumes are kept of each pair.
Footprint fieldFindingBytes(const JobSize& size, const Backend& backend) {
    if (size.recipe.fieldMap == FieldMapSource::None) {
        return {};
    }
    const std::size_t voxels = volumeOf(size.matrix);
    const std::size_t samples =
        std::clamp(4 * voxels, size.imageSamples,
                   std::max(size.imageSamples, size.sliceSamples / size.axes.sizeOf(AxisKind::Echo)));
    const std::size_t lanes = size.fileCoils > 2 ? wideLanes : 1;
    const PlanBytes plan =
        FourierOperator::bytesNeeded(backend, samples, {size.matrix, size.coils, 1e-3, lanes}, size.segments);
    return onHost(2 * (plan.running().host + bytesOf(samples, listedBytes(size) + 20)) + plan.planning.host +
                  bytesOf(samples + 3 * voxels, lanes, sizeof(Complex)) + bytesOf(voxels, 11, sizeof(Complex))) +
           stretchBytes(size);
}

NufftShape solvedShape(const JobSize& size, const Backend& backend) {
    NufftShape shape{size.solvedMatrix, size.coils, size.recipe.toleranceInSolver()};
    shape.matrix[2] /= size.sections();
    shape.lanes = Nufft::lanesFor(backend, size.imageSamples / size.sections(), shape);
    return shape;
}

Forecast griddingStages(const JobSize& size, std::size_t width, const Backend& backend) {
    const Footprint listed = onHost(size.imageSamples, listedBytes(size));
    const NufftShape shape{size.matrix, size.coils, size.recipe.tolerance};
    return {{"density", width * (listed + weighingBytes(size, backend))},
            {"method",
             width * (listed + stretchBytes(size) + griddingBytes(backend, size.imageSamples, shape, size.segments))}};
}

Forecast iterativeStages(const JobSize& size, const Residence& residence, const Backend& backend) {
    const Recipe& recipe = size.recipe;
    NufftShape shape = solvedShape(size, backend);
    const std::size_t samples = size.imageSamples / size.sections();
    const Footprint values =
        onHost(size.stack ? size.sliceSamples : 0, std::max(size.coils, size.stackCoils), sizeof(Complex));
    const double listBytes = listedBytes(size) + bytesOf(recipe.hasBasis() ? 2 : 1, sizeof(float));
    const Footprint measured = onHost(size.sliceSamples, listBytes) + values + stretchBytes(size);
    // Of a stack's lists, those of the first z stay, and are copied for the one that is solved.
    const Footprint listed =
        size.stack ? onHost(2 * size.sliceSamples / size.sections(), listBytes) + values + stretchBytes(size)
                   : measured;
    const Footprint splitting = onHost(size.stack ? size.imageSamples : 0, listedBytes(size) + 2 * sizeof(std::size_t));

    const MapBytes maps = mapBytes(backend, shape, residence.mapBlocks);
    const auto central =
        static_cast<std::size_t>(size.centralShare * static_cast<double>(size.sliceSamples) /
                                 static_cast<double>(size.axes.sizeOf(AxisKind::Echo) * size.sections()));
    const bool estimated = estimatedMapBlocks(size, backend) > 0;

    const Footprint coils =
        estimated ? mostOf((recipe.maps == MapsMethod::Joint ? jointBytes : espiritBytes)(backend, shape, central),
                           maps.kept + maps.making)
                  : maps.kept + backend.complexBytes(volumeOf(shape.matrix));
    shape.allowsToeplitz = recipe.allowsToeplitz();
    const SolveOrder order = size.order();
    const std::size_t frames = order.perSolve;
    NetworkSettings network{.model = size.model, .strength = recipe.strength};
    if (recipe.support == SupportChoice::None && !recipe.hasFile("support")) {
        network.support.emplace();
    }
    // Frames differ in size, and those of a solve have at most the slice's samples between them.
    const std::size_t inSolve = std::min(samples * frames, divideUp(size.sliceSamples, size.sections()));
    const bool hasBasis = order.rank > 0;
    const Footprint solver =
        recipe.method->bytesNeeded(backend, {shape.matrix, hasBasis ? order.rank : frames}, network,
                                   hasBasis ? Priors{order.priors.weights} : order.priors);
    PlanBytes encoding =
        hasBasis ? SubspaceEncoding::bytesNeeded(backend, shape, order.rank, order.hasRealBasis, inSolve, size.segments)
                 : Encoding::bytesNeeded(backend, shape, frames, frames > 1 ? divideUp(inSolve, frames) : samples,
                                         size.segments, recipe.method->operatorUses);
    if (hasBasis) {
        encoding.planning =
            mostOf(encoding.planning, onHost(volumeOf(shape.matrix), frames + order.rank, sizeof(Complex)));
        encoding.planning =
            mostOf(encoding.planning, size.course.basis ? Footprint() : learningBytes(backend, shape, order, inSolve));
    }
    Footprint check;
    if (size.model != nullptr && !recipe.strength) {
        // A network's check has a second model, which costs what a second frame would, and a copy of the lists.
        const Footprint both =
            Encoding::bytesNeeded(backend, shape, 2, samples, size.segments, recipe.method->operatorUses).kept;
        check =
            Footprint{both.host - encoding.kept.host, both.device - encoding.kept.device} + onHost(samples, listBytes);
    }
    const Footprint weighing = recipe.hasOwnWeights()
                                   ? weighingBytes(size, backend)
                                   : preconditioningBytes(backend, hasBasis ? inSolve : samples, shape.matrix) +
                                         onHost(hasBasis ? inSolve : 0, sizeof(Point));
    const Footprint density = measured + mostOf(splitting, weighing);
    const Footprint calibrating = coils + (residence.plans ? encoding.kept : Footprint()) +
                                  onHost(size.course.inverts ? inSolve / 2 : 0, sizeof(Point) + 2 * sizeof(float));
    const Footprint solving = encoding.kept + check + mostOf(encoding.planning, solver);
    // Each part that runs beside the first may be in any of its stages.
    const Footprint section = mostOf(calibrating, maps.kept + solving);
    const std::map<Parts, Footprint> ofPart{
        {Parts::Slices, mostOf(density, listed + section)},
        {Parts::Sections, onHost(size.sliceSamples / size.sections(), listBytes) + section},
        {Parts::Solves, solving}};
    const Parts parts = size.parts().first;
    const Footprint others = (residence.width - 1) * ofPart.at(parts);
    return {{"density", density + (parts == Parts::Slices ? others : Footprint())},
            {"coils", listed + calibrating + (parts == Parts::Solves ? Footprint() : others)},
            {"method", listed + maps.kept + solving + others}};
}

} // namespace

std::pair<Parts, std::size_t> JobSize::parts() const {
    if (!recipe.method->iterates()) {
        return {Parts::Images, axes.volumes()};
    }
    if (stack) {
        return {Parts::Sections, matrix[2]};
    }
    // Each of several volumes may turn out to be a stack.
    if (const std::size_t slices = axes.sizeOf(AxisKind::Slice); slices > 1 && dimensionsOf(solvedMatrix) == 2) {
        return {Parts::Slices, slices};
    }
    return {Parts::Solves, order().perSlice / order().perSolve};
}

bool JobSize::canSharePlans() const {
    return stack && !keepsResults && !recipe.hasFieldMap() && !recipe.hasBasis() &&
           order().perSolve == order().perSlice;
}

double openScanBytes(const JobSize& size) {
    return programBytes + bytesOf(size.readouts, readoutBytes) +
           bytesOf(size.positions, sizeof(Point) + 1 + (size.hasWeights ? sizeof(float) : 0) +
                                       (size.recipe.hasFile("girf") ? 2 * sizeof(float) : 0));
}

std::size_t estimatedMapBlocks(const JobSize& size, const Backend& backend) {
    if (!size.recipe.method->iterates() || size.coils == 1 || size.recipe.hasFile("maps") ||
        size.recipe.hasFile("maps-from")) {
        return 0;
    }
    return divideUp(size.coils, solvedShape(size, backend).lanes);
}

Forecast forecastMemory(const JobSize& size, const Residence& residence, const Backend& backend) {
    const std::size_t piece =
        std::min(size.positions, std::max(SampleStore::pieceSamples(size.fileCoils), size.longestRun));
    const Footprint opened = onHost(openScanBytes(size));
    const Footprint scan = opened + onHost(residence.samples ? size.positions : piece, size.fileCoils, sizeof(Complex));
    const double images = bytesOf(volumeOf(size.matrix), size.axes.volumes());
    const double fieldFile = size.fileBytes.contains("field-map") ? size.fileBytes.at("field-map") : 0;
    const Footprint field =
        onHost(size.recipe.hasFieldMap() ? volumeOf(size.matrix) : 0, size.axes.sizeOf(AxisKind::Slice), sizeof(float));
    Footprint filling = scan + field + onHost(images, sizeof(Complex));
    if (size.recipe.method->iterates() && size.recipe.hasFile("maps-from")) {
        filling.host +=
            bytesOf(volumeOf(size.solvedMatrix), size.axes.sizeOf(AxisKind::Slice), size.fileCoils, sizeof(Complex));
    }
    if (size.recipe.fit.kind != FitKind::None) {
        // The coefficients, two maps, and one volume's fits.
        const std::size_t maps = size.axes.volumes() / std::max<std::size_t>(size.course.images(), 1);
        filling.host += bytesOf(volumeOf(size.matrix), maps * ((size.course.basis ? size.order().rank : 0) + 3) + 4,
                                sizeof(Complex));
    }
    // The other side inputs stay as they are in their files.
    std::ranges::for_each(size.fileBytes,
                          [&](const auto& file) { filling.host += file.first == "field-map" ? 0 : file.second; });

    // The trajectory is unpacked beside its stored form.
    Forecast stages{
        {"read", mostOf(opened + onHost(size.positions, sizeof(Point)), scan + onHost(size.unpackingBytes))},
        {"correct", scan + mostOf(mostOf(delayBytes(size), gatingBytes(size)),
                                  field + onHost(fieldFile) + fieldFindingBytes(size, backend))}};
    for (const auto& [name, own] : !size.recipe.method->iterates() ? griddingStages(size, residence.width, backend)
                                                                   : iterativeStages(size, residence, backend)) {
        // A solver's images are made once its first slice is measured.
        const bool isBeforeImages =
            name == "density" && size.recipe.method->iterates() && size.axes.sizeOf(AxisKind::Slice) == 1;
        stages.emplace_back(name, filling + own);
        stages.back().second.host -= isBeforeImages ? images * sizeof(Complex) : 0;
    }
    if (size.recipe.shading == Shading::Correct) {
        const std::size_t volume = volumeOf(size.matrix);
        stages.back().second = mostOf(stages.back().second,
                                      filling + onHost(volume, 3 * sizeof(Complex)) + backend.complexBytes(volume, 2));
    }
    stages.emplace_back("export", opened + onHost(images, sizeof(Complex) + size.exportBytesPerVoxel));
    // For the system's page tables, and for what is too small to list.
    std::ranges::for_each(stages, [](auto& stage) { stage.second.host *= 1.015; });
    return stages;
}

Footprint peakOf(const Forecast& forecast) {
    Footprint peak;
    std::ranges::for_each(forecast, [&](const auto& stage) { peak = mostOf(peak, stage.second); });
    return peak;
}

} // namespace volute
