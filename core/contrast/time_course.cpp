#include "core/contrast/time_course.hpp"

#include <numeric>

namespace volute {

bool TimeCourse::isLate(const Axes& axes, std::size_t volume) const {
    const std::size_t point = axes.expanded().along(axis, volume) * pointsInImage;
    return ms.empty() ? 2 * (point + pointsInImage) > points
                      : 2 * ms[std::min(points, point + pointsInImage) - 1] > std::ranges::max(ms);
}

Matrix TimeCourse::inImages(const Matrix& curves) const {
    Matrix means{divideUp(curves.rows, pointsInImage), curves.columns};
    for (std::size_t point = 0; point < curves.rows; ++point) {
        const std::size_t image = point / pointsInImage;
        const auto count = static_cast<double>(std::min(pointsInImage, curves.rows - image * pointsInImage));
        for (std::size_t column = 0; column < curves.columns; ++column) {
            means(image, column) += curves(point, column) / count;
        }
    }
    return means;
}

TimeCourse courseOfTrains(const Scan& scan, const ReadoutClock& clock, std::optional<std::size_t> length) {
    constexpr std::size_t mostPoints = 20'000;
    const std::vector<std::size_t>& counts = scan.hasHeader ? clock.excitations : clock.sweeps;
    const bool isStamped = clock.source == ReadoutClock::Source::Stamps;
    const double step = clock.repetitionSeconds;
    std::vector<std::size_t> order(counts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return counts[index]; });

    struct Train {
        std::size_t number = 0;
        std::size_t first = 0;
        std::optional<double> start;
        std::size_t last = 0;
    };
    std::map<std::array<std::uint64_t, 2>, Train> current;
    TimeCourse course{.pointOfReadout = std::vector<std::uint32_t>(counts.size())};
    // For each point, the sum of its times since the start and their number.
    std::vector<std::array<double, 2>> sums;
    for (const std::size_t index : order) {
        Train& train = current[{scan.readouts[index].slice, scan.readouts[index].echo}];
        const double now = isStamped ? clock.seconds[index] : 0;
        const double pause =
            isStamped && train.start
                ? now - clock.seconds[train.last] - step * static_cast<double>(counts[index] - counts[train.last])
                : 0;
        const std::size_t begun = counts[index] - std::min(counts[index], clock.leadIn[index]);
        train.first = train.start ? train.first : begun;
        if (length ? counts[index] >= train.first + *length : clock.isPause(pause)) {
            course.pauseMs = isStamped && train.start
                                 ? std::optional(std::min(1000 * pause, course.pauseMs.value_or(1e300)))
                                 : std::nullopt;
            train = {train.number + (train.start ? 1 : 0),
                     length ? counts[index] - (counts[index] - train.first) % *length : begun};
        }
        const std::size_t point = counts[index] - train.first;
        if (point >= mostPoints) {
            throw refusal(text("a train may have at most {} readouts, and this one has more", mostPoints),
                          "Say after how many it starts again with [[train-length]].");
        }
        train.start = train.start.value_or(now - step * static_cast<double>(point));
        train.last = index;
        course.trains = std::max(course.trains, train.number + 1);
        course.pointOfReadout[index] = static_cast<std::uint32_t>(point);
        sums.resize(std::max(sums.size(), point + 1));
        sums[point] = {sums[point][0] + now - train.start.value_or(0), sums[point][1] + 1};
    }
    course.firstPoint = std::ranges::min(course.pointOfReadout);
    std::ranges::for_each(course.pointOfReadout,
                          [&](std::uint32_t& point) { point -= static_cast<std::uint32_t>(course.firstPoint); });
    course.points = sums.size() - course.firstPoint;
    for (std::size_t point = course.firstPoint; point < sums.size() && clock.source != ReadoutClock::Source::None;
         ++point) {
        const auto [sum, count] = sums[point];
        course.ms.push_back(1000 * (isStamped && count > 0 ? sum / count : step * static_cast<double>(point)));
    }
    return course;
}

Binning binByCourse(const Scan& scan, const Binning& byCounters, const TimeCourse& course) {
    Axes axes = byCounters.axes;
    Axis& frames = axes.back() = {AxisKind::Frame, course.images()};
    frames.times.assign(frames.size > 1 ? 1 : 0, TimeAxis::regular(TimeKind::Time, frames.size, 1, frames.size));
    if (!course.ms.empty()) {
        const Matrix times{course.points, 1, {course.ms.begin(), course.ms.end()}};
        frames.coordinates = mapped<std::vector<double>>(course.inImages(times).entries,
                                                         [&](Wide ms) { return (ms.real() + course.delayMs) / 1000; });
        frames.unit = "s";
    }
    Binning binning(axes, byCounters.poses);
    const std::size_t stride = binning.frameStride();
    for (std::size_t readout = 0; const std::size_t bin : byCounters.binOfReadouts(scan)) {
        binning.bins[bin % stride + stride * (course.pointOfReadout[readout] / course.pointsInImage)]
            .readouts.push_back(readout);
        ++readout;
    }
    return binning;
}

} // namespace volute
