#pragma once

#include "core/base/types.hpp"
#include "core/compute/value_scan.hpp"

#include <span>
#include <string>

// Arithmetic on runs of values, on one thread.
namespace volute::cpu {

/// The best that the processor has, on which all kernels run.
std::string instructionSet();
std::size_t vectorFloats();

/// sums[i] += terms[i]
void addValues(Complex* sums, const Complex* terms, std::size_t count);
/// y[i] = a · x[i] + b · y[i]; with b = 0, y is not read
void combineValues(float a, const Complex* x, float b, Complex* y, std::size_t count);
/// rows[i][lane] *= factors[i]
void multiplyValues(Complex* rows, std::size_t lanes, std::span<const float> factors);
/// Σ conj(a[i]) · b[i]
std::complex<double> sumOfProducts(const Complex* a, const Complex* b, std::size_t count);

/// Of values that stand at `firstIndex` in a longer array.
ValueScan scanValues(std::span<const Complex> values, std::size_t firstIndex);
ValueScan scanValues(std::span<const float> values, std::size_t firstIndex);

inline constexpr std::size_t groupValues = 8;
/// The largest size of a part in each group of values, the last perhaps short. Not finite if any of them is not.
void groupSizes(std::span<const Complex> values, float* sizes);

} // namespace volute::cpu
