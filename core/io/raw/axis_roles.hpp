#pragma once

#include "core/base/finding.hpp"
#include "core/io/arrays/axis_matching.hpp"
#include "core/trajectory/generators.hpp"

namespace volute {

/// The data's axes with the roles that `--axes` gives (for every axis, or for those longer than 1), or else those
/// that its format fixes.
ArrayAxes statedAxes(const StoredArray& data, std::vector<AxisRole> roles);

/// Those, with every other axis given a role by its order in memory, for a generator to use.
ArrayAxes axesWithoutTrajectory(const StoredArray& data, const std::vector<AxisRole>& roles, Generator generator,
                                Findings& findings);

/// The same for a scan that is only described: whatever is left over counts frames.
ArrayAxes axesToDescribe(const StoredArray& data, const std::vector<AxisRole>& roles);

/// The point at an offset made of the match's strides.
Point trajectoryPoint(const StoredValues& values, const Match& match, std::size_t offset);

/// The axes of the match along which a readout most likely runs, by how the points move. There is at least one.
std::vector<std::size_t> likelySampleAxes(const StoredValues& values, const Match& match);

/// Settles on one match and gives every axis a role. Warns where it had to assume, and refuses where it would
/// have to toss a coin. The data's values are consulted if it has any to load.
Match resolveAxes(std::vector<Match> matches, const StoredArray& data, const StoredValues& trajectory, bool bothBart,
                  Findings& findings);

/// "sample 256, readout 25, coil 12"
std::string describeRoles(const ArrayAxes& axes);

} // namespace volute
