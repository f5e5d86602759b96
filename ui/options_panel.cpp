#include "ui/options_panel.hpp"

#include "core/pipeline/recipe.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QToolButton>

namespace volute::ui {
namespace {

QString textOf(const QWidget* control) {
    if (const auto* flag = qobject_cast<const QCheckBox*>(control)) {
        return flag->isChecked() ? "true" : "false";
    }
    const auto* box = qobject_cast<const QComboBox*>(control);
    return box != nullptr ? box->currentText() : qobject_cast<const QLineEdit*>(control)->text();
}

void setText(QWidget* control, const QString& value) {
    if (auto* flag = qobject_cast<QCheckBox*>(control)) {
        flag->setChecked(value == "true");
    } else if (auto* box = qobject_cast<QComboBox*>(control)) {
        box->setCurrentIndex(box->findText(value));
        box->setCurrentText(value);
    } else {
        qobject_cast<QLineEdit*>(control)->setText(value);
    }
}

} // namespace

OptionsPanel::OptionsPanel(QWidget* parent) : QWidget(parent) {
    auto* form = new QFormLayout(this);
    for (const Option& option : recipeOptions()) {
        QWidget* control = controls_.emplace_back(makeControl(option));
        control->setObjectName(QString::fromStdString(option.name));
        control->setToolTip(QString("<b>--%1</b><br>%2")
                                .arg(control->objectName(), QString::fromStdString(option.help).toHtmlEscaped()));
        const bool takesFile = option.type == Option::Type::Array || option.type == Option::Type::ChoiceOrArray;
        form->addRow(QString::fromStdString(option.label), takesFile ? withBrowseButton(control, option) : control);
    }
    setRecipe({});
}

QWidget* OptionsPanel::makeControl(const Option& option) {
    if (option.type == Option::Type::Flag) {
        auto* flag = new QCheckBox;
        connect(flag, &QCheckBox::clicked, this, &OptionsPanel::changed);
        return flag;
    }
    if (option.choices.empty()) {
        auto* field = new QLineEdit;
        connect(field, &QLineEdit::editingFinished, this, [this, field] {
            if (field->isModified()) {
                field->setModified(false);
                emit changed();
            }
        });
        return field;
    }
    auto* box = new QComboBox;
    for (const std::string& choice : option.choices) {
        box->addItem(QString::fromStdString(choice));
    }
    box->setEditable(option.type == Option::Type::ChoiceOrArray);
    connect(box, &QComboBox::activated, this, &OptionsPanel::changed);
    return box;
}

QWidget* OptionsPanel::withBrowseButton(QWidget* control, const Option& option) {
    auto* button = new QToolButton;
    button->setText("…");
    button->setToolTip(tr("Choose a file"));
    connect(button, &QToolButton::clicked, this, [this, control, title = QString::fromStdString(option.label)] {
        auto* dialog = new QFileDialog(this, title, {}, tr("All files (*)"));
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setFileMode(QFileDialog::ExistingFile);
        connect(dialog, &QFileDialog::fileSelected, this, [this, control](const QString& path) {
            setText(control, path);
            emit changed();
        });
        dialog->open();
    });
    auto* pair = new QWidget;
    auto* layout = new QHBoxLayout(pair);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(2);
    layout->addWidget(control, 1);
    layout->addWidget(button);
    return pair;
}

void OptionsPanel::setRecipe(const Recipe& recipe) {
    for (std::size_t i = 0; i < controls_.size(); ++i) {
        setText(controls_[i], QString::fromStdString(recipeOptions()[i].get(recipe)));
    }
    showResolved({});
}

void OptionsPanel::showResolved(const Recipe& resolved) {
    for (std::size_t i = 0; i < controls_.size(); ++i) {
        const auto* box = qobject_cast<QComboBox*>(controls_[i]);
        if (auto* field = box != nullptr ? box->lineEdit() : qobject_cast<QLineEdit*>(controls_[i])) {
            const std::string value = recipeOptions()[i].get(resolved);
            field->setPlaceholderText(value.empty() ? tr("not set") : QString::fromStdString(value));
        }
    }
}

Recipe OptionsPanel::recipe() const {
    Recipe recipe;
    for (std::size_t i = 0; i < controls_.size(); ++i) {
        if (const QString value = textOf(controls_[i]).trimmed(); !value.isEmpty()) {
            recipeOptions()[i].set(recipe, value.toStdString());
        }
    }
    return recipe;
}

} // namespace volute::ui
