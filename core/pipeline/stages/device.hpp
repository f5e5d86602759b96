#pragma once

#include "core/compute/gpu_module.hpp"
#include "core/recipe/recipe.hpp"

namespace volute {

using GpuModuleSource = std::function<const GpuModule&()>;

/// The backend that the recipe asks for. A GPU must first agree with the CPU on
/// every kernel. Where `auto` cannot have one, a finding says why; where `cuda` cannot, that is refused.
std::unique_ptr<Backend> makeBackend(const Recipe& recipe, Findings& findings,
                                     const GpuModuleSource& source = loadGpuModule);

/// The refusal of `--device cuda`.
Error unusableGpu(const Error& reason);

} // namespace volute
