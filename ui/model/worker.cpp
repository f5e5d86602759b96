#include "ui/model/worker.hpp"

#include "core/base/stopwatch.hpp"
#include "core/io/open_scan.hpp"
#include "core/pipeline/previews.hpp"
#include "core/pipeline/trajectory_job.hpp"

namespace volute::ui {
namespace {

Image imageOf(const Iterate& iterate, const PreparedScan& prepared) {
    Image image{.matrix = iterate.matrix, .geometry = prepared.geometry, .values = iterate.values()};
    const Axis frames = prepared.binning.axes.named(AxisKind::Frame);
    const std::size_t count = image.values.size() / volumeOf(image.matrix);
    image.axes = {count == frames.size ? frames : Axis{AxisKind::Frame, count}};
    if (std::vector<Pose>& poses = image.geometry.poses; !poses.empty()) {
        poses = {poses[iterate.image % poses.size()]};
    }
    return image;
}

/// A file that is sound, and was refused for what it does not hold. Returns the trajectory, if that is all it has.
std::shared_ptr<const PreparedScan> findLack(Outcome& outcome, Observer& observer) {
    const Recipe recipe = usedPartOf(outcome.recipe);
    if (!recipe.trajectory.empty() || !holdsOnlyTrajectory(outcome.input)) {
        outcome.lack = lacksTrajectory(outcome.input, recipe, observer) ? Lack::Trajectory : Lack::Nothing;
        return nullptr;
    }
    outcome.lack = Lack::Samples;
    outcome.report = {};
    try {
        return examineTrajectory(outcome.input, recipe, outcome.report, observer);
    } catch (...) {
        outcome.report.error = currentError(outcome.input);
        return nullptr;
    }
}

} // namespace

class Worker::JobObserver final : public Observer {
public:
    JobObserver(Worker& worker, unsigned job) : worker_(worker), job_(job) {}

    [[nodiscard]] bool stopRequested() const override { return worker_.currentJob_ != job_; }
    bool takeFinishRequest() override { return worker_.keepingJob_.exchange(0) == job_; }

    void progress(std::string_view stage, double fraction) override {
        if (stage != stage_ || sinceProgress_.milliseconds() > gapMilliseconds) {
            stage_ = stage;
            sinceProgress_ = {};
            worker_.post(job_, [&worker = worker_, name = QString::fromStdString(stage_), fraction] {
                emit worker.progressed(name, fraction);
            });
        }
    }

    void iterated(const Iterate& iterate) override {
        LiveIterate live{iterate.iteration, iterate.residual, iterate.image};
        // An iterate that single precision cannot hold is not shown. The job fails by itself if its result is such.
        if (sincePicture_.milliseconds() >= pictureGap_ && iterate.largest < 1e38) {
            const Stopwatch fetching;
            live.picture = Picture::of(imageOf(iterate, *worker_.session_.prepared()));
            pictureGap_ = std::max(gapMilliseconds, 8 * fetching.milliseconds());
            sincePicture_ = {};
        }
        worker_.post(job_, [&worker = worker_, live] { emit worker.iterated(live); });
    }

private:
    static constexpr double gapMilliseconds = 50;

    Worker& worker_;
    unsigned job_;
    std::string stage_;
    Stopwatch sinceProgress_;
    Stopwatch sincePicture_;
    double pictureGap_ = 0;
};

Worker::Worker(QObject* parent) : QObject(parent) {
    jobThread_.setMaxThreadCount(1);
    sideThread_.setMaxThreadCount(1);
}

Worker::~Worker() {
    ++currentJob_;
    jobThread_.waitForDone();
    sideThread_.waitForDone();
}

void Worker::post(unsigned job, const Action& action) {
    const auto unlessCancelled = [this, job, action] {
        if (job == currentJob_) {
            action();
        }
    };
    QMetaObject::invokeMethod(this, unlessCancelled, Qt::QueuedConnection);
}

Worker::Action Worker::guarded(const std::function<Action()>& work) {
    try {
        return work();
    } catch (const Cancelled&) {
        return [] {}; // whoever cancelled it has moved on
    } catch (...) {
        return [this, error = currentError({})] { emit failed(error); };
    }
}

void Worker::enqueue(const std::function<Action(Session&, Observer&)>& work) {
    jobThread_.start([this, work, job = currentJob_.load()] {
        JobObserver observer(*this, job);
        if (!observer.stopRequested()) {
            post(job, guarded([&] { return work(session_, observer); }));
        }
    });
}

void Worker::enqueueAside(const std::function<Action()>& work) {
    sideThread_.start([this, work] { QMetaObject::invokeMethod(this, guarded(work), Qt::QueuedConnection); });
}

void Worker::inspect(const std::shared_ptr<const PreparedScan>& prepared, unsigned job, Observer& observer) {
    if (!inspection_ || inspection_->prepared != prepared) {
        inspection_.reset();
        if (prepared) {
            Inspection made{prepared, offendersIn(prepared->trajectory, observer)};
            if (prepared->samples.coils() > 0) {
                made.signal = mapSignal(prepared->scan, prepared->samples, prepared->trajectory, observer);
            }
            inspection_ = std::make_shared<const Inspection>(std::move(made));
        }
    }
    post(job, [this, inspection = inspection_] { emit inspected(inspection); });
}

Outcome Worker::run(const std::string& input, const Recipe& recipe, unsigned job, Observer& observer) {
    Outcome outcome{input, recipe};
    const Report& report = outcome.report;
    bool isInspected = false;
    reconstructInto(outcome, session_, observer, [&] {
        post(job, [this, copy = std::make_shared<const Report>(report)] { emit reported(copy); });
        // Nothing changes the trajectory or the samples from these on.
        const bool isFinal = report.runningStage == nameOf(Stage::Check) || report.runningStage == nameOf(Stage::Coils);
        if (isFinal && !std::exchange(isInspected, true)) {
            inspect(session_.prepared(), job, observer);
        }
    });
    try {
        if (!isInspected) {
            inspect(report.failedStage == nameOf(Stage::Read) && !report.scan ? findLack(outcome, observer)
                                                                              : session_.prepared(),
                    job, observer);
        }
    } catch (...) {
        // The job has already failed, most likely for the same cause, and its own error is the one to show.
        outcome.report.error = report.error.value_or(currentError(input));
    }
    return outcome;
}

void Worker::start(const std::string& input, const Recipe& recipe, bool afresh) {
    cancel();
    if (afresh) {
        jobThread_.start([this] {
            inspection_.reset();
            session_.forget();
        });
    }
    if (!input.empty()) {
        enqueue([this, input, recipe, job = currentJob_.load()](Session& /*session*/, Observer& observer) -> Action {
            return [this, outcome = std::make_shared<const Outcome>(run(input, recipe, job, observer))] {
                emit finished(outcome);
            };
        });
    }
}

void Worker::recall(const std::string& input, const Recipe& recipe) {
    cancel();
    enqueue([this, input, recipe, job = currentJob_.load()](Session& session, Observer& observer) -> Action {
        session.calibrate(input, usedPartOf(recipe), observer);
        inspect(session.prepared(), job, observer);
        return [] {};
    });
}

} // namespace volute::ui
