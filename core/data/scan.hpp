#pragma once

#include "core/base/finding.hpp"
#include "core/base/memory.hpp"
#include "core/base/names.hpp"
#include "core/base/observer.hpp"
#include "core/data/geometry.hpp"
#include "core/data/study.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <span>

namespace volute {

enum class ReadoutRole : std::uint8_t {
    Imaging,
    Noise,
    Navigator,
    Calibration,
    PhaseCorrection,
    PhaseStabilisation,
    Feedback,
    Dummy,
    SurfaceCoilCorrection,
    MultiSliceReference,
    Rejected
};
template <>
inline constexpr std::array enumNames<ReadoutRole>{"imaging",
                                                   "noise",
                                                   "navigator",
                                                   "calibration",
                                                   "phase correction",
                                                   "phase stabilisation",
                                                   "feedback",
                                                   "dummy",
                                                   "surface-coil correction",
                                                   "multi-slice reference",
                                                   "rejected"};

struct Readout {
    std::size_t fileIndex = 0;
    /// Its kept samples are [first, first + samples) of the scan's flat list.
    std::size_t first = 0;
    std::size_t samples = 0;
    /// Samples stored round the kept ones, so that findings can count as the file does.
    std::size_t discardedBefore = 0;
    std::size_t discardedAfter = 0;
    /// Readouts that differ in any of these five belong to different images.
    std::uint64_t slice = 0;
    std::uint64_t echo = 0;
    std::uint64_t phase = 0; ///< also the frame of an array or a bundle
    std::uint16_t repetition = 0;
    std::uint16_t set = 0;
    std::uint16_t segment = 0;
    std::array<std::uint16_t, 8> user{};
    std::size_t average = 0;
    /// Its place in k-space as the file counts it, for scans without a trajectory of their own.
    std::size_t line = 0;
    std::size_t partition = 0;
    std::size_t centreSample = 0; ///< among the stored ones; 0 where unknown
    bool reversed = false;
    ReadoutRole role = ReadoutRole::Imaging;
    /// In the scanner's ticks: its clock, and the times since the ECG's, the pulse's and the breath's last trigger.
    std::uint32_t timeStamp = 0;
    std::array<std::uint32_t, 3> physiologyStamps{};
    double dwellMicroseconds = 0; ///< 0 where unknown
    Pose pose;
    /// For how long off-resonance has acted at its first stored sample: the time since the excitation, which each
    /// refocusing pulse negates. Only a sequence file tells.
    std::optional<float> dephasingSeconds;
    /// Of its slice along the normal, where a sequence file tells that and nothing tells the pose.
    float heightMm = 0;

    [[nodiscard]] std::size_t storedSamples() const { return discardedBefore + samples + discardedAfter; }
    /// The three counters that exports have as one axis, with the phase fastest.
    [[nodiscard]] std::uint64_t frame() const {
        return (std::uint64_t{set} << 32U) + (std::uint64_t{repetition} << 16U) + phase;
    }
};

/// A stretch of a physiological or gradient signal that was recorded beside the readouts.
struct Waveform {
    std::uint16_t id = 0; ///< ISMRMRD's: 0 for the ECG, 1 for the pulse, 2 for breathing
    std::uint32_t timeStamp = 0;
    double sampleMicroseconds = 0;
    std::size_t channels = 0;
    /// [channel][sample]
    std::vector<std::uint32_t> values;
};

/// A matrix and a field of view, as far as they are stated.
struct StatedSpace {
    std::optional<Extent> matrix;
    std::optional<Point> fovMm; ///< the third value may be 0 in 2D
};

/// A readout gradient that is sampled on its ramps too. Times are in microseconds.
struct Ramps {
    double up = 0;
    double flat = 0;
    double down = 0;
    /// When sampling starts, and how long it lasts.
    double delay = 0;
    double duration = 0;
    bool sinusoidal = false;
};

/// The gradient of a spoke that starts at the centre rests for `delay` samples, and then rises for `samples`.
struct SpokeRamp {
    double samples = 0;
    double delay = 0;

    bool operator==(const SpokeRamp&) const = default;
};

/// The range of a counter, as a header states it.
struct CounterLimit {
    std::size_t least = 0;
    std::size_t most = 0;
};

/// What a header says of a trajectory that the readouts may not carry.
struct StatedEncoding {
    std::string type; ///< "cartesian", "radial" and so on
    /// The counters at the centre of k-space; 0 where unknown.
    std::size_t centreLine = 0;
    std::size_t centrePartition = 0;
    /// The parameters of a HargreavesVDS2000 description, by name.
    std::map<std::string, double> spiral;
    std::optional<Ramps> ramps;
    /// By the counters' names: line, partition, slice, echo, phase, repetition, set and average.
    std::map<std::string, CounterLimit> limits;
    std::optional<SpokeRamp> spokeRamp;
    /// Between the lines of an echo train.
    std::optional<double> echoSpacingMs;
    /// The encoded field of view over the image's, for a header that states neither.
    Point oversampling{1, 1, 1};
    /// The segments follow the two halves of a pulse, so they differ, and only their sum is the slice.
    bool segmentsAreHalves = false;
};

struct GradientResponse;
/// How far a sample lies from where it was planned, in cycles per metre, and the cycles that the field at the isocentre
/// has added to its phase.
struct Deviation {
    Point k;
    double cycles = 0;
};
/// Takes the deviations of consecutive positions, and the first of those.
using DeviationSink = std::function<void(std::size_t, std::span<const Deviation>)>;

/// Headers and trajectory are in memory; samples are read on demand.
struct Scan {
    std::string name;   ///< the input as the user named it
    std::string format; ///< "ISMRMRD", "NPY" and so on
    std::string layout; ///< how the file's arrays or records were understood, in words

    bool hasHeader = false;
    std::size_t coils = 1;
    std::vector<Readout> readouts; ///< the imaging ones only
    /// The others that have the same coils, which `only` makes readable.
    std::map<ReadoutRole, std::vector<Readout>> auxiliary;
    /// If only some are selected: all that the file has.
    std::vector<Readout> beforeSelection;
    /// Empty if the format has none.
    std::function<std::vector<Waveform>()> readWaveforms;
    StatedSpace encoded;
    StatedSpace intended; ///< the image that the header asks for
    StatedEncoding encoding;
    Study study;
    std::size_t readoutsInFile = 0;

    /// As stored: of unknown unit, and not yet checked. One point for each kept sample.
    Array<Point> trajectory;
    std::size_t trajectoryColumns = 2;
    std::string generator; ///< its name, if one made the trajectory: that is then in radians per encoded pixel
    /// Candidate density weights that came in the same file, on any scale, and the array that held them.
    Array<float> weights;
    std::string weightsName;

    /// Fills a [coil][sample] array for the scan that it is given, whose readouts may be any of this one's, in order,
    /// and may discard more.
    std::function<void(const Scan&, std::span<Complex>, Observer&)> readSamples;
    /// What that takes beside the array, if it can only unpack the file's samples whole.
    double unpackingBytes = 0;

    /// The name of the trajectory's unit, if the format fixes it. A third column is then kz.
    std::string trajectoryUnit;
    /// Of the readouts' time stamps; 0 if it follows from the vendor.
    double tickMs = 0;
    /// Set if all gradients are known, and not only the trajectory. It predicts the deviations for the scan that it is
    /// given. The directions are those of the first readout's stored trajectory axes, on the response's axes.
    std::function<void(const Scan&, const GradientResponse&, const Directions&, const DeviationSink&, Observer&)>
        predictDeviations;

    /// A sequence or a trajectory alone has none.
    [[nodiscard]] bool hasSamples() const { return coils > 0; }
    /// Siemens scanners record exp(+i k·r), so their images' axes run against the gradients.
    [[nodiscard]] bool isFromSiemens() const { return lowercase(study.technique.vendor).starts_with("siemens"); }

    [[nodiscard]] std::size_t sampleCount() const {
        return readouts.empty() ? 0 : readouts.back().first + readouts.back().samples;
    }
    template <class Counter> [[nodiscard]] bool varies(Counter Readout::* counter) const {
        return std::ranges::adjacent_find(readouts, std::not_equal_to{}, counter) != readouts.end();
    }
    [[nodiscard]] std::size_t readoutIndexAt(std::size_t sample) const {
        const auto after = std::ranges::upper_bound(readouts, sample, {}, &Readout::first);
        return static_cast<std::size_t>(after - readouts.begin()) - 1;
    }
    [[nodiscard]] const Readout& readoutAt(std::size_t sample) const { return readouts[readoutIndexAt(sample)]; }
    /// The auxiliary readouts of one role, as a scan without a trajectory. It may have none.
    [[nodiscard]] Scan only(ReadoutRole role) const;
    /// Where an index of the flat list is in the file.
    [[nodiscard]] Location locate(std::size_t sample) const;
    /// Where each unbroken stretch of the trajectory starts, and the number of samples last. A stretch is a
    /// readout, unless the scan is one flat list: that is cut where it jumps.
    [[nodiscard]] std::vector<std::size_t> runStarts(std::size_t dimensions) const;
};

} // namespace volute
