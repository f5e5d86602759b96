#include "core/contrast/basis.hpp"

#include "core/base/random.hpp"

namespace volute {
namespace {

/// The mean of conj(a) · b down two columns.
Wide overlapOf(const Matrix& matrix, std::size_t a, std::size_t b) {
    Wide sum;
    for (std::size_t row = 0; row < matrix.rows; ++row) {
        sum += std::conj(matrix(row, a)) * matrix(row, b);
    }
    return sum / static_cast<double>(matrix.rows);
}

void normalise(Matrix& matrix, std::size_t column, double least) {
    const double square = overlapOf(matrix, column, column).real();
    for (std::size_t row = 0; row < matrix.rows; ++row) {
        matrix(row, column) *= square > least ? 1 / std::sqrt(square) : 0;
    }
}

/// curve(t, a, b), with a and b each in even steps from 0 to 1.
template <class Curve> Matrix family(std::span<const double> ms, std::size_t as, std::size_t bs, const Curve& curve) {
    Matrix curves{ms.size(), as * bs};
    for (std::size_t i = 0; i < curves.entries.size(); ++i) {
        const Extent place = placeIn({as, bs, ms.size()}, i);
        curves.entries[i] = curve(ms[place[2]], static_cast<double>(place[0]) / static_cast<double>(as - 1),
                                  static_cast<double>(place[1]) / static_cast<double>(bs - 1));
    }
    return normalised(std::move(curves));
}

} // namespace

Matrix orthogonalised(Matrix vectors) {
    for (std::size_t column = 0; column < vectors.columns; ++column) {
        const double before = overlapOf(vectors, column, column).real();
        // Twice, since once leaves rounding.
        for (std::size_t step = 0; step < 2 * column; ++step) {
            const Wide overlap = overlapOf(vectors, step % column, column);
            for (std::size_t row = 0; row < vectors.rows; ++row) {
                vectors(row, column) -= overlap * vectors(row, step % column);
            }
        }
        normalise(vectors, column, 1e-24 * before);
    }
    return vectors;
}

Matrix normalised(Matrix curves) {
    for (std::size_t column = 0; column < curves.columns; ++column) {
        normalise(curves, column, 0);
    }
    return curves;
}

// By subspace iteration from a few more vectors than are wanted (Halko, Martinsson and Tropp 2011).
Basis basisOf(const Matrix& curves, std::optional<std::size_t> rank, double allowedLoss, std::size_t mostRank) {
    constexpr std::size_t spare = 6;
    Matrix span{curves.rows, std::min({curves.rows, curves.columns, rank.value_or(mostRank) + spare})};
    std::ranges::generate(span.entries, [random = Random(1)]() mutable { return random.uniform() - 0.5; });
    const Matrix adjoint = adjointOf(curves);
    for (int pass = 0; pass < 3; ++pass) {
        span = orthogonalised(product(curves, product(adjoint, span)));
    }
    const Matrix seen = product(adjoint, span);
    const auto [energies, turn] = eigensystemOf(product(adjointOf(seen), seen));
    double whole = 1e-300;
    std::ranges::for_each(curves.entries,
                          [&](Wide value) { whole += std::norm(value) * static_cast<double>(curves.rows); });
    double lost = 1;
    std::size_t kept = 0;
    while (kept < std::min(span.columns, rank.value_or(mostRank)) && lost > (rank ? 1e-12 : allowedLoss)) {
        lost -= energies[kept++] / whole;
    }
    const Matrix all = product(span, turn);
    Basis basis{{curves.rows, kept}, std::max(0.0, lost)};
    const bool isReal = curves.isReal();
    for (std::size_t i = 0; i < basis.vectors.entries.size(); ++i) {
        const Wide value = all(i / kept, i % kept);
        basis.vectors.entries[i] = isReal ? value.real() : value;
    }
    return basis;
}

Matrix recoveryCurves(std::span<const double> ms) {
    const double longest = std::clamp(std::ranges::max(ms), 1000.0, 5000.0);
    const double shortest = std::min(longest / 30, std::ranges::max(ms) / 10);
    return family(ms, 40, 4, [&](double t, double a, double b) {
        return 1 - (1.5 + 4 * b) * std::exp(-t / (shortest * std::pow(longest / shortest, a)));
    });
}

Matrix decayCurves(std::span<const double> ms, double lowestHertz, double highestHertz) {
    const auto [first, last] = std::ranges::minmax(ms);
    const double span = std::max(last - first, 1e-3);
    return family(ms, 12, 64, [&, start = first](double t, double a, double b) {
        return std::polar(std::exp(-6 * a * a * (t - start) / span),
                          -2e-3 * pi * t * std::lerp(lowestHertz, highestHertz, b));
    });
}

} // namespace volute
