#pragma once

#include "core/compute/gpu_module.hpp"
#include "core/nufft/nufft.hpp"
#include "core/recipe/recipe.hpp"

namespace volute {

using GpuModuleSource = std::function<const GpuModule&()>;

/// What work asks of a device. It follows from the work's shape alone, so that `auto` always chooses alike.
struct Demand {
    /// So many uses of an operator, each of this much work in the unit of transformWork.
    double calls = 0;
    double work = 0;
    /// The least of a GPU's memory with which it runs.
    std::function<double(const Backend&)> deviceBytes;
};

/// Of one direction, for all coils.
double transformWork(const NufftShape& shape, std::size_t samples);
/// Of a network's pass over this many sites.
double networkWork(const network::Model& model, double sites);
/// Of a NUFFT that is planned for repeated use.
Demand demandOfTransform(const NufftShape& shape, std::size_t samples);

/// The GPU if the recipe asks for it, or if `auto` finds that it gains and has the memory; else null, and under `auto`
/// a finding says why. A GPU must first agree with the CPU on every kernel. Where `cuda` cannot have one, that is
/// refused. An `earlier` GPU backend is taken again if it still works.
std::shared_ptr<Backend> chosenGpu(const Recipe& recipe, const Demand& demand, Findings& findings,
                                   std::shared_ptr<Backend> earlier = nullptr,
                                   const GpuModuleSource& source = loadGpuModule);
/// That, or else the CPU.
std::shared_ptr<Backend> makeBackend(const Recipe& recipe, const Demand& demand, Findings& findings);

/// The thread's current GPU, once it has passed that check. An Error says why there is none.
std::shared_ptr<Backend> checkedGpu(std::size_t threads);

/// Whether there is a card and a cuFFT for it.
bool hasGpu();
/// The refusal of `--device cuda`.
Error unusableGpu(const Error& reason);

} // namespace volute
