#include "core/pipeline/stages/coil_plan.hpp"

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/calibration/coil_mixing.hpp"

namespace volute {
namespace {

/// Of a long scan, drawn at random: a fixed stride could miss the centre of every readout.
Array<std::size_t> drawnSamples(const PreparedScan& prepared, std::size_t enough) {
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
    return indices;
}

/// For gridding, which keeps them. Coils that differ by a factor are what simple simulations make, and pass.
void warnOfCopies(const PreparedScan& prepared, ThreadPool& pool, Findings& findings) {
    const std::size_t coils = prepared.samples.coils();
    const Array<Complex> rows = prepared.samples.scaledRows(drawnSamples(prepared, 64), pool);
    const auto same = [&](std::size_t a, std::size_t b) {
        bool signal = false;
        for (std::size_t row = 0; row < rows.size(); row += coils) {
            if (rows[row + a] != rows[row + b]) {
                return false;
            }
            signal = signal || rows[row + a] != Complex();
        }
        return signal;
    };
    std::vector<std::string> copies;
    Location first;
    const std::vector<std::size_t>& names = prepared.samples.fileCoils;
    for (std::size_t coil = 1; coil < coils; ++coil) {
        for (std::size_t original = 0; original < coil; ++original) {
            if (same(coil, original)) {
                copies.push_back(text("coil {} repeats coil {}", names[coil], names[original]));
                first.coil = first.coil.value_or(names[coil]);
                break;
            }
        }
    }
    if (!copies.empty()) {
        findings.warn("duplicate-coil", text("Bit for bit, {}; gridding counts it twice.", join(copies, ", ")),
                      {"Check the export of the file.", {setting("method", "sense")}}, copies.size(), first);
    }
}

/// [sample][coil] of these coils of the file, without the samples that are not finite.
Array<Complex> noiseRows(const Scan& noise, const std::vector<std::size_t>& fileCoils, Observer& observer) {
    const std::size_t samples = noise.sampleCount();
    Array<Complex> byCoil(samples * noise.coils);
    noise.readSamples(noise, byCoil, observer);
    Array<Complex> rows;
    for (std::size_t sample = 0; sample < samples; ++sample) {
        const auto valueOf = [&](std::size_t coil) { return byCoil[coil * samples + sample]; };
        if (std::ranges::all_of(fileCoils, [&](std::size_t coil) { return isFinite(valueOf(coil)); })) {
            std::ranges::transform(fileCoils, std::back_inserter(rows), valueOf);
        }
    }
    return rows;
}

std::optional<Matrix> whitening(const Scan& noise, const std::vector<std::size_t>& fileCoils, Backend& backend,
                                Findings& findings, Observer& observer) {
    const Array<Complex> rows = noiseRows(noise, fileCoils, observer);
    const std::size_t samples = rows.size() / fileCoils.size();
    // With fewer, the estimate's own scatter would colour the noise more than it whitens it.
    if (samples < 4 * fileCoils.size()) {
        findings.warn("noise-unusable",
                      text("The noise scan has only {} for {}, so they are not whitened.",
                           counted(samples, "finite sample"), counted(fileCoils.size(), "coil")),
                      {"Use [[whiten off]], or acquire more noise.", {setting("whiten", "off")}});
        return std::nullopt;
    }
    std::optional<Matrix> matrix = whiteningMatrix(backend, covarianceOf(rows, fileCoils.size()), findings);
    if (matrix) {
        findings.note("coils-whitened", text("The coils are whitened with {} samples of noise.", samples));
    }
    return matrix;
}

} // namespace

RowSource CoilPlan::mixed(RowSource rows, ThreadPool& pool) const {
    if (!mixing) {
        return rows;
    }
    return [&matrix = *mixing, &pool, screened = std::move(rows)](
               std::span<const std::size_t> samples, std::size_t firstCoil, std::size_t lanes, Complex* out) {
        UnclearedArray<Complex> values(samples.size() * matrix.columns);
        screened(samples, 0, matrix.columns, values.data());
        mixRows(matrix, values, firstCoil, lanes, out, pool);
    };
}

CoilPlan planCoils(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Findings& findings,
                   Observer& observer) {
    const Scan noise = prepared.scan.only(ReadoutRole::Noise);
    const bool iterative = recipe.method->iterates();
    const bool whiten =
        recipe.whiten == Whitening::On || (recipe.whiten == Whitening::Auto && iterative && !noise.readouts.empty());
    if (whiten && noise.readouts.empty()) {
        throw refusal(text("[[whiten on]] needs a noise scan, and the file has none with these coils"),
                      {"Use [[whiten auto]].", {setting("whiten", "auto")}});
    }
    const std::size_t screened = prepared.samples.coils();
    CoilPlan plan{screened};
    if (!iterative && !whiten && !recipe.virtualCoils) {
        warnOfCopies(prepared, backend.hostThreads(), findings);
        return plan;
    }
    const Matrix signal = covarianceOf(
        prepared.samples.scaledRows(drawnSamples(prepared, std::size_t{1} << 16), backend.hostThreads()), screened);
    const std::vector<std::size_t> kept = independentCoils(signal, prepared.samples.fileCoils, findings);
    Matrix mixing{kept.size(), screened};
    std::vector<std::size_t> fileCoils;
    for (std::size_t row = 0; row < kept.size(); ++row) {
        mixing(row, kept[row]) = 1;
        fileCoils.push_back(prepared.samples.fileCoils[kept[row]]);
    }
    if (const auto matrix = whiten ? whitening(noise, fileCoils, backend, findings, observer) : std::nullopt) {
        mixing = product(*matrix, mixing);
        plan.whitened = true;
    }
    const Compression compression = compressCoils(
        mixedCovariance(mixing, signal), iterative ? recipe.virtualCoils : recipe.virtualCoils.value_or(screened));
    if (compression.mixing.rows < mixing.rows) {
        findings.note("coils-compressed",
                      text("{} are compressed to {}, which keep {}% of their energy.", counted(mixing.rows, "coil"),
                           compression.mixing.rows, 100 * compression.keptEnergy),
                      recipe.virtualCoils ? Remedy()
                                          : Remedy(text("Keep them all with [[virtual-coils {}]].", mixing.rows),
                                                   {setting("virtual-coils", toText(mixing.rows))}));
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
