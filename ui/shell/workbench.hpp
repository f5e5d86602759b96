#pragma once

#include "ui/model/document.hpp"

#include <QMainWindow>

namespace volute::ui {

class Banner;
class FindingsPanel;
class Plot;

/// The panels round one open scan, in docks.
class Workbench : public QMainWindow {
    Q_OBJECT

public:
    explicit Workbench(Document& document, QWidget* parent = nullptr);

    void resetLayout();
    [[nodiscard]] QList<QAction*> panelActions() const;
    /// Those that a picture can be made of, with their names.
    [[nodiscard]] const std::vector<std::pair<QString, QWidget*>>& views() const { return views_; }
    [[nodiscard]] FindingsPanel* findings() const { return findings_; }

private:
    enum Panel : std::uint8_t {
        Options,
        ScanDetails,
        Trajectory,
        Findings,
        ReadoutPlots,
        Convergence,
        DataMap,
        NetworkLayers,
        Panels
    };

    void addPanel(Panel panel, const char* name, const QString& title, QWidget* contents);
    void raisePanel(Panel panel);
    void showState();
    void plotResidual(const LiveIterate& iterate);

    Document& document_;
    Banner* banner_;
    FindingsPanel* findings_;
    Plot* residuals_;
    std::vector<QPointF> history_;
    bool showsNetwork_ = false;
    std::array<QDockWidget*, Panels> docks_{};
    QByteArray firstLayout_;
    std::vector<std::pair<QString, QWidget*>> views_;
};

} // namespace volute::ui
