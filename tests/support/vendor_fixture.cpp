#include "tests/support/vendor_fixture.hpp"

#include <ismrmrd/ismrmrd.h>

namespace volute::test {
namespace {

std::string varint(std::size_t value) {
    std::string bytes;
    for (; value >= 0x80; value >>= 7U) {
        bytes += static_cast<char>(value | 0x80U);
    }
    return bytes + static_cast<char>(value);
}

std::string streamText(std::uint16_t id, const std::string& contents) {
    return rawBytes(id) + rawBytes(static_cast<std::uint32_t>(contents.size())) + contents;
}

constexpr std::string_view smallSchema =
    R"({"protocol":{"name":"Mrd","sequence":[{"name":"header","type":[null,"Mrd.Header"]},{"name":"data","type":)"
    R"({"stream":{"items":[{"tag":"note","type":"string"},{"tag":"acquisition","type":"Mrd.Acquisition"}]}}}]},"types":[)"
    R"({"name":"Size","fields":[{"name":"x","type":"uint32"},{"name":"y","type":"uint32"},{"name":"z","type":"uint32"}]},)"
    R"({"name":"Space","fields":[{"name":"matrixSize","type":"Mrd.Size"},{"name":"fieldOfViewMm","type":"Mrd.Size"}]},)"
    R"({"name":"Encoding","fields":[{"name":"reconSpace","type":"Mrd.Space"},{"name":"encodedSpace","type":"Mrd.Space"},)"
    R"({"name":"trajectory","type":"Mrd.Kind"}]},{"name":"Kind","values":[{"symbol":"radial","value":2}]},)"
    R"({"name":"Header","fields":[{"name":"encoding","type":{"vector":{"items":"Mrd.Encoding"}}}]},)"
    R"({"name":"Counters","fields":[{"name":"contrast","type":[null,"uint32"]}]},)"
    R"({"name":"Head","fields":[{"name":"coolant","type":"float64"},{"name":"idx","type":"Mrd.Counters"},)"
    R"({"name":"flags","type":"uint64"}]},)"
    R"({"name":"Table","typeParameters":["T"],"type":{"array":{"items":"T","dimensions":2}}},)"
    R"({"name":"Acquisition","fields":[{"name":"trajectory","type":{"name":"Mrd.Table","typeArguments":["float32"]}},)"
    R"({"name":"head","type":"Mrd.Head"},{"name":"data","type":{"name":"Mrd.Table","typeArguments":["complexfloat32"]}}]}]})";

std::uint64_t flagBits(const Record& record) {
    std::uint64_t bits = 0;
    std::ranges::for_each(record.flags, [&](unsigned flag) { bits |= std::uint64_t{1} << (flag - 1); });
    return bits;
}

} // namespace

std::string brukerParameters(const std::map<std::string, std::string>& values) {
    std::string all = "##TITLE=Parameter List\n$$ a comment\n";
    for (const auto& [name, value] : values) {
        const auto blanks = std::ranges::count(value, ' ');
        all += text("##${}={}{}\n", name, blanks > 0 ? text("( {} )\n", blanks + 1) : "", value);
    }
    return all + "##END=\n";
}

std::pair<std::string, std::string> philipsFiles(const std::map<std::string, std::string>& settings,
                                                 const std::vector<Record>& records, int firstLine) {
    std::string list = "# === DATA DESCRIPTION FILE ===\r\n";
    std::string data;
    for (const auto& [name, value] : settings) {
        list += text(".    0    0    0  {}   :   {}\r\n", name, value);
    }
    for (const Record& record : records) {
        const std::size_t count = record.samples.size() / record.coils;
        for (std::size_t coil = record.coils; coil-- > 0;) {
            list += text("  {} 0 {} 0 {} {} {} 0 0 {} 0 0 0 1 0 0 0 0 0 {} {}\r\n",
                         record.flags.empty() ? "STD" : "NOI", record.repetition, record.echo, record.slice, 3 * coil,
                         firstLine + record.line, count * sizeof(Complex), data.size());
            data += rawValues(std::span(record.samples).subspan(coil * count, count));
        }
    }
    return {list + "# === END OF DATA DESCRIPTION FILE ===\r\n", data};
}

std::string mrdStream(const std::string& xml, const std::vector<Record>& records) {
    std::string bytes = streamText(2, "<config/>") + streamText(3, xml) + streamText(5, "a remark");
    for (const Record& record : records) {
        ISMRMRD::ISMRMRD_AcquisitionHeader head{.version = 1,
                                                .flags = flagBits(record),
                                                .number_of_samples = static_cast<std::uint16_t>(record.points.size()),
                                                .active_channels = static_cast<std::uint16_t>(record.coils),
                                                .trajectory_dimensions = 2};
        head.idx.contrast = record.echo;
        bytes += rawBytes(std::uint16_t{1008}) + rawBytes(head);
        for (const Point& k : record.points) {
            bytes += rawBytes(static_cast<float>(k[0])) + rawBytes(static_cast<float>(k[1]));
        }
        bytes += rawValues(record.samples);
    }
    return bytes + rawBytes(std::uint16_t{4});
}

std::string mrd2File(std::size_t side, const std::vector<Record>& records) {
    const std::string space = varint(side) + varint(side) + varint(1) + varint(200) + varint(200) + varint(4);
    std::string bytes = "yardl" + rawBytes(std::uint32_t{1}) + varint(smallSchema.size()) + std::string(smallSchema);
    // A header with one encoding, a block with a note, and a block of acquisitions.
    bytes += "\1\1" + space + space + std::string("\4\1\0\2hi", 6) + varint(records.size());
    for (const Record& record : records) {
        bytes += "\1\2" + varint(record.points.size());
        for (const std::size_t axis : {0, 1}) {
            std::ranges::for_each(record.points,
                                  [&](const Point& k) { bytes += rawBytes(static_cast<float>(k[axis])); });
        }
        bytes += rawBytes(4.2) + "\1" + varint(record.echo) + varint(flagBits(record));
        bytes += varint(record.coils) + varint(record.points.size()) + rawValues(record.samples);
    }
    return bytes + '\0';
}

} // namespace volute::test
