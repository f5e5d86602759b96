// Item kernels on runs of places. Highway compiles this file once for each instruction set.
#include "core/compute/cpu/item_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compute/cpu/run_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/compute/cpu/pack-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace volute::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR
using RunMemory = HostMemory;
constexpr std::size_t runPlaces = 1;
#else
// None of these functions is forced inline, since the kernels that call them have no instruction set of their own. They
// are inlined with the kernel.
using Half = Pack<4>;
constexpr Half::Tag tag;
constexpr std::size_t runPlaces = 2 * Half::values;

/// A real number for each place of a run: those of its first half in the real parts, and the others beside them.
struct Reals {
    Half both;
};
inline Reals operator+(Reals a, Reals b) { return {a.both + b.both}; }
inline Reals operator-(float a, Reals b) { return {Half::both(a) - b.both}; }
inline Reals intoBall(Reals squaredLength, float radius) {
    const auto least = hn::Set(tag, items::leastSquareFor(radius));
    const auto given = squaredLength.both.floats;
    return {{hn::Div(hn::Set(tag, radius), hn::Sqrt(hn::IfThenElse(hn::Gt(given, least), given, least)))}};
}

struct Run {
    Half first;
    Half second;
};
inline Run operator+(Run a, Run b) { return {a.first + b.first, a.second + b.second}; }
inline Run operator-(Run a, Run b) { return {a.first - b.first, a.second - b.second}; }
inline Run operator*(Run a, float b) { return {a.first * Half::both(b), a.second * Half::both(b)}; }
inline Run operator*(Run a, Reals b) { return {a.first * b.both.reals(), a.second * b.both.imaginaries()}; }
inline Reals squared(Run a) {
    const auto first = (a.first * a.first).floats;
    const auto second = (a.second * a.second).floats;
    return {Half{hn::OddEven(second, first)} + Half{hn::OddEven(first, second)}.swapped()};
}
inline Run beforeRowEnd(Run run, std::size_t left) {
    const auto kept = hn::FirstN(tag, 2 * Half::values - 2);
    return left > runPlaces ? run : Run{run.first, {hn::IfThenElseZero(kept, run.second.floats)}};
}
inline Run movedOn(Run run) {
    const hn::RebindToSigned<Half::Tag> whole;
    const auto behind = hn::IndicesFromVec(tag, hn::And(hn::Iota(whole, -2), hn::Set(whole, 2 * Half::values - 1)));
    const auto turned = hn::TableLookupLanes(run.first.floats, behind);
    const auto isFirst = hn::FirstN(tag, 2);
    return {{hn::IfThenZeroElse(isFirst, turned)},
            {hn::IfThenElse(isFirst, turned, hn::TableLookupLanes(run.second.floats, behind))}};
}

struct RunMemory {
    using Values = Run;
    /// The run's values, and where an assignment stores others.
    struct Stored : Run {
        Complex* address;

        void operator=(Run values) const { // NOLINT(misc-unconventional-assign-operator)
            values.first.store(address);
            values.second.store(address + Half::values);
        }
    };

    Run operator()(const items::View<const items::Value>& view, std::size_t index) const {
        const auto* address = reinterpret_cast<const Complex*>(view.address + index);
        return {Half::load(address), Half::load(address + Half::values)};
    }
    Stored operator()(const items::View<items::Value>& view, std::size_t index) const {
        return {(*this)(items::View<const items::Value>{view.address, view.size}, index),
                reinterpret_cast<Complex*>(view.address + index)};
    }
    const items::Adjacent& operator()(const items::View<const items::Adjacent>& view, std::size_t index) const {
        return view.address[index];
    }
};
#endif

/// The kernel is a copy, so that the compiler knows that no store changes it.
template <class Work> HWY_FLATTEN void runRows(const Work work, std::size_t begin, std::size_t end) {
    for (items::Place place = items::Place::of(begin, work.box); place.index < end;) {
        const std::size_t rowEnd = std::min(end, place.index + work.box[0] - place.along[0]);
        while (place.index < rowEnd) {
            for (; place.index + runPlaces <= rowEnd && work.takesRun(place, runPlaces); place.advance(runPlaces)) {
                work(place, RunMemory{});
            }
            if (place.index < rowEnd) {
                work(place, HostMemory{});
                place.advance(1);
            }
        }
        place.wrap(work.box);
    }
}

void runKernel(const RunKernel& kernel, std::size_t begin, std::size_t end) {
    std::visit([=](const auto& work) { runRows(work, begin, end); }, kernel);
}

} // namespace
} // namespace volute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace volute::cpu {

HWY_EXPORT(runKernel);

void runInVectors(const RunKernel& kernel, std::size_t begin, std::size_t end) {
    HWY_DYNAMIC_DISPATCH(runKernel)(kernel, begin, end);
}

} // namespace volute::cpu
#endif
