#include "core/calibration/lone_signal.hpp"

#include "core/base/statistics.hpp"
#include "core/operators/weighted_fourier.hpp"

#include <map>

namespace volute {
namespace {

/// Signal has this many times the median power of the air. One coil's noise passes that in one voxel of 10⁶.
constexpr double overAir = 20;
/// And it has this part of the bright tissue's power, which is 1% of its magnitude.
constexpr double overBright = 1e-4;

/// For each coarse voxel of air that has such signal, its brightest voxel.
std::map<std::size_t, std::size_t> brightVoxels(const Array<float>& power, const Extent& matrix,
                                                const Point& coarsePerPixel, const Extent& coarse,
                                                const std::vector<bool>& isAir) {
    std::array<std::vector<std::size_t>, 3> coarseAlong;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        for (std::size_t index = 0; index < matrix[axis]; ++index) {
            const double place = fromCentre(index, matrix[axis]) * coarsePerPixel[axis] - fromCentre(0, coarse[axis]);
            coarseAlong[axis].push_back(
                std::min(static_cast<std::size_t>(std::max(0.0, place + 0.5)), coarse[axis] - 1));
        }
    }
    const auto coarseOf = [&](std::size_t voxel) {
        const auto [x, y, z] = placeIn(matrix, voxel);
        return indexIn(coarse, {coarseAlong[0][x], coarseAlong[1][y], coarseAlong[2][z]});
    };
    std::vector<float> air;
    std::vector<float> all;
    for (std::size_t voxel = 0; voxel < power.size(); voxel += power.size() > 100'000 ? 37 : 1) {
        all.push_back(power[voxel]);
        air.insert(air.end(), isAir[coarseOf(voxel)] ? 1 : 0, power[voxel]);
    }
    const double level = std::max(overAir * median(air), overBright * quantile(all, 0.99));
    std::map<std::size_t, std::size_t> found;
    for (std::size_t voxel = 0; voxel < power.size(); ++voxel) {
        if (power[voxel] > level && isAir[coarseOf(voxel)]) {
            std::size_t& brightest = found.try_emplace(coarseOf(voxel), voxel).first->second;
            brightest = power[voxel] > power[brightest] ? voxel : brightest;
        }
    }
    return found;
}

} // namespace

std::vector<LoneSignal> findLoneSignal(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape,
                                       const Extent& field, const Extent& coarse, const std::vector<bool>& isAir,
                                       Observer& observer) {
    if (std::ranges::count(isAir, true) == 0) {
        return {};
    }
    // The frames of a series are pooled in memory, so only as many are taken as fill k-space a few times.
    while (frames.size() > 1 && frames.front().points.empty()) {
        frames = frames.subspan(1);
    }
    const std::size_t enough = std::min<std::size_t>(4 * volumeOf(shape.matrix), stretchSamples(shape.coils) * 4);
    frames = frames.first(std::clamp<std::size_t>(enough / frames.front().points.size(), 1, frames.size()));
    const Measurement pooled =
        frames.size() > 1 ? centreOf(backend, frames, shape.matrix, shape.matrix, observer) : Measurement();
    WeightedFourier transform(backend, frames.size() > 1 ? pooled : frames.front(), shape, {}, 0, observer);
    Buffer<Complex> images = backend.allocate<Complex>(volumeOf(shape.matrix) * shape.lanes);
    Buffer<Complex> again = backend.allocate<Complex>(images.size());
    // The solvers' weights leave a halo of a few percent round the body, which one step of correction removes.
    const auto grid = [&](std::size_t block) {
        transform.backProject(block, images);
        transform.normal(images, again);
        backend.combine(-1, again, 2, images);
    };
    Buffer<float> power = backend.allocate<float>(volumeOf(shape.matrix));
    backend.fill(power, 0);
    for (std::size_t block = 0; block < shape.blocks(); ++block) {
        grid(block);
        backend.addSquaredRows(images, power);
    }
    watch(backend, power, {"the gridded coils' sum of squares", shape.matrix});
    const auto along = [&](std::size_t axis) {
        return static_cast<double>(coarse[axis]) / static_cast<double>(field[axis]);
    };
    const auto bright =
        brightVoxels(backend.download(power), shape.matrix, {along(0), along(1), along(2)}, coarse, isAir);
    auto found = mapped<std::vector<LoneSignal>>(bright, [&](const auto& entry) {
        return LoneSignal{entry.first, std::vector<Complex>(shape.blocks() * shape.lanes)};
    });
    // The last block is still there.
    for (std::size_t block = shape.blocks(); block-- > 0 && !found.empty();) {
        if (block + 1 < shape.blocks()) {
            grid(block);
        }
        for (LoneSignal& signal : found) {
            backend.download<Complex>(Input(images).subview(bright.at(signal.voxel) * shape.lanes, shape.lanes),
                                      std::span(signal.coils).subspan(block * shape.lanes, shape.lanes));
        }
    }
    std::ranges::for_each(found, [&](LoneSignal& signal) { signal.coils.resize(shape.coils); });
    return found;
}

} // namespace volute
