#pragma once

#include "core/recipe/option.hpp"
#include "ui/model/document.hpp"

#include <QWidget>

class QFormLayout;
class QSlider;
class QToolButton;

namespace volute::ui {

/// A control for each declared option that the method has a use for, named as its flag is.
class OptionsPanel : public QWidget {
    Q_OBJECT

public:
    /// With `only`, just those options, under no headings.
    explicit OptionsPanel(Document& document, const std::vector<std::string>& only = {}, QWidget* parent = nullptr);

private:
    struct Row {
        const Option* option;
        QWidget* control;
        QWidget* field;
        /// Null if it has no heading.
        QToolButton* heading;
    };

    QToolButton* addHeading(OptionGroup group);
    void addRow(const Option& option, QToolButton* heading);
    QWidget* makeControl(const Option& option);
    QWidget* withBrowseButton(QWidget* control, const Option& option);
    void addLambdaSlider(QToolButton* heading);
    void showRecipe();
    void showHeadings();
    /// What was chosen: in grey in the fields that were left empty, and in brackets after `auto`.
    void showResolved();

    Document& document_;
    QFormLayout* form_;
    std::vector<Row> rows_;
    /// The options as the controls have them.
    std::optional<Recipe> shown_;
    QSlider* lambda_ = nullptr;
    int drags_ = 0;
};

} // namespace volute::ui
