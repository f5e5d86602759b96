#pragma once

#include <QMainWindow>

#include <memory>

class QProgressBar;

namespace volute {
struct Recipe;
}

namespace volute::ui {

class Banner;
class FindingsPanel;
class ImageView;
class OptionsPanel;
struct Outcome;
class ScanPanel;
class TrajectoryView;
class Worker;

/// Joins the views, the options and the worker round one open scan.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(QWidget* parent = nullptr);

    /// Reconstructs the input, if one is named, with these options.
    void open(const std::string& input, const Recipe& recipe);

signals:
    /// An image or an error is now on show.
    void outcomeShown();

private:
    void buildPanels();
    void buildActions();
    void chooseScan();
    void chooseExport();
    void exportTo(const QString& path);
    void reconstruct();
    void cancel();
    void showOutcome(const std::shared_ptr<const Outcome>& outcome);
    void setBusy(bool busy);

    std::string input_;
    std::shared_ptr<const Outcome> outcome_;
    Worker* worker_;
    Banner* banner_;
    ImageView* imageView_;
    TrajectoryView* trajectoryView_;
    OptionsPanel* options_;
    FindingsPanel* findings_;
    ScanPanel* scan_;
    QProgressBar* progress_;
    QAction* reconstructAction_ = nullptr;
    QAction* cancelAction_ = nullptr;
    QAction* exportAction_ = nullptr;
};

} // namespace volute::ui
