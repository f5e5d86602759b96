#include "core/pipeline/stages/own_field_map.hpp"

#include "core/calibration/field_map.hpp"
#include "core/compute/operations.hpp"
#include "core/operators/fourier.hpp"
#include "core/pipeline/stages/preparation.hpp"
#include "core/pipeline/stages/side_images.hpp"
#include "core/pipeline/stages/weighting.hpp"

namespace volute {
namespace {

/// One echo of one slice, in as many frames as it takes to fill k-space.
Bin pooledFrames(const PreparedScan& prepared, std::size_t slice, std::size_t echo) {
    const Binning& binning = prepared.binning;
    const std::size_t stride = binning.frameStride();
    const double wanted = 1.5 / std::max(0.01, prepared.filling.share());
    Bin pooled;
    double frames = 0;
    for (std::size_t bin = slice + binning.slices() * echo; bin < binning.bins.size() && frames + 1 < wanted;
         bin += stride) {
        std::ranges::copy(binning.bins[bin].readouts, std::back_inserter(pooled.readouts));
        frames += binning.bins[bin].readouts.empty() ? 0 : 1;
    }
    std::ranges::sort(pooled.readouts);
    return pooled;
}

/// The gridded coil images of a bin, one block of coils at a time.
class CoilGridder {
public:
    CoilGridder(const CalibratedScan& scan, const WeightedSamples& samples, std::span<const float> hertz,
                Backend& backend)
        : backend_(backend), weights_(samples.weights), seconds_(scan.secondsOf(samples.indices)),
          rows_(scan.rowsOf(samples.indices)),
          fourier_(backend, samples.points,
                   {scan.prepared.space.matrix, scan.coils.coils, 1e-3, scan.coils.coils > 2 ? wideLanes : 1},
                   hertz.empty() ? OffResonance{} : OffResonance{hertz, seconds_}, scan.observer) {}

    [[nodiscard]] std::size_t lanes() const { return fourier_.lanes(); }

    /// [voxel][lane], as if all voxels were at this frequency.
    Array<Complex> block(std::size_t firstCoil, double hertz = 0) {
        Buffer<Complex> samples = backend_.allocate<Complex>(seconds_.size() * lanes());
        uploadBlock(backend_, rows_, firstCoil, lanes(), samples);
        backend_.multiplyRows(samples, weights_);
        if (hertz != 0) {
            const auto turns = mapped<Array<Complex>>(
                seconds_, [&](float t) { return std::polar(1.0F, static_cast<float>(2 * pi * hertz * t)); });
            scaleRows(backend_, samples, backend_.upload(turns), samples);
        }
        Buffer<Complex> images = backend_.allocate<Complex>(fourier_.domain().values());
        fourier_.adjoint(samples, images);
        return backend_.download(images);
    }

private:
    Backend& backend_;
    const Buffer<float>& weights_;
    Array<float> seconds_;
    RowSource rows_;
    FourierOperator fourier_;
};

const Readout& firstOfEcho(const PreparedScan& prepared, std::size_t echo) {
    const std::vector<std::size_t>& members = prepared.binning.bins[echo * prepared.binning.slices()].readouts;
    return prepared.scan.readouts[members.empty() ? 0 : members.front()];
}

class FieldFinder {
public:
    FieldFinder(const CalibratedScan& scan, const Recipe& recipe, Backend& backend, Observer& observer)
        : scan_(scan), prepared_(scan.prepared), recipe_(recipe), backend_(backend), observer_(observer),
          longestSeconds_(scan.longestSeconds()) {}

    /// `pairs` are of echoes.
    [[nodiscard]] Array<float> fromEchoes(std::size_t slice,
                                          const std::vector<std::array<std::size_t, 2>>& pairs) const {
        Array<float> hertz = fromEchoes(slice, pairs, {});
        // The images were blurred or shifted by the field that they show, so they are made once more with it.
        const auto [lowest, highest] = std::ranges::minmax(hertz);
        const double turns = std::max(-lowest, highest) * longestSeconds_;
        return turns > 0.25 && turns < 16 ? fromEchoes(slice, pairs, hertz) : hertz;
    }

    [[nodiscard]] Array<float> byAutofocus(std::size_t slice) const {
        const std::size_t voxels = volumeOf(prepared_.space.matrix);
        const auto samples = samplesOf(slice, 0);
        if (!samples) {
            return Array<float>(voxels);
        }
        CoilGridder gridder(scan_, *samples, {}, backend_);
        Autofocus focus(prepared_.space.matrix, longestSeconds_);
        for (const double hertz : focus.frequencies()) {
            Array<float> power(voxels);
            for (std::size_t coil = 0; coil < scan_.coils.coils; coil += gridder.lanes()) {
                const Array<Complex> block = gridder.block(coil, hertz);
                for (std::size_t i = 0; i < block.size(); ++i) {
                    power[i / gridder.lanes()] += static_cast<float>(squaredMagnitude(block[i]));
                }
            }
            focus.add(power);
        }
        return focus.fieldMap();
    }

private:
    [[nodiscard]] std::optional<WeightedSamples> samplesOf(std::size_t slice, std::size_t echo) const {
        Notes unseen;
        return weighSamples(prepared_, pooledFrames(prepared_, slice, echo), recipe_, backend_, unseen, observer_);
    }

    [[nodiscard]] Array<float> fromEchoes(std::size_t slice, const std::vector<std::array<std::size_t, 2>>& echoes,
                                          std::span<const float> hertz) const {
        const std::vector<double> times = prepared_.binning.axes.named(AxisKind::Echo).coordinates;
        std::vector<EchoPair> pairs;
        for (const auto& [first, second] : echoes) {
            EchoPair& pair = pairs.emplace_back(EchoPair{(times[second] - times[first]) / 1000,
                                                         Array<Complex>(volumeOf(prepared_.space.matrix)),
                                                         echoes.size() > 1 && areOpposed(prepared_, first, second)});
            const auto earlier = samplesOf(slice, first);
            const auto later = samplesOf(slice, second);
            if (!earlier || !later) {
                continue;
            }
            CoilGridder before(scan_, *earlier, hertz, backend_);
            CoilGridder after(scan_, *later, hertz, backend_);
            for (std::size_t coil = 0; coil < scan_.coils.coils; coil += before.lanes()) {
                const Array<Complex> from = before.block(coil);
                const Array<Complex> to = after.block(coil);
                for (std::size_t i = 0; i < from.size(); ++i) {
                    pair.product[i / before.lanes()] += plainProduct(to[i], std::conj(from[i]));
                }
            }
        }
        return fieldFromEchoes(pairs, prepared_.space.matrix);
    }

    const CalibratedScan& scan_;
    const PreparedScan& prepared_;
    const Recipe& recipe_;
    Backend& backend_;
    Observer& observer_;
    double longestSeconds_;
};

/// Spin echoes have no phase of off-resonance, however late they are.
bool areSpinEchoes(const PreparedScan& prepared) {
    const auto startOf = [&](std::size_t echo) { return firstOfEcho(prepared, echo).dephasingSeconds; };
    return startOf(0) && std::abs(startOf(0).value_or(0) - startOf(1).value_or(0)) < 5e-5;
}

/// Off-resonance blurs where time follows the distance from the centre. Elsewhere it shifts, which no focus shows.
bool blursInRings(const CalibratedScan& scan) {
    const auto [indices, points] = usedSamples(scan.prepared, pooledFrames(scan.prepared, 0, 0));
    if (indices.empty()) {
        return false;
    }
    const Array<float> seconds = scan.secondsOf(indices);
    const auto [earliest, latest] = std::ranges::minmax(seconds);
    // The time at each radius must be nearly the same in all directions.
    constexpr std::size_t rings = 16;
    std::array<std::array<double, 3>, rings> sums{};
    for (std::size_t i = 0; i < points.size(); ++i) {
        const double radius =
            std::hypot(points[i][0], points[i][1], scan.prepared.trajectory.runsAreLevel ? 0 : points[i][2]);
        auto& [count, sum, squares] = sums[std::min(rings - 1, static_cast<std::size_t>(radius / pi * rings))];
        count += 1;
        sum += seconds[i];
        squares += double{seconds[i]} * seconds[i];
    }
    double scatter = 0;
    std::ranges::for_each(
        sums, [&](const auto& ring) { scatter += ring[0] > 0 ? ring[2] - ring[1] * ring[1] / ring[0] : 0; });
    return std::sqrt(scatter / static_cast<double>(points.size())) < 0.1 * (latest - earliest);
}

} // namespace

bool areOpposed(const PreparedScan& prepared, std::size_t first, std::size_t second) {
    const auto wayOf = [&](std::size_t echo) {
        const Readout& readout = firstOfEcho(prepared, echo);
        return prepared.trajectory.points[readout.first + readout.samples - 1] -
               prepared.trajectory.points[readout.first];
    };
    return dot(wayOf(first), wayOf(second)) < -0.9 * length(wayOf(first)) * length(wayOf(second));
}

std::vector<std::array<std::size_t, 2>> echoPairsOf(const PreparedScan& prepared, Findings& findings) {
    constexpr std::size_t mostPairs = 5;
    const Axis echoes = prepared.binning.axes.named(AxisKind::Echo);
    if (echoes.coordinates.size() != echoes.size) {
        throw refusal(
            text("a field map from the scan's {} echoes needs their times, and it does not state them", echoes.size),
            "Give them in milliseconds with [[echo-times]].");
    }
    const bool isBipolar = areOpposed(prepared, 0, 1);
    if (isBipolar && echoes.size == 2) {
        findings.warn(
            "field-map-doubtful",
            "The two echoes run opposite ways, so a gradient delay would tilt the field map along the readouts.",
            "Give the delay with [[delays]], or acquire a third echo.");
    }
    std::vector<std::array<std::size_t, 2>> pairs;
    const std::size_t apart = isBipolar && echoes.size > 2 ? 2 : 1;
    for (std::size_t echo = 0; echo + apart < echoes.size && pairs.size() < mostPairs; ++echo) {
        if (echoes.coordinates[echo] != echoes.coordinates[echo + apart]) {
            pairs.push_back({echo, echo + apart});
        }
    }
    if (pairs.empty()) {
        throw refusal(
            text("a field map needs echoes at different times, and these are at {} ms", join(echoes.coordinates, ", ")),
            "Give their times with [[echo-times]].");
    }
    if (apart == 2) {
        pairs.resize(std::min(pairs.size(), mostPairs - 1));
        pairs.push_back({0, 1});
    }
    return pairs;
}

Array<float> findFieldMap(const CalibratedScan& scan, const Recipe& recipe, Backend& backend, Notes& notes,
                          Observer& observer) {
    const PreparedScan& prepared = scan.prepared;
    requireDwell(prepared.trajectory, "a field map");
    if (prepared.trajectory.guessesEchoSpacing) {
        notes.warn("field-map-doubtful",
                   "The scan does not state the time between its echo-planar lines, so they are taken to have no gaps.",
                   "Give it in milliseconds with [[echo-spacing]].");
    }
    if (recipe.hasFile("field-map")) {
        return readFieldMap(recipe, prepared, notes);
    }
    const std::size_t echoes = prepared.binning.axes.sizeOf(AxisKind::Echo);
    const bool hasEchoes = echoes > 1 && !areSpinEchoes(prepared);
    if (!hasEchoes && recipe.fieldMap == FieldMapSource::Echoes) {
        throw refusal(
            text("[[field-map echoes]] needs two gradient echoes or more, and the scan has {}",
                 echoes > 1 ? "spin echoes" : "one"),
            {"Name an axis of echoes with [[axes]] or [[split]] and do not [[merge]] them, or use [[field-map auto]].",
             {setting("field-map", "auto")}});
    }
    if (!hasEchoes && !blursInRings(scan)) {
        notes.warn(
            "no-field-map",
            "Off-resonance is not corrected. With one echo it shows only as the blur of readouts that go out from the "
            "centre, or only into it.",
            {"Give [[field-map]] a map, or leave it out.", {setting("field-map", "none")}});
        return {};
    }
    const auto pairs = hasEchoes ? echoPairsOf(prepared, notes) : std::vector<std::array<std::size_t, 2>>();
    const FieldFinder finder(scan, recipe, backend, observer);
    Array<float> hertz;
    for (std::size_t slice = 0; slice < prepared.binning.slices(); ++slice) {
        observer.step("correct", slice, prepared.binning.slices());
        std::ranges::copy(hasEchoes ? finder.fromEchoes(slice, pairs) : finder.byAutofocus(slice),
                          std::back_inserter(hertz));
    }
    const auto [lowest, highest] = std::ranges::minmax(hertz);
    if (!hasEchoes && std::max(-lowest, highest) * scan.longestSeconds() > 0.9 * Autofocus::mostTurns) {
        notes.warn("field-map-doubtful",
                   "The focus lies at the end of the range that is searched, so the field may be stronger.",
                   "Give [[field-map]] a map, or acquire a second echo.");
    }
    const bool isTurned = recipe.sign == TransformSign::Plus;
    notes.note("off-resonance-corrected",
               text("The field map from {} runs from {} to {} Hz.",
                    hasEchoes ? "the scan's echoes" : "the image's focus", isTurned ? -highest : lowest,
                    isTurned ? -lowest : highest),
               hasEchoes ? "It takes all signal to be water."
                         : "Focus is a weaker guide than a second echo, and needs edges.");
    return hertz;
}

} // namespace volute
