#include "core/pipeline/reconstruct.hpp"

#include "core/base/text.hpp"
#include "core/pipeline/job.hpp"

namespace volute {
namespace {

Reconstruction run(Scan& scan, const Recipe& recipe, Backend& backend, Report& report, Observer& observer,
                   std::size_t exportBytesPerVoxel) {
    report.device = backend.info();
    MemoryPlanner memory(scan, recipe, exportBytesPerVoxel, backend, report);
    PreparedScan prepared = layOut(scan, recipe, report, observer);
    Job job{scan, prepared, recipe, backend.hostThreads(), report, observer, memory, {backend, report}};
    planJob(job, backend);
    Image image = report.dryRun ? Image{} : makeImage(job, backend);
    return {std::move(image), std::move(prepared.trajectory)};
}

} // namespace

Reconstruction reconstruct(Scan scan, const Recipe& recipe, Backend& backend, Report& report, Observer& observer,
                           std::size_t exportBytesPerVoxel) {
    report.dryRun = false;
    return run(scan, recipe, backend, report, observer, exportBytesPerVoxel);
}

void rehearse(Scan scan, const Recipe& recipe, Backend& backend, Report& report, Observer& observer,
              std::size_t exportBytesPerVoxel) {
    report.dryRun = true;
    run(scan, recipe, backend, report, observer, exportBytesPerVoxel);
}

Error currentError(const std::string& input) {
    const auto about = [&](const Error& error) { return input.empty() ? error : error.about(input); };
    try {
        throw;
    } catch (const Cancelled&) {
        throw;
    } catch (const Error& error) {
        return about(error);
    } catch (const std::bad_alloc&) {
        return about(failure("ran out of memory", "Use a smaller [[matrix]], or close other programs."));
    } catch (const std::exception& error) {
        return about(failure(text("unexpected failure: {}", error.what()),
                             "Please report this, with the command and the input's `volute info`."));
    }
}

} // namespace volute
