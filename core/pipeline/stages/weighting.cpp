#include "core/pipeline/stages/weighting.hpp"

#include "core/base/text.hpp"

namespace volute {
namespace {

Sampling usedSampling(const PreparedScan& prepared, const Bin& bin, Array<std::size_t>& indices) {
    const Trajectory& trajectory = prepared.trajectory;
    Sampling sampling;
    sampling.matrix = prepared.trajectory.encodedMatrix;
    std::size_t most = 0;
    for (const std::size_t readout : bin.readouts) {
        most += prepared.scan.readouts[readout].samples;
    }
    indices.reserve(most);
    sampling.points.reserve(most);
    for (const std::size_t position : bin.readouts) {
        for (const std::size_t run : trajectory.runsOf(prepared.scan.readouts[position])) {
            for (std::size_t i = trajectory.runStart[run]; i < trajectory.runStart[run + 1]; ++i) {
                // The memory plan asks before the range stage has marked any point.
                if (const Point k = trajectory.used(i); trajectory.isUsed(i) && isFinite(k) && !isOutOfRange(k)) {
                    indices.push_back(i);
                    sampling.points.push_back(k);
                }
            }
            if (sampling.points.size() > sampling.runStart.back()) {
                sampling.runStart.push_back(sampling.points.size());
            }
        }
    }
    return sampling;
}

/// Weights that came with the scan, brought onto the scale of cells. Those that were only found there are passed
/// over unless they behave like density weights; those that were asked for are used or refused.
std::optional<Array<float>> suppliedWeights(const PreparedScan& prepared, const Sampling& sampling,
                                            const Array<std::size_t>& indices, bool requested, Findings& findings) {
    const std::string& name = prepared.weightsName;
    auto weights = mapped<Array<float>>(indices, [&](std::size_t index) { return prepared.weights[index]; });
    // A Jacobian taken by differences dips just below zero at the centre.
    float largest = 0;
    for (const float weight : weights) {
        largest = std::isfinite(weight) ? std::max(largest, weight) : largest;
    }
    const auto isBad = [&](float weight) { return !std::isfinite(weight) || weight < -0.01F * largest; };
    const auto bad = static_cast<std::size_t>(std::ranges::count_if(weights, isBad));
    const auto firstBad = static_cast<std::size_t>(std::ranges::find_if(weights, isBad) - weights.begin());
    std::ranges::replace_if(weights, [&](float weight) { return isBad(weight) || weight < 0; }, 0.0F);

    const WeightScale scale = measureWeights(sampling, weights);
    const bool usable = bad * 100 <= weights.size() && std::isfinite(static_cast<float>(scale.factor) * largest);
    const bool flat = scale.flatness > 0.72 && scale.flatness < 1.4;
    if (!requested && !(usable && flat)) {
        findings.note("weights-unused",
                      text("The values in {} do not behave like density weights, and are not used.", name),
                      {"To use them all the same, name them with [[density]], or set [[third-column weights]].",
                       {setting("third-column", "weights")}});
        return std::nullopt;
    }
    if (!usable) {
        throw refusal(text("the weights in {} are negative, not finite, or zero round the centre of k-space", name),
                      {"Name the right array, or use [[density auto]].", {setting("density", "auto")}});
    }
    if (bad > 0) {
        findings.warn("bad-weight",
                      text("Found {} in {}; each is taken as 0.", counted(bad, "negative or non-finite weight"), name),
                      {"Check how the weights were made, or use another [[density]].", {setting("density", "pipe")}},
                      bad, prepared.scan.locate(indices[firstBad]));
    }
    if (!flat) {
        findings.warn("weights-uneven",
                      text("With the weights in {}, outer k-space counts {} times as much as the centre, so the image "
                           "is blurred or sharpened.",
                           name, scale.flatness),
                      {"Check that they belong to this trajectory and are not square roots, or use [[density auto]].",
                       {setting("density", "auto")}});
    }
    // Weights that are already in cells are left exactly as they are.
    const bool rescale = std::abs(scale.factor - 1) > 0.02;
    std::ranges::for_each(weights, [&](float& weight) { weight *= rescale ? static_cast<float>(scale.factor) : 1; });
    findings.note("weights-supplied",
                  text("Density weights come from {}{}", name,
                       rescale ? text(", multiplied by {} to make them shares of k-space.", scale.factor) : "."),
                  requested ? "" : "Choose another [[density]] to compute them instead.");
    return weights;
}

/// Scales the points to the image's pixels, and leaves out those that its matrix cannot hold.
/// Returns the places of those that are kept, unless that is all of them.
std::optional<Array<std::uint32_t>> cutToImage(Array<std::size_t>& indices, Array<Point>& points, const Point& scale) {
    if (scale == Point{1, 1, 1}) {
        return std::nullopt;
    }
    Array<std::uint32_t> kept;
    kept.reserve(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
        const Point k = points[i] * scale;
        if (!isOutOfRange(k)) {
            points[kept.size()] = k;
            indices[kept.size()] = indices[i];
            kept.push_back(static_cast<std::uint32_t>(i));
        }
    }
    if (kept.size() == points.size()) {
        return std::nullopt;
    }
    points.resize(kept.size());
    indices.resize(kept.size());
    return kept;
}

} // namespace

Sampling usedSampling(const PreparedScan& prepared, const Bin& bin) {
    Array<std::size_t> indices;
    return usedSampling(prepared, bin, indices);
}

std::pair<Array<std::size_t>, Array<Point>> usedSamples(const PreparedScan& prepared, const Bin& bin) {
    Array<std::size_t> indices;
    Array<Point> points = usedSampling(prepared, bin, indices).points;
    cutToImage(indices, points, prepared.space.fromEncoded);
    return {std::move(indices), std::move(points)};
}

std::optional<WeightedSamples> weighSamples(const PreparedScan& prepared, const Bin& bin, const Recipe& recipe,
                                            Backend& backend, Notes& notes, Observer& observer) {
    Array<std::size_t> indices;
    Sampling sampling = usedSampling(prepared, bin, indices);
    if (sampling.points.empty()) {
        return std::nullopt;
    }
    const bool requested = recipe.hasFile("density") || recipe.thirdColumn == ThirdColumn::Weights;
    std::optional<Array<float>> supplied;
    if (!prepared.weights.empty() && recipe.density == DensityMethod::Auto) {
        supplied = suppliedWeights(prepared, sampling, indices, requested, notes);
    }
    const auto compute = [&] {
        return supplied ? Density{DensityMethod::Auto, backend.upload(*supplied)}
                        : computeDensity(backend, sampling, recipe.density, notes, observer);
    };
    Density density =
        withContext(compute, [&](BadValues& bad) { bad.inFile = prepared.scan.locate(indices.at(bad.row())); });
    WeightedSamples result{std::move(indices), std::move(sampling.points), std::move(density.weights), density.method};
    if (const auto kept = cutToImage(result.indices, result.points, prepared.space.fromEncoded)) {
        Buffer<float> weights = backend.allocate<float>(kept->size());
        backend.select(result.weights, backend.upload(*kept), weights);
        result.weights = std::move(weights);
    }
    if (const Array<float> factors = bin.weightsAt(prepared.scan, result.indices); !factors.empty()) {
        Array<float> weights = backend.download(result.weights);
        std::ranges::transform(weights, factors, weights.begin(), std::multiplies{});
        result.weights = backend.upload(weights);
    }
    notes.values =
        withContext([&] { return watch(backend, result.weights, densityLayout); },
                    [&](BadValues& bad) { bad.inFile = prepared.scan.locate(result.indices.at(bad.row())); });
    return result.points.empty() ? std::nullopt : std::optional(std::move(result));
}

} // namespace volute
