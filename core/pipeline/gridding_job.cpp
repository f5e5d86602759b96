#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/pipeline/job.hpp"
#include "core/recon/gridding.hpp"
#include "core/recon/measurement.hpp"

namespace volute {
namespace {

void gridImage(Job& job, std::size_t index, const WeightedSamples& weighted, const NufftShape& shape,
               Observer& observer) {
    observer.step("method", 0, 1);
    const ScreenedSamples& samples = job.prepared.samples;
    ThreadPool& pool = job.backend.hostThreads();
    const Array<Complex> mixed =
        job.coils.mixing ? job.coils.mixed(samples.scaledRows(weighted.indices), pool) : Array<Complex>();
    const auto block = [&](std::size_t firstCoil, std::size_t lanes) {
        if (job.coils.mixing) {
            return packLanes(mixed, shape.coils, firstCoil, lanes);
        }
        Array<Complex> packed(weighted.indices.size() * lanes);
        pool.runRanges(weighted.indices.size(), [&](std::size_t begin, std::size_t end) {
            samples.copyScaled(std::span(weighted.indices).subspan(begin, end - begin), firstCoil, lanes,
                               &packed[begin * lanes]);
        });
        return packed;
    };
    FieldNufft nufft(job.backend, weighted.points, shape,
                     {job.fieldMapOf(index % job.prepared.groups.slices), job.secondsOf(weighted.indices)}, observer);
    const Buffer<Complex> combined = gridCoils(job.backend, nufft, shape, weighted.weights, block,
                                               [&](double done) { observer.progress("method", done); });
    std::ranges::copy(job.finished(combined, job.prepared.space.gain), job.image(index).begin());
}

} // namespace

void runGridding(Job& job) {
    const NufftShape shape{job.prepared.space.matrix, job.coils.coils, job.recipe.tolerance};
    const std::size_t images = job.readoutsOf.size();
    if (shape.coils > 1 && job.recipe.part == ImagePart::Phase) {
        throw refusal(
            text("gridding combines the ", shape.coils, " coils by their root sum of squares, which has no phase"),
            "Use --method sense, or leave --values phase out.");
    }
    const std::size_t mixedCoils = job.coils.mixing ? job.prepared.samples.coils + shape.coils : 0;
    requireMemory(static_cast<double>(volumeOf(shape.matrix)) * static_cast<double>((images + 3) * sizeof(Complex)) +
                      static_cast<double>(job.mostSamples) *
                          static_cast<double>(sizeof(Point) + 2 * sizeof(std::size_t) + mixedCoils * sizeof(Complex)) +
                      Nufft::bytesNeeded(job.backend, job.mostSamples, shape),
                  text("a ", describe(shape.matrix), " image from ", counted(shape.coils, "coil")),
                  "Use a smaller --matrix.");
    job.values.resize(images * volumeOf(shape.matrix));
    for (std::size_t index = 0; index < images; ++index) {
        PartObserver part(job.observer, index, images);
        part.step("density", 0, 1);
        if (const std::optional<WeightedSamples> weighted = job.weigh(index, part)) {
            job.report.runStage("method",
                                [&](Findings& /*findings*/) { gridImage(job, index, *weighted, shape, part); });
        } else {
            job.emptyImages.push_back(index);
        }
    }
    if (shape.coils > 1 && job.recipe.part == ImagePart::ComplexValue) {
        job.report.runStage("method", [](Findings& findings) {
            findings.note("no-phase", "The coils' root sum of squares is real, so the complex image has a phase of 0.");
        });
    }
}

} // namespace volute
