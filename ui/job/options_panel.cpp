#include "ui/job/options_panel.hpp"

#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QFormLayout>
#include <QLineEdit>
#include <QSlider>
#include <QWheelEvent>

namespace volute::ui {
namespace {

constexpr int stepsPerDecade = 20;

/// The wheel scrolls the panel, and does not change whatever passes under it.
template <class Control> class Steady final : public Control {
public:
    using Control::Control;

protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

QLineEdit* fieldOf(QWidget* control) {
    const auto* box = qobject_cast<QComboBox*>(control);
    return box != nullptr ? box->lineEdit() : qobject_cast<QLineEdit*>(control);
}

} // namespace

OptionsPanel::OptionsPanel(Document& document, const std::vector<std::string>& only, QWidget* parent)
    : QWidget(parent), document_(document), form_(new QFormLayout(this)) {
    form_->setContentsMargins(6, 2, 6, 6);
    form_->setVerticalSpacing(4);
    std::ranges::for_each(only, [this](const std::string& name) { addRow(recipeOption(name), nullptr); });
    std::multimap<std::pair<OptionGroup, int>, const Option*> placed;
    for (const Option& option : recipeOptions()) {
        // The export dialog has its own.
        if (only.empty() && option.outdates != Outdates::Export) {
            placed.emplace(option.place, &option);
        }
    }
    std::optional<OptionGroup> group;
    QToolButton* heading = nullptr;
    for (const auto& [place, option] : placed) {
        heading = std::exchange(group, place.first) != place.first ? addHeading(place.first) : heading;
        addRow(*option, heading);
        if (option->name == "lambda") {
            addLambdaSlider(heading);
        }
    }
    connect(&document, &Document::recipeChanged, this, &OptionsPanel::showRecipe);
    connect(&document, &Document::outcomeChanged, this, &OptionsPanel::showResolved);
    connect(&document, &Document::problem, this, &OptionsPanel::showRecipe);
    showRecipe();
}

QToolButton* OptionsPanel::addHeading(OptionGroup group) {
    auto* heading = new QToolButton;
    heading->setObjectName(asText(nameOf(group)));
    heading->setText(asText(nameOf(group)));
    heading->setCheckable(true);
    heading->setChecked(group <= OptionGroup::Image);
    heading->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    heading->setIconSize({9, 9});
    heading->setStyleSheet("QToolButton { border: none; font-weight: bold; padding-top: 4px; }");
    form_->addRow(heading);
    connect(heading, &QToolButton::toggled, this, &OptionsPanel::showRecipe);
    return heading;
}

void OptionsPanel::addRow(const Option& option, QToolButton* heading) {
    QWidget* control = makeControl(option);
    control->setObjectName(asText(option.name));
    control->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    control->setMinimumWidth(100);
    control->setToolTip(QString("<b>--%1</b> %2<br>%3")
                            .arg(asHtml(option.name),
                                 option.value.choices.empty() ? asHtml(option.value.placeholder) : QString(),
                                 asHtml(option.help)));
    QWidget* field = option.value.file != FileKind::None ? withBrowseButton(control, option) : control;
    form_->addRow(asText(option.label), field);
    rows_.push_back({&option, control, field, heading});
}

QWidget* OptionsPanel::makeControl(const Option& option) {
    const auto set = [this, &option](const QString& value) {
        document_.set({{option.name, value.trimmed().toStdString()}});
    };
    QWidget* control = nullptr;
    if (option.value.choices.empty()) {
        control = new QLineEdit;
    } else {
        auto* box = new Steady<QComboBox>;
        std::ranges::for_each(option.value.choices, [box](const std::string& choice) { box->addItem(asText(choice)); });
        box->setEditable(option.value.file != FileKind::None || option.value.type == Option::Type::Text);
        box->setInsertPolicy(QComboBox::NoInsert);
        connect(box, &QComboBox::textActivated, this, set);
        control = box;
    }
    if (QLineEdit* field = fieldOf(control)) {
        connect(field, &QLineEdit::editingFinished, this, [field, set] {
            if (field->isModified()) {
                field->setModified(false);
                set(field->text());
            }
        });
    }
    return control;
}

QWidget* OptionsPanel::withBrowseButton(QWidget* control, const Option& option) {
    QToolButton* button = toolButton("open", tr("Choose a file"));
    button->setObjectName(asText("browse-" + option.name));
    button->setIconSize({14, 14});
    connect(button, &QToolButton::clicked, this, [this, &option] {
        chooseFile(this, asText(option.label), QString::fromStdString(document_.input()).section('/', 0, -2),
                   tr("All files (*)"), {},
                   [this, &option](const QString& path) { document_.set({{option.name, path.toStdString()}}); });
    });
    auto* pair = new QWidget;
    pair->setLayout(row({control, button}));
    return pair;
}

void OptionsPanel::addLambdaSlider(QToolButton* heading) {
    lambda_ = new Steady<QSlider>(Qt::Horizontal);
    lambda_->setObjectName("lambdaSlider");
    lambda_->setToolTip(tr("Lambda, from 1e-5 to 1. Empty the field above for the default."));
    lambda_->setRange(-5 * stepsPerDecade, 0);
    lambda_->setPageStep(stepsPerDecade / 4);
    form_->addRow(lambda_);
    rows_.push_back({&recipeOption("lambda"), nullptr, lambda_, heading});
    connect(lambda_, &QSlider::sliderPressed, this, [this] { ++drags_; });
    connect(lambda_, &QSlider::valueChanged, this, [this](int step) {
        const QString value = QString::number(std::pow(10, static_cast<double>(step) / stepsPerDecade), 'g', 2);
        document_.set({{"lambda", value.toStdString()}}, lambda_->isSliderDown() ? drags_ : -1);
    });
}

void OptionsPanel::showRecipe() {
    const Recipe& recipe = document_.recipe();
    for (const auto& [option, control, field, heading] : rows_) {
        const bool visible = option->isUsed(recipe) && (heading == nullptr || heading->isChecked());
        if (field->isHidden() == visible || !isVisible()) {
            form_->setRowVisible(field, visible);
        }
        if (heading != nullptr) {
            heading->setArrowType(heading->isChecked() ? Qt::DownArrow : Qt::RightArrow);
        }
        const QString value = QString::fromStdString(option->get(recipe));
        if (auto* box = qobject_cast<QComboBox*>(control)) {
            box->setCurrentIndex(box->findText(value));
        }
        if (QLineEdit* text = fieldOf(control)) {
            text->setText(value);
        }
    }
    showResolved();
}

void OptionsPanel::showResolved() {
    const Recipe resolved = document_.outcome() ? document_.outcome()->report.recipe : Recipe{};
    for (const Row& row : rows_) {
        if (QLineEdit* field = fieldOf(row.control)) {
            const std::string value = row.option->get(resolved);
            field->setPlaceholderText(value.empty() ? tr("default") : asText(value));
        }
    }
    const std::optional<double> lambda = document_.recipe().lambda ? document_.recipe().lambda : resolved.lambda;
    if (lambda_ != nullptr && lambda && !lambda_->isSliderDown()) {
        const QSignalBlocker blocker(lambda_);
        lambda_->setValue(qRound(stepsPerDecade * std::log10(std::max(*lambda, 1e-9))));
    }
}

} // namespace volute::ui
