#include "core/io/raw/axis_roles.hpp"

#include "core/base/error.hpp"
#include "core/base/statistics.hpp"
#include "core/base/text.hpp"
#include "core/io/arrays/cfl.hpp"
#include "core/io/raw/array_content.hpp"

#include <limits>

namespace volute {
namespace {

const char* const axesRemedy = "Name each axis of the data with [[axes]], from: sample, readout, partition, coil, "
                               "slice, echo, frame, average, complex.";

/// With a fix that states these roles, for a user who has seen that they are right.
Remedy confirming(const ArrayAxes& axes) {
    return {axesRemedy,
            {{{{"axes",
                join(axes, ",", [](const ArrayAxis& axis) { return nameOf(axis.role.value_or(AxisRole::Readout)); })}},
              "These axes are right"}}};
}

std::optional<AxisRole> bartRole(std::size_t position) {
    switch (position) {
    case bart::coil:
        return AxisRole::Coil;
    case bart::echo:
        return AxisRole::Echo;
    case bart::time:
    case bart::secondTime:
        return AxisRole::Frame;
    case bart::slice:
        return AxisRole::Slice;
    case bart::average:
        return AxisRole::Average;
    default:
        return std::nullopt;
    }
}

/// How the trajectory moves along one axis, from a spread of lines.
struct Motion {
    double step = 0;
    bool changesRadius = false;
    bool movesInPlane = false;
    bool movesInZ = false;
    bool onlyInX = true;
    /// Steps that are far longer than the usual one, in each line.
    double jumps = 0;
};

Motion motionAlong(const StoredValues& values, const Match& match, std::size_t axis) {
    constexpr std::size_t lines = 16;
    std::vector<double> steps;
    std::vector<double> radiusChanges;
    Motion motion;
    for (std::size_t line = 0; line < lines; ++line) {
        std::size_t start = 0;
        for (std::size_t other = 0; other < match.data.size(); ++other) {
            start += other == axis ? 0 : (2 * line + 1) * match.data[other].size / (2 * lines) * match.strides[other];
        }
        std::vector<double> radii;
        std::vector<double> radiiInPlane;
        bool level = true;
        for (std::size_t i = 0; i < match.data[axis].size; ++i) {
            const Point k = trajectoryPoint(values, match, start + i * match.strides[axis]);
            const Point before = trajectoryPoint(values, match, start + (i > 0 ? i - 1 : 1) * match.strides[axis]);
            if (isFinite(k) && isFinite(before)) {
                steps.push_back(distance(k, before));
                radii.push_back(length(k));
                radiiInPlane.push_back(std::hypot(k[0], k[1]));
                level = level && k[2] == before[2];
                motion.movesInPlane = motion.movesInPlane || k[0] != before[0] || k[1] != before[1];
                motion.onlyInX = motion.onlyInX && std::abs(k[1] - before[1]) <= 0.01 * std::abs(k[0] - before[0]);
                motion.movesInZ = motion.movesInZ || k[2] != before[2];
            }
        }
        // A third column that stands still would only hide the change.
        radii = level ? radiiInPlane : radii;
        radiusChanges.push_back(quantile(radii, 0.1) < 0.8 * quantile(radii, 1.0) ? 1 : 0);
    }
    motion.step = median(steps);
    motion.jumps =
        static_cast<double>(std::ranges::count_if(steps, [&](double step) { return step > 10 * motion.step; })) / lines;
    motion.changesRadius = median(radiusChanges) > 0;
    return motion;
}

/// Keeps the matches that pass, unless none does.
template <class Test> void narrow(std::vector<Match>& matches, const Test& passes) {
    if (std::ranges::any_of(matches, passes)) {
        std::erase_if(matches, [&](const Match& match) { return !passes(match); });
    }
}

bool hasRole(const ArrayAxes& axes, AxisRole role) { return std::ranges::count(axes, role, &ArrayAxis::role) > 0; }

ArrayAxes requireSampleAxis(ArrayAxes axes, const StoredArray& data) {
    if (std::ranges::count(axes, AxisRole::Sample, &ArrayAxis::role) != 1) {
        throw refusal(data.describe() + ": there must be one sample axis that is longer than 1", axesRemedy);
    }
    if (hasRole(axes, AxisRole::Parts)) {
        throw refusal(data.describe() + ": only an axis of size 2 in a real array can be called complex", axesRemedy);
    }
    return axes;
}

void assignRoles(Match& match, const StoredValues& trajectory, std::vector<std::string>& assumptions) {
    if (!hasRole(match.data, AxisRole::Sample)) {
        match.data[likelySampleAxes(trajectory, match).front()].role = AxisRole::Sample;
    }
    std::vector<std::size_t> unexplained;
    std::size_t inPlaneReadoutAxes = 0;
    bool samplesJump = false;
    for (std::size_t index = 0; index < match.data.size(); ++index) {
        ArrayAxis& axis = match.data[index];
        if (axis.role == AxisRole::Sample && match.strides[index] == 0) {
            throw refusal(text("the trajectory has no axis of {} samples", axis.size), axesRemedy);
        }
        if (!axis.role && match.strides[index] > 0) {
            axis.role = AxisRole::Readout;
            const Motion motion = motionAlong(trajectory, match, index);
            inPlaneReadoutAxes += motion.movesInPlane ? 1 : 0;
            if (!motion.movesInPlane && !motion.movesInZ) {
                assumptions.push_back(text("the axis of {} along which the trajectory repeats itself holds averages, "
                                           "and not coils, frames or echoes",
                                           axis.size));
            }
        } else if (!axis.role) {
            unexplained.push_back(index);
        } else if (axis.role == AxisRole::Sample) {
            samplesJump = motionAlong(trajectory, match, index).jumps >= 4;
        }
    }
    if (unexplained.size() > (hasRole(match.data, AxisRole::Coil) ? 0 : 1)) {
        throw refusal(text("shape cannot tell coils from slices, echoes or frames in ({})", describeRoles(match.data)),
                      axesRemedy);
    }
    if (!unexplained.empty()) {
        match.data[unexplained.front()].role = AxisRole::Coil;
    }
    // A sample axis that jumps is a list of whole readouts, as in a batch for a network.
    if (inPlaneReadoutAxes + (samplesJump ? 1 : 0) > 1) {
        assumptions.emplace_back("several axes count readouts of one image, though one may be frames or echoes");
    }
}

} // namespace

// Readouts are mostly turned copies of each other, so only the sample axis changes the radius. Where that does
// not decide, it is the axis with the smaller step: lengths say nothing. Steps that are alike, as in a Cartesian
// grid, leave several; the one with the very smallest is first.
std::vector<std::size_t> likelySampleAxes(const StoredValues& values, const Match& match) {
    std::vector<std::tuple<std::array<bool, 3>, double, std::size_t>> ranks;
    for (std::size_t axis = 0; axis < match.data.size(); ++axis) {
        if (match.strides[axis] > 0) {
            const Motion motion = motionAlong(values, match, axis);
            const bool taken = match.data[axis].role > AxisRole::Readout;
            ranks.emplace_back(std::array{taken, !motion.movesInPlane, !motion.changesRadius}, motion.step, axis);
        }
    }
    std::ranges::sort(ranks);
    std::vector<std::size_t> axes;
    for (const auto& [kind, step, axis] : ranks) {
        if (kind == std::get<0>(ranks.front()) && step <= 1.05 * std::get<1>(ranks.front())) {
            axes.push_back(axis);
        }
    }
    return axes.empty() ? std::vector<std::size_t>{0} : axes;
}

ArrayAxes statedAxes(const StoredArray& data, std::vector<AxisRole> roles) {
    ArrayAxes axes = axesOf(data);
    if (roles.empty() && !data.roles.empty()) {
        std::ranges::for_each(axes, [&](ArrayAxis& axis) { axis.role = data.roles[axis.position]; });
        return requireSampleAxis(axes, data);
    }
    // The axis of the real and imaginary parts has size 1 by now.
    if (roles.size() != data.shape.size()) {
        std::erase(roles, AxisRole::Parts);
    }
    const bool everyAxis = roles.size() != axes.size();
    if (!roles.empty() && everyAxis && roles.size() != data.shape.size()) {
        throw refusal(text("{}: [[axes]] names {} axes, and the array has {} longer than 1", data.describe(),
                           roles.size(), axes.size()),
                      axesRemedy);
    }
    for (std::size_t index = 0; index < axes.size(); ++index) {
        if (!roles.empty()) {
            axes[index].role = roles[everyAxis ? axes[index].position : index];
        } else if (data.format == StoredArray::Format::Cfl) {
            axes[index].role = bartRole(axes[index].position);
        }
    }
    return roles.empty() ? axes : requireSampleAxis(axes, data);
}

ArrayAxes axesWithoutTrajectory(const StoredArray& data, const std::vector<AxisRole>& roles, Generator generator,
                                Findings& findings) {
    using enum AxisRole;
    ArrayAxes axes = statedAxes(data, roles);
    std::vector<ArrayAxis*> open;
    std::ranges::for_each(axes, [&](ArrayAxis& axis) {
        if (!axis.role) {
            open.push_back(&axis);
        }
    });
    std::ranges::sort(open, {}, &ArrayAxis::stride);
    // BART's coils have their own dimension.
    const bool isBart = data.format == StoredArray::Format::Cfl;
    std::vector<AxisRole> fastestFirst{Sample, Readout};
    if (makesStack(generator) || (generator == Generator::Cartesian && open.size() == (isBart ? 3 : 4))) {
        fastestFirst.push_back(Partition);
    }
    if (!isBart) {
        fastestFirst.push_back(Coil);
    }
    if (open.size() > fastestFirst.size() || (open.size() < 2 && !hasRole(axes, Sample))) {
        throw refusal("without a trajectory, shape cannot tell the axes of " + data.describe(), axesRemedy);
    }
    for (std::size_t i = 0; i < open.size(); ++i) {
        open[i]->role = fastestFirst[i];
    }
    if (!open.empty() && !isBart) {
        findings.warn("axes-guessed",
                      text("With no trajectory to match, the data's axes are taken as ({}), by their order in memory.",
                           describeRoles(axes)),
                      confirming(axes));
    }
    return axes;
}

ArrayAxes axesToDescribe(const StoredArray& data, const std::vector<AxisRole>& roles) {
    using enum AxisRole;
    ArrayAxes axes = statedAxes(data, roles);
    std::ranges::sort(axes, {}, &ArrayAxis::stride);
    for (ArrayAxis& axis : axes) {
        constexpr std::array fastestFirst{Sample, Readout, Coil};
        const auto* open = std::ranges::find_if(fastestFirst, [&](AxisRole role) { return !hasRole(axes, role); });
        axis.role = axis.role.value_or(open == fastestFirst.end() ? Frame : *open);
    }
    std::ranges::sort(axes, {}, &ArrayAxis::position);
    return requireSampleAxis(axes, data);
}

Point trajectoryPoint(const StoredValues& values, const Match& match, std::size_t offset) {
    if (!match.components) {
        const std::complex<double> k = values.at(offset);
        return {k.real(), k.imag(), 0};
    }
    const auto along = [&, &components = *match.components](std::size_t axis) {
        return axis < components.size ? values.at(offset + axis * components.stride).real() : 0;
    };
    return {along(0), along(1), along(2)};
}

Match resolveAxes(std::vector<Match> matches, const StoredArray& data, const StoredValues& trajectory, bool bothBart,
                  Findings& findings) {
    const bool stated = hasRole(matches.front().data, AxisRole::Sample);
    std::vector<std::string> assumptions;
    const auto isSample = [](const Match& match, std::size_t axis) {
        return match.data[axis].role == AxisRole::Sample;
    };
    if (stated && matches.size() > 1) {
        narrow(matches, [&](const Match& match) {
            return std::ranges::any_of(likelySampleAxes(trajectory, match),
                                       [&](std::size_t axis) { return isSample(match, axis); });
        });
    }
    narrow(matches, [&](const Match& match) { return bothBart && match.samePositions; });
    const std::size_t choices = matches.size();
    if (matches.size() > 1 && data.load) {
        // Chance alone gives ±0.016.
        constexpr double clearFall = -0.15;
        const std::vector<double> falls = signalAgainstRadius(data, trajectory, matches);
        const double steepest = std::ranges::min(falls);
        std::vector<Match> plausible;
        for (std::size_t index = 0; index < matches.size(); ++index) {
            if (steepest > clearFall || falls[index] < steepest + 0.1) {
                plausible.push_back(matches[index]);
            }
        }
        matches = std::move(plausible);
    }
    const bool settled = matches.size() == 1 && choices > 1;
    // A square grid beside a file of records is alike both ways. Its samples are fastest in memory, and run along x.
    if (matches.size() > 1 && !data.load && !data.roles.empty() && !matches.front().reshaped) {
        const auto sampleAxis =
            static_cast<std::size_t>(std::ranges::find(data.roles, AxisRole::Sample) - data.roles.begin());
        narrow(matches,
               [&](const Match& match) { return match.strides.at(sampleAxis) == std::ranges::min(match.strides); });
        if (!motionAlong(trajectory, matches.front(), sampleAxis).onlyInX) {
            assumptions.emplace_back(
                "the trajectory, which has as many readouts as samples, has its samples fastest in memory");
        }
    }
    if (matches.size() > 1) {
        narrow(matches, [](const Match& match) { return match.inOrder; });
        if (matches.size() > 1) {
            throw refusal(text("the shapes leave open how the trajectory lies over the data ({})",
                               describeRoles(matches.front().data)),
                          stated ? "Save the trajectory with its axes in the data's order, and its components last."
                                 : axesRemedy);
        }
        if (!stated && !matches.front().reshaped) {
            assumptions.emplace_back("axes of equal size are in the same order in the data and the trajectory");
        }
    }
    Match match = std::move(matches.front());
    if (match.reshaped && !stated && !settled) {
        assumptions.emplace_back("the flat array is the other one flattened in its own memory order");
    }
    assignRoles(match, trajectory, assumptions);
    if (!assumptions.empty()) {
        findings.warn("axes-guessed",
                      text("The data's axes are taken as ({}), assuming that {}.", describeRoles(match.data),
                           join(assumptions, ", and that ")),
                      match.reshaped ? Remedy(axesRemedy) : confirming(match.data));
    }
    return match;
}

std::string describeRoles(const ArrayAxes& axes) {
    return join(axes, ", ",
                [](const ArrayAxis& axis) { return text("{} {}", axis.role ? nameOf(*axis.role) : "?", axis.size); });
}

} // namespace volute
