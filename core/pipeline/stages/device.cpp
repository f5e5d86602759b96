#include "core/pipeline/stages/device.hpp"

#include "core/base/text.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/network/model.hpp"

#include "core/selftest/conformance.hpp"

#include <atomic>

namespace volute {
namespace {

/// The window opens a backend for every job, and one check is enough for a process.
void requireQuickCheck(const GpuModule& module, Backend& backend) {
    static std::atomic<const GpuModule*> passed;
    if (passed == &module) {
        return;
    }
    if (const auto fault = selftest::quickFault(backend)) {
        throw failure(text("the GPU failed its check ({})", *fault),
                      text("{} `volute selftest --device cuda`, and report what it prints.",
                           selftest::stillWorks(backend) ? "Run" : "Restart Volute to use the GPU again. Run"));
    }
    passed = &module;
}

bool gains(const Demand& demand, const GpuTuning& tuning) {
    return demand.calls * (demand.work - tuning.overheads.call) >= tuning.overheads.start;
}

/// For the driver, cuFFT's tables, the display, and what the forecast and the rounding of allocations leave out.
double usableBytes(const GpuCard& card) { return 0.95 * card.totalBytes - std::min(0.7e9, card.totalBytes / 4); }

/// Throws an Error that says why the GPU is not used. `code` is then the finding that tells of it.
std::shared_ptr<Backend> openGpu(const Recipe& recipe, const Demand& demand, std::shared_ptr<Backend> backend,
                                 const GpuModuleSource& source, std::string_view& code) {
    // Below this lie the cards that only drive a display.
    constexpr int leastMultiprocessors = 14;
    const bool chooses = recipe.device == Device::Auto;
    const auto requireGain = [&](std::span<const GpuTuning> tunings) {
        if (chooses && std::ranges::none_of(tunings, [&](const GpuTuning& tuning) { return gains(demand, tuning); })) {
            throw refusal("the job is too small to gain from a GPU", "");
        }
    };
    code = "no-gpu";
    requireGain(gpuTunings);
    const GpuModule& module = source();
    const GpuCard card = module.card();
    requireGain({&tuningFor(card.architecture), 1});
    if (chooses && card.multiprocessors < leastMultiprocessors) {
        throw refusal(text("the {} has only {}", card.name, counted(card.multiprocessors, "multiprocessor")), "");
    }
    code = "gpu-unused";
    module.findFft(card);
    code = "gpu-failed";
    backend = backend && selftest::stillWorks(*backend) ? backend : module.open(recipe.threads);
    if (const double needed = chooses ? demand.deviceBytes(*backend) : 0; needed > usableBytes(card)) {
        code = "gpu-unused";
        throw refusal(text("the job needs {} on a GPU, and the {} has {} for it", describeBytes(needed), card.name,
                           describeBytes(usableBytes(card))),
                      "");
    }
    requireQuickCheck(module, *backend);
    return backend;
}

} // namespace

double transformWork(const NufftShape& shape, std::size_t samples) {
    // A typical plan: a width of 6, a grid of 1.5 times the matrix, and 2 taps for each cell and level of an FFT.
    const std::size_t dimensions = dimensionsOf(shape.matrix);
    double taps = static_cast<double>(samples) * std::pow(6, dimensions);
    auto cells = static_cast<double>(volumeOf(shape.matrix));
    for (std::size_t axis = dimensions; axis-- > 0;) {
        cells *= 1.5;
        taps += 2 * cells * std::log2(1.5 * static_cast<double>(shape.matrix[axis]));
    }
    return taps * static_cast<double>(shape.coils);
}

double networkWork(const network::Model& model, double sites) {
    // The CPU does about five of a convolution's multiply-adds in the time of one tap.
    return model.multiplyAddsPerSite() * sites / 5;
}

Demand demandOfTransform(const NufftShape& shape, std::size_t samples) {
    constexpr double typicalUses = 100;
    return {typicalUses, transformWork(shape, samples), [=](const Backend& backend) {
                return (Nufft::bytesNeeded(backend, samples, shape).running() +
                        backend.complexBytes(volumeOf(shape.matrix) + samples, shape.coils + wideLanes))
                    .device;
            }};
}

std::shared_ptr<Backend> checkedGpu(std::size_t threads) {
    std::string_view code;
    return openGpu({.device = Device::Cuda, .threads = threads}, {}, nullptr, loadGpuModule, code);
}

bool hasGpu() {
    try {
        const GpuModule& module = loadGpuModule();
        module.findFft(module.card());
        return true;
    } catch (const Error&) {
        return false;
    }
}

Error unusableGpu(const Error& reason) {
    const std::string& advice = reason.remedy().text;
    return refusal(text("[[device cuda]] cannot be used, because {}", reason.what()),
                   {reason.remedy().fixes.empty() ? text("{} Or use [[device cpu]].", advice) : advice,
                    {setting("device", "cpu")}});
}

std::shared_ptr<Backend> chosenGpu(const Recipe& recipe, const Demand& demand, Findings& findings,
                                   std::shared_ptr<Backend> earlier, const GpuModuleSource& source) {
    std::string_view code;
    try {
        return recipe.device == Device::Cpu ? nullptr : openGpu(recipe, demand, std::move(earlier), source, code);
    } catch (const Error& reason) {
        if (recipe.device == Device::Cuda) {
            throw unusableGpu(reason);
        }
        const std::string message = text("The CPU is used, because {}.", reason.what());
        if (code == "gpu-failed" || reason.kind() == Error::Kind::Failed) {
            findings.warn("gpu-failed", message, {reason.remedy().text, {setting("device", "cpu")}});
        } else if (code == "gpu-unused") {
            findings.note("gpu-unused", message, reason.remedy().text);
        } else {
            findings.note("no-gpu", message, reason.remedy().text);
        }
    }
    return nullptr;
}

std::shared_ptr<Backend> makeBackend(const Recipe& recipe, const Demand& demand, Findings& findings) {
    std::shared_ptr<Backend> gpu = chosenGpu(recipe, demand, findings);
    return gpu ? gpu : makeCpuBackend(recipe.threads);
}

} // namespace volute
