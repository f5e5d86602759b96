#pragma once

#include "tests/support/ismrmrd_fixture.hpp"

// Files of Bruker, Philips and MRD, by the descriptions of their formats.
namespace volute::test {

template <class T> std::string rawBytes(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}
template <class Values> std::string rawValues(const Values& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0])};
}

/// A ParaVision parameter file. A value with a blank in it becomes an array.
std::string brukerParameters(const std::map<std::string, std::string>& values);

/// A Philips index with these settings, each for every mix and echo, and its data file. The records' lines count from
/// `firstLine`, and a flag makes one a noise scan. The channels are written last first.
std::pair<std::string, std::string> philipsFiles(const std::map<std::string, std::string>& settings,
                                                 const std::vector<Record>& records, int firstLine);

/// A closed stream of MRD version 1, with a configuration and a text to pass over.
std::string mrdStream(const std::string& xml, const std::vector<Record>& records);

/// MRD version 2 in a schema of its own, with few fields, in another order, and one that no version has.
std::string mrd2File(std::size_t side, const std::vector<Record>& records);

} // namespace volute::test
