#pragma once

#include "core/consistency/held_out.hpp"

// Where a sheet's readouts disagree, other readings of the same samples compete to explain it.
namespace volute::consistency {

struct Rival {
    /// Its squared misfit over that of the job's own reading, on the same held-out probes.
    double ratio = 1;
    /// Ends the sentence "They fit ... if".
    std::string claim;
    Remedy remedy;
    /// The signal changes as that of a sound scan may.
    bool isExpected = false;
    /// About the part by which its fix changes the image, where the misfit is no guide to that.
    std::optional<double> effect;
    /// How it reads the samples, if more may be fitted on top.
    std::optional<std::pair<Array<CentreSample>, Array<Complex>>> reading;
};
using Entry = std::optional<Rival>;

class Contest {
public:
    Contest(const CheckedScan& checked, Sheet whole, const std::vector<double>& noise);
    /// On top of a rival's reading.
    Contest(const Contest& first, Array<CentreSample> samples, Array<Complex> values);

    const CheckedScan& scan;
    const Sheet sheet;
    /// Of some of the sheet's runs and coils.
    const Centre centre;
    const Placement stated;
    const Predictor predictor;
    const Fits fits;
    /// The one under which the misfit is larger. It holds for all misfits of the contest.
    const Focus focus;
    const Misfit misfit;
    /// Over all of the centre, and sure of the noise. It is about the part of the image that is wrong.
    const double overall = std::sqrt(std::max(0.0, misfitOf(centre, fits, Focus::Everywhere).surelySquared()));
    /// Whether the values are as the store has them.
    const bool isFirst;

    /// A rival's free numbers are fitted on these runs' probes, and it is judged on the others.
    [[nodiscard]] static bool trains(std::size_t run);
    [[nodiscard]] std::size_t runOfProbe(std::size_t probe) const { return centre.samples[centre.probes[probe]].run; }
    [[nodiscard]] std::size_t readoutOf(std::size_t run) const { return centre.runs[run].readout; }
    [[nodiscard]] std::size_t placeOf(std::size_t run) const { return scan.inPartition.place[readoutOf(run)]; }
    [[nodiscard]] std::size_t splitPlaceOf(std::size_t run) const { return scan.byCounters.place[readoutOf(run)]; }
    [[nodiscard]] std::size_t fileIndexOf(std::size_t run) const {
        return scan.scan.readouts[readoutOf(run)].fileIndex;
    }

    [[nodiscard]] Fits fitsOf(const Placement& placement, std::span<const Complex> values) const;
    [[nodiscard]] Fits fitsIn(const std::function<std::size_t(const CentreSample&)>& groupOf) const;
    /// The values, each times a factor. Only those that the stated predictor reads are set.
    [[nodiscard]] Array<Complex> valuesTimes(const std::function<Complex(const CentreSample&)>& factorOf) const;
    /// For Rival::ratio. `fitted` leaves the training probes out.
    [[nodiscard]] double ratioOf(const Fits& rival, bool fitted = false) const { return ratioOn(rival, rival, fitted); }
    /// On those probes alone that another rival can predict too.
    [[nodiscard]] double ratioOn(const Fits& rival, const Fits& other, bool fitted) const;
    /// A rival must not gain by spreading the samples out, so it gets no more allowance than the job's reading.
    [[nodiscard]] Fits withOwnAllowance(Fits rival) const;
    [[nodiscard]] double trainingMisfit(const Fits& rival) const;
    /// About the part by which its fix changes the image.
    [[nodiscard]] double effectOf(const Rival& rival) const;
    /// A setting that undoes itself when it is applied twice.
    [[nodiscard]] Fix toggled(const std::string& option, const std::string& value) const;

    /// Writes the cells for these numbers, and may change the values.
    using Model = std::function<void(std::span<const double>, Placement&, Array<Complex>&)>;
    /// Gauss-Newton steps on the training probes. A change of 1 in a number must move samples by under a cell.
    [[nodiscard]] std::vector<double> fitted(std::vector<double> numbers, const Model& model) const;

private:
    const Array<std::uint32_t> used_ = predictor.samplesUsed();
};

/// Keeps the one that explains more. The earlier is the simpler, and wins a near tie.
void keepBetter(Entry& best, Entry other);

/// Real scans have small delays and errors of phase too, which would hide how well the right order fits. They are
/// fitted on top of the rival, and delays that matter join its fix.
void polish(const Contest& contest, Rival& rival);

/// The simplest rival that explains most of the misfit. Where the sheet joins several frames, only mistakes in the
/// reading compete.
Entry winnerOf(const Contest& contest, bool joinsFrames);

// The rivals. Each gives nothing if it cannot apply.
Entry reversedReadouts(const Contest& contest);
Entry negatedReadouts(const Contest& contest);
Entry storedInPasses(const Contest& contest);
Entry repeatedImages(const Contest& contest);
Entry mergedImages(const Contest& contest);
Entry otherAngle(const Contest& contest);
Entry gradientDelays(const Contest& contest);
Entry delaysFromCentre(const Contest& contest);
Entry smoothGain(const Contest& contest);
Entry movedBody(const Contest& contest);
Entry phaseOfReadouts(const Contest& contest);
Entry spoiltReadouts(const Contest& contest);
Entry widerBody(const Contest& contest);
Entry changeInTime(const Contest& contest);
Entry changeAlongReadouts(const Contest& contest);

/// Where a cost that falls and then rises is least, from `first` to `last`.
std::size_t leastOf(std::size_t first, std::size_t last, const std::function<double(std::size_t)>& costOf);

/// Misfits above this come from a reading that is wrong outright, so the costly searches for one start here.
inline constexpr double grossMisfit = 0.3;
/// A smaller one is not worth a warning. Streaks begin to show at about this size.
inline constexpr double visibleMisfit = 0.13;

/// The samples with each run turned about kz to this angle. Nothing unless the runs are turned copies of each other.
std::optional<Array<CentreSample>> turnedTo(const Contest& contest, const std::function<double(std::size_t)>& angleOf);
/// Of a run's direction in the plane, in radians.
double statedAngle(const CheckedScan& scan, const Run& run);

} // namespace volute::consistency
