#pragma once

#include "ui/model/document.hpp"

#include <QMainWindow>

class QLabel;
class QProgressBar;
class QStackedWidget;

namespace volute::ui {

class StartPage;
class Workbench;

/// The menus, the files and the status bar, round the start page or the workbench.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(QWidget* parent = nullptr);
    ~MainWindow() override;

    /// Reconstructs the input with these options. Without an input, they wait for the first scan.
    void open(const std::string& input, const Recipe& recipe);
    Document& document() { return document_; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void buildActions();
    void buildStatusBar();
    void showState();
    void rememberFile(const QString& path);
    void openFile(const QString& path, const QStringList& settings = {});
    [[nodiscard]] QString folder() const;

    void chooseScan();
    void offerImport();
    void showImport();
    void showExport();
    void loadRecipeFrom(const QString& path);
    void saveRecipe();
    void saveBundle();
    void copyCommandLine();

    Document document_;
    /// Options from the command line that no scan has had yet.
    Recipe waiting_;
    bool justOpened_ = false;
    bool laidOut_ = false;
    QStackedWidget* pages_;
    StartPage* start_;
    Workbench* workbench_;
    QMenu* recent_ = nullptr;
    QProgressBar* progress_;
    QLabel* resources_;
    /// Each with the condition under which it is enabled.
    std::vector<std::pair<QAction*, std::function<bool()>>> actions_;
};

} // namespace volute::ui
