#pragma once

#include "ui/model/outcome.hpp"

#include <QObject>
#include <QPointer>
#include <QThreadPool>

#include <atomic>

namespace volute::ui {

/// All reading, computing and writing, off the GUI thread. A new job cancels the one before, of which nothing more is
/// heard.
class Worker : public QObject {
    Q_OBJECT

public:
    explicit Worker(QObject* parent = nullptr);
    /// Cancels the job, and waits for it to notice and for files to be written.
    ~Worker() override;

    /// With `afresh`, nothing of earlier jobs is used. Without an input, there is no job.
    void start(const std::string& input, const Recipe& recipe, bool afresh);
    /// For a job whose image is known: only its inspection.
    void recall(const std::string& input, const Recipe& recipe);
    void cancel() {
        ++currentJob_;
        emit dropped();
    }
    void keepIterate() { keepingJob_ = currentJob_.load(); }
    [[nodiscard]] bool isIdle() const { return jobThread_.activeThreadCount() + sideThread_.activeThreadCount() == 0; }

    /// Runs work(session, observer) after the current job, and gives the result to `use` unless another job has begun.
    template <class Work, class Use> void ask(QObject* receiver, const Work& work, const Use& use) {
        enqueue([work, deliver = delivery(receiver, use)](Session& session, Observer& observer) {
            return deliver(work(session, observer));
        });
    }

    /// Runs work() beside the jobs, and gives the result to `use`.
    template <class Work, class Use> void aside(QObject* receiver, const Work& work, const Use& use) {
        enqueueAside([work, deliver = delivery(receiver, use)] { return deliver(work()); });
    }

signals:
    /// All that was asked so far will have no answer.
    void dropped();
    void progressed(const QString& stage, double fraction);
    /// As far as the job has come.
    void reported(const std::shared_ptr<const volute::Report>& report);
    void iterated(const volute::ui::LiveIterate& iterate);
    void finished(const std::shared_ptr<const volute::ui::Outcome>& outcome);
    void inspected(const std::shared_ptr<const volute::ui::Inspection>& inspection);
    /// Of what was asked or run aside.
    void failed(const volute::Error& error);

private:
    class JobObserver;
    using Action = std::function<void()>;

    /// Turns a result into the action that uses it, if the receiver still exists by then.
    template <class Use> static auto delivery(QObject* receiver, const Use& use) {
        return [alive = QPointer<QObject>(receiver), use]<class Result>(Result result) -> Action {
            return [alive, use, held = std::make_shared<Result>(std::move(result))] {
                if (alive) {
                    use(std::move(*held));
                }
            };
        };
    }

    void enqueue(const std::function<Action(Session&, Observer&)>& work);
    void enqueueAside(const std::function<Action()>& work);
    Outcome run(const std::string& input, const Recipe& recipe, unsigned job, Observer& observer);
    /// Null clears it.
    void inspect(const std::shared_ptr<const PreparedScan>& prepared, unsigned job, Observer& observer);
    /// The work's action, or one that reports its error.
    Action guarded(const std::function<Action()>& work);
    /// Runs `action` on the GUI thread, unless the job has been cancelled by then.
    void post(unsigned job, const Action& action);

    std::atomic<unsigned> currentJob_{0};
    std::atomic<unsigned> keepingJob_{0};
    // These two belong to the job thread.
    Session session_;
    std::shared_ptr<const Inspection> inspection_;
    QThreadPool jobThread_;
    QThreadPool sideThread_;
};

} // namespace volute::ui
