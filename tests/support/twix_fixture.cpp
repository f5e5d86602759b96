#include "tests/support/twix_fixture.hpp"

#include <cstring>

namespace volute::test {
namespace {

template <class T> void put(std::string& bytes, std::size_t offset, const T& value) {
    std::memcpy(&bytes.at(offset), &value, sizeof value);
}

std::string headerOf(TwixVersion version, const Record& record, const std::array<float, 4>& quaternion) {
    const bool vd = version == TwixVersion::Vd;
    std::string header(vd ? 192 : 128, 0);
    std::uint64_t flags = 0;
    for (const unsigned bit : record.flags) {
        flags |= std::uint64_t{1} << bit;
    }
    put(header, vd ? 40 : 20, flags);
    put(header, vd ? 48 : 28,
        std::array{static_cast<std::uint16_t>(record.samples.size() / record.coils),
                   static_cast<std::uint16_t>(record.coils)});
    put(header, vd ? 52 : 32,
        std::array<std::uint16_t, 10>{record.line, record.average, record.slice, record.partition, record.echo,
                                      record.phase, record.repetition, record.set, record.segment, record.encoding});
    put(header, 12, std::array{record.timeStamp, record.sinceTrigger});
    put(header, vd ? 80 : 60, std::array{record.discardBefore, record.discardAfter, record.centreSample});
    for (std::size_t axis = 0; axis < 3; ++axis) {
        put(header, (vd ? 100 : 96) + 4 * axis, static_cast<float>(record.pose.position[axis]));
    }
    put(header, vd ? 112 : 108, quaternion);
    return header;
}

} // namespace

std::string twixMeasurement(TwixVersion version, const std::string& protocol, const std::vector<Record>& records,
                            const std::array<float, 4>& quaternion) {
    std::string bytes = std::string(8, 0) + std::string("Config\0\n", 8) + protocol;
    put(bytes, 0, static_cast<std::uint32_t>(bytes.size()));
    for (const Record& record : records) {
        const std::string header = headerOf(version, record, quaternion);
        const std::size_t count = record.samples.size() / record.coils;
        bytes += version == TwixVersion::Vd ? header : "";
        for (std::size_t coil = 0; coil < record.coils; ++coil) {
            bytes += version == TwixVersion::Vd ? std::string(32, 'c') : header;
            bytes.append(reinterpret_cast<const char*>(&record.samples[coil * count]), count * sizeof(Complex));
        }
        if (&record == records.data()) {
            std::string sync = headerOf(version, {.flags = {5}}, quaternion) + std::string(100, 's');
            put(sync, 0, static_cast<std::uint32_t>(sync.size()) | 0xa000000U);
            bytes += sync;
        }
    }
    return bytes + headerOf(version, {.flags = {0}}, quaternion);
}

std::string twixFile(const std::vector<std::string>& measurements) {
    std::string bytes(8 + 152 * measurements.size(), 0);
    put(bytes, 4, static_cast<std::uint32_t>(measurements.size()));
    for (std::size_t i = 0; i < measurements.size(); ++i) {
        const bool last = i + 1 == measurements.size();
        put(bytes, 16 + 152 * i, std::array<std::uint64_t, 2>{bytes.size(), last ? 0 : measurements[i].size()});
        bytes += measurements[i];
    }
    return bytes;
}

} // namespace volute::test
