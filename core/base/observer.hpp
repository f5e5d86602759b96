#pragma once

#include "core/base/error.hpp"
#include "core/base/memory.hpp"
#include "core/base/types.hpp"

#include <functional>
#include <string_view>

namespace volute {

/// Where an iterative method stands. It is valid during the call that hands it over.
struct Iterate {
    std::size_t iteration; ///< from 1
    /// The weighted distance between the samples and those of this image, over the samples' size.
    double residual;
    /// The largest real or imaginary part among the solver's unknowns, on the image's scale.
    double largest;
    /// Of the image, or of one slice of a stack.
    Extent matrix;
    /// Which of the job's images the first frame is.
    std::size_t image;
    /// Fetches the image, frame after frame.
    std::function<Array<Complex>()> values;
};

/// Follows long work and can stop it. The base class does neither.
class Observer {
public:
    virtual ~Observer() = default;

    /// Called on the thread that started the work, with the fraction of the stage that is done.
    virtual void progress(std::string_view /*stage*/, double /*fraction*/) {}
    virtual void iterated(const Iterate& /*iterate*/) {}
    /// Asked after each iteration: whether to keep the current image, where stopping gives none.
    virtual bool takeFinishRequest() { return false; }
    /// Called from any thread.
    [[nodiscard]] virtual bool stopRequested() const { return false; }

    void throwIfStopped() const {
        if (stopRequested()) {
            throw Cancelled();
        }
    }

    /// Reports progress and offers the chance to stop.
    void step(std::string_view stage, std::size_t done, std::size_t total) {
        throwIfStopped();
        progress(stage, total == 0 ? 1 : static_cast<double>(done) / static_cast<double>(total));
    }
};

/// Shows the progress of one of several parts as progress of them all.
class PartObserver final : public Observer {
public:
    PartObserver(Observer& whole, std::size_t part, std::size_t parts) : whole_(whole), part_(part), parts_(parts) {}

    void progress(std::string_view stage, double fraction) override {
        whole_.progress(parts_ > 1 ? "method" : stage,
                        (static_cast<double>(part_) + (parts_ == 1 || stage == "method" ? fraction : 0)) /
                            static_cast<double>(parts_));
    }
    [[nodiscard]] bool stopRequested() const override { return whole_.stopRequested(); }

private:
    Observer& whole_;
    std::size_t part_;
    std::size_t parts_;
};

} // namespace volute
