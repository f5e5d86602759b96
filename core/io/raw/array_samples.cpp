#include "core/io/raw/scan_sources.hpp"

#include "core/io/file/input_file.hpp"

namespace volute {
namespace {

/// One call of the reader. Offsets count the array's values.
struct Reading {
    const ReadoutWalk::Starts& starts;
    const Scan& scan;
    std::span<Complex> out;
    Observer& observer;

    [[nodiscard]] std::size_t startOf(const Readout& readout) const {
        return starts.readouts[readout.fileIndex] + readout.discardedBefore * starts.step;
    }
    [[nodiscard]] std::size_t lastOf(const Readout& readout) const {
        return startOf(readout) + (readout.samples - 1) * starts.step;
    }

    /// Copies what lies in `values`, which are the array's from `first` on.
    void copyFrom(const StoredValues& values, std::size_t first) const {
        const std::size_t end = first + values.count;
        for (const Readout& readout : scan.readouts) {
            if (startOf(readout) >= end || lastOf(readout) + starts.coils.back() < first) {
                continue;
            }
            observer.throwIfStopped();
            for (std::size_t coil = 0; coil < scan.coils; ++coil) {
                const std::size_t start = starts.coils[coil] + startOf(readout);
                const auto samplesBefore = [&](std::size_t offset) {
                    return offset <= start ? 0 : std::min(readout.samples, divideUp(offset - start, starts.step));
                };
                for (std::size_t i = samplesBefore(first), last = samplesBefore(end); i < last; ++i) {
                    out[coil * scan.sampleCount() + readout.first + i] =
                        values.singleAt(start + i * starts.step - first);
                }
            }
        }
    }

    /// Calls take(offset, destination) for each stretch that is unbroken in the array. The step must be 1.
    template <class Take> void forEachStretch(const Take& take) const {
        for (std::size_t coil = 0; coil < scan.coils; ++coil) {
            observer.step("read", coil, scan.coils);
            for (auto begin = scan.readouts.begin(); begin != scan.readouts.end();) {
                const auto last =
                    std::adjacent_find(begin, scan.readouts.end(), [this](const Readout& a, const Readout& b) {
                        return lastOf(a) + 1 != startOf(b);
                    });
                const std::size_t end = last == scan.readouts.end() ? scan.sampleCount() : last->first + last->samples;
                take(starts.coils[coil] + startOf(*begin),
                     out.subspan(coil * scan.sampleCount() + begin->first, end - begin->first));
                begin = last == scan.readouts.end() ? last : last + 1;
            }
        }
    }
};

class PlainFile {
public:
    PlainFile(const std::string& path, const PlainLayout& layout) : file_(path), layout_(layout) {}

    void read(const Reading& reading) {
        std::size_t first = std::numeric_limits<std::size_t>::max();
        std::size_t end = 0;
        for (const Readout& readout : reading.scan.readouts) {
            first = std::min(first, reading.startOf(readout));
            end = std::max(end, reading.lastOf(readout) + reading.starts.coils.back() + 1);
        }
        // Short stretches are taken out of windows, unless they lie far apart. A call costs about as much as 500
        // values.
        const std::size_t readouts = reading.scan.readouts.size();
        if (reading.starts.step == 1 &&
            (reading.scan.sampleCount() >= 32 * readouts || first + 500 * readouts * reading.scan.coils < end)) {
            reading.forEachStretch([this](std::size_t offset, std::span<Complex> out) { readStretch(offset, out); });
            return;
        }
        for (; first < end; first += windowValues) {
            reading.observer.step("read", first, end);
            reading.copyFrom(window(first, end - first), first);
        }
    }

private:
    static constexpr std::size_t windowValues = std::size_t{1} << 19;

    [[nodiscard]] std::size_t valueBytes() const { return 2 * layout_.type.bytes; }

    const StoredValues& window(std::size_t first, std::size_t mostValues) {
        window_.count = std::min(windowValues, mostValues);
        window_.bytes.resize(window_.count * valueBytes());
        file_.read(layout_.offset + first * valueBytes(), window_.bytes);
        if (layout_.bigEndian) {
            window_.swapBytes();
        }
        return window_;
    }

    void readStretch(std::size_t offset, std::span<Complex> out) {
        if (layout_.type == NumberType{} && !layout_.bigEndian) {
            file_.read(layout_.offset + offset * valueBytes(), std::as_writable_bytes(out));
            return;
        }
        for (std::size_t done = 0; done < out.size(); done += windowValues) {
            const StoredValues& values = window(offset + done, out.size() - done);
            for (std::size_t i = 0; i < values.count; ++i) {
                out[done + i] = values.singleAt(i);
            }
        }
    }

    InputFile file_;
    PlainLayout layout_;
    StoredValues window_{.type = layout_.type, .parts = StoredValues::Parts::Interleaved};
};

} // namespace

decltype(Scan::readSamples) sampleReader(const StoredArray& array, const ReadoutWalk& walk) {
    return [array, starts = walk.starts()](const Scan& scan, std::span<Complex> out, Observer& observer) {
        const Reading reading{starts, scan, out, observer};
        if (array.plain) {
            PlainFile(array.files.front(), *array.plain).read(reading);
        } else {
            reading.copyFrom(array.load(), 0);
        }
    };
}

} // namespace volute
