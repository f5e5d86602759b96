#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/base/random.hpp"
#include "core/base/task_tally.hpp"
#include "core/base/text.hpp"
#include "core/compute/operations.hpp"
#include "core/io/arrays/npy.hpp"
#include "core/io/open_scan.hpp"
#include "core/nufft/nufft.hpp"
#include "core/pipeline/stages/device.hpp"
#include "core/pipeline/stages/normalise.hpp"

#include <filesystem>
#include <iostream>

namespace volute::app {
namespace {

/// Every coil's images or samples, as the backend holds them.
class Blocks {
public:
    Blocks(Backend& backend, const Nufft& nufft, std::size_t coils, std::size_t count)
        : backend_(backend), lanes_(nufft.lanes()), coils_(coils), count_(count) {
        for (std::size_t block = 0; block < nufft.blocks(); ++block) {
            buffers_.push_back(backend.allocate<Complex>(count * nufft.lanes()));
        }
    }

    Buffer<Complex>& operator[](std::size_t block) { return buffers_[block]; }

    void fillWithNoise(Random& random) {
        Array<Complex> byCoil(coils_ * count_);
        std::ranges::generate(byCoil, [&] { return random.gaussian(); });
        const Buffer<Complex> lists = backend_.upload(byCoil);
        for (std::size_t block = 0; block < buffers_.size(); ++block) {
            packLanes(backend_, StridedInput::ofLists(lists, coils_).some(block * lanes_, lanes_), buffers_[block]);
        }
    }

    /// As (coils, x, y[, z]) in C order, where the backend has x fastest. Samples are an extent of (count, 1, 1).
    void save(const std::string& path, const Extent& extent, std::size_t dimensions) const {
        Buffer<Complex> lists = backend_.allocate<Complex>(coils_ * count_);
        for (std::size_t block = 0; block < buffers_.size(); ++block) {
            unpackLanes(backend_, buffers_[block], StridedOutput::ofLists(lists, coils_).some(block * lanes_, lanes_));
        }
        const Array<Complex> byCoil = backend_.download(lists);
        Array<Complex> reordered(byCoil.size());
        for (std::size_t i = 0; i < byCoil.size(); ++i) {
            const std::size_t x = i % extent[0];
            const std::size_t y = i / extent[0] % extent[1];
            const std::size_t z = i / extent[0] / extent[1] % extent[2];
            reordered[i / count_ * count_ + (x * extent[1] + y) * extent[2] + z] = byCoil[i];
        }
        std::vector<std::size_t> shape{coils_, extent[0], extent[1], extent[2]};
        shape.resize(1 + dimensions);
        Outputs outputs(Overwrite::Yes);
        writeNpy<Complex>(outputs.file(path), reordered, shape, false);
        outputs.commit();
    }

private:
    Backend& backend_;
    std::size_t lanes_;
    std::size_t coils_;
    std::size_t count_;
    std::vector<Buffer<Complex>> buffers_;
};

double timeBlocks(Backend& backend, std::size_t runs, std::size_t blocks,
                  const std::function<void(std::size_t)>& transform) {
    return bestMilliseconds(runs, [&] {
        for (std::size_t block = 0; block < blocks; ++block) {
            transform(block);
        }
        backend.finish();
    });
}

Exit runBenchNufft(const Arguments& arguments) {
    if (!arguments.has("--traj")) {
        throw refusal("--traj is required", "Give the trajectory to time as an array.");
    }
    const Recipe recipe = recipeFrom(arguments);
    const std::size_t runs = arguments.count("--runs", 5, 1, 1'000'000);
    Findings findings;
    Scan stored = openTrajectory(recipe.trajectory);
    ThreadPool alone(1);
    const NormalisedScan scan = normalise(stored, recipe, alone, findings);
    const Array<Point>& points = scan.trajectory.points;
    const NufftShape shape{scan.trajectory.encodedMatrix, arguments.count("--coils", 1, 1, 65535), recipe.tolerance};
    const auto backend = makeBackend(recipe, demandOfTransform(shape, points.size()), findings);
    printFindings(std::cerr, findings, true);
    const std::size_t voxels = volumeOf(shape.matrix);
    requireMemory(4 * static_cast<double>(voxels + points.size()) *
                      static_cast<double>((shape.coils + wideLanes) * sizeof(Complex)),
                  "the benchmark", "Use fewer --coils or a smaller --matrix.");

    const TerminalObserver observer(true);
    const Stopwatch planning;
    Nufft nufft(*backend, points, shape, observer);
    backend->finish();
    const double planMs = planning.milliseconds();

    Blocks images(*backend, nufft, shape.coils, voxels);
    Blocks forward(*backend, nufft, shape.coils, points.size());
    Blocks samples(*backend, nufft, shape.coils, points.size());
    Blocks adjoint(*backend, nufft, shape.coils, voxels);
    Random random(0);
    images.fillWithNoise(random);
    samples.fillWithNoise(random);
    const double forwardMs = timeBlocks(*backend, runs, nufft.blocks(),
                                        [&](std::size_t block) { nufft.forward(images[block], forward[block]); });
    const double adjointMs = timeBlocks(*backend, runs, nufft.blocks(),
                                        [&](std::size_t block) { nufft.adjoint(samples[block], adjoint[block]); });

    TaskTally tasks;
    nufft.forward(images[0], forward[0]);
    nufft.adjoint(samples[0], adjoint[0]);

    if (arguments.has("--save")) {
        const std::filesystem::path folder = arguments.get("--save");
        std::error_code ignored; // a folder that cannot be made is reported by the first write
        std::filesystem::create_directories(folder, ignored);
        requireDistinct({folder / "images.npy", folder / "adjoint.npy", folder / "samples.npy", folder / "forward.npy"},
                        filesNamedBy(recipe.trajectory));
        images.save(folder / "images.npy", shape.matrix, dimensionsOf(shape.matrix));
        adjoint.save(folder / "adjoint.npy", shape.matrix, dimensionsOf(shape.matrix));
        samples.save(folder / "samples.npy", {points.size(), 1, 1}, 1);
        forward.save(folder / "forward.npy", {points.size(), 1, 1}, 1);
    }
    const DeviceInfo device = backend->info();
    if (arguments.has("--json")) {
        std::cout << text(R"({{"plan_ms": {}, "forward_ms": {}, "adjoint_ms": {}, "samples": {}, "kernel_width": {}, )"
                          R"("grid": "{}", "device": "{}", "instruction_set": "{}", "threads": {}, )"
                          R"("largest_task_share": {}, "critical_path_share": {}}})",
                          exact(planMs), exact(forwardMs), exact(adjointMs), points.size(), nufft.kernelWidth(),
                          describe(nufft.grid()), device.backend, device.instructionSet, device.threads,
                          tasks.largestShare(), tasks.criticalShare())
                  << '\n';
    } else {
        std::cout << text(
            "{}, {}, {} samples; grid {}, width {}; {}, {}\nplan {} ms, forward {} ms, adjoint {} ms (best of {})\n",
            describe(shape.matrix), counted(shape.coils, "coil"), points.size(), describe(nufft.grid()),
            nufft.kernelWidth(), device.instructionSet, counted(device.threads, "thread"), planMs, forwardMs, adjointMs,
            runs);
    }
    return Exit::Done;
}

} // namespace

Command benchNufftCommand() {
    return {"bench nufft", "Time the NUFFT on random input.",
            withRecipeOptions(
                {{"--coils", "COUNT", "Default: 1."},
                 {"--runs", "COUNT", "The best of these is printed. Default: 5."},
                 {"--json", "", "Print the times as JSON."},
                 {"--save", "FOLDER",
                  "Write the timed inputs and outputs there: images.npy, forward.npy, samples.npy and adjoint.npy."}},
                {"traj", "traj-units", "matrix", "fov", "device", "threads", "tolerance"}),
            runBenchNufft};
}

} // namespace volute::app
