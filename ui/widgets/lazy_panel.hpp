#pragma once

#include <QTimer>
#include <QWidget>

namespace volute::ui {

/// A panel that does its work only while it can be seen. Being painted tells that, since a dock behind another's tab
/// still counts as visible. Its layout must leave a margin.
class LazyPanel : public QWidget {
public:
    using QWidget::QWidget;

    void invalidate() {
        stale_ = true;
        update();
    }

protected:
    virtual void refresh() = 0;

    void paintEvent(QPaintEvent* /*event*/) override {
        if (std::exchange(stale_, false)) {
            QTimer::singleShot(0, this, [this] { refresh(); });
        }
    }

private:
    bool stale_ = true;
};

} // namespace volute::ui
