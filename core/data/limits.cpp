#include "core/data/limits.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <algorithm>

namespace volute::limits {

std::optional<Extent> matrixFrom(const Point& sizes) {
    if (std::ranges::all_of(sizes,
                            [](double size) { return size >= 1 && size <= matrixSide && size == std::floor(size); })) {
        return Extent{static_cast<std::size_t>(sizes[0]), static_cast<std::size_t>(sizes[1]),
                      static_cast<std::size_t>(sizes[2])};
    }
    return std::nullopt;
}

void require(double amount, std::size_t limit, const std::string& subject, const std::string& what) {
    if (amount > static_cast<double>(limit)) {
        throw refusal(text("{}: has {} {}, and the limit is {}", subject,
                           amount < 1e18 ? toText(static_cast<std::size_t>(amount)) : toText(amount), what, limit),
                      "Check that the file is whole and is read the right way; if so, split it.");
    }
}

void requireScanSize(double sampleCount, double readoutCount, double coilCount, const std::string& subject) {
    require(coilCount, coils, subject, "coils");
    require(readoutCount, readouts, subject, "readouts");
    require(sampleCount, samples, subject, "samples in each coil");
}

void requireExpansion(double unpackedBytes, std::size_t fileBytes, const std::string& subject) {
    if (unpackedBytes > freeExpansionBytes && unpackedBytes > expansion * static_cast<double>(fileBytes)) {
        throw refusal(text("{}: would unpack to {} from a file of {}, and the limit is {} times", subject,
                           describeBytes(unpackedBytes), describeBytes(static_cast<double>(fileBytes)), expansion),
                      "If it really is nearly all zeros, save it without compression.");
    }
}

} // namespace volute::limits
