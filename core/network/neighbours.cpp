#include "core/network/neighbours.hpp"

#include "core/base/thread_pool.hpp"
#include "core/compute/views.hpp"

#include <algorithm>
#include <map>

namespace volute::network {
namespace {

using items::Gather;
using Link = Schedule::Link;

/// Along each axis: a pass's first output, the step to the next, and its taps.
struct Phase {
    Coordinates first{};
    Coordinates step{1, 1, 1};
    std::array<std::vector<std::int64_t>, 3> taps;

    [[nodiscard]] std::size_t allTaps() const { return taps[0].size() * taps[1].size() * taps[2].size(); }
};

Phase phaseOf(const AxisRules& rules, const Site& site) {
    Phase phase;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const AxisRule& rule = rules[axis];
        const std::int64_t step = phase.step[axis] = rule.motion == Motion::Transposed ? rule.stride : 1;
        phase.first[axis] = site[axis + 1];
        for (std::int64_t tap = 0; tap < rule.kernel; ++tap) {
            if ((phase.first[axis] + rule.before - tap * rule.dilation) % step == 0) {
                phase.taps[axis].push_back(tap);
            }
        }
    }
    return phase;
}

Buffer<std::uint32_t> tapsOf(Backend& backend, const AxisRules& rules, const Phase& phase) {
    Array<std::uint32_t> taps;
    for (const std::int64_t z : phase.taps[0]) {
        for (const std::int64_t y : phase.taps[1]) {
            for (const std::int64_t x : phase.taps[2]) {
                taps.push_back(static_cast<std::uint32_t>((z * rules[1].kernel + y) * rules[2].kernel + x));
            }
        }
    }
    return backend.upload(taps);
}

Pass gridPass(Backend& backend, const Link& link, const Phase& phase) {
    Array<std::int32_t> sources;
    Array<std::int32_t> targets;
    items::Box box{1, 1, 1, items::narrow(link.to->batch)};
    std::array<std::uint32_t, 3> taps{};
    std::int64_t inPitch = 1;
    std::int64_t outPitch = 1;
    for (std::size_t axis = 3; axis-- > 0;) {
        const AxisRule& rule = link.rules[axis];
        const std::size_t before = targets.size();
        for (std::int64_t place = phase.first[axis]; place < rule.outputs; place += phase.step[axis]) {
            targets.push_back(static_cast<std::int32_t>(place * outPitch));
            for (const std::int64_t tap : phase.taps[axis]) {
                const std::optional<std::int64_t> source = rule.source(place, tap);
                sources.push_back(source ? static_cast<std::int32_t>(*source * inPitch) : Gather::missing);
            }
        }
        box[2 - axis] = items::narrow(targets.size() - before);
        taps[2 - axis] = items::narrow(phase.taps[axis].size());
        inPitch *= rule.inputs.value_or(1);
        outPitch *= rule.outputs.value_or(1);
    }
    return {{box, taps, backend.upload(sources), static_cast<std::uint32_t>(inPitch)},
            {box, {1, 1, 1}, backend.upload(targets), static_cast<std::uint32_t>(outPitch)},
            tapsOf(backend, link.rules, phase)};
}

/// Of the first site that is not before `key`. Successive keys mostly lie a step or two on from the last answer.
std::size_t seek(std::span<const Site> list, const Site& key, std::size_t hint) {
    if (hint == 0 || list[hint - 1] < key) {
        for (const std::size_t end = std::min(list.size(), hint + 3); hint < end; ++hint) {
            if (list[hint] >= key) {
                return hint;
            }
        }
    }
    return static_cast<std::size_t>(std::ranges::lower_bound(list, key) - list.begin());
}

/// One search finds the line of the last axis, and the taps along it follow from there.
void listSources(const Link& link, const Phase& phase, std::span<const std::int32_t> rows, std::int32_t* out) {
    constexpr std::int64_t nowhere = std::numeric_limits<std::int32_t>::max();
    const std::span<const Site> list = link.from->list ? std::span(*link.from->list) : std::span<const Site>();
    std::array<std::size_t, items::mostTaps> hints{};
    std::array<std::array<std::int32_t, items::mostTaps>, 3> places;
    for (const std::int32_t row : rows) {
        const Site site = link.to->at(static_cast<std::size_t>(row));
        for (std::size_t axis = 0; axis < 3; ++axis) {
            std::ranges::transform(phase.taps[axis], places[axis].begin(), [&](std::int64_t tap) {
                return static_cast<std::int32_t>(
                    std::clamp(link.rules[axis].source(site[axis + 1], tap).value_or(nowhere), -nowhere, nowhere));
            });
        }
        const std::span along = std::span(places[2]).first(phase.taps[2].size());
        for (std::size_t line = 0; line < phase.taps[0].size() * phase.taps[1].size() && !along.empty(); ++line) {
            Site key{site[0], places[0][line / phase.taps[1].size()], places[1][line % phase.taps[1].size()],
                     std::ranges::min(along)};
            const std::size_t first = hints[line] = seek(list, key, hints[line]);
            for (const std::int32_t place : along) {
                key[3] = place;
                std::size_t at = first;
                while (place != nowhere && at < list.size() && list[at] < key) {
                    ++at;
                }
                *out++ = at < list.size() && list[at] == key ? static_cast<std::int32_t>(at) : Gather::missing;
            }
        }
    }
}

Pass listedPass(Backend& backend, const Link& link, const Phase& phase, Array<std::int32_t> rows) {
    const std::size_t taps = phase.allTaps();
    const items::Box box = items::boxOf(rows.size());
    // The two other axes have one entry each, which is 0.
    Array<std::int32_t> sources(rows.size() * taps + 2);
    backend.hostThreads().runRanges(rows.size(), [&](std::size_t begin, std::size_t end) {
        listSources(link, phase, std::span(rows).subspan(begin, end - begin), &sources[begin * taps]);
    });
    rows.resize(rows.size() + 2);
    return {{box, {items::narrow(taps), 1, 1}, backend.upload(sources), 0},
            {box, {1, 1, 1}, backend.upload(rows), 0},
            tapsOf(backend, link.rules, phase)};
}

Array<float> linearFactors(const Link& link) {
    Array<float> factors;
    for (std::size_t row = 0; row < link.to->count(); ++row) {
        const Site site = link.to->at(row);
        for (std::size_t axis = 3; axis-- > 0;) {
            if (link.rules[axis].kernel == 2) {
                factors.push_back(static_cast<float>(link.rules[axis].fraction(site[axis + 1])));
            }
        }
    }
    return factors;
}

} // namespace

Gather GatherTable::view(const Backend& backend) const {
    return {box, taps, items::viewOf(backend, entries), batchRows};
}

std::vector<Pass> findNeighbours(Backend& backend, const Link& link) {
    const Coordinates step = phaseOf(link.rules, {}).step;
    std::vector<Pass> passes;
    if (!link.to->list) {
        const Coordinates size = link.to->extent.value_or(step);
        const Sites corner =
            gridSites(1, {std::min(step[0], size[0]), std::min(step[1], size[1]), std::min(step[2], size[2])});
        for (std::size_t index = 0; index < corner.count(); ++index) {
            passes.push_back(gridPass(backend, link, phaseOf(link.rules, corner.at(index))));
        }
        return passes;
    }
    std::map<Site, Array<std::int32_t>> rowsOf;
    for (std::size_t row = 0; row < link.to->count(); ++row) {
        Site within{};
        for (std::size_t axis = 0; axis < 3 && link.rules[2].motion == Motion::Transposed; ++axis) {
            const std::int64_t place = (*link.to->list)[row][axis + 1];
            within[axis + 1] = static_cast<std::int32_t>(place - floorDivide(place, step[axis]) * step[axis]);
        }
        rowsOf[within].push_back(static_cast<std::int32_t>(row));
    }
    for (auto& [within, rows] : rowsOf) {
        passes.push_back(listedPass(backend, link, phaseOf(link.rules, within), std::move(rows)));
    }
    return passes;
}

double listedBytes(const Link& link) {
    double taps = 1;
    for (const AxisRule& rule : link.rules) {
        taps *=
            static_cast<double>(rule.kernel) / static_cast<double>(rule.motion == Motion::Transposed ? rule.stride : 1);
    }
    return bytesOf(link.to->count(), taps + 1, sizeof(std::int32_t));
}

// A mean is over the sites that are occupied, and the padding if the layer counts that.
Array<float> blendingFactors(Backend& backend, const Layer& layer, const Link& link, const Pass& pass) {
    if (layer.kind != Layer::Kind::AveragePool) {
        return layer.kind == Layer::Kind::Linear ? linearFactors(link) : Array<float>();
    }
    const Array<std::int32_t> sources = link.to->list ? backend.download(pass.sources.entries) : Array<std::int32_t>();
    Array<float> factors(link.to->count());
    for (std::size_t row = 0; row < factors.size(); ++row) {
        const Site site = link.to->at(row);
        const auto within = [&](bool padded) {
            return link.rules[0].tapsWithin(site[1], padded) * link.rules[1].tapsWithin(site[2], padded) *
                   link.rules[2].tapsWithin(site[3], padded);
        };
        const std::int64_t inside = within(false);
        const std::int64_t occupied =
            sources.empty() ? inside
                            : std::ranges::count_if(std::span(sources).subspan(row * layer.taps(), layer.taps()),
                                                    [](std::int32_t source) { return source >= 0; });
        factors[row] = 1 / static_cast<float>(
                               std::max<std::int64_t>(1, occupied + (layer.countsPadding ? within(true) - inside : 0)));
    }
    return factors;
}

} // namespace volute::network
