#include "core/calibration/coil_mixing.hpp"
#include "core/calibration/delay_estimation.hpp"
#include "core/compute/operations.hpp"
#include "core/nufft/trajectory_gradient.hpp"
#include "core/operators/encoding.hpp"
#include "core/solvers/conjugate_gradients.hpp"

namespace volute {
namespace {

constexpr std::size_t mostDelaySteps = 12;
constexpr std::size_t imageSteps = 60;
/// Keeps the images' equations well posed where k-space is empty.
constexpr double damping = 1e-4;
constexpr double settledSamples = 2e-3;

/// The stretches of the runs near the centre, on a small matrix that leaves them room to move, in one block of coils.
Readouts centralPart(const Readouts& whole, ThreadPool& pool) {
    constexpr double room = 3;
    const Extent& matrix = whole.sampling.matrix;
    Readouts part{{.matrix = limitedTo(matrix, dimensionsOf(matrix) == 2 ? 40 : 16)}, whole.coils, {}};
    Sampling& sampling = part.sampling;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        part.shift[axis] =
            whole.shift[axis] * static_cast<double>(sampling.matrix[axis]) / static_cast<double>(matrix[axis]);
    }
    const auto endRun = [&] {
        const bool tooShort = sampling.points.size() - sampling.runStart.back() < 4;
        tooShort ? sampling.points.resize(sampling.runStart.back())
                 : sampling.runStart.push_back(sampling.points.size());
        part.values.resize(sampling.points.size() * whole.coils);
    };
    for (std::size_t run = 0; run < whole.sampling.runs(); ++run) {
        for (std::size_t i = whole.sampling.runStart[run]; i < whole.sampling.runStart[run + 1]; ++i) {
            const Point cells = whole.sampling.inCells(whole.sampling.points[i]);
            if (length(cells) > static_cast<double>(std::ranges::max(sampling.matrix)) / 2 - room) {
                endRun();
                continue;
            }
            Point& k = sampling.points.emplace_back();
            std::ranges::transform(cells, sampling.matrix, k.begin(), [](double cell, std::size_t side) {
                return 2 * pi * cell / static_cast<double>(side);
            });
            std::copy_n(&whole.values[i * whole.coils], whole.coils, std::back_inserter(part.values));
        }
        endRun();
    }
    const Matrix mixing = compressCoils(covarianceOf(part.values, whole.coils), whole.coils > 2 ? wideLanes : 1).mixing;
    part.values = mixRows(mixing, part.values, pool);
    part.coils = mixing.rows;
    return part;
}

Array<Point> delayed(const Sampling& sampling, const Delays& delays) {
    Array<Point> points = sampling.points;
    applyDelays(points, sampling.runStart, delays);
    return points;
}

/// One block of the samples, as the scanner would have given them had it shifted with these points.
Buffer<Complex> samplesAt(Backend& backend, const Readouts& readouts, const Array<Point>& points, std::size_t lanes) {
    Array<Complex> values = packLanes(readouts.values, readouts.coils, 0, lanes);
    for (std::size_t i = 0; i < values.size() && readouts.shift != Point{}; ++i) {
        values[i] *=
            Complex(std::polar(1.0, dot(points[i / lanes] - readouts.sampling.points[i / lanes], readouts.shift)));
    }
    return backend.upload(values);
}

NufftShape shapeOf(const Backend& backend, const Readouts& readouts) {
    NufftShape shape{readouts.sampling.matrix, readouts.coils};
    shape.lanes = Nufft::lanesFor(backend, readouts.sampling.points.size(), shape);
    return shape;
}

/// The misfit near one set of delays.
class Linearisation {
public:
    Linearisation(Backend& backend, const Measurement& measurement, const NufftShape& shape, const Observer& observer)
        : backend_(backend), transform_(backend, measurement, shape, {}, 4 * imageSteps, observer),
          gradient_(backend, transform_.unweighted().plain(), shape.matrix),
          weights_(backend.upload(measurement.weights)) {}

    Buffer<Complex> weighted(const Buffer<Complex>& samples) {
        Buffer<Complex> product = backend_.allocate<Complex>(samples.size());
        backend_.copy(samples, product);
        backend_.multiplyRows(product, weights_);
        watch(backend_, product, {"the weighted misfit of the delays", std::nullopt, lanes()});
        return product;
    }

    /// Takes from the samples what images can explain, and returns those images.
    Buffer<Complex> projectOut(Buffer<Complex>& samples) {
        Unknowns rightSide;
        transform_.unweighted().adjoint(
            weighted(samples), rightSide.emplace_back(backend_.allocate<Complex>(transform_.domain().values())));
        const auto normal = [this](const Unknowns& in, Unknowns& out) { transform_.normal(in[0], out[0]); };
        ConjugateGradients solver(backend_, normal, damping, std::move(rightSide));
        solver.run(imageSteps, 1e-5);
        backend_.addScaled(-1, transform_.unweighted().applied(solver.solution()[0]), samples);
        watch(backend_, samples, {"the misfit of the delays", std::nullopt, lanes()});
        return std::move(solver.solution()[0]);
    }

    /// How the images' samples change as the points move at these rates.
    Buffer<Complex> slope(const Buffer<Complex>& images, const Array<Point>& rates, std::size_t dimensions) {
        Buffer<Complex> sum = backend_.allocate<Complex>(rates.size() * lanes());
        Buffer<Complex> along = backend_.allocate<Complex>(sum.size());
        Array<Complex> factors(rates.size());
        for (std::size_t axis = 0; axis < dimensions; ++axis) {
            gradient_.derivative(axis, images, along);
            std::ranges::transform(rates, factors.begin(),
                                   [&](const Point& rate) { return static_cast<float>(rate[axis]); });
            scaleRows(backend_, along, backend_.upload(factors), sum, Factor::Plain, storeTerm(axis));
        }
        return sum;
    }

    [[nodiscard]] std::size_t lanes() const { return transform_.domain().lanes; }

private:
    Backend& backend_;
    WeightedFourier transform_;
    TrajectoryGradient gradient_;
    Buffer<float> weights_;
};

/// The derivative of each point with respect to one term.
Array<Point> ratesOf(const Sampling& sampling, Delays delays, std::size_t term, const Array<Point>& points) {
    constexpr double nudge = 1e-4;
    delays.terms[term] += nudge;
    Array<Point> rates = delayed(sampling, delays);
    std::ranges::transform(rates, points, rates.begin(),
                           [](const Point& to, const Point& from) { return (1 / nudge) * (to - from); });
    return rates;
}

/// The delay, equal on all axes, that leaves the least misfit. Steps from further than a sample off can go astray.
Delays coarseSearch(Backend& backend, const Readouts& centre, Measurement& measurement, const Observer& observer) {
    // Readouts that start at the centre would agree best with a delay that takes them away from each other.
    if (const auto run = centre.sampling.run(0); std::ranges::min_element(run, {}, length) == run.begin()) {
        return {};
    }
    const bool flat = dimensionsOf(centre.sampling.matrix) == 2;
    Delays best;
    double least = std::numeric_limits<double>::infinity();
    for (const double delay : {0, -1, 1, -2, 2, -3, 3}) {
        const Delays tried{{delay, delay, 0, flat ? 0 : delay}};
        measurement.points = delayed(centre.sampling, tried);
        Linearisation model(backend, measurement, shapeOf(backend, centre), observer);
        Buffer<Complex> residual = samplesAt(backend, centre, measurement.points, model.lanes());
        model.projectOut(residual);
        if (const double misfit = backend.innerProduct(residual, model.weighted(residual)).real(); misfit < least) {
            least = misfit;
            best = tried;
        }
    }
    return best;
}

/// Takes one step, and returns its largest term.
double improve(Backend& backend, const Readouts& centre, Measurement& measurement, DelayEstimate& estimate,
               const Observer& observer) {
    const std::size_t dimensions = dimensionsOf(centre.sampling.matrix);
    const std::size_t terms = dimensions == 2 ? 3 : 6;
    measurement.points = delayed(centre.sampling, estimate.delays);
    Linearisation model(backend, measurement, shapeOf(backend, centre), observer);
    Buffer<Complex> residual = samplesAt(backend, centre, measurement.points, model.lanes());
    const Buffer<Complex> images = model.projectOut(residual);
    const double noisePower =
        backend.innerProduct(residual, residual).real() / static_cast<double>(centre.values.size());
    // Projecting the slopes too makes the damping's bias one of second order.
    Blocks slopes;
    Blocks weighted;
    Matrix gradient{terms, 1};
    for (std::size_t term = 0; term < terms; ++term) {
        const Array<Point> rates = ratesOf(centre.sampling, estimate.delays, term, measurement.points);
        slopes.push_back(model.slope(images, rates, dimensions));
        if (centre.shift != Point{}) {
            const auto turning = mapped<Array<Complex>>(
                rates, [&](const Point& rate) { return Complex(0, static_cast<float>(-dot(rate, centre.shift))); });
            scaleRows(backend, samplesAt(backend, centre, measurement.points, model.lanes()), backend.upload(turning),
                      slopes[term], Factor::Plain, Store::Add);
        }
        model.projectOut(slopes[term]);
        gradient(term, 0) = backend.innerProduct(weighted.emplace_back(model.weighted(slopes[term])), residual).real();
    }
    Matrix hessian{terms, terms};
    Matrix scatter{terms, terms};
    for (std::size_t entry = 0; entry < terms * terms; ++entry) {
        hessian.entries[entry] = backend.innerProduct(weighted[entry / terms], slopes[entry % terms]).real();
        scatter.entries[entry] =
            noisePower / 2 * backend.innerProduct(weighted[entry / terms], weighted[entry % terms]).real();
    }
    const Matrix inverse = pseudoInverse(hessian, 1e-6);
    const Matrix step = product(inverse, gradient);
    const Matrix variances = mixedCovariance(inverse, scatter);
    const std::vector<double> eigenvalues = eigensystemOf(hessian).values;
    double largest = 0;
    estimate.uncertainty =
        eigenvalues.back() > 1e-6 * eigenvalues.front() ? 0 : std::numeric_limits<double>::infinity();
    for (std::size_t term = 0; term < terms; ++term) {
        largest = std::max(largest, std::abs(step(term, 0)));
        estimate.uncertainty = std::max(estimate.uncertainty, std::sqrt(std::abs(variances(term, term))));
    }
    // The model is linear over about a sample.
    for (std::size_t term = 0; term < terms; ++term) {
        estimate.delays.terms[term] += step(term, 0).real() / std::max(1.0, largest);
    }
    return largest;
}

} // namespace

DelayEstimate fitDelays(Backend& backend, const Readouts& readouts, const std::optional<DelayEstimate>& start,
                        Observer& observer) {
    const Readouts centre = centralPart(readouts, backend.hostThreads());
    DelayEstimate estimate{{}, std::numeric_limits<double>::infinity()};
    if (centre.sampling.points.empty()) {
        return estimate;
    }
    Measurement measurement{
        .weights = preconditioningWeights(backend, centre.sampling.points, centre.sampling.matrix, observer)};
    estimate.delays = start ? start->delays : coarseSearch(backend, centre, measurement, observer);
    double moved = 0;
    for (std::size_t step = 0; step < mostDelaySteps && (step == 0 || moved > settledSamples); ++step) {
        observer.step("correct", step, mostDelaySteps);
        moved = improve(backend, centre, measurement, estimate, observer);
    }
    // A fit that is still drifting may go as far again.
    estimate.uncertainty = std::max(estimate.uncertainty, moved > settledSamples ? moved * mostDelaySteps : moved);
    return estimate;
}

} // namespace volute
