#pragma once

#include "ui/model/document.hpp"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QPushButton;

namespace volute::ui {

/// Writes the image in any format, or a picture of a view. It stays open until that has worked.
class ExportDialog : public QDialog {
    Q_OBJECT

public:
    using Views = std::vector<std::pair<QString, QWidget*>>;

    ExportDialog(Document& document, Views views, QWidget* parent);

signals:
    void exported(const QString& path);

private:
    [[nodiscard]] QString ending() const;
    /// Null if the image itself is chosen.
    [[nodiscard]] QWidget* view() const;
    [[nodiscard]] QString path() const;
    void showChoices();
    void write();

    Document& document_;
    std::shared_ptr<const Outcome> outcome_;
    Views views_;
    QFormLayout* form_;
    QComboBox* format_;
    QComboBox* values_;
    QCheckBox* anonymise_;
    QCheckBox* bids_;
    /// Each is named after its option.
    std::vector<QLineEdit*> seriesFields_;
    QLineEdit* path_;
    QCheckBox* replace_;
    QLabel* message_;
    QPushButton* write_ = nullptr;
};

} // namespace volute::ui
