#include "ui/image/comparer.hpp"

#include "ui/widgets/theme.hpp"

namespace volute::ui {
namespace {

QString describe(const std::optional<Agreement>& agreement, const QString& against, const Pane& pane) {
    if (!agreement) {
        return {};
    }
    const Similarity& found = agreement->similarity;
    const QString figures = found.nrmse == 0 ? QObject::tr("identical")
                                             : QObject::tr("PSNR %1 dB, SSIM %2, NRMSE %3")
                                                   .arg(found.psnr, 0, 'f', 1)
                                                   .arg(found.ssim, 0, 'f', 3)
                                                   .arg(found.nrmse, 0, 'g', 2);
    const bool hidesPhase = found.nrmse != 0 && pane.part != ShownPart::Magnitude && !pane.picture->image.isMap();
    return (hidesPhase ? QObject::tr("Magnitudes only. ") : QString()) + against + ": " + figures +
           (agreement->scale == 1 ? QString() : QObject::tr(", after scaling")) +
           (agreement->sharedPart > 0.99
                ? QString()
                : QObject::tr(", in the %1% that both cover").arg(qRound(100 * agreement->sharedPart)));
}

bool isReference(const Pane& pane) { return pane.result && !pane.result->reference.empty(); }

/// A file does not say what it holds, and is taken at the user's word.
bool areComparable(const Pane& one, const Pane& other) {
    return one.picture && other.picture && !one.placed.isElsewhere && !other.placed.isElsewhere &&
           (one.picture->image.unit == other.picture->image.unit || isReference(one) || isReference(other));
}

/// The signal of two files has no common unit.
bool scalesDiffer(const Pane& one, const Pane& other) {
    const bool haveOneInput =
        one.result && other.result ? one.result->outcome->input == other.result->outcome->input : !isReference(other);
    return !haveOneInput && one.picture->image.unit.empty() && other.picture->image.unit.empty();
}

void subtractFrom(const Pane& lead, Pane& pane, double scale) {
    const Plane& own = lead.layer.plane;
    Plane& plane = pane.layer.plane = resampledOnto(own, pane.placed, pane.cut, pane.part);
    for (std::size_t pixel = 0; pixel < plane.values.size(); ++pixel) {
        const double other = plane.values[pixel];
        const double difference = pane.part == ShownPart::Phase ? std::remainder(own.values[pixel] - other, 2 * pi)
                                                                : own.values[pixel] - scale * other;
        plane.values[pixel] = plane.covers(pixel) ? static_cast<float>(difference) : 0;
    }
    pane.isDifference = true;
    pane.layer.title = QObject::tr("The present one minus %1").arg(pane.layer.title.section('\n', 0, 0));
}

} // namespace

std::optional<Agreement> Comparer::agreementOf(const Pane& one, const Pane& other) {
    if (!areComparable(one, other)) {
        return std::nullopt;
    }
    const AgreementKey key{one.picture, other.picture, one.placed.volume, other.placed.volume};
    if (const auto known = agreements_.find(key); known != agreements_.end()) {
        return known->second;
    }
    if (document_.hasImage() && !std::exchange(awaitsAgreement_, true)) {
        document_.worker().aside(
            this,
            [key, own = one.placed, yardstick = other.placed, fitsScale = scalesDiffer(one, other)] {
                return volute::agreementOf(own, yardstick, fitsScale);
            },
            [this, key](const std::optional<Agreement>& agreement) {
                awaitsAgreement_ = false;
                agreements_[key] = agreement;
                emit learned();
            });
    }
    return std::nullopt;
}

void Comparer::score(std::vector<Pane>& panes) {
    const Pane& lead = panes.front();
    const auto reference =
        std::ranges::find_if(panes, [&](const Pane& pane) { return isReference(pane) && areComparable(lead, pane); });
    for (Pane& pane : panes) {
        const bool hasReference = reference != panes.end() && &pane != &*reference;
        if (pane.placed.isElsewhere) {
            pane.footer = tr("It lies elsewhere in the patient, and is shown by its centre.");
        } else if (pane.picture && !areComparable(lead, pane) && &pane != &lead) {
            pane.footer = tr("Another quantity, so there is no score and no difference.");
        } else if (hasReference) {
            pane.footer = describe(agreementOf(pane, *reference), tr("To the reference"), pane);
        } else if (reference != panes.end()) {
            const double scale = agreementOf(lead, pane).value_or(Agreement()).scale;
            pane.footer =
                scale == 1 ? tr("The reference") : tr("The reference, times %1 for the scores").arg(shortNumber(scale));
        } else if (&pane != &lead) {
            pane.footer = describe(agreementOf(lead, pane), tr("To the present one"), pane);
        }
        if (pane.picture && lead.placed.pose().has_value() != pane.placed.pose().has_value()) {
            pane.footer += tr("\nOne of the two has no orientation, so x is laid on x.");
        }
    }
}

void Comparer::subtract(std::vector<Pane>& panes, ViewState& view) {
    const Pane& lead = panes.front();
    double largest = 0;
    for (Pane& pane : std::span(panes).subspan(1)) {
        if (!areComparable(lead, pane) || pane.layer.plane.values.empty() || lead.layer.plane.values.empty()) {
            continue;
        }
        if (const std::optional<Agreement> agreement =
                scalesDiffer(lead, pane) ? agreementOf(lead, pane) : Agreement()) {
            subtractFrom(lead, pane, agreement->scale);
            std::ranges::for_each(pane.layer.plane.values, [&](float value) {
                largest = std::isfinite(value) ? std::max<double>(largest, std::abs(value)) : largest;
            });
        }
    }
    largest = largest > 0 ? largest : 1;
    for (Pane& pane : panes) {
        if (pane.isDifference) {
            pane.layer.contrast =
                &view.contrastFor("difference/" + asText(nameOf(pane.part)), {-largest, largest, ColourMap::Signed});
        }
    }
}

void Comparer::forgetAllBut(const std::vector<Pane>& panes) {
    std::erase_if(agreements_, [&](const auto& entry) {
        return std::ranges::count(panes, std::get<0>(entry.first), &Pane::picture) == 0 ||
               std::ranges::count(panes, std::get<1>(entry.first), &Pane::picture) == 0;
    });
}

} // namespace volute::ui
