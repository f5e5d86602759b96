#pragma once

#include "core/base/error.hpp"

#include <string_view>

namespace volute {

/// Follows long work and can stop it. The base class does neither.
class Observer {
public:
    virtual ~Observer() = default;

    /// Called on the thread that started the work, with the fraction of the stage that is done.
    virtual void progress(std::string_view /*stage*/, double /*fraction*/) {}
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

} // namespace volute
