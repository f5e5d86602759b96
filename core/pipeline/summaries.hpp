#pragma once

#include "core/pipeline/runner.hpp"
#include "core/pipeline/stages/prepared_scan.hpp"

namespace volute {

// Each gives the report's entry for what some stages decided.
ReportEntry jobEntry(const Recipe& recipe, bool dryRun);
ReportEntry deviceEntry(const Backend& backend, bool computes);
ReportEntry scanEntry(const PreparedScan& prepared);
ReportEntry unitsEntry(const PreparedScan& prepared);
ReportEntry spaceEntry(const PreparedScan& prepared);
ReportEntry delaysEntry(const Delays& delays, bool replacesOption);
ReportEntry gatingEntry(const Gating& gating);
ReportEntry rangeEntry(const RangeCheck& check);
ReportEntry densityEntry(const PreparedScan& prepared, const std::vector<DensityMethod>& used);

void noteUnusedOptions(const Recipe& recipe, Findings& findings);
/// The same for the options of an export to this path.
void noteUnusedExportOptions(const Recipe& recipe, const std::string& path, Findings& findings);
/// Refuses a job whose images are all empty.
void noteEmptyImages(const Axes& axes, const std::vector<std::size_t>& empty, const Recipe& recipe, Findings& findings);

/// `energy` is that of its samples. It takes the first layers that it meets.
void addSolve(Report::SolverSummary& summary, Solved& solved, double energy);
/// Of all samples' energy, what the bases leave out.
double lostShare(const Report::SolverSummary& summary);

} // namespace volute
