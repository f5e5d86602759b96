#include "core/pipeline/stages/section_maps.hpp"

#include <algorithm>

namespace volute {
namespace {

/// Unless they are the frames of one echo, they are copied into `picked`.
std::span<const Measurement> calibratingImages(std::span<const Measurement> all, const SolveOrder& order,
                                               const PreparedScan& prepared, std::vector<Measurement>& picked) {
    const auto hasSamples = [](const Measurement& image) { return !image.points.empty(); };
    const std::size_t frames = prepared.binning.axes.sizeOf(AxisKind::Frame);
    if (const TimeCourse& course = prepared.course; course.inverts) {
        for (std::size_t image = 0; image < all.size(); ++image) {
            const std::size_t index = order.indexOf(0, image);
            const bool isFirstEcho =
                course.axis == AxisKind::Echo || prepared.binning.axes.along(AxisKind::Echo, index) == 0;
            picked.insert(picked.end(), isFirstEcho && course.isLate(prepared.binning.axes, index) ? 1 : 0, all[image]);
        }
    } else if (order.runsOverEchoes() && order.perSolve > 1) {
        // Echoes that are solved together may be too thin to calibrate on, and the next ones differ least.
        const double wanted = 0.3 / std::max(0.01, prepared.filling.share() * static_cast<double>(frames));
        for (std::size_t image = 0; image < all.size(); ++image) {
            picked.insert(picked.end(), static_cast<double>(image % order.perSolve) < wanted ? 1 : 0, all[image]);
        }
    }
    if (std::ranges::any_of(picked, hasSamples)) {
        return picked;
    }
    const auto first = static_cast<std::size_t>(std::ranges::find_if(all, hasSamples) - all.begin());
    return all.subspan(first / frames * frames, frames);
}

} // namespace

Array<Complex> SectionMaps::sensitivities(Backend& backend) {
    requireMemory(bytesOf(volumeOf(matrix), coils + wideLanes + 1, sizeof(Complex)), "saving the coil maps");
    const Array<Complex> toImage = backend.download(maps.toImage);
    Array<Complex> rows(toImage.size() * coils);
    for (std::size_t block = 0; block < maps.blocks.count(); ++block) {
        const Array<Complex> values = backend.download(maps.blocks[block]);
        const std::size_t lanes = values.size() / toImage.size();
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (const std::size_t coil = block * lanes + i % lanes; coil < coils && toImage[i / lanes] != Complex()) {
                rows[i / lanes * coils + coil] = Complex(Wide(values[i]) / Wide(toImage[i / lanes]));
            }
        }
    }
    return rows;
}

SectionMaps suppliedMaps(const SuppliedMaps& supplied, std::size_t firstVoxel, const NufftShape& shape,
                         Backend& backend) {
    const auto rows = [&](std::span<const std::size_t> voxels, std::size_t firstCoil, std::size_t lanes, Complex* out) {
        auto inFile = mapped<Array<std::size_t>>(voxels, [&](std::size_t voxel) { return firstVoxel + voxel; });
        supplied.rows(inFile, firstCoil, lanes, out);
    };
    return {uploadMaps(backend, rows, shape), shape.matrix, std::nullopt, shape.coils};
}

SectionMaps estimateMaps(const Section& section, const SolveOrder& order, const PreparedScan& prepared,
                         const NufftShape& shape, MapsMethod choice, const CoilPlan& coils, std::size_t mostHeld,
                         Backend& backend, Observer& observer) {
    if (shape.coils == 1) {
        return {uploadMaps(backend, heldRows(Array<Complex>(volumeOf(shape.matrix), 1), 1), shape), shape.matrix};
    }
    std::vector<Measurement> picked;
    const std::span<const Measurement> series = calibratingImages(section.measurements, order, prepared, picked);
    const bool isAliased = choice == MapsMethod::Auto && foldedShare(series, shape.matrix) > 0;
    if (isAliased && (skipsLines(series, shape.matrix, 0) || skipsLines(series, shape.matrix, 1))) {
        throw noCalibrationLines();
    }
    const bool triesEspirit = choice == MapsMethod::Espirit || (choice == MapsMethod::Auto && !isAliased);
    std::optional<CoilMaps> espirit =
        triesEspirit ? espiritMaps(backend, series, shape, observer, mostHeld) : std::nullopt;
    if (!espirit && choice == MapsMethod::Espirit) {
        throw refusal("ESPIRiT needs a larger fully sampled centre of k-space than this Cartesian scan has",
                      {"Use [[maps joint]], or give the maps as an array.", {setting("maps", "joint")}});
    }
    const MapsMethod method = espirit ? MapsMethod::Espirit : MapsMethod::Joint;
    CoilMaps maps = espirit ? std::move(*espirit) : jointMaps(backend, series, shape, observer, mostHeld);
    referPhase(backend, maps, shape, coils.reference);
    return {std::move(maps), shape.matrix, method, shape.coils};
}

} // namespace volute
