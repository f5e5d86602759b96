#include "core/pipeline/stages/parameter_fit.hpp"

#include "core/base/statistics.hpp"
#include "core/contrast/fits.hpp"
#include "core/pipeline/stages/framing.hpp"
#include "core/pipeline/stages/own_field_map.hpp"
#include "core/pipeline/stages/tables.hpp"

#include <set>

namespace volute {
namespace {

using Volumes = std::vector<std::span<const Complex>>;
/// Takes a voxel's channels, which it may change, and the voxel's index.
using VoxelModel = std::function<VoxelFit(std::span<Wide>, std::size_t)>;

/// Like the series, without one axis.
Image blankMap(const Image& series, AxisKind along) {
    Image map{.matrix = series.matrix,
              .axes = series.axes,
              .geometry = series.geometry,
              .part = ImagePart::Real,
              .study = series.study};
    Axis& axis = *std::ranges::find(map.axes, along, &Axis::kind);
    std::erase_if(axis.times, [](const TimeAxis& time) { return !time.isGated; });
    axis = {.kind = along, .size = axis.size / series.axes.expanded().sizeOf(along), .times = axis.times};
    map.values.resize(map.volumes() * volumeOf(map.matrix));
    if (along == AxisKind::Echo) {
        map.study.technique.echoMs.clear();
    }
    for (std::size_t volume = 0; volume < map.volumes(); ++volume) {
        const Timing time = series.timeOf(series.axes.expanded().volumeFrom(map.axes.expanded(), volume));
        map.times.push_back({time.startSeconds, time.triggerMs});
    }
    return map;
}

/// "t1_ms" is t1, in ms.
void nameAfter(const std::string& parameter, Image& map) {
    map.quantity = parameter;
    for (const char* unit : {"ms", "s", "Hz", "deg"}) {
        if (const std::string ending = "_" + lowercase(unit); lowercase(parameter).ends_with(ending)) {
            map.quantity.resize(parameter.size() - ending.size());
            map.unit = unit;
        }
    }
}

class Fitter {
public:
    Fitter(const Image& series, std::span<const Complex> coefficients, const CalibratedScan& scan, const Recipe& recipe,
           Findings& findings)
        : series_(series), scan_(scan), course_(scan.prepared.course), recipe_(recipe), findings_(findings),
          coefficients_(recipe.fit.isOverEchoes() ? coefficients.first(0) : coefficients),
          map_(blankMap(series, course_.axis)), quality_(map_) {
        quality_.quantity = "fit quality";
    }

    ParameterMaps run() && {
        const FitKind kind = recipe_.fit.kind;
        const VoxelModel model = kind == FitKind::Dictionary ? dictionaryModel() : ownModel();
        findLevels();
        for (std::size_t volume = 0; volume < map_.volumes(); ++volume) {
            const Volumes channels = channelsOf(volume);
            start_ = kind == FitKind::B0 ? unwrappedField(channels) : Array<float>();
            fitVolume(volume, channels, model);
        }
        judge();
        return {std::move(map_), std::move(quality_)};
    }

private:
    [[nodiscard]] Matrix toChannels(const Matrix& curves) const {
        return course_.basis && !coefficients_.empty() ? product(adjointOf(course_.basis->vectors), curves)
                                                       : course_.inImages(curves);
    }

    [[nodiscard]] Volumes channelsOf(std::size_t volume) const {
        const Axes all = series_.axes.expanded();
        const Axes order = course_.alongFirst(all);
        const std::size_t first = order.volumeFrom(map_.axes.expanded(), volume);
        const std::size_t voxels = volumeOf(map_.matrix);
        Volumes channels(coefficients_.empty() ? course_.images() : coefficients_.size() / map_.values.size());
        for (std::size_t channel = 0; channel < channels.size(); ++channel) {
            channels[channel] =
                coefficients_.empty()
                    ? series_.volume(all.volumeFrom(order, first + channel))
                    : coefficients_.subspan((first / course_.images() * channels.size() + channel) * voxels, voxels);
        }
        return channels;
    }

    static double energyAt(const Volumes& channels, std::size_t voxel) {
        double energy = 0;
        std::ranges::for_each(channels, [&](const auto& channel) { energy += squaredMagnitude(channel[voxel]); });
        return energy;
    }

    /// The darkest fifth of an image is taken for noise, if it is dark enough for that.
    void findLevels() {
        double bright = 0;
        double dark = std::numeric_limits<double>::infinity();
        Array<double> energies(volumeOf(map_.matrix));
        for (std::size_t volume = 0; volume < map_.volumes(); ++volume) {
            std::ranges::generate(energies, [channels = channelsOf(volume), voxel = std::size_t{0}]() mutable {
                return energyAt(channels, voxel++);
            });
            bright = std::max(bright, quantile(energies, 0.99));
            dark = std::min(dark, quantile(energies, 0.2));
        }
        faint_ = std::max(0.03 * 0.03 * bright, dark < 0.08 * 0.08 * bright ? 8 * dark : 0);
        strong_ = std::max(0.2 * 0.2 * bright, 2 * faint_);
    }

    VoxelModel dictionaryModel() {
        constexpr std::size_t atomsAtOnce = 256;
        CurveFile file(dictionaryOf(recipe_));
        file.load(course_);
        auto [name, values] = file.parameter(recipe_.fit.parameter);
        nameAfter(name, map_);
        Matrix atoms{channelsOf(0).size(), file.count()};
        scan_.pool.run(divideUp(file.count(), atomsAtOnce), [&](std::size_t task, std::size_t /*worker*/) {
            const std::size_t first = task * atomsAtOnce;
            const Matrix seen = toChannels(file.curves(first, std::min(atomsAtOnce, file.count() - first)));
            for (std::size_t row = 0; row < seen.rows; ++row) {
                std::copy_n(&seen(row, 0), seen.columns, &atoms(row, first));
            }
        });
        requireChannels(2);
        // A value at the end of a range may lie beyond it.
        const auto [least, most] = std::ranges::minmax(values);
        const bool isRange = name != "index" && std::set(values.begin(), values.end()).size() > 4;
        return [=, least = least, most = most,
                match = DictionaryMatch(atoms, std::move(values))](std::span<Wide> channels, std::size_t /*voxel*/) {
            VoxelFit fit = match(channels);
            fit.isSound = !isRange || (fit.value > least && fit.value < most);
            return fit;
        };
    }

    VoxelModel ownModel() {
        const FitKind kind = recipe_.fit.kind;
        map_.quantity = std::array{"", "T1", "T1*", "T2*", "B0"}.at(static_cast<std::size_t>(kind));
        map_.unit = kind == FitKind::B0 ? "Hz" : "ms";
        if (kind == FitKind::B0) {
            return [this, isBipolar = areOpposed(scan_.prepared, 0, 1)](std::span<Wide> echoes, std::size_t voxel) {
                VoxelFit fit = fitFrequency(echoes, course_.ms, isBipolar, start_[voxel]);
                fit.value *= recipe_.sign == TransformSign::Plus ? -1 : 1;
                return fit;
            };
        }
        requireChannels(recipe_.fit.isRecovery() ? 3 : 2);
        const ExponentialFit exponential(course_.ms, recipe_.fit.isRecovery(),
                                         [this](const Matrix& curves) { return toChannels(curves); });
        return [=, delay = course_.delayMs](std::span<Wide> channels, std::size_t /*voxel*/) {
            if (kind == FitKind::T2Star) {
                std::ranges::transform(channels, channels.begin(), [](Wide value) { return std::abs(value); });
                return exponential(channels);
            }
            VoxelFit fit = exponential(channels);
            fit.value = kind == FitKind::T1 ? correctedT1(fit, delay) : fit.value;
            fit.isSound = fit.isSound && fit.depth > 0 && fit.value > 0 && fit.value < 1e5;
            fit.value = fit.isSound ? fit.value : 0;
            return fit;
        };
    }

    void requireChannels(std::size_t least) const {
        if (const std::size_t count = channelsOf(0).size(); count < least) {
            throw refusal(text("this fit needs {} images or vectors, and has {}", least, count),
                          "Check [[rank]] and [[readouts-per-frame]].");
        }
    }

    [[nodiscard]] Array<float> unwrappedField(const Volumes& echoes) const {
        const auto chosen = echoPairsOf(scan_.prepared, findings_);
        const auto pairOf = [&](const std::array<std::size_t, 2>& both) {
            const auto [first, second] = both;
            EchoPair pair{(course_.ms[second] - course_.ms[first]) / 1000, Array<Complex>(echoes[0].size()),
                          chosen.size() > 1 && areOpposed(scan_.prepared, first, second)};
            // On the scale of the scaled samples, so that the products neither overflow nor vanish.
            std::ranges::transform(
                echoes[second], echoes[first], pair.product.begin(),
                [unit = std::ldexp(1.0, -2 * scan_.prepared.samples.exponent)](Wide later, Wide earlier) {
                    return Complex(unit * later * std::conj(earlier));
                });
            return pair;
        };
        return fieldFromEchoes(mapped<std::vector<EchoPair>>(chosen, pairOf), map_.matrix);
    }

    void fitVolume(std::size_t volume, const Volumes& channels, const VoxelModel& model) {
        constexpr std::size_t voxelsAtOnce = 256;
        Array<VoxelFit> fits(volumeOf(map_.matrix));
        scan_.pool.run(divideUp(fits.size(), voxelsAtOnce), [&](std::size_t task, std::size_t /*worker*/) {
            scan_.observer.throwIfStopped();
            std::vector<Wide> own(channels.size());
            for (std::size_t voxel = task * voxelsAtOnce; voxel < std::min(fits.size(), (task + 1) * voxelsAtOnce);
                 ++voxel) {
                std::ranges::transform(channels, own.begin(), [&](const auto& channel) { return channel[voxel]; });
                fits[voxel] = energyAt(channels, voxel) > faint_ ? model(own, voxel) : VoxelFit();
            }
        });
        for (std::size_t voxel = 0; voxel < fits.size(); ++voxel) {
            const VoxelFit& fit = fits[voxel];
            map_.volume(volume)[voxel] = static_cast<float>(fit.value);
            quality_.volume(volume)[voxel] = static_cast<float>(fit.isSound ? std::clamp(fit.quality, 0.0, 1.0) : 0);

            if (energyAt(channels, voxel) > strong_) {
                qualities_.push_back(static_cast<float>(fit.quality));
                strongValues_.push_back(static_cast<float>(fit.value));
                sound_ += fit.isSound ? 1 : 0;
            }
        }
    }

    void judge() {
        const double sound =
            static_cast<double>(sound_) / static_cast<double>(std::max<std::size_t>(qualities_.size(), 1));
        const double quality = median(qualities_);
        const double middle = median(strongValues_);
        findings_.note(
            "fitted",
            text("The output is a map of {}. In the brighter voxels its median is {}, nine in ten lie from "
                 "{} to {}, and the "
                 "model explains {}% of the signal.",
                 map_.label(), middle, quantile(strongValues_, 0.05), quantile(strongValues_, 0.95), 100 * quality),
            text("{}It is 0 where there is next to no signal. [[save]] fit-quality=FILE shows where to trust it.",
                 recipe_.fit.kind == FitKind::B0 ? text("The body's mean is taken to lie within ±{} Hz. ",
                                                        500 / std::abs(course_.ms[1] - course_.ms[0]))
                                                 : ""));
        const long unsound = std::lround(100 - 100 * sound);
        const char* remedy = recipe_.fit.isOverEchoes()
                                 ? "Check [[echo-times]] and the order of the echoes. Fat also does this."
                                 : "Check that the scan is what the model describes, and check [[train-length]] and "
                                   "the order of the readouts.";
        if (quality < 0.9) {
            findings_.warn(
                "fit-doubtful",
                text("The model leaves {}% of the signal's energy unexplained.", std::lround(100 - 100 * quality)),
                remedy);
        } else if (sound < 0.95 && recipe_.fit.kind == FitKind::Dictionary) {
            findings_.warn(
                "fit-doubtful",
                text("In {}% of the brighter voxels, {} is at an end of the dictionary's range, and may lie beyond it.",
                     unsound, map_.quantity),
                "Make a dictionary with a wider range.");
        } else if (sound < 0.9 && recipe_.fit.isRecovery()) {
            findings_.warn(
                "fit-doubtful",
                text("In {}% of the brighter voxels, the signal does not recover from an inversion, and the map is 0.",
                     unsound),
                remedy);
        } else if (sound < 0.7) {
            findings_.warn("fit-doubtful",
                           text("In {}% of the brighter voxels, no decay shows from {} to {} ms, and the map has the "
                                "end of its range.",
                                unsound, std::ranges::min(course_.ms), std::ranges::max(course_.ms)),
                           "A long T2* needs later echoes, or less noise. Otherwise check the order of the echoes.");
        } else if (recipe_.fit.kind == FitKind::T1 && course_.trains > 1 &&
                   course_.pauseMs.value_or(1e300) < 3 * quantile(strongValues_, 0.95)) {
            findings_.warn("fit-doubtful",
                           text("The trains are only {} ms apart, so tissue does not relax fully before each "
                                "inversion, and a long T1 comes out too short.",
                                course_.pauseMs.value_or(0)),
                           "Select the first train with [[readouts]], or match a [[dictionary]] that knows the pause.");
        }
    }

    const Image& series_;
    const CalibratedScan& scan_;
    const TimeCourse& course_;
    const Recipe& recipe_;
    Findings& findings_;
    std::span<const Complex> coefficients_;
    Image map_;
    Image quality_;
    /// Of the frequency, in the volume that is being fitted.
    Array<float> start_;
    /// Energies below which a voxel is not fitted, and has no say in the verdict.
    double faint_ = 0;
    double strong_ = 0;
    std::size_t sound_ = 0;
    Array<float> qualities_;
    Array<float> strongValues_;
};

} // namespace

ParameterMaps fitParameter(const Image& series, std::span<const Complex> coefficients, const CalibratedScan& scan,
                           const Recipe& recipe, Findings& findings) {
    return Fitter(series, coefficients, scan, recipe, findings).run();
}

} // namespace volute
