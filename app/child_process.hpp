#pragma once

#include "core/base/observer.hpp"

#include <vector>

namespace volute::app {

std::string ownProgram();

/// Replaces this process with the program that the first word names, looking along PATH. Returns errno if it cannot.
int becomeProgram(std::vector<std::string> words);

/// The status of a child whose program could not be started.
inline constexpr int notStarted = 127;

/// Runs a program that shares this one's output and does not outlive it. Returns its exit status, or minus the signal
/// that ended it. A request to stop is passed on as SIGTERM.
int runChild(const std::vector<std::string>& words, const Observer& observer);

} // namespace volute::app
