#include "core/methods/network_advice.hpp"

#include "core/methods/held_out.hpp"
#include "core/network/model.hpp"

namespace volute {
namespace {

Remedy classicalRemedy() { return {"Use [[method wavelet]].", {setting("method", "wavelet")}}; }

void warnOfLosses(std::span<const NetworkOutcome> outcomes, Findings& findings) {
    // A network that is just as good would pass this in any of the tests in about one job of a hundred.
    const double bound = std::sqrt(2 * std::log(10.0 * heldOutTests * static_cast<double>(outcomes.size())));
    const auto losses = static_cast<std::size_t>(
        std::ranges::count_if(outcomes, [bound](const NetworkOutcome& one) { return one.loss > bound; }));
    if (losses == 0) {
        return;
    }
    const NetworkOutcome& worst = *std::ranges::max_element(outcomes, {}, &NetworkOutcome::loss);
    findings.warn("learned-loses",
                  text("The network predicts held-out samples worse than wavelet does{}{}, by {} standard errors{}. "
                       "{}% of its change is kept.",
                       worst.lostIn.empty() ? "" : " ", worst.lostIn, std::lround(worst.loss),
                       outcomes.size() > 1 ? text(", in {} of {} images", losses, outcomes.size()) : "",
                       std::lround(100 * worst.strength)),
                  classicalRemedy(), losses);
}

/// Of the typical image, since slices at the edge of a volume hold little but noise.
void warnOfStrangeScan(const network::Model& model, std::span<const NetworkOutcome> outcomes, Findings& findings) {
    const network::Transforms& trained = model.transforms;
    std::vector<std::string> strange;
    const auto compare = [&](const char* what, double NetworkOutcome::* figure, const network::Range& range) {
        const double own = meanOver(outcomes, figure).value_or(range.least);
        if (own < range.least || own > range.most) {
            strange.push_back(
                text("its {} is {}, where the training had {} to {}", what, rounded(own), range.least, range.most));
        }
    };
    compare("noise over its signal", &NetworkOutcome::noise, trained.noise);
    compare("share of k-space", &NetworkOutcome::coverage, trained.coverage);
    compare("k-max over the matrix's", &NetworkOutcome::reach, trained.reach);
    if (!strange.empty()) {
        findings.warn("learned-untrained", text("The model was not trained for such a scan: {}.", join(strange, "; ")),
                      classicalRemedy());
    }
}

} // namespace

std::optional<double> meanOver(std::span<const NetworkOutcome> outcomes,
                               const std::function<std::optional<double>(const NetworkOutcome&)>& figure) {
    double sum = 0;
    double energy = 0;
    for (const NetworkOutcome& outcome : outcomes) {
        if (const std::optional<double> own = figure(outcome)) {
            sum += outcome.energy * *own;
            energy += outcome.energy;
        }
    }
    return energy > 0 ? std::optional(sum / energy) : std::nullopt;
}

void adviseOnNetwork(std::size_t iterations, const network::Model& model, std::span<const NetworkOutcome> outcomes,
                     Findings& findings) {
    findings.note(
        "learned-prior",
        text("Where the samples leave it open, the image is what the network expects from its training.{}",
             meanOver(outcomes, &NetworkOutcome::gainDb) ? "" : " It has not been checked against held-out samples."),
        {"Check a doubtful detail with [[method wavelet]].", {setting("method", "wavelet")}});
    warnOfLosses(outcomes, findings);
    warnOfStrangeScan(model, outcomes, findings);
    const std::size_t usual = learnedMethod.defaultIterations(&model);
    if (const std::size_t most = model.transforms.mostIterations.value_or(model.isUnrolled() ? usual : iterations);
        iterations > most) {
        findings.warn("learned-too-long",
                      text("The model was trained for up to {}, and may invent detail in {}.",
                           counted(most, "iteration"), iterations),
                      {text("Use [[iterations {}]].", usual), {setting("iterations", toText(usual))}});
    }
}

} // namespace volute
