#include "core/compute/watch.hpp"

#include "core/base/text.hpp"
#include "core/compute/cpu/vector_kernels.hpp"

#include <bit>

namespace volute {
namespace {

constexpr std::uint64_t emptyDigest = 0xcbf29ce484222325;

template <class Value> std::uint64_t digestWith(std::uint64_t digest, Value value) {
    for (const float part : {std::real(value), std::imag(value)}) {
        digest = (digest ^ (std::isnan(part) ? 0x7fc00000U : std::bit_cast<std::uint32_t>(part))) * 0x100000001b3;
    }
    return digest;
}

template <class Value> void append(BadValues& bad, std::span<const Value> values) {
    for (const Value value : values) {
        const ValueScan scan = ValueScan::of(bad.mask.size(), std::real(value), std::imag(value));
        bad.found.add(scan);
        bad.mask.push_back(!scan.allFinite());
        bad.infinite.push_back(scan.infinities > 0);
        bad.digest = digestWith(bad.digest, value);
    }
}

/// A piece at a time, since there may be no room for a copy.
template <class Value> BadValues examineBuffer(Backend& backend, BufferView<const Value> values, const Layout& layout) {
    constexpr std::size_t pieceValues = std::size_t{1} << 18;
    BadValues bad{.layout = layout, .digest = emptyDigest};
    bad.mask.reserve(values.size());
    Array<Value> piece;
    for (std::size_t first = 0; first < values.size(); first += piece.size()) {
        piece.resize(std::min(pieceValues, values.size() - first));
        backend.download<Value>(values.subview(first, piece.size()), piece);
        append<Value>(bad, piece);
    }
    return bad;
}

template <class Value>
ValueScan judged(Backend& backend, BufferView<const Value> values, const Layout& layout, const ValueScan& found) {
    if (found.allFinite()) {
        return found;
    }
    BadValues bad = examineBuffer(backend, values, layout);
    bad.found = found; // a faulty device need not show the same values twice
    throw ValueFault(std::move(bad));
}

} // namespace

std::optional<Extent> BadValues::voxel() const {
    if (!layout.matrix || found.allFinite()) {
        return std::nullopt;
    }
    return placeIn(*layout.matrix, row() % volumeOf(*layout.matrix));
}

std::optional<std::size_t> BadValues::coil() const {
    if (layout.lanes == 0 || found.allFinite()) {
        return std::nullopt;
    }
    return layout.firstCoil + found.firstBad % layout.lanes;
}

std::string BadValues::describe() const {
    if (residual && std::isfinite(*residual) && *residual < 0) {
        return "the solver diverged: its image grows where neither the samples nor a penalty hold it";
    }
    if (residual) {
        return text("the solver diverged: its residual is {}",
                    std::isfinite(*residual) ? text("{} times the data", *residual) : "not finite");
    }
    std::vector<std::string> kinds;
    for (const auto& [count, kind] : {std::pair(found.nans, " NaN"), std::pair(found.infinities, " infinite")}) {
        if (count > 0) {
            kinds.push_back(text("{}{}", count, kind));
        }
    }
    std::vector<std::string> places;
    if (const auto place = voxel(); place && layout.matrix) {
        places.push_back("voxel " + join(std::span(*place).first(dimensionsOf(*layout.matrix)), ", "));
    }
    if (const std::string readout =
            volute::describe({inFile.readout, inFile.coil ? inFile.coil : coil(), inFile.sample});
        !readout.empty()) {
        places.push_back(readout);
    }
    if (layer) {
        places.push_back(layer->second);
    }
    return text("{}{}{}{}, the first at index {}{}", join(kinds, " and "),
                found.nans + found.infinities == 1 ? " value in " : " values in ", layout.name,
                layer ? " of " + layer->first : "", found.firstBad,
                places.empty() ? "" : text(" ({})", join(places, "; ")));
}

ValueFault::ValueFault(BadValues values)
    : Error(Kind::Failed, values.describe(), "Check the device with `volute selftest`."),
      values_(std::make_shared<BadValues>(std::move(values))) {}

ValueScan watch(Backend& backend, Input values, const Layout& layout) {
    return judged(backend, values, layout, backend.scan(values));
}

ValueScan watch(Backend& backend, RealInput values, const Layout& layout) {
    return judged(backend, values, layout, backend.scan(values));
}

ValueScan watch(std::span<const Complex> values, const Layout& layout) {
    const ValueScan found = cpu::scanValues(values, 0);
    if (found.allFinite()) {
        return found;
    }
    BadValues bad{.layout = layout, .digest = emptyDigest};
    append(bad, values);
    throw ValueFault(std::move(bad));
}

void requireFinite(Backend& backend, Input values, const Layout& layout, const ValueScan& found) {
    judged(backend, values, layout, found);
}

BadValues examine(Backend& backend, Input values, const Layout& layout) {
    return examineBuffer(backend, values, layout);
}

std::uint64_t digestOf(std::span<const Complex> values) {
    std::uint64_t digest = emptyDigest;
    std::ranges::for_each(values, [&](Complex value) { digest = digestWith(digest, value); });
    return digest;
}

} // namespace volute
