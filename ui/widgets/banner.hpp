#pragma once

#include <QLabel>

namespace volute {
class Error;
} // namespace volute

namespace volute::ui {

/// A coloured strip across the window, which can be clicked.
class Banner : public QLabel {
    Q_OBJECT

public:
    explicit Banner(const char* name, QWidget* parent = nullptr);

    /// On one line, whose plain text is cut to fit between the two pieces of HTML.
    void showLine(const QColor& ground, const QString& start, const QString& plain = {}, const QString& end = {});
    /// With what a click does.
    void showError(const Error& error, const QString& link);

signals:
    void clicked();

protected:
    void mouseReleaseEvent(QMouseEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void paint(const QColor& ground, bool wraps);
    void fitLine();

    std::array<QString, 3> line_;
};

} // namespace volute::ui
