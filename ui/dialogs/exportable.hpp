#pragma once

#include "ui/image/scene.hpp"

namespace volute::ui {

/// Something that the export dialog can write.
struct Exportable {
    /// An `Array` is what `--save` writes beside an image, and a `List` such an array over the readouts.
    enum class Kind : std::uint8_t { Image, Array, List, Table, Picture, Movie };

    Kind kind;
    QString title;
    /// For the file's name.
    QString stem;
    /// The widget whose context menu offers it, and of which a picture or a movie is made.
    QWidget* view = nullptr;
    /// Of an image, or of the job that an array comes from.
    std::shared_ptr<const Outcome> outcome;
    /// Null for an array that is still to be made.
    Shown picture;
    std::optional<Saved> saved;
    /// With its headings first.
    std::function<std::vector<QStringList>()> rows;
};

/// The results and all that the job can give beside its image. What is on show comes first.
std::vector<Exportable> exportablesOf(const Scene& scene);

/// The names and endings of the formats that can hold it.
std::vector<std::pair<QString, QString>> formatsFor(Exportable::Kind kind);

/// What an image or an array will be in a file with this ending.
QString describeExport(const Exportable& what, const QString& ending, ImagePart part);

} // namespace volute::ui
