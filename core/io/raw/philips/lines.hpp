#pragma once

#include "core/data/scan.hpp"
#include "core/io/raw/philips/list_file.hpp"

namespace volute::philips {

/// Where a Cartesian scan's lines lie. Its transform is longer than its image, and each echo and location has a range
/// that says which part of the result is the image, and which way round.
class Lines {
public:
    Lines(const Settings& list, std::int64_t mix, const std::string& path);

    /// Sets the matrices, and how much larger the encoded field of view is.
    void describe(Scan& scan) const;

    /// The first sample and the step to the next, in cycles per encoded field of view; and the same for the phase, in
    /// cycles, that brings the middle of the range to the image's centre.
    struct Line {
        Point first;
        double step;
        double cycles;
        double cyclesStep;
    };
    [[nodiscard]] Line lineOf(std::int64_t echo, std::int64_t location, std::int64_t ky, std::int64_t kz);
    [[nodiscard]] std::size_t dimensions() const { return dimensions_; }

private:
    struct View {
        Point directions;
        Point centre;
        double firstKx;
    };

    const Settings& list_;
    std::int64_t mix_;
    std::size_t dimensions_;
    Point lengths_{1, 1, 1};
    Point shown_{1, 1, 1};
    Point spacing_{1, 1, 1};
    std::map<std::pair<std::int64_t, std::int64_t>, View> views_;
};

} // namespace volute::philips
