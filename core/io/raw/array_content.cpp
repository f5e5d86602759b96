#include "core/io/raw/array_content.hpp"

#include "core/base/random.hpp"
#include "core/base/statistics.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/raw/axis_roles.hpp"

namespace volute {
namespace {

constexpr std::size_t draws = 4096;

/// The same places every time.
std::vector<std::size_t> drawPlaces(std::size_t count) {
    Random random(1);
    std::vector<std::size_t> places(draws);
    std::ranges::generate(places, [&] {
        return std::min(count - 1, static_cast<std::size_t>(random.uniform() * static_cast<double>(count)));
    });
    return places;
}

/// Reads no more than it must.
std::vector<std::complex<double>> valuesAt(const StoredArray& array, const std::vector<std::size_t>& places) {
    if (!array.plain) {
        const StoredValues all = array.load();
        return mapped<std::vector<std::complex<double>>>(places, [&](std::size_t place) { return all.at(place); });
    }
    const InputFile file(array.files.front());
    const PlainLayout layout = *array.plain;
    StoredValues one{Array<std::byte>(2 * layout.type.bytes), layout.type, StoredValues::Parts::Interleaved, 1};
    return mapped<std::vector<std::complex<double>>>(places, [&](std::size_t place) {
        file.read(layout.offset + place * one.bytes.size(), one.bytes);
        if (layout.bigEndian) {
            one.swapBytes();
        }
        return one.at(0);
    });
}

/// Of the pairs that are finite; 0 if nothing varies.
double correlation(const std::vector<std::pair<double, double>>& pairs) {
    double count = 0;
    std::array<double, 5> sums{};
    for (const auto& [a, b] : pairs) {
        if (std::isfinite(a + b)) {
            count += 1;
            std::ranges::transform(sums, std::array{a, b, a * a, b * b, a * b}, sums.begin(), std::plus());
        }
    }
    const auto [a, b, aa, bb, ab] = sums;
    const double spreadA = count * aa - a * a;
    const double spreadB = count * bb - b * b;
    // Below this the logarithms differ by rounding alone.
    return spreadA > 1e-6 * count * count && spreadB > 0 ? (count * ab - a * b) / std::sqrt(spreadA * spreadB) : 0;
}

} // namespace

std::vector<double> signalAgainstRadius(const StoredArray& data, const StoredValues& trajectory,
                                        const std::vector<Match>& matches) {
    const std::vector<std::size_t> places = drawPlaces(static_cast<std::size_t>(data.count()));
    const std::vector<std::complex<double>> samples = valuesAt(data, places);
    return mapped<std::vector<double>>(matches, [&](const Match& match) {
        std::vector<std::pair<double, double>> pairs;
        for (std::size_t draw = 0; draw < draws; ++draw) {
            std::size_t offset = 0;
            for (std::size_t axis = 0; axis < match.data.size(); ++axis) {
                offset += places[draw] / match.data[axis].stride % match.data[axis].size * match.strides[axis];
            }
            pairs.emplace_back(std::log(std::abs(samples[draw])), length(trajectoryPoint(trajectory, match, offset)));
        }
        return correlation(pairs);
    });
}

bool isSmoothPath(const StoredArray& array) {
    const StoredValues values = array.load();
    double largest = 0;
    double energy = 0;
    for (std::size_t place = 0; place < values.count; ++place) {
        if (const double square = std::norm(values.at(place)); std::isfinite(square)) {
            largest = std::max(largest, square);
            energy += square;
        }
    }
    // A spoke reaches 1.7 times its root mean square, and a dense spiral 3 times; samples peak far higher.
    constexpr double highestPeak = 4;
    if (largest > highestPeak * highestPeak * energy / static_cast<double>(values.count)) {
        return false;
    }
    const std::vector<std::size_t> places = drawPlaces(values.count);
    return std::ranges::any_of(axesOf(array), [&](const ArrayAxis& axis) {
        std::vector<double> bends;
        for (const std::size_t place : places) {
            if (place / axis.stride % axis.size + 2 < axis.size) {
                const std::complex<double> step = values.at(place + axis.stride) - values.at(place);
                const std::complex<double> next = values.at(place + 2 * axis.stride) - values.at(place + axis.stride);
                if (const double bend = std::abs(next - step) / std::abs(step); std::isfinite(bend)) {
                    bends.push_back(bend);
                }
            }
        }
        return !bends.empty() && median(bends) < 0.3;
    });
}

} // namespace volute
