#include "ui/dialogs/export_dialog.hpp"

#include "core/io/images/export_image.hpp"

#include "core/recipe/recipe_file.hpp"
#include "ui/dialogs/writers.hpp"
#include "ui/image/axis_sliders.hpp"
#include "ui/image/image_panel.hpp"
#include "ui/job/wording.hpp"
#include "ui/model/sources.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QCheckBox>
#include <QDialogButtonBox>
#include <QDir>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpression>
#include <QSettings>

namespace volute::ui {
namespace {

using Kind = Exportable::Kind;

QString withoutEnding(QString path) {
    static const QRegularExpression ending(R"(\.(nii\.gz|nii|dcm|h5|npy|cfl|png|csv|mp4|gif)$)",
                                           QRegularExpression::CaseInsensitiveOption);
    return path.remove(ending);
}

} // namespace

ExportDialog::ExportDialog(Scene& scene, ImagePanel& images, std::vector<Exportable> offered, std::size_t first,
                           QWidget* parent)
    : QDialog(parent), scene_(scene), images_(images), offered_(std::move(offered)), form_(new QFormLayout(this)),
      what_(comboBox("exportWhat", {}, mapped<QStringList>(offered_, std::mem_fn(&Exportable::title)))),
      format_(comboBox("format", {}, {})), values_(comboBox("exportedValues", helpOf(recipeOption("values")), {})),
      anonymise_(new QCheckBox(tr("Leave out the patient, the study and the site"))),
      bids_(new QCheckBox(tr("Write a sidecar with times and settings"))),
      framesPerSecond_(images.sliders()->framesPerSecond()),
      rate_(numberField("framesPerSecond", tr("At first the speed at which the window plays it"),
                        [this](double rate) {
                            showNumber(rate_, framesPerSecond_ = std::clamp(rate, 0.01, 1000.0));
                            showChoices();
                        })),
      path_(new QLineEdit), replace_(new QCheckBox(tr("Replace the one that exists"))),
      message_(richLabel("exportMessage")) {
    setWindowTitle(tr("Export"));
    setAttribute(Qt::WA_DeleteOnClose);
    images.sliders()->stop();
    showNumber(rate_, framesPerSecond_);
    replace_->setObjectName("replace");
    path_->setObjectName("exportPath");
    what_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    what_->setMaxVisibleItems(40);
    QToolButton* browse = toolButton("open", tr("Choose a folder"));
    QDialogButtonBox* buttons = dialogButtons("write", tr("Export"));
    write_ = buttons->findChild<QPushButton*>("write");
    message_->setFixedWidth(580);
    message_->setAlignment(Qt::AlignTop);
    form_->setSizeConstraint(QLayout::SetFixedSize);
    form_->addRow(tr("What"), what_);
    form_->addRow(tr("Format"), format_);
    addImageRows();
    form_->addRow(tr("Frames a second"), rate_);
    form_->addRow(tr("Name"), row({path_, browse}));
    form_->addRow("", replace_);
    form_->addRow(message_);
    form_->addRow(buttons);
    what_->setCurrentIndex(static_cast<int>(first));

    connect(what_, &QComboBox::currentIndexChanged, this, &ExportDialog::chooseWhat);
    connect(format_, &QComboBox::currentIndexChanged, this, [this] { path_->setText(path()); });
    for (const QComboBox* box : {format_, values_}) {
        connect(box, &QComboBox::currentIndexChanged, this, &ExportDialog::showChoices);
    }
    connect(bids_, &QCheckBox::toggled, this, &ExportDialog::showChoices);
    connect(path_, &QLineEdit::textChanged, this, &ExportDialog::showChoices);
    // A typed ending chooses its format, and what that can hold.
    connect(path_, &QLineEdit::textEdited, this, [this](const QString& typed) {
        pathIsTyped_ = true;
        const QString suffix = typed.mid(withoutEnding(typed).size()).toLower();
        const auto canBe = [&](const Exportable& one) {
            return std::ranges::count(formatsFor(one.kind), suffix, &std::pair<QString, QString>::second) > 0;
        };
        if (const auto other = std::ranges::find_if(offered_, canBe); !canBe(what()) && other != offered_.end()) {
            what_->setCurrentIndex(static_cast<int>(other - offered_.begin()));
            path_->setText(typed);
        }
        showChoice(format_, canBe(what()) ? format_->findData(suffix) : format_->currentIndex());
        showChoices();
    });
    connect(browse, &QToolButton::clicked, this, [this] {
        if (const QString folder = QFileDialog::getExistingDirectory(this, tr("Export to"), QFileInfo(path()).path());
            !folder.isEmpty()) {
            path_->setText(QDir(folder).filePath(QFileInfo(path()).fileName()));
        }
    });
    connect(buttons, &QDialogButtonBox::accepted, this, &ExportDialog::write);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(&scene.document(), &Document::problem, this, &ExportDialog::fail);
    const QDir last(windowSettings().value("exportFolder", QDir::currentPath()).toString());
    path_->setText((last.exists() ? last : QDir::current()).filePath("image"));
    chooseWhat();
}

void ExportDialog::addImageRows() {
    const Recipe& recipe = scene_.document().recipe();
    std::ranges::for_each(allNames<ImagePart>(), [this](const std::string& name) { values_->addItem(asText(name)); });
    values_->setCurrentIndex(static_cast<int>(scene_.view().part == ShownPart::Phase ? ImagePart::Phase : recipe.part));
    anonymise_->setObjectName("anonymise");
    anonymise_->setChecked(recipe.anonymise);
    anonymise_->setEnabled(!recipe.anonymise); // the image has already lost them
    bids_->setObjectName("bids");
    bids_->setChecked(recipe.bids);
    form_->addRow(tr("Values"), values_);
    form_->addRow(tr("Anonymise"), anonymise_);
    for (const char* name : {"series-number", "series-description", "study-uid", "study-description"}) {
        const Option& option = recipeOption(name);
        auto* field = new QLineEdit(asText(option.get(recipe)));
        field->setObjectName(name);
        field->setPlaceholderText(tr("automatic"));
        field->setToolTip(helpOf(option));
        form_->addRow(asText(option.label), field);
        seriesFields_.push_back(field);
    }
    form_->addRow(tr("BIDS"), bids_);
}

const Exportable& ExportDialog::what() const { return offered_.at(static_cast<std::size_t>(what_->currentIndex())); }

QString ExportDialog::ending() const { return format_->currentData().toString(); }

QString ExportDialog::path() const {
    const QString typed = withoutEnding(path_->text().trimmed());
    return (typed.startsWith("~/") ? QDir::homePath() + typed.mid(1) : typed) + ending();
}

void ExportDialog::chooseWhat() {
    const QSignalBlocker blocker(format_);
    const QString before = format_->count() > 0 ? ending() : windowSettings().value("exportEnding").toString();
    format_->clear();
    std::ranges::for_each(formatsFor(what().kind),
                          [this](const auto& format) { format_->addItem(format.first, format.second); });
    format_->setCurrentIndex(std::max(0, format_->findData(before)));
    const QFileInfo input(QString::fromStdString(what().outcome ? what().outcome->input : scene_.document().input()));
    path_->setText(pathIsTyped_ ? path()
                                : QFileInfo(path()).dir().filePath(input.baseName() + "-" + what().stem + ending()));
    showChoices();
}

QString ExportDialog::summary() const {
    if (what().kind == Kind::Table) {
        const std::vector<QStringList> rows = what().rows();
        return tr("Writes %1 with these columns: %2.")
            .arg(asText(counted(rows.size() - 1, "row")), rows.front().join(", ").toHtmlEscaped());
    }
    if (what().view == nullptr) {
        const std::size_t warnings = what().outcome->report.findings.warningCount();
        return describeExport(what(), ending(), static_cast<ImagePart>(values_->currentIndex())) +
               (warnings > 0 ? "<br>" + legendEntry(colours::warning, "⚠",
                                                    tr("This result has %1.").arg(asText(counted(warnings, "warning"))))
                             : QString());
    }
    const QString drawn =
        tr("as it is drawn now, %1 by %2 pixels").arg(what().view->width()).arg(what().view->height());
    if (what().kind == Kind::Picture) {
        return tr("Writes a picture of it %1.").arg(drawn);
    }
    const Axis axis = scene_.axes().named(scene_.timeAxis().value_or(AxisKind::Frame));
    const bool isTrue = std::abs(secondsAlong(axis).value_or(0) * framesPerSecond_ - 1) < 0.005;
    return tr("Writes the image view %1, at all %2 places of the slider “%3”. The movie lasts %4 s%5.")
               .arg(drawn)
               .arg(axis.size)
               .arg(titleOf(axis.kind))
               .arg(static_cast<double>(axis.size) / framesPerSecond_, 0, 'f', 2)
               .arg(isTrue ? tr(", which is true speed") : QString()) +
           (framesPerSecond_ > Movie::mostFramesPerSecond
                ? tr(" Players show at most %1 frames a second, so some are left out.").arg(Movie::mostFramesPerSecond)
                : QString());
}

void ExportDialog::showChoices() {
    if (format_->count() == 0) {
        return;
    }
    const bool isImage = what().kind == Kind::Image;
    form_->setRowVisible(values_, isImage && !what().picture->image.isMap());
    form_->setRowVisible(anonymise_, isImage);
    std::ranges::for_each(seriesFields_, [this](QLineEdit* field) { form_->setRowVisible(field, ending() == ".dcm"); });
    form_->setRowVisible(bids_, isImage && ending().startsWith(".nii"));
    form_->setRowVisible(rate_, what().kind == Kind::Movie);
    const auto exists = [](const std::string& file) { return QFileInfo::exists(QString::fromStdString(file)); };
    replace_->setChecked(false);
    replace_->setEnabled(
        std::ranges::any_of(exportedFiles(path().toStdString(), isImage && bids_->isChecked()), exists));
    message_->setText(summary());
    message_->setFixedHeight(std::max(message_->heightForWidth(message_->width()), 2 * fontMetrics().height()));
}

/// With the bytes that `volute recon` gives for the same options.
ExportDialog::Write ExportDialog::imageWriter() const {
    Settings chosen{{"values", values_->currentText().toStdString()},
                    {"anonymise", anonymise_->isChecked() ? "true" : "false"},
                    {"bids", bids_->isChecked() ? "true" : "false"}};
    for (const QLineEdit* field : seriesFields_) {
        chosen.emplace_back(field->objectName().toStdString(), field->text().toStdString());
    }
    return [chosen, outcome = what().outcome](const std::string& file, Overwrite overwrite) {
        Recipe resolved = outcome->report.recipe;
        std::ranges::for_each(chosen,
                              [&](const auto& option) { recipeOption(option.first).set(resolved, option.second); });
        requireDistinct(exportedFiles(file, resolved.bids), outcome->report.inputs);
        requireExportable(file, resolved.part, overwrite, resolved.bids);
        Image image = outcome->picture->image;
        applyExportOptions(resolved, image);
        exportImage(file, image, overwrite);
    };
}

void ExportDialog::writeArray() {
    // The mask is an image like any that is saved.
    const Saved saved = what().saved.value_or(Saved::Snr);
    const auto writeMade = [this, saved](const Shown& array) {
        finishWith([array, saved](const std::string& file, Overwrite overwrite) {
            requireSavable(saved, file, overwrite);
            Outputs outputs(overwrite);
            stageSaved(saved, file, array->image, outputs);
            outputs.commit();
        });
    };
    if (what().picture) {
        writeMade(what().picture);
        return;
    }
    scene_.document().worker().ask(
        this,
        [saved, outcome = what().outcome, inspection = scene_.document().inspection()](Session& session,
                                                                                       Observer& observer) {
            return std::make_shared<const Picture>(Picture{saved == Saved::Trajectory
                                                               ? usedTrajectory(*inspection->prepared)
                                                               : makeSaved(saved, *outcome, session, observer)});
        },
        writeMade);
}

void ExportDialog::film(const std::shared_ptr<Movie>& movie, std::size_t index) {
    const AxisKind kind = scene_.timeAxis().value_or(AxisKind::Frame);
    if (index == scene_.axes().sizeOf(kind)) {
        scene_.moveAlong(kind, indexBefore_);
        finishWith([movie, rate = framesPerSecond_](const std::string& file, Overwrite overwrite) {
            movie->write(file, rate, overwrite);
        });
        return;
    }

    scene_.moveAlong(kind, index);
    // What a frame needs may first have to be made.
    const auto take = [this, movie, index] {
        if (scene_.isWaiting()) {
            film(movie, index);
            return;
        }
        try {
            movie->add(images_.frame());
        } catch (const Error& error) {
            fail(error);
            return;
        }
        film(movie, index + 1);
    };
    QTimer::singleShot(scene_.isWaiting() ? 10 : 0, this, take);
}

void ExportDialog::setWriting(bool writing) {
    for (QWidget* control : std::initializer_list<QWidget*>{what_, format_, rate_, path_, write_}) {
        control->setEnabled(!writing);
    }
}

void ExportDialog::write() {
    if (const QString typed = path_->text().trimmed();
        withoutEnding(typed) != typed && !typed.endsWith(ending(), Qt::CaseInsensitive)) {
        fail(refusal("the name ends in a format that none of these can be written in",
                     "Leave its ending out, or choose from the formats above."));
        return;
    }
    setWriting(true);
    message_->setText(tr("Writing…"));
    switch (what().kind) {
    case Kind::Image:
        finishWith(imageWriter());
        break;
    case Kind::Array:
    case Kind::List:
        writeArray();
        break;
    case Kind::Table:
        finishWith([rows = what().rows()](const std::string& file, Overwrite overwrite) {
            writeTable(file, rows, overwrite);
        });
        break;
    case Kind::Picture:
        finishWith([picture = what().view->grab().toImage()](const std::string& file, Overwrite overwrite) {
            writePicture(file, picture, overwrite);
        });
        break;
    case Kind::Movie:
        indexBefore_ = scene_.indexOn(scene_.timeAxis().value_or(AxisKind::Frame));
        film(std::make_shared<Movie>(), 0);
        break;
    }
}

void ExportDialog::finishWith(const Write& work) {
    const auto guarded = [work, file = path().toStdString(), inputs = scene_.workspace().inputs(),
                          overwrite =
                              replace_->isChecked() ? Overwrite::Yes : Overwrite::No]() -> std::optional<Error> {
        try {
            requireDistinct(exportedFiles(file, false), inputs);
            work(file, overwrite);
            return std::nullopt;
        } catch (...) {
            return currentError({});
        }
    };
    scene_.document().worker().aside(this, guarded, [this, written = path()](const std::optional<Error>& error) {
        if (error) {
            fail(*error);
            return;
        }
        if (what().kind == Kind::Image) {
            windowSettings().setValue("exportEnding", ending());
        }
        windowSettings().setValue("exportFolder", QFileInfo(written).absolutePath());
        emit exported(written);
        accept();
    });
}

void ExportDialog::fail(const Error& error) {
    setWriting(false);
    message_->setText(tr("<b style='color:%1'>Nothing was exported.</b> %2")
                          .arg(colours::spike.lighter(130).name(), asSentence(error).toHtmlEscaped()));
    message_->setFixedHeight(message_->heightForWidth(message_->width()));
}

} // namespace volute::ui
