#include "ui/dialogs/export_dialog.hpp"

#include "core/io/images/export_image.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/recipe_file.hpp"
#include "core/recipe/wording.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QBuffer>
#include <QCheckBox>
#include <QDialogButtonBox>
#include <QDir>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpression>

namespace volute::ui {
namespace {

QString withoutEnding(QString path) {
    static const QRegularExpression ending(R"(\.(nii\.gz|nii|dcm|h5|npy|cfl|png)$)",
                                           QRegularExpression::CaseInsensitiveOption);
    return path.remove(ending);
}

/// With the bytes that `volute recon` gives for the same options.
void writeImage(const std::string& path, const Outcome& outcome, const Recipe& resolved, Overwrite overwrite) {
    requireExportable(path, resolved.part, overwrite, resolved.bids);
    Image image = outcome.picture->image;
    applyExportOptions(resolved, image);
    exportImage(path, image, overwrite);
}

void writePicture(const std::string& path, const QImage& picture, Overwrite overwrite) {
    QBuffer encoded;
    picture.save(&encoded, "PNG");
    writeTextFile(path, {encoded.data().constData(), static_cast<std::size_t>(encoded.data().size())}, overwrite);
}

} // namespace

ExportDialog::ExportDialog(Document& document, Views views, QWidget* parent)
    : QDialog(parent), document_(document), outcome_(document.outcome()), views_(std::move(views)),
      form_(new QFormLayout(this)), format_(comboBox("format", {}, {})),
      values_(comboBox("exportedValues", asText(recipeOption("values").help), {})),
      anonymise_(new QCheckBox(tr("Leave out the patient, the study and the site"))),
      bids_(new QCheckBox(tr("Write a sidecar with times and settings"))), path_(new QLineEdit),
      replace_(new QCheckBox(tr("Replace the one that exists"))), message_(richLabel("exportMessage")) {
    setWindowTitle(tr("Export"));
    setAttribute(Qt::WA_DeleteOnClose);
    setMinimumWidth(560);
    if (document.isCurrent() && outcome_->picture) {
        for (const auto& [name, suffix] : {std::pair(tr("NIfTI, compressed"), ".nii.gz"),
                                           {tr("NIfTI"), ".nii"},
                                           {tr("DICOM series, as a folder"), ".dcm"},
                                           {tr("ISMRMRD images"), ".h5"},
                                           {tr("NumPy"), ".npy"},
                                           {tr("BART"), ".cfl"},
                                           {tr("PNG of all slices"), ".png"}}) {
            format_->addItem(name, suffix);
        }
    }
    std::ranges::for_each(
        views_, [this](const auto& view) { format_->addItem(tr("Picture of the %1").arg(view.first), ".png"); });
    format_->setMaxVisibleItems(format_->count());
    std::ranges::for_each(allNames<ImagePart>(), [this](const std::string& name) { values_->addItem(asText(name)); });
    values_->setCurrentIndex(static_cast<int>(document.recipe().part));
    anonymise_->setObjectName("anonymise");
    anonymise_->setChecked(document.recipe().anonymise);
    anonymise_->setEnabled(!document.recipe().anonymise); // the image has already lost them
    replace_->setObjectName("replace");
    path_->setObjectName("exportPath");
    const QFileInfo input(QString::fromStdString(document.input()));
    path_->setText(
        QDir::current().filePath(input.baseName() + "-" + asText(document.recipe().method->name) + ending()));
    QToolButton* browse = toolButton("open", tr("Choose a folder"));
    QDialogButtonBox* buttons = dialogButtons("write", tr("Export"));
    write_ = buttons->findChild<QPushButton*>("write");
    form_->addRow(tr("Format"), format_);
    form_->addRow(tr("Values"), values_);
    form_->addRow(tr("Anonymise"), anonymise_);
    for (const char* name : {"series-number", "series-description", "study-uid", "study-description"}) {
        const Option& option = recipeOption(name);
        auto* field = new QLineEdit(asText(option.get(document.recipe())));
        field->setObjectName(name);
        field->setPlaceholderText(tr("automatic"));
        field->setToolTip(asText(option.help));
        form_->addRow(asText(option.label), field);
        seriesFields_.push_back(field);
    }
    bids_->setObjectName("bids");
    bids_->setChecked(document.recipe().bids);
    connect(bids_, &QCheckBox::toggled, this, &ExportDialog::showChoices);
    form_->addRow(tr("BIDS"), bids_);
    form_->addRow(tr("Name"), row({path_, browse}));
    form_->addRow("", replace_);
    form_->addRow(message_);
    form_->addRow(buttons);

    connect(format_, &QComboBox::currentIndexChanged, this,
            [this] { path_->setText(withoutEnding(path_->text()) + ending()); });
    connect(format_, &QComboBox::currentIndexChanged, this, &ExportDialog::showChoices);
    connect(path_, &QLineEdit::textChanged, this, &ExportDialog::showChoices);
    // A typed ending chooses its format.
    connect(path_, &QLineEdit::textEdited, this, [this](const QString& typed) {
        const QString suffix = typed.mid(withoutEnding(typed).size()).toLower();
        if (const int index = format_->findData(suffix); index >= 0 && suffix != ending()) {
            format_->setCurrentIndex(index);
        }
    });
    connect(browse, &QToolButton::clicked, this, [this] {
        if (const QString folder = QFileDialog::getExistingDirectory(this, tr("Export to"), QFileInfo(path()).path());
            !folder.isEmpty()) {
            path_->setText(QDir(folder).filePath(QFileInfo(path()).fileName()));
        }
    });
    connect(buttons, &QDialogButtonBox::accepted, this, &ExportDialog::write);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    showChoices();
}

QString ExportDialog::ending() const { return format_->currentData().toString(); }

QString ExportDialog::path() const { return withoutEnding(path_->text()) + ending(); }

QWidget* ExportDialog::view() const {
    const int index = format_->currentIndex() - format_->count() + static_cast<int>(views_.size());
    return index < 0 ? nullptr : views_[static_cast<std::size_t>(index)].second;
}

void ExportDialog::showChoices() {
    values_->setEnabled(view() == nullptr);
    form_->setRowVisible(anonymise_, view() == nullptr);
    std::ranges::for_each(seriesFields_, [this](QLineEdit* field) { form_->setRowVisible(field, ending() == ".dcm"); });
    form_->setRowVisible(bids_, ending().startsWith(".nii"));
    const auto exists = [](const std::string& file) { return QFileInfo::exists(QString::fromStdString(file)); };
    replace_->setChecked(false);
    replace_->setEnabled(std::ranges::any_of(exportedFiles(path().toStdString(), bids_->isChecked()), exists));
    const std::size_t warnings = outcome_ ? outcome_->report.findings.warningCount() : 0;
    message_->setText(
        warnings == 0 || view() != nullptr
            ? QString()
            : legendEntry(colours::warning, "⚠", tr("This image has %1.").arg(asText(counted(warnings, "warning")))));
}

void ExportDialog::write() {
    write_->setEnabled(false);
    message_->setText(tr("Writing…"));
    Settings chosen{{"values", values_->currentText().toStdString()},
                    {"anonymise", anonymise_->isChecked() ? "true" : "false"},
                    {"bids", bids_->isChecked() ? "true" : "false"}};
    for (const QLineEdit* field : seriesFields_) {
        chosen.emplace_back(field->objectName().toStdString(), field->text().toStdString());
    }
    const auto work = [chosen, file = path().toStdString(), outcome = outcome_,
                       picture = view() != nullptr ? view()->grab().toImage() : QImage(),

                       overwrite = replace_->isChecked() ? Overwrite::Yes : Overwrite::No]() -> std::optional<Error> {
        try {
            Recipe resolved = outcome ? outcome->report.recipe : Recipe();
            for (const auto& [name, value] : chosen) {
                recipeOption(name).set(resolved, value);
            }
            requireDistinct(exportedFiles(file, resolved.bids),
                            outcome ? outcome->report.inputs : std::vector<std::string>());
            picture.isNull() ? writeImage(file, *outcome, resolved, overwrite) : writePicture(file, picture, overwrite);
            return std::nullopt;
        } catch (...) {
            return currentError({});
        }
    };
    document_.worker().aside(this, work, [this](const std::optional<Error>& error) {
        write_->setEnabled(true);
        if (!error) {
            emit exported(path());
            accept();
            return;
        }

        message_->setText(
            tr("<b style='color:%1'>Nothing was exported.</b> %2. %3")
                .arg(colours::spike.lighter(130).name(), asHtml(error->what()), asHtml(error->remedy().text)));
    });
}

} // namespace volute::ui
