#pragma once

#include "core/pipeline/report.hpp"
#include "core/scan/image.hpp"
#include "ui/trajectory_sketch.hpp"

#include <QObject>
#include <QThreadPool>

#include <atomic>

namespace volute::ui {

/// What a job leaves for the window. Without an image, the report holds the error.
struct Outcome {
    Report report;
    std::shared_ptr<const Image> image;
    double white = 1;
    TrajectorySketch sketch;
};

/// Reconstructs off the GUI thread. A new job cancels the one before, of which nothing more is heard.
class Worker : public QObject {
    Q_OBJECT

public:
    explicit Worker(QObject* parent = nullptr);
    /// Cancels, and waits for the job to notice.
    ~Worker() override;

    void start(const std::string& input, const Recipe& recipe);
    void cancel() { ++currentJob_; }

signals:
    void progressed(const QString& stage, double fraction);
    void finished(const std::shared_ptr<const volute::ui::Outcome>& outcome);

private:
    class JobObserver;

    /// Runs `action` on the GUI thread, unless the job has been cancelled by then.
    void post(unsigned job, const std::function<void()>& action);

    std::atomic<unsigned> currentJob_{0};
    QThreadPool thread_;
};

} // namespace volute::ui
