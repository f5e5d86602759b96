#include "core/pipeline/coil_plan.hpp"

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/recon/coil_mixing.hpp"

namespace volute {
namespace {

/// Of a long scan, from samples drawn at random: a fixed stride could miss the centre of every readout.
Matrix signalCovariance(const PreparedScan& prepared) {
    constexpr std::size_t enough = std::size_t{1} << 16;
    const std::size_t total = prepared.trajectory.states.size();
    Random random(1);
    Array<std::size_t> indices;
    for (std::size_t draw = 0; draw < std::min(total, enough); ++draw) {
        const auto index =
            total <= enough ? draw : static_cast<std::size_t>(random.uniform() * static_cast<double>(total));
        if (prepared.trajectory.isUsed(index)) {
            indices.push_back(index);
        }
    }
    return covarianceOf(prepared.samples.scaledRows(indices), prepared.samples.coils);
}

/// [sample][coil] of these coils of the file, without the samples that are not finite.
Array<Complex> noiseRows(const Scan& scan, const std::vector<std::size_t>& fileCoils, Observer& observer) {
    const Scan noise{.coils = scan.coils, .readouts = scan.noiseReadouts};
    const std::size_t samples = noise.sampleCount();
    Array<Complex> byCoil(samples * scan.coils);
    scan.readSamples(noise, byCoil, observer);
    Array<Complex> rows;
    for (std::size_t sample = 0; sample < samples; ++sample) {
        const auto valueOf = [&](std::size_t coil) { return byCoil[coil * samples + sample]; };
        if (std::ranges::all_of(fileCoils, [&](std::size_t coil) { return isFinite(valueOf(coil)); })) {
            std::ranges::transform(fileCoils, std::back_inserter(rows), valueOf);
        }
    }
    return rows;
}

std::optional<Matrix> whitening(const Scan& scan, const std::vector<std::size_t>& fileCoils, Backend& backend,
                                Findings& findings, Observer& observer) {
    const Array<Complex> rows = noiseRows(scan, fileCoils, observer);
    const std::size_t samples = rows.size() / fileCoils.size();
    // With fewer, the estimate's own scatter would colour the noise more than it whitens it.
    if (samples < 4 * fileCoils.size()) {
        findings.warn("noise-unusable",
                      text("The noise scan has only ", counted(samples, "finite sample"), " for ",
                           counted(fileCoils.size(), "coil"), ", so they are not whitened."),
                      "Use --whiten off, or acquire more noise.");
        return std::nullopt;
    }
    std::optional<Matrix> matrix = whiteningMatrix(backend, covarianceOf(rows, fileCoils.size()), findings);
    if (matrix) {
        findings.note("coils-whitened", text("The coils are whitened with ", samples, " samples of noise."));
    }
    return matrix;
}

} // namespace

Array<Complex> CoilPlan::mixed(Array<Complex> rows, ThreadPool& pool) const {
    return mixing ? mixRows(*mixing, rows, pool) : std::move(rows);
}

CoilPlan planCoils(const Scan& scan, const PreparedScan& prepared, const Recipe& recipe, Backend& backend,
                   Findings& findings, Observer& observer) {
    const bool iterative = recipe.method != Method::Gridding;
    const bool whiten = recipe.whiten == Whitening::On ||
                        (recipe.whiten == Whitening::Auto && iterative && !scan.noiseReadouts.empty());
    if (whiten && scan.noiseReadouts.empty()) {
        throw refusal("--whiten on needs a noise scan, and the file has none with these coils", "Use --whiten auto.");
    }
    const std::size_t screened = prepared.samples.coils;
    CoilPlan plan{screened};
    if (!iterative && !whiten && !recipe.virtualCoils) {
        return plan;
    }
    const Matrix signal = signalCovariance(prepared);
    const std::vector<std::size_t> kept = independentCoils(signal, prepared.samples.fileCoils, findings);
    Matrix mixing{kept.size(), screened};
    std::vector<std::size_t> fileCoils;
    for (std::size_t row = 0; row < kept.size(); ++row) {
        mixing(row, kept[row]) = 1;
        fileCoils.push_back(prepared.samples.fileCoils[kept[row]]);
    }
    if (const auto matrix = whiten ? whitening(scan, fileCoils, backend, findings, observer) : std::nullopt) {
        mixing = product(*matrix, mixing);
        plan.whitened = true;
    }
    const Compression compression = compressCoils(
        mixedCovariance(mixing, signal), iterative ? recipe.virtualCoils : recipe.virtualCoils.value_or(screened));
    if (compression.mixing.rows < mixing.rows) {
        findings.note("coils-compressed",
                      text(counted(mixing.rows, "coil"), " are compressed to ", compression.mixing.rows,
                           ", which keep ", 100 * compression.keptEnergy, "% of their energy."),
                      recipe.virtualCoils ? "" : text("Keep them all with --virtual-coils ", mixing.rows, "."));
        mixing = product(compression.mixing, mixing);
    }
    const Matrix principal = eigensystemOf(mixedCovariance(mixing, signal)).vectors;
    plan.coils = mixing.rows;
    for (std::size_t coil = 0; coil < plan.coils; ++coil) {
        plan.reference.emplace_back(principal(coil, 0));
    }
    if (plan.whitened || plan.coils < screened) {
        plan.mixing = std::move(mixing);
    }
    return plan;
}

} // namespace volute
