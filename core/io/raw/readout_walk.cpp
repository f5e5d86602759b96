#include "core/io/raw/readout_walk.hpp"

#include <numeric>

namespace volute {

ReadoutWalk::ReadoutWalk(ArrayAxes axes) : axes_(std::move(axes)) {
    std::vector<std::size_t> fastestFirst(axes_.size());
    std::iota(fastestFirst.begin(), fastestFirst.end(), 0);
    std::ranges::stable_sort(fastestFirst, {}, [this](std::size_t index) { return axes_[index].stride; });
    for (const std::size_t index : fastestFirst) {
        if (axes_[index].role == AxisRole::Sample) {
            sampleAxis_ = index;
        } else {
            (axes_[index].role == AxisRole::Coil ? coilAxes_ : readoutAxes_).push_back(index);
        }
    }
}

std::vector<std::size_t> ReadoutWalk::offsets(const std::vector<std::size_t>& strides,
                                              const std::vector<std::size_t>& chosen) const {
    std::vector<std::size_t> all{0};
    for (const std::size_t axis : chosen) {
        const std::size_t before = all.size();
        all.resize(before * axes_[axis].size);
        for (std::size_t i = before; i < all.size(); ++i) {
            all[i] = all[i - before] + strides[axis];
        }
    }
    return all;
}

std::size_t ReadoutWalk::coils() const { return offsets(std::vector<std::size_t>(axes_.size()), coilAxes_).size(); }

std::vector<Readout> ReadoutWalk::readouts() const {
    // A counter is an offset too, with strides that run over the axes of its role alone.
    const auto counters = [this](AxisRole role) {
        std::vector<std::size_t> strides(axes_.size());
        std::size_t stride = 1;
        for (const std::size_t axis : readoutAxes_) {
            if (axes_[axis].role == role) {
                strides[axis] = stride;
                stride *= axes_[axis].size;
            }
        }
        return offsets(strides, readoutAxes_);
    };
    const std::vector<std::size_t> slices = counters(AxisRole::Slice);
    const std::vector<std::size_t> echoes = counters(AxisRole::Echo);
    const std::vector<std::size_t> frames = counters(AxisRole::Frame);
    const std::vector<std::size_t> averages = counters(AxisRole::Average);
    const std::vector<std::size_t> lines = counters(AxisRole::Readout);
    const std::vector<std::size_t> partitions = counters(AxisRole::Partition);
    const std::size_t samples = axes_[sampleAxis_].size;
    // Of several axes of frames, the fastest counts phases and the others repetitions, if those have room for them.
    const auto fastest = std::ranges::find_if(
        readoutAxes_, [&](std::size_t axis) { return axes_[axis].role == AxisRole::Frame && axes_[axis].size > 1; });
    const std::size_t count = frames.empty() ? 1 : std::ranges::max(frames) + 1;
    const std::size_t phases = fastest != readoutAxes_.end() && count <= UINT16_MAX ? axes_[*fastest].size : count;
    std::vector<Readout> list(slices.size());
    for (std::size_t i = 0; i < list.size(); ++i) {
        list[i] = {.fileIndex = i,
                   .first = i * samples,
                   .samples = samples,
                   .slice = slices[i],
                   .echo = echoes[i],
                   .phase = frames[i] % phases,
                   .repetition = static_cast<std::uint16_t>(frames[i] / phases),
                   .average = averages[i],
                   .line = lines[i],
                   .partition = partitions[i]};
    }
    return list;
}

ReadoutWalk::Starts ReadoutWalk::starts() const {
    auto strides = mapped<std::vector<std::size_t>>(axes_, &ArrayAxis::stride);
    return {offsets(strides, coilAxes_), offsets(strides, readoutAxes_), strides[sampleAxis_]};
}

} // namespace volute
