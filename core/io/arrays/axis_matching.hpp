#pragma once

#include "core/io/arrays/stored_array.hpp"

// Which axis of a trajectory or of weights runs along which axis of the data, from shapes alone.
namespace volute {

/// An axis longer than 1.
struct ArrayAxis {
    std::size_t position = 0; ///< in the stored shape
    std::size_t size = 1;
    std::size_t stride = 0; ///< in values
    std::optional<AxisRole> role;
};
using ArrayAxes = std::vector<ArrayAxis>;

ArrayAxes axesOf(const StoredArray& array);

/// One way to lay a side array over the data.
struct Match {
    /// The data's axes, with a flat one unfolded if the side array has the shape.
    ArrayAxes data;
    /// For each of those, the side array's stride along it; 0 where the side array repeats.
    std::vector<std::size_t> strides;
    /// The axis that holds a trajectory's components; none if they are the real and imaginary part.
    std::optional<ArrayAxis> components;
    /// The side array's axes are neighbours in the data but for its coils, in the same order; or it is flattened in the
    /// order of memory.
    bool inOrder = false;
    bool samePositions = false; ///< and stand at the same places of both shapes
    bool reshaped = false;      ///< one of the two arrays is flat
};

std::vector<Match> matchAxes(const ArrayAxes& data, const ArrayAxes& side);
/// Every reading of the array as a trajectory that fits the data.
std::vector<Match> matchTrajectory(const ArrayAxes& data, const StoredArray& trajectory);
/// The axes of each reading of the array as a trajectory, with its components.
std::vector<std::pair<ArrayAxes, std::optional<ArrayAxis>>> trajectoryReadings(const StoredArray& trajectory);

} // namespace volute
