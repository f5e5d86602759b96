#pragma once

#include "core/compute/backend.hpp"
#include "gpu/stream.hpp"

// The kernels behind the Backend's functions of the same names. Callers check the sizes.
namespace volute::gpu {

void clear(Stream& stream, Output values);
void fill(Stream& stream, RealOutput values, float value);
void select(Stream& stream, RealInput values, BufferView<const std::uint32_t> indices, RealOutput chosen);
void multiplyRows(Stream& stream, Output block, RealInput weights, std::size_t lanes);
void addSquaredRows(Stream& stream, Input block, RealOutput sums, std::size_t lanes);
void squareRoot(Stream& stream, RealInput squares, Output roots);
void divide(Stream& stream, RealOutput values, RealInput divisors, float factor);
void combine(Stream& stream, Complex a, Input x, Complex b, Output y);

/// grid[coil, cell] *= Re gains[cell]
void applyGains(Stream& stream, Output grid, Input gains);
/// The same for grids of [channel][lane][cell], with the gains of a matrix as [entry][cell].
void mixChannels(Stream& stream, Output grid, Input gains, std::size_t cells, std::size_t channels);

} // namespace volute::gpu
