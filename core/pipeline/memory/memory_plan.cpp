#include "core/pipeline/memory/memory_plan.hpp"

#include "core/base/text.hpp"
#include <numeric>

namespace volute {
namespace {

Footprint freeMemory(const JobSize& size, const Backend& backend) {
    return {static_cast<double>(availableBytes()) + openScanBytes(size),
            backend.deviceMemory().value_or(DeviceMemory{}).room};
}

/// Whole mebibytes, or tenths of a gibibyte, rounded up.
std::string asOption(double bytes) {
    constexpr double mebibyte = 1 << 20;
    return bytes < 4096 * mebibyte ? text("{}M", std::lround(std::ceil(bytes / mebibyte)))
                                   : exact(std::ceil(bytes / mebibyte / 102.4) / 10) + "G";
}

/// The same field of view with fewer voxels along each axis.
JobSize coarser(JobSize size, double part) {
    for (Extent* matrix : {&size.matrix, &size.solvedMatrix}) {
        for (std::size_t axis = 0; axis < (size.stack ? 2 : dimensionsOf(size.encodedMatrix)); ++axis) {
            (*matrix)[axis] =
                std::min((*matrix)[axis],
                         2 * std::max<std::size_t>(8, std::lround(part * static_cast<double>((*matrix)[axis]) / 2)));
        }
    }
    return size;
}

/// Each fits the budget alone.
std::vector<Fix> smallerJobs(const JobSize& size, const Footprint& budget, const Backend& backend) {
    std::vector<Fix> fixes;
    const auto offer = [&](const JobSize& changed, const Fix& fix) {
        const bool fits = planMemory(changed, budget, backend).fits();
        fixes.insert(fixes.end(), fits ? 1 : 0, fix);
        return fits;
    };

    for (const std::size_t coils : {16, 8, 2}) {
        JobSize changed = size;
        changed.coils = coils;
        if (coils < size.coils && offer(changed, setting("virtual-coils", toText(coils)))) {
            break;
        }
    }
    for (const Method* lighter : {&tvMethod, &senseMethod, &griddingMethod}) {
        JobSize changed = size;
        changed.recipe.method = lighter;
        const bool losesPhase = !lighter->iterates() && size.coils > 1 && size.recipe.part == ImagePart::Phase;
        if (lighter != size.recipe.method && !losesPhase && offer(changed, setting("method", lighter->name))) {
            break;
        }
    }
    const bool matrixIsFree = size.fileBytes.empty();
    for (const double part : {0.875, 0.75, 0.5, 0.25, 0.1, 0.03, 0.01}) {
        const JobSize changed = coarser(size, part);
        if (matrixIsFree && offer(changed, {{{"matrix", describe(changed.matrix)},
                                             {"encoded-matrix", describe(size.encodedMatrix)}}})) {
            break;
        }
    }
    return fixes;
}

/// The widths that are worth trying, the fastest first. A small part on n threads is about n^0.7 times as fast as on
/// one.
std::vector<std::size_t> widthsFor(const JobSize& size, const Backend& backend) {
    constexpr std::size_t mostVoxels = std::size_t{1} << 19;
    const std::size_t threads = backend.info().threads;
    const std::size_t parts = size.parts().second;
    const bool isSmall =
        volumeOf(size.recipe.method->iterates() ? size.solvedMatrix : size.matrix) <= mostVoxels * size.sections();
    std::vector<std::size_t> widths(isSmall && !size.keepsResults && backend.sibling(1) ? std::min(threads, parts) : 1);
    std::iota(widths.begin(), widths.end(), 1);
    std::ranges::stable_sort(widths, {}, [&](std::size_t width) {
        return static_cast<double>(divideUp(parts, width)) / std::pow(threads / width, 0.7);
    });
    widths.erase(std::ranges::find(widths, 1) + 1, widths.end());
    return widths;
}

/// Spends room that is left on speed, but no more than half of it: other programs may want some.
MemoryPlan hastened(const MemoryPlan& plan, const JobSize& size, const Backend& backend) {
    for (const std::size_t width : widthsFor(size, backend)) {
        MemoryPlan faster = plan;
        faster.residence.width = width;
        faster.residence.plans = size.canSharePlans();
        if (width == 1 && !faster.residence.plans) {
            break;
        }
        faster.stages = forecastMemory(size, faster.residence, backend);
        faster.peak = peakOf(faster.stages);
        if ((2 * faster.peak).fitsIn(plan.budget + plan.peak)) {
            return faster;
        }
    }
    return plan;
}

} // namespace

Footprint memoryBudget(const JobSize& size, const Backend& backend) {
    const Footprint free = freeMemory(size, backend);
    const double given =
        size.recipe.memoryBytes ? static_cast<double>(*size.recipe.memoryBytes) : free.host + free.device;
    return {std::min(given, free.host), std::min(given, free.device)};
}

// Reading the file again costs a few passes over it, and making maps again costs time in every iteration.
MemoryPlan planMemory(const JobSize& size, const Footprint& budget, const Backend& backend) {
    MemoryPlan plan{.budget = budget, .mapBlocks = estimatedMapBlocks(size, backend)};
    std::optional<MemoryPlan> least;
    for (std::size_t blocks = std::max<std::size_t>(plan.mapBlocks, 1); blocks > 0; --blocks) {
        for (const bool samples : {true, false}) {
            if (!samples && size.unpackingBytes > 0) {
                continue;
            }
            plan.residence = {samples, blocks < plan.mapBlocks ? blocks : Residence{}.mapBlocks};
            plan.stages = forecastMemory(size, plan.residence, backend);
            plan.peak = peakOf(plan.stages);
            if (plan.fits()) {
                return samples && blocks >= plan.mapBlocks ? hastened(plan, size, backend) : plan;
            }
            if (!least || plan.peak.host + plan.peak.device < least->peak.host + least->peak.device) {
                least = plan;
            }
        }
    }
    return least.value_or(plan);
}

Error memoryRefusal(const MemoryPlan& plan, const JobSize& size, const Backend& backend) {
    const bool onHost = plan.peak.host > plan.budget.host;
    const double Footprint::* side = onHost ? &Footprint::host : &Footprint::device;
    const bool given = size.recipe.memoryBytes && static_cast<double>(*size.recipe.memoryBytes) <= plan.budget.*side;
    std::vector<Fix> fixes;
    if (given && plan.peak.fitsIn(freeMemory(size, backend))) {
        fixes.push_back(setting("memory", asOption(std::max(plan.peak.host, plan.peak.device))));
    }
    if (!onHost) {
        fixes.push_back(setting("device", "cpu"));
    }
    std::ranges::copy(smallerJobs(size, plan.budget, backend), std::back_inserter(fixes));
    std::string advice;
    for (const Fix& fix : fixes) {
        advice += advice.empty() ? "Use" : ", or";
        for (const auto& [name, value] : fix.options) {
            advice += text(" [[{} {}]]", name, value);
        }
    }
    if (fixes.empty()) {
        advice = text("Select part of the scan with [[readouts]], or use a machine with more memory");
    }
    const std::string convert =
        size.unpackingBytes > 0 ? " An ISMRMRD, twix, NPY or cfl file need not be in memory whole." : "";
    return refusal(text("{} at {} with {} needs {}{}{}, and {}{}", size.recipe.method->name, describe(size.matrix),
                        counted(size.coils, "coil"), plan.complete ? "" : "at least ", describeBytes(plan.peak.*side),
                        onHost ? " of memory" : " of GPU memory",
                        given ? text("[[memory]] allows ") : "there is room for ", describeBytes(plan.budget.*side)),
                   {text("{}.{}", advice, convert), fixes});
}

std::string describe(const MemoryPlan& plan) {
    const auto share = [&](double Footprint::* side) {
        return text("{} of {}", describeBytes(plan.peak.*side), describeBytes(plan.budget.*side));
    };
    return text("{}{}{}{}{}", plan.complete ? "" : "at least ", share(&Footprint::host),
                plan.peak.device > 0 ? ", and on the GPU " + share(&Footprint::device) : "",
                plan.residence.samples ? "" : "; samples are read in batches",
                plan.residence.mapBlocks < plan.mapBlocks
                    ? text("; maps are held for {} of {} blocks of coils", plan.residence.mapBlocks, plan.mapBlocks)
                    : "");
}

} // namespace volute
