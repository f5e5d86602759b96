#pragma once

#include "ui/dialogs/exportable.hpp"

#include <QMainWindow>

class QStackedWidget;

namespace volute::ui {

class FindingsPanel;
class ImagePanel;
class MeasuresPanel;
class Plot;
class ResultsPanel;

enum class Layout : std::uint8_t { Image, Trajectory, Diagnosis };

/// The panels round the scan on show, in docks. Each layout remembers how the user has arranged it.
class Workbench : public QMainWindow {
    Q_OBJECT

public:
    explicit Workbench(Scene& scene, QWidget* parent = nullptr);

    [[nodiscard]] Layout chosenLayout() const { return layout_; }
    void chooseLayout(Layout layout);
    void resetLayout();
    void storeLayouts();
    /// Gives the whole workbench to the panel that holds this widget, or takes it back.
    void toggleMaximised(const QWidget* within);

    [[nodiscard]] QList<QAction*> panelActions() const;
    /// The tables, the movie and the pictures that its views have now.
    [[nodiscard]] std::vector<Exportable> exportables();
    [[nodiscard]] ImagePanel& images() const { return *images_; }
    [[nodiscard]] ResultsPanel& results() const { return *results_; }

signals:
    void layoutChosen();
    void maximised();
    void importRequested();
    void bundleRequested();
    /// Of this view; null for the image.
    void exportRequested(const QWidget* view);

protected:
    void contextMenuEvent(QContextMenuEvent* event) override;
    void showEvent(QShowEvent* event) override;

private:
    enum Panel : std::uint8_t {
        Results,
        Options,
        Display,
        ScanDetails,
        Trajectory,
        Spread,
        Samples,
        Findings,
        ReadoutPlots,
        Misfits,
        DataMap,
        Convergence,
        Readings,
        Gradients,
        Measures,
        Gating,
        NetworkLayers,
        Panels
    };

    void addPanels();
    void addPanel(Panel panel, const char* name, const QString& title, QWidget* contents);
    /// Null if the widget is in no dock.
    [[nodiscard]] QDockWidget* dockOf(const QWidget* widget) const;
    void raisePanel(Panel panel);
    /// Takes the layout as it was left.
    void applyLayout();
    /// Those that are there only while they have something to show.
    void showOwnPanels();
    /// Brings forward what a new outcome calls for.
    void followOutcome();
    void plotResidual(const LiveIterate& iterate);

    Scene& scene_;
    Document& document_;
    QStackedWidget* centre_;
    ImagePanel* images_;
    ResultsPanel* results_;
    FindingsPanel* findings_;
    MeasuresPanel* measures_;
    Plot* residuals_;
    std::vector<QPointF> history_;
    std::array<QDockWidget*, Panels> docks_{};
    QByteArray firstState_;
    Layout layout_ = Layout::Image;
    /// Nothing is arranged until the workbench has its size.
    bool laidOut_ = false;
    /// Empty unless a panel is maximised.
    QByteArray beforeMaximising_;
    /// Until a scan's first image or refusal, which decides the layout.
    bool isNewScan_ = false;
    bool hasNetwork_ = false;
    bool hasGating_ = false;
    bool compares_ = false;
    bool offersReadings_ = false;
};

} // namespace volute::ui

template <> inline constexpr std::array volute::enumNames<volute::ui::Layout>{"image", "trajectory", "diagnosis"};
