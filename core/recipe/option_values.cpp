#include "core/recipe/option_values.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"

namespace volute {
namespace {

/// Those of DICOM's usual axial, coronal and sagittal images.
constexpr std::array<std::pair<std::string_view, Directions>, 3> namedOrientations{
    {{"axial", {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}},
     {"coronal", {{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}}},
     {"sagittal", {{{0, 1, 0}, {0, 0, -1}, {-1, 0, 0}}}}}};

constexpr std::array<std::string_view, 3> delayModes{"none", "auto", "refine"};

/// Separated by colons, since a comma may be meant as a decimal mark. Empty if any is not a plausible number.
std::vector<double> numbersIn(const std::string& value) {
    std::vector<double> numbers;
    for (const std::string& piece : split(value, ":")) {
        const auto number = parseReal(piece);
        if (!number || std::abs(*number) > 1e6) {
            return {};
        }
        numbers.push_back(*number);
    }
    return numbers;
}

template <class T, class Parse> std::vector<T> listOf(const std::string& value, const Parse& parse) {
    std::vector<T> items;
    std::ranges::transform(split(value, ","), std::back_inserter(items), parse);
    return items;
}

} // namespace

std::function<double(const std::string&)> numberBetween(double least, double most) {
    return [=](const std::string& value) {
        const auto number = parseReal(value);
        if (!number || *number < least || *number > most) {
            throw refusal(text("'{}' is not a valid number", value),
                          text("Give one from {} to {}, with a decimal point.", least, most));
        }
        return *number;
    };
}

std::size_t countBetween(const std::string& value, std::size_t least, std::size_t most) {
    const auto count = parseCount(value);
    if (!count || *count < least || *count > most) {
        throw refusal(text("'{}' is not a valid count", value),
                      text("Give a whole number from {} to {}.", least, most));
    }
    return *count;
}

std::size_t parseBytes(const std::string& value) {
    constexpr std::string_view prefixes = "kmgt";
    std::string size = lowercase(trim(value));
    const bool binary = size.ends_with("ib");
    size.resize(size.size() - (binary ? 2 : 0));
    size.resize(size.size() - (!binary && size.ends_with('b') ? 1 : 0));
    const std::size_t prefix = size.empty() ? std::string_view::npos : prefixes.find(size.back());
    const bool bare = prefix == std::string_view::npos;
    size.resize(size.size() - (bare ? 0 : 1));
    const double bytes = std::ldexp(parseReal(trim(size)).value_or(0), bare ? 0 : 10 * static_cast<int>(prefix + 1));
    if (bytes < 1 || bytes > 0x1p60 || (bare && (binary || bytes != std::floor(bytes)))) {
        throw refusal(text("'{}' is not an amount of memory", value),
                      "Give one such as 2G, 1.5G or 500M, or leave it out to use what is free.");
    }
    return static_cast<std::size_t>(bytes);
}

std::string formatBytes(std::size_t bytes) {
    for (const auto& [shift, prefix] : {std::pair(30, "G"), std::pair(20, "M"), std::pair(10, "K")}) {
        const double tenths = std::round(std::ldexp(10 * static_cast<double>(bytes), -shift));
        if (tenths >= 10 && static_cast<std::size_t>(std::ldexp(tenths / 10, shift)) == bytes) {
            return exact(tenths / 10) + prefix;
        }
    }
    return toText(bytes);
}

Extent parseMatrix(const std::string& value) {
    const std::vector<std::string> pieces = split(value, "xX");
    Extent matrix{1, 1, 1};
    for (std::size_t axis = 0; axis < pieces.size(); ++axis) {
        const std::size_t side = parseCount(pieces[axis]).value_or(0);
        if (pieces.size() < 2 || axis > 2 || side == 0 || side > limits::matrixSide) {
            throw refusal(text("'{}' is not a matrix", value),
                          text("Write it as 256x256 or 128x128x96, with sides from 1 to {}.", limits::matrixSide));
        }
        matrix[axis] = side;
    }
    return matrix;
}

Point parseFov(const std::string& value) {
    const std::vector<std::string> pieces = split(value, "xX");
    Point fov{};
    for (std::size_t axis = 0; axis < pieces.size(); ++axis) {
        const double side = parseReal(pieces[axis]).value_or(0);
        if (axis > 2 || side < 1e-3 || side > 1e6) {
            throw refusal(text("'{}' is not a field of view", value),
                          "Write it in millimetres with a decimal point, as 240, 240.5x180 or 240x240x5.");
        }
        fov[axis] = side;
    }
    return fov;
}

Point expandFov(const Point& fov, std::size_t dimensions) {
    return fov[1] > 0 ? fov : Point{fov[0], fov[0], dimensions == 3 ? fov[0] : 0};
}

std::string formatFov(const Point& fov) {
    return exact(fov[0]) + (fov[1] > 0 ? "x" + exact(fov[1]) : "") + (fov[2] > 0 ? "x" + exact(fov[2]) : "");
}

std::vector<AxisRole> parseRoles(const std::string& value) { return listOf<AxisRole>(value, parseChoice<AxisRole>); }

std::string formatRoles(const std::vector<AxisRole>& roles) { return join(roles, ",", nameOf<AxisRole>); }

IndexRange parseRange(const std::string& value) {
    std::vector<std::string> pieces = split(value, ":");
    const bool single = pieces.size() == 1;
    const bool wellFormed =
        pieces.size() <= 3 && std::ranges::all_of(pieces, [&](const std::string& piece) {
            return (piece.empty() && !single) || parseCount(piece).value_or(limits::samples) < limits::samples;
        });
    pieces.resize(3);
    const std::size_t start = parseCount(pieces[0]).value_or(0);
    const IndexRange range{start, single ? start + 1 : parseCount(pieces[1]), parseCount(pieces[2]).value_or(1)};
    if (!wellFormed || range.step == 0 || !range.contains(start)) {
        throw refusal(text("'{}' is not an index or a range", value),
                      "Write START:STOP:STEP, from 0 and with STOP left out, as 0:2000:2.");
    }
    return range;
}

std::string formatRange(const IndexRange& range) {
    if (range.step == 1 && range.stop == range.start + 1) {
        return toText(range.start);
    }
    return text("{}:{}{}", range.start, range.stop ? toText(*range.stop) : "",
                range.step > 1 ? text(":{}", range.step) : "");
}

std::vector<IndexRange> parseRanges(const std::string& value) { return listOf<IndexRange>(value, parseRange); }

std::string formatRanges(const std::vector<IndexRange>& ranges) { return join(ranges, ",", formatRange); }

AxisMap parseAxisMap(const std::string& value) {
    const std::vector<std::string> pieces = split(lowercase(value), ",");
    AxisMap map;
    for (std::size_t axis = 0; axis < std::min<std::size_t>(3, pieces.size()); ++axis) {
        map.flipped[axis] = pieces[axis].starts_with('-');
        const std::string letter = pieces[axis].substr(map.flipped[axis] || pieces[axis].starts_with('+') ? 1 : 0);
        map.source[axis] = letter.size() == 1 ? std::string_view("xyz").find(letter) : std::string::npos;
    }
    if (pieces.size() < 2 || pieces.size() > 3 || !std::ranges::is_permutation(map.source, AxisMap{}.source)) {
        throw refusal(text("'{}' does not name each axis once", value),
                      "Write which stored axis becomes x, y and z, as y,x or x,-y or -z,y,x.");
    }
    return map;
}

std::string formatAxisMap(const AxisMap& map) {
    const auto axis = [&](std::size_t index) {
        return text("{}{}", map.flipped[index] ? "-" : "", std::string(1, "xyz"[map.source[index]]));
    };
    return text("{},{},{}", axis(0), axis(1), axis(2));
}

FovShift parseFovShift(const std::string& value) {
    const std::string word = lowercase(trim(value));
    if (word == "none" || word == "position") {
        return {word == "position"};
    }
    const std::vector<double> numbers = numbersIn(value);
    if (numbers.size() < 2 || numbers.size() > 3) {
        throw refusal(text("'{}' is not a shift", value),
                      "Write none, position, or millimetres as 10:-2.5 or 10:-2.5:0.");
    }
    return {false, {numbers[0], numbers[1], numbers.size() == 3 ? numbers[2] : 0}};
}

std::string formatFovShift(const FovShift& shift) {
    if (shift.toPosition) {
        return "position";
    }
    return shift.mm == Point{} ? "none" : formatPosition(shift.mm);
}

Delays DelayChoice::inSamples(std::size_t dimensions, double dwellSeconds) const {
    Delays delays = given;
    if (isForAllAxes && dimensions == 3) {
        delays.terms[3] = delays.terms[0];
    }
    if (inMicroseconds) {
        std::ranges::for_each(delays.terms, [&](double& term) { term *= 1e-6 / dwellSeconds; });
    }
    return delays;
}

DelayChoice parseDelays(const std::string& value) {
    if (const auto* mode = std::ranges::find(delayModes, lowercase(trim(value))); mode != delayModes.end()) {
        return {static_cast<DelayChoice::Mode>(mode - delayModes.begin())};
    }
    DelayChoice choice{DelayChoice::Mode::Given};
    std::vector<std::string> pieces = split(lowercase(value), ":");
    // The second and third are the micro sign and the Greek letter.
    for (const std::string_view unit : {"us", "\u00b5s", "\u03bcs"}) {
        choice.inMicroseconds = choice.inMicroseconds || pieces.back().ends_with(unit);
        for (std::string& piece : pieces) {
            piece.resize(piece.size() - (choice.inMicroseconds && piece.ends_with(unit) ? unit.size() : 0));
        }
    }
    const std::vector<double> numbers = numbersIn(join(pieces, ":"));
    choice.isForAllAxes = numbers.size() == 1;
    if ((numbers.size() != 3 && numbers.size() != 6 && !choice.isForAllAxes) ||
        std::ranges::any_of(numbers, [](double term) { return std::abs(term) > 100; })) {
        throw refusal(text("'{}' is not a set of delays", value),
                      "Write none, auto, refine, or up to 100 samples each as X:Y:XY, such as -0.6:-0.65:0. In 3D, add "
                      ":Z:XZ:YZ. One number serves all axes, and microseconds end in us, as in -3us.");
    }
    std::ranges::copy(numbers, choice.given.terms.begin());
    choice.given.terms[1] = choice.given.terms[choice.isForAllAxes ? 0 : 1];
    return choice;
}

std::string formatDelays(const DelayChoice& choice) {
    if (choice.mode != DelayChoice::Mode::Given) {
        return std::string(delayModes.at(static_cast<std::size_t>(choice.mode)));
    }
    const std::size_t terms = choice.given.isInPlane() ? 3 : 6;
    return join(std::span(choice.given.terms).first(choice.isForAllAxes ? 1 : terms), ":", exact) +
           (choice.inMicroseconds ? "us" : "");
}

Trim parseTrim(const std::string& value) {
    const std::vector<std::string> pieces = split(value, ":");
    const auto countAt = [&](std::size_t index) {
        return index < pieces.size() && !pieces[index].empty() ? parseCount(pieces[index]).value_or(limits::samples)
                                                               : 0;
    };
    if (pieces.size() > 2 || std::max(countAt(0), countAt(1)) >= limits::samples) {
        throw refusal(text("'{}' does not count samples", value),
                      "Write how many to leave out at the start and at the end of each readout, as 4:2.");
    }
    return {countAt(0), countAt(1)};
}

std::string formatTrim(const Trim& trim) { return trim == Trim{} ? "" : text("{}:{}", trim.start, trim.end); }

SpokeRamp parseRamp(const std::string& value) {
    const std::vector<double> numbers = numbersIn(value);
    if (numbers.empty() || numbers.size() > 2 || numbers[0] < 0) {
        throw refusal(
            text("'{}' is not a ramp", value),
            "Write for how many samples the gradient rises, and perhaps for how many it waits before, as 10:2.");
    }
    return {numbers[0], numbers.size() == 2 ? numbers[1] : 0};
}

std::string formatRamp(const SpokeRamp& ramp) {
    return exact(ramp.samples) + (ramp.delay != 0 ? ":" + exact(ramp.delay) : "");
}

std::vector<double> parseMilliseconds(const std::string& value) { return listOf<double>(value, numberBetween(0, 1e5)); }

std::string formatMilliseconds(const std::vector<double>& times) { return join(times, ",", exact); }

Split parseSplit(const std::string& value) {
    const std::vector<std::string> pieces = split(lowercase(value), ":@");
    const auto* kind = std::ranges::find(splitKinds, pieces.front());
    const auto countAt = [&](std::size_t index) {
        return index < pieces.size() ? parseCount(pieces[index]).value_or(0) : 1;
    };
    const bool cuts = value.find('@') != std::string::npos;
    const Split parsed{static_cast<AxisKind>(kind - splitKinds.begin()), cuts ? 2 : countAt(1), countAt(2),
                       cuts ? countAt(1) : 0};
    if (kind == splitKinds.end() || pieces.size() > (cuts ? 2 : 3) || parsed.images < 2 ||
        parsed.images > Split::mostImages || parsed.stretch == 0 || parsed.stretch > limits::readouts ||
        (cuts && parsed.cut == 0)) {
        throw refusal(text("'{}' is not a way to split the readouts", value),
                      text("Write echoes, slices or frames, then :3 for three that take turns, :3:100 for turns of 100 "
                           "readouts, or @100 for two that part there. At most {} images can be made.",
                           Split::mostImages));
    }
    return parsed;
}

Passes parsePasses(const std::string& value) {
    const std::vector<std::string> pieces = split(lowercase(value), ":");
    const Passes passes{parseCount(pieces.back()).value_or(0), pieces.front() == "trajectory"};
    if (pieces.size() != 2 || (!passes.ofTrajectory && pieces.front() != "samples") || passes.count < 2 ||
        passes.count > limits::readouts) {
        throw refusal(text("'{}' is not an order of readouts", value),
                      "Write samples:2 if the samples hold the even readouts first and then the odd ones, or "
                      "trajectory:2 if the trajectory does.");
    }
    return passes;
}

Displacement parseMotion(const std::string& value) {
    Displacement motion;
    for (const std::string& piece : split(value, ",")) {
        const auto readout = parseCount(split(piece, ":").front());
        const std::vector<double> pixels = numbersIn(piece.substr(piece.find(':') + 1));
        if (!readout || pixels.size() < 2 || pixels.size() > 3 ||
            (!motion.knots.empty() && *readout <= motion.knots.back().readout)) {
            motion.knots.clear();
            break;
        }
        motion.knots.push_back({*readout, {pixels[0], pixels[1], pixels.size() == 3 ? pixels[2] : 0}});
    }
    if (motion.knots.size() < 2) {
        throw refusal(text("'{}' is not a motion", value),
                      "Write the shift in pixels at two or more rising readouts, as 99:0:0,100:2.5:-1.");
    }
    return motion;
}

Point parseScale(const std::string& value) {
    const std::vector<double> factors = numbersIn(value);
    if (factors.size() < 2 || factors.size() > 3 || std::ranges::min(factors) <= 0) {
        throw refusal(text("'{}' is not a scale", value), "Write a positive factor for each component, as 1:1:0.0625.");
    }
    return {factors[0], factors[1], factors.size() == 3 ? factors[2] : 1};
}

std::vector<Complex> parseCoilWeights(const std::string& value) {
    std::vector<Complex> weights;
    if (const auto coil = parseCount(trim(value)); coil && *coil < limits::coils) {
        weights.resize(*coil);
        weights.emplace_back(1);
        return weights;
    }
    return listOf<Complex>(value, [&](const std::string& piece) {
        const std::vector<double> parts = numbersIn(piece);
        if (parts.size() != 2) {
            throw refusal(text("'{}' is not a combination of coils", value),
                          "Write one coil's index, or a real and an imaginary part for each coil, as 1:0,0:-0.5.");
        }
        return Complex(std::complex<double>(parts[0], parts[1]));
    });
}

std::string formatCoilWeights(const std::vector<Complex>& weights) {
    return join(weights, ",", [](Complex weight) { return fmt::format("{}:{}", weight.real(), weight.imag()); });
}

Point parsePosition(const std::string& value) {
    const std::vector<double> numbers = numbersIn(value);
    if (numbers.size() != 3) {
        throw refusal(text("'{}' is not a position", value),
                      "Write millimetres to the patient's left, back and head, as 10:-2.5:30.");
    }
    return {numbers[0], numbers[1], numbers[2]};
}

std::string formatPosition(const Point& position) { return join(position, ":", exact); }

Directions parseOrientation(const std::string& value) {
    for (const auto& [name, directions] : namedOrientations) {
        if (lowercase(trim(value)) == name) {
            return directions;
        }
    }
    const std::vector<double> numbers = numbersIn(value);
    Pose pose;
    for (std::size_t i = 0; i < numbers.size() && (numbers.size() == 6 || numbers.size() == 9); ++i) {
        pose.directions[i / 3][i % 3] = numbers[i];
    }
    if (numbers.size() == 6) {
        pose.directions[2] = cross(pose.directions[0], pose.directions[1]);
    }
    if (!pose.isValid()) {
        throw refusal(
            text("'{}' is not an orientation", value),
            "Write axial, coronal, sagittal, or unit vectors at right angles for x and y in LPS, as 1:0:0:0:1:0.");
    }
    return pose.directions;
}

std::string formatOrientation(const Directions& directions) {
    for (const auto& [name, known] : namedOrientations) {
        if (directions == known) {
            return std::string(name);
        }
    }
    return join(directions, ":", formatPosition);
}

} // namespace volute
