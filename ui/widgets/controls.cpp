#include "ui/widgets/controls.hpp"

#include "core/base/text.hpp"
#include "ui/widgets/theme.hpp"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QPushButton>
#include <QSettings>
#include <QSpinBox>

namespace volute::ui {

QComboBox* comboBox(const char* name, const QString& tip, const QStringList& items) {
    auto* box = new QComboBox;
    box->setObjectName(name);
    box->setToolTip(tip);
    box->addItems(items);
    box->setMinimumWidth(70);
    box->setMaxVisibleItems(24);
    return box;
}

QToolButton* toolButton(const char* iconName, const QString& tip, const QKeySequence& keys) {
    auto* button = new QToolButton;
    button->setObjectName(iconName);
    button->setIcon(icon(iconName));
    button->setIconSize({18, 18});
    button->setAutoRaise(true);
    button->setShortcut(keys);
    button->setToolTip(keys.isEmpty() ? tip : QString("%1 (%2)").arg(tip, keys.toString()));
    return button;
}

QPushButton* pushButton(const char* name, const QString& title, const QString& tip) {
    auto* button = new QPushButton(title);
    button->setObjectName(name);
    button->setToolTip(tip);
    return button;
}

QSpinBox* spinBox(const char* name, const QString& tip, int least, int most) {
    auto* box = new QSpinBox;
    box->setObjectName(name);
    box->setToolTip(tip);
    box->setRange(least, most);
    box->setKeyboardTracking(false);
    return box;
}

QLineEdit* numberField(const char* name, const QString& tip, const std::function<void(double)>& entered) {
    auto* field = new QLineEdit;
    field->setObjectName(name);
    field->setToolTip(tip);
    field->setMinimumWidth(50);
    QObject::connect(field, &QLineEdit::editingFinished, field, [field, entered] {
        if (!field->isModified()) {
            return;
        }
        const std::optional<double> value = parseReal(field->text().trimmed().replace(',', '.').toStdString());
        field->setStyleSheet(value ? QString() : mistypedStyle());
        field->setModified(!value);
        if (value) {
            entered(*value);
        }
    });
    return field;
}

QString mistypedStyle() { return QString("QLineEdit { color: %1 }").arg(colours::spike.lighter(130).name()); }

void showNumber(QLineEdit* field, double value) {
    if (!field->hasFocus() || !field->isModified()) {
        field->setText(shortNumber(value));
        field->setStyleSheet({});
    }
}

void showChoice(QComboBox* box, int index) {
    const QSignalBlocker blocker(box);
    box->setCurrentIndex(index);
}

QLabel* richLabel(const char* name) {
    auto* label = new QLabel;
    label->setObjectName(name);
    label->setTextFormat(Qt::RichText);
    label->setWordWrap(true);
    label->setMinimumWidth(60);
    return label;
}

QHBoxLayout* row(std::initializer_list<QWidget*> widgets) {
    auto* layout = new QHBoxLayout;
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    std::ranges::for_each(widgets, [&](QWidget* widget) { layout->addWidget(widget); });
    return layout;
}

QVBoxLayout* column(std::initializer_list<QWidget*> widgets, int margin) {
    auto* layout = new QVBoxLayout;
    layout->setContentsMargins(margin, margin, margin, margin);
    layout->setSpacing(4);
    std::ranges::for_each(widgets, [&](QWidget* widget) { layout->addWidget(widget); });
    return layout;
}

QDialogButtonBox* dialogButtons(const char* name, const QString& title) {
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    buttons->button(QDialogButtonBox::Cancel)->setIcon({});
    buttons->button(QDialogButtonBox::Cancel)->setAutoDefault(false);
    buttons->addButton(title, QDialogButtonBox::AcceptRole)->setObjectName(name);
    return buttons;
}

QSettings windowSettings() { return QSettings("volute", "window"); }

void chooseFile(QWidget* parent, const QString& title, const QString& start, const QString& filters,
                const QString& suffix, const std::function<void(const QString&)>& chosen) {
    auto* dialog = new QFileDialog(parent, title, start, filters);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(suffix.isEmpty() ? QFileDialog::AcceptOpen : QFileDialog::AcceptSave);
    dialog->setFileMode(suffix.isEmpty() ? QFileDialog::ExistingFile : QFileDialog::AnyFile);
    dialog->setDefaultSuffix(suffix);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, chosen);
    dialog->open();
}

} // namespace volute::ui
