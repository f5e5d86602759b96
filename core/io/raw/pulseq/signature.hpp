#pragma once

#include "core/base/finding.hpp"

// A scanner keeps the MD5 with which a sequence file is signed. That is the hash of all before its [SIGNATURE].
namespace volute::pulseq {

/// The .seq files in the scan's folder, by name.
std::vector<std::string> sequencesBeside(const std::string& scanPath);
/// The one of those that has this MD5; empty if there is none.
std::string findSequence(const std::string& scanPath, const std::string& hash);

/// Warns unless the file is the one that has this MD5, and returns whether it is.
bool confirmSequence(const std::string& path, const std::string& hash, Findings& findings);

} // namespace volute::pulseq
