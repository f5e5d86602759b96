#include "core/selftest/conformance.hpp"

#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/selftest/exact_sum.hpp"

#include <algorithm>
#include <iomanip>
#include <ostream>

namespace volute::selftest {
namespace {

/// NaN if any output has one.
double worstError(const Results& actual, const Results& expected) {
    double worst = 0;
    for (std::size_t i = 0; i < expected.size() && !std::isnan(worst); ++i) {
        const double error = actual.at(i) == expected[i] ? 0 : relativeError(actual[i], expected[i]);
        worst = error <= worst ? worst : error;
    }
    return worst;
}

std::string faultOf(double error, const char* reference, double tolerance) {
    if (std::isnan(error)) {
        return "the result is not finite";
    }
    return error <= tolerance ? "" : text("it differs from {} by {}, and {} is allowed", reference, error, tolerance);
}

} // namespace

std::vector<Case> allCases() {
    std::vector<Case> cases = vectorCases();
    for (const auto list : {transformCases, itemCases, operatorCases, networkCases}) {
        std::ranges::move(list(), std::back_inserter(cases));
    }
    return cases;
}

bool sameBits(const Results& a, const Results& b) {
    return std::ranges::equal(a, b, [](const Array<Complex>& left, const Array<Complex>& right) {
        return (left.empty() && right.empty()) || sameBits(left, right);
    });
}

Verdict judge(const Case& problem, Backend& backend) {
    Verdict verdict;
    try {
        const Results outputs = problem.compute(backend);
        verdict.error = worstError(outputs, problem.expected());
        verdict.differenceFromCpu = worstError(outputs, problem.compute(*makeCpuBackend(1)));
        verdict.fault = faultOf(verdict.error, "the exact result", problem.tolerance);
        if (verdict.fault.empty()) {
            verdict.fault = faultOf(verdict.differenceFromCpu, "the CPU", problem.tolerance);
        }
        if (verdict.fault.empty() && !sameBits(outputs, problem.compute(backend))) {
            verdict.fault = "a second run gives other bits";
        }
    } catch (const Error& error) {
        verdict.fault = error.what();
    }
    return verdict;
}

std::optional<std::string> quickFault(const Case& problem, Backend& backend) {
    std::string fault;
    try {
        fault = faultOf(worstError(problem.compute(backend), problem.compute(*makeCpuBackend(1))), "the CPU",
                        problem.tolerance);
    } catch (const Error& error) {
        if (error.kind() == Error::Kind::Refused) {
            throw; // too little memory says nothing of the kernels
        }
        fault = error.what();
    }
    return fault.empty() ? std::nullopt : std::optional(text("{}: {}", problem.name, fault));
}

std::optional<std::string> quickFault(Backend& backend) {
    for (const Case& problem : allCases()) {
        if (auto fault = problem.quick ? quickFault(problem, backend) : std::nullopt) {
            return fault;
        }
    }
    return std::nullopt;
}

bool stillWorks(Backend& backend) {
    try {
        backend.finish();
        return true;
    } catch (const Error&) {
        return false;
    }
}

bool runSelftest(const BackendSource& source, std::size_t calls, bool quiet, std::ostream& out, Observer& observer) {
    const auto backend = source();
    const DeviceInfo device = backend->info();
    out << "Testing " << device.backend << ": " << device.instructionSet << '\n';
    const std::vector<Case> cases = allCases();
    std::size_t failed = 0;
    for (const Case& problem : cases) {
        observer.throwIfStopped();
        const Verdict verdict = judge(problem, *backend);
        if (!verdict.fault.empty()) {
            ++failed;
            out << "FAIL  " << problem.name << ": " << verdict.fault << '\n';
            if (!stillWorks(*backend)) {
                out << "The device cannot go on, so the other checks were not run.\n";
                return false;
            }
        } else if (!quiet) {
            out << "ok    " << std::left << std::setw(72) << problem.name << " error " << rounded(verdict.error)
                << '\n';
        }
        out.flush();
    }
    out << text("{} of {} checks passed.\n", cases.size() - failed, cases.size()) << std::flush;
    const Stopwatch watch;
    const std::size_t differing = countDifferingCalls(source, calls, observer);
    out << text("{} of {} from two threads gave the same bits ({} s).\n", calls - differing,
                counted(calls, "repeated call"), watch.milliseconds() / 1000);
    return failed == 0 && differing == 0;
}

} // namespace volute::selftest
