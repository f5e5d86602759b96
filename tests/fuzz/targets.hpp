#pragma once

#include <array>
#include <string>
#include <string_view>

namespace volute::test {

inline constexpr std::array fuzzTargets{"npy",     "npz",    "cfl",    "twix",    "text",   "recipe", "heap",
                                        "records", "pulseq", "bruker", "philips", "stream", "mrd2"};

/// Writes the bytes into `folder` as a file of the target's kind, and reads all of it. Returns the cause if the file
/// is refused. Any other exception, and any broken promise, is a fault and is thrown on.
std::string parseAs(std::string_view target, std::string_view bytes, const std::string& folder);

} // namespace volute::test
