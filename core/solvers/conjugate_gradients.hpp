#pragma once

#include "core/compute/readings.hpp"

#include <functional>

namespace volute {

/// One vector, in as many buffers as its problem likes.
using Unknowns = std::vector<Buffer<Complex>>;

Unknowns zerosLike(Backend& backend, const Unknowns& model);
/// y = a · x + b · y
void combine(Backend& backend, double a, const Unknowns& x, double b, Unknowns& y);

/// Solves (N + shift) x = b from x = 0, for a Hermitian N that is not negative (Hestenes and Stiefel 1952).
class ConjugateGradients {
public:
    using Operator = std::function<void(const Unknowns&, Unknowns&)>;

    /// What `normal` asks of `shared` is fetched with the solver's own sums.
    ConjugateGradients(Backend& backend, Operator normal, double shift, Unknowns rightSide, Readings* shared = nullptr);

    /// Starts again from x = 0, for the right side that `fill` writes. It allocates nothing.
    void restart(const std::function<void(Unknowns&)>& fill);
    /// With two waits, and nothing to do once the residual is zero. `alsoRead` may ask for readings of the new solution
    /// and residual, which are then fetched with the last.
    void step(const std::function<void()>& alsoRead = {});
    /// Steps until the relative residual is at most `tolerance`.
    void run(std::size_t mostSteps, double tolerance);

    [[nodiscard]] Unknowns& solution() { return solution_; }
    /// b - (N + shift) x
    [[nodiscard]] const Unknowns& residual() const { return residual_; }
    /// Its length over that of b.
    [[nodiscard]] double relativeResidual() const { return first_ == 0 ? 0 : std::sqrt(squared_ / first_); }

private:
    /// Re Σ conj(a) · b, or a ValueFault if that is not finite.
    double product(const Unknowns& a, const Unknowns& b, const std::function<void()>& alsoRead = {});

    Backend& backend_;
    std::optional<Readings> own_;
    Readings& readings_;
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
