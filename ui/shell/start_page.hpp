#pragma once

#include "ui/model/memory.hpp"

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
    /// The newest, to be resumed.
    void offerEarlier(const std::vector<Autosave::Earlier>& earlier);

signals:
    void openRequested();
    void fileChosen(const QString& path);
    void exampleMade(const QString& path, const volute::Recipe& recipe);
    void simulating();

private:
    QVBoxLayout* yours_;
    QVBoxLayout* recent_;
};

} // namespace volute::ui
