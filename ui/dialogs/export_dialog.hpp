#pragma once

#include "ui/dialogs/exportable.hpp"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QPushButton;

namespace volute::ui {

class ImagePanel;
class Movie;

/// Writes any result, intermediate, table or view, and says beforehand what that will be. It stays open until that has
/// worked.
class ExportDialog : public QDialog {
    Q_OBJECT

public:
    /// `first` is chosen at the start.
    ExportDialog(Scene& scene, ImagePanel& images, std::vector<Exportable> offered, std::size_t first, QWidget* parent);

signals:
    void exported(const QString& path);

private:
    using Write = std::function<void(const std::string& path, Overwrite overwrite)>;

    [[nodiscard]] const Exportable& what() const;
    [[nodiscard]] QString ending() const;
    [[nodiscard]] QString path() const;
    [[nodiscard]] QString summary() const;
    void addImageRows();
    void chooseWhat();
    void showChoices();
    /// What is written cannot be changed meanwhile.
    void setWriting(bool writing);
    void write();
    [[nodiscard]] Write imageWriter() const;
    void writeArray();
    /// Draws the frames one by one from `index` on, and then writes them.
    void film(const std::shared_ptr<Movie>& movie, std::size_t index);
    /// Off the GUI thread, and then closes the dialog or shows the error.
    void finishWith(const Write& work);
    void fail(const Error& error);

    Scene& scene_;
    ImagePanel& images_;
    std::vector<Exportable> offered_;
    QFormLayout* form_;
    QComboBox* what_;
    QComboBox* format_;
    QComboBox* values_;
    QCheckBox* anonymise_;
    QCheckBox* bids_;
    /// Each is named after its option.
    std::vector<QLineEdit*> seriesFields_;
    /// Where the film stood before a movie was made.
    std::size_t indexBefore_ = 0;
    double framesPerSecond_;
    QLineEdit* rate_;
    QLineEdit* path_;
    bool pathIsTyped_ = false;
    QCheckBox* replace_;
    QLabel* message_;
    QPushButton* write_ = nullptr;
};

} // namespace volute::ui
