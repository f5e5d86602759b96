#pragma once

#include "core/base/thread_pool.hpp"
#include "core/base/uncleared_array.hpp"
#include "core/data/scan.hpp"

namespace volute {

/// The samples of consecutive runs, in every coil of the file.
struct SamplePiece {
    /// Where each run starts in the scan's flat list, and where the last one ends.
    std::span<const std::size_t> runStart;
    const Complex* values;
    std::size_t coilPitch;

    [[nodiscard]] std::size_t first() const { return runStart.front(); }
    [[nodiscard]] std::span<const Complex> coil(std::size_t index) const {
        return {values + index * coilPitch, runStart.back() - first()};
    }
};

/// A scan's samples. They are held in memory if there is room, and else read from the file whenever they are needed;
/// both ways give the same bits.
class SampleStore {
public:
    SampleStore() = default;
    /// The scan must outlive this object.
    explicit SampleStore(const Scan& scan) : scan_(&scan) {}

    /// The most positions that are read at once, unless a run is longer.
    static std::size_t pieceSamples(std::size_t coils);

    /// `spareThread` allows a second thread to map the pages.
    void hold(bool spareThread, Observer& observer);
    /// Of a store whose scan has the same readouts.
    void shareHeld(const SampleStore& other) { held_ = other.held_; }
    void release() const { held_ = {}; }
    [[nodiscard]] bool isHeld() const { return held_ != nullptr; }

    /// As they are in the file. The pieces follow from the runs and the number of coils alone.
    void forEachPiece(std::span<const std::size_t> runStart, Observer& observer,
                      const std::function<void(const SamplePiece&)>& visit) const;

    [[nodiscard]] std::size_t coils() const { return fileCoils.size(); }
    /// Writes [index][lane] of some of the coils in use, phased and scaled, with zeros past the last coil.
    void copyScaled(std::span<const std::size_t> indices, std::size_t firstCoil, std::size_t lanes, Complex* out,
                    ThreadPool& pool) const;
    /// [index][coil] in the same way.
    [[nodiscard]] Array<Complex> scaledRows(std::span<const std::size_t> indices, ThreadPool& pool) const;

    /// For each coil in use, its index in the file.
    std::vector<std::size_t> fileCoils;
    /// Multiplying by 2^-exponent brings the largest value near 1, so that squares neither overflow nor vanish.
    int exponent = 0;
    /// On top of any that is added already.
    void addPhase(std::function<double(std::size_t)> phase);
    /// The phase in radians that is added to the samples at a position, if any is.
    std::function<double(std::size_t)> phaseAt;

private:
    void copyRow(const Complex* coilZero, std::size_t coilPitch, std::size_t position, std::size_t firstCoil,
                 std::span<Complex> out) const;

    const Scan* scan_ = nullptr;
    /// [coil][sample]
    mutable std::shared_ptr<const UnclearedArray<Complex>> held_;
};

/// Lets a scan read from these values, [coil][sample] of its readouts as they are now.
void serveFromMemory(Scan& scan, Array<Complex> values);

} // namespace volute
