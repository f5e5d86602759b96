#pragma once

#include "ui/image/scene.hpp"
#include "ui/widgets/lazy_panel.hpp"

class QTreeWidget;
class QTreeWidgetItem;

namespace volute::ui {

class Plot;

/// What the regions and the line measure in each image on show: a table, curves over time, the profile and the x–t
/// view.
class MeasuresPanel : public LazyPanel {
    Q_OBJECT

public:
    explicit MeasuresPanel(Scene& scene, QWidget* parent = nullptr);

    /// The regions' figures, after a row of headings.
    [[nodiscard]] std::vector<QStringList> table() const;
    /// Each value of the x–t view, in the same way. Empty if there is none.
    [[nodiscard]] std::vector<QStringList> timeLineTable() const;
    /// Hides its other views, if this is one of them. Any other widget brings them back.
    void showAlone(const QWidget* view);
    void refresh() override;

private:
    struct Measure {
        std::size_t region;
        const Pane* pane;
        std::vector<std::size_t> pixels;
        RegionStatistics statistics;
        double snr = 0;
    };

    [[nodiscard]] std::vector<Measure> measure() const;
    [[nodiscard]] QStringList cellsOf(const Measure& measure, int digits) const;
    void showTable(const std::vector<Measure>& measures);
    void showCurves(const std::vector<Measure>& measures);
    void showLine();
    void showTimeLine(const Pane& pane, const std::vector<std::pair<double, std::size_t>>& pixels);
    void edit(const QTreeWidgetItem* item, int column);
    [[nodiscard]] QStringList headings() const;

    Scene& scene_;
    QTreeWidget* regions_;
    Plot* curves_;
    Plot* profile_;
    PlaneCanvas* timeLine_;
    Contrast timeLineContrast_;
    /// Of the x–t view's rows and columns.
    std::vector<double> distances_;
    Axis timeAxis_{AxisKind::Frame};
    const QWidget* alone_ = nullptr;
};

} // namespace volute::ui
