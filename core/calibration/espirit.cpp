#include "core/base/thread_pool.hpp"
#include "core/calibration/lone_signal.hpp"
#include "core/calibration/map_estimation.hpp"
#include "core/compute/cpu/map_kernels.hpp"
#include "core/compute/linear_algebra.hpp"
#include "core/density/lattice.hpp"
#include "core/operators/separable.hpp"
#include "core/solvers/conjugate_gradients.hpp"

#include <numeric>
#include <set>
#include <utility>

namespace volute {
namespace {

struct Sizes {
    std::size_t calibration; ///< the most cells of k-space along an axis
    std::size_t kernel;
    std::size_t maps; ///< they are smooth, so they are found on this matrix and interpolated
};

Sizes sizesFor(const Extent& matrix) { return dimensionsOf(matrix) == 2 ? Sizes{24, 5, 64} : Sizes{16, 4, 32}; }

/// The box keeps away from the border of this matrix, where k-space wraps round.
Extent smallMatrix(const Extent& field) { return limitedTo(field, sizesFor(field).calibration + 8); }

constexpr std::size_t calibrationSteps = 15;
/// Patches with less than this part of the strongest one's energy are taken for noise.
constexpr double subspaceCutoff = 4e-4;
/// The eigenvalue is 1 in the object. Where it is below this, there is only air.
constexpr float airBelow = 0.8F;
/// Below this, it may fall to that within a coarse voxel.
constexpr float nearAirBelow = 0.85F;

/// ESPIRiT's maps are periodic. A margin of air lets them differ at opposite borders of an object that fills the image.
Extent widened(Extent matrix) {
    std::ranges::for_each(matrix, [](std::size_t& side) { side += 2 * (side / 10); });
    return matrix;
}

/// The largest box round the centre that a Cartesian scan fills, grown along each axis in phase.
Extent filledBox(const Sampling& sampling, const Extent& most) {
    std::set<Point> cells;
    for (const Point& k : sampling.points) {
        const Point cell = sampling.inCells(k);
        cells.insert({std::round(cell[0]), std::round(cell[1]), std::round(cell[2])});
    }
    const auto filled = [&](const Extent& box) {
        for (std::size_t cell = 0; cell < volumeOf(box); ++cell) {
            if (!cells.contains(fromCentre(cell, box))) {
                return false;
            }
        }
        return true;
    };
    Extent box{1, 1, 1};
    for (std::size_t round = 1; round < std::ranges::max(most); ++round) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            Extent grown = box;
            grown[axis] = std::min(most[axis], box[axis] + 1);
            box = filled(grown) ? grown : box;
        }
    }
    return box;
}

/// [cell][coil] of a Cartesian box: each coil's least-squares image, transformed.
Array<Complex> calibrationData(Backend& backend, const Measurement& centre, const NufftShape& shape, const Extent& box,
                               const Observer& observer) {
    Array<Point> lattice(volumeOf(box));
    for (std::size_t cell = 0; cell < lattice.size(); ++cell) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            lattice[cell][axis] = 2 * pi * fromCentre(cell, box)[axis] / static_cast<double>(shape.matrix[axis]);
        }
    }
    WeightedFourier transform(backend, centre, shape, {}, calibrationSteps, observer);
    Unknowns images;
    for (std::size_t block = 0; block < shape.blocks(); ++block) {
        transform.backProject(block,
                              images.emplace_back(backend.allocate<Complex>(volumeOf(shape.matrix) * shape.lanes)));
    }
    const auto normal = [&](const Unknowns& in, Unknowns& out) {
        for (std::size_t block = 0; block < in.size(); ++block) {
            transform.normal(in[block], out[block]);
        }
    };
    ConjugateGradients solver(backend, normal, 1e-3, std::move(images));
    solver.run(calibrationSteps, 1e-3);

    Nufft toLattice(backend, lattice, shape, observer);
    Buffer<Complex> samples = backend.allocate<Complex>(lattice.size() * shape.lanes);
    Array<Complex> data(lattice.size() * shape.coils);
    for (std::size_t first = 0; first < shape.coils; first += shape.lanes) {
        toLattice.forward(solver.solution()[first / shape.lanes], samples);
        const Array<Complex> block = backend.download(samples);
        watch(block, {"the calibration data", box, shape.lanes, first});
        for (std::size_t cell = 0; cell < lattice.size(); ++cell) {
            std::copy_n(&block[cell * shape.lanes], std::min(shape.lanes, shape.coils - first),
                        &data[cell * shape.coils + first]);
        }
    }
    return data;
}

/// [patch][cell of the kernel][coil]
Array<Complex> patchesOf(const Array<Complex>& data, const Extent& box, const Extent& kernel, std::size_t coils) {
    const Extent corners{box[0] - kernel[0] + 1, box[1] - kernel[1] + 1, box[2] - kernel[2] + 1};
    Array<Complex> patches;
    patches.reserve(volumeOf(corners) * volumeOf(kernel) * coils);
    for (std::size_t patch = 0; patch < volumeOf(corners); ++patch) {
        for (std::size_t tap = 0; tap < volumeOf(kernel); ++tap) {
            const std::size_t cell = indexIn(box, placeIn(corners, patch)) + indexIn(box, placeIn(kernel, tap));
            std::copy_n(&data[cell * coils], coils, std::back_inserter(patches));
        }
    }
    return patches;
}

/// Σ values[cell] · exp(2πi cell · position), for cells counted from the centre of a box, each with several values.
struct FourierSum {
    Extent box;
    std::vector<Complex> values;

    /// exp(2πi cell · position) for each cell along an axis, at a voxel of this matrix.
    [[nodiscard]] std::vector<Complex> phasesAt(std::size_t axis, std::size_t voxel, const Extent& matrix) const {
        const double position = fromCentre(voxel, matrix)[axis] / static_cast<double>(matrix[axis]);
        std::vector<Complex> phases(box[axis]);
        for (std::size_t cell = 0; cell < phases.size(); ++cell) {
            phases[cell] = Complex(std::polar(1.0, 2 * pi * fromCentre(cell, box[axis]) * position));
        }
        return phases;
    }

    /// Carries out the sum over the slowest axis that is left.
    [[nodiscard]] FourierSum along(const std::vector<Complex>& phases) const {
        std::vector<Complex> sums(values.size() / phases.size());
        cpu::weighRows(values, phases, sums);
        return {box, std::move(sums)};
    }

    /// Over z and y, for the row of this voxel.
    [[nodiscard]] FourierSum inRow(std::size_t voxel, const Extent& matrix) const {
        return along(phasesAt(2, voxel, matrix)).along(phasesAt(1, voxel, matrix));
    }
};

/// Projecting every patch and averaging them is a convolution in k-space, and so a coil-by-coil matrix at each voxel.
/// That matrix, held by columns, leaves the coils' sensitivities as they are.
FourierSum voxelMatrices(const Matrix& projector, const Extent& kernel, std::size_t coils) {
    const Extent lags{2 * kernel[0] - 1, 2 * kernel[1] - 1, 2 * kernel[2] - 1};
    std::vector<Complex> taps(volumeOf(lags) * coils * coils);
    const std::size_t middle = indexIn(lags, {kernel[0] - 1, kernel[1] - 1, kernel[2] - 1});
    std::vector<std::size_t> lagOf(projector.rows);
    for (std::size_t row = 0; row < lagOf.size(); ++row) {
        lagOf[row] = indexIn(lags, placeIn(kernel, row / coils));
    }
    for (std::size_t row = 0; row < projector.rows; ++row) {
        for (std::size_t column = 0; column < projector.columns; ++column) {
            const std::size_t lag = middle + lagOf[row] - lagOf[column];
            taps[(lag * coils + column % coils) * coils + row % coils] +=
                Complex(projector(row, column) / static_cast<double>(volumeOf(kernel)));
        }
    }
    return {lags, std::move(taps)};
}

/// The coils' images under a Gaussian blur, which has no ringing to flip their sign.
FourierSum blurredImages(const Array<Complex>& data, const Extent& box) {
    FourierSum images{box, {data.begin(), data.end()}};
    constexpr double steepness = 32; // e⁻⁸ at the box's border
    const std::size_t coils = data.size() / volumeOf(box);
    for (std::size_t i = 0; i < data.size(); ++i) {
        Point cell = fromCentre(i / coils, box);
        std::ranges::transform(cell, box, cell.begin(),
                               [](double along, std::size_t side) { return along / static_cast<double>(side); });
        images.values[i] *= static_cast<float>(std::exp(-steepness * dot(cell, cell)));
    }
    return images;
}

/// Turns `vector` into the leading eigenvector, and returns its eigenvalue. The power method keeps the phase of the
/// start, so from the blurred images it gives maps without the vortices that any one coil's phase has.
float powerMethod(const std::vector<Complex>& matrix, std::vector<Complex>& vector) {
    constexpr std::size_t mostSteps = 40;
    std::vector<Complex> next(vector.size());
    double value = 0;
    double change = 1;
    for (std::size_t step = 0; step < mostSteps && change > 1e-8; ++step) {
        cpu::weighRows(matrix, vector, next);
        value = std::sqrt(std::transform_reduce(next.begin(), next.end(), 0.0, std::plus{}, squaredMagnitude));
        const double inverse = value > 0 ? 1 / value : 0;
        change = 0;
        for (std::size_t coil = 0; coil < next.size(); ++coil) {
            const Complex unit(Wide(next[coil]) * inverse);
            change += squaredMagnitude(unit - std::exchange(vector[coil], unit));
        }
    }
    return static_cast<float>(value);
}

Complex overlapOf(std::span<const Complex> a, std::span<const Complex> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), Complex(), std::plus{},
                              [](Complex x, Complex y) { return plainProduct(std::conj(x), y); });
}

/// A streak or a ghost has the coil values of the place that it comes from. Those of an object are most like the
/// nearest tissue's.
bool isGhost(const LoneSignal& signal, const Extent& coarse, const Array<Complex>& vectors,
             const std::vector<bool>& isAir) {
    const std::size_t coils = signal.coils.size();
    double nearest = std::numeric_limits<double>::infinity();
    std::pair<double, double> mostAlike; // the squared overlap, and the distance
    for (std::size_t voxel = 0; voxel < isAir.size(); voxel += coarse[2] > 1 ? 37 : 3) {
        if (!isAir[voxel]) {
            const double away = distance(fromCentre(voxel, coarse), fromCentre(signal.voxel, coarse));
            nearest = std::min(nearest, away);
            mostAlike = std::max(
                mostAlike,
                {squaredMagnitude(overlapOf(signal.coils, std::span(vectors).subspan(voxel * coils, coils))), away});
        }
    }
    return coils > 3 && mostAlike.first > 0.9 * overlapOf(signal.coils, signal.coils).real() &&
           mostAlike.second > nearest + 0.2 * static_cast<double>(coarse[0]);
}

/// Gives the air round each signal that signal's coil values for its maps, in the phase that the maps have there.
void takeInSignal(std::vector<LoneSignal> signals, const Extent& coarse, Array<Complex>& vectors,
                  Array<Complex>& values) {
    const auto powerOf = [&](const LoneSignal& signal) { return overlapOf(signal.coils, signal.coils).real(); };
    std::ranges::stable_sort(signals, std::greater{}, powerOf);
    // First their own voxels, and then the neighbours that interpolation reaches.
    for (const std::size_t reach : {0, 1, 2}) {
        const Extent box{2 * reach + 1, 2 * reach + 1, coarse[2] > 1 ? 2 * reach + 1 : 1};
        for (const LoneSignal& signal : signals) {
            for (std::size_t index = 0; index < volumeOf(box); ++index) {
                Extent place = placeIn(coarse, signal.voxel);
                for (std::size_t axis = 0; axis < 3; ++axis) {
                    place[axis] =
                        (place[axis] + coarse[axis] + placeIn(box, index)[axis] - box[axis] / 2) % coarse[axis];
                }
                if (const std::size_t voxel = indexIn(coarse, place); values[voxel].real() < nearAirBelow) {
                    const auto own = std::span(vectors).subspan(voxel * signal.coils.size(), signal.coils.size());
                    const Complex factor =
                        std::polar(1 / std::sqrt(powerOf(signal)), std::arg(overlapOf(signal.coils, own)));
                    std::ranges::transform(signal.coils, own.begin(),
                                           [factor](Complex value) { return value * factor; });
                    values[voxel] = 1;
                }
            }
        }
    }
}

} // namespace

std::optional<CoilMaps> espiritMaps(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape,
                                    Observer& observer, std::size_t mostHeld) {
    const Sizes sizes = sizesFor(shape.matrix);
    const bool cartesian =
        std::ranges::all_of(frames, [&](const Measurement& frame) { return isOnLattice(frame.points, shape.matrix); });
    const Extent field = cartesian ? shape.matrix : widened(shape.matrix);
    NufftShape small = shape;
    small.matrix = smallMatrix(field);
    const Measurement centre = centreOf(backend, frames, field, small.matrix, observer);
    Extent box = limitedTo(field, sizes.calibration);
    Extent kernel{};
    bool enough = true;
    const Extent filled = cartesian ? filledBox({.points = centre.points, .matrix = small.matrix}, box) : box;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        kernel[axis] = std::min(sizes.kernel, (box[axis] + 1) / 2);
        // With lines at even spacing alone, any maps explain the data as well as the true ones.
        if (filled[axis] < std::min<std::size_t>(3, box[axis])) {
            throw noCalibrationLines();
        }
        enough = enough && filled[axis] >= 2 * kernel[axis] - 1;
    }
    if (!enough) {
        return std::nullopt;
    }
    box = filled;

    const Array<Complex> data = calibrationData(backend, centre, small, box, observer);
    const FourierSum images = blurredImages(data, box);
    const FourierSum matrices =
        voxelMatrices(dominantProjector(patchesOf(data, box, kernel, shape.coils), volumeOf(kernel) * shape.coils,
                                        subspaceCutoff, 4 * volumeOf(kernel)),
                      kernel, shape.coils);
    const Extent coarse = limitedTo(field, sizes.maps);
    Array<Complex> vectors(volumeOf(coarse) * shape.coils);
    Array<Complex> values(volumeOf(coarse));
    std::vector<std::array<std::vector<Complex>, 2>> alongX;
    while (alongX.size() < coarse[0]) {
        alongX.push_back({images.phasesAt(0, alongX.size(), coarse), matrices.phasesAt(0, alongX.size(), coarse)});
    }
    backend.hostThreads().run(coarse[1] * coarse[2], [&](std::size_t row, std::size_t /*worker*/) {
        observer.throwIfStopped();
        const std::size_t first = row * coarse[0];
        const FourierSum rowImages = images.inRow(first, coarse);
        const FourierSum rowMatrices = matrices.inRow(first, coarse);
        for (std::size_t voxel = first; voxel < first + coarse[0]; ++voxel) {
            std::vector<Complex> vector = rowImages.along(alongX[voxel - first][0]).values;
            values[voxel] = powerMethod(rowMatrices.along(alongX[voxel - first][1]).values, vector);
            std::ranges::copy(vector, &vectors[voxel * shape.coils]);
        }
    });

    // Gridding an undersampled Cartesian scan gives ghosts that are as sharp as any object.
    if (!cartesian || std::ranges::any_of(frames, [&](const Measurement& frame) {
            return 10 * frame.points.size() > 7 * volumeOf(shape.matrix);
        })) {
        std::vector<bool> isAir(values.size());
        for (std::size_t voxel = 0; voxel < values.size(); ++voxel) {
            isAir[voxel] = values[voxel].real() < nearAirBelow;
        }
        std::vector<LoneSignal> signals = findLoneSignal(backend, frames, shape, field, coarse, isAir, observer);
        std::erase_if(signals, [&](const LoneSignal& signal) { return isGhost(signal, coarse, vectors, isAir); });
        takeInSignal(std::move(signals), coarse, vectors, values);
    }

    Blocks blocks;
    for (std::size_t first = 0; first < shape.coils; first += shape.lanes) {
        blocks.push_back(backend.upload(packLanes(vectors, shape.coils, first, shape.lanes)));
    }
    CoilBlocks enlarged(backend, std::move(blocks),
                        cubicInterpolation(backend, coarse, field, shape.matrix, shape.lanes), mostHeld);
    return normaliseMaps(backend, std::move(enlarged), shape.matrix,
                         cubicInterpolation(backend, coarse, field, shape.matrix, 1).applied(backend.upload(values)),
                         airBelow);
}

Point espiritKMax(const Extent& matrix) { return centreKMax(widened(matrix), smallMatrix(widened(matrix))); }

Footprint espiritBytes(const Backend& backend, const NufftShape& shape, std::size_t samples) {
    const Sizes sizes = sizesFor(shape.matrix);
    NufftShape small = shape;
    small.matrix = smallMatrix(widened(shape.matrix));
    const PlanBytes transform = Encoding::bytesNeeded(backend, small, 1, samples, 0, calibrationSteps);
    const Footprint solving =
        transform.kept + transform.planning + backend.complexBytes(volumeOf(small.matrix), 4 * shape.coils);
    // The patches, and their projector twice.
    const double length = std::pow(sizes.kernel, dimensionsOf(shape.matrix)) * static_cast<double>(shape.coils);
    const Footprint projecting =
        onHost(length, length, 2 * sizeof(Wide)) +
        onHost(length, std::pow(sizes.calibration - sizes.kernel + 1, dimensionsOf(shape.matrix)), sizeof(Complex));
    return centreBytes(backend, samples, small, mostOf(solving, projecting));
}

} // namespace volute
