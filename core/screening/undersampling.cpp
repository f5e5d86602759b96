#include "core/screening/undersampling.hpp"

#include "core/base/random.hpp"
#include "core/data/used_points.hpp"
#include <mutex>

namespace volute {
namespace {

/// The box round the samples, in cells, and the ellipsoid in it.
struct CellBox {
    Point cellsPerRadian;
    Point least{};
    Extent size{1, 1, 1};

    /// For each cell along an axis, the square of its distance from the centre, in parts of k-max.
    std::array<std::vector<double>, 3> squares;

    CellBox(const Trajectory& trajectory, const Bounds& bounds)
        : cellsPerRadian(trajectory.cellsPerRadian()), least(bounds.least) {
        Point most = bounds.most;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            // One line or plane says nothing of how far k-space goes across it.
            if (most[axis] - least[axis] < 1e-6 && trajectory.encodedMatrix[axis] > 2) {
                least[axis] = -(most[axis] = pi);
            }
            // Partitions that lie half way between whole cells must not share one.
            least[axis] = least[axis] * cellsPerRadian[axis] - 0.5;
            most[axis] *= cellsPerRadian[axis];
            size[axis] = static_cast<std::size_t>(most[axis] - least[axis]) + 1;
            const double perKMax = 1 / std::max({most[axis], -least[axis] - 0.5, 0.5});
            for (std::size_t index = 0; index < size[axis]; ++index) {
                squares[axis].push_back(std::pow((static_cast<double>(index) + least[axis] + 0.5) * perKMax, 2));
            }
        }
    }

    [[nodiscard]] Extent placeOf(const Point& k) const {
        const Point place = k * cellsPerRadian - least;
        return {static_cast<std::size_t>(place[0]), static_cast<std::size_t>(place[1]),
                static_cast<std::size_t>(place[2])};
    }
};

} // namespace

Filling::Rings Filling::ringsOf(const Scan& scan, const Trajectory& trajectory, const Bin& bin,
                                const SampleStore& samples, ThreadPool& pool) {
    constexpr std::size_t enoughSamples = 48;
    const CellBox box(trajectory, {scan, trajectory, bin.readouts, pool});
    // Rings narrow towards the centre, where the power changes fastest.
    const auto ringAt = [&](const Extent& place) {
        const auto squared =
            static_cast<float>(box.squares[0][place[0]] + box.squares[1][place[1]] + box.squares[2][place[2]]);
        return static_cast<std::size_t>(std::sqrt(std::sqrt(squared)) * ringCount);
    };
    struct Hit {
        std::size_t cell;
        std::size_t position : 56;
        std::size_t ring : 8;
    };
    const auto addHit = [&](std::vector<Hit>& hits, std::size_t position, const Point& k) {
        const Extent place = box.placeOf(k);
        if (const std::size_t cell = indexIn(box.size, place); hits.empty() || hits.back().cell != cell) {
            hits.push_back({cell, position, std::min(ringAt(place), ringCount)});
        }
    };
    Rings rings{};
    std::array<std::vector<std::size_t>, ringCount> drawn;
    Array<bool> isFilled(volumeOf(box.size));
    Random random(1);
    const auto fill = [&](const Hit& hit) {
        if (isFilled[hit.cell] || hit.ring == ringCount) {
            return;
        }
        isFilled[hit.cell] = true;
        // Each filled cell has the same chance to end up among those drawn.
        const auto slot = static_cast<std::size_t>(random.uniform() * ++rings[hit.ring].filled);
        if (drawn[hit.ring].size() < enoughSamples) {
            drawn[hit.ring].push_back(hit.position);
        } else if (slot < enoughSamples) {
            drawn[hit.ring][slot] = hit.position;
        }
    };
    forEachUsed<std::vector<Hit>>(scan, trajectory, bin.readouts, pool, addHit,
                                  [&](const std::vector<Hit>& hits) { std::ranges::for_each(hits, fill); });
    std::mutex counting;
    pool.runRanges(
        box.size[1] * box.size[2],
        [&](std::size_t begin, std::size_t end) {
            std::array<std::size_t, ringCount + 1> cells{};
            for (std::size_t row = begin; row < end; ++row) {
                for (Extent place{0, row % box.size[1], row / box.size[1]}; place[0] < box.size[0]; ++place[0]) {
                    ++cells[std::min(ringAt(place), ringCount)];
                }
            }
            // Whole numbers add up alike in any order.
            const std::scoped_lock lock(counting);
            for (std::size_t ring = 0; ring < ringCount; ++ring) {
                rings[ring].cells += static_cast<double>(cells[ring]);
            }
        },
        64);
    std::vector<std::size_t> all;
    std::ranges::for_each(drawn, [&](const auto& some) { all.insert(all.end(), some.begin(), some.end()); });
    const Array<Complex> rows = samples.scaledRows(all, pool);
    for (std::size_t ring = 0, next = 0; ring < ringCount; ++ring) {
        for (const std::size_t end = next + drawn[ring].size() * samples.coils(); next < end; ++next) {
            rings[ring].power += squaredMagnitude(rows[next]) / static_cast<double>(drawn[ring].size());
        }
    }
    return rings;
}

double Filling::energyOf(const Rings& rings) {
    double energy = 0;
    std::ranges::for_each(rings, [&](const Ring& ring) { energy += ring.cells * ring.power; });
    return energy;
}

Filling::Filling(const Scan& scan, const Trajectory& trajectory, const Binning& binning, const SampleStore& samples,
                 ThreadPool& pool) {
    const std::size_t slices = binning.slices();
    for (std::size_t part = 0, parts = std::min<std::size_t>(slices, 3); part < parts; ++part) {
        const Bin* fewest = nullptr;
        for (std::size_t image = (2 * part + 1) * slices / (2 * parts); image < binning.bins.size(); image += slices) {
            const Bin& bin = binning.bins[image];
            fewest = !bin.readouts.empty() && (fewest == nullptr || bin.readouts.size() < fewest->readouts.size())
                         ? &bin
                         : fewest;
        }
        if (const Rings rings = fewest != nullptr ? ringsOf(scan, trajectory, *fewest, samples, pool) : Rings{};
            energyOf(rings) > energyOf(rings_)) {
            rings_ = rings;
        }
    }
}

double Filling::share() const {
    Ring whole;
    for (const Ring& ring : rings_) {
        whole.cells += ring.cells;
        whole.filled += ring.filled;
    }
    return whole.cells > 0 ? whole.filled / whole.cells : 1;
}

// Noise is level, while signal falls about fivefold from half of k-max to the edge.
double Filling::noisePower() const {
    const double edge = rings_.back().power;
    return std::clamp((5 * edge - rings_[ringCount * 3 / 4 - 1].power) / 4, 0.0, edge);
}

double Filling::noiseShare() const {
    double squaredWeights = 0;
    std::ranges::for_each(
        rings_, [&](const Ring& ring) { squaredWeights += ring.cells * ring.cells / std::max(1.0, ring.filled); });
    return std::sqrt(squaredWeights * noisePower() / (energyOf(rings_) + 1e-300));
}

double Filling::meanOverRings(const std::function<double(double)>& ofGap) const {
    const double noise = noisePower(); // which makes no streaks
    double sum = 0;
    for (const Ring& ring : rings_) {
        sum += ring.filled > 0
                   ? ring.cells * std::max(0.0, ring.power - noise) * std::max(0.0, ofGap(ring.cells / ring.filled))
                   : 0;
    }
    return sum > 0 ? std::sqrt(sum / energyOf(rings_)) : 0;
}

// Where one cell in g is filled and weighted by g, the side lobes get g - 1 times the ring's energy.
double Filling::aliasing(double bridged) const {
    return meanOverRings([bridged](double gap) { return gap / bridged - 1; });
}

double Filling::loss(double known,
                     double bridged) const { // Cells are counted whole, so a gap's width is good to about a tenth.
    return meanOverRings([=](double gap) { return gap > 1.1 * bridged ? 1 - known / gap : 0; });
}

} // namespace volute
