#pragma once

#include "core/data/selection.hpp"
#include "core/data/trajectory.hpp"

// Other ways to pair the samples with the trajectory. Readouts are counted from 0 within each image, average and
// partition.
namespace volute {

/// That count. Where each readout keeps its kz, those of one kz are a partition, even if no counter says so.
Ranking rankInPlanes(const Scan& scan, std::span<const Point> points);

/// Which readouts run backwards. Their last sample then takes the first one's point; or, about the centre, k becomes
/// -k.
enum class Reversal : std::uint8_t { None, Odd, Even, All, OddInFile, OddAboutCentre, EvenAboutCentre };
template <>
inline constexpr std::array enumNames<Reversal>{
    "none", "odd", "even", "all", "odd-in-file", "odd-about-centre", "even-about-centre"};

constexpr bool isAboutCentre(Reversal which) { return which >= Reversal::OddAboutCentre; }
constexpr bool reverses(Reversal which, std::size_t place, std::size_t placeInFile) {
    using enum Reversal;
    return which == All || (which == OddInFile && placeInFile % 2 == 1) || which == (place % 2 == 1 ? Odd : Even) ||
           which == (place % 2 == 1 ? OddAboutCentre : EvenAboutCentre);
}

/// The samples are stored as readouts 0, n, 2n, ..., then 1, n + 1, ... of the trajectory; or the other way round.
struct Passes {
    std::size_t count = 1;
    bool ofTrajectory = false;

    bool operator==(const Passes&) const = default;
    /// For each of so many stored readouts, the one whose points it takes.
    [[nodiscard]] std::vector<std::size_t> sources(std::size_t readouts) const;
};
/// "samples:2" or "trajectory:2".
std::string describe(const Passes& passes);

struct Rereading {
    std::optional<Passes> passes;
    /// About kz, from one readout to the next.
    std::optional<double> turnDegrees;
    Reversal reversal = Reversal::None;

    bool operator==(const Rereading&) const = default;
};

/// In that order. Weights, if there are any, go with their points.
void reread(const Scan& scan, const Rereading& how, std::span<Point> points, std::span<float> weights);

/// The direction in the plane by which turned copies of a readout are told apart, in radians.
double angleOf(std::span<const Point> readout);

/// The body's shift during the scan: linear between knots, and constant beyond them.
struct Displacement {
    struct Knot {
        std::size_t readout; ///< in the file
        Point pixels;        ///< of the encoded matrix

        bool operator==(const Knot&) const = default;
    };
    /// Two or more, rising.
    std::vector<Knot> knots;

    bool operator==(const Displacement&) const = default;
    /// The knot before a readout, and the share that the next one has in it.
    [[nodiscard]] std::pair<std::size_t, double> between(std::size_t readout) const;
    [[nodiscard]] Point at(std::size_t readout) const;
};
/// "READOUT:X:Y,...", with :Z if any knot has one.
std::string describe(const Displacement& motion);

} // namespace volute
