#include "core/pipeline/stages/noise_scan.hpp"

#include "core/base/statistics.hpp"
#include "core/base/text.hpp"
#include "core/io/formats.hpp"
#include "core/io/images/image_array.hpp"
#include "core/io/open_scan.hpp"

#include <numeric>

namespace volute {
namespace {

constexpr std::size_t mostNoiseSamples = std::size_t{1} << 17;

/// valueAt(sample, coil)
template <class ValueAt>
Array<Complex> finiteRows(std::size_t samples, const std::vector<std::size_t>& fileCoils, const ValueAt& valueAt) {
    Array<Complex> rows;
    for (std::size_t sample = 0; sample < samples; ++sample) {
        const auto valueOf = [&](std::size_t coil) { return Complex(valueAt(sample, coil)); };
        if (std::ranges::all_of(fileCoils, [&](std::size_t coil) { return isFinite(valueOf(coil)); })) {
            std::ranges::transform(fileCoils, std::back_inserter(rows), valueOf);
        }
    }
    return rows;
}

NoiseScan noiseIn(const Scan& noise, const std::vector<std::size_t>& fileCoils, Observer& observer) {
    const std::size_t samples = noise.sampleCount();
    Array<Complex> byCoil(samples * noise.coils);
    noise.readSamples(noise, byCoil, observer);
    return {finiteRows(samples, fileCoils,
                       [&](std::size_t sample, std::size_t coil) { return byCoil[coil * samples + sample]; }),
            noise.readouts.front().dwellMicroseconds};
}

NoiseScan noiseInArray(const std::string& name, std::size_t coils, const std::vector<std::size_t>& fileCoils) {
    const ImageArray array = readImageArray(name);
    if (coils > 1 && std::ranges::count(array.shape, coils) != 1) {
        throw refusal(text("{}: its shape is ({}), and exactly one axis must count the scan's {}", name,
                           join(array.shape, ", "), counted(coils, "coil")),
                      "Save the noise as (coil, sample).");
    }
    std::size_t stride = 1;
    for (auto side = array.shape.begin(); coils > 1 && *side != coils; ++side) {
        stride *= *side;
    }
    return {finiteRows(std::min(array.size() / coils, mostNoiseSamples), fileCoils,
                       [&](std::size_t sample, std::size_t coil) {
                           return array.at((sample / stride * coils + coil) * stride + sample % stride);
                       })};
}

/// The power of noise has a mean of 1.44 times its median at most, and that of an echo far more.
void requireNoise(const NoiseScan& noise, std::size_t coils, const std::string& name) {
    std::vector<double> powers(noise.rows.size() / coils);
    for (std::size_t i = 0; i < noise.rows.size(); ++i) {
        powers[i / coils] += squaredMagnitude(noise.rows[i]);
    }
    const double mean =
        std::reduce(powers.begin(), powers.end()) / static_cast<double>(std::max<std::size_t>(powers.size(), 1));
    if (!(mean < 3 * median(powers))) {
        throw refusal(text("{}: [[noise-from]] needs noise alone, and these samples {}", name,
                           mean > 0 ? "have an echo" : "are all zero or not finite"),
                      "Name a noise measurement, or a scan that has noise readouts.");
    }
}

} // namespace

bool hasNoiseScan(const Scan& scan, const Recipe& recipe) {
    return recipe.hasFile("noise-from") || !scan.only(ReadoutRole::Noise).readouts.empty();
}

NoiseScan readNoise(const Scan& scan, const Recipe& recipe, const std::vector<std::size_t>& fileCoils,
                    Observer& observer) {
    const std::string name = recipe.file("noise-from");
    if (name.empty()) {
        return noiseIn(scan.only(ReadoutRole::Noise), fileCoils, observer);
    }
    const auto inRecords = [&] {
        Findings unseen;
        Scan other = openScan({.input = name, .onlyToDescribe = true, .takesNoise = true}, unseen, observer);
        if (other.coils != scan.coils) {
            throw refusal(text("{}: it has {}, and the scan has {}", name, counted(other.coils, "coil"), scan.coils),
                          "Give [[noise-from]] a measurement with the same coils.");
        }
        std::erase_if(other.readouts, [](const Readout& readout) { return readout.first >= mostNoiseSamples; });
        return noiseIn(other, fileCoils, observer);
    };
    const auto read = [&] {
        return recogniseFormat(ArrayName(name)).openRecords != nullptr ? inRecords()
                                                                       : noiseInArray(name, scan.coils, fileCoils);
    };
    try {
        NoiseScan noise = read();
        requireNoise(noise, fileCoils.size(), name);
        return noise;
    } catch (const Error& error) {
        throw error.about(name);
    }
}

} // namespace volute
