#pragma once

#include "ui/image/scene.hpp"

#include <QMainWindow>

class QLabel;
class QProgressBar;
class QStackedWidget;
class QToolBar;

namespace volute::ui {

class Banner;
class Files;
class StartPage;
class Workbench;

/// The menus and the status bar, round the start page or the workbench.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(QWidget* parent = nullptr);
    ~MainWindow() override;

    /// A scan, or whatever else File → Open takes. Without an input, the options wait for the first scan.
    void open(const std::string& input, const std::optional<Recipe>& recipe);
    Workspace& workspace() { return workspace_; }
    Document& document() { return workspace_.document(); }

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct Command {
        const char* name;
        QString title;
        QKeySequence keys;
        std::function<void()> act;
        /// Always, if this is empty.
        std::function<bool()> enabled;
        /// One that has an icon is in the toolbar too, perhaps under a shorter title.
        const char* icon = nullptr;
        QString brief;
    };

    QAction* add(QMenu* menu, const Command& command);
    void addFileMenu();
    void addJobMenus();
    void addViewMenus();
    void buildStatusBar();
    void showScan();
    void showState();
    void rememberFile(const QString& path);
    void offerImport();
    void showImport();
    /// With that view's own export chosen, if it has one.
    void showExport(const QWidget* view);

    Workspace workspace_;
    Scene scene_{workspace_};
    QToolBar* bar_;
    Banner* problem_;
    QStackedWidget* pages_;
    StartPage* start_;
    Workbench* workbench_;
    std::unique_ptr<Files> files_;
    bool justOpened_ = false;
    QMenu* recent_ = nullptr;
    QLabel* status_;
    QProgressBar* progress_;
    QTimer idle_;
    QLabel* resources_;
    /// Each with the condition under which it is enabled.
    std::vector<std::pair<QAction*, std::function<bool()>>> actions_;
};

} // namespace volute::ui
