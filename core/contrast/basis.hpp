#pragma once

#include "core/compute/linear_algebra.hpp"

#include <span>

// Curves are the columns of a matrix, with a row for each time point. So are a basis's vectors, which are orthogonal
// and have a mean square of 1.
namespace volute {

struct Basis {
    Matrix vectors;
    /// The part of the curves' energy that it cannot hold.
    double lost = 0;
};

/// The leading singular vectors: so many, or else as few as lose no more than `allowedLoss`, up to `mostRank`.
Basis basisOf(const Matrix& curves, std::optional<std::size_t> rank, double allowedLoss, std::size_t mostRank);

/// The same span, vector by vector (Gram and Schmidt). One that adds nothing to those before it is left zero.
Matrix orthogonalised(Matrix vectors);

/// Each with a mean square of 1, unless it is zero.
Matrix normalised(Matrix curves);

/// 1 - b · exp(-t / T1*), over the times of relaxation and the depths that such a train can show.
Matrix recoveryCurves(std::span<const double> ms);

/// exp(-t / T2* - 2πi f t), for frequencies in this range.
Matrix decayCurves(std::span<const double> ms, double lowestHertz, double highestHertz);

} // namespace volute
