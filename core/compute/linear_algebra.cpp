#include "core/compute/linear_algebra.hpp"

#include "core/compute/cpu/map_kernels.hpp"

// Eigen would otherwise block its sums by the caches that it finds, and the bits would follow the machine.
#define EIGEN_NO_CPUID
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include <algorithm>

namespace volute {
namespace {

using Dense = Eigen::MatrixXcd;
using ByRow = Eigen::Matrix<Wide, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Index signedSize(std::size_t size) { return static_cast<Eigen::Index>(size); }

Dense toEigen(const Matrix& matrix) {
    return Eigen::Map<const ByRow>(matrix.entries.data(), signedSize(matrix.rows), signedSize(matrix.columns));
}

Matrix fromEigen(const Dense& dense) {
    Matrix matrix{static_cast<std::size_t>(dense.rows()), static_cast<std::size_t>(dense.cols())};
    Eigen::Map<ByRow>(matrix.entries.data(), dense.rows(), dense.cols()) = dense;
    return matrix;
}

/// R with R Rᴴ the pseudo-inverse.
Dense inverseRootOf(const Matrix& hermitian, double cutoff) {
    const Eigensystem system = eigensystemOf(hermitian);
    const auto kept = std::ranges::count_if(
        system.values, [&](double value) { return value > 0 && value > cutoff * system.values[0]; });
    Dense root = toEigen(system.vectors).leftCols(kept);
    for (Eigen::Index column = 0; column < kept; ++column) {
        root.col(column) /= std::sqrt(system.values[static_cast<std::size_t>(column)]);
    }
    return root;
}

Matrix timesOwnAdjoint(const Dense& dense) {
    Dense half = Dense::Zero(dense.rows(), dense.rows());
    half.selfadjointView<Eigen::Lower>().rankUpdate(dense);
    return fromEigen(half.selfadjointView<Eigen::Lower>());
}

} // namespace

Matrix product(const Matrix& left, const Matrix& right) { return fromEigen(toEigen(left) * toEigen(right)); }

Matrix adjointOf(const Matrix& matrix) { return fromEigen(toEigen(matrix).adjoint()); }

Eigensystem eigensystemOf(const Matrix& hermitian) {
    const Eigen::SelfAdjointEigenSolver<Dense> solver(toEigen(hermitian));
    Dense vectors = solver.eigenvectors().rowwise().reverse();
    for (Eigen::Index column = 0; column < vectors.cols(); ++column) {
        Eigen::Index largest = 0;
        vectors.col(column).cwiseAbs2().maxCoeff(&largest);
        vectors.col(column) *= std::polar(1.0, -std::arg(vectors(largest, column)));
    }
    const Eigen::VectorXd values = solver.eigenvalues().reverse();
    return {{values.begin(), values.end()}, fromEigen(vectors)};
}

Matrix pseudoInverse(const Matrix& hermitian, double cutoff) {
    return timesOwnAdjoint(inverseRootOf(hermitian, cutoff));
}

std::optional<Matrix> choleskyFactor(const Matrix& hermitian) {
    const Eigen::LLT<Dense> factors(toEigen(hermitian));
    return factors.info() == Eigen::Success ? std::optional(fromEigen(factors.matrixL())) : std::nullopt;
}

// Pivoted Cholesky gives Σ v vᴴ ≈ L Lᴴ with few columns, without forming the sum. Lᴴ L is small and has the same
// eigenvalues, and the projector is L (Lᴴ L)⁺ Lᴴ.
Matrix dominantProjector(const Array<Complex>& vectors, std::size_t length, double cutoff, std::size_t mostRank) {
    const Eigen::Map<const Eigen::MatrixXcf> data(vectors.data(), signedSize(length),
                                                  signedSize(vectors.size() / length));
    Eigen::VectorXd left = data.rowwise().squaredNorm().cast<double>();
    Dense factor = Dense::Zero(data.rows(), std::min(signedSize(mostRank), data.rows()));
    const double negligible = 0.02 * cutoff * left.maxCoeff();
    Eigen::Index rank = 0;
    for (Eigen::Index pivot = 0; rank < factor.cols() && left.maxCoeff(&pivot) > negligible; ++rank) {
        const Eigen::VectorXcf pivotRow = data.row(pivot).adjoint();
        Eigen::VectorXcf column(data.rows());
        cpu::weighRows(vectors, std::span(pivotRow.data(), vectors.size() / length), std::span(column.data(), length));
        const Eigen::VectorXcd known = factor.row(pivot).head(rank).adjoint();
        const Eigen::VectorXcd explained = factor.leftCols(rank) * known;
        factor.col(rank) = (column.cast<Wide>() - explained) / std::sqrt(left(pivot));
        left -= factor.col(rank).cwiseAbs2();
        left(pivot) = 0;
    }
    if (rank == 0) {
        return {length, length};
    }
    const Dense thin = factor.leftCols(rank);
    return timesOwnAdjoint(thin * inverseRootOf(timesOwnAdjoint(thin.adjoint()), cutoff));
}

} // namespace volute
