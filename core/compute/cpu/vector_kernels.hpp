#pragma once

#include "core/base/types.hpp"

// Arithmetic on runs of values, on one thread.
namespace volute::cpu {

/// sums[i] += terms[i]
void addValues(Complex* sums, const Complex* terms, std::size_t count);
/// y[i] = a · x[i] + b · y[i]; with b = 0, y is not read
void combineValues(float a, const Complex* x, float b, Complex* y, std::size_t count);
/// Σ conj(a[i]) · b[i]
std::complex<double> sumOfProducts(const Complex* a, const Complex* b, std::size_t count);

} // namespace volute::cpu
