#include "core/base/observer.hpp"
#include "core/pipeline/image_loops.hpp"
#include "core/pipeline/side_by_side.hpp"
#include "core/pipeline/stages/gridded_images.hpp"

namespace volute {

Images gridImages(const CalibratedScan& scan, const Recipe& recipe, const MemoryPlanner& memory, Backend& backend,
                  Runner& whole) {
    const std::vector<Bin>& bins = scan.prepared.binning.bins;
    const std::size_t coils = scan.coils.coils;
    if (coils > 1 && recipe.part == ImagePart::Phase) {
        throw refusal(text("gridding combines the {} coils by their root sum of squares, which has no phase", coils),
                      {"Use [[method sense]], or leave [[values phase]] out.",
                       {setting("method", "sense"), setting("values", "magnitude")}});
    }
    Images images{scan.prepared.blankImage()};
    SideBySide side({whole, backend, whole.observer()}, memory.widthFor(Parts::Images));
    side.run(bins.size(), [&](std::size_t index, const Workplace& place) {
        Runner& runner = place.runner;
        Observer& part = place.observer;
        const auto density = runner.retried(place.backend, [&](Backend& device) -> std::optional<DensityMethod> {
            part.step("density", 0, 1);
            const auto weigh = [&](Notes& notes) {
                return weighSamples(scan.prepared, bins[index], recipe, device, notes, part);
            };
            std::optional<WeightedSamples> weighted = runner.run(Stage::Density, weigh, index);
            if (!weighted) {
                return std::nullopt;
            }
            const DensityMethod method = weighted->method;
            const auto grid = [&](Notes& notes) {
                notes.values = gridImage(scan, index, std::move(*weighted), recipe.tolerance, device,
                                         images.image.volume(index), part);
            };
            runner.run(Stage::Method, grid, index);
            return method;
        });
        runner.inOrder([&images, &whole, density, index] {
            if (density) {
                images.densities.push_back(*density);
                whole.noteFinished(images.image, index);
            } else {
                images.empty.push_back(index);
            }
        });
    });
    if (coils > 1 && recipe.part == ImagePart::ComplexValue) {
        whole.run(Stage::Method, [](Notes& notes) {
            notes.note("no-phase", "The coils' root sum of squares is real, so the complex image has a phase of 0.");
        });
    }
    return images;
}

} // namespace volute
