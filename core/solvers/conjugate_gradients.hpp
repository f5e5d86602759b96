#pragma once

#include "core/compute/backend.hpp"

#include <functional>

namespace volute {

/// One vector, in as many buffers as its problem likes.
using Unknowns = std::vector<Buffer<Complex>>;

Unknowns zerosLike(Backend& backend, const Unknowns& model);
/// Re Σ conj(a) · b, or a ValueFault if that is not finite.
double realProduct(Backend& backend, const Unknowns& a, const Unknowns& b);
/// y = a · x + b · y
void combine(Backend& backend, double a, const Unknowns& x, double b, Unknowns& y);

/// Solves (N + shift) x = b from x = 0, for a Hermitian N that is not negative (Hestenes and Stiefel 1952).
class ConjugateGradients {
public:
    using Operator = std::function<void(const Unknowns&, Unknowns&)>;

    ConjugateGradients(Backend& backend, Operator normal, double shift, Unknowns rightSide);

    /// Starts again from x = 0, for the right side that `fill` writes. It allocates nothing.
    void restart(const std::function<void(Unknowns&)>& fill);
    /// Does nothing once the residual is zero.
    void step();
    /// Steps until the relative residual is at most `tolerance`.
    void run(std::size_t mostSteps, double tolerance);

    [[nodiscard]] Unknowns& solution() { return solution_; }
    /// b - (N + shift) x
    [[nodiscard]] const Unknowns& residual() const { return residual_; }
    /// Its length over that of b.
    [[nodiscard]] double relativeResidual() const { return first_ == 0 ? 0 : std::sqrt(squared_ / first_); }

private:
    Backend& backend_;
    Operator normal_;
    double shift_;
    Unknowns residual_;
    Unknowns solution_;
    Unknowns direction_;
    Unknowns mapped_;
    double first_;
    double squared_;
};

} // namespace volute
