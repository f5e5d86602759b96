#pragma once

#include "tests/support/ismrmrd_fixture.hpp"

namespace volute::test {

enum class TwixVersion : std::uint8_t { Vb, Vd };

/// A measurement of these records, with a sync packet after the first. Their flags are twix's bit numbers.
/// `quaternion` is (w, x, y, z).
std::string twixMeasurement(TwixVersion version, const std::string& protocol, const std::vector<Record>& records,
                            const std::array<float, 4>& quaternion = {1, 0, 0, 0});

/// A VD file: a table, and the measurements.
std::string twixFile(const std::vector<std::string>& measurements);

} // namespace volute::test
