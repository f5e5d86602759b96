#include "gpu/fft.hpp"

#include "core/base/text.hpp"

#include <numeric>

namespace volute::gpu {
namespace {

constexpr const char* planning = "planning the FFT";
constexpr const char* transforming = "the FFT";
/// cuFFT may need this much for its kernels and tables.
constexpr std::size_t littleRoom = std::size_t{256} << 20;

/// cuFFT reports a lack of memory as an internal error too.
bool lacksMemory(cufftResult status) {
    return status == CUFFT_ALLOC_FAILED || (status == CUFFT_INTERNAL_ERROR && Stream::room().free < littleRoom);
}

void checkFft(Stream& stream, cufftResult status, const char* stage) {
    if (status == CUFFT_SUCCESS) {
        return;
    }
    stream.wait(); // an earlier kernel's fault would be the truer cause
    if (lacksMemory(status)) {
        throw outOfMemory(text("{} gave {}, and {} is free", stage, cufftStatusName(status),
                               describeBytes(static_cast<double>(Stream::room().free))));
    }
    throw deviceFailure(stage, cufftStatusName(status));
}

} // namespace

/// A cufftHandle, destroyed once the stream is done with it.
class FftPlans::Plan {
public:
    Plan(Stream& stream, const CufftLibrary& library) : stream_(stream), library_(library) {
        checkFft(stream, library.create(&handle_), planning);
    }
    ~Plan() {
        stream_.waitBeforeRelease();
        if (library_.destroy(handle_) != CUFFT_SUCCESS) {
            stream_.deferFailure("freeing the FFT's plan", cudaErrorUnknown);
        }
    }
    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;

    void make(Shape shape) {
        std::vector<long long>& sizes = shape.slowestFirst;
        const bool plain = shape.stride == 1;
        long long* embedding = plain ? nullptr : sizes.data();
        const long long distance = plain ? std::accumulate(sizes.begin(), sizes.end(), 1LL, std::multiplies{}) : 1;
        checkFft(stream_, library_.setAutoAllocation(handle_, 0), planning);
        checkFft(stream_,
                 library_.makePlan(handle_, static_cast<int>(sizes.size()), sizes.data(), embedding, shape.stride,
                                   distance, embedding, shape.stride, distance, CUFFT_C2C, shape.batch, &workBytes_),
                 planning);
        checkFft(stream_, library_.setStream(handle_, stream_.handle()), planning);
        // Planning may leave copies of its tables on the default stream, which ours does not wait for.
        check(cudaStreamSynchronize(nullptr), planning);
    }

    [[nodiscard]] std::size_t workBytes() const { return workBytes_; }

    void run(cufftComplex* values, void* workArea, int direction) const {
        checkFft(stream_, library_.setWorkArea(handle_, workArea), transforming);
        stream_.enqueue(transforming, [&] {
            checkFft(stream_, library_.execute(handle_, values, values, direction), transforming);
            return cudaSuccess;
        });
    }

private:
    Stream& stream_;
    const CufftLibrary& library_;
    cufftHandle handle_ = 0;
    std::size_t workBytes_ = 0;
};

std::shared_ptr<const FftPlans::Plan> FftPlans::planFor(const Shape& shape) {
    constexpr std::size_t mostKept = 32;
    if (const auto known = plans_.find(shape); known != plans_.end()) {
        return known->second;
    }
    if (plans_.size() >= mostKept) {
        std::erase_if(plans_, [](const auto& entry) { return entry.second.use_count() == 1; });
    }
    if (Stream::room().free < littleRoom) {
        stream_.releaseSpare();
    }
    auto plan = std::make_shared<Plan>(stream_, library_);
    plan->make(shape);
    return plans_[shape] = plan;
}

// The work area is the stream's own, so that running out of memory is reported like any other allocation.
Fft::Fft(FftPlans& plans, const Extent& grid, std::size_t batch, std::size_t usedPlanes)
    : stream_(plans.stream()), callValues_(volumeOf(grid) * (usedPlanes > 0 ? 1 : batch)),
      workArea_(stream_.allocate<std::byte>(0, transforming)) {
    std::vector<long long> sizes;
    for (std::size_t axis = dimensionsOf(grid); axis-- > 0;) {
        sizes.push_back(static_cast<long long>(grid[axis]));
    }
    if (usedPlanes == 0) {
        passes_ = {plans.planFor({sizes, 1, static_cast<long long>(batch)})};
    } else {
        const long long planeCells = static_cast<long long>(volumeOf(grid)) / sizes.front();
        passes_ = {plans.planFor({{sizes.begin() + 1, sizes.end()}, 1, static_cast<long long>(usedPlanes)}),
                   plans.planFor({{sizes.front()}, planeCells, planeCells})};
    }
    workArea_ = stream_.allocate<std::byte>(
        std::max({passes_.front()->workBytes(), passes_.back()->workBytes(), std::size_t{1}}), transforming);
}

void Fft::forward(Buffer<Complex>& grid) { run(grid, CUFFT_FORWARD); }

void Fft::backward(Buffer<Complex>& grid) { run(grid, CUFFT_INVERSE); }

void Fft::run(Buffer<Complex>& grid, int direction) {
    cufftComplex* values = stream_.view(grid).as<cufftComplex>().address();
    for (std::size_t first = 0; first + callValues_ <= grid.size(); first += callValues_) {
        for (std::size_t pass = 0; pass < passes_.size(); ++pass) {
            passes_[direction == CUFFT_FORWARD ? pass : passes_.size() - 1 - pass]->run(
                values + first, stream_.view(workArea_).address(), direction);
        }
    }
}

} // namespace volute::gpu
