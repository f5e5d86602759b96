#pragma once

#include "core/compute/backend.hpp"
#include "gpu/stream.hpp"

// The kernels behind the Backend's functions of the same names. Callers check the sizes.
namespace volute::gpu {

void clear(Stream& stream, Buffer<Complex>& values);
void fill(Stream& stream, Buffer<float>& values, float value);
void select(Stream& stream, const Buffer<float>& values, const Buffer<std::uint32_t>& indices, Buffer<float>& chosen);
void multiplyRows(Stream& stream, Buffer<Complex>& block, const Buffer<float>& weights, std::size_t lanes);
void addSquaredRows(Stream& stream, const Buffer<Complex>& block, Buffer<float>& sums, std::size_t lanes);
void squareRoot(Stream& stream, const Buffer<float>& squares, Buffer<Complex>& roots);
void divide(Stream& stream, Buffer<float>& values, const Buffer<float>& divisors, float factor);
void combine(Stream& stream, Complex a, const Buffer<Complex>& x, Complex b, Buffer<Complex>& y);

/// grid[coil, cell] *= Re gains[cell]
void applyGains(Stream& stream, Buffer<Complex>& grid, const Buffer<Complex>& gains);

} // namespace volute::gpu
