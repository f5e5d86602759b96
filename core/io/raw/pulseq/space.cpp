#include "core/io/raw/pulseq/space.hpp"

#include "core/data/limits.hpp"
#include "core/data/trajectory.hpp"
#include "core/trajectory/units.hpp"

namespace volute::pulseq {
namespace {

/// Amplitudes have six digits, and delays lie on a raster.
constexpr double slackCells = 0.06;

/// How a trajectory lies along each axis.
struct Spread {
    Point least;
    Point most;
    double radiusInPlane = 0;
    double radius = 0;
    /// The share of the steps that run along that axis alone.
    Point straight;
    /// Of evenly spaced lines, or of even samples along them; else 0.
    Point step;

    [[nodiscard]] double reach(std::size_t axis) const { return std::max(-least[axis], most[axis]); }
};

/// The step of which all gaps between the values are multiples; 0 if there is none.
double commonStep(std::vector<double> values, double negligible) {
    std::ranges::sort(values);
    double step = std::numeric_limits<double>::infinity();
    for (std::size_t i = 1; i < values.size(); ++i) {
        step = values[i] - values[i - 1] > negligible ? std::min(step, values[i] - values[i - 1]) : step;
    }
    if (std::isinf(step)) {
        return 0;
    }
    step = (values.back() - values.front()) / std::round((values.back() - values.front()) / step);
    const auto isWhole = [&](double value) {
        return std::abs(std::remainder(value - values.front(), step)) < 0.02 * step;
    };
    return std::ranges::all_of(values, isWhole) ? step : 0;
}

/// Counts the steps of a readout that run along one axis alone, and all of them, at every 16th sample.
void countStraight(std::span<const Point> points, Point& straight, double& all) {
    for (std::size_t i = 0; i + 1 < points.size(); i += 16) {
        const Point step = points[i + 1] - points[i];
        for (std::size_t axis = 0; axis < 3; ++axis) {
            straight[axis] += step[axis] * step[axis] > 0.99998 * dot(step, step) ? 1 : 0;
        }
        all += 1;
    }
}

Spread spreadOf(const Scan& scan, const PointSource& pointsOf) {
    const Point start = pointsOf(scan.readouts.front())[0];
    Spread spread{start, start};
    std::array<std::vector<double>, 3> firsts;
    Point widest{};
    double steps = 0;
    for (const Readout& readout : scan.readouts) {
        const std::span<const Point> points = pointsOf(readout);
        Point least = points[0];
        Point most = least;
        for (const Point& k : points) {
            least = {std::min(least[0], k[0]), std::min(least[1], k[1]), std::min(least[2], k[2])};
            most = {std::max(most[0], k[0]), std::max(most[1], k[1]), std::max(most[2], k[2])};
            spread.radiusInPlane = std::max(spread.radiusInPlane, k[0] * k[0] + k[1] * k[1]);
            spread.radius = std::max(spread.radius, dot(k, k));
        }
        for (std::size_t axis = 0; axis < 3; ++axis) {
            spread.least[axis] = std::min(spread.least[axis], least[axis]);
            spread.most[axis] = std::max(spread.most[axis], most[axis]);
            widest[axis] = std::max(widest[axis], most[axis] - least[axis]);
            firsts.at(axis).push_back(least[axis]);
        }
        countStraight(points, spread.straight, steps);
    }
    spread.radiusInPlane = std::sqrt(spread.radiusInPlane);
    spread.radius = std::sqrt(spread.radius);
    spread.straight = (1 / std::max(1.0, steps)) * spread.straight;
    const double negligible = 1e-4 * spread.radius;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (widest[axis] < negligible) {
            spread.step[axis] = commonStep(firsts.at(axis), negligible);
        } else if (spread.straight[axis] > 0.7) {
            spread.step[axis] = commonStep(
                mapped<std::vector<double>>(pointsOf(scan.readouts.front()), [&](const Point& k) { return k[axis]; }),
                negligible);
        }
    }
    return spread;
}

/// The stated one along the image's axes, in metres. The third is 0 where it is not known.
std::optional<Point> statedFovOf(const Sequence& sequence, const Planes& planes) {
    const std::optional<Point> stated = sequence.fov();
    if (!stated) {
        return std::nullopt;
    }
    Point fov{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const Point& direction = planes.all.front().axes[axis];
        fov[axis] = dot(*stated, direction * direction);
    }
    if (planes.isVolume) {
        return std::ranges::min(fov) > 0 ? std::optional(fov) : std::nullopt;
    }
    // Slices that are turned may still have their field of view listed as that of x, y and the thickness.
    const auto isTurned = [&](const Plane& plane) {
        return std::ranges::max(plane.axes[2]) < 1 - 1e-6 || std::ranges::max(plane.axes[0]) < 1 - 1e-6 ||
               plane.axes != planes.all[0].axes;
    };
    if (std::ranges::any_of(planes.all, isTurned) || std::min(fov[0], fov[1]) < 0.1 * std::ranges::max(fov)) {
        Point sorted = *stated;
        std::ranges::sort(sorted);
        fov = sorted[0] == (*stated)[2] ? *stated : Point{sorted[2], sorted[2], sorted[0]};
    }
    if (const std::vector<double> thickness = sequence.numbers("SliceThickness");
        thickness.size() == 1 && thickness[0] > 0) {
        fov[2] = thickness[0];
    } else if (sequence.numbers("FOV").size() == 1) {
        fov[2] = 0;
    } else if (planes.all.size() > 1 && planes.all[0].offset != planes.all[1].offset) {
        fov[2] = std::min(fov[2], distance(planes.all[0].offset, planes.all[1].offset));
    }
    return std::min(fov[0], fov[1]) > 0 ? std::optional(fov) : std::nullopt;
}

Point sampledFov(const Scan& scan, const PointSource& pointsOf, const Spread& spread, std::size_t dimensions,
                 Findings& findings) {
    Point fov{};
    if (std::ranges::count(std::span(spread.step).first(dimensions), 0) > 0) {
        // As cycles per pixel of a matrix whose edge is at k-max, the spacing gives that matrix.
        constexpr std::size_t enoughPoints = std::size_t{1} << 21;
        Array<Point> perPixel;
        std::vector<std::size_t> runStart{0};
        for (auto readout = scan.readouts.begin(); readout != scan.readouts.end() && perPixel.size() < enoughPoints;
             ++readout) {
            std::ranges::transform(pointsOf(*readout), std::back_inserter(perPixel),
                                   [&](const Point& k) { return (0.5 / spread.radius) * k; });
            runStart.push_back(perPixel.size());
        }
        Findings unseen;
        const Extent matrix = inferMatrix(perPixel, runStart, dimensions, Units::CyclesPerPixel, {}, unseen);
        std::ranges::fill(std::span(fov).first(dimensions), static_cast<double>(matrix[0]) / (2 * spread.radius));
    }
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
        fov[axis] = std::round(1e5 * (spread.step[axis] > 0 ? 1 / spread.step[axis] : fov[axis])) / 1e5;
    }
    findings.note("matrix-inferred",
                  text("The sequence states no field of view; {} x {} mm follows from the spacing of its samples.",
                       1000 * fov[0], 1000 * fov[1]),
                  "Give [[fov]] and [[matrix]] to choose another.");
    return fov;
}

/// Whether lines and their samples are whole cells apart, or whole parts of one.
bool fitsSteps(const Point& fov, const Point& step) {
    return std::ranges::all_of(std::array{0, 1}, [&](int axis) {
        const double cells = step[axis] * fov[axis];
        return cells > 0 && std::abs(std::remainder(std::max(cells, 1 / cells), 1)) < 0.01;
    });
}

/// The side that holds lines from `least` to `most`, in cells.
double latticeSide(double least, double most, double step) {
    const double side =
        std::ceil(std::max({2.0, most - least + std::min(step, 1.0), 2 * std::max(-least, most)}) - 2 * slackCells);
    // Partial Fourier can leave out the one line that is farthest from the centre.
    const bool isPartial = std::min(-least, most) < 0.9 * std::max(-least, most);
    return isPartial && std::fmod(side, 4) == 2 && side > 16 ? side + 2 : side;
}

/// The even side that holds a trajectory of this width in cells, and that of its image. Ramps and spirals overshoot a
/// little, so a width that is not whole goes down to a multiple of 8 just below it.
std::pair<double, double> sidesFor(double width) {
    const double side = 2 * std::max(1.0, std::ceil(width / 2 - slackCells));
    const double below = 8 * std::floor(width / 8);
    return {side, std::abs(std::remainder(width, 1)) > 2 * slackCells && below > 0.975 * width ? below : side};
}

} // namespace

Point inferSpace(const Sequence& sequence, const Planes& planes, const PointSource& pointsOf, Scan& scan,
                 Findings& findings) {
    const std::size_t dimensions = planes.isVolume ? 3 : 2;
    const Spread spread = spreadOf(scan, pointsOf);
    if (spread.radius < 1e-3) {
        throw refusal(sequence.path + ": its ADC events stay at the centre of k-space, as in spectroscopy",
                      "Give the sequence of an imaging scan.");
    }
    const std::optional<Point> stated = statedFovOf(sequence, planes);
    Point fov = stated ? *stated : sampledFov(scan, pointsOf, spread, dimensions, findings);
    if (!fitsSteps(fov, spread.step) && fitsSteps({fov[1], fov[0], 0}, spread.step)) {
        std::swap(fov[0], fov[1]);
    }
    // A round trajectory reaches its full radius along an axis only by chance.
    const double widest = std::max(spread.reach(0), spread.reach(1));
    const bool isRound = std::ranges::max(spread.straight) < 0.7 && spread.radiusInPlane < 1.15 * widest;
    const bool isBall = isRound && dimensions == 3 && spread.step[2] == 0 && spread.reach(2) > 0.8 * widest &&
                        spread.radius < 1.15 * widest;
    Point encodedFov = fov;
    Point encoded{1, 1, 1};
    Point intended{1, 1, 1};
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
        const double step = spread.step[axis];
        if (step > 0) {
            encodedFov[axis] =
                step * fov[axis] < 0.99 ? std::round(1e3 / (step * fov[axis])) / 1e3 * fov[axis] : fov[axis];
            encoded[axis] = latticeSide(spread.least[axis] * encodedFov[axis], spread.most[axis] * encodedFov[axis],
                                        step * encodedFov[axis]);
            intended[axis] = std::max(2.0, std::ceil(encoded[axis] * fov[axis] / encodedFov[axis] - 2 * slackCells));
        } else {
            const double inPlane = isRound && axis < 2 ? spread.radiusInPlane : spread.reach(axis);
            std::tie(encoded[axis], intended[axis]) = sidesFor(2 * (isBall ? spread.radius : inPlane) * fov[axis]);
        }
    }
    const auto inMm = [](const Point& metres) {
        return Point{std::round(1e7 * metres[0]) / 1e4, std::round(1e7 * metres[1]) / 1e4,
                     std::round(1e7 * metres[2]) / 1e4};
    };
    scan.encoded = {limits::matrixFrom(encoded), inMm(encodedFov)};
    scan.intended = {limits::matrixFrom(intended), inMm(fov)};
    if (!scan.encoded.matrix || std::ranges::min(std::span(*scan.encoded.fovMm).first(dimensions)) <= 0) {
        throw refusal(
            text("{}: its k-space reaches {} cycles per metre, which is no matrix in a field of view of {} mm",
                 sequence.path, spread.radius, 1000 * fov[0]),
            "Check its FOV definition, and that its pulses state their use.");
    }
    Point edge{};
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
        edge[axis] = 1000 * encoded[axis] / (2 * inMm(encodedFov)[axis]);
    }
    const bool isLattice = std::ranges::count(std::span(spread.step).first(dimensions), 0) == 0;
    const Structure level = dimensions == 3 && spread.step[2] > 0 ? Structure::Stack : Structure::Free;
    scan.encoding.type = nameOf(isLattice ? Structure::Lattice : level);
    return edge;
}

} // namespace volute::pulseq
