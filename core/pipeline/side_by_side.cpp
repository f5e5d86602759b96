#include "core/pipeline/side_by_side.hpp"

#include "core/base/thread_pool.hpp"

#include <atomic>
#include <thread>

namespace volute {
namespace {

/// Only the thread that started the work may show it.
class PlaceObserver final : public Observer {
public:
    PlaceObserver(const Workplace& whole, std::size_t part, std::size_t parts, bool shows)
        : job_(whole.runner.observer()), part_(whole.observer, part, parts), shows_(shows) {}

    void progress(std::string_view stage, double fraction) override {
        if (shows_) {
            part_.progress(stage, fraction);
        }
    }
    void iterated(const Iterate& iterate) override {
        if (shows_) {
            job_.iterated(iterate);
        }
    }
    bool takeFinishRequest() override { return shows_ && job_.takeFinishRequest(); }
    [[nodiscard]] bool stopRequested() const override { return job_.stopRequested(); }

private:
    Observer& job_;
    PartObserver part_;
    bool shows_;
};

} // namespace

SideBySide::SideBySide(const Workplace& whole, std::size_t width) : whole_(whole) {
    while (width > 1 && backends_.size() < width) {
        backends_.push_back(whole.backend.sibling(whole.backend.info().threads / width));
    }
}

void SideBySide::run(std::size_t parts, const std::function<void(std::size_t, const Workplace&)>& work) {
    if (backends_.empty()) {
        for (std::size_t part = 0; part < parts; ++part) {
            PartObserver observer(whole_.observer, part, parts);
            work(part, {whole_.runner, whole_.backend, observer});
        }
        return;
    }
    struct Outcome {
        std::optional<PlaceObserver> observer;
        std::optional<Runner::Branch> branch;
        std::exception_ptr error;
    };
    std::vector<Outcome> outcomes(parts);
    std::atomic<std::size_t> next = 0;
    const std::thread::id caller = std::this_thread::get_id();
    whole_.runner.announce(Stage::Method);
    whole_.backend.hostThreads().run(width(), [&](std::size_t index, std::size_t /*worker*/) {
        for (std::size_t part = next++; part < parts; part = next++) {
            auto& [observer, branch, error] = outcomes[part];
            observer.emplace(whole_, part, parts, std::this_thread::get_id() == caller);
            try {
                work(part, {branch.emplace(*observer).runner, *backends_[index], *observer, index});
            } catch (...) {
                error = std::current_exception();
                next = parts;
            }
        }
    });
    whole_.runner.announce(std::nullopt);
    for (const auto& [observer, branch, error] : outcomes) {
        if (branch) {
            whole_.runner.join(*branch, 1 / static_cast<double>(width()));
        }
        if (error) {
            std::rethrow_exception(error);
        }
    }
}

} // namespace volute
