#pragma once

#include "core/base/thread_pool.hpp"
#include "core/simulation/life.hpp"
#include "core/trajectory/delays.hpp"
#include "core/trajectory/designs.hpp"
#include "core/trajectory/units.hpp"

namespace volute {

enum class Fault : std::uint8_t { OutOfRange, NanSample, WrongUnits, Spike, DeadCoil, ClippedCoil, EmptyReadout, Gap };
template <>
inline constexpr std::array enumNames<Fault>{"out-of-range", "nan-sample",   "wrong-units",   "spike",
                                             "dead-coil",    "clipped-coil", "empty-readout", "gap"};

struct Simulation {
    TrajectoryDesign trajectory;
    Extent matrix{192, 192, 1};
    Point fovMm{240, 240, 5};
    std::size_t coils = 8;
    /// Deviation of each part of each sample. The phantom's intensities are 0 to 1, and the transform is unitary.
    double noise = 0;
    std::uint64_t seed = 1;
    Units units = Units::CyclesPerPixel;
    std::vector<Fault> faults;
    double dwellMicroseconds = 4;
    /// The samples are taken with these, and the trajectory is stored without.
    Delays delays;
    /// At the centre. See simulatedFieldMap.
    double offResonanceHz = 0;
    Life life;

    [[nodiscard]] bool has(Fault fault) const { return std::ranges::count(faults, fault) > 0; }
};

/// An axial scan of the Phantom at the isocentre, with its samples in memory.
Scan simulateScan(const Simulation& simulation, ThreadPool& pool, Observer& observer);

/// In Hz, x fastest: offResonanceHz · (1 + 2x + y), with x and y in fields of view from the centre.
Array<float> simulatedFieldMap(const Simulation& simulation);

} // namespace volute
