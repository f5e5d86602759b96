#pragma once

#include "core/batch/folder.hpp"

namespace volute::app {

/// Writes a job array whose tasks share the folder's scans, and submits it with these words for sbatch.
void submitToSlurm(const batch::Folder& folder, std::size_t tasks, const std::string& sbatchWords,
                   const Observer& observer);

} // namespace volute::app
