// Operators on arrays that Python lends through DLPack. Their last axis is Volute's x.
#include "app/python/caller.hpp"

#include "core/base/scope_exit.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/data/trajectory.hpp"
#include "core/operators/array_encoding.hpp"
#include "core/pipeline/stages/device.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <unistd.h>

#include <mutex>

namespace volute::python {
namespace {

using Given = nb::ndarray<const Complex>;
using Written = nb::ndarray<Complex>;
template <class T> using List = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Points = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

/// The CPU or one GPU. It runs one call at a time, and its plans ask it whether that call is to stop.
class Processor final : public Observer {
public:
    Processor(std::optional<int> card, std::size_t threads) : card_(card) {
        Caller().run(
            [&] {
                if (card_) {
                    module_ = &loadGpuModule();
                    module_->onCard(*card_, [&] { backend_ = checkedGpu(threads); });
                } else {
                    backend_ = makeCpuBackend(threads);
                }
            },
            card_ ? "the arrays' GPU cannot be used" : "");
        scratch_ = std::make_unique<BlockScratch>(*backend_);
    }

    [[nodiscard]] bool stopRequested() const override { return caller_ != nullptr && caller_->stopRequested(); }
    [[nodiscard]] BlockScratch& scratch() const { return *scratch_; }

    /// On a GPU, within that CUDA stream.
    void run(std::uintptr_t stream, const std::function<void()>& work) {
        Caller caller;
        caller.run([&] {
            const std::scoped_lock lock(mutex_);
            const ScopeExit ending([this, outer = std::exchange(caller_, &caller)] { caller_ = outer; });
            if (card_) {
                module_->onCard(*card_, [&] { module_->inStream(*backend_, std::bit_cast<void*>(stream), work); });
            } else {
                work();
            }
        });
    }

    /// The holder of the lock may need the GIL, to hear of signals. After a fork it may be gone, in the middle of a
    /// call.
    void discard(std::unique_ptr<ArrayEncoding>& encoding) {
        if (process_ != ::getpid()) {
            std::ignore = encoding.release();
            return;
        }
        withoutGil([&] {
            const std::scoped_lock lock(mutex_);
            encoding.reset();
        });
    }

    void requireOwn(int deviceType, int deviceId) const {
        const bool onCard = deviceType == nb::device::cuda::value || deviceType == nb::device::cuda_managed::value;
        if (card_ ? !onCard || deviceId != *card_ : onCard) {
            throw ForeignBuffer();
        }
    }

private:
    std::optional<int> card_;
    pid_t process_ = ::getpid();
    const GpuModule* module_ = nullptr;
    std::shared_ptr<Backend> backend_;
    std::unique_ptr<BlockScratch> scratch_;
    /// A signal's handler may free a plan in the middle of a call.
    std::recursive_mutex mutex_;
    const Caller* caller_ = nullptr;
};

/// An array of [lane][z][y][x], [lane][y][x] or [lane][sample] in a backend's terms.
template <class T> class Borrowed {
public:
    Borrowed(const Processor& processor, const nb::ndarray<T>& array)
        : buffer_(processor.scratch().backend().borrow(std::span(const_cast<Complex*>(array.data()), spanOf(array)))),
          strided_{buffer_, {1, 1, 1}, {}, array.shape(0), static_cast<std::size_t>(array.stride(0))} {
        processor.requireOwn(array.device_type(), array.device_id());
        for (std::size_t axis = 1; axis < array.ndim(); ++axis) {
            strided_.size.at(array.ndim() - 1 - axis) = array.shape(axis);
            strided_.strides.at(array.ndim() - 1 - axis) = static_cast<std::size_t>(array.stride(axis));
        }
    }

    operator const Strided<T>&() const { return strided_; }
    [[nodiscard]] BufferView<T> values() const { return strided_.values; }

private:
    static std::size_t spanOf(const nb::ndarray<T>& array) {
        std::size_t span = 1;
        for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
            if (array.shape(axis) == 0 || (array.stride(axis) < 0 && array.shape(axis) > 1)) {
                throw std::invalid_argument("an array is empty or runs backwards");
            }
            span += (array.shape(axis) - 1) * static_cast<std::size_t>(array.stride(axis));
        }
        return span;
    }

    Buffer<Complex> buffer_;
    Strided<T> strided_;
};

Extent extentFrom(std::vector<std::size_t> sizes) {
    sizes.resize(3, 1);
    return {sizes[0], sizes[1], sizes[2]};
}

Array<Point> pointsFrom(const Points& k, bool reversed) {
    const std::size_t axes = k.shape(1);
    Array<Point> points(k.shape(0));
    for (std::size_t i = 0; i < points.size(); ++i) {
        for (std::size_t axis = 0; axis < axes; ++axis) {
            points[i].at(reversed ? axes - 1 - axis : axis) = k.data()[i * axes + axis];
        }
    }
    return points;
}

template <class T> Array<T> copyOf(const std::optional<List<T>>& list) {
    return list ? Array<T>(list->data(), list->data() + list->size()) : Array<T>();
}

class Plan {
public:
    Plan(std::shared_ptr<Processor> processor, const Points& k, const std::vector<std::size_t>& matrix,
         double tolerance, const std::optional<List<float>>& weights, const std::optional<List<float>>& hertz,
         const std::optional<List<float>>& seconds, const std::optional<Given>& maps, std::uintptr_t stream)
        : processor_(std::move(processor)) {
        processor_->run(stream, [&] {
            auto encoding = std::make_unique<ArrayEncoding>(processor_->scratch(),
                                                            ArrayModel{extentFrom({matrix.rbegin(), matrix.rend()}),
                                                                       pointsFrom(k, true), tolerance, copyOf(weights),
                                                                       copyOf(hertz), copyOf(seconds)},
                                                            *processor_);
            if (maps) {
                encoding->setMaps(Borrowed(*processor_, *maps));
            }
            encoding_ = std::move(encoding);
        });
    }
    ~Plan() { processor_->discard(encoding_); }
    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;

    template <auto Apply, auto... Settings> void apply(const Given& in, const Written& out, std::uintptr_t stream) {
        processor_->run(
            stream, [&] { (*encoding_.*Apply)(Borrowed(*processor_, in), Borrowed(*processor_, out), Settings...); });
    }

    /// `gradient` is [axis][sample], from the last axis to the first. One that has a size of 1 may be left as it is.
    void pullBack(const Given& images, const Given& cotangent, const Written& gradient, std::uintptr_t stream) {
        processor_->run(stream, [&] {
            const Borrowed x(*processor_, images);
            const std::size_t axes = dimensionsOf(static_cast<const StridedInput&>(x).size);
            encoding_->pullBack(x, Borrowed(*processor_, cotangent),
                                Borrowed(*processor_, gradient).values().subview(0, axes * gradient.shape(1)));
        });
    }

private:
    std::shared_ptr<Processor> processor_;
    std::unique_ptr<ArrayEncoding> encoding_;
};

nb::tuple densityOf(const Points& k, std::size_t readoutSamples, const std::vector<std::size_t>& matrix,
                    const std::string& method, std::size_t threads) {
    Findings findings;
    Array<float> weights;
    Caller caller;
    caller.run([&] {
        Scan scan{.trajectory = pointsFrom(k, false)};
        if (const auto beyond = static_cast<std::size_t>(std::ranges::count_if(scan.trajectory, isOutOfRange));
            beyond > 0) {
            findings.warn(
                "out-of-range",
                text("{} of {} points lie beyond ±π, and are weighed where they fold to.", beyond, k.shape(0)),
                "Bring k into radians per pixel with `normalise`, and take only the points that are `used`.", beyond);
        }
        for (Point& point : scan.trajectory) {
            if (isOutOfRange(point)) {
                std::ranges::for_each(point, [](double& part) { part = std::remainder(part, 2 * pi); });
            }
        }
        for (std::size_t first = 0; first < scan.trajectory.size(); first += readoutSamples) {
            scan.readouts.push_back({.first = first, .samples = readoutSamples});
        }
        Sampling sampling{.runStart = scan.runStarts(matrix.size()), .matrix = extentFrom(matrix)};
        sampling.points = std::move(scan.trajectory);
        const auto backend = makeCpuBackend(threads);
        weights = backend->download(
            computeDensity(*backend, sampling, parseChoice<DensityMethod>(method), findings, caller).weights);
    });
    return nb::make_tuple(toNumpy(std::move(weights)), toPython(findings, {}));
}

} // namespace

void bindOperators(nb::module_& module) {
    using enum ArrayEncoding::Normal;
    // A converted copy of an output would swallow the result.
    const auto exactly = nb::arg().noconvert();
    const auto optional = nb::arg().none();
    nb::class_<Processor>(module, "Processor", nb::is_weak_referenceable())
        .def(nb::init<std::optional<int>, std::size_t>(), optional, nb::arg());
    nb::class_<Plan>(module, "Plan")
        .def(nb::init<std::shared_ptr<Processor>, const Points&, const std::vector<std::size_t>&, double,
                      const std::optional<List<float>>&, const std::optional<List<float>>&,
                      const std::optional<List<float>>&, const std::optional<Given>&, std::uintptr_t>(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg(), optional, optional, optional, optional, nb::arg())
        .def("forward", &Plan::apply<&ArrayEncoding::forward>, exactly, exactly, nb::arg())
        .def("adjoint", &Plan::apply<&ArrayEncoding::adjoint>, exactly, exactly, nb::arg())
        .def("normal", &Plan::apply<&ArrayEncoding::normal, Faster>, exactly, exactly, nb::arg())
        .def("toeplitz", &Plan::apply<&ArrayEncoding::normal, Toeplitz>, exactly, exactly, nb::arg())
        .def("pull_back", &Plan::pullBack, exactly, exactly, exactly, nb::arg());
    module.def("density", densityOf);
}

} // namespace volute::python
