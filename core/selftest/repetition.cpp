// The run-to-run identity check, for faults that show once in tens of thousands of calls.
#include "core/base/thread_pool.hpp"
#include "core/nufft/kernel_design.hpp"
#include "core/nufft/nufft.hpp"
#include "core/nufft/sample_placement.hpp"
#include "core/selftest/conformance.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/trajectory/designs.hpp"

#include <atomic>

namespace volute::selftest {
namespace {

/// A density step, a forward and an adjoint transform and a reduction, with no wait between them.
class RepeatedCall {
public:
    explicit RepeatedCall(Backend& backend)
        : backend_(backend), points_(makeTrajectory({TrajectoryKind::Golden, 24, 32}, matrix[0])),
          nufft_(backend, points_, {matrix, wideLanes}, observer_), weights_(backend.allocate<float>(points_.size())),
          smoothed_(backend.allocate<float>(points_.size())),
          samples_(backend.allocate<Complex>(points_.size() * nufft_.lanes())),
          result_(backend.allocate<Complex>(volumeOf(matrix) * nufft_.lanes())) {
        GridPlan plan = designConvolution(matrix, 2.0, 3, 5.0);
        placeSamples(plan, points_, backend);
        convolution_ = backend.planConvolution(std::move(plan), observer_);
        for (std::size_t variant = 0; variant < variants; ++variant) {
            images_.push_back(backend.upload(noise(result_.size(), variant)));
        }
    }

    /// Calls take different inputs in turn, so that a stale buffer cannot pass for a fresh one.
    static constexpr std::size_t variants = 2;

    Results run(std::size_t variant) {
        backend_.fill(weights_, static_cast<float>(variant + 1));
        convolution_->apply(weights_, smoothed_);
        nufft_.forward(images_[variant], samples_);
        backend_.multiplyRows(samples_, smoothed_);
        nufft_.adjoint(samples_, result_);
        Array<Complex> image = backend_.download(result_);
        return {std::move(image), {Complex(backend_.innerProduct(images_[variant], result_))}};
    }

private:
    static constexpr Extent matrix{16, 16, 1};

    Backend& backend_;
    Observer observer_;
    Array<Point> points_;
    Nufft nufft_;
    std::unique_ptr<GridConvolution> convolution_;
    Buffer<float> weights_;
    Buffer<float> smoothed_;
    Buffer<Complex> samples_;
    Buffer<Complex> result_;
    std::vector<Buffer<Complex>> images_;
};

} // namespace

std::size_t countDifferingCalls(const BackendSource& source, std::size_t calls, Observer& observer) {
    std::array<Results, RepeatedCall::variants> first;
    for (std::size_t variant = 0; variant < first.size(); ++variant) {
        const auto backend = source();
        first[variant] = RepeatedCall(*backend).run(variant);
    }
    constexpr std::size_t threads = 2;
    std::atomic<std::size_t> differing{0};
    ThreadPool(threads).run(threads, [&](std::size_t thread, std::size_t /*worker*/) {
        const auto backend = source();
        RepeatedCall call(*backend);
        for (std::size_t index = thread; index < calls; index += threads) {
            observer.throwIfStopped();
            const std::size_t variant = (index / threads + thread) % first.size();
            // By value too, so that a NaN is never the same as before.
            const Results outputs = call.run(variant);
            differing += outputs == first[variant] && sameBits(outputs, first[variant]) ? 0 : 1;
        }
    });
    return differing;
}

} // namespace volute::selftest
