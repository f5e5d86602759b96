#include "ui/dialogs/exportable.hpp"

#include "ui/model/sources.hpp"
#include "ui/widgets/theme.hpp"

namespace volute::ui {
namespace {

QString describeValues(const Image& image, const QString& ending, ImagePart part) {
    if (image.isMap()) {
        return asText(image.label());
    }
    const bool isComplex =
        part == ImagePart::ComplexValue || (part == ImagePart::Auto && (ending == ".npy" || ending == ".cfl"));
    if (isComplex) {
        return QObject::tr("complex values");
    }
    return part == ImagePart::Phase ? QObject::tr("the phase") : QObject::tr("the magnitude");
}

} // namespace

std::vector<Exportable> exportablesOf(const Scene& scene) {
    using Kind = Exportable::Kind;
    const Document& document = scene.document();
    const std::shared_ptr<const Outcome>& outcome = document.outcome();
    std::vector<Exportable> all;
    const auto addImage = [&](const std::shared_ptr<const Outcome>& made, const QString& title) {
        all.push_back({Kind::Image, title, made->report.recipe.method->name, nullptr, made, made->picture});
    };
    const auto addList = [&](Saved what, const QString& title) {
        all.push_back({Kind::List, title, asText(nameOf(what)), nullptr, outcome, nullptr, what});
    };
    for (const Source source : document.hasImage() ? sourcesOf(*outcome) : std::vector<Source>()) {
        const auto beside = outcome->beside.find(source);
        if (source == Source::Image) {
            addImage(outcome, QObject::tr("The image"));
        } else if (source != Source::CoilMosaic) {
            all.push_back({Kind::Array, labelOf(source), asText(nameOf(source)), nullptr, outcome,
                           beside != outcome->beside.end() ? beside->second : nullptr, savedAs(source)});
        }
        if (source == (scene.view().source == Source::CoilMosaic ? Source::CoilImages : scene.view().source)) {
            std::ranges::rotate(all, all.end() - 1);
        }
    }
    for (const Workspace::ResultPointer& result : scene.workspace().results()) {
        if (result->picture() && result->reference.empty() && (result->outcome != outcome || !document.hasImage())) {
            addImage(result->outcome, QObject::tr("Result: %1").arg(scene.workspace().titleOf(*result)));
        }
    }
    if (document.isCurrent() && document.inspection() && !outcome->report.error) {
        addList(Saved::Trajectory, QObject::tr("Trajectory, as it is used"));
    }
    if (document.hasImage()) {
        addList(Saved::Weights, QObject::tr("Density weights"));
        if (document.recipe().gating.isOn() && !document.recipe().hasFile("bins")) {
            addList(Saved::Gating, QObject::tr("Gating signals"));
            addList(Saved::Bins, QObject::tr("Each readout's bin"));
        }
    }
    return all;
}

std::vector<std::pair<QString, QString>> formatsFor(Exportable::Kind kind) {
    using Formats = std::vector<std::pair<QString, QString>>;
    const Formats arrays{{QObject::tr("NIfTI, compressed"), ".nii.gz"},
                         {QObject::tr("NIfTI"), ".nii"},
                         {QObject::tr("NumPy"), ".npy"},
                         {QObject::tr("BART"), ".cfl"}};
    Formats images = arrays;
    images.insert(images.begin() + 2,
                  {{QObject::tr("DICOM series, as a folder"), ".dcm"}, {QObject::tr("ISMRMRD images"), ".h5"}});
    images.emplace_back(QObject::tr("PNG of all slices"), ".png");
    return std::array<Formats, 6>{images,
                                  arrays,
                                  Formats{arrays[2]},
                                  Formats{{QObject::tr("CSV"), ".csv"}},
                                  Formats{{QObject::tr("PNG"), ".png"}},
                                  Formats{{QObject::tr("MP4"), ".mp4"}, {QObject::tr("GIF"), ".gif"}}}
        .at(static_cast<std::size_t>(kind));
}

QString describeExport(const Exportable& what, const QString& ending, ImagePart part) {
    if (what.kind == Exportable::Kind::List) {
        return what.saved == Saved::Trajectory
                   ? QObject::tr("Writes every sample's place in radians per pixel, after all corrections.")
                   : QObject::tr("Writes an array over the readouts, in the order of the file.");
    }
    const Image& image = (what.picture ? what.picture : what.outcome->picture)->image;
    const Axes axes = image.axes.expanded().arranged();
    const QString size = (QStringList{asText(describe(image.matrix))} + mapped<QStringList>(axes, [](const Axis& axis) {
                              const bool isGated = axis.kind == AxisKind::Heart || axis.kind == AxisKind::Breathing;
                              return asText(counted(axis.size, nameOf(axis.kind) + (isGated ? " bin" : "")));
                          })).join(", ");
    if (what.kind == Exportable::Kind::Array) {
        return QObject::tr("Writes: %1, not the image. The image is %2.").arg(what.title.toHtmlEscaped(), size);
    }
    const QString values = QObject::tr("%1 (%2)").arg(describeValues(image, ending, part).toHtmlEscaped(), size);
    const bool isPlaced = image.geometry.voxelMm && !image.geometry.poses.empty();
    if (ending == ".dcm") {
        const QString files = asText(counted(image.matrix[2] * image.volumes(), "file"));
        return isPlaced ? QObject::tr("Writes %1 as a folder of %2: MR Images, with their place in the patient.")
                              .arg(values, files)
                        : QObject::tr("Writes %1 as a folder of %2. They are <b>Secondary Capture</b> images, since "
                                      "the scan does not say where it lies. For MR Images, give its field of view and "
                                      "its orientation under Options, in Image and Geometry.")
                              .arg(values, files);
    }
    if (isPlaced && ending.startsWith(".nii") && !image.geometry.affine(image.matrix)) {
        return QObject::tr("Writes %1, <b>without</b> its place in the patient, since NIfTI needs parallel, evenly "
                           "spaced slices. DICOM keeps it.")
            .arg(values);
    }
    const bool holdsPlace = ending.startsWith(".nii") || ending == ".h5";
    return (isPlaced && holdsPlace ? QObject::tr("Writes %1, with its place in the patient.")
                                   : QObject::tr("Writes %1, without an orientation."))
        .arg(values);
}

} // namespace volute::ui
