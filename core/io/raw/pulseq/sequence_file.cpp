#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/file/text_file.hpp"
#include "core/io/raw/pulseq/sequence.hpp"
#include "core/io/raw/pulseq/sequence_text.hpp"

namespace volute::pulseq {
namespace {

constexpr double microsecond = 1e-6;
constexpr std::string_view binaryMagic = "\x01pulseq\x02";
constexpr std::size_t longestChain = 256;

/// From a file's ids to the places in a table.
class IdTable {
public:
    IdTable(const SequenceText& source, const char* kind) : source_(source), kind_(kind) {}

    void add(std::string_view id, std::size_t place) {
        if (!places_.emplace(source_.whole(id), static_cast<std::uint32_t>(place)).second) {
            throw source_.wrong(id, text("{} {} is defined twice", kind_, id));
        }
    }
    std::uint32_t operator[](std::string_view id) const {
        if (id == "0") {
            return 0;
        }
        const auto found = places_.find(source_.whole(id));
        if (found == places_.end()) {
            throw source_.wrong(id, text("{} {} is not in the file", kind_, id));
        }
        return found->second;
    }

private:
    const SequenceText& source_;
    const char* kind_;
    std::unordered_map<std::size_t, std::uint32_t> places_;
};

/// What follows from a pulse's shapes, for an amplitude of 1 Hz.
struct PulseForm {
    double centre;
    double duration;
    double turns;
};

Directions rotationOf(std::array<double, 4> quaternion) {
    const auto [w, x, y, z] = quaternion;
    const double scale = 2 / (w * w + x * x + y * y + z * z);
    return {Point{1, 0, 0} + scale * Point{-y * y - z * z, x * y + w * z, x * z - w * y},
            Point{0, 1, 0} + scale * Point{x * y - w * z, -x * x - z * z, y * z + w * x},
            Point{0, 0, 1} + scale * Point{x * z + w * y, y * z - w * x, -x * x - y * y}};
}

class SequenceParser {
public:
    explicit SequenceParser(const std::string& path) : source_(path), sequence_{.path = path} {}

    Sequence parse() {
        readVersion();
        source_.forEachRow("DEFINITIONS", 0,
                           [&](Row row) { sequence_.definitions[std::string(row[0])] = join(row.subspan(1), " "); });
        source_.readShapes(minor_ >= 4);
        readGradients();
        readPulses();
        source_.forEachRow("ADC", minor_ >= 5 ? 9 : 6, [&](Row row) {
            adcs_.add(row[0], sequence_.adcs.size());
            sequence_.adcs.push_back(
                {source_.whole(row[1]), source_.seconds(row[2], 1e-9), source_.seconds(row[3], microsecond)});
            if (sequence_.adcs.back().samples == 0 || sequence_.adcs.back().dwell == 0) {
                throw source_.wrong(row[0], "an ADC event has no samples or no dwell time");
            }
        });
        readExtensions();
        readBlocks();
        return std::move(sequence_);
    }

private:
    void readVersion() {
        std::map<std::string_view, std::string_view> parts;
        source_.forEachRow("VERSION", 2, [&](Row row) { parts[row[0]] = row[1]; });
        sequence_.version = text("{}.{}.{}", parts["major"], parts["minor"], parts["revision"]);
        minor_ = parseCount(parts["minor"]).value_or(0);
        if (parts["major"] != "1" || minor_ < 2 || minor_ > 5) {
            throw refusal(text("{}: {}, and Volute reads Pulseq 1.2 to 1.5", sequence_.path,
                               parts["major"].empty() ? "it states no version" : "its version is " + sequence_.version),
                          "Write the sequence in one of those versions.");
        }
    }

    /// Before version 1.4, the rasters are fixed.
    [[nodiscard]] double raster(const std::string& key, double before) const {
        const std::vector<double> stated = sequence_.numbers(key);
        if (stated.size() == 1 && stated[0] > 0 && stated[0] < 1) {
            return stated[0];
        }
        if (minor_ >= 4) {
            throw refusal(text("{}: has no valid definition of {}, which its version needs", sequence_.path, key),
                          "Check that the Pulseq file is whole, or write it again.");
        }
        return before;
    }

    void addCorner(std::size_t first, double seconds, double height) {
        Array<Corner>& corners = sequence_.corners;
        const Corner last = corners.size() > first ? corners.back() : Corner{seconds, 0, 0};
        corners.push_back({seconds, height, last.area + (seconds - last.seconds) * (height + last.height) / 2});
    }

    /// `ends` are the heights before and after the shape's own, where the file has them.
    void addShapeCorners(std::string_view shape, std::string_view times,
                         std::optional<std::pair<double, double>> ends) {
        const double step = raster("GradientRasterTime", 10 * microsecond);
        const Array<double>& heights = source_.shape(shape);
        const std::size_t first = sequence_.corners.size();
        limits::require(static_cast<double>(first + heights.size()), limits::shapeSamples, sequence_.path,
                        "samples of gradients");
        const bool isOversampled = times == "-1";
        if (!isOversampled && times != "0") {
            const Array<double>& rasters = source_.shape(times);
            if (rasters.size() != heights.size() || !std::ranges::is_sorted(rasters)) {
                throw source_.wrong(times, text("shape {} does not give rising times for shape {}", times, shape));
            }
            for (std::size_t i = 0; i < heights.size(); ++i) {
                addCorner(first, rasters[i] * step, heights[i]);
            }
            return;
        }
        const auto timeOf = [&](std::size_t i) {
            return step * (static_cast<double>(i) * (isOversampled ? 0.5 : 1) + 0.5);
        };
        addCorner(first, 0, ends ? ends->first : heights.front());
        for (std::size_t i = 0; i < heights.size(); ++i) {
            addCorner(first, timeOf(i), heights[i]);
        }
        addCorner(first, timeOf(heights.size() - 1) + step / 2, ends ? ends->second : heights.back());
    }

    void readGradients() {
        source_.forEachRow("TRAP", 6, [&](Row row) {
            gradients_.add(row[0], sequence_.gradients.size());
            const std::size_t first = sequence_.corners.size();
            sequence_.gradients.push_back({source_.real(row[1]), source_.seconds(row[5], microsecond), first, 4});
            addCorner(first, 0, 0);
            for (const std::size_t part : {2, 3, 4}) {
                addCorner(first, sequence_.corners.back().seconds + source_.seconds(row[part], microsecond),
                          part == 4 ? 0 : 1);
            }
        });
        // Gradients that differ in their amplitude alone share their corners.
        std::map<std::tuple<std::string_view, std::string_view, std::optional<std::pair<double, double>>>, Gradient>
            made;
        source_.forEachRow("GRADIENTS", std::array{4, 4, 5, 7}.at(minor_ - 2), [&](Row row) {
            const double amplitude = source_.real(row[1]);
            const std::string_view shape = row[minor_ >= 5 ? 4 : 2];
            const std::string_view times = minor_ >= 4 ? row[row.size() - 2] : "0";
            const auto heightOf = [&](std::string_view word) {
                return std::abs(amplitude) > 1e-9 ? std::round(source_.real(word) / amplitude * 1e4) / 1e4 : 0;
            };
            const auto ends = minor_ >= 5 ? std::optional(std::pair(heightOf(row[2]), heightOf(row[3]))) : std::nullopt;
            Gradient& shared = made[{shape, times, ends}];
            if (shared.count == 0) {
                shared.first = sequence_.corners.size();
                addShapeCorners(shape, times, ends);
                shared.count = sequence_.corners.size() - shared.first;
            }
            gradients_.add(row[0], sequence_.gradients.size());
            sequence_.gradients.push_back(
                {amplitude, source_.seconds(row.back(), microsecond), shared.first, shared.count});
        });
    }

    [[nodiscard]] PulseForm formOf(std::string_view magnitude, std::string_view phase, std::string_view times) const {
        const double step = raster("RadiofrequencyRasterTime", microsecond);
        const Array<double>& heights = source_.shape(magnitude);
        const Array<double>& turns = phase == "0" ? Array<double>(heights.size()) : source_.shape(phase);
        const Array<double>& rasters = times == "0" ? Array<double>() : source_.shape(times);
        if (turns.size() != heights.size() || (times != "0" && rasters.size() != heights.size())) {
            throw source_.wrong(magnitude, "the shapes of a pulse differ in length");
        }
        const auto timeOf = [&](std::size_t i) {
            return step * (rasters.empty() ? static_cast<double>(i) + 0.5 : rasters[i]);
        };
        const double peak = std::abs(std::ranges::max(heights, {}, [](double height) { return std::abs(height); }));
        std::complex<double> sum;
        std::vector<double> peaks;
        for (std::size_t i = 0; i < heights.size(); ++i) {
            const double span =
                rasters.empty()
                    ? step
                    : (timeOf(std::min(i + 1, heights.size() - 1)) - timeOf(std::max<std::size_t>(i, 1) - 1)) / 2;
            sum += span * heights[i] * std::polar(1.0, 2 * pi * turns[i]);
            peaks.insert(peaks.end(), std::abs(heights[i]) >= 0.99999 * peak ? 1 : 0, timeOf(i));
        }
        return {(peaks.front() + peaks.back()) / 2, timeOf(heights.size() - 1) + (rasters.empty() ? step / 2 : 0),
                std::abs(sum)};
    }

    void readPulses() {
        std::map<std::array<std::string_view, 3>, PulseForm> forms;
        std::vector<std::pair<std::size_t, bool>> unnamed; // and whether it may saturate fat
        source_.forEachRow("RF", std::array{7, 7, 8, 12}.at(minor_ - 2), [&](Row row) {
            const std::array<std::string_view, 3> shapes{row[2], row[3], minor_ >= 4 ? row[4] : "0"};
            if (!forms.contains(shapes)) {
                forms[shapes] = formOf(shapes[0], shapes[1], shapes[2]);
            }
            const PulseForm& form = forms[shapes];
            const double delay = source_.seconds(row[minor_ >= 5 ? 6 : row.size() - 3], microsecond);
            Pulse pulse{.centre = delay + (minor_ >= 5 ? source_.real(row[5]) * microsecond : form.centre),
                        .end = delay + form.duration,
                        .hertz = source_.real(row[minor_ >= 5 ? 9 : row.size() - 2]),
                        .flipDegrees = 360 * form.turns * std::abs(source_.real(row[1]))};
            const char use = minor_ >= 5 ? row.back().front() : 'u';
            if (use == 'u') {
                const bool isBelowWater = pulse.hertz < -50 || (minor_ >= 5 && source_.real(row[7]) < -3);
                unnamed.emplace_back(sequence_.pulses.size(), form.duration > 6e-3 && isBelowWater);
            } else if (use == 'e' || use == 'r') {
                pulse.use = use == 'e' ? PulseUse::Excitation : PulseUse::Refocusing;
            }
            pulses_.add(row[0], sequence_.pulses.size());
            sequence_.pulses.push_back(pulse);
        });
        guessUses(unnamed);
    }

    /// Up to 90° a pulse excites, as the toolboxes have it. So does the weakest of a sequence that has none such.
    void guessUses(const std::vector<std::pair<std::size_t, bool>>& unnamed) {
        double weakest = std::ranges::count(sequence_.pulses, PulseUse::Excitation, &Pulse::use) > 0 ? 0 : 170;
        for (const auto& [index, maySaturate] : unnamed) {
            const double flip = sequence_.pulses[index].flipDegrees;
            weakest = flip > 0 && !maySaturate ? std::min(weakest, flip) : weakest;
        }
        for (const auto& [index, maySaturate] : unnamed) {
            Pulse& pulse = sequence_.pulses[index];
            if (pulse.flipDegrees < 1.005 * std::max(90.0, weakest)) {
                pulse.use = PulseUse::Excitation;
            } else if (!maySaturate || pulse.flipDegrees > 130) {
                pulse.use = PulseUse::Refocusing;
            }
        }
    }

    Extension extensionFrom(std::string_view table, Row row) {
        using enum Extension::Kind;
        if ((table == "LABELSET" || table == "LABELINC") && row.size() == 3) {
            const std::optional<Label> label = fromName<Label>(row[2]);
            const Extension::Kind kind = table == "LABELSET" ? SetLabel : AddToLabel;
            return {label ? kind : Other, label.value_or(Label::Lin),
                    static_cast<std::int32_t>(std::clamp(source_.real(row[1]), -1e9, 1e9))};
        }
        if (table == "ROTATIONS" && row.size() == 5) {
            sequence_.rotations.push_back(
                rotationOf({source_.real(row[1]), source_.real(row[2]), source_.real(row[3]), source_.real(row[4])}));
            if (Pose{{}, sequence_.rotations.back()}.isValid()) {
                return {.kind = Rotation, .value = static_cast<std::int32_t>(sequence_.rotations.size() - 1)};
            }
        }
        if (table == "LABELSET" || table == "LABELINC" || table == "ROTATIONS") {
            throw source_.wrong(row[0], text("this is not a valid row of {}", table));
        }
        if (table == "TRIGGERS" && row.size() > 1 && row[1] == "2") {
            return {Trigger};
        }
        return {table == "DELAYS" ? SoftDelay : Other};
    }

    void readExtensions() {
        constexpr std::array known{"", "LABELSET", "LABELINC", "ROTATIONS", "TRIGGERS", "DELAYS", "RF_SHIMS"};
        for (const std::string& name : split(sequence_.definitions["RequiredExtensions"], " ")) {
            if (std::ranges::count(known, name) == 0) {
                throw refusal(
                    text("{}: it requires the extension {}, which Volute does not know", sequence_.path, name),
                    "Work out its trajectory with the toolbox that wrote it, and give that with [[traj]].");
            }
        }
        std::vector<std::array<std::string_view, 4>> links;
        std::map<std::pair<std::size_t, std::size_t>, Extension> entries; // by type and id
        std::map<std::size_t, std::string_view> tables;
        std::optional<std::size_t> type;
        source_.forEachRow("EXTENSIONS", 0, [&](Row row) {
            if (row[0] == "extension" && row.size() == 3) {
                tables[type.emplace(source_.whole(row[2]))] = row[1];
            } else if (type && std::ranges::count(known, tables[*type]) > 0) {
                entries[{*type, source_.whole(row[0])}] = extensionFrom(tables[*type], row);
            } else if (!type && row.size() == 4) {
                extensions_.add(row[0], links.size() + 1);
                links.push_back({row[0], row[1], row[2], row[3]});
            } else if (!type) {
                throw source_.wrong(row[0], "a row of [EXTENSIONS] has 4 fields");
            }
        });
        for (const auto& [id, kind, reference, next] : links) {
            const auto table = tables.find(source_.whole(kind));
            const auto entry = entries.find({source_.whole(kind), source_.whole(reference)});
            if (table == tables.end() || (entry == entries.end() && std::ranges::count(known, table->second) > 0)) {
                throw source_.wrong(id, text("extension {} names an entry that is not in the file", id));
            }
            sequence_.extensions.push_back(entry == entries.end() ? Extension() : entry->second);
            sequence_.extensions.back().next = extensions_[next];
        }
    }

    /// When the last of its events ends.
    [[nodiscard]] double endOf(const Block& block) const {
        const Adc& adc = sequence_.adcs[block.adc];
        double end =
            std::max(sequence_.pulses[block.pulse].end, adc.delay + adc.dwell * static_cast<double>(adc.samples));
        for (const std::uint32_t index : block.gradients) {
            if (const Gradient& gradient = sequence_.gradients[index]; gradient.count > 0) {
                end = std::max(end, gradient.delay + sequence_.corners[gradient.first + gradient.count - 1].seconds);
            }
        }
        return end;
    }

    void readBlocks() {
        IdTable waits(source_, "delay");
        std::vector<double> waitSeconds{0};
        source_.forEachRow("DELAYS", 2, [&](Row row) {
            waits.add(row[0], waitSeconds.size());
            waitSeconds.push_back(source_.seconds(row[1], microsecond));
        });
        const double step = raster("BlockDurationRaster", 0);
        double start = 0;
        source_.forEachRow("BLOCKS", minor_ >= 3 ? 8 : 7, [&](Row row) {
            Block block{start,           0,
                        pulses_[row[2]], {gradients_[row[3]], gradients_[row[4]], gradients_[row[5]]},
                        adcs_[row[6]],   minor_ >= 3 ? extensions_[row[7]] : 0};
            block.duration =
                minor_ >= 4 ? source_.seconds(row[1], step) : std::max(waitSeconds[waits[row[1]]], endOf(block));
            if (endOf(block) > block.duration + step + 10 * microsecond) {
                throw source_.wrong(row[0], text("block {} ends before its events do", row[0]));
            }
            std::size_t links = 0;
            for (std::uint32_t link = block.extension; link != 0; link = sequence_.extensions[link].next) {
                const Extension& extension = sequence_.extensions[link];
                block.rotation = extension.kind == Extension::Kind::Rotation ? extension.value : block.rotation;
                if (++links > longestChain) {
                    throw source_.wrong(
                        row[0], text("block {} has over {} extensions, or they form a ring", row[0], longestChain));
                }
            }
            start += block.duration;
            sequence_.blocks.push_back(block);
        });
        if (sequence_.blocks.empty()) {
            throw refusal(sequence_.path + ": the sequence has no blocks",
                          "Check that the Pulseq file is whole, or write it again.");
        }
    }

    SequenceText source_;
    Sequence sequence_;
    std::size_t minor_ = 0;
    IdTable gradients_{source_, "gradient"};
    IdTable pulses_{source_, "pulse"};
    IdTable adcs_{source_, "ADC event"};
    IdTable extensions_{source_, "extension"};
};

} // namespace

bool isSequence(const std::string& path) {
    const std::string head = InputFile(path).readText(0, 16384);
    bool found = head.starts_with(binaryMagic);
    forEachLineOfWords(decodeText(head), [&](Row row) {
        found = found || (row.size() == 1 && (row[0] == "[VERSION]" || row[0] == "[BLOCKS]" ||
                                              row[0] == "[DEFINITIONS]" || row[0] == "[SHAPES]"));
    });
    return found;
}

Sequence readSequence(const std::string& path) {
    if (InputFile(path).readText(0, binaryMagic.size()) == binaryMagic) {
        throw refusal(path + ": is a Pulseq file in the binary form, which Volute does not read",
                      "Write the sequence as text.");
    }
    return SequenceParser(path).parse();
}

} // namespace volute::pulseq
