#pragma once

#include "core/methods/method.hpp"

namespace volute {

/// What a user should know of a network's images, from how it fared in each solve.
void adviseOnNetwork(std::size_t iterations, const network::Model& model, std::span<const NetworkOutcome> outcomes,
                     Findings& findings);

/// The mean of a figure over the solves that have it, by their energy.
std::optional<double> meanOver(std::span<const NetworkOutcome> outcomes,
                               const std::function<std::optional<double>(const NetworkOutcome&)>& figure);

} // namespace volute
