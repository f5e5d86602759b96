#pragma once

#include "tests/support/scans.hpp"

namespace volute::test {

/// One acquisition, for libismrmrd to write.
struct Record {
    std::size_t coils = 1;
    std::size_t columns = 2;
    Array<Point> points;
    Array<Complex> samples; ///< [coil][sample]
    std::vector<unsigned> flags;
    std::uint16_t discardBefore = 0;
    std::uint16_t discardAfter = 0;
    std::uint16_t slice = 0;
    std::uint16_t echo = 0;
    std::uint16_t repetition = 0;
    std::uint16_t average = 0;
    std::uint16_t encoding = 0;
    Pose pose;
    std::uint16_t phase = 0;
    std::uint16_t set = 0;
    std::uint16_t line = 0;
    std::uint16_t partition = 0;
    std::uint16_t centreSample = 0;
    std::uint16_t segment = 0;
    std::uint32_t timeStamp = 0;
    std::uint32_t sinceTrigger = 0;
};

std::vector<Record> recordsOf(const Acquired& acquired);
std::string headerFor(const Extent& matrix, const Point& fovMm = {200, 200, 4});
void writeRecords(const std::string& path, const std::string& xml, const std::vector<Record>& records,
                  const std::string& group = "dataset");
/// Replaces the file at `path` with these records, and reconstructs it.
Result runRecords(const std::string& path, const std::vector<Record>& records, const std::string& xml,
                  const std::string& settings = {});

} // namespace volute::test
