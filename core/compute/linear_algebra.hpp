#pragma once

#include "core/base/memory.hpp"
#include "core/base/types.hpp"

#include <optional>

// Small dense problems, on the host and on one thread. Eigen is included nowhere else.
namespace volute {

using Wide = std::complex<double>;

struct Matrix {
    std::size_t rows = 0;
    std::size_t columns = 0;
    /// [row][column]
    Array<Wide> entries = Array<Wide>(rows * columns);

    Wide& operator()(std::size_t row, std::size_t column) { return entries[row * columns + column]; }
    const Wide& operator()(std::size_t row, std::size_t column) const { return entries[row * columns + column]; }
    [[nodiscard]] bool isReal() const {
        return std::ranges::all_of(entries, [](Wide entry) { return entry.imag() == 0; });
    }
};

Matrix product(const Matrix& left, const Matrix& right);
Matrix adjointOf(const Matrix& matrix);

struct Eigensystem {
    /// The largest first.
    std::vector<double> values;
    /// In columns, each turned so that its largest entry is real and positive.
    Matrix vectors;
};
Eigensystem eigensystemOf(const Matrix& hermitian);

/// Eigenvalues below `cutoff` times the largest are taken as zero.
Matrix pseudoInverse(const Matrix& hermitian, double cutoff);

/// The lower triangular L of L Lᴴ; nothing unless the matrix is positive definite.
std::optional<Matrix> choleskyFactor(const Matrix& hermitian);

/// The orthogonal projector onto what many vectors ([vector][length]) have in common: the eigenvectors of Σ v vᴴ with
/// more than `cutoff` times its largest eigenvalue, and at most `mostRank` of them.
Matrix dominantProjector(const Array<Complex>& vectors, std::size_t length, double cutoff, std::size_t mostRank);

} // namespace volute
