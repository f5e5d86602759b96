#include "core/trajectory/units.hpp"

#include "core/base/statistics.hpp"
#include "core/base/text.hpp"

#include <map>

namespace volute {
namespace {

// Values of k-max, as fractions of the Nyquist limit. Delays and eddy currents carry real scans a few per cent past it.
constexpr double clearFrom = 0.8;
constexpr double clearTo = 1.05;
// Outside these, the unit is no explanation at all.
constexpr double possibleFrom = 0.2;
constexpr double possibleTo = 1.6;

/// A trajectory that is scaled to ±1 ends right there. One that merely comes near is in some other unit.
bool endsAtOne(double kMax) { return kMax >= 0.9 && kMax <= 1.02; }

/// |k[axis] · scale[axis]| on the axis where it is largest.
double reachOf(const Point& k, const Point& scale) {
    return std::max({std::abs(k[0] * scale[0]), std::abs(k[1] * scale[1]), std::abs(k[2] * scale[2])});
}

/// The 99.9th percentile of the finite points' reach from the centre, or the 98th if a whole wild readout has lifted
/// that.
double robustKMax(std::span<const Point> points, const Point& scale, const Point& centre = {}) {
    Array<double> values;
    forEachOfSpread(points.size(), [&](std::size_t index) {
        if (isFinite(points[index])) {
            values.push_back(reachOf(points[index] - centre, scale));
        }
    });
    const double bulk = quantile(values, 0.98);
    const double edge = quantile(values, 0.999);
    return edge > 1.5 * bulk && bulk > 0 ? bulk : edge;
}

Point midpoint(std::span<const Point> points) {
    Point centre{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        Array<double> values;
        for (const Point& k : points) {
            if (isFinite(k)) {
                values.push_back(k[axis]);
            }
        }
        centre[axis] = (quantile(values, 0.001) + quantile(values, 0.999)) / 2;
    }
    return centre;
}

struct Candidate {
    Units units;
    Point toRadians;
    double kMax; ///< over the Nyquist limit

    [[nodiscard]] bool clear() const { return kMax >= clearFrom && kMax <= clearTo; }
    /// Stopping short of Nyquist is common (a zero-filled matrix); passing it is not, and counts double.
    [[nodiscard]] double misfit() const { return kMax > clearTo ? 2 * std::log(kMax) : std::max(0.0, -std::log(kMax)); }
};

/// Offers the units in their order, but none that would put much of the trajectory out of range.
Remedy withUnitChoices(const std::vector<Candidate>& all,
                       const char* advice = "Check the object's size in the image. Set [[traj-units]], and "
                                            "[[encoded-matrix]] and [[fov]] if the file lacks them.") {
    Remedy remedy(advice);
    for (const Candidate& candidate : all) {
        if (candidate.kMax <= possibleTo) {
            remedy.fixes.push_back(setting("traj-units", nameOf(candidate.units)));
        }
    }
    return remedy;
}

std::vector<Candidate> candidates(std::span<const Point> points, const Extent& matrix,
                                  const std::optional<Point>& fovMm, const Point& centre = {}) {
    // Units that weigh the axes alike reach in proportion to each other.
    std::map<Point, double> kMaxByShape;
    std::vector<Candidate> found;
    for (const Units units : {Units::Radians, Units::CyclesPerPixel, Units::CyclesPerFov, Units::CyclesPerMetre,
                              Units::RadiansPerMetre, Units::Nyquist}) {
        if (const auto scale = radiansPerUnit(units, matrix, fovMm)) {
            const Point shape{1, (*scale)[1] / (*scale)[0], (*scale)[2] / (*scale)[0]};
            if (!kMaxByShape.contains(shape)) {
                kMaxByShape[shape] = robustKMax(points, shape, centre);
            }
            if (const double kMax = kMaxByShape[shape] * (*scale)[0] / pi; units != Units::Nyquist || endsAtOne(kMax)) {
                found.push_back({units, *scale, kMax});
            }
        }
    }
    std::ranges::stable_sort(found, {}, &Candidate::misfit);
    return found;
}

std::string describeKMax(const std::vector<Candidate>& all, const Extent& matrix, bool hasFov) {
    const auto asUnit = [](const Candidate& c) { return text("{} as {}", c.kMax, nameOf(c.units)); };
    return text("against the Nyquist limit of {} it reaches {}{}", describe(matrix), join(all, ", ", asUnit),
                hasFov ? "" : "; units per metre need a field of view");
}

UnitDecision judgeAgainstMatrix(std::span<const Point> points, const Extent& matrix, const std::optional<Point>& fovMm,
                                Findings& findings) {
    const std::vector<Candidate> all = candidates(points, matrix, fovMm);
    const Candidate& best = all.front();
    UnitDecision decision{best.units, best.toRadians, matrix, describeKMax(all, matrix, fovMm.has_value())};
    const bool rivalled = all[1].clear() && std::abs(all[1].kMax / best.kMax - 1) > 1e-6;
    if (best.clear() && !rivalled) {
        findings.note("units", text("The trajectory is in {}: {}.", nameOf(best.units), decision.evidence));
        return decision;
    }
    const Point centre = midpoint(points);
    const Candidate shifted = candidates(points, matrix, fovMm, centre).front();
    if (!best.clear() && shifted.clear() &&
        std::abs(centre[0] * shifted.toRadians[0]) + std::abs(centre[1] * shifted.toRadians[1]) > pi / 8) {
        decision = {shifted.units, shifted.toRadians, matrix,
                    text("its width fits {} in that unit, but its middle is at ({}, {}) and not at 0", describe(matrix),
                         centre[0], centre[1])};
    } else if (best.kMax < possibleFrom || best.kMax > possibleTo) {
        const double scale = pi / tameKMax(points, {1, 1, 1});
        findings.warn("units-guessed",
                      text("No known unit fits the trajectory, so it was stretched by {} to fill the range. THE SCALE "
                           "IS A GUESS, and the object's size may be wrong: {}.",
                           scale, decision.evidence),
                      withUnitChoices(all));
        return {Units::Auto, {scale, scale, scale}, matrix, decision.evidence};
    }
    findings.warn("units-guessed",
                  text("The trajectory is taken to be in {}, which is not certain: {}.", nameOf(decision.units),
                       decision.evidence),
                  withUnitChoices(all));
    return decision;
}

/// As BART and SigPy write it: a readout steps by a cell or a whole part of one, or else by less and ends on a cell.
bool stepsInCells(std::span<const Point> points, std::span<const std::size_t> runStart) {
    std::vector<double> steps;
    for (std::size_t i = runStart[0] + 1; i < runStart[1]; ++i) {
        steps.insert(steps.end(), isFinite(points[i] - points[i - 1]) ? 1 : 0, distance(points[i], points[i - 1]));
    }
    const double step = median(steps);
    double radius = 0;
    std::ranges::for_each(
        points, [&](const Point& k) { radius = isFinite(k) ? std::max(radius, k[0] * k[0] + k[1] * k[1]) : radius; });
    radius = std::sqrt(radius);
    const bool divides = step > 0.2 && std::abs(1 / step - std::round(1 / step)) < 0.01;
    const bool endsOnCell =
        std::abs(radius - std::round(radius)) < 0.03 || std::abs(std::remainder(radius + 0.1, 8)) < 0.11;
    return step > 0 && step < 1.01 && (divides || endsOnCell);
}

/// Components in different units reach very different parts of the Nyquist limit.
void checkAxesAlike(std::span<const Point> points, const UnitDecision& decision, Findings& findings) {
    const auto reachAlong = [&](const Point& axes) { return robustKMax(points, decision.toRadians * axes) / pi; };
    const double inPlane = reachAlong({1, 1, 0});
    const double across = reachAlong({0, 0, 1});
    const bool zIsShort = across < inPlane;
    const double shorter = std::min(inPlane, across);
    if (shorter == 0 || shorter > 0.2 * std::max(inPlane, across)) {
        return;
    }
    Remedy remedy("Bring them to one unit with [[traj-scale]].");
    for (const double perCycle : {1.0, 2 * pi, 2.0}) {
        const auto inCells = [&](std::size_t axis) {
            return static_cast<double>(decision.encodedMatrix[axis]) / perCycle;
        };
        const Point scale = zIsShort ? Point{1, 1, inCells(2)} : Point{inCells(0), inCells(1), 1};
        const Point inRadians = zIsShort ? Point{1, 1, perCycle} : Point{perCycle, perCycle, 1};
        for (const Point& factors : {scale, inRadians}) {
            const double reach = reachAlong(factors * (zIsShort ? Point{0, 0, 1} : Point{1, 1, 0}));
            if (reach > 0.74 && reach < clearTo && remedy.fixes.empty()) {
                const std::string value = join(factors, ":", exact);
                remedy = {text("Use [[traj-scale {}]].", value), {setting("traj-scale", value)}};
            }
        }
    }
    // A matrix that is merely finer than the scan along z explains a small ratio too.
    if (!remedy.fixes.empty() || shorter < 0.05) {
        findings.warn("units-doubtful",
                      text("kx and ky reach {} of the Nyquist limit and kz {}, so they seem to be in different units.",
                           inPlane, across),
                      remedy);
    }
}

/// With no matrix, only the units that do not depend on one can be recognised.
Units judgeAlone(double kMax, bool looksLikeCells, Findings& findings, std::string& evidence) {
    if (endsAtOne(kMax)) {
        evidence = text("it reaches {}, and that unit ends at 1", kMax);
        findings.note("units", text("The trajectory is in {}: {}.", nameOf(Units::Nyquist), evidence));
        return Units::Nyquist;
    }
    const Candidate perPixel{Units::CyclesPerPixel, {}, kMax / 0.5};
    const Candidate radians{Units::Radians, {}, kMax / pi};
    const Candidate perFov{Units::CyclesPerFov, {}, 1}; // its matrix is inferred to fit
    const std::vector all{perPixel, radians, perFov};
    const Candidate& candidate = perPixel.kMax <= possibleTo ? perPixel : radians;
    const Units units = candidate.units;
    if (candidate.kMax > possibleTo && looksLikeCells) {
        evidence = text("it reaches {} in steps that suit that unit, as BART and SigPy write it", kMax);
        findings.note("units", text("The trajectory is in {}: {}.", nameOf(Units::CyclesPerFov), evidence));
        return Units::CyclesPerFov;
    }
    if (candidate.kMax > possibleTo) {
        evidence =
            text("it reaches {}, too far for radians or cycles-per-pixel, and no matrix is stated to check it against",
                 kMax);
        findings.warn(
            "units-guessed", text("The trajectory is taken to be in cycles-per-fov: {}.", evidence),
            withUnitChoices(all, "Give [[matrix]], and [[fov]] if the unit is per metre; or set [[traj-units]]."));
        return Units::CyclesPerFov;
    }
    evidence = text("it reaches {}, and that unit ends at {}", kMax, units == Units::Radians ? pi : 0.5);
    if (candidate.clear()) {
        findings.note("units", text("The trajectory is in {}: {}.", nameOf(units), evidence));
    } else {
        findings.warn("units-guessed",
                      text("The trajectory is taken to be in {}, which is not certain: {}.", nameOf(units), evidence),
                      withUnitChoices(all));
    }
    return units;
}

} // namespace

std::optional<Point> radiansPerUnit(Units units, const Extent& matrix, const std::optional<Point>& fovMm) {
    const bool perMetre = units == Units::CyclesPerMetre || units == Units::RadiansPerMetre;
    const Point fov = fovMm.value_or(Point{});
    Point scale{};
    for (std::size_t axis = 0; axis < dimensionsOf(matrix); ++axis) {
        if (perMetre && fov[axis] <= 0) {
            return std::nullopt;
        }
        const auto size = static_cast<double>(matrix[axis]);
        scale[axis] = units == Units::Radians || units == Units::RadiansPerMetre ? 1 : 2 * pi;
        if (perMetre) {
            scale[axis] *= fov[axis] / 1000 / size;
        } else if (units == Units::CyclesPerFov) {
            scale[axis] /= size;
        } else if (units == Units::Nyquist) {
            scale[axis] /= 2;
        }
    }
    return scale;
}

double tameKMax(std::span<const Point> points, const Point& scale) {
    const double wild = 1.5 * robustKMax(points, scale);
    double kMax = 0;
    for (const Point& k : points) {
        const double reach = reachOf(k, scale);
        kMax = isFinite(k) && reach <= wild ? std::max(kMax, reach) : kMax;
    }
    return kMax;
}

UnitDecision decideUnits(std::span<const Point> points, std::span<const std::size_t> runStart, std::size_t dimensions,
                         const StatedSpace& encoded, Units requested, Findings& findings) {
    std::size_t offCentre = 0;
    const auto showsExtent = [&](const Point& k) {
        return isFinite(k) && k != Point{} && 500 * ++offCentre > points.size();
    };
    if (std::ranges::none_of(points, showsExtent)) {
        throw refusal("the trajectory is zero or not finite throughout", "Give the real trajectory with [[traj]].");
    }
    if (requested == Units::Auto && encoded.matrix) {
        UnitDecision judged = judgeAgainstMatrix(points, *encoded.matrix, encoded.fovMm, findings);
        if (dimensions == 3) {
            checkAxesAlike(points, judged, findings);
        }
        return judged;
    }
    UnitDecision decision{requested, {}, {}, text("set by [[traj-units]]")};
    if (requested == Units::Auto) {
        decision.units =
            judgeAlone(robustKMax(points, {1, 1, 1}), stepsInCells(points, runStart), findings, decision.evidence);
    }
    const Error noFov = refusal(text("a trajectory in {} needs the field of view on each axis", nameOf(decision.units)),
                                "Give it in millimetres with [[fov]].");
    decision.encodedMatrix = encoded.matrix.value_or(Extent{2, 2, dimensions - 1});
    if (!radiansPerUnit(decision.units, decision.encodedMatrix, encoded.fovMm)) {
        throw Error(noFov);
    }
    if (!encoded.matrix) {
        decision.encodedMatrix = inferMatrix(points, runStart, dimensions, decision.units, encoded.fovMm, findings);
    }
    decision.toRadians = radiansPerUnit(decision.units, decision.encodedMatrix, encoded.fovMm).value_or(Point{});
    if (dimensions == 3 && encoded.matrix) {
        checkAxesAlike(points, decision, findings);
    }
    if (requested == Units::Auto && decision.units == Units::CyclesPerFov && dimensions == 3 &&
        tameKMax(points, {1, 1, 0}) < 3.3) {
        findings.warn("units-doubtful", "kx and ky reach under 4 cells, so they seem to be in another unit than kz.",
                      "Give [[matrix]], or bring them to one unit with [[traj-scale]].");
    }
    if (requested != Units::Auto) {
        const double kMax = robustKMax(points, decision.toRadians) / pi;
        decision.evidence += text("; it reaches {} of the Nyquist limit of {}", kMax, describe(decision.encodedMatrix));
        if (kMax < possibleFrom) {
            findings.warn(
                "units-doubtful",
                text("In {} the trajectory fills little of k-space, so the image will be magnified or blurred: {}.",
                     nameOf(requested), decision.evidence),
                {"Check [[traj-units]], or leave it out.", {setting("traj-units", "auto")}});
        } else {
            findings.note("units", text("The trajectory is in {}: {}.", nameOf(requested), decision.evidence));
        }
    }
    return decision;
}

} // namespace volute
