#include "core/pipeline/section_maps.hpp"

#include "core/calibration/map_estimation.hpp"

namespace volute {

StageCache::Maps sectionMaps(Job& job, Backend& backend, const Section& section, const NufftShape& shape,
                             const SuppliedMaps& supplied, Observer& observer) {
    if (supplied.rows) {
        const std::size_t first = section.slice * volumeOf(solvedMatrix(job.prepared, job.recipe)) +
                                  section.z.value_or(0) * volumeOf(shape.matrix);
        const auto rows = [&](std::span<const std::size_t> voxels, std::size_t firstCoil, std::size_t lanes,
                              Complex* out) {
            Array<std::size_t> inFile(voxels.size());
            std::ranges::transform(voxels, inFile.begin(), [first](std::size_t voxel) { return first + voxel; });
            supplied.rows(inFile, firstCoil, lanes, out);
        };
        return {uploadMaps(backend, rows, shape)};
    }
    if (shape.coils == 1) {
        return {uploadMaps(backend, heldRows(Array<Complex>(volumeOf(shape.matrix), 1), 1), shape)};
    }
    const std::size_t held = job.memory.residence().mapBlocks;
    const std::size_t frameCount = job.prepared.groups.frames;
    // All echoes take the first one's maps, so that differences in phase between them are kept.
    const auto first =
        std::ranges::find_if(section.measurements, [](const Measurement& own) { return !own.points.empty(); });
    const auto frames = section.measurements.subspan(
        static_cast<std::size_t>(first - section.measurements.begin()) / frameCount * frameCount, frameCount);
    std::optional<CoilMaps> estimated =
        job.recipe.maps == MapsMethod::Joint ? std::nullopt : espiritMaps(backend, frames, shape, observer, held);
    if (!estimated && job.recipe.maps == MapsMethod::Espirit) {
        throw refusal("ESPIRiT needs a larger fully sampled centre of k-space than this Cartesian scan has",
                      {"Use [[maps joint]], or give the maps as an array.", {setting("maps", "joint")}});
    }
    const MapsMethod method = estimated ? MapsMethod::Espirit : MapsMethod::Joint;
    CoilMaps maps = estimated ? std::move(*estimated) : jointMaps(backend, frames, shape, observer, held);
    referPhase(backend, maps, shape, job.coils.reference);
    return {std::move(maps), method};
}

} // namespace volute
