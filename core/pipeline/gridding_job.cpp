#include "core/base/text.hpp"
#include "core/methods/gridding.hpp"
#include "core/pipeline/job.hpp"

namespace volute {
namespace {

void gridImage(Job& job, Backend& backend, std::size_t index, WeightedSamples weighted, Observer& observer) {
    observer.step("method", 0, 1);
    const NufftShape shape{job.prepared.space.matrix, job.coils.coils, job.recipe.tolerance};
    FourierOperator nufft(backend, weighted.points, shape,
                          {job.fieldMapOf(index % job.prepared.groups.slices), job.secondsOf(weighted.indices)},
                          observer);
    const Buffer<Complex> combined =
        gridCoils(backend, nufft, shape, weighted.weights, job.rowsOf(std::move(weighted.indices)),
                  [&](double done) { observer.progress("method", done); });
    job.report.noteValues("method",
                          job.finish(backend, combined, shape.matrix, job.prepared.space.gain, job.image(index)));
}

} // namespace

void runGridding(Job& job) {
    const std::size_t images = job.prepared.groups.count();
    const std::size_t coils = job.coils.coils;
    if (coils > 1 && job.recipe.part == ImagePart::Phase) {
        throw refusal(text("gridding combines the {} coils by their root sum of squares, which has no phase", coils),
                      {"Use [[method sense]], or leave [[values phase]] out.",
                       {setting("method", "sense"), setting("values", "phase")}});
    }
    for (std::size_t index = 0; index < images; ++index) {
        PartObserver part(job.observer, index, images);
        bool empty = false;
        job.recheck.run([&](Backend& backend) {
            Job::forImage(index, [&] {
                part.step("density", 0, 1);
                std::optional<WeightedSamples> weighted = job.weigh(backend, index, part);
                empty = !weighted;
                if (weighted) {
                    job.report.runStage("method", [&](Findings& /*findings*/) {
                        gridImage(job, backend, index, std::move(*weighted), part);
                    });
                }
            });
        });
        if (empty) {
            job.emptyImages.push_back(index);
        } else {
            job.lastFinished = index;
        }
    }
    if (coils > 1 && job.recipe.part == ImagePart::ComplexValue) {
        job.report.runStage("method", [](Findings& findings) {
            findings.note("no-phase", "The coils' root sum of squares is real, so the complex image has a phase of 0.");
        });
    }
}

} // namespace volute
