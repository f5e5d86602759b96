#include "core/io/raw/side_arrays.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/raw/array_content.hpp"
#include "core/io/raw/axis_roles.hpp"
#include "core/io/raw/readout_walk.hpp"

namespace volute {
namespace {

/// Weights run along the sample axis, and among axes of equal size they follow the trajectory's order. So does a flat
/// list.
std::optional<Match> matchWeights(const StoredArray& weights, const ArrayAxes& data, bool flatInOrder = true) {
    std::vector<Match> matches = matchAxes(data, axesOf(weights));
    const auto sampleAxis =
        static_cast<std::size_t>(std::ranges::find(data, AxisRole::Sample, &ArrayAxis::role) - data.begin());
    std::erase_if(matches, [&](const Match& match) {
        return match.data.size() != data.size() ? match.data.size() < data.size() : match.strides[sampleAxis] == 0;
    });
    if (matches.size() > 1) {
        std::erase_if(matches, [&](const Match& match) { return match.inOrder != (!match.reshaped || flatInOrder); });
    }
    return matches.size() == 1 ? std::optional(matches.front()) : std::nullopt;
}

/// BART has only complex arrays, so one that was named alone may be complex.
bool fitsAsWeights(const StoredArray& array, bool namedAlone, const ArrayAxes& data) {
    return (!array.isComplex || namedAlone) && matchWeights(array, data);
}

} // namespace

void noteColumnsLeftOut(const StoredArray& table, Findings& findings) {
    if (!table.leftOut.empty()) {
        findings.note("columns-unused", text("These columns of {} are not used: {}.", table.label(), table.leftOut),
                      "The titles that count are kx, ky, kz and weights.");
    }
}

std::vector<StoredArray> weightColumns(const std::vector<StoredArray>& arrays) {
    const bool found = arrays.size() == 2 && arrays.back().format == StoredArray::Format::Text;
    return found ? std::vector{arrays.back()} : std::vector<StoredArray>();
}

std::vector<StoredArray> candidatesIn(const std::string& name) {
    std::vector<StoredArray> arrays = openArrays(ArrayName(name));
    const auto isSmall = [](const StoredArray& array) {
        return array.count() < limits::fewestValues || array.isLogical;
    };
    if (!std::ranges::all_of(arrays, isSmall)) {
        std::erase_if(arrays, isSmall);
    }
    return arrays;
}

std::optional<Pairing> pairArrays(const std::vector<StoredArray>& data, const std::vector<StoredArray>& trajectories,
                                  const std::function<ArrayAxes(const StoredArray&)>& axesOfData) {
    std::vector<Pairing> pairings;
    for (const StoredArray& samples : data) {
        for (const StoredArray& trajectory : trajectories) {
            if (samples.label() == trajectory.label()) {
                continue;
            }
            if (std::vector<Match> matches = matchTrajectory(axesOfData(samples), trajectory); !matches.empty()) {
                pairings.push_back({samples, trajectory, std::move(matches)});
            }
        }
    }
    // Of two complex arrays with one shape, either fits as the other's trajectory.
    if (pairings.size() > 1 && pairings.size() <= 6) {
        std::vector<Pairing> plausible = pairings;
        std::erase_if(plausible, [](const Pairing& pairing) {
            return pairing.trajectory.isComplex && pairing.trajectory.format != StoredArray::Format::Cfl &&
                   (!isSmoothPath(pairing.trajectory) || (pairing.data.load && isSmoothPath(pairing.data)));
        });
        pairings = plausible.empty() ? pairings : plausible;
    }
    if (pairings.size() == 1) {
        return pairings.front();
    }
    if (pairings.empty()) {
        return std::nullopt;
    }
    const auto describe = [](const Pairing& p) {
        return text("{} with [[traj]] {}", p.data.describe(), p.trajectory.describe());
    };
    throw refusal("more than one reading fits: " + join(pairings, "; or ", describe),
                  "Name the arrays as [[input FILE:NAME]].");
}

void layTrajectory(Scan& scan, const StoredArray& array, const StoredValues& values, const Match& match) {
    scan.trajectoryColumns = match.components ? match.components->size : 2;
    scan.trajectory.clear();
    scan.trajectory.reserve(scan.sampleCount());
    ReadoutWalk(match.data).forEachSample(match.strides, [&](std::size_t offset) {
        scan.trajectory.push_back(trajectoryPoint(values, match, offset));
    });
    scan.layout += "; trajectory " + array.describe();
}

bool anyFitsAsWeights(const std::vector<StoredArray>& arrays, const ArrayAxes& data) {
    return std::ranges::any_of(
        arrays, [&](const StoredArray& array) { return fitsAsWeights(array, arrays.size() == 1, data); });
}

void layWeights(Scan& scan, const std::vector<StoredArray>& arrays, const ArrayAxes& data, bool requested,
                Findings& findings, bool flatInOrder) {
    std::vector<StoredArray> fitting;
    std::ranges::copy_if(arrays, std::back_inserter(fitting), [&](const StoredArray& array) {
        return fitsAsWeights(array, requested && arrays.size() == 1, data);
    });
    if (fitting.size() != 1) {
        if (requested) {
            throw refusal(text("the weights need one real array that fits the data ({}), and there {}{}",
                               describeRoles(data), arrays.size() == 1 ? "is " : "are ", describeArrays(arrays)),
                          "Give [[density]] one weight for each sample, as FILE or FILE:NAME.");
        }
        if (fitting.size() > 1) {
            findings.note(
                "weights-unused",
                text("Several arrays could be density weights, so none is used: {}.", describeArrays(fitting)),
                "Name one with [[density FILE:NAME]].");
        }
        return;
    }
    noteColumnsLeftOut(fitting.front(), findings);
    const StoredValues values = fitting.front().load();
    Match match = matchWeights(fitting.front(), data, flatInOrder).value_or(Match{});
    if (match.data.size() > data.size()) {
        // Shaped weights beside a flat scan: they are read in their own memory order.
        match = {data, std::vector<std::size_t>(data.size())};
        std::ranges::transform(data, match.strides.begin(),
                               [](const ArrayAxis& axis) { return axis.role == AxisRole::Sample ? 1 : 0; });
        if (values.count != scan.readouts.front().samples) {
            throw refusal(text("{} does not fit the data ({})", fitting.front().describe(), describeRoles(data)),
                          "Give the weights the trajectory's shape.");
        }
    }
    scan.weights.reserve(scan.sampleCount());
    ReadoutWalk(data).forEachSample(match.strides, [&](std::size_t offset) {
        const std::complex<double> weight = values.at(offset);
        if (std::abs(weight.imag()) > 1e-6 * std::abs(weight.real())) {
            throw refusal(fitting.front().describe() + ": density weights must be real",
                          "Name the array that holds the weights.");
        }
        scan.weights.push_back(static_cast<float>(weight.real()));
    });
    scan.weightsName = fitting.front().label();
}

} // namespace volute
