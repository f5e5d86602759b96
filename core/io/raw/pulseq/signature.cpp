#include "core/io/raw/pulseq/signature.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/file/sha256.hpp"
#include "core/io/file/text_file.hpp"

namespace volute::pulseq {
namespace {

constexpr std::string_view signatureTitle = "\n[SIGNATURE]";

/// Empty if the file is not signed.
std::string statedHash(const std::string& path) {
    constexpr std::size_t tailBytes = 4096;
    const InputFile file(path);
    std::string tail = file.readText(file.size() - std::min(file.size(), tailBytes), tailBytes);
    std::erase(tail, '\0'); // as in UTF-16
    std::string hash;
    forEachLineOfWords(std::string_view(tail).substr(std::min(tail.size(), tail.rfind(signatureTitle))),
                       [&](std::span<const std::string_view> row) {
                           hash = row.size() == 2 && row[0] == "Hash" ? lowercase(row[1]) : hash;
                       });
    return hash;
}

/// A copy may have gained or lost carriage returns, or the empty line before its signature.
bool hashesTo(const std::string& path, const std::string& hash) {
    std::string contents = readTextFile(path, limits::textBytes);
    contents.resize(std::min(contents.size(), contents.rfind(signatureTitle)));
    if (md5Of(contents) == hash) {
        return true;
    }
    std::erase(contents, '\r');
    contents.resize(contents.find_last_not_of('\n') + 1);
    return md5Of(contents + "\n\n") == hash || md5Of(contents + '\n') == hash;
}

} // namespace

std::vector<std::string> sequencesBeside(const std::string& scanPath) { return filesBeside(scanPath, ".seq"); }

std::string findSequence(const std::string& scanPath, const std::string& hash) {
    std::string signedAlike;
    for (const std::string& path : hash.empty() ? std::vector<std::string>() : sequencesBeside(scanPath)) {
        try {
            const std::string stated = statedHash(path);
            if ((stated == hash || stated.empty()) && hashesTo(path, hash)) {
                return path;
            }
            signedAlike = signedAlike.empty() && stated == hash ? path : signedAlike;
        } catch (const Error&) {
            continue; // another scan's file need not be readable
        }
    }
    return signedAlike;
}

bool confirmSequence(const std::string& path, const std::string& hash, Findings& findings) {
    if (hashesTo(path, hash)) {
        return true;
    }
    findings.warn(
        "sequence-differs",
        statedHash(path) == hash
            ? text("{} has the signature in the scan's header, but not the contents that it stands for, so it may have "
                   "been edited.",
                   path)
            : text("{} is not the sequence that was played: the scan's header has another MD5, {}.", path, hash),
        "Give the file that the scanner ran with [[traj]], or put it beside the scan and leave [[traj]] out.");
    return false;
}

} // namespace volute::pulseq
