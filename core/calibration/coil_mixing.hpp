#pragma once

#include "core/base/finding.hpp"
#include "core/compute/backend.hpp"
#include "core/compute/linear_algebra.hpp"

// Whitening and compression. Both replace the coils by combinations of them: a matrix of [new coil][old coil].
namespace volute {

/// The mean of y yᴴ over the rows of [sample][coil].
Matrix covarianceOf(std::span<const Complex> rows, std::size_t coils);
/// The covariance after mixing: M C Mᴴ.
Matrix mixedCovariance(const Matrix& mixing, const Matrix& covariance);
/// [row][coil], mixed.
Array<Complex> mixRows(const Matrix& mixing, std::span<const Complex> rows, ThreadPool& pool);
/// Only some of the new coils, as [row][lane], with zeros past the last.
void mixRows(const Matrix& mixing, std::span<const Complex> rows, std::size_t firstCoil, std::size_t lanes,
             Complex* out, ThreadPool& pool);

/// The coils that are neither silent nor a multiple of an earlier one. Warnings name the others by `fileIndices`.
std::vector<std::size_t> independentCoils(const Matrix& covariance, const std::vector<std::size_t>& fileIndices,
                                          Findings& findings);

/// Makes noise of this covariance uncorrelated and equally strong in all coils, and keeps its total power. Nothing, and
/// a warning, if the covariance is singular or ill-conditioned.
std::optional<Matrix> whiteningMatrix(Backend& backend, const Matrix& noise, Findings& findings);

struct Compression {
    Matrix mixing;
    double keptEnergy = 1; ///< as a fraction
};
/// The principal components (Buehrer et al. 2007; Huang et al. 2008). Without a count, the fewest whole blocks of eight
/// that keep 99% of the energy.
Compression compressCoils(const Matrix& covariance, std::optional<std::size_t> count);

} // namespace volute
