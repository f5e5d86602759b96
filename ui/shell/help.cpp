#include "ui/shell/help.hpp"

#include "core/base/version.hpp"
#include "core/data/image.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QDialog>
#include <QFile>
#include <QMenuBar>
#include <QMessageBox>
#include <QRegularExpression>
#include <QTextBrowser>

namespace volute::ui {
namespace {

QTextBrowser* openPage(const QString& title, const QSize& size, QWidget* parent) {
    auto* dialog = new QDialog(parent);
    auto* page = new QTextBrowser;
    page->setObjectName("helpPage");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    dialog->setLayout(column({page}));
    dialog->resize(size.boundedTo(parent->size()));
    dialog->show();
    return page;
}

QString keyRow(const QString& keys, const QString& meaning) {
    return QString("<tr><td style='padding-right:14px'><b>%1</b></td><td>%2</td></tr>")
        .arg(keys.toHtmlEscaped(), meaning.toHtmlEscaped());
}

} // namespace

void showManual(QWidget* parent) {
    // The manual's pictures and its other pages are not at hand.
    static const QRegularExpression picture(R"(!\[[^\]]*\]\([^)]*\))");
    static const QRegularExpression link(R"(\[([^\]]*)\]\([^)]*\))");
    QFile manual(":/window.md");
    manual.open(QIODevice::ReadOnly);
    openPage(QObject::tr("Using the window"), {820, 700}, parent)
        ->setMarkdown(QString::fromUtf8(manual.readAll()).remove(picture).replace(link, "\\1"));
}

void showShortcuts(const QMenuBar& menus, QWidget* parent) {
    QString rows;
    for (const QAction* menu : menus.actions()) {
        for (const QAction* action : menu->menu()->actions()) {
            rows += action->shortcut().isEmpty()
                        ? QString()
                        : keyRow(action->shortcut().toString(), action->text().remove('&').remove("…"));
        }
    }
    rows += keyRow(QObject::tr("Space"), QObject::tr("Play or stop the film")) +
            keyRow(QObject::tr("Up, Down, Ctrl+wheel"), QObject::tr("Step through planes or slices")) +
            keyRow(QObject::tr("Drag"), QObject::tr("The chosen tool; in a trajectory or a volume, pan or turn")) +
            keyRow(QObject::tr("Shift+drag, middle button"), QObject::tr("Pan")) +
            keyRow(QObject::tr("Click"), QObject::tr("Move the crosshair; in the inspectors, pick a readout")) +
            keyRow(QObject::tr("Wheel"), QObject::tr("Zoom")) +
            keyRow(QObject::tr("Double-click"), QObject::tr("Reset the view")) +
            keyRow(QObject::tr("Right click"), QObject::tr("Maximise, copy or export a view"));
    openPage(QObject::tr("Shortcuts"), {620, 740}, parent)->setHtml("<table>" + rows + "</table>");
}

void showAbout(QWidget* parent) {
    auto* box = new QMessageBox(QMessageBox::NoIcon, QObject::tr("About Volute"),
                                asText(text("Volute {} turns non-Cartesian k-space into images.", version)),
                                QMessageBox::Close, parent);
    box->setInformativeText(asText(researchNotice));
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

} // namespace volute::ui
