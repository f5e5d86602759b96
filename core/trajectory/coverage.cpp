#include "core/trajectory/coverage.hpp"

#include "core/base/statistics.hpp"

#include "core/data/used_points.hpp"
#include <numeric>

namespace volute {
namespace {

/// A coarse grid over what the whole scan reaches, in which every box knows its nearest sample.
class DistanceMap {
public:
    DistanceMap(const Trajectory& trajectory, const Bounds& bounds)
        : trajectory_(trajectory), lowest_(bounds.least), highest_(bounds.most) {
        const Extent& matrix = trajectory.encodedMatrix;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            cellsPerRadian_[axis] = static_cast<double>(matrix[axis]) / (2 * pi);
            const double kMax = std::max(-lowest_[axis], highest_[axis]);
            const double half =
                std::min(std::round(kMax * cellsPerRadian_[axis]), dimensionsOf(matrix) == 2 ? 32.0 : 16.0);
            size_[axis] = 2 * static_cast<std::size_t>(half) + 1;
            boxesPerRadian_[axis] = half > 0 ? half / kMax : 0;
        }
    }

    /// With these readouts alone. A box takes the last sample in it.
    void fill(const Scan& scan, std::span<const std::size_t> readouts, ThreadPool& pool) {
        struct Part {
            /// A box and a position.
            std::vector<std::array<std::size_t, 2>> visits;
            Gap innermost{.cells = std::numeric_limits<double>::infinity()};
            std::size_t samples = 0;
        };
        const auto add = [this](Part& part, std::size_t position, const Point& k) {
            Extent place{};
            for (std::size_t axis = 0; axis < 3; ++axis) {
                place[axis] =
                    static_cast<std::size_t>(k[axis] * boxesPerRadian_[axis] + static_cast<double>(size_[axis]) / 2);
            }
            if (const std::size_t box = indexIn(size_, place); part.visits.empty() || part.visits.back()[0] != box) {
                part.visits.push_back({box, position});
            }
            part.visits.back()[1] = position;
            if (const Point cells = inCells(k); dot(cells, cells) < part.innermost.cells * part.innermost.cells) {
                part.innermost = {{}, length(cells), position};
            }
            ++part.samples;
        };
        boxes_.assign(volumeOf(size_), {});
        innermost_ = Part().innermost;
        samples_ = 0;
        forEachUsed<Part>(scan, trajectory_, readouts, pool, add, [this](const Part& part) {
            for (const auto& [box, position] : part.visits) {
                boxes_[box] = {position, {}, 0};
            }
            innermost_ = part.innermost.cells < innermost_.cells ? part.innermost : innermost_;
            samples_ += part.samples;
        });
    }

    std::optional<Gap> widestGap() {
        constexpr std::size_t fewestSamples = 64;
        // A lattice that is half a cell off on three axes comes within 0.87 cells. An accelerated one may skip the
        // central line, which is no worse than skipping the others.
        const double widestCentre = trajectory_.structure == Structure::Lattice ? 2 : 0.9;
        if (samples_ < fewestSamples) {
            return std::nullopt;
        }
        if (innermost_.cells > widestCentre) {
            return innermost_;
        }
        spread(1);
        spread(-1);
        return gapAmongRings();
    }

private:
    using Step = std::array<int, 3>;
    struct Box {
        std::size_t position = 0;
        Step toSample{};
        int squared = std::numeric_limits<int>::max();
    };

    [[nodiscard]] Point inCells(const Point& k) const { return k * cellsPerRadian_; }

    /// One sweep, in which each box takes the best of the neighbours that came before it (Danielsson 1980).
    void spread(int direction) {
        for (std::size_t done = 0; done < boxes_.size(); ++done) {
            const std::size_t index = direction > 0 ? done : boxes_.size() - 1 - done;
            Box& box = boxes_[index];
            const Extent place = box.squared > 1 ? placeIn(size_, index) : Extent{};
            for (int neighbour = size_[2] > 1 ? 0 : 9; neighbour < 13 && box.squared > 1; ++neighbour) {
                const Step step{direction * (neighbour % 3 - 1), direction * (neighbour / 3 % 3 - 1),
                                direction * (neighbour / 9 - 1)};
                // A step below 0 wraps round to a large number.
                const Extent from{place[0] + step[0], place[1] + step[1], place[2] + step[2]};
                if (from[0] < size_[0] && from[1] < size_[1] && from[2] < size_[2]) {
                    offer(box, boxes_[indexIn(size_, from)], step);
                }
            }
        }
    }

    static void offer(Box& box, const Box& neighbour, const Step& step) {
        const Step way{neighbour.toSample[0] + step[0], neighbour.toSample[1] + step[1],
                       neighbour.toSample[2] + step[2]};
        const int squared = way[0] * way[0] + way[1] * way[1] + way[2] * way[2];
        if (neighbour.squared != Box{}.squared && squared < box.squared) {
            box = {neighbour.position, way, squared};
        }
    }

    /// A box's place in k-space, and its distance from the centre as a part of k-max.
    [[nodiscard]] std::pair<Point, double> centreOf(std::size_t index) const {
        Point k = fromCentre(index, size_);
        Point share{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            share[axis] = size_[axis] > 1 ? k[axis] / -fromCentre(0, size_[axis]) : 0;
            k[axis] = size_[axis] > 1 ? k[axis] / boxesPerRadian_[axis] : 0;
        }
        return {k, length(share)};
    }

    // Golden-angle spokes, the least even of the usual schemes, reach 5.4 times the usual distance.
    [[nodiscard]] std::optional<Gap> gapAmongRings() const {
        constexpr std::size_t rings = 6;
        constexpr double outermost = 0.9;
        constexpr double overUsual = 8;
        constexpr double leastUsual = 0.4;
        std::array<std::vector<int>, rings> squares;
        std::array<std::size_t, rings> emptiest{};
        for (std::size_t index = 0; index < boxes_.size(); ++index) {
            const auto [k, share] = centreOf(index);
            bool spanned = share < outermost;
            for (std::size_t axis = 0; axis < 3; ++axis) {
                spanned = spanned && k[axis] >= lowest_[axis] && k[axis] <= highest_[axis];
            }
            if (spanned) {
                const auto ring = static_cast<std::size_t>(share / outermost * rings);
                if (squares[ring].empty() || boxes_[index].squared > boxes_[emptiest[ring]].squared) {
                    emptiest[ring] = index;
                }
                squares[ring].push_back(boxes_[index].squared);
            }
        }
        double usual = std::numeric_limits<double>::infinity();
        for (std::size_t ring = rings; ring-- > 0;) {
            if (squares[ring].empty()) {
                continue;
            }
            usual = std::min(usual, std::max(leastUsual, std::sqrt(quantile(squares[ring], 0.35))));
            if (const Box& box = boxes_[emptiest[ring]]; std::sqrt(box.squared) > overUsual * usual) {
                const Point k = centreOf(emptiest[ring]).first;
                return Gap{k, distance(inCells(k), inCells(trajectory_.used(box.position))), box.position};
            }
        }
        return std::nullopt;
    }

    const Trajectory& trajectory_;
    Point lowest_{};
    Point highest_{};
    Point cellsPerRadian_{};
    Point boxesPerRadian_{};
    Extent size_{};
    std::vector<Box> boxes_;
    Gap innermost_{};
    std::size_t samples_ = 0;
};

} // namespace

std::vector<Gap> findGaps(const Scan& scan, const Trajectory& trajectory, const Binning& binning, ThreadPool& pool) {
    std::vector<std::size_t> all(scan.readouts.size());
    std::iota(all.begin(), all.end(), 0);
    DistanceMap map(trajectory, {scan, trajectory, all, pool});
    std::vector<Gap> gaps;
    for (const auto& [readouts, weights] : binning.bins) {
        if (readouts.empty()) {
            continue;
        }
        map.fill(scan, readouts, pool);
        if (const std::optional<Gap> gap = map.widestGap()) {
            gaps.push_back(*gap);
        }
    }
    return gaps;
}

} // namespace volute
