#pragma once

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QToolButton>

// The small widgets that every panel is made of.
class QDialogButtonBox;

namespace volute::ui {

QComboBox* comboBox(const char* name, const QString& tip, const QStringList& items);
/// Named after its icon.
QToolButton* toolButton(const char* iconName, const QString& tip, const QKeySequence& keys = {});
/// It wraps, and never widens its window.
QLabel* richLabel(const char* name);
/// Cancel, and the button of this name that accepts.
QDialogButtonBox* dialogButtons(const char* name, const QString& title);

QHBoxLayout* row(std::initializer_list<QWidget*> widgets);
QVBoxLayout* column(std::initializer_list<QWidget*> widgets, int margin = 4);

/// Asks for a file without blocking. `suffix` is set for one to write.
void chooseFile(QWidget* parent, const QString& title, const QString& start, const QString& filters,
                const QString& suffix, const std::function<void(const QString&)>& chosen);

} // namespace volute::ui
