#include "core/pipeline/session.hpp"

#include "core/pipeline/image_loops.hpp"
#include "core/pipeline/stages/gridded_images.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/pipeline/stages/section_maps.hpp"

namespace volute {

void Session::drop(Outdates first) {
    cache_.drop(first);
    if (first == Outdates::Reading) {
        results_.calibrated.reset();
        results_.prepared.reset();
    }
}

Image Session::reconstruct(const std::string& input, const Recipe& recipe, Report& report, Observer& observer) {
    const bool changed = input != input_ || !stamps_.firstChanged().empty();
    if (changed) {
        stamps_ = {};
    }
    stamps_.add(inputFiles(input, recipe));
    drop(changed ? Outdates::Reading : outdatedBy(recipe_, recipe));
    input_ = input;
    recipe_ = recipe;
    relay_.target = &observer;
    Runner runner(report, relay_, &cache_);
    runPipeline({input, recipe}, runner, results_);
    return std::move(results_.image);
}

const CalibratedScan& Session::calibrated(Observer& observer) {
    if (!results_.calibrated || !results_.backend) {
        throw refusal("there is no reconstruction to look into", "Reconstruct the scan first.");
    }
    relay_.target = &observer;
    return *results_.calibrated;
}

Image Session::keptMaps(const CalibratedScan& scan, std::size_t image) const {
    std::vector<std::shared_ptr<SectionMaps>> sections;
    const std::size_t slice = scan.prepared.binning.axes.along(AxisKind::Slice, image);
    while (auto section = cache_.find<SectionMaps>(mapsKey(slice, sections.size()))) {
        sections.push_back(std::move(section));
    }
    if (sections.empty()) {
        throw !recipe_.method->iterates()
            ? refusal("gridding uses no coil maps", "Choose an iterative method.")
            : refusal("there was no room to keep this slice's coil maps", "Select fewer slices, or allow more memory.");
    }
    Extent matrix = sections.front()->matrix;
    const std::size_t voxels = volumeOf(matrix);
    matrix[2] *= sections.size();
    Image result = blankCoilImages(scan.prepared, image, matrix, scan.coils.solvedCoils());
    result.quantity = "sensitivity";
    for (std::size_t z = 0; z < sections.size(); ++z) {
        CoilBlocks& blocks = sections[z]->maps.blocks;
        for (std::size_t block = 0; block < blocks.count(); ++block) {
            const std::size_t lanes = blocks[block].size() / voxels;
            unpackCoils(results_.backend->download(blocks[block]), lanes, block * lanes, 1, z * voxels, result);
        }
    }
    return result;
}

Image Session::derive(Derived kind, std::size_t image, Observer& observer) {
    const CalibratedScan& scan = calibrated(observer);
    return kind == Derived::CoilMaps
               ? keptMaps(scan, image)
               : griddedCoils(scan, recipe_, *results_.backend, image, kind == Derived::PointSpread, observer);
}

Array<float> Session::weightsAt(std::span<const std::size_t> positions, Observer& observer) {
    const PreparedScan& prepared = calibrated(observer).prepared;
    return densityWeightsAt(prepared, recipe_, *results_.backend, positions, observer);
}

} // namespace volute
