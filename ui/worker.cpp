#include "ui/worker.hpp"

#include "core/base/stopwatch.hpp"
#include "core/pipeline/prepare.hpp"
#include "core/pipeline/reconstruct.hpp"

namespace volute::ui {
namespace {

Outcome runJob(const std::string& input, const Recipe& recipe, Observer& observer) {
    Outcome outcome;
    try {
        observer.throwIfStopped();
        resetPeakBytes();
        Scan scan = readScan(input, recipe, outcome.report, observer);
        Reconstruction result =
            reconstruct(std::move(scan), recipe, *makeBackend(recipe, outcome.report), outcome.report, observer);
        outcome.sketch = sketchTrajectory(result.trajectory, dimensionsOf(result.image.matrix) == 3);
        outcome.white = result.image.displayWhite();
        outcome.image = std::make_shared<const Image>(std::move(result.image));
    } catch (...) {
        outcome.report.error = currentError(input);
    }
    return outcome;
}

} // namespace

class Worker::JobObserver final : public Observer {
public:
    JobObserver(Worker& worker, unsigned job) : worker_(worker), job_(job) {}

    [[nodiscard]] bool stopRequested() const override { return worker_.currentJob_ != job_; }

    void progress(std::string_view stage, double fraction) override {
        constexpr double gapMilliseconds = 50;
        if (stage != stage_ || sinceLast_.milliseconds() > gapMilliseconds) {
            stage_ = stage;
            sinceLast_ = {};
            worker_.post(job_, [&worker = worker_, name = QString::fromStdString(stage_), fraction] {
                emit worker.progressed(name, fraction);
            });
        }
    }

private:
    Worker& worker_;
    unsigned job_;
    std::string stage_;
    Stopwatch sinceLast_;
};

Worker::Worker(QObject* parent) : QObject(parent) { thread_.setMaxThreadCount(1); }

Worker::~Worker() {
    cancel();
    thread_.waitForDone();
}

void Worker::post(unsigned job, const std::function<void()>& action) {
    const auto unlessCancelled = [this, job, action] {
        if (job == currentJob_) {
            action();
        }
    };
    QMetaObject::invokeMethod(this, unlessCancelled, Qt::QueuedConnection);
}

void Worker::start(const std::string& input, const Recipe& recipe) {
    thread_.start([this, input, recipe, job = ++currentJob_] {
        try {
            JobObserver observer(*this, job);
            post(job, [this, outcome = std::make_shared<const Outcome>(runJob(input, recipe, observer))] {
                emit finished(outcome);
            });
        } catch (const Cancelled&) {
            return; // whoever cancelled it has moved on
        }
    });
}

} // namespace volute::ui
