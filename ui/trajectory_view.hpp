#pragma once

#include <QColor>
#include <QWidget>

class QLabel;

namespace volute::ui {

struct TrajectorySketch;
class VtkWidget;

/// The normalised trajectory inside the ±π boundary, kx to the right and ky downwards, with offenders marked.
class TrajectoryView : public QWidget {
    Q_OBJECT

public:
    static constexpr QColor lineColour{0x5b, 0xa8, 0xe0};
    static constexpr QColor boundaryColour{0xf0, 0xf0, 0xf0};
    static constexpr QColor outOfRangeColour{0xff, 0xa5, 0x1f};
    static constexpr QColor nonFiniteColour{0xff, 0x3c, 0xc8};

    explicit TrajectoryView(QWidget* parent = nullptr);

    /// Null clears the view.
    void setSketch(const TrajectorySketch* sketch);

private:
    void resetView();

    VtkWidget* view_;
    QLabel* legend_;
    bool is3d_ = false;
};

} // namespace volute::ui
