#include "ui/model/outcome.hpp"
#include "core/base/statistics.hpp"

namespace volute::ui {
namespace {

Shown failedImageOf(const Incident& incident, const PreparedScan& prepared) {
    const BadValues& bad = incident.values;
    const Extent matrix = bad.layout.matrix.value_or(Extent{});
    if (!incident.lastGood && (volumeOf(matrix) == 0 || bad.mask.empty())) {
        return nullptr;
    }
    const std::size_t lanes = std::max<std::size_t>(bad.layout.lanes, 1);
    const std::size_t values = volumeOf(matrix) == 0 ? 0 : bad.mask.size() / lanes;
    const bool lastGoodFits =
        incident.lastGood &&
        (values == 0 || (incident.lastGood->matrix == matrix && incident.lastGood->values.size() == values));
    Picture failed{lastGoodFits ? *incident.lastGood
                                : Image{.matrix = matrix,
                                        .axes = {{AxisKind::Frame, values / volumeOf(matrix)}},
                                        .values = Array<Complex>(values)}};
    failed.image.geometry.voxelMm = prepared.geometry.voxelMm;
    failed.white = failed.image.displayWhite();
    for (std::size_t index = 0; index < values * lanes; ++index) {
        if (bad.mask[index]) {
            failed.image.values[index / lanes] =
                bad.infinite[index] ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
        }
    }
    return std::make_shared<const Picture>(std::move(failed));
}

} // namespace

Shown Picture::of(Image image) {
    Picture picture{std::move(image)};
    const Array<Complex>& values = picture.image.values;
    // A reference, or raw samples, may hold NaN.
    const auto finite = [](Complex value) { return isFinite(value); };
    if (std::ranges::all_of(values, finite)) {
        picture.white = picture.image.displayWhite();
    } else {
        picture.white = Image{
            .values = mapped<Array<Complex>>(values, [&](Complex value) {
                return finite(value) ? value : 0;
            })}.displayWhite();
    }
    if (picture.image.isMap() && !picture.image.unit.empty()) {
        // A fit gives wild values at the object's edge, and 0 outside it.
        auto sizes = mapped<Array<float>>(values, [](Complex value) { return std::abs(value); });
        std::erase(sizes, 0.0F);
        picture.white = sizes.empty() ? picture.white : std::min<double>(picture.white, 1.2 * quantile(sizes, 0.95));
    }
    picture.hasPhase = std::ranges::any_of(values, [](Complex value) { return value.imag() != 0; });
    picture.isSigned = picture.image.isMap() &&
                       std::ranges::any_of(values, [&](Complex value) { return value.real() < -0.1 * picture.white; });
    return std::make_shared<const Picture>(std::move(picture));
}

Recipe usedPartOf(const Recipe& recipe) {
    Recipe used = recipe;
    const bool methodIsOpen = recipe.choosesMethod || (recipe.fit.kind != FitKind::None && !recipe.method->iterates());
    for (const Option& option : recipeOptions()) {
        if (!methodIsOpen && !option.isUsed(recipe)) {
            option.set(used, option.get({}));
        }
    }
    return used;
}

void reconstructInto(Outcome& outcome, Session& session, Observer& observer, const std::function<void()>& onStage) {
    const Recipe& recipe = outcome.recipe;
    std::set<Saved> saves;
    if (recipe.fit.kind != FitKind::None) {
        saves.insert(Saved::FitQuality);
    } else if (!recipe.choosesMethod && recipe.method->takes("model")) {
        saves.insert(Saved::Unconfirmed);
    }
    try {
        resetPeakBytes();
        outcome.picture = Picture::of(
            session.reconstruct(outcome.input, usedPartOf(recipe), outcome.report, observer, saves, onStage));
        if (std::optional<Image> support = session.takeSupport()) {
            outcome.beside[Source::Support] = Picture::of(std::move(*support));
        }
        for (auto& [what, image] : session.takeSaved()) {
            outcome.beside[what == Saved::FitQuality ? Source::FitQuality : Source::Unconfirmed] =
                Picture::of(std::move(image));
        }
    } catch (...) {
        outcome.report.error = currentError(outcome.input);
        if (const auto& incidents = outcome.report.incidents; !incidents.empty() && incidents.back().repeats == true) {
            outcome.failed = failedImageOf(incidents.back(), *session.prepared());
        }
    }
}

} // namespace volute::ui
