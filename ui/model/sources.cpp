#include "ui/model/sources.hpp"

#include "core/compute/cpu/cpu_backend.hpp"
#include "core/pipeline/stages/gridded_images.hpp"

#include <QObject>

namespace volute::ui {

QString labelOf(Source source) {
    return QStringList{QObject::tr("Image"),        QObject::tr("All coils"),
                       QObject::tr("Coil images"),  QObject::tr("Coil maps"),
                       QObject::tr("Point spread"), QObject::tr("SNR map"),
                       QObject::tr("g-factor"),     QObject::tr("Field map"),
                       QObject::tr("Fit quality"),  QObject::tr("Network's additions"),
                       QObject::tr("Network mask")}
        .at(static_cast<qsizetype>(source));
}

std::vector<Source> sourcesOf(const Outcome& outcome) {
    using enum Source;
    const Recipe& recipe = outcome.report.recipe;
    if (!outcome.picture) {
        return {Image};
    }
    std::vector<Source> sources{Image, CoilMosaic, CoilImages, PointSpread};
    const auto addIf = [&](bool offered, Source source) { sources.insert(sources.end(), offered ? 1 : 0, source); };
    addIf(recipe.method->iterates(), CoilMaps);
    addIf(!outcome.picture->image.isMap(), Snr);
    addIf(recipe.method->iterates() && !outcome.picture->image.isMap(), GFactor);
    addIf(outcome.report.findings.find("off-resonance-corrected") != nullptr, FieldMap);
    std::ranges::for_each(outcome.beside, [&](const auto& entry) { sources.push_back(entry.first); });
    std::ranges::sort(sources);
    return sources;
}

bool isPerImage(Source source) {
    return source == Source::CoilMosaic || source == Source::CoilImages || source == Source::PointSpread;
}

std::optional<Saved> savedAs(Source source) {
    constexpr std::array<std::optional<Saved>, 11> saved{
        std::nullopt,   Saved::CoilImages, Saved::CoilImages, Saved::Maps,        Saved::Psf,  Saved::Snr,
        Saved::GFactor, Saved::FieldMap,   Saved::FitQuality, Saved::Unconfirmed, std::nullopt};
    return saved.at(static_cast<std::size_t>(source));
}

Image makeSaved(Saved what, const Outcome& outcome, Session& session, Observer& observer) {
    Recipe recipe = usedPartOf(outcome.recipe);
    const bool needsImage =
        what == Saved::Snr || what == Saved::GFactor || what == Saved::FitQuality || what == Saved::Unconfirmed;
    if (!needsImage && outcome.report.recipe.method->iterates()) {
        recipe.iterations = 1;
    }
    // Its iterates are not the document's.
    PartObserver aside(observer, 0, 1);
    Report unseen;
    session.reconstruct(outcome.input, recipe, unseen, aside, {what});
    return std::move(session.takeSaved().at(what));
}

Image makeSource(Source source, std::size_t image, const Outcome& outcome, Session& session, Observer& observer) {
    if (const std::optional<Saved> what = savedAs(source); what && !isPerImage(source)) {
        return makeSaved(*what, outcome, session, observer);
    }
    Recipe recipe = usedPartOf(outcome.recipe);
    // A coil that is left out is shown too, so that it can be judged again.
    if (source != Source::PointSpread && !recipe.excludedCoils.empty()) {
        recipe.excludedCoils.clear();
        recipe.check = Checking::Off;
        recipe.nonFinite = NonFinitePolicy::Drop;
    }
    const CalibratedScan& scan = session.calibrate(outcome.input, recipe, observer);
    return griddedCoils(scan, recipe, *makeCpuBackend(recipe.threads), image, source == Source::PointSpread, observer);
}

} // namespace volute::ui
