#pragma once

#include <QWidget>

#include <optional>

namespace volute::ui {

/// Curves on two axes. A value that is not finite breaks its curve, and is marked by a line of its own colour.
class Plot : public QWidget {
public:
    struct Curve {
        std::vector<QPointF> points;
        QColor colour;
        /// Empty if it is not in the legend.
        QString name;
        bool bold = false;
    };
    enum class Scale : std::uint8_t { Linear, Logarithmic };

    Plot(QString xTitle, QString yTitle, Scale scale = Scale::Linear);

    void setCurves(std::vector<Curve> curves, std::optional<double> markedX = std::nullopt);
    void setTitles(const QString& xTitle, const QString& yTitle);
    /// Shown while there are no curves.
    void setPlaceholder(const QString& text) { placeholder_ = text; }
    [[nodiscard]] const std::vector<Curve>& curves() const { return curves_; }
    [[nodiscard]] QSize sizeHint() const override { return {260, 140}; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    [[nodiscard]] double heightOf(double value) const;
    [[nodiscard]] QRectF range() const;
    void drawAxes(QPainter& painter, const QRectF& range, const QRectF& area, const QTransform& toScreen) const;
    void drawCurve(QPainter& painter, const Curve& curve, const QRectF& area, const QTransform& toScreen) const;

    QString xTitle_;
    QString yTitle_;
    QString placeholder_;
    Scale scale_;
    std::vector<Curve> curves_;
    std::optional<double> markedX_;
};

/// The largest of 1, 2 or 5 times a power of ten that is at most `limit`.
double roundStep(double limit);

} // namespace volute::ui
