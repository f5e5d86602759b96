#pragma once

#include "core/base/stopwatch.hpp"
#include "core/report/report.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <atomic>
#include <thread>

// What passes between Python and work that runs without the GIL.
namespace volute::python {

namespace nb = nanobind;

/// Tells Python of the progress, and stops the work for a signal's or the callback's exception.
class Caller final : public Observer {
public:
    /// The callback, if any, must outlive this object.
    explicit Caller(nb::handle callback = nb::none());

    void progress(std::string_view stage, double fraction) override;
    [[nodiscard]] bool stopRequested() const override;

    /// Without the GIL. An Error is raised as volute.Error, about the subject and with the report's findings.
    void run(const std::function<void()>& work, const std::string& subject = "", const Report& report = {});

private:
    void callPython(const std::function<void()>& call) const;

    nb::handle callback_;
    std::thread::id thread_ = std::this_thread::get_id();
    /// Only the main thread runs signal handlers.
    bool hearsSignals_;
    std::string stage_;
    Stopwatch sinceProgress_;
    mutable Stopwatch sinceSignals_;
    mutable std::atomic<bool> stopped_ = false;
    mutable std::exception_ptr thrown_;
};

/// `work` must not throw. A daemon thread that comes back after Python has begun to end stays here.
void withoutGil(const std::function<void()>& work);

/// Bytes that are not UTF-8, as in a file's name, become escapes.
nb::str toPython(std::string_view words);
/// As volute.Finding.
nb::list toPython(const Findings& findings, const Recipe& recipe);

template <class T> using Flat = nb::ndarray<nb::numpy, T, nb::ndim<1>>;

/// It takes the values over.
template <class T, class Allocator> nb::object toNumpy(std::vector<T, Allocator> values) {
    using Owned = std::vector<T, Allocator>;
    auto owned = std::make_unique<Owned>(std::move(values));
    const nb::capsule owner(owned.get(), [](void* address) noexcept { delete static_cast<Owned*>(address); });
    Owned& kept = *owned.release();
    return Flat<T>(kept.data(), {kept.size()}, owner).cast();
}

void bindJobs(nb::module_& module);
void bindOperators(nb::module_& module);
void bindProblems(nb::module_& module);

} // namespace volute::python
