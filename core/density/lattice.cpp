#include "core/density/lattice.hpp"

#include "core/base/text.hpp"

namespace volute {
namespace {

/// +π and -π are the same cell.
std::size_t cellIndex(const Sampling& sampling, const Point& k) {
    const Point cells = sampling.inCells(k);
    std::size_t index = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto size = static_cast<std::int64_t>(sampling.matrix[axis]);
        index =
            index * sampling.matrix[axis] + static_cast<std::size_t>((std::llround(cells[axis]) % size + size) % size);
    }
    return index;
}

/// The cells of the smallest box round the samples. What partial Fourier leaves out is outside it.
double boxCells(const Sampling& sampling) {
    double cells = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto [low, high] = std::ranges::minmax(sampling.points, {}, [axis](const Point& k) { return k[axis]; });
        cells *= std::round(sampling.inCells(high)[axis] - sampling.inCells(low)[axis]) + 1;
    }
    return cells;
}

} // namespace

bool isOnLattice(std::span<const Point> points, const Extent& matrix) {
    const Sampling lattice{.matrix = matrix};
    return std::ranges::all_of(points, [&](const Point& k) {
        return std::ranges::all_of(lattice.inCells(k),
                                   [](double cells) { return std::abs(cells - std::round(cells)) < 2e-3; });
    });
}

Array<float> latticeWeights(const Sampling& sampling, Findings& findings) {
    requireMemory(static_cast<double>(volumeOf(sampling.matrix)) * sizeof(float), "density compensation",
                  "Use a smaller [[encoded-matrix]].");
    Array<float> members(volumeOf(sampling.matrix));
    double occupied = 0;
    for (const Point& k : sampling.points) {
        occupied += members[cellIndex(sampling, k)]++ == 0 ? 1 : 0;
    }
    // Elliptical scanning leaves π/4 of the box, and aliases nothing.
    if (const double share = occupied / boxCells(sampling); share < 0.75) {
        findings.warn("undersampled",
                      text("The Cartesian scan measures {}% of the k-space that it spans, so gridding leaves ghosts.",
                           std::round(100 * share)),
                      {"They are copies of the object, and not anatomy. With several coils, use [[method sense]].",
                       {setting("method", "sense")}});
    }
    return mapped<Array<float>>(sampling.points, [&](const Point& k) { return 1 / members[cellIndex(sampling, k)]; });
}

} // namespace volute
