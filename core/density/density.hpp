#pragma once

#include "core/base/names.hpp"
#include "core/compute/watch.hpp"

// A density weight is a sample's share of k-space in Cartesian cells, so that a fully sampled object comes back
// at its own intensity whatever the trajectory.
namespace volute {

enum class DensityMethod : std::uint8_t { Auto, Pipe, Jackson, Voronoi, Analytic, None };
template <>
inline constexpr std::array enumNames<DensityMethod>{"auto", "pipe", "jackson", "voronoi", "analytic", "none"};

struct Sampling {
    /// Finite, in radians per pixel.
    Array<Point> points;
    /// Where each unbroken stretch of a readout starts in `points`, and their number last.
    std::vector<std::size_t> runStart{0};
    Extent matrix{1, 1, 1};

    [[nodiscard]] std::size_t runs() const { return runStart.size() - 1; }
    [[nodiscard]] std::span<const Point> run(std::size_t index) const {
        return std::span(points).subspan(runStart[index], runStart[index + 1] - runStart[index]);
    }
    [[nodiscard]] Point inCells(const Point& k) const {
        const auto cells = [&](std::size_t axis) { return k[axis] * static_cast<double>(matrix[axis]) / (2 * pi); };
        return {cells(0), cells(1), cells(2)};
    }
};

inline constexpr Layout densityLayout{"the density weights"};

struct Density {
    DensityMethod method;  ///< never Auto
    Buffer<float> weights; ///< finite and not negative
};

/// `Auto` takes the analytic weights if the trajectory is Cartesian, radial or spiral, else Voronoi's in 2D and for
/// stacks, else Pipe and Menon's.
Density computeDensity(Backend& backend, const Sampling& sampling, DensityMethod method, Findings& findings,
                       Observer& observer);

/// Density weights that stop growing at about one cell, where a sample overlaps no other. They bring the eigenvalues
/// of Fᴴ W F near 1 or 0, so that solvers need few steps (compare Ong, Uecker and Lustig 2020).
Array<float> preconditioningWeights(Backend& backend, std::span<const Point> points, const Extent& matrix,
                                    Observer& observer);

/// The most that each of the two holds at once.
Footprint densityBytes(const Backend& backend, std::size_t samples, const Extent& matrix, DensityMethod method);
Footprint preconditioningBytes(const Backend& backend, std::size_t samples, const Extent& matrix);

/// How weights made elsewhere compare with true density weights.
struct WeightScale {
    /// Multiplying by this gives the right intensity. Not finite if the centre of k-space has no weight.
    double factor = 1;
    /// The weighted density further out over that at the centre; 1 for true weights.
    double flatness = 1;
};
WeightScale measureWeights(const Sampling& sampling, std::span<const float> weights);

} // namespace volute
