#pragma once

#include "core/consistency/consistency.hpp"
#include "core/pipeline/stages/notes.hpp"
#include "core/pipeline/stages/prepared_scan.hpp"

// The stages that take a scan whose units are known to a PreparedScan.
namespace volute {

/// Gives the scan the geometry that the recipe states: a reference image's first, then --orientation, --position
/// and --slice-spacing over it. Returns the dimensions that the scan must have to fit the reference, if there is one.
std::optional<std::size_t> placeScan(Scan& scan, const Recipe& recipe, Findings& findings);

/// Takes the recipe's echo times in place of the scan's.
void setEchoTimes(Scan& scan, const Recipe& recipe);

/// Where the image lies. Refuses a scan that has not the dimensions of its reference.
Geometry placeImage(const PreparedScan& prepared, const Recipe& recipe, std::optional<std::size_t> referenceDimensions,
                    Findings& findings);

/// Reads all samples into memory.
void holdSamples(PreparedScan& prepared, const Recipe& recipe, Observer& observer);

/// Marks the bad samples, and sets the store's coils and scale.
void screenScan(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Notes& notes, Observer& observer);

/// Says what the range check found, and what the image's resolution cuts off. Refuses under an `error` policy.
void judgeRange(const PreparedScan& prepared, const Recipe& recipe, const RangeCheck& check, Notes& notes);

/// Refuses a scan that does not state the time between its samples, for the option that needs it.
void requireDwell(const Trajectory& trajectory, const char* option);

/// Moves the trajectory to where the gradient response of the recipe takes it, with the phase of B0 and of the
/// scanner's shift.
void predictTrajectory(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings,
                       Observer& observer);

/// Sets a point, and leaves it out without a warning if that takes it out of range.
void movePoint(Trajectory& trajectory, std::size_t position, const Point& to, RangePolicy policy);

struct DelayCorrection {
    /// In samples of the first readout.
    Delays delays;
    /// For echo-planar lines: their axis, and the phase of GhostEstimate.
    std::optional<std::size_t> lineAxis;
    double linePhase = 0;
};

/// The delays that are given, or else estimated.
DelayCorrection findDelays(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Findings& findings,
                           Observer& observer);

/// Moves the trajectory, and gives the samples the phase that the scanner's shift of the field of view then lacks.
void correctDelays(PreparedScan& prepared, const Recipe& recipe, const DelayCorrection& correction);

/// Warns if echo-planar lines leave a ghost that a delay would remove.
void checkGhosts(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Findings& findings);

/// Whether the readouts' positions are those to which the scanner has shifted its field of view.
bool isShiftedByScanner(const Recipe& recipe, const Readout& readout);

/// For a readout, how far the scanner has moved the image's centre from the isocentre, in encoded pixels.
Point scannerShift(const PreparedScan& prepared, const Recipe& recipe, const Readout& readout);

/// Adds the phases that undo motion and the readouts' own phase, and that move the image's centre.
void correctPhases(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings);

/// Measures how k-space is filled, and warns of a scan that is shorter than its header says. Returns the findings of
/// holes in k-space, whose fixes a user should take only after those of the check.
Findings checkCoverage(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings);

/// Says what the method cannot make up for with so many coils: too few samples, or a body beyond what is solved.
void judgeSampling(const PreparedScan& prepared, const Recipe& recipe, std::size_t coils, Findings& findings);
/// Whether it must leave streaks or ghosts that fill the air.
bool aliasesStrongly(const PreparedScan& prepared, const Method& method, std::size_t coils);

struct EdgeEvidence {
    bool hasPeriodicMaps;
    /// 0 if a large lambda or few iterations may be its cause.
    double residual;
    double noiseResidual;
    /// A penalty leaves about so much more.
    double lambda;
};

/// For an image that was solved with estimated maps: warns if a body at the edge has left ghosts.
void judgeEdges(const PreparedScan& prepared, const Recipe& recipe, const Image& image, const EdgeEvidence& fit,
                Findings& findings);

/// Readouts that agree with each other, and not with a solver's result, leave the coil maps to blame.
void judgeResidual(double residual, double noiseResidual, const Consistency& consistency, bool mapsAreSupplied,
                   Findings& findings);

/// The same for a basis, which is the likelier cause.
void judgeBasis(double residual, double noiseResidual, const Consistency& consistency, Findings& findings);

/// Warns if it has lost a visible part of the curves that it was made from.
void describeBasis(const std::string& what, double lost, Findings& findings);

Consistency checkScan(const PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings,
                      const Observer& observer);

} // namespace volute
