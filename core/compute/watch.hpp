#pragma once

#include "core/base/finding.hpp"
#include "core/compute/backend.hpp"

// Every stage's result and every iterate is looked at, so that a NaN is caught where it is made. A step later it would
// be everywhere, or hidden by a comparison.
namespace volute {

/// What an array holds, so that an index in it has a meaning: [image][voxel][coil], or [sample][coil].
struct Layout {
    std::string_view name; ///< a literal, as it reads in a sentence
    std::optional<Extent> matrix;
    /// For an array with coils: those side by side, and the first of them.
    std::size_t lanes = 0;
    std::size_t firstCoil = 0;
};

/// An array that was to be finite and is not, or an iterate that has run away.
struct BadValues {
    Layout layout;
    ValueScan found;
    /// One for each value of the array: whether it is bad, and whether it is so by being infinite.
    std::vector<bool> mask;
    std::vector<bool> infinite;
    /// Of the array's bits.
    std::uint64_t digest = 0;
    /// Set by those who know, as the exception passes them.
    std::string stage;
    std::optional<std::size_t> iteration;
    std::optional<std::size_t> image;
    Location inFile;
    /// In a network: the layer, and the place in its features.
    std::optional<std::pair<std::string, std::string>> layer;
    /// The residual over the data, if the solver diverged. It is negative if its square came out so.
    std::optional<double> residual;

    /// Of the first bad value, counted without the coils.
    [[nodiscard]] std::size_t row() const { return found.firstBad / std::max<std::size_t>(layout.lanes, 1); }
    [[nodiscard]] std::optional<Extent> voxel() const;
    [[nodiscard]] std::optional<std::size_t> coil() const;
    /// "3 NaN values in the coil maps, the first at index 70 (voxel 8, 0; coil 6)"
    [[nodiscard]] std::string describe() const;
};

class ValueFault : public Error {
public:
    explicit ValueFault(BadValues values);

    [[nodiscard]] BadValues& values() const { return *values_; }

private:
    std::shared_ptr<BadValues> values_;
};

// Each throws a ValueFault unless all values are finite, and allocates nothing if they are.
ValueScan watch(Backend& backend, Input values, const Layout& layout);
ValueScan watch(Backend& backend, RealInput values, const Layout& layout);
ValueScan watch(std::span<const Complex> values, const Layout& layout);

/// The same for values that have been scanned.
void requireFinite(Backend& backend, Input values, const Layout& layout, const ValueScan& found);

/// The values' scan, mask and digest, whether or not any is bad.
BadValues examine(Backend& backend, Input values, const Layout& layout);

/// FNV-1a over 32-bit words. All NaNs count as one, since their sign and payload mean nothing.
std::uint64_t digestOf(std::span<const Complex> values);

/// Runs `work`, and lets `complete` add what it knows to a ValueFault that passes.
template <class Work, class Complete> auto withContext(const Work& work, const Complete& complete) {
    try {
        return work();
    } catch (const ValueFault& fault) {
        complete(fault.values());
        throw;
    }
}

} // namespace volute
