#include "ui/job/options_panel.hpp"

#include "ui/job/wording.hpp"
#include "ui/model/memory.hpp"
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

/// What the job took for `auto`, or in place of the method. Empty if it took what it was given.
std::string valueInUse(const Option& option, const Recipe& given, const Report& report) {
    std::string used = option.get(report.recipe);
    if (option.name == "density" && report.image) {
        used = report.image->density;
    } else if (option.name == "maps" && report.solver) {
        used = lowercase(report.solver->maps);
    } else if (option.name == "whiten" && report.coils) {
        used = report.coils->whitened ? "on" : "off";
    }
    return used != option.get(given) && (option.get(given) == "auto" || option.name == "method") ? used : "";
}

void showInUse(QComboBox& box, const QString& used) {
    for (int index = 0; index < box.count(); ++index) {
        const QString label = index == box.currentIndex() && !used.isEmpty() ? QObject::tr("%1 (auto)").arg(used)
                                                                             : box.itemData(index).toString();
        if (box.itemText(index) != label) {
            box.setItemText(index, label);
            if (box.isEditable()) {
                box.lineEdit()->setCursorPosition(0);
            }
        }
    }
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
    connect(&document, &Document::opened, this, [this] { shown_.reset(); });
    connect(&document, &Document::reportChanged, this, &OptionsPanel::showRecipe);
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
    control->setMinimumWidth(60);
    control->setToolTip(QString("<b>%1</b> %2<br>%3")
                            .arg(asHtml(option.label),
                                 option.value.choices.empty() ? asHtml(option.value.placeholder) : QString(),
                                 helpOf(option).toHtmlEscaped()));
    QWidget* field = option.value.file != FileKind::None ? withBrowseButton(control, option) : control;
    form_->addRow(asText(option.label), field);
    rows_.push_back({&option, control, field, heading});
}

QWidget* OptionsPanel::makeControl(const Option& option) {
    const std::vector<std::string> choices =
        option.name == "delays" ? std::vector<std::string>{"none", "auto", "refine"} : option.value.choices;
    QWidget* control = nullptr;
    if (choices.empty()) {
        control = new QLineEdit;
    } else {
        auto* box = new Steady<QComboBox>;
        std::ranges::for_each(choices,
                              [box](const std::string& choice) { box->addItem(asText(choice), asText(choice)); });
        box->setEditable(option.value.file != FileKind::None || option.value.type == Option::Type::Text);
        box->setInsertPolicy(QComboBox::NoInsert);

        box->setMaxVisibleItems(20);
        connect(box, &QComboBox::activated, this, [this, box, &option](int index) {
            document_.set({{option.name, box->itemData(index).toString().toStdString()}});
        });
        control = box;
    }
    if (QLineEdit* field = fieldOf(control)) {
        connect(field, &QLineEdit::editingFinished, this, [this, field, &option] {
            // What was mistyped stays, to be mended.
            if (field->isModified()) {
                field->setModified(false);
                field->setStyleSheet(document_.set({{option.name, field->text().trimmed().toStdString()}})
                                         ? QString()
                                         : mistypedStyle());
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
    const Recipe settled = document_.settledRecipe();
    const std::optional<Recipe> before = std::exchange(shown_, recipe);
    for (const auto& [option, control, field, heading] : rows_) {
        const bool visible = option->isUsed(settled) && (heading == nullptr || heading->isChecked());
        if (field->isHidden() == visible || !before) {
            form_->setRowVisible(field, visible);
        }
        const std::string value = option->get(recipe);
        if (control == nullptr || (before && option->get(*before) == value)) {
            continue;
        }
        QFont emphasis = font();
        emphasis.setBold(value != option->get(firstRecipe()));
        form_->labelForField(field)->setFont(emphasis);
        if (auto* box = qobject_cast<QComboBox*>(control)) {
            box->setCurrentIndex(box->findData(QString::fromStdString(value)));
        }
        if (QLineEdit* text = fieldOf(control)) {
            text->setText(QString::fromStdString(value));
            text->setStyleSheet({});
        }
    }
    showHeadings();
    showResolved();
}

void OptionsPanel::showHeadings() {
    std::map<QToolButton*, int> changes;
    for (const Row& row : rows_) {
        changes[row.heading] +=
            row.control != nullptr && row.option->get(document_.recipe()) != row.option->get(firstRecipe()) ? 1 : 0;
    }
    changes.erase(nullptr);
    for (const auto& [heading, count] : changes) {
        heading->setArrowType(heading->isChecked() ? Qt::DownArrow : Qt::RightArrow);
        heading->setText(heading->objectName() +
                         (count > 0 && !heading->isChecked() ? tr(" (%1 set)").arg(count) : QString()));
    }
}

void OptionsPanel::showResolved() {
    const Report none;
    const Report& report = document_.outcome() ? document_.outcome()->report : none;
    Recipe resolved = report.recipe;
    // Each slice has its own.
    if (!resolved.lambda && report.solver && !report.solver->lambdas.empty()) {
        resolved.lambda = shortNumber(std::ranges::max(report.solver->lambdas)).toDouble();
    }
    for (const Row& row : rows_) {
        if (QLineEdit* field = fieldOf(row.control)) {
            const std::string value = row.option->get(resolved);
            field->setPlaceholderText(
                value.empty() ? QStringList{tr("default"), tr("off")}.at(row.option->name == "gating" ? 1 : 0)
                              : asText(value));
        }
        auto* box = qobject_cast<QComboBox*>(row.control);
        const bool isKnown =
            document_.outcome() && row.option->get(document_.outcome()->recipe) == row.option->get(document_.recipe());
        const QString used = isKnown ? asText(valueInUse(*row.option, document_.recipe(), report)) : QString();
        if (box != nullptr) {
            showInUse(*box, used);
        }
    }
    const std::optional<double> lambda = document_.recipe().lambda ? document_.recipe().lambda : resolved.lambda;
    if (lambda_ != nullptr && lambda && !lambda_->isSliderDown()) {
        const QSignalBlocker blocker(lambda_);
        lambda_->setValue(qRound(stepsPerDecade * std::log10(std::max(*lambda, 1e-9))));
    }
}

} // namespace volute::ui
