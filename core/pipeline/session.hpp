#pragma once

#include "core/data/image.hpp"
#include "core/pipeline/prepare.hpp"

namespace volute {

/// A scan with all that the stages up to `range` made of it. Its trajectory and headers never change again.
struct OpenScan {
    /// As it was read, with its trajectory in the file's unit.
    std::shared_ptr<const Scan> stored;
    Scan scan;
    PreparedScan prepared;
};

/// What can be shown beside an image. Coils take the place of echoes.
enum class Derived : std::uint8_t { CoilImages, CoilMaps, PointSpread };

/// Reconstructs again and again, and keeps each stage's result while its inputs and options stand. An image has the
/// bits that `reconstruct` gives, since no solver starts from an earlier one's result. One thread at a time.
class Session {
public:
    Session();
    ~Session();

    Image reconstruct(const std::string& input, const Recipe& recipe, Report& report, Observer& observer);
    /// Makes the next job start from the file.
    void forget();

    /// Of the last job; null unless it got past the units.
    [[nodiscard]] std::shared_ptr<const OpenScan> openScan() const;

    // These two follow the last job's recipe, and are refused unless it got past the coils.
    Image derive(Derived kind, std::size_t image, Observer& observer);
    /// Gridding's density weights at rising positions; NaN where a position is left out.
    Array<float> weightsAt(std::span<const std::size_t> positions, Observer& observer);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace volute
