#pragma once

#include <QWidget>

#include <optional>

namespace volute::ui {

/// Curves on two axes. A value that is not finite breaks its curve, and is marked by a line of its own colour.
class Plot : public QWidget {
    Q_OBJECT

public:
    enum class Style : std::uint8_t { Thin, Bold, Dashed, Dots };
    struct Curve {
        std::vector<QPointF> points;
        QColor colour;
        QString name;
        Style style = Style::Thin;
        bool inLegend = true;
    };
    /// A line across the whole plot. A horizontal one is always in view.
    struct Guide {
        double at = 0;
        Qt::Orientation orientation = Qt::Vertical;
        QColor colour;
        bool draggable = false;
    };
    enum class Scale : std::uint8_t { Linear, Logarithmic };

    Plot(const char* name, QString xTitle, QString yTitle, Scale scale = Scale::Linear);

    void setCurves(std::vector<Curve> curves, std::vector<Guide> guides = {});
    void setTitles(const QString& xTitle, const QString& yTitle);
    /// Shown while there are no curves.
    void setPlaceholder(const QString& text);
    [[nodiscard]] const std::vector<Curve>& curves() const { return curves_; }
    [[nodiscard]] const std::vector<Guide>& guides() const { return guides_; }
    [[nodiscard]] const QString& title() const { return yTitle_; }
    /// The rows of a table of all points, after one of headings.
    [[nodiscard]] std::vector<QStringList> table() const;
    /// Where a point is drawn.
    [[nodiscard]] QPointF placeOf(const QPointF& point) const;
    [[nodiscard]] QSize sizeHint() const override { return {260, 120}; }

signals:
    /// By a click.
    void picked(double x);
    /// While it is dragged, and once more when it is let go.
    void guideMoved(std::size_t guide, double to, bool isFinal);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    [[nodiscard]] double heightOf(double value) const;
    [[nodiscard]] QRectF area() const;
    [[nodiscard]] QTransform toScreen() const;
    [[nodiscard]] std::optional<std::size_t> guideNear(const QPointF& place) const;
    void fitRange();
    void drawAxes(QPainter& painter) const;
    void drawCurve(QPainter& painter, const Curve& curve) const;

    QString xTitle_;
    QString yTitle_;
    QString placeholder_;
    Scale scale_;
    std::vector<Curve> curves_;
    std::vector<Guide> guides_;
    /// It stays while a guide is dragged.
    QRectF range_{0, 0, 1, 1};
    std::optional<std::size_t> dragged_;
};

/// The largest of 1, 2 or 5 times a power of ten that is at most `limit`.
double roundStep(double limit);
/// The multiples of a step from `low` to `high`.
std::vector<double> ticksBetween(double low, double high, double step);

} // namespace volute::ui
