#pragma once

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QToolButton>

// The small widgets that every panel is made of.
class QDialogButtonBox;
class QLineEdit;
class QPushButton;
class QSettings;
class QSpinBox;

namespace volute::ui {

QComboBox* comboBox(const char* name, const QString& tip, const QStringList& items);
/// Named after its icon.
QToolButton* toolButton(const char* iconName, const QString& tip, const QKeySequence& keys = {});
QPushButton* pushButton(const char* name, const QString& title, const QString& tip = {});
/// It tells of a typed number only once that is complete.
QSpinBox* spinBox(const char* name, const QString& tip, int least, int most);
/// For a number in any notation, with a point or a comma. `entered` is not called for other text.
QLineEdit* numberField(const char* name, const QString& tip, const std::function<void(double)>& entered);
/// The style sheet of a field whose text was refused.
QString mistypedStyle();
/// Unless the user is typing there.
void showNumber(QLineEdit* field, double value);
/// Without a signal.
void showChoice(QComboBox* box, int index);
/// It wraps, and never widens its window.
QLabel* richLabel(const char* name);
/// Cancel, and the button of this name that accepts.
QDialogButtonBox* dialogButtons(const char* name, const QString& title);

QHBoxLayout* row(std::initializer_list<QWidget*> widgets);
QVBoxLayout* column(std::initializer_list<QWidget*> widgets, int margin = 4);

/// What the window remembers of itself.
QSettings windowSettings();

/// Asks for a file without blocking. `suffix` is set for one to write.
void chooseFile(QWidget* parent, const QString& title, const QString& start, const QString& filters,
                const QString& suffix, const std::function<void(const QString&)>& chosen);

} // namespace volute::ui
