#pragma once

#include <QWidget>

#include <functional>
#include <vector>

namespace volute {
struct Option;
struct Recipe;
} // namespace volute

namespace volute::ui {

/// One control for each declared option of the Recipe, named as its flag is.
class OptionsPanel : public QWidget {
    Q_OBJECT

public:
    explicit OptionsPanel(QWidget* parent = nullptr);

    void setRecipe(const Recipe& recipe);
    /// Shows what was chosen, in grey, in the fields that were left empty.
    void showResolved(const Recipe& resolved);
    /// Refuses a field that holds no valid value.
    [[nodiscard]] Recipe recipe() const;

signals:
    /// The user has finished a change.
    void changed();

private:
    QWidget* makeControl(const Option& option);
    QWidget* withBrowseButton(QWidget* control, const Option& option);

    std::vector<QWidget*> controls_;
};

} // namespace volute::ui
