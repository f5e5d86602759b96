#pragma once

#include "core/selftest/cases.hpp"

#include <iosfwd>
#include <optional>

// The one suite that every backend must pass. Qt Test, `volute selftest` and the GPU bundle all call it.
namespace volute::selftest {

std::vector<Case> allCases();

struct Verdict {
    /// Relative L2 errors, the worst of the case's outputs.
    double error = 0;
    double differenceFromCpu = 0;
    /// Empty if the case passed.
    std::string fault;
};

/// Both errors must be within the tolerance, and a second run must give the same bits. An Error is a fault too.
Verdict judge(const Case& problem, Backend& backend);

bool sameBits(const Results& a, const Results& b);

/// Compares a case with the CPU alone, and says what is wrong if it differs.
std::optional<std::string> quickFault(const Case& problem, Backend& backend);
/// The first such fault among the quick cases.
std::optional<std::string> quickFault(Backend& backend);

/// Whether its queued work ends well, which after a sticky fault it never does again.
bool stillWorks(Backend& backend);

using BackendSource = std::function<std::unique_ptr<Backend>()>;

/// Makes `calls` small reconstructions, shared between two threads that each have a backend of their own, and
/// returns how many differ in any bit from a first one.
std::size_t countDifferingCalls(const BackendSource& source, std::size_t calls, Observer& observer);

/// All of the above, with a line for each case unless `quiet`. Returns whether everything passed.
bool runSelftest(const BackendSource& source, std::size_t calls, bool quiet, std::ostream& out, Observer& observer);

} // namespace volute::selftest
