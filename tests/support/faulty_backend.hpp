#pragma once

#include "core/compute/backend.hpp"

namespace volute::test {

/// Passes every call on. After each transform, filter, convolution and vector kernel it asks `fault` for a value, which
/// then replaces the middle one of the result.
std::unique_ptr<Backend> withFaults(std::unique_ptr<Backend> inner, std::function<std::optional<float>()> fault);

/// Passes every call on, but scans real values on the host.
std::unique_ptr<Backend> withHostWatch(std::unique_ptr<Backend> inner);

} // namespace volute::test
