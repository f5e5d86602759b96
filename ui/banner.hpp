#pragma once

#include <QLabel>

namespace volute {
struct Report;
}

namespace volute::ui {

/// A strip across the window that stays for as long as its warnings or its error are true.
class Banner : public QLabel {
    Q_OBJECT

public:
    static constexpr QColor warningColour{0xff, 0xb8, 0x2e};
    static constexpr QColor errorColour{0xb7, 0x1c, 0x1c};

    explicit Banner(QWidget* parent = nullptr);

    void showReport(const Report& report);
    void showPlain(const QString& message);

private:
    void paint(const QColor& background, const QColor& foreground, const QString& html);
};

/// Text from a file or a user, made safe to stand in rich text.
QString asHtml(const std::string& plain);

} // namespace volute::ui
