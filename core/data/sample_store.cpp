#include "core/data/sample_store.hpp"

#include <bit>
#include <numeric>

namespace volute {
namespace {

/// Stretches of a scan's readouts, as a scan that its reader can fill.
class Excerpt {
public:
    explicit Excerpt(const Scan& whole) : whole_(whole), part_{.coils = whole.coils} {}

    /// Positions come in rising order. Returns where the first of them lies in the excerpt.
    std::size_t add(std::size_t begin, std::size_t end) {
        while (end > end_) {
            if (end_ < readoutEnd_ && begin < readoutEnd_) {
                lengthen(std::min(end, readoutEnd_) - end_);
            } else {
                startAt(std::max(begin, end_));
            }
        }
        return part_.sampleCount() - (end_ - begin);
    }

    [[nodiscard]] std::size_t samples() const { return part_.sampleCount(); }

    void read(UnclearedArray<Complex>& values) const {
        if (values.capacity() < samples() * whole_.coils) {
            values = UnclearedArray<Complex>(); // so that nothing is copied
        }
        values.resize(samples() * whole_.coils);
        Observer unseen;
        whole_.readSamples(part_, values, unseen);
    }

private:
    void startAt(std::size_t position) {
        Readout readout = whole_.readoutAt(position);
        readoutEnd_ = readout.first + readout.samples;
        readout.discardedBefore += position - readout.first;
        readout.discardedAfter += readoutEnd_ - position;
        readout.first = samples();
        readout.samples = 0;
        part_.readouts.push_back(readout);
        end_ = position;
        lengthen(1);
    }

    void lengthen(std::size_t count) {
        part_.readouts.back().samples += count;
        part_.readouts.back().discardedAfter -= count;
        end_ += count;
    }

    const Scan& whole_;
    Scan part_;
    // Positions in the whole scan.
    std::size_t end_ = 0;
    std::size_t readoutEnd_ = 0;
};

} // namespace

std::size_t SampleStore::pieceSamples(std::size_t coils) {
    return std::max<std::size_t>(4096, (std::size_t{1} << 21) / coils);
}

void SampleStore::hold(bool spareThread, Observer& observer) {
    const auto values = std::make_shared<UnclearedArray<Complex>>(scan_->coils * scan_->sampleCount());
    const std::jthread helper =
        spareThread ? mapPagesAhead(std::as_writable_bytes(std::span(*values))) : std::jthread();
    scan_->readSamples(*scan_, *values, observer);
    held_ = values;
}

void SampleStore::forEachPiece(std::span<const std::size_t> runStart, Observer& observer,
                               const std::function<void(const SamplePiece&)>& visit) const {
    UnclearedArray<Complex> values;
    for (auto begin = runStart.begin(); begin + 1 < runStart.end();) {
        observer.step("screen", *begin, runStart.back());
        const auto end = std::upper_bound(begin + 2, runStart.end(), *begin + pieceSamples(scan_->coils));
        const std::span<const std::size_t> runs(begin, end);
        if (held_) {
            visit({runs, held_->data() + runs.front(), scan_->sampleCount()});
        } else {
            Excerpt excerpt(*scan_);
            excerpt.add(runs.front(), runs.back());
            excerpt.read(values);
            visit({runs, values.data(), excerpt.samples()});
        }
        begin = end - 1;
    }
}

void SampleStore::addPhase(std::function<double(std::size_t)> phase) {
    if (phaseAt) {
        phase = [earlier = phaseAt, later = phase](std::size_t at) { return earlier(at) + later(at); };
    }
    phaseAt = std::move(phase);
}

void SampleStore::copyRow(const Complex* coilZero, std::size_t coilPitch, std::size_t position, std::size_t firstCoil,
                          std::span<Complex> out) const {
    const std::size_t used = std::min(out.size(), coils() - firstCoil);
    // 2^-exponent, from its bits. In double, where it exists for every exponent of a float.
    const auto scale = std::bit_cast<double>(static_cast<std::uint64_t>(1023 - exponent) << 52U);
    const auto copyTimes = [&](auto factor) {
        for (std::size_t lane = 0; lane < out.size(); ++lane) {
            const Complex value = lane < used ? coilZero[fileCoils[firstCoil + lane] * coilPitch] : Complex();
            out[lane] = Complex(std::complex<double>(value) * factor);
        }
    };
    if (phaseAt) {
        copyTimes(std::polar(scale, phaseAt(position)));
    } else {
        copyTimes(scale);
    }
}

void SampleStore::copyScaled(std::span<const std::size_t> indices, std::size_t firstCoil, std::size_t lanes,
                             Complex* out, ThreadPool& pool) const {
    if (held_) {
        pool.runRanges(indices.size(), [&, pitch = scan_->sampleCount()](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) {
                copyRow(held_->data() + indices[i], pitch, indices[i], firstCoil, {out + i * lanes, lanes});
            }
        });
        return;
    }
    Array<std::size_t> order(indices.size());
    std::iota(order.begin(), order.end(), 0);
    if (!std::ranges::is_sorted(indices)) {
        std::ranges::sort(order, {}, [&](std::size_t i) { return indices[i]; });
    }
    UnclearedArray<Complex> values;
    Array<std::size_t> places;
    for (std::size_t done = 0; done < order.size(); done += places.size()) {
        Excerpt excerpt(*scan_);
        const std::size_t enough = pieceSamples(scan_->coils);
        for (places.clear(); done + places.size() < order.size() && excerpt.samples() < enough;) {
            const std::size_t position = indices[order[done + places.size()]];
            places.push_back(excerpt.add(position, position + 1));
        }
        excerpt.read(values);
        pool.runRanges(places.size(), [&, pitch = excerpt.samples()](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) {
                const std::size_t row = order[done + i];
                copyRow(&values[places[i]], pitch, indices[row], firstCoil, {out + row * lanes, lanes});
            }
        });
    }
}

Array<Complex> SampleStore::scaledRows(std::span<const std::size_t> indices, ThreadPool& pool) const {
    Array<Complex> rows(indices.size() * coils());
    copyScaled(indices, 0, coils(), rows.data(), pool);
    return rows;
}

void serveFromMemory(Scan& scan, Array<Complex> values) {
    const auto stored =
        std::make_shared<const std::pair<std::vector<Readout>, Array<Complex>>>(scan.readouts, std::move(values));
    scan.readSamples = [stored](const Scan& self, std::span<Complex> out, Observer& /*observer*/) {
        const auto& [readouts, all] = *stored;
        for (const Readout& readout : self.readouts) {
            const Readout& whole = *std::ranges::lower_bound(readouts, readout.fileIndex, {}, &Readout::fileIndex);
            const std::size_t start = whole.first + readout.discardedBefore - whole.discardedBefore;
            for (std::size_t coil = 0; coil < self.coils; ++coil) {
                std::copy_n(&all[coil * (all.size() / self.coils) + start], readout.samples,
                            &out[coil * self.sampleCount() + readout.first]);
            }
        }
    };
}

} // namespace volute
