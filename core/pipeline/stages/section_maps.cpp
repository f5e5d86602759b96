#include "core/pipeline/stages/section_maps.hpp"

#include <algorithm>

namespace volute {

SectionMaps suppliedMaps(const SuppliedMaps& supplied, std::size_t firstVoxel, const NufftShape& shape,
                         Backend& backend) {
    const auto rows = [&](std::span<const std::size_t> voxels, std::size_t firstCoil, std::size_t lanes, Complex* out) {
        auto inFile = mapped<Array<std::size_t>>(voxels, [&](std::size_t voxel) { return firstVoxel + voxel; });
        supplied.rows(inFile, firstCoil, lanes, out);
    };
    return {uploadMaps(backend, rows, shape), shape.matrix};
}

SectionMaps estimateMaps(const Section& section, std::size_t frames, const NufftShape& shape, MapsMethod choice,
                         const CoilPlan& coils, std::size_t mostHeld, Backend& backend, Observer& observer) {
    if (shape.coils == 1) {
        return {uploadMaps(backend, heldRows(Array<Complex>(volumeOf(shape.matrix), 1), 1), shape), shape.matrix};
    }
    const auto first =
        std::ranges::find_if(section.measurements, [](const Measurement& image) { return !image.points.empty(); });
    const auto series = section.measurements.subspan(
        static_cast<std::size_t>(first - section.measurements.begin()) / frames * frames, frames);
    std::optional<CoilMaps> espirit =
        choice == MapsMethod::Joint ? std::nullopt : espiritMaps(backend, series, shape, observer, mostHeld);
    if (!espirit && choice == MapsMethod::Espirit) {
        throw refusal("ESPIRiT needs a larger fully sampled centre of k-space than this Cartesian scan has",
                      {"Use [[maps joint]], or give the maps as an array.", {setting("maps", "joint")}});
    }
    const MapsMethod method = espirit ? MapsMethod::Espirit : MapsMethod::Joint;
    CoilMaps maps = espirit ? std::move(*espirit) : jointMaps(backend, series, shape, observer, mostHeld);
    referPhase(backend, maps, shape, coils.reference);
    return {std::move(maps), shape.matrix, method};
}

} // namespace volute
