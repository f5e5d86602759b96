#pragma once

#include "core/data/scan.hpp"
#include "core/io/arrays/axis_matching.hpp"

// Trajectories and weights that are arrays of their own, and how they are laid over a scan's readouts.
namespace volute {

inline constexpr const char* trajectoryRemedy =
    "Give the trajectory of this scan with [[traj FILE]] or FILE:NAME: real with an axis of 2 or 3 components, or "
    "complex as kx + i·ky. Or name a generator, such as [[traj radial]].";

/// The arrays that a name stands for, without the small ones that are parameters.
std::vector<StoredArray> candidatesIn(const std::string& name);

void noteColumnsLeftOut(const StoredArray& table, Findings& findings);
/// Of a trajectory's candidates, the column of weights that a table has beside kx, ky and kz; or none.
std::vector<StoredArray> weightColumns(const std::vector<StoredArray>& arrays);

struct Pairing {
    StoredArray data;
    StoredArray trajectory;
    std::vector<Match> matches;
};

/// The way to pick data and a trajectory whose shapes fit, if there is one. Refuses if there are several.
std::optional<Pairing> pairArrays(const std::vector<StoredArray>& data, const std::vector<StoredArray>& trajectories,
                                  const std::function<ArrayAxes(const StoredArray&)>& axesOfData);

void layTrajectory(Scan& scan, const StoredArray& array, const StoredValues& values, const Match& match);

bool anyFitsAsWeights(const std::vector<StoredArray>& arrays, const ArrayAxes& data);
/// Lays the one array that fits over the readouts. Unless `requested`, none need fit. A flat list runs in the
/// data's order of memory, or with `flatInOrder` false against it.
void layWeights(Scan& scan, const std::vector<StoredArray>& arrays, const ArrayAxes& data, bool requested,
                Findings& findings, bool flatInOrder = true);

} // namespace volute
