#include "core/scan/screening.hpp"

#include "core/base/text.hpp"
#include "core/scan/units.hpp"

#include <bit>
#include <cstring>

namespace volute {
namespace {

/// Warns; or, under an `error` policy, records the finding and refuses.
void report(Findings& findings, const char* code, const Tally& tally, const std::string& what,
            const std::string& outcome, const std::string& remedy, const char* refusingOption) {
    if (tally.count == 0) {
        return;
    }
    findings.warn(code, refusingOption != nullptr ? what + "." : text(what, "; ", outcome, "."), remedy, tally.count,
                  tally.first);
    if (refusingOption != nullptr) {
        throw refusal(text(what, ", first at ", describe(tally.first)),
                      text("Mend the input, or use ", refusingOption, " drop."));
    }
}

/// A position that every coil lost is no evidence against one coil. If all would still go, those that are mostly
/// finite stay, and their bad positions go instead.
std::vector<bool> findDeadCoils(const std::vector<Tally>& bad, std::size_t lostEverywhere, std::size_t samples) {
    std::vector<bool> dead(bad.size());
    for (const std::size_t percent : {1, 50}) {
        for (std::size_t coil = 0; coil < bad.size(); ++coil) {
            dead[coil] = (bad[coil].count - lostEverywhere) * 100 > samples * percent;
        }
        if (std::ranges::count(dead, false) > 0) {
            break;
        }
    }
    return dead;
}

/// Not finite if any value is not. Sizes order like their bits, with NaN above infinity.
float largestPart(std::span<const Complex> values) {
    using Words = std::int32_t __attribute__((vector_size(16)));
    std::array<Words, 4> most{};
    const auto bytes = std::as_bytes(values);
    for (std::size_t done = 0; done < bytes.size(); done += sizeof most) {
        std::array<Words, 4> next{};
        if (bytes.size() - done >= sizeof next) {
            std::memcpy(next.data(), &bytes[done], sizeof next);
        } else {
            std::memcpy(next.data(), &bytes[done], bytes.size() - done);
        }
        for (std::size_t i = 0; i < most.size(); ++i) {
            const Words size = next[i] & 0x7fffffff;
            most[i] = size > most[i] ? size : most[i];
        }
    }
    return std::bit_cast<float>(std::ranges::max(std::bit_cast<std::array<std::int32_t, 16>>(most)));
}

} // namespace

void Tally::add(const Scan& scan, std::size_t sample, std::optional<std::size_t> coil) {
    if (count++ == 0) {
        first = scan.locate(sample);
        first.coil = coil;
    }
}

void Tally::add(const Tally& other) {
    if (other.count > 0 && (count == 0 || other.first.readout < first.readout)) {
        first = other.first;
    }
    count += other.count;
}

bool isOutOfRange(const Point& k) {
    return std::max({std::abs(k[0]), std::abs(k[1]), std::abs(k[2])}) > pi * (1 + 1e-6);
}

Point CheckedTrajectory::used(std::size_t index) const {
    Point k = points[index];
    for (double& component : k) {
        component =
            wrap && states[index] == PointState::Moved ? std::remainder(component, 2 * pi) : component * rescale;
    }
    return k;
}

void ScreenedSamples::copyScaled(std::span<const std::size_t> indices, std::size_t firstCoil, std::size_t lanes,
                                 Complex* out) const {
    const double scale = std::ldexp(1.0, -exponent);
    const std::size_t perCoil = values.size() / coils;
    const std::size_t used = std::min(lanes, coils - firstCoil);
    for (std::size_t i = 0; i < indices.size(); ++i) {
        for (std::size_t lane = 0; lane < used; ++lane) {
            out[i * lanes + lane] =
                Complex(std::complex<double>(values[(firstCoil + lane) * perCoil + indices[i]]) * scale);
        }
    }
}

Array<Complex> ScreenedSamples::scaledRows(std::span<const std::size_t> indices) const {
    Array<Complex> rows(indices.size() * coils);
    copyScaled(indices, 0, coils, rows.data());
    return rows;
}

ScreenedSamples screenSamples(const Scan& scan, UnclearedArray<Complex> values, NonFinitePolicy policy,
                              std::span<PointState> states, Findings& findings) {
    const std::size_t samples = scan.sampleCount();
    std::vector<Tally> bad(scan.coils);
    std::vector<float> largest(scan.coils);
    Array<std::uint32_t> badCoilsAt; // only for a scan that needs it
    for (std::size_t coil = 0; coil < scan.coils; ++coil) {
        largest[coil] = largestPart(std::span(values).subspan(coil * samples, samples));
        if (std::isfinite(largest[coil])) {
            continue;
        }
        float most = 0;
        for (std::size_t i = 0; i < samples; ++i) {
            if (const Complex value = values[coil * samples + i]; isFinite(value)) {
                most = std::max({most, std::abs(value.real()), std::abs(value.imag())});
            } else {
                bad[coil].add(scan, i, coil);
                badCoilsAt.resize(samples);
                ++badCoilsAt[i];
            }
        }
        largest[coil] = most;
    }
    const auto lostEverywhere = static_cast<std::size_t>(std::ranges::count(badCoilsAt, scan.coils));
    const bool refuse = policy == NonFinitePolicy::Error;
    const std::vector<bool> dead = refuse ? std::vector<bool>(scan.coils) : findDeadCoils(bad, lostEverywhere, samples);

    ScreenedSamples kept{std::move(values), 0, 0};
    Tally badSamples;
    Tally deadCoils;
    std::vector<std::size_t> deadIndices;
    float peak = 0;
    for (std::size_t coil = 0; coil < scan.coils; ++coil) {
        if (dead[coil]) {
            deadCoils = {deadCoils.count + 1, deadIndices.empty() ? bad[coil].first : deadCoils.first};
            deadIndices.push_back(coil);
            continue;
        }
        const auto own = std::span(kept.values).subspan(coil * samples, samples);
        for (std::size_t i = 0; i < samples && bad[coil].count > 0; ++i) {
            states[i] = isFinite(own[i]) ? states[i] : PointState::BadSample;
        }
        if (kept.coils != coil) {
            std::ranges::copy(own, &kept.values[kept.coils * samples]);
        }
        ++kept.coils;
        kept.fileCoils.push_back(coil);
        badSamples.add(bad[coil]);
        peak = std::max(peak, largest[coil]);
    }
    kept.values.resize(kept.coils * samples);

    report(findings, "dead-coil", deadCoils,
           text("More than 1% of the samples are NaN or infinite in coil ", join(deadIndices, ", coil ")),
           "the image is made without", "Check the receiver channel, and the export of the file.", nullptr);
    report(findings, "non-finite-sample", badSamples,
           text("Found ", counted(badSamples.count, "NaN or infinite sample")),
           "each such position is left out of all coils",
           "Check how the file was exported. Use --non-finite error to refuse such scans.",
           refuse ? "--non-finite" : nullptr);
    if (kept.coils == 0 || lostEverywhere == samples) {
        throw refusal("the samples are NaN or infinite in every coil", "Export the scan again.");
    }
    if (peak == 0) {
        throw refusal("every sample is zero: the file holds a protocol or a template, and no signal",
                      "Open the file with the measured data.");
    }
    kept.exponent = std::ilogb(peak);
    return kept;
}

RangeCheck checkRange(const Scan& scan, RangePolicy policy, CheckedTrajectory& trajectory) {
    trajectory.wrap = policy == RangePolicy::Wrap;
    if (policy == RangePolicy::Rescale) {
        // Scaling by a wild point would collapse all others onto the centre.
        const double reach = tameReach(trajectory.points, {1, 1, 1});
        trajectory.rescale = isOutOfRange({reach, 0, 0}) ? pi / reach : 1;
    }
    Tally nonFinite;
    Tally outside;
    std::size_t dropped = 0;
    double farthest = 0;
    for (std::size_t i = 0; i < trajectory.points.size(); ++i) {
        const Point& k = trajectory.points[i];
        if (!isFinite(k)) {
            nonFinite.add(scan, i);
            trajectory.states[i] = PointState::BadCoordinate;
        } else if (isOutOfRange(k)) {
            outside.add(scan, i);
            farthest = std::max({farthest, std::abs(k[0]), std::abs(k[1]), std::abs(k[2])});
            if (!trajectory.wrap && isOutOfRange(trajectory.used(i))) {
                ++dropped;
                trajectory.states[i] = PointState::OutOfRange;
            } else if (trajectory.isUsed(i)) {
                trajectory.states[i] = PointState::Moved;
            }
        }
    }
    return {nonFinite, outside, dropped, farthest};
}

void reportRange(const RangeCheck& check, const CheckedTrajectory& trajectory, RangePolicy rangePolicy,
                 NonFinitePolicy nonFinitePolicy, Findings& findings) {
    const auto& [nonFinite, outside, dropped, farthest] = check;
    std::string outcome = trajectory.wrap ? "each is wrapped to the opposite edge of k-space" : "each is left out";
    if (trajectory.rescale != 1) {
        outcome =
            text("the trajectory is shrunk by a factor of ", 1 / trajectory.rescale, ", which enlarges the object",
                 dropped > 0 ? text(", and ", dropped, " still outside are left out") : "");
    }
    report(findings, "non-finite-coordinate", nonFinite,
           text("Found ", counted(nonFinite.count, "trajectory point"), " with a NaN or infinite coordinate"),
           "each is left out", "Check how the trajectory was computed.",
           nonFinitePolicy == NonFinitePolicy::Error ? "--non-finite" : nullptr);
    report(findings, "out-of-range", outside,
           text("Found ", outside.count, " of ", counted(trajectory.points.size(), "trajectory point"),
                " outside [-π, π], as far as ", farthest / pi, "π"),
           outcome,
           "A slight overshoot is usual for measured trajectories. Otherwise check --traj-units and --encoded-matrix, "
           "or choose another --out-of-range.",
           rangePolicy == RangePolicy::Error ? "--out-of-range" : nullptr);
}

} // namespace volute
