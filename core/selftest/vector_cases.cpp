// Arithmetic on whole buffers, reductions, and the scan for non-finite values.
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/compute/readings.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"

#include <algorithm>

namespace volute::selftest {
namespace {

constexpr double vectorRounding = 3e-7;
constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

Case rowsCase(std::size_t rows, std::size_t lanes) {
    const Array<Complex> block = noise(rows * lanes, 1);
    const Array<float> weights = positiveNoise(rows, 2);
    const auto compute = [=](Backend& backend) {
        Buffer<Complex> weighted = backend.upload(block);
        backend.multiplyRows(weighted, backend.upload(weights));
        Buffer<float> squares = backend.allocate<float>(rows);
        backend.fill(squares, 2);
        backend.addSquaredRows(weighted, squares);
        Buffer<Complex> roots = backend.allocate<Complex>(rows);
        backend.squareRoot(squares, roots);
        return Results{backend.download(weighted), backend.download(roots)};
    };
    const auto expected = [=] {
        const auto weighted = [&](std::size_t i) { return Exact(block[i]) * double{weights[i / lanes]}; };
        const auto root = [&](std::size_t row) {
            double sum = 2;
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                sum += std::norm(weighted(row * lanes + lane));
            }
            return std::sqrt(sum);
        };
        return Results{tabulate(block.size(), weighted), tabulate(rows, root)};
    };
    return {text("weights and root sum of squares, {}x{}", rows, lanes), vectorRounding, compute, expected};
}

Case elementsCase(std::size_t count) {
    const Complex a(0.5F, -2);
    const Complex b(-1.25F, 3);
    const Array<Complex> x = noise(count, 3);
    const Array<Complex> y = noise(count, 4);
    const Array<float> values = positiveNoise(count, 5);
    Array<float> divisors = positiveNoise(count, 6);
    Array<std::uint32_t> indices;
    for (std::size_t i = 0; i + 2 < count; i += 7) {
        std::ranges::copy(std::array{0.0F, -1.0F, -0.0F}, &divisors[i]);
        indices.push_back(static_cast<std::uint32_t>(count - 1 - i));
    }
    const auto compute = [=](Backend& backend) {
        Buffer<Complex> sum = backend.upload(y);
        backend.combine(a, backend.upload(x), b, sum);
        Buffer<Complex> replaced = backend.upload(Array<Complex>(count, notANumber));
        backend.combine(a, backend.upload(x), 0, replaced);
        Buffer<Complex> byReals = backend.upload(Array<Complex>(count, notANumber));
        backend.combine(a.real(), backend.upload(y), 0, byReals);
        backend.combine(b.real(), backend.upload(x), b.imag(), byReals);
        Buffer<float> quotients = backend.upload(values);
        backend.divide(quotients, backend.upload(divisors), 3);
        Buffer<float> chosen = backend.allocate<float>(indices.size());
        backend.select(backend.upload(values), backend.upload(indices), chosen);
        return Results{backend.download(sum), backend.download(replaced), backend.download(byReals),
                       asComplex(backend.download(quotients)), asComplex(backend.download(chosen))};
    };
    const auto expected = [=] {
        return Results{
            tabulate(count, [&](std::size_t i) { return Exact(a) * Exact(x[i]) + Exact(b) * Exact(y[i]); }),
            tabulate(count, [&](std::size_t i) { return Exact(a) * Exact(x[i]); }),
            tabulate(count,
                     [&](std::size_t i) {
                         return double{b.real()} * Exact(x[i]) + double{b.imag()} * a.real() * Exact(y[i]);
                     }),
            tabulate(count, [&](std::size_t i) { return divisors[i] > 0 ? 3.0 * values[i] / divisors[i] : 0; }),
            tabulate(indices.size(), [&](std::size_t i) { return values[indices[i]]; })};
    };
    return {text("sums, quotients and selection of {}", counted(count, "value")), vectorRounding, compute, expected};
}

/// The first and last terms are huge and cancel, which a sum in single precision would not survive.
Case innerProductCase(std::size_t count) {
    const auto operand = [count](std::uint64_t seed, float last) {
        Array<Complex> values = noise(count, seed);
        if (count > 2) {
            values.front() = 1e4F;
            values.back() = last;
        }
        return values;
    };
    const auto compute = [=](Backend& backend) {
        return Results{
            {Complex(backend.innerProduct(backend.upload(operand(7, 1e4F)), backend.upload(operand(8, -1e4F))))}};
    };
    const auto expected = [=] {
        const Array<Complex> a = operand(7, 0);
        const Array<Complex> b = operand(8, 0);
        Exact sum;
        for (std::size_t i = count > 2 ? 1 : 0; i < count; ++i) {
            sum += std::conj(Exact(a[i])) * Exact(b[i]);
        }
        return Results{{Complex(sum)}};
    };
    return {text("inner product of {}", counted(count, "value")), vectorRounding, compute, expected};
}

Array<Complex> figuresOf(const ValueScan& scan) {
    return {static_cast<float>(scan.nans),
            static_cast<float>(scan.infinities),
            scan.allFinite() ? -1 : static_cast<float>(scan.firstBad),
            {scan.largest, std::min(scan.smallest, 1.0F)}};
}

Case scanCase(std::size_t count) {
    constexpr float tiny = 1e-9F;
    const std::size_t first = count / 3;
    const auto compute = [=](Backend& backend) {
        Array<Complex> values = noise(count, 9);
        values[count / 2] = {3, -77};
        values.front() = {0, tiny};
        const ValueScan clean = backend.scan(backend.upload(values));
        values[first] = {1000, -infinity};
        values[first + 1] = {infinity, notANumber};
        values.back() = {notANumber, 0};
        Array<float> reals(count);
        std::ranges::transform(values, reals.begin(), [](Complex value) { return value.real(); });
        return Results{figuresOf(clean), figuresOf(backend.scan(backend.upload(values))),
                       figuresOf(backend.scan(backend.upload(reals))),
                       figuresOf(backend.scan(backend.allocate<float>(0)))};
    };
    const auto at = static_cast<float>(first);
    return {text("scan of {} values for NaN and infinity", count), 0, compute, [=] {
                return Results{
                    {0, 0, -1, {77, tiny}}, {2, 1, at, {77, tiny}}, {1, 1, at + 1, {1000, 0}}, {0, 0, -1, {0, 1}}};
            }};
}

Case readingsCase() {
    const Array<Complex> values = noise(3000, 10);
    const auto compute = [=](Backend& backend) {
        const Buffer<Complex> in = backend.upload(values);
        Readings readings(backend);
        double whole = 0;
        double half = 0;
        ValueScan found;
        readings.addProduct(in, in, whole);
        readings.watch(in, {"the values"}, &found);
        readings.addProduct(Input(in).part(0, 2), Input(in).part(1, 2), half);
        readings.fetch();
        return Results{{Complex(Exact(whole))}, {found.largest}, {Complex(Exact(half))}};
    };
    const auto expected = [=] {
        Exact whole;
        Exact half;
        float largest = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            whole += std::norm(Exact(values[i]));
            half +=
                2 * i < values.size() ? (std::conj(Exact(values[i])) * Exact(values[values.size() / 2 + i])).real() : 0;
            largest = std::max({largest, std::abs(values[i].real()), std::abs(values[i].imag())});
        }
        return Results{{Complex(whole)}, {largest}, {Complex(half)}};
    };
    return {"sums that are fetched together", vectorRounding, compute, expected};
}

} // namespace

Array<float> positiveNoise(std::size_t count, std::uint64_t seed) {
    Random random(seed);
    Array<float> values(count);
    std::ranges::generate(values, [&] { return static_cast<float>(0.5 + random.uniform()); });
    return values;
}

std::vector<Case> vectorCases() {
    std::vector<Case> cases{rowsCase(301, 8), elementsCase(1001), innerProductCase(5003), scanCase(5003)};
    std::ranges::for_each(cases, [](Case& quick) { quick.quick = true; });
    // The long ones pass the length from which a GPU's reduction has its most blocks.
    cases.insert(cases.end(), {readingsCase(), rowsCase(0, 8), rowsCase(9001, 1), rowsCase(257, 24), elementsCase(0),
                               elementsCase(1), innerProductCase(0), innerProductCase(1), innerProductCase(2'200'001),
                               scanCase(2'200'001)});
    return cases;
}

} // namespace volute::selftest
