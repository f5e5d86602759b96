#include "core/calibration/map_estimation.hpp"

#include "core/compute/operations.hpp"
#include "core/density/density.hpp"
#include "core/density/lattice.hpp"

#include <set>
#include <utility>

namespace volute {
namespace {

Buffer<float> sumOfSquares(Backend& backend, CoilBlocks& blocks, const Extent& matrix, float start = 0) {
    Buffer<float> squares = backend.allocate<float>(volumeOf(matrix));
    backend.fill(squares, start);
    for (std::size_t block = 0; block < blocks.count(); ++block) {
        backend.addSquaredRows(blocks[block], squares);
    }
    watch(backend, squares, {"the coil maps' sum of squares", matrix});
    return squares;
}

CoilMaps withSupport(Backend& backend, CoilBlocks blocks, const Extent& matrix) {
    Buffer<float> seen = sumOfSquares(backend, blocks, matrix);
    backend.divide(seen, seen, 1);
    Buffer<Complex> support = backend.allocate<Complex>(seen.size());
    backend.squareRoot(seen, support);
    return {std::move(blocks), std::move(support)};
}

} // namespace

Error noCalibrationLines() {
    return refusal(
        "this Cartesian scan has no calibration lines at the centre of k-space, so its coil maps cannot be estimated",
        {"Give them with [[maps]], or use [[method gridding]].", {setting("method", "gridding")}});
}

bool skipsLines(std::span<const Measurement> frames, const Extent& matrix, std::size_t axis) {
    std::vector<double> lines;
    for (const Measurement& frame : frames) {
        for (const Point& k : frame.points) {
            const double cell = k[axis] * static_cast<double>(matrix[axis]) / (2 * pi);
            const auto within = [&](double cells) {
                return std::ranges::any_of(lines, [&](double line) { return std::abs(line - cell) < cells; });
            };
            if (std::abs(cell) < 5 && !within(0.05)) {
                if (within(1.9)) {
                    return false;
                }
                lines.push_back(cell);
            }
        }
    }
    return lines.size() > 1;
}

double foldedShare(std::span<const Measurement> frames, const Extent& matrix) {
    const bool flat = dimensionsOf(matrix) == 2;
    const Extent box = limitedTo(matrix, flat ? 19 : 9);
    const Sampling grid{.matrix = matrix};
    // Lines that are a cell apart cross nearly all boxes of this size.
    const double boxesPerCell = flat ? 1 / 0.78 : 1;
    const auto isInside = [&](const Point& cell) {
        const auto share = [&](std::size_t axis) {
            return std::pow(2 * cell[axis] / static_cast<double>(box[axis]), 2);
        };
        return share(0) + share(1) + share(2) < 0.9;
    };
    std::set<Point> filled;
    long radialLead = 0; // steps that point away from the centre, less those that do not
    for (const Measurement& frame : frames) {
        Point before{};
        for (const Point& k : frame.points) {
            const Point at = boxesPerCell * grid.inCells(k);
            if (const Point step = at - std::exchange(before, at); dot(at, at) < 100) {
                filled.insert({std::round(at[0]), std::round(at[1]), std::round(at[2])});
                const bool isRadial = length(cross(at, step)) < 0.2 * length(at) * length(step);
                radialLead += dot(at, at) > 25 ? 2 * static_cast<long>(isRadial) - 1 : 0;
            }
        }
    }
    std::size_t cells = 0;
    std::size_t empty = 0;
    for (std::size_t index = 0; index < volumeOf(box); ++index) {
        if (const Point cell = fromCentre(index, box); isInside(cell)) {
            ++cells;
            empty += filled.contains(cell) ? 0 : 1;
        }
    }
    const bool folds =
        20 * empty > cells && radialLead <= 0 &&
        !std::ranges::all_of(frames, [&](const Measurement& frame) { return isOnLattice(frame.points, matrix); });
    return folds ? static_cast<double>(empty) / static_cast<double>(cells) : 0;
}

CoilMaps uploadMaps(Backend& backend, const RowSource& values, const NufftShape& shape) {
    Blocks blocks;
    for (std::size_t first = 0; first < shape.coils; first += shape.lanes) {
        uploadBlock(backend, values, first, shape.lanes,
                    blocks.emplace_back(backend.allocate<Complex>(volumeOf(shape.matrix) * shape.lanes)));
    }
    return withSupport(backend, {backend, std::move(blocks)}, shape.matrix);
}

CoilMaps normaliseMaps(Backend& backend, CoilBlocks blocks, const Extent& matrix, Input gate, float level) {
    Buffer<float> factors = sumOfSquares(backend, blocks, matrix);
    inverseRoot(backend, factors, gate, level, factors);
    blocks.scale(std::move(factors));
    return withSupport(backend, std::move(blocks), matrix);
}

void referPhase(Backend& backend, CoilMaps& maps, const NufftShape& shape, std::span<const Complex> combination) {
    const std::size_t voxels = maps.toImage.size();
    Buffer<Complex> seen = backend.allocate<Complex>(voxels);
    Buffer<Complex> repeated = backend.allocate<Complex>(voxels * shape.lanes);
    const AxisMatrix repeat(backend, Array<float>(voxels, 1), voxels);
    for (std::size_t block = 0; block < maps.blocks.count(); ++block) {
        repeat.apply(backend,
                     backend.upload(packLanes(combination, combination.size(), block * shape.lanes, shape.lanes)),
                     shape.lanes, repeated);
        dotRows(backend, repeated, maps.blocks[block], seen, storeTerm(block));
    }
    Buffer<float> factors = backend.allocate<float>(voxels);
    backend.fill(factors, 0);
    backend.addSquaredRows(seen, factors);
    watch(backend, factors, {"the reference coil's power", shape.matrix});
    inverseRoot(backend, factors, maps.toImage, 0, factors);
    backend.multiplyRows(seen, factors);
    scaleRows(backend, maps.toImage, seen, maps.toImage);
}

CoilMaps softenMaps(Backend& backend, CoilBlocks blocks, const Extent& matrix, double knee) {
    const double strongest = backend.scan(sumOfSquares(backend, blocks, matrix)).largest;
    Buffer<float> factors = sumOfSquares(backend, blocks, matrix, static_cast<float>(knee * knee * strongest));
    Buffer<Complex> sensitivity = zeros(backend, factors.size());
    inverseRoot(backend, factors, sensitivity, 0, factors);
    blocks.scale(std::move(factors));
    backend.squareRoot(sumOfSquares(backend, blocks, matrix), sensitivity);
    return {std::move(blocks), std::move(sensitivity)};
}

MapBytes mapBytes(const Backend& backend, const NufftShape& shape, std::size_t mostHeld) {
    const std::size_t voxels = volumeOf(shape.matrix);
    const std::size_t blocks = divideUp(shape.coils, shape.lanes);
    Footprint kept = backend.complexBytes(voxels, std::min(blocks, mostHeld) * shape.lanes + 1);
    if (mostHeld < blocks) {
        // The factors, and a block that is still coarse along its last axis.
        const bool flat = dimensionsOf(shape.matrix) == 2;
        const std::size_t last = shape.matrix[flat ? 1 : 2];
        kept = kept + backend.footprintOf(bytesOf(voxels, sizeof(float))) +
               backend.complexBytes(voxels / last, std::min<std::size_t>(last, flat ? 64 : 36), shape.lanes);
    }
    // The most is in referPhase.
    return {kept, backend.complexBytes(voxels, shape.lanes + 3) + onHost(voxels, 4 * sizeof(float))};
}

} // namespace volute
