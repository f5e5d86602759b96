#include "core/pipeline/stages/device.hpp"

#include "core/base/text.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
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
                      "Run `volute selftest --device cuda`, and report what it prints.");
    }
    passed = &module;
}

} // namespace

Error unusableGpu(const Error& reason) {
    const std::string& advice = reason.remedy().text;
    return refusal(text("[[device cuda]] cannot be used, because {}", reason.what()),
                   {reason.remedy().fixes.empty() ? text("{} Or use [[device cpu]].", advice) : advice,
                    {setting("device", "cpu")}});
}

std::unique_ptr<Backend> makeBackend(const Recipe& recipe, Findings& findings, const GpuModuleSource& source) {
    if (recipe.device == Device::Cpu) {
        return makeCpuBackend(recipe.threads);
    }
    bool found = false;
    try {
        const GpuModule& module = source();
        auto backend = module.open(recipe.threads);
        found = true;
        requireQuickCheck(module, *backend);
        return backend;
    } catch (const Error& reason) {
        if (recipe.device == Device::Cuda) {
            throw unusableGpu(reason);
        }
        const std::string message = text("The CPU is used, because {}.", reason.what());
        found ? findings.warn("gpu-failed", message, {reason.remedy().text, {setting("device", "cpu")}})
              : findings.note("no-gpu", message, reason.remedy().text);
    }
    return makeCpuBackend(recipe.threads);
}

} // namespace volute
