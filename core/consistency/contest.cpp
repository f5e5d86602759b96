#include "core/consistency/contest.hpp"

#include "core/compute/linear_algebra.hpp"
#include <utility>

namespace volute::consistency {
namespace {

/// A rival must leave less than this part of the squared misfit.
constexpr double winningRatio = 0.5;
/// Ratios that differ by less are a tie.
constexpr double tie = 0.06;

struct Entrant {
    Entry (*enter)(const Contest&);
    /// The least wins a tie.
    int complexity;
    /// It corrects the reading of a scan whose signal does not change.
    bool rereads = false;
    /// It can matter even where the misfit is small.
    bool hasOwnEffect = false;
};

/// In the order of trying: first those that cost little, and that often settle the matter on sound scans.
constexpr std::array<Entrant, 15> entrants{{{negatedReadouts, 0, true},
                                            {smoothGain, 5, false, true},
                                            {phaseOfReadouts, 7, false, true},
                                            {repeatedImages, 2},
                                            {gradientDelays, 4, true, true},
                                            {reversedReadouts, 1, true},

                                            {otherAngle, 3, true, true},
                                            {storedInPasses, 3, true, true},

                                            {movedBody, 6, false, true},
                                            {mergedImages, 8},
                                            {spoiltReadouts, 9},
                                            {widerBody, 10},
                                            {changeInTime, 11},
                                            {delaysFromCentre, 12},
                                            {changeAlongReadouts, 13}}};

Centre contestCentre(const CheckedScan& scan, const Sheet& sheet, const std::vector<double>& noise) {
    const bool flat = scan.dimensions() == 2;
    Centre centre = centreOf(scan, drawnRuns(sheet, flat ? 256 : 640), noise, flat ? 448 : 640);
    keepStrongestCoils(centre, 6);
    return centre;
}

Centre reread(Centre centre, Array<CentreSample> samples, Array<Complex> values) {
    centre.samples = std::move(samples);
    centre.values = std::move(values);
    return centre;
}

Focus keenerFocus(const Centre& centre, const Fits& fits) {
    return std::ranges::max({Focus::Crossings, Focus::Everywhere}, {},
                            [&](Focus focus) { return misfitOf(centre, fits, focus).squared(); });
}

/// The least-squares step, from the residuals and their slopes. Returns the part of the squares that it removes too.
std::pair<Matrix, double> gaussNewtonStep(const Array<Complex>& residuals, const std::vector<Array<Complex>>& slopes,
                                          const std::vector<double>& weights, std::span<const double> numbers) {
    const auto inner = [&](const Array<Complex>& a, const Array<Complex>& b) {
        const std::size_t coils = a.size() / weights.size();
        double sum = 0;
        for (std::size_t i = 0; i < a.size(); ++i) {
            sum += weights[i / coils] * (double{a[i].real()} * b[i].real() + double{a[i].imag()} * b[i].imag());
        }
        return sum;
    };
    Matrix hessian{slopes.size(), slopes.size()};
    Matrix descent{slopes.size(), 1};
    for (std::size_t row = 0; row < slopes.size(); ++row) {
        descent(row, 0) = -inner(slopes[row], residuals);
        for (std::size_t column = 0; column < slopes.size(); ++column) {
            hessian(row, column) = inner(slopes[row], slopes[column]);
        }
    }
    // Some changes cost no consistency, such as spreading centre-out readouts apart. A weak pull keeps them at 0.
    const double squares = inner(residuals, residuals);
    for (std::size_t row = 0; row < slopes.size(); ++row) {
        hessian(row, row) += 0.03 * squares;
        descent(row, 0) -= 0.03 * squares * numbers[row];
    }
    Matrix step = product(pseudoInverse(hessian, 1e-6), descent);
    const double gain = product(adjointOf(step), descent)(0, 0).real() / (squares + 1e-300);
    return {std::move(step), gain};
}

/// On spokes, a reversal moves each sample as a delay of about one would, so the samples cannot tell the two apart.
void offerDelaysToo(std::vector<std::pair<const Entrant*, Rival>>& entered) {
    const auto rivalOf = [&](auto enter) {
        return std::ranges::find_if(entered, [&](const auto& entry) { return entry.first->enter == enter; });
    };
    const auto delays = rivalOf(gradientDelays);
    const auto reversal = rivalOf(reversedReadouts);
    if (delays != entered.end() && reversal != entered.end() && delays->second.ratio < reversal->second.ratio + tie) {
        Remedy& remedy = reversal->second.remedy;
        remedy.text += text(" Gradient delays explain it as well, and give an image that is turned by 180°. If the "
                            "readouts were stored as they were taken, use [[delays auto]] instead.");
        remedy.fixes.push_back(setting("delays", "auto"));
    }
}

/// `best` is the least ratio of all, and `bestReading` that of the rivals that only reread the scan.
Entry simplestWinner(const Contest& contest, std::vector<std::pair<const Entrant*, Rival>> entered, double best,
                     double bestReading) {
    std::ranges::stable_sort(entered, {}, [](const auto& entry) { return entry.first->complexity; });
    // A rival with many free numbers also takes up what a wrong reading does, and so must do much better.
    const bool changeLeads = std::ranges::any_of(
        entered, [&](const auto& entry) { return entry.second.isExpected && entry.second.ratio == best; });
    const double readingMark = std::min(bestReading, 2.5 * best + (changeLeads ? 0.1 : 0));
    const double slack = std::min(tie, visibleMisfit * visibleMisfit / contest.misfit.squared());
    for (auto& [entrant, rival] : entered) {
        // No cut in time follows a heartbeat closely, so expected change need only explain a part of a mild misfit.
        const bool isMild = rival.isExpected && rival.ratio * contest.misfit.squared() < grossMisfit * grossMisfit;
        // A fix that leaves much behind has more likely found an accident than the cause.
        const bool isClean = rival.ratio < 0.2 || rival.ratio * contest.misfit.squared() < 0.25 * 0.25 ||
                             rival.remedy.fixes.empty() || entrant->enter == negatedReadouts;
        const bool isEnough = isMild ? rival.ratio < 0.75 : rival.ratio < winningRatio && isClean;
        const double leeway = entrant->enter == smoothGain || entrant->enter == negatedReadouts ? 4 : 1;
        const double mark = std::max(entrant->rereads ? readingMark : 0, leeway * best);
        if (rival.ratio <= mark + slack && isEnough) {
            return std::move(rival);
        }
    }
    return std::nullopt;
}

} // namespace

Contest::Contest(const CheckedScan& checked, Sheet whole, const std::vector<double>& noise)
    : scan(checked), sheet(std::move(whole)), centre(contestCentre(scan, sheet, noise)), stated{centre.cells()},
      predictor(centre, stated, scan.pool), fits(predictor.fits(centre.values)), focus(keenerFocus(centre, fits)),
      misfit(misfitOf(centre, fits, focus)), isFirst(true) {}

Contest::Contest(const Contest& first, Array<CentreSample> samples, Array<Complex> values)
    : scan(first.scan), sheet(first.sheet), centre(reread(first.centre, std::move(samples), std::move(values))),
      stated{centre.cells()}, predictor(centre, stated, scan.pool), fits(predictor.fits(centre.values)),
      focus(keenerFocus(centre, fits)), misfit(misfitOf(centre, fits, focus)), isFirst(false) {}

// Every other run on average, in step with neither the parity nor the golden angle.
bool Contest::trains(std::size_t run) { return std::fmod(static_cast<double>(run) * 0.28991, 1.0) < 0.5; }

Fits Contest::fitsOf(const Placement& placement, std::span<const Complex> values) const {
    scan.observer.throwIfStopped();
    return Predictor(centre, placement, scan.pool).fits(values);
}

Fits Contest::fitsIn(const std::function<std::size_t(const CentreSample&)>& groupOf) const {
    Placement placement = stated;
    placement.groups = mapped<Array<std::uint32_t>>(
        centre.samples, [&](const CentreSample& sample) { return static_cast<std::uint32_t>(groupOf(sample)); });
    return fitsOf(placement, centre.values);
}

Array<Complex> Contest::valuesTimes(const std::function<Complex(const CentreSample&)>& factorOf) const {
    const std::size_t coils = centre.coils.size();
    Array<Complex> values(centre.values.size());
    for (const std::size_t sample : used_) {
        const Complex factor = factorOf(centre.samples[sample]);
        std::ranges::transform(std::span(centre.values).subspan(sample * coils, coils), &values[sample * coils],
                               [factor](Complex value) { return plainProduct(value, factor); });
    }
    return values;
}

double Contest::ratioOn(const Fits& rival, const Fits& another, bool fitted) const {
    const auto heldOut = [&](std::size_t probe) { return !fitted || !trains(runOfProbe(probe)); };
    const auto shared = [&](std::size_t probe) {
        return heldOut(probe) && rival[probe].isPredictable && another[probe].isPredictable &&
               fits[probe].isPredictable;
    };
    if (!misfit.isKnown()) {
        // A scan that is merely faint could pass for one with signal by luck, so the rival must find far more.
        const auto powerIn = [](const Fits& some) { return std::ranges::max(some, {}, &ProbeFit::power).power; };
        return powerIn(rival) > 4 * powerIn(fits) ? misfitOf(centre, rival, focus, heldOut).squared() : 1;
    }
    const Misfit own = misfitOf(centre, fits, focus, shared);
    const Misfit other = misfitOf(centre, withOwnAllowance(rival), focus, shared);
    // A rival that can predict only where there is little to explain has shown nothing.
    const bool isTested = own.isKnown() && other.isKnown() && own.surelySquared() > 0.1 * misfit.squared();
    return isTested && own.squared() > 0 ? other.squared() / own.squared() : 1;
}

Fits Contest::withOwnAllowance(Fits rival) const {
    for (std::size_t probe = 0; probe < rival.size(); ++probe) {
        rival[probe].allowance = std::min(rival[probe].allowance, fits[probe].allowance);
    }
    return rival;
}

double Contest::trainingMisfit(const Fits& rival) const {
    const Misfit found =
        misfitOf(centre, withOwnAllowance(rival), focus, [&](std::size_t probe) { return trains(runOfProbe(probe)); });
    return found.isKnown() ? found.error / found.signal : std::numeric_limits<double>::infinity();
}

// A large effect that a small misfit implies is more likely an accident of the fit.
double Contest::effectOf(const Rival& rival) const {
    return std::min(rival.effect.value_or(overall * std::sqrt(std::max(0.0, 1 - rival.ratio))), 3 * misfit.value());
}

Fix Contest::toggled(const std::string& option, const std::string& value) const {
    const auto given = scan.options.find(option);
    return setting(option, given != scan.options.end() && given->second == value ? "none" : value);
}

std::vector<double> Contest::fitted(std::vector<double> numbers, const Model& model) const {
    constexpr std::size_t mostSteps = 12;
    constexpr double nudge = 0.02;
    Array<std::uint32_t> probes;
    std::ranges::copy_if(centre.probes, std::back_inserter(probes),
                         [&](std::uint32_t sample) { return trains(centre.samples[sample].run); });
    Placement placement = stated;
    Array<Complex> values = centre.values;
    for (std::size_t done = 0; done < mostSteps && !probes.empty(); ++done) {
        scan.observer.throwIfStopped();
        model(numbers, placement, values);
        Predictor local(centre, placement, probes, scan.pool);
        const Fits reached = local.fits(values);
        const std::vector<double> weights = probeWeights(centre, reached, focus);
        Misfit left;
        for (std::size_t probe = 0; probe < weights.size(); ++probe) {
            left.add(misfitOf(centre, reached[probe], weights[probe]));
        }
        // Numbers this small will draw no warning, and need not be exact.
        const bool isSlight = std::ranges::all_of(numbers, [](double number) { return std::abs(number) < 0.3; });
        if (done > 0 && isSlight && left.squared() < 1e-3) {
            break;
        }
        const Array<Complex> residuals = local.residuals(values);
        std::vector<Array<Complex>> slopes;
        for (std::size_t index = 0; index < numbers.size(); ++index) {
            std::vector<double> nudged = numbers;
            nudged[index] += nudge;
            model(nudged, placement, values);
            local.move(placement);
            Array<Complex>& slope = slopes.emplace_back(local.residuals(values));
            std::ranges::transform(slope, residuals, slope.begin(),
                                   [](Complex to, Complex from) { return (to - from) / static_cast<float>(nudge); });
        }
        const auto [step, gain] = gaussNewtonStep(residuals, slopes, weights, numbers);
        const double largest = std::abs(std::ranges::max(step.entries, {}, [](Wide term) { return std::abs(term); }));
        for (std::size_t index = 0; index < numbers.size(); ++index) {
            numbers[index] += step(index, 0).real() / std::max(1.0, largest);
        }
        // While readouts disagree, the slopes come out too steep and the steps too short, so a fit that gains goes on.
        if (largest < 0.02 || gain < (done == 0 ? 0.04 : 0.015)) {
            break;
        }
    }
    return numbers;
}

std::size_t leastOf(std::size_t first, std::size_t last, const std::function<double(std::size_t)>& costOf) {
    std::size_t best = (first + last) / 2;
    double least = costOf(best);
    for (std::size_t stride = divideUp(last - first, 4); stride > 0; stride = stride > 1 ? divideUp(stride, 2) : 0) {
        for (const std::size_t tried : {std::max(best, first + stride) - stride, std::min(best + stride, last)}) {
            if (const double cost = costOf(tried); cost < least) {
                least = cost;
                best = tried;
            }
        }
    }
    return best;
}

void polish(const Contest& contest, Rival& rival) {
    auto reading = std::exchange(rival.reading, std::nullopt);
    const auto fitted = [&](Entry (*further)(const Contest&)) {
        const bool isLeft = reading && rival.ratio * contest.misfit.squared() > visibleMisfit * visibleMisfit;
        Entry more = isLeft ? further(Contest(contest, reading->first, reading->second)) : Entry();
        return more && more->ratio < 0.7 ? more : Entry();
    };
    if (Entry delays = fitted(gradientDelays)) {
        rival.ratio *= delays->ratio;
        reading = std::move(delays->reading);
        if (delays->effect > 1.3 * visibleMisfit) {
            rival.effect = std::max(rival.effect.value_or(1), delays->effect.value_or(0));
            rival.claim += ", and " + delays->claim;
            rival.remedy.text += " " + delays->remedy.text;
            Fix both{rival.remedy.fixes.front().options};
            std::ranges::copy(delays->remedy.fixes.front().options, std::back_inserter(both.options));
            rival.remedy.fixes.insert(rival.remedy.fixes.begin(), both);
        }
    }
    if (const Entry phase = fitted(phaseOfReadouts); phase && phase->effect < 1.5 * visibleMisfit) {
        rival.ratio *= phase->ratio;
    }
}

void keepBetter(Entry& best, Entry other) {
    if (other && (!best || other->ratio < best->ratio - std::min(tie, 0.3 * best->ratio + 0.005))) {
        best = std::move(other);
    }
}

Entry winnerOf(const Contest& contest, bool joinsFrames) {
    std::vector<std::pair<const Entrant*, Rival>> entered;
    double best = 1;
    double bestReading = 1;
    bool seemsSound = false;
    for (const Entrant& entrant : entrants) {
        // A sound scan is spared the rest, once something harmless explains most. A generated order is a guess, though.
        const bool isGuessed = entrant.enter == otherAngle && !contest.scan.scan.generator.empty();
        const bool isSettled = best < tie / 2 || (seemsSound && !isGuessed);
        const bool splits = entrant.enter == repeatedImages || entrant.enter == mergedImages;
        const bool applies =
            entrant.rereads || (!joinsFrames && contest.misfit.isKnown() && (!splits || !contest.scan.isPieced));
        const bool mayMatter = entrant.hasOwnEffect || contest.overall > visibleMisfit || contest.misfit.value() > 0.2;
        Entry entry = !isSettled && applies && mayMatter ? entrant.enter(contest) : Entry();
        if (!entry) {
            continue;
        }
        if (entrant.rereads && entrant.enter != gradientDelays && entry->ratio < 0.8) {
            polish(contest, *entry);
        }
        if (entry->ratio < best) {
            const bool isHarmless = entry->isExpected || contest.effectOf(*entry) < visibleMisfit;
            seemsSound = isHarmless && entry->ratio < 0.4 && entry->ratio * contest.misfit.squared() < 0.24 * 0.24;
            best = entry->ratio;
        }
        bestReading = entrant.rereads ? std::min(bestReading, entry->ratio) : bestReading;
        entry->reading.reset();
        entered.emplace_back(&entrant, std::move(*entry));
    }
    offerDelaysToo(entered);
    return simplestWinner(contest, std::move(entered), best, bestReading);
}

} // namespace volute::consistency
