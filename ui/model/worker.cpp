#include "ui/model/worker.hpp"

#include "core/base/stopwatch.hpp"

namespace volute::ui {
namespace {

std::shared_ptr<const Picture> failedImageOf(const Incident& incident, const PreparedScan& prepared) {
    const BadValues& bad = incident.values;
    const Extent matrix = bad.layout.matrix.value_or(Extent{});
    if (!incident.lastGood && (volumeOf(matrix) == 0 || bad.mask.empty())) {
        return nullptr;
    }
    const std::size_t lanes = std::max<std::size_t>(bad.layout.lanes, 1);
    const std::size_t values = volumeOf(matrix) == 0 ? 0 : bad.mask.size() / lanes;
    const bool lastGoodFits =
        incident.lastGood &&
        (values == 0 || (incident.lastGood->matrix == matrix && incident.lastGood->values.size() == values));
    Picture failed{lastGoodFits ? *incident.lastGood
                                : Image{.matrix = matrix,
                                        .axes = {{AxisKind::Frame, values / volumeOf(matrix)}},
                                        .values = Array<Complex>(values)}};
    failed.image.geometry.voxelMm = prepared.geometry.voxelMm;
    failed.white = failed.image.displayWhite();
    for (std::size_t index = 0; index < values * lanes; ++index) {
        if (bad.mask[index]) {
            failed.image.values[index / lanes] =
                bad.infinite[index] ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
        }
    }
    return std::make_shared<const Picture>(std::move(failed));
}

Outcome outcomeOf(Session& session, const std::string& input, const Recipe& recipe, Observer& observer) {
    Outcome outcome{recipe};
    try {
        resetPeakBytes();
        outcome.picture = Picture::of(session.reconstruct(input, recipe, outcome.report, observer));
        if (std::optional<Image> support = session.takeSupport()) {
            outcome.support = Picture::of(std::move(*support));
        }
    } catch (...) {
        outcome.report.error = currentError(input);
        if (const auto& incidents = outcome.report.incidents; !incidents.empty() && incidents.back().repeats == true) {
            outcome.failed = failedImageOf(incidents.back(), *session.prepared());
        }
    }
    return outcome;
}

Inspection inspect(const std::shared_ptr<const PreparedScan>& prepared, Observer& observer) {
    const Trajectory& trajectory = prepared->trajectory;
    Inspection inspection{prepared, sketchTrajectory(trajectory, trajectory.points, observer),
                          sketchTrajectory(trajectory, prepared->stored->trajectory, observer)};
    if (prepared->samples.coils() > 0) {
        inspection.signal = mapSignal(prepared->scan, prepared->samples, trajectory, observer);
    }
    return inspection;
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
            Image image{.matrix = iterate.matrix,
                        .geometry = worker_.session_.prepared()->geometry,
                        .values = iterate.values()};
            image.axes = {{AxisKind::Frame, image.values.size() / volumeOf(image.matrix)}};
            live.picture = Picture::of(std::move(image));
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
    cancel();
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

void Worker::start(const std::string& input, const Recipe& recipe, bool afresh) {
    cancel();
    if (afresh) {
        jobThread_.start([this] {
            inspection_.reset();
            session_.forget();
        });
    }
    enqueue([this, input, recipe](Session& session, Observer& observer) -> Action {
        return [this, outcome = std::make_shared<const Outcome>(outcomeOf(session, input, recipe, observer))] {
            emit finished(outcome);
        };
    });
    enqueue([this](Session& session, Observer& observer) -> Action {
        if (const auto prepared = session.prepared(); !inspection_ || inspection_->prepared != prepared) {
            inspection_.reset();
            inspection_ = prepared ? std::make_shared<const Inspection>(inspect(prepared, observer)) : nullptr;
        }
        return [this, inspection = inspection_] { emit inspected(inspection); };
    });
}

} // namespace volute::ui
