#pragma once

#include "core/base/observer.hpp"

namespace volute {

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
