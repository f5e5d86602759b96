#include "core/pipeline/stages/coil_plan.hpp"

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/calibration/coil_mixing.hpp"
#include "core/pipeline/stages/noise_scan.hpp"

namespace volute {
namespace {

/// Of a long scan, drawn at random: a fixed stride could miss the centre of every readout.
Array<std::size_t> drawnPositions(std::size_t total, std::size_t enough) {
    Random random(1);
    Array<std::size_t> indices(std::min(total, enough));
    for (std::size_t draw = 0; draw < indices.size(); ++draw) {
        indices[draw] =
            total <= enough ? draw : static_cast<std::size_t>(random.uniform() * static_cast<double>(total));
    }
    return indices;
}

Array<std::size_t> drawnSamples(const PreparedScan& prepared, std::size_t enough) {
    Array<std::size_t> indices = drawnPositions(prepared.trajectory.states.size(), enough);
    std::erase_if(indices, [&](std::size_t index) { return !prepared.trajectory.isUsed(index); });
    return indices;
}

constexpr std::size_t covarianceSamples = std::size_t{1} << 16;

/// Of the screened coils in all readouts of the file, so that it is the same whichever of them are selected.
Matrix covarianceInFile(const PreparedScan& prepared, ThreadPool& pool) {
    const Scan whole{.coils = prepared.scan.coils,
                     .readouts = prepared.scan.beforeSelection,
                     .readSamples = prepared.scan.readSamples};
    SampleStore store(whole);
    store.fileCoils = prepared.samples.fileCoils;
    store.exponent = prepared.samples.exponent;
    Array<Complex> rows = store.scaledRows(drawnPositions(whole.sampleCount(), covarianceSamples), pool);
    // The readouts that are left out are not screened, and may be left out for being wild.
    std::ranges::replace_if(rows, [](Complex value) { return !(std::abs(value) < 1e3F); }, Complex());
    return covarianceOf(rows, store.coils());
}

/// Weights r of the screened coils, such that the image takes the phase of Σ conj(r) · coil. Empty if the job's own
/// strongest coil serves.
std::vector<Complex> chosenReference(const PreparedScan& prepared, const Recipe& recipe, const Matrix& whitening,
                                     ThreadPool& pool) {
    const Scan& scan = prepared.scan;
    if (recipe.phaseReference.size() > scan.coils) {
        throw refusal(text("[[phase-reference]] names coil {}, and the scan has {}", recipe.phaseReference.size() - 1,
                           scan.coils),
                      "Count from 0, in the order of the file.");
    }
    if (!recipe.phaseReference.empty() || scan.beforeSelection.empty()) {
        return recipe.phaseReference;
    }
    const Matrix principal = eigensystemOf(mixedCovariance(whitening, covarianceInFile(prepared, pool))).vectors;
    const Matrix screened = product(adjointOf(whitening), principal);
    std::vector<Complex> weights(scan.coils);
    for (std::size_t coil = 0; coil < screened.rows; ++coil) {
        weights[prepared.samples.fileCoils[coil]] = Complex(screened(coil, 0));
    }
    return weights;
}

/// The weights of the mixed coils that come nearest to these weights of the file's.
std::vector<Complex> mixedReference(const std::vector<Complex>& inFile, const std::vector<std::size_t>& fileCoils,
                                    const Matrix& mixing) {
    Matrix weights{fileCoils.size(), 1};
    std::ranges::transform(fileCoils, weights.entries.begin(),
                           [&](std::size_t coil) { return coil < inFile.size() ? inFile[coil] : 0; });
    const Matrix mixed = product(pseudoInverse(product(mixing, adjointOf(mixing)), 1e-12), product(mixing, weights));
    if (std::ranges::all_of(mixed.entries, [](Wide weight) { return weight == Wide(); })) {
        throw refusal(text("[[phase-reference]] names no coil that has signal"), "Name another, or leave it out.");
    }
    return {mixed.entries.begin(), mixed.entries.end()};
}

/// How many coils the job keeps before each slice takes `count` of its own. Slices see different coils, so that is
/// better than one matrix for all. A stack is held in memory in these coils, which limits them.
std::size_t coilsBeforeSlices(const PreparedScan& prepared, std::size_t count, std::size_t all) {
    constexpr double mostHeld = 1 << 30;
    if (prepared.trajectory.structure != Structure::Stack) {
        return prepared.binning.slices() > 1 && prepared.trajectory.dimensions() == 2 ? all : count;
    }
    const auto fitting = static_cast<std::size_t>(mostHeld / bytesOf(prepared.scan.sampleCount(), sizeof(Complex)));
    return std::clamp(fitting, count, all);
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

std::optional<Matrix> whitening(const Array<Complex>& rows, const std::vector<std::size_t>& fileCoils, Backend& backend,
                                Findings& findings) {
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

void noteCompression(const Compression& compression, bool bySlice, bool countIsGiven, Findings& findings) {
    const std::size_t all = compression.mixing.columns;
    findings.note("coils-compressed",
                  text("{} are compressed to {}{}, which keep {}{}% of their energy.", counted(all, "coil"),
                       compression.mixing.rows, bySlice ? " at most in each slice" : "", bySlice ? "at least " : "",
                       bySlice && !countIsGiven ? 99.0 : 100 * compression.keptEnergy),
                  countIsGiven ? Remedy()
                               : Remedy(text("Keep them all with [[virtual-coils {}]].", all),
                                        {setting("virtual-coils", toText(all))}));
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
    const bool hasNoise = hasNoiseScan(prepared.scan, recipe);
    const bool iterative = recipe.method->iterates();
    const bool whiten = recipe.whiten == Whitening::On ||
                        (recipe.whiten == Whitening::Auto && ((iterative && hasNoise) || recipe.hasFile("noise-from")));
    if (whiten && !hasNoise) {
        throw refusal(text("[[whiten on]] needs a noise scan, and the file has none with these coils"),
                      {"Name one with [[noise-from]], or use [[whiten auto]].", {setting("whiten", "auto")}});
    }
    const std::size_t screened = prepared.samples.coils();
    CoilPlan plan{screened};
    if (!iterative && !whiten && !recipe.virtualCoils) {
        warnOfCopies(prepared, backend.hostThreads(), findings);
        return plan;
    }
    const Matrix signal = covarianceOf(
        prepared.samples.scaledRows(drawnSamples(prepared, covarianceSamples), backend.hostThreads()), screened);
    const std::vector<std::size_t> kept = independentCoils(signal, prepared.samples.fileCoils, findings);
    Matrix mixing{kept.size(), screened};
    std::vector<std::size_t> fileCoils;
    for (std::size_t row = 0; row < kept.size(); ++row) {
        mixing(row, kept[row]) = 1;
        fileCoils.push_back(prepared.samples.fileCoils[kept[row]]);
    }
    if (const auto matrix =
            whiten ? whitening(readNoise(prepared.scan, recipe, fileCoils, observer).rows, fileCoils, backend, findings)
                   : std::nullopt) {
        mixing = product(*matrix, mixing);
        plan.whitened = true;
    }
    const std::vector<Complex> reference =
        iterative ? chosenReference(prepared, recipe, mixing, backend.hostThreads()) : std::vector<Complex>();
    const Matrix covariance = mixedCovariance(mixing, signal);
    Compression compression =
        compressCoils(covariance, iterative ? recipe.virtualCoils : recipe.virtualCoils.value_or(screened));
    const std::size_t count = compression.mixing.rows;
    if (count < mixing.rows) {
        const std::size_t before = iterative ? coilsBeforeSlices(prepared, count, mixing.rows) : count;
        noteCompression(compression, before > count, recipe.virtualCoils.has_value(), findings);
        if (before > count) {
            plan.inEachSlice = count;
            compression = compressCoils(covariance, before);
        }
        mixing = before < mixing.rows ? product(compression.mixing, mixing) : mixing;
    }
    plan.coils = mixing.rows;
    if (reference.empty()) {
        const Matrix principal = eigensystemOf(mixedCovariance(mixing, signal)).vectors;
        for (std::size_t coil = 0; coil < plan.coils; ++coil) {
            plan.reference.emplace_back(principal(coil, 0));
        }
    } else {
        plan.reference = mixedReference(reference, prepared.samples.fileCoils, mixing);
        plan.referenceInFile = reference;
    }
    if (plan.whitened || plan.coils < screened) {
        plan.mixing = std::move(mixing);
    }
    return plan;
}

CoilPlan planSliceCoils(const CoilPlan& job, std::span<const Measurement> measurements, bool countIsGiven) {
    Array<Complex> rows;
    for (const Measurement& measurement : measurements) {
        if (!measurement.points.empty()) {
            const Array<std::size_t> drawn =
                drawnPositions(measurement.points.size(), divideUp(covarianceSamples / 8, measurements.size()));
            std::ranges::copy(measurement.rowsOf(drawn), std::back_inserter(rows));
        }
    }
    const Matrix covariance = covarianceOf(rows, job.coils);
    const std::size_t count =
        countIsGiven ? job.inEachSlice : std::min(job.inEachSlice, compressCoils(covariance, {}).mixing.rows);
    const Matrix mixing = compressCoils(covariance, count).mixing;
    const Matrix reference = product(mixing, {job.coils, 1, {job.reference.begin(), job.reference.end()}});
    return {count, mixing, {reference.entries.begin(), reference.entries.end()}};
}

} // namespace volute
