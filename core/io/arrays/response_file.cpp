#include "core/io/arrays/response_file.hpp"

#include "core/data/limits.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/arrays/axis_matching.hpp"

namespace volute {
namespace {

/// That of a response which is measured on a raster of 10 µs.
constexpr double usualBandwidthKhz = 100;
constexpr const char* responseRemedy =
    "Give [[girf]] a spectrum that is 1 at 0 Hz, with the shape (frequency, 3), (3, 3, frequency) or (3, 4, "
    "frequency). "
    "The last two have the input axis first, and then the outputs x, y and z, or B0, x, y and z.";

/// Where an array has its frequencies, its inputs and its outputs. An axis that it lacks has size 1.
struct ResponseLayout {
    ArrayAxis frequency;
    ArrayAxis input;
    ArrayAxis output;

    [[nodiscard]] GradientResponse::Gains gainsAt(const StoredValues& values, std::size_t bin) const {
        GradientResponse::Gains gains{};
        for (std::size_t in = 0; in < 3; ++in) {
            for (std::size_t out = 0; out < output.size; ++out) {
                // B0 comes first in a file, and last here.
                const std::size_t place = output.size == 4 ? (out + 3) % 4 : out;
                gains[in][output.size == 1 ? in : place] =
                    Complex(values.at(bin * frequency.stride + in * input.stride + out * output.stride));
            }
        }
        return gains;
    }
};

std::optional<ResponseLayout> responseLayoutOf(const StoredArray& array) {
    ArrayAxes axes = axesOf(array);
    std::ranges::stable_sort(axes, {}, &ArrayAxis::size);
    if (axes.empty() || axes.size() > 3 || static_cast<double>(axes.back().size) < limits::fewestValues ||
        (axes.size() > 1 && axes[0].size != 3) || (axes.size() > 2 && axes[1].size > 4)) {
        return std::nullopt;
    }
    return ResponseLayout{axes.back(), axes.size() > 1 ? axes[0] : ArrayAxis(),
                          axes.size() > 2 ? axes[1] : ArrayAxis()};
}

/// A real list of the response's length that rises. Values under 1000 are kilohertz.
std::vector<double> statedFrequencies(const std::string& path, const StoredArray& response, std::size_t count) {
    for (const StoredArray& array : openArrays(ArrayName(path))) {
        if (array.isComplex || array.count() != static_cast<double>(count) || array.name == response.name ||
            !lowercase(array.name.substr(array.name.find_last_of("./") + 1)).starts_with('f')) {
            continue;
        }
        const StoredValues values = array.load();
        const double unit = values.at(count - 1).real() < 1000 ? 1000 : 1;
        std::vector<double> hertz(count);
        for (std::size_t bin = 0; bin < count; ++bin) {
            hertz[bin] = unit * values.at(bin).real();
        }
        const auto fails = [](double a, double b) { return !(a < b); };
        if (std::ranges::adjacent_find(hertz, fails) == hertz.end() && hertz[0] <= 0 && hertz[count - 2] > 0) {
            return hertz;
        }
        if (hertz.front() > hertz.back()) {
            throw refusal(array.label() + ": its frequencies fall", "Reverse them, and the response with them.");
        }
    }
    return {};
}

bool passesSteadyGradients(const GradientResponse::Gains& gains) {
    return std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) { return std::abs(gains[axis][axis] - 1.0F) < 0.1; });
}

void judgeResponse(const GradientResponse& response, Findings& findings) {
    constexpr double hertz = 1000;
    Point lateMicroseconds{};
    double gainError = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        lateMicroseconds[axis] = -1e6 * std::arg(response.at(hertz)[axis][axis]) / (2 * pi * hertz);
        gainError = std::max(gainError, std::abs(response.at(0)[axis][axis].real() - 1.0));
    }
    if (std::ranges::max(lateMicroseconds) < -0.5) {
        findings.warn(
            "girf-doubtful",
            text("By the response, every gradient comes early, by {} µs or more.", -std::ranges::max(lateMicroseconds)),
            "If it was transformed with the other sign, conjugate it.");
    } else if (gainError > 0.025) {
        findings.warn(
            "girf-doubtful",
            text("The response changes a steady gradient by {}%, and the image's size with it.", 100 * gainError),
            "Unless that is true, scale it to 1 at 0 Hz.");
    }
}

} // namespace

GradientResponse readGradientResponse(const std::string& name, std::optional<double> bandwidthKhz, Findings& findings) {
    const std::vector<StoredArray> all = openArrays(ArrayName(name));
    std::vector<StoredArray> arrays = all;
    const bool hasComplex = std::ranges::any_of(arrays, &StoredArray::isComplex);
    std::erase_if(arrays,
                  [&](const StoredArray& array) { return !responseLayoutOf(array) || array.isComplex != hasComplex; });
    if (arrays.size() != 1) {
        throw refusal(text("{}: one gradient response is needed, and it holds {}", name, describeArrays(all)),
                      arrays.empty() ? responseRemedy : "Name one as [[girf FILE:NAME]].");
    }
    const ResponseLayout layout = responseLayoutOf(arrays.front()).value_or(ResponseLayout{});
    const std::size_t count = layout.frequency.size;
    limits::require(static_cast<double>(count), limits::parameterValues, name, "frequencies");
    const StoredValues values = arrays.front().load();

    std::vector<double> hertz =
        bandwidthKhz ? std::vector<double>() : statedFrequencies(ArrayName(name).path, arrays.front(), count);
    const bool isStated = !hertz.empty();
    const auto isSteady = [&](std::size_t bin) { return passesSteadyGradients(layout.gainsAt(values, bin)); };
    // 0 Hz is in the middle, or else first, as an FFT leaves it.
    std::size_t zero = !isSteady(count / 2) && isSteady(count - 1) ? 0 : count / 2;
    std::size_t end = zero + (count + 1) / 2;
    if (isStated) {
        zero = static_cast<std::size_t>(std::ranges::upper_bound(hertz, 0) - hertz.begin()) - 1;
        end = count;
    }
    if (!isSteady(zero) || !isSteady(zero + 1)) {
        throw refusal(text("{}: is not a gradient response's spectrum: its gain at 0 Hz is {}", arrays.front().label(),
                           std::abs(layout.gainsAt(values, zero)[0][0])),
                      responseRemedy);
    }
    const double step = 1000 * bandwidthKhz.value_or(usualBandwidthKhz) / static_cast<double>(count);
    GradientResponse response{.hasB0 = layout.output.size == 4};
    for (std::size_t bin = zero; bin < end; ++bin) {
        response.hertz.push_back(isStated ? hertz[bin] : static_cast<double>(bin - zero) * step);
        for (const auto& row : response.gains.emplace_back(layout.gainsAt(values, bin))) {
            if (!std::ranges::all_of(row, [](Complex gain) { return isFinite(gain); })) {
                throw refusal(text("{}: is not finite at {} Hz", arrays.front().label(), response.hertz.back()),
                              "Set the response to 0 where it was not measured.");
            }
        }
    }
    findings.note(
        "girf-read",
        text("The gradient response {} has {}{}, and reaches {} kHz{}.", arrays.front().describe(),
             layout.output.size > 1 ? "cross terms" : "no cross terms", response.hasB0 ? " and B0" : "",
             response.hertz.back() / 1000, isStated || bandwidthKhz ? "" : " if it was measured in steps of 10 µs"),
        isStated || bandwidthKhz ? "" : "The file states no frequencies. [[girf-bandwidth]] gives their span.");
    judgeResponse(response, findings);
    return response;
}

} // namespace volute
