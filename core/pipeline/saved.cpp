#include "core/pipeline/saved.hpp"

#include "core/base/text.hpp"
#include "core/calibration/data_scale.hpp"
#include "core/io/arrays/npy.hpp"
#include "core/io/images/export_image.hpp"
#include "core/pipeline/stages/gridded_images.hpp"
#include "core/pipeline/stages/noise_scan.hpp"

#include <numeric>

namespace volute {
namespace {

/// Marks an array that keeps an axis for the heart and one for the breathing, even if either has one bin.
constexpr const char* weightsInBoth = "weights in bins";

bool isList(Saved what) {
    return what == Saved::Weights || what == Saved::Trajectory || what == Saved::Gating || what == Saved::Bins;
}

/// Of a complex sample as the method sees it: from the noise scan, or else from outer k-space.
double sampleNoise(const CalibratedScan& scan, const Recipe& recipe, Observer& observer) {
    const PreparedScan& prepared = scan.prepared;
    if (hasNoiseScan(prepared.scan, recipe)) {
        const auto [rows, noiseDwell] = readNoise(prepared.scan, recipe, prepared.samples.fileCoils, observer);
        double power = 0;
        std::ranges::for_each(rows, [&](Complex value) { power += squaredMagnitude(value); });
        // Noise power grows with the bandwidth.
        const double dwell = prepared.scan.readouts.front().dwellMicroseconds;
        power *= noiseDwell > 0 && dwell > 0 ? noiseDwell / dwell : 1;
        if (power > 0) {
            return std::ldexp(std::sqrt(power / static_cast<double>(rows.size())), -prepared.samples.exponent);
        }
    }
    const Bin& largest =
        *std::ranges::max_element(prepared.binning.bins, {}, [](const Bin& bin) { return bin.readouts.size(); });
    auto [indices, points] = usedSamples(prepared, largest);
    const Measurement measured{
        std::move(points), Array<float>(indices.size(), 1), {}, scan.coils.coils, scan.rowsOf(indices)};
    const DataScale scale = estimateScale({&measured, 1}, prepared.space.matrix);
    return scale.noise * scale.scale;
}

/// The deviation that gridding gives a voxel of one image. With `unaliased`, the gaps of a Cartesian scan count as
/// filled by their neighbours' weight, as those of other scans are.
double griddedNoise(const CalibratedScan& scan, const Recipe& recipe, std::size_t image, double deviation,
                    bool unaliased, Backend& backend, Observer& observer) {
    const PreparedScan& prepared = scan.prepared;
    Notes unseen;
    const auto weighted = weighSamples(prepared, prepared.binning.bins[image], recipe, backend, unseen, observer);
    const Array<float> weights = weighted ? backend.download(weighted->weights) : Array<float>();
    const double squares = std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
    const double filled =
        unaliased && prepared.trajectory.structure == Structure::Lattice ? prepared.filling.share() : 1;
    return std::ldexp(deviation * prepared.space.gain / filled, prepared.samples.exponent) *
           std::sqrt(squares / static_cast<double>(volumeOf(prepared.space.matrix)));
}

/// With the coils on the slowest axis.
Image griddedVolumes(const CalibratedScan& scan, const Recipe& recipe, bool pointSpread, Backend& backend,
                     Observer& observer) {
    const PreparedScan& prepared = scan.prepared;
    const std::size_t coils = pointSpread ? 1 : prepared.scan.coils;
    const std::size_t images = prepared.binning.bins.size();
    requireMemory(bytesOf(volumeOf(prepared.space.matrix), images, coils, sizeof(Complex)), "saving the coil images");
    Image all = prepared.blankImage();
    all.axes.push_back({AxisKind::Coil, coils});
    all.values.resize(all.values.size() * coils);
    for (std::size_t image = 0; image < images; ++image) {
        const Image one = griddedCoils(scan, recipe, backend, image, pointSpread, observer);
        for (std::size_t coil = 0; coil < one.volumes(); ++coil) {
            std::ranges::copy(one.volume(coil), all.volume(coil * images + image).begin());
        }
    }
    return all;
}

/// The sizes of the loops over an array's readouts, with the innermost first.
std::vector<std::size_t> loopsOf(const Scan& scan) {
    const std::size_t total = scan.readouts.size();
    std::set<std::size_t> periods{1, total};
    const auto addLoop = [&](auto counter) {
        const auto isAsFirst = [&](const Readout& readout) {
            return std::invoke(counter, readout) == std::invoke(counter, scan.readouts[0]);
        };
        const auto changes = std::ranges::find_if_not(scan.readouts, isAsFirst);
        periods.insert(static_cast<std::size_t>(changes - scan.readouts.begin()));
        periods.insert(
            static_cast<std::size_t>(std::find_if(changes, scan.readouts.end(), isAsFirst) - scan.readouts.begin()));
    };
    std::ranges::for_each(std::array{&Readout::slice, &Readout::echo, &Readout::partition, &Readout::average}, addLoop);
    addLoop(&Readout::frame);
    std::vector<std::size_t> loops;
    for (auto period = std::next(periods.begin()); period != periods.end(); ++period) {
        if (scan.hasHeader || *period % *std::prev(period) != 0) {
            return {total};
        }
        loops.push_back(*period / *std::prev(period));
    }
    return loops;
}

Image listOver(const Scan& scan, std::size_t components) {
    const bool isEven = !scan.varies(&Readout::samples);
    Image list{.matrix = {components, isEven ? scan.readouts.front().samples : scan.sampleCount(), 1},
               .values = Array<Complex>(components * scan.sampleCount()),
               .part = ImagePart::Real};
    for (const std::size_t size : isEven ? loopsOf(scan) : std::vector<std::size_t>()) {
        list.axes.push_back({AxisKind::Frame, size});
    }
    return list;
}

/// With the sign that it has as an input.
Image usedFieldMap(const CalibratedScan& scan, const Recipe& recipe) {
    const PreparedScan& prepared = scan.prepared;
    const float sign = recipe.sign == TransformSign::Plus ? -1 : 1;
    return {.matrix = prepared.space.matrix,
            .axes = {prepared.binning.axes.front()},
            .geometry = prepared.geometry,
            .values = mapped<Array<Complex>>(scan.hertz, [sign](float hertz) { return sign * hertz; }),
            .quantity = "off-resonance",
            .unit = "Hz",
            .part = ImagePart::Real};
}

Image usedWeights(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Observer& observer) {
    Array<std::size_t> positions(prepared.scan.sampleCount());
    std::iota(positions.begin(), positions.end(), 0);
    Image list = listOver(prepared.scan, 1);
    std::ranges::transform(densityWeightsAt(prepared, recipe, backend, positions, observer), list.values.begin(),
                           [](float weight) { return std::isnan(weight) ? 0 : weight; });
    return list;
}

/// A row for each readout of the file, which is `absent` for those that make no image.
Image tableOver(const Scan& scan, const Extent& columns, float absent,
                const std::function<void(std::size_t, std::span<Complex>)>& fill) {
    const std::size_t rows = std::max(scan.readoutsInFile, scan.readouts.back().fileIndex + 1);
    Image table{.matrix = columns,
                .axes = {{AxisKind::Frame, rows}},
                .values = Array<Complex>(volumeOf(columns) * rows, absent),
                .part = ImagePart::Real};
    for (std::size_t readout = 0; readout < scan.readouts.size(); ++readout) {
        fill(readout, table.volume(scan.readouts[readout].fileIndex));
    }
    return table;
}

Image usedSignals(const PreparedScan& prepared, const Gating& gating) {
    constexpr float unknown = std::numeric_limits<float>::quiet_NaN();
    return tableOver(prepared.scan, {3, 1, 1}, unknown, [&](std::size_t readout, std::span<Complex> row) {
        row[0] = static_cast<float>(prepared.clock.seconds[readout]);
        row[1] = gating.heart ? gating.heart->values[readout] : unknown;
        row[2] = gating.breathing ? gating.breathing->values[readout] : unknown;
    });
}

/// As numbers if they are hard, and else as weights.
Image usedBins(const Scan& scan, const States& states) {
    const std::size_t fast = states.axes.front().size;
    const std::size_t slow = states.count() / fast;
    if (std::ranges::all_of(states.shares,
                            [](const auto& own) { return own.empty() || (own.size() == 1 && own[0].weight == 1); })) {
        return tableOver(scan, {states.axes.size(), 1, 1}, -1, [&](std::size_t readout, std::span<Complex> row) {
            for (const States::Share& share : states.shares[readout]) {
                const Extent place = placeIn({fast, slow, 1}, share.state);
                std::transform(place.begin(), place.begin() + std::ssize(row), row.begin(),
                               [](std::size_t bin) { return static_cast<float>(bin); });
            }
        });
    }
    Image table = tableOver(scan, {slow, fast, 1}, 0, [&](std::size_t readout, std::span<Complex> row) {
        std::ranges::for_each(states.shares[readout], [&](const States::Share& share) {
            row[share.state % fast * slow + share.state / fast] = share.weight;
        });
    });
    table.quantity = states.axes.size() > 1 ? weightsInBoth : "";
    return table;
}

/// Voxel by voxel, and 0 where the divisor is.
Image quotientOf(Image image, const char* quantity, const std::function<double(std::size_t, std::size_t)>& divisorAt) {
    for (std::size_t i = 0; i < image.values.size(); ++i) {
        const double divisor = divisorAt(i / volumeOf(image.matrix), i);
        image.values[i] = static_cast<float>(divisor > 0 ? std::min(std::abs(image.values[i]) / divisor, 1e30) : 0);
    }
    image.quantity = quantity;
    image.part = ImagePart::Magnitude;
    return image;
}

} // namespace

Image usedTrajectory(const PreparedScan& prepared, const Point& scale) {
    const std::size_t dimensions = prepared.trajectory.dimensions();
    Image list = listOver(prepared.scan, dimensions);
    for (std::size_t i = 0; i < list.values.size(); ++i) {
        list.values[i] = static_cast<float>((scale * prepared.trajectory.used(i / dimensions))[i % dimensions]);
    }
    return list;
}

std::vector<std::size_t> shapeOfList(const Image& list) {
    std::vector<std::size_t> shape(list.matrix.begin(), list.matrix.end());
    std::ranges::transform(list.axes.expanded(), std::back_inserter(shape), &Axis::size);
    std::ranges::reverse(shape);
    std::erase(shape, 1);
    return shape;
}

void requireSavable(Saved what, const std::string& path, Overwrite overwrite) {
    const auto endsIn = [&](const char* ending) { return lowercase(path).ends_with(ending); };
    if (isList(what) ? !endsIn(".npy") : std::ranges::none_of(std::array{".npy", ".cfl", ".nii", ".nii.gz"}, endsIn)) {
        throw refusal(text("{}: the name does not end in a format that can hold the {}", path, nameOf(what)),
                      isList(what) ? "End it in .npy." : "End it in .npy, .cfl, .nii or .nii.gz.");
    }
    requireExportable(path, ImagePart::Auto, overwrite);
}

SavedLayout layoutOfSaved(Saved what, const Image& array) {
    SavedLayout layout{shapeOfList(array), !isList(what),
                       isList(what) || array.part == ImagePart::Magnitude || array.part == ImagePart::Real};
    if (!isList(what)) {
        std::ranges::reverse(layout.shape);
    } else if (array.quantity == weightsInBoth) {
        layout.shape = {array.volumes(), array.matrix[1], array.matrix[0]};
    }
    return layout;
}

void stageSaved(Saved what, const std::string& path, const Image& array, Outputs& outputs) {
    if (what == Saved::Maps && array.slices() > 1 && !array.geometry.affine(array.matrix) &&
        lowercase(path).find(".nii") != std::string::npos) {
        throw refusal(path + ": without a geometry, NIfTI cannot tell the maps' slices from their coils",
                      "Save them as .npy or .cfl.");
    }
    const SavedLayout layout = layoutOfSaved(what, array);
    if (!layout.isReal || !lowercase(path).ends_with(".npy")) {
        stageImage(path, array, outputs);
        return;
    }
    const auto reals = mapped<Array<float>>(array.values, [](Complex value) { return value.real(); });
    writeNpy<float>(outputs.file(path), reals, layout.shape, layout.firstAxisFastest);
}

SolveExtras extrasFor(const std::set<Saved>& wanted, const CalibratedScan& scan, const Recipe& recipe,
                      Observer& observer) {
    for (const Saved what : {Saved::Maps, Saved::GFactor}) {
        if (wanted.contains(what) && !recipe.method->iterates()) {
            throw refusal(text("gridding uses no coil maps, so it has no {} to save", nameOf(what)),
                          {"Use [[method sense]].", {setting("method", "sense")}});
        }
    }
    if (wanted.contains(Saved::FieldMap) && scan.hertz.empty()) {
        throw refusal("the job has no field map to save", {"Use [[field-map auto]].", {setting("field-map", "auto")}});
    }
    if ((wanted.contains(Saved::Gating) && (!recipe.gating.isOn() || recipe.hasFile("bins"))) ||
        (wanted.contains(Saved::Bins) && !recipe.gates())) {
        throw refusal("the job finds no gating signals or bins to save", "Give [[gating]], and leave [[bins]] out.");
    }
    if (wanted.contains(Saved::FitQuality) && recipe.fit.kind == FitKind::None) {
        throw refusal("the job has no fit whose quality could be saved", "Give [[fit]].");
    }
    if (wanted.contains(Saved::Unconfirmed) && !recipe.method->takes("model")) {
        throw refusal("the job has no network whose additions could be saved",
                      {"Use [[method learned]].", {setting("method", "learned")}});
    }
    const bool wantsNoise = wanted.contains(Saved::Snr) || wanted.contains(Saved::GFactor);
    return {.wantsMaps = wanted.contains(Saved::Maps),
            .wantsUnconfirmed = wanted.contains(Saved::Unconfirmed),
            .noiseDeviation = wantsNoise ? std::optional(sampleNoise(scan, recipe, observer)) : std::nullopt};
}

SavedArrays savedArrays(const std::set<Saved>& wanted, const CalibratedScan& scan, const Recipe& recipe,
                        const SolveExtras& extras, Images& images, Backend& backend, Observer& observer) {
    const auto gridded = [&](bool unaliased) {
        std::vector<double> deviations(images.image.volumes());
        for (std::size_t image = 0; image < deviations.size(); ++image) {
            deviations[image] =
                griddedNoise(scan, recipe, image, extras.noiseDeviation.value_or(0), unaliased, backend, observer);
        }
        return deviations;
    };
    const auto make = [&](Saved what) -> Image {
        switch (what) {
        case Saved::Maps:
            return std::move(images.maps).value_or(Image());
        case Saved::Weights:
            return usedWeights(scan.prepared, recipe, backend, observer);
        case Saved::Trajectory:
            return usedTrajectory(scan.prepared);
        case Saved::FieldMap:
            return usedFieldMap(scan, recipe);
        case Saved::Gating:
            return scan.prepared.gating ? usedSignals(scan.prepared, *scan.prepared.gating) : Image();
        case Saved::Bins:
            return scan.prepared.gating ? usedBins(scan.prepared.scan, scan.prepared.gating->states) : Image();
        case Saved::FitQuality:
            return std::move(images.fitQuality).value_or(Image());
        case Saved::Unconfirmed:
            return std::move(images.unconfirmed).value_or(Image());
        case Saved::GFactor:
            return quotientOf(
                std::move(images.noiseInCoils).value_or(Image()), "g-factor",
                [deviations = gridded(true)](std::size_t image, std::size_t /*index*/) { return deviations[image]; });
        case Saved::Snr:
            // Over the noise of the real part alone, as is usual (Kellman and McVeigh 2005).
            return quotientOf(images.image, "snr",
                              [&, deviations = images.noise ? std::vector<double>()
                                                            : gridded(false)](std::size_t image, std::size_t index) {
                                  return (images.noise ? images.noise->values[index].real() : deviations[image]) /
                                         std::numbers::sqrt2;
                              });
        default:
            return griddedVolumes(scan, recipe, what == Saved::Psf, backend, observer);
        }
    };
    SavedArrays arrays;
    for (const Saved what : wanted) {
        Image& array = arrays[what] = make(what);
        array.part = array.part == ImagePart::Auto ? ImagePart::ComplexValue : array.part;
    }
    return arrays;
}

} // namespace volute
