#pragma once

#include "core/base/memory.hpp"
#include "core/base/names.hpp"
#include "core/data/geometry.hpp"
#include "core/data/gradient_peak.hpp"

#include <map>
#include <span>

// A Pulseq file, of versions 1.2 to 1.5. Times are in seconds, gradients in Hz/m and k in cycles per metre. Tables are
// indexed in place of the file's ids, and entry 0 of each stands for no event.
namespace volute::pulseq {

/// A gradient runs straight from one corner to the next.
struct Corner {
    double seconds;
    double height;
    /// From the first corner on.
    double area;
};

struct Gradient {
    double amplitude = 0;
    double delay = 0;
    /// Among the sequence's corners.
    std::size_t first = 0;
    std::size_t count = 0;
};

enum class PulseUse : std::uint8_t { Other, Excitation, Refocusing };

struct Pulse {
    PulseUse use = PulseUse::Other;
    /// Since its block began.
    double centre = 0;
    double end = 0;
    double hertz = 0;
    double flipDegrees = 0;
};

struct Adc {
    std::size_t samples = 0;
    double dwell = 0;
    double delay = 0;

    [[nodiscard]] double firstSample() const { return delay + dwell / 2; }
};

/// Those that have a meaning here.
enum class Label : std::uint8_t { Lin, Par, Slc, Seg, Rep, Avg, Set, Eco, Phs, Nav, Sms, Ref, Ima, Noise, Once };

} // namespace volute::pulseq

template <>
inline constexpr std::array volute::enumNames<volute::pulseq::Label>{
    "LIN", "PAR", "SLC", "SEG", "REP", "AVG", "SET", "ECO", "PHS", "NAV", "SMS", "REF", "IMA", "NOISE", "ONCE"};

namespace volute::pulseq {

/// One link in a block's chain of extensions.
struct Extension {
    enum class Kind : std::uint8_t { Other, SetLabel, AddToLabel, Rotation, Trigger, SoftDelay };
    Kind kind = Kind::Other;
    Label label = Label::Lin;
    /// The label's, or the index of the rotation.
    std::int32_t value = 0;
    std::uint32_t next = 0;
};

struct Block {
    double start = 0;
    double duration = 0;
    std::uint32_t pulse = 0;
    std::array<std::uint32_t, 3> gradients{};
    std::uint32_t adc = 0;
    std::uint32_t extension = 0;
    std::uint32_t rotation = 0;
};

struct Sequence {
    std::string path;
    std::string version;
    std::map<std::string, std::string> definitions;
    Array<Block> blocks;
    Array<Corner> corners;
    std::vector<Gradient> gradients{1};
    std::vector<Pulse> pulses{1};
    std::vector<Adc> adcs{1};
    std::vector<Extension> extensions{1};
    /// What each makes of x, y and z.
    std::vector<Directions> rotations{unitDirections};

    /// The numbers of a definition; none unless all are numbers.
    [[nodiscard]] std::vector<double> numbers(const std::string& key) const;
    /// In metres, if it is stated.
    [[nodiscard]] std::optional<Point> fov() const;

    /// `base` plus the area of a block's gradients from its start, at `first` and at each `step` after it.
    void moments(const Block& block, double first, double step, const Point& base, std::span<Point> out) const;
    [[nodiscard]] Point momentAt(const Block& block, double seconds) const {
        Point moment;
        moments(block, seconds, 0, {}, {&moment, 1});
        return moment;
    }
};

/// Of the gradients and of their slew per second, between samples too, and after the blocks' rotations.
std::array<GradientPeak, 2> gradientPeaksOf(const Sequence& sequence);

bool isSequence(const std::string& path);
Sequence readSequence(const std::string& path);

} // namespace volute::pulseq
