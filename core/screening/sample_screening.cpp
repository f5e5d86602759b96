#include "core/screening/sample_screening.hpp"

#include "core/base/statistics.hpp"
#include "core/base/text.hpp"
#include "core/screening/coil_survey.hpp"

namespace volute {
namespace {

constexpr const char* checkTheChannel = "Check the receiver channel, and the export of the file.";

/// Some coils, and the first place that speaks against the first of them.
struct CoilList {
    std::vector<std::size_t> coils;
    Location first;

    void add(std::size_t coil, const Location& place) {
        first = coils.empty() ? place : first;
        coils.push_back(coil);
    }
    [[nodiscard]] std::string names() const { return "coil " + join(coils, ", coil "); }
};

class Screening {
public:
    Screening(const Scan& scan, SampleStore& store, Trajectory& trajectory, Findings& findings)
        : scan_(scan), store_(store), trajectory_(trajectory), findings_(findings), surveys_(scan.coils) {
        store.fileCoils.clear();
        for (std::size_t coil = 0; coil < scan.coils; ++coil) {
            store.fileCoils.push_back(coil);
        }
    }

    void exclude(const std::vector<IndexRange>& ranges) {
        if (ranges.empty()) {
            return;
        }
        const std::size_t last = std::ranges::max(ranges, {}, &IndexRange::start).start;
        const std::size_t count = std::erase_if(store_.fileCoils, [&](std::size_t coil) {
            return std::ranges::any_of(ranges, [coil](const IndexRange& range) { return range.contains(coil); });
        });
        if (last >= scan_.coils || store_.coils() == 0) {
            throw refusal(last >= scan_.coils ? text("[[exclude-coils]] names coil {}, and the scan has {}", last,
                                                     counted(scan_.coils, "coil"))
                                              : text("[[exclude-coils]] leaves no coil"),
                          {"Count from 0, and keep at least one.", {{{{"exclude-coils", ""}}, "Use every coil"}}});
        }
        findings_.note("coils-selected",
                       text("The image is made from {} of the {} coils.", store_.coils(), scan_.coils), {}, count);
    }

    SampleSurvey survey(const Extent& matrix, ThreadPool& pool, Observer& observer) {
        const CellMeasure cells{trajectory_.points, matrix};
        Array<float> runPeaks;
        store_.forEachPiece(trajectory_.runStart, observer, [&](const SamplePiece& piece) {
            SpikeFinder finder(piece, cells);
            pool.run(store_.coils(), [&](std::size_t index, std::size_t /*worker*/) {
                const std::size_t coil = store_.fileCoils[index];
                surveys_[coil].add(piece, coil, finder, cells);
            });
            countLostEverywhere(piece);
            for (std::size_t run = 0; run + 1 < piece.runStart.size(); ++run) {
                runPeaks.push_back(
                    static_cast<float>(mostOf([run](const CoilSurvey& coil) { return coil.runPeaks[run]; })));
            }
        });
        SampleSurvey all{.strongest = std::ranges::max_element(surveys_, {}, &CoilSurvey::calmPeak)->strongest,
                         .runPeaks = std::move(runPeaks)};
        Tally bad;
        for (std::size_t coil = 0; coil < scan_.coils; ++coil) {
            all.values.add(surveys_[coil].values);
            bad.add(nonFiniteIn(coil));
        }
        all.firstNonFinite = bad.first;
        return all;
    }

    void dropNonFinite(NonFinitePolicy policy, Observer& observer) {
        const bool refuse = policy == NonFinitePolicy::Error;
        if (!refuse) {
            dropCoilsThatLose([&](std::size_t coil) { return nonFiniteIn(coil); }, lostEverywhere_, scan_.sampleCount(),
                              "More than 1% of the samples are NaN or infinite in ");
        }
        Tally bad;
        std::ranges::for_each(store_.fileCoils, [&](std::size_t coil) { bad.add(nonFiniteIn(coil)); });
        // Before any refusal, so that a view can show where they are.
        if (bad.count > 0) {
            store_.forEachPiece(trajectory_.runStart, observer,
                                [&](const SamplePiece& piece) { markNonFinite(piece); });
        }
        reportTally(findings_, "non-finite-sample", bad, text("Found {}", counted(bad.count, "NaN or infinite sample")),
                    "each such position is left out of all coils",
                    "Check how the file was exported. Use [[non-finite error]] to refuse such scans.",
                    refuse ? "non-finite" : nullptr);
        if (store_.coils() == 0 || lostEverywhere_ == scan_.sampleCount()) {
            throw refusal("the samples are NaN or infinite in every coil", "Export the scan again.");
        }
    }

    void dropSilentCoils() {
        if (mostOf([](const CoilSurvey& coil) { return coil.values.largest; }) == 0) {
            throw refusal("every sample is zero: the file holds a protocol or a template, and no signal",
                          "Open the file with the measured data.");
        }
        std::vector<float> peaks;
        std::ranges::for_each(store_.fileCoils,
                              [&](std::size_t coil) { peaks.push_back(surveys_[coil].values.largest); });
        const double negligible = 1e-7 * median(peaks);
        const bool signalIsClear =
            mostOf([](const CoilSurvey& coil) { return coil.calmPeak > 0 ? coil.contrast() : 0; }) > 20;
        CoilList silent;
        CoilList noisy;
        for (const std::size_t coil : store_.fileCoils) {
            const CoilSurvey& survey = surveys_[coil];
            if (survey.values.largest <= negligible) {
                silent.add(coil, placeOf(0, coil));
            } else if (signalIsClear && survey.contrast() < 3.3 && survey.isRough()) {
                noisy.add(coil, placeOf(0, coil));
            }
        }
        drop(silent, "There is no signal in ");
        drop(noisy, "There is only noise in ");
    }

    void dropEmptyRuns() {
        std::map<std::pair<std::size_t, std::size_t>, std::vector<std::size_t>> coilsOf;
        const auto listRuns = [&] {
            coilsOf.clear();
            for (const std::size_t coil : store_.fileCoils) {
                std::ranges::for_each(surveys_[coil].emptyRuns, [&](const auto& run) { coilsOf[run].push_back(coil); });
            }
        };
        listRuns();
        const auto everywhere =
            std::ranges::count(coilsOf, store_.coils(), [](const auto& run) { return run.second.size(); });
        const auto emptyIn = [&](std::size_t coil) {
            const auto& runs = surveys_[coil].emptyRuns;
            return Tally{runs.size(), runs.empty() ? Location{} : placeOf(runs.front().first, coil)};
        };
        // A lost readout costs more than a lost sample, so it takes more of them to give a coil up.
        dropCoilsThatLose(emptyIn, static_cast<std::size_t>(everywhere), 10 * (trajectory_.runStart.size() - 1),
                          "More than 10% of the readouts hold only zeros in ");
        listRuns();
        Tally empty;
        for (const auto& [run, coils] : coilsOf) {
            empty.add(scan_, run.first, coils.front());
            std::ranges::fill(std::span(trajectory_.states).subspan(run.first, run.second - run.first),
                              PointState::Empty);
        }
        reportTally(findings_, "empty-readout", empty, text("Found {} of only zeros", counted(empty.count, "readout")),
                    "each is left out, as not measured",
                    "That is right for k-space that was filled with zeros. Otherwise check the export of the file.");
    }

    void treatSpikes(SpikePolicy policy) {
        const bool dropped = policy == SpikePolicy::Drop;
        Tally spikes;
        for (const std::size_t coil : store_.fileCoils) {
            Tally inCoil;
            for (const std::size_t position : surveys_[coil].spikes) {
                inCoil.add(scan_, position, coil);
                if (trajectory_.isUsed(position)) {
                    trajectory_.states[position] = dropped ? PointState::Spike : PointState::KeptSpike;
                }
            }
            spikes.add(inCoil);
        }
        const std::string found = text("Found {} far above the signal round {}", counted(spikes.count, "sample"),
                                       spikes.count == 1 ? "it" : "them");
        const Remedy remedy(text("{}If they recur, have the scanner checked for arcing or loose metal.",
                                 dropped ? "" : text("Leave them out with [[spikes drop]]. ")),
                            {setting("spikes", "drop")});
        // Even if all were in one image, their stripes would have under a quarter of its noise.
        const auto inImage = static_cast<double>(std::min(scan_.sampleCount(), volumeOf(trajectory_.encodedMatrix)));
        const auto isFaint = [&](std::size_t coil) { return surveys_[coil].spikesOverTypical() < inImage / 16; };
        if (spikes.count > 0 && std::ranges::all_of(store_.fileCoils, isFaint)) {
            findings_.note("spike", found + "; the stripes that they draw are far below the noise.", remedy,
                           spikes.count, spikes.first);
        } else {
            reportTally(findings_, "spike", spikes, found,
                        dropped ? "each such position is left out of all coils"
                                : "a spike draws stripes across the image",
                        remedy);
        }
        const double calm = mostOf([](const CoilSurvey& coil) { return coil.calmPeak; });
        store_.exponent =
            std::ilogb(dropped && calm > 0 ? calm : mostOf([](const CoilSurvey& coil) { return coil.values.largest; }));
    }

    void reportClipping() {
        CoilList clipped;
        Tally samples;
        for (const std::size_t coil : store_.fileCoils) {
            if (const ClippingLevel* level = surveys_[coil].clipping(scan_.sampleCount())) {
                clipped.add(coil, {});
                samples.add({level->count, placeOf(level->first, coil)});
            }
        }
        reportTally(findings_, "clipped-coil", samples,
                    text("In {}, {} samples stop at one level, as if cut off", clipped.names(), samples.count),
                    "that puts a haze round the object and falsifies its intensity",
                    "Scan again with less receiver gain, or check the export for an integer type that is too small.");
    }

private:
    [[nodiscard]] Location placeOf(std::size_t position, std::size_t coil) const {
        Location place = scan_.locate(position);
        place.coil = coil;
        return place;
    }

    [[nodiscard]] Tally nonFiniteIn(std::size_t coil) const {
        const ValueScan& values = surveys_[coil].values;
        return values.allFinite() ? Tally{} : Tally{values.nans + values.infinities, placeOf(values.firstBad, coil)};
    }

    /// Among the coils in use.
    template <class Figure> [[nodiscard]] double mostOf(const Figure& figureOf) const {
        double most = 0;
        std::ranges::for_each(store_.fileCoils,
                              [&](std::size_t coil) { most = std::max<double>(most, figureOf(surveys_[coil])); });
        return most;
    }

    void countLostEverywhere(const SamplePiece& piece) {
        if (std::ranges::any_of(store_.fileCoils,
                                [&](std::size_t coil) { return surveys_[coil].values.allFinite(); })) {
            return;
        }
        for (std::size_t i = 0; i < piece.coil(0).size(); ++i) {
            lostEverywhere_ +=
                std::ranges::none_of(store_.fileCoils, [&](std::size_t coil) { return isFinite(piece.coil(coil)[i]); })
                    ? 1
                    : 0;
        }
    }

    void markNonFinite(const SamplePiece& piece) {
        for (const std::size_t coil : store_.fileCoils) {
            const std::span<const Complex> values = piece.coil(coil);
            for (std::size_t i = 0; i < values.size() && !surveys_[coil].values.allFinite(); ++i) {
                if (!isFinite(values[i])) {
                    trajectory_.states[piece.first() + i] = PointState::BadSample;
                }
            }
        }
    }

    /// Those that have lost over 1% of `whole`. What every coil lost is no evidence against one. If all would still go,
    /// those that are mostly sound stay, and their bad positions go instead.
    template <class Loss>
    void dropCoilsThatLose(const Loss& lossOf, std::size_t everywhere, std::size_t whole, const char* why) {
        CoilList dead;
        for (const std::size_t percent : {1, 50}) {
            dead = {};
            for (const std::size_t coil : store_.fileCoils) {
                if (const Tally lost = lossOf(coil); (lost.count - everywhere) * 100 > whole * percent) {
                    dead.add(coil, lost.first);
                }
            }
            if (dead.coils.size() < store_.coils()) {
                break;
            }
        }
        drop(dead, why);
    }

    void drop(const CoilList& dead, const char* why) {
        reportTally(findings_, "dead-coil", {dead.coils.size(), dead.first}, why + dead.names(),
                    "the image is made without", checkTheChannel);
        std::erase_if(store_.fileCoils, [&](std::size_t coil) { return std::ranges::binary_search(dead.coils, coil); });
    }

    const Scan& scan_;
    SampleStore& store_;
    Trajectory& trajectory_;
    Findings& findings_;
    std::vector<CoilSurvey> surveys_;
    std::size_t lostEverywhere_ = 0;
};

} // namespace

void screenSamples(const Scan& scan, const ScreeningPolicy& policy, SampleStore& store, Trajectory& trajectory,
                   SampleSurvey& survey, ThreadPool& pool, Findings& findings, Observer& observer) {
    Screening screening(scan, store, trajectory, findings);
    screening.exclude(policy.excludedCoils);
    survey = screening.survey(trajectory.encodedMatrix, pool, observer);
    screening.dropNonFinite(policy.nonFinite, observer);
    screening.dropSilentCoils();
    screening.dropEmptyRuns();
    screening.treatSpikes(policy.spikes);
    screening.reportClipping();
}

} // namespace volute
