#pragma once

#include "core/compute/backend.hpp"

#include <functional>

namespace volute::selftest {

using Results = std::vector<Array<Complex>>;

/// A fixed problem that any backend can be given. A new kernel gets one, and a quick one.
struct Case {
    std::string name;
    /// For the relative L2 error of each output.
    double tolerance;
    std::function<Results(Backend&)> compute;
    /// The same outputs from their definition, on the host.
    std::function<Results()> expected;
    /// Whether it runs before a GPU is trusted with a scan. Between them, the quick cases launch every kernel.
    bool quick = false;
};

std::vector<Case> transformCases();
std::vector<Case> vectorCases();
std::vector<Case> itemCases();
std::vector<Case> operatorCases();
std::vector<Case> networkCases();

using Exact = std::complex<double>;

template <class Value> Array<Complex> tabulate(std::size_t count, const Value& valueAt) {
    Array<Complex> values(count);
    for (std::size_t i = 0; i < count; ++i) {
        values[i] = Complex(Exact(valueAt(i)));
    }
    return values;
}

inline Array<Complex> asComplex(const Array<float>& values) { return {values.begin(), values.end()}; }
/// Seeded, from 0.5 to 1.5.
Array<float> positiveNoise(std::size_t count, std::uint64_t seed);

} // namespace volute::selftest
