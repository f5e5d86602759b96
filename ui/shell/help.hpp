#pragma once

class QMenuBar;
class QWidget;

// The windows of the Help menu.
namespace volute::ui {

void showManual(QWidget* parent);
/// The keys of all the menus' actions, and what the mouse does.
void showShortcuts(const QMenuBar& menus, QWidget* parent);
void showAbout(QWidget* parent);

} // namespace volute::ui
