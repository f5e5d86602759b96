#include "ui/shell/application.hpp"

#include <QApplication>
#include <QIcon>
#include <QPalette>
#include <QSurfaceFormat>
#include <QToolTip>

#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>
#include <clocale>

// Resources in a static library must be named from outside any namespace.
static void loadResources() { Q_INIT_RESOURCE(volute); } // NOLINT(readability-identifier-naming): Qt's name

namespace volute::ui {
namespace {

/// Fusion outlines a box for a tick in a shade of the window, which cannot be seen on a dark one.
class DarkStyle final : public QProxyStyle {
public:
    DarkStyle() : QProxyStyle("Fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        if (element == PE_IndicatorCheckBox) {
            painter->save();
            painter->setRenderHint(QPainter::Antialiasing, false);
            painter->setPen(option->palette.color(QPalette::Text).darker(130));
            painter->setBrush(Qt::NoBrush);
            painter->drawRect(option->rect.adjusted(0, 0, -1, -1));
            painter->restore();
        }
    }
};

} // namespace

void prepareForApplication() {
    // Debian's VTK loads OpenGL through GLEW, which fails on the EGL contexts of Wayland.
    if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM") && !qEnvironmentVariableIsEmpty("DISPLAY")) {
        qputenv("QT_QPA_PLATFORM", "xcb");
    }
    QSurfaceFormat format;
    format.setRenderableType(QSurfaceFormat::OpenGL);
    format.setVersion(3, 2);
    format.setProfile(QSurfaceFormat::CoreProfile);
    format.setDepthBufferSize(24);
    format.setSamples(0);
    QSurfaceFormat::setDefaultFormat(format);
}

void setUpApplication(QApplication& application) {
    // Qt has just adopted the user's locale, under which C libraries read 240.5 as 240.
    std::setlocale(LC_NUMERIC, "C");
    loadResources();
    application.setObjectName("volute");
    QApplication::setApplicationName("Volute");
    QApplication::setWindowIcon(QIcon(":/volute.png"));
    QApplication::setStyle(new DarkStyle);
    QPalette palette(QColor(0x3a, 0x3f, 0x47), QColor(0x2a, 0x2e, 0x34));
    palette.setColor(QPalette::Base, QColor(0x1e, 0x21, 0x26));
    palette.setColor(QPalette::Highlight, QColor(0x3d, 0x7e, 0xbf));
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText}) {
        palette.setColor(role, QColor(0xe4, 0xe7, 0xeb));
        palette.setColor(QPalette::Disabled, role, QColor(0x7d, 0x83, 0x8c));
    }
    palette.setColor(QPalette::PlaceholderText, QColor(0x8d, 0x94, 0x9e));
    palette.setColor(QPalette::ToolTipBase, QColor(0x1e, 0x21, 0x26));
    palette.setColor(QPalette::ToolTipText, QColor(0xe4, 0xe7, 0xeb));
    QToolTip::setPalette(palette);
    QApplication::setPalette(palette);
}

} // namespace volute::ui
