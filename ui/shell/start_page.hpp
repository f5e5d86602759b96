#pragma once

#include <QWidget>

class QVBoxLayout;

namespace volute::ui {

class Worker;

/// What is shown before a scan is open: a way to open one, the recent ones, and simulated examples.
class StartPage : public QWidget {
    Q_OBJECT

public:
    explicit StartPage(Worker& worker, QWidget* parent = nullptr);

    void setRecentFiles(const QStringList& paths);

signals:
    void openRequested();
    /// `settings` are an example's options, as name=value.
    void fileChosen(const QString& path, const QStringList& settings);
    void simulating();

private:
    QVBoxLayout* recent_;
};

} // namespace volute::ui
