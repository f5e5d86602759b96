#include "core/trajectory/rereading.hpp"

#include "core/base/text.hpp"

namespace volute {
namespace {

template <class T> std::span<T> partFor(const Readout& readout, std::span<T> all) {
    return all.empty() ? all : all.subspan(readout.first, readout.samples);
}

using Members = std::vector<const Readout*>;

template <class T> void reorder(const Members& members, const Passes& passes, std::span<T> all) {
    if (passes.count >= members.size()) {
        throw refusal(text("[[readout-order {}]] needs more than the {} that an image has", describe(passes),
                           counted(members.size(), "readout")),
                      "Give a smaller number.");
    }
    Array<T> before;
    for (const Readout* readout : members) {
        if (readout->samples != members.front()->samples) {
            throw refusal(text("[[readout-order]] needs readouts of one length"), "Leave it out.");
        }
        std::ranges::copy(partFor(*readout, all), std::back_inserter(before));
    }
    const std::vector<std::size_t> sources = passes.sources(members.size());
    for (std::size_t place = 0; place < members.size(); ++place) {
        const std::span<T> own = partFor(*members[place], all);
        std::copy_n(before.begin() + static_cast<std::ptrdiff_t>(sources[place] * own.size()), own.size(), own.begin());
    }
}

void turn(const Members& members, double radians, std::span<Point> points) {
    const double start = angleOf(partFor(*members.front(), points));
    for (std::size_t place = 0; place < members.size(); ++place) {
        const std::span<Point> own = partFor(*members[place], points);
        const auto by = std::polar(1.0, start + static_cast<double>(place) * radians - angleOf(own));
        for (Point& k : own) {
            k = {by.real() * k[0] - by.imag() * k[1], by.imag() * k[0] + by.real() * k[1], k[2]};
        }
    }
}

bool areLevel(const Scan& scan, std::span<const Point> points) {
    return std::ranges::all_of(scan.readouts, [&](const Readout& readout) {
        return !(std::abs(points[readout.first][2] - points[readout.first + readout.samples - 1][2]) > 5e-5);
    });
}

} // namespace

Ranking rankInPlanes(const Scan& scan, std::span<const Point> points) {
    const auto levelOf = [&](const Readout& readout) { return std::round(points[readout.first][2] * 1e3); };
    const auto leavesPlane = [&](const Readout& readout) {
        return std::abs(levelOf(readout) - levelOf(scan.readouts[0])) > 0;
    };
    if (scan.varies(&Readout::partition) || std::ranges::none_of(scan.readouts, leavesPlane) ||
        !areLevel(scan, points)) {
        return {scan.readouts, Grouping::Partition};
    }
    std::vector<Readout> readouts = scan.readouts;
    for (Readout& readout : readouts) {
        readout.partition = std::abs(levelOf(readout)) < 1e6 ? static_cast<std::size_t>(levelOf(readout) + 1e6) : 0;
    }
    return {readouts, Grouping::Partition};
}

std::vector<std::size_t> Passes::sources(std::size_t readouts) const {
    std::vector<std::size_t> found(readouts);
    for (std::size_t pass = 0, stored = 0; pass < count; ++pass) {
        for (std::size_t listed = pass; listed < readouts; listed += count, ++stored) {
            found[ofTrajectory ? listed : stored] = ofTrajectory ? stored : listed;
        }
    }
    return found;
}

std::string describe(const Passes& passes) {
    return text("{}:{}", passes.ofTrajectory ? "trajectory" : "samples", passes.count);
}

void reread(const Scan& scan, const Rereading& how, std::span<Point> points, std::span<float> weights) {
    if (how == Rereading{}) {
        return;
    }
    const Ranking ranking = rankInPlanes(scan, points);
    std::map<std::size_t, Members> groups;
    for (std::size_t index = 0; index < scan.readouts.size(); ++index) {
        groups[ranking.group[index]].push_back(&scan.readouts[index]);
    }
    for (const auto& [group, members] : groups) {
        if (how.passes) {
            reorder(members, *how.passes, points);
            reorder(members, *how.passes, weights);
        }
        if (how.turnDegrees) {
            turn(members, *how.turnDegrees * pi / 180, points);
        }
    }
    const bool isLevel = areLevel(scan, points);
    for (std::size_t index = 0; index < scan.readouts.size(); ++index) {
        const Readout& readout = scan.readouts[index];
        if (reverses(how.reversal, ranking.place[index], index) && isAboutCentre(how.reversal)) {
            std::ranges::for_each(partFor(readout, points),
                                  [&](Point& k) { k = {-k[0], -k[1], isLevel ? k[2] : -k[2]}; });
        } else if (reverses(how.reversal, ranking.place[index], index)) {
            std::ranges::reverse(partFor(readout, points));
            std::ranges::reverse(partFor(readout, weights));
        }
    }
}

double angleOf(std::span<const Point> readout) {
    const Point& k = readout[readout.size() * 3 / 4];
    return std::atan2(k[1], k[0]);
}

std::pair<std::size_t, double> Displacement::between(std::size_t readout) const {
    const auto next = std::ranges::upper_bound(knots.begin() + 1, knots.end() - 1, readout, {}, &Knot::readout);
    const auto from = static_cast<double>(next[-1].readout);
    return {static_cast<std::size_t>(next - knots.begin()) - 1,
            std::clamp((static_cast<double>(readout) - from) / (static_cast<double>(next->readout) - from), 0.0, 1.0)};
}

Point Displacement::at(std::size_t readout) const {
    const auto [knot, share] = between(readout);
    return (1 - share) * knots[knot].pixels + share * knots[knot + 1].pixels;
}

std::string describe(const Displacement& motion) {
    const bool hasZ =
        std::ranges::any_of(motion.knots, [](const Displacement::Knot& knot) { return knot.pixels[2] != 0; });
    return join(motion.knots, ",", [&](const Displacement::Knot& knot) {
        return text("{}:{}", knot.readout, join(std::span(knot.pixels).first(hasZ ? 3 : 2), ":", exact));
    });
}

} // namespace volute
