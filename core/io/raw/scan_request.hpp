#pragma once

#include "core/data/selection.hpp"
#include "core/io/arrays/stored_array.hpp"
#include "core/trajectory/generators.hpp"

namespace volute {

/// Arrays are named FILE or FILE:NAME; an empty name means "look in the input".
struct ScanRequest {
    std::string input;
    /// An array, a Pulseq file, or a generator's name.
    std::string trajectory;
    std::string weights;
    std::vector<AxisRole> axes;
    ReadoutSelection selection;
    std::optional<std::size_t> encoding;
    GeneratorSettings generation;
    std::optional<Split> split;
    /// The job takes the transform's other sign.
    bool plusSign = false;
    /// A scan without a trajectory is then given as it is, with a note in place of the refusal.
    bool onlyToDescribe = false;
    /// If the file has noise readouts, they take the place of the imaging ones.
    bool takesNoise = false;
    Trim trim;
    Merge merge = Merge::None;
    /// A sequence will tell what each record is for, so a reader lists them all, whatever their roles.
    bool takesAllRecords = false;
    /// The job moves the image's centre from the isocentre to the scan's position.
    bool shiftsToPosition = false;
    /// A sequence alone is to have its points, and not only their measures.
    bool keepsPoints = false;

    [[nodiscard]] std::optional<Generator> generator() const { return fromName<Generator>(trajectory); }
};

} // namespace volute
