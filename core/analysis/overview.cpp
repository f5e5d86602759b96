#include "core/analysis/overview.hpp"

#include "core/compute/cpu/vector_kernels.hpp"
#include "core/screening/spikes.hpp"

namespace volute {
namespace {

using Mark = SignalMap::Mark;

/// The worst in one run of one coil, and its place there. A position's state does not say which coil caused it.
std::pair<Mark, std::size_t> worstIn(std::span<const Complex> values, const ValueScan& found,
                                     std::span<const PointState> states, bool hasSpike) {
    if (!found.allFinite()) {
        return {Mark::NonFinite, found.firstBad};
    }
    for (std::size_t i = 0; i < values.size() && hasSpike; ++i) {
        if ((states[i] == PointState::Spike || states[i] == PointState::KeptSpike) &&
            largerPart(values[i]) > 3 * std::min(largerPart(values[i - std::min<std::size_t>(i, 5)]),
                                                 largerPart(values[std::min(i + 5, values.size() - 1)]))) {
            return {Mark::Spike, i};
        }
    }
    return {found.largest == 0 && states.front() == PointState::Empty ? Mark::Empty : Mark::None, 0};
}

} // namespace

SignalMap mapSignal(const Scan& scan, const SampleStore& samples, const Trajectory& trajectory, Observer& observer) {
    constexpr std::size_t mostColumns = 1024;
    const std::size_t runs = trajectory.runStart.size() - 1;
    SignalMap map{std::min(runs, mostColumns), scan.coils};
    map.cells.resize(map.columns * map.coils);
    std::size_t run = 0;
    samples.forEachPiece(trajectory.runStart, observer, [&](const SamplePiece& piece) {
        for (std::size_t index = 0; index + 1 < piece.runStart.size(); ++index, ++run) {
            const std::size_t first = piece.runStart[index];
            const auto states = std::span(trajectory.states).subspan(first, piece.runStart[index + 1] - first);
            const bool hasSpike = std::ranges::any_of(
                states, [](PointState state) { return state == PointState::Spike || state == PointState::KeptSpike; });
            for (std::size_t coil = 0; coil < scan.coils; ++coil) {
                const auto values = piece.coil(coil).subspan(first - piece.first(), states.size());
                const ValueScan found = cpu::scanValues(values, 0);
                auto [mark, place] = worstIn(values, found, states, hasSpike);
                mark =
                    std::max(mark, std::ranges::binary_search(samples.fileCoils, coil) ? Mark::None : Mark::DeadCoil);
                SignalMap::Cell& cell = map.cells[coil * map.columns + run * map.columns / runs];
                if (mark > cell.mark || run == divideUp(run * map.columns / runs * runs, map.columns)) {
                    cell = {cell.largest, mark, first + place};
                }
                cell.largest = std::max(cell.largest, found.largest);
                map.largest = std::max(map.largest, mark == Mark::None ? found.largest : 0);
            }
        }
    });
    return map;
}

Array<Complex> samplesOfRun(const Scan& scan, std::size_t begin, std::size_t end) {
    Array<Complex> values;
    Observer unseen;
    SampleStore(scan).forEachPiece(std::array{begin, end}, unseen, [&](const SamplePiece& piece) {
        values.assign(piece.values, piece.values + scan.coils * piece.coilPitch);
    });
    return values;
}

Image pictureOfRuns(const Scan& scan, std::span<const std::size_t> runStart, std::size_t coil) {
    Image picture{.matrix = {1, runStart.size() - 1, 1}};
    for (std::size_t run = 0; run + 1 < runStart.size(); ++run) {
        picture.matrix[0] = std::max(picture.matrix[0], runStart[run + 1] - runStart[run]);
    }
    picture.values.resize(volumeOf(picture.matrix));
    Observer unseen;
    Complex* row = picture.values.data();
    SampleStore(scan).forEachPiece(runStart, unseen, [&](const SamplePiece& piece) {
        for (std::size_t run = 0; run + 1 < piece.runStart.size(); ++run, row += picture.matrix[0]) {
            std::ranges::copy(piece.coil(coil).subspan(piece.runStart[run] - piece.first(),
                                                       piece.runStart[run + 1] - piece.runStart[run]),
                              row);
        }
    });
    return picture;
}

NyquistMap mapNyquist(const Scan& scan, const Trajectory& trajectory, const std::vector<std::size_t>& readouts,
                      Observer& observer) {
    constexpr std::size_t widest = 1024;
    const Extent& encodedMatrix = trajectory.encodedMatrix;
    NyquistMap map{std::min(encodedMatrix[0], widest), std::min(encodedMatrix[1], widest)};
    Array<float>& squares = map.distances;
    squares.assign(map.width * map.height, NyquistMap::farthest * NyquistMap::farthest);
    const std::array step{static_cast<double>(encodedMatrix[0]) / static_cast<double>(map.width),
                          static_cast<double>(encodedMatrix[1]) / static_cast<double>(map.height)};
    const auto within = [&](double cells, std::size_t axis, std::size_t side) {
        const auto place = [&](double at) {
            return std::clamp(std::ceil(at / step[axis]) - fromCentre(0, side), 0.0, static_cast<double>(side));
        };
        return std::pair(static_cast<std::size_t>(place(cells - NyquistMap::farthest)),
                         static_cast<std::size_t>(place(cells + NyquistMap::farthest)));
    };
    double kMax = 0;
    for (const std::size_t index : readouts) {
        observer.throwIfStopped();
        const Readout& readout = scan.readouts[index];
        for (std::size_t position = readout.first; position < readout.first + readout.samples; ++position) {
            const std::array<Point, 1> used{trajectory.used(position)};
            const Point k = CellMeasure{used, encodedMatrix}.inCells(0);
            if (!trajectory.isUsed(position) || !(std::abs(k[2]) < NyquistMap::farthest) || !isFinite(k)) {
                continue;
            }
            kMax = std::max(kMax, std::hypot(used[0][0], used[0][1]));
            const auto [left, right] = within(k[0], 0, map.width);
            for (auto [y, end] = within(k[1], 1, map.height); y < end; ++y) {
                for (std::size_t x = left; x < right; ++x) {
                    const Point way{fromCentre(x, map.width) * step[0] - k[0],
                                    fromCentre(y, map.height) * step[1] - k[1], k[2]};
                    squares[y * map.width + x] =
                        std::min(squares[y * map.width + x], static_cast<float>(dot(way, way)));
                }
            }
        }
    }
    double reached = 0;
    for (std::size_t cell = 0; cell < squares.size(); ++cell) {
        const Point at = fromCentre(cell, {map.width, map.height, 1});
        const bool inside =
            2 * pi * std::hypot(at[0] / static_cast<double>(map.width), at[1] / static_cast<double>(map.height)) <=
            kMax;
        squares[cell] = inside ? std::sqrt(squares[cell]) : std::numeric_limits<float>::quiet_NaN();
        reached += inside ? 1 : 0;
        map.shortShare += squares[cell] > NyquistMap::enough ? 1 : 0;
    }
    map.shortShare /= std::max(1.0, reached);
    return map;
}

} // namespace volute
