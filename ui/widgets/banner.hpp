#pragma once

#include <QLabel>

namespace volute {
class Error;
struct Report;
} // namespace volute

namespace volute::ui {

/// A strip across the window that stays for as long as its warnings or its error are true.
class Banner : public QLabel {
    Q_OBJECT

public:
    explicit Banner(QWidget* parent = nullptr);

    void showReport(const Report& report);
    void showError(const Error& error);
    void showPlain(const QString& message);

signals:
    void clicked();

protected:
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    void paint(const QColor& background, const QColor& foreground, const QString& html);
};

} // namespace volute::ui
