#pragma once

#include "core/density/density.hpp"

namespace volute {

/// The area of each 2D sample's Voronoi cell (Rasche et al. 1999). Samples that coincide share a cell, and a cell
/// that is open or borders a void takes the area of its neighbours. Nothing if no cell is closed.
std::optional<Array<float>> voronoiWeights(const Sampling& sampling);

} // namespace volute
