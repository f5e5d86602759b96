#pragma once

#include "core/compute/backend.hpp"

namespace volute::gpu {

/// A backend with a stream of its own on the first visible GPU, which `description` names.
std::unique_ptr<Backend> makeCudaBackend(std::string description, std::size_t threads);

} // namespace volute::gpu
