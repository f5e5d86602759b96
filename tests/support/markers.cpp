#include "tests/support/markers.hpp"

#include <nifti2_io.h>

namespace volute::test {
namespace {

std::vector<Record> marker(Acquired scan, const Point& pixels, const Pose& pose) {
    for (const Point& k : scan.points) {
        scan.samples.emplace_back(std::polar(std::exp(-2 * dot(k, k)), -dot(k, pixels)));
    }
    std::vector<Record> records = recordsOf(scan);
    std::ranges::for_each(records, [&](Record& record) { record.pose = pose; });
    return records;
}

double valueAt(const nifti_image& nifti, std::int64_t index) {
    switch (nifti.datatype) {
    case NIFTI_TYPE_INT16:
        return static_cast<const std::int16_t*>(nifti.data)[index];
    case NIFTI_TYPE_UINT16:
        return static_cast<const std::uint16_t*>(nifti.data)[index];
    default:
        return static_cast<const float*>(nifti.data)[index];
    }
}

} // namespace

Pose obliquePose(double handedness) {
    return {{12, -30, 55},
            {{{handedness * 2 / 3, handedness * 2 / 3, handedness / 3},
              {-2.0 / 3, 1.0 / 3, 2.0 / 3},
              {1.0 / 3, -2.0 / 3, 2.0 / 3}}}};
}

std::vector<Record> markerAt(const Pose& pose) {
    return marker({{64, 64, 1}, 128, makeTrajectory({TrajectoryKind::Radial, 101, 128}, 64)}, {9, -6, 0}, pose);
}

std::vector<Record> markerInVolumeAt(const Pose& pose) {
    return marker({{24, 24, 24}, 24, makeTrajectory({TrajectoryKind::Koosh, 700, 24}, 24), 3}, {4, -3, 5}, pose);
}

std::vector<Record> markerInSlices(const Pose& pose, const std::vector<double>& heights) {
    std::vector<Record> records;
    for (std::size_t slice = 0; slice < heights.size(); ++slice) {
        for (Record& record : markerAt({offsetFrom(pose, {0, 0, heights[slice]}), pose.directions})) {
            record.slice = static_cast<std::uint16_t>(slice);
            std::ranges::for_each(record.samples, [&](Complex& value) { value *= slice == 1 ? 1.0F : 0.01F; });
            records.push_back(record);
        }
    }
    return records;
}

Point offsetFrom(const Pose& pose, const Point& mm) {
    Point place = pose.position;
    for (std::size_t i = 0; i < 9; ++i) {
        place[i % 3] += mm[i / 3] * pose.directions[i / 3][i % 3];
    }
    return place;
}

Point markerIn(const std::string& path, bool byQform) {
    const std::unique_ptr<nifti_image, void (*)(nifti_image*)> nifti(nifti_image_read(path.c_str(), 1),
                                                                     nifti_image_free);
    if (!nifti || (byQform ? nifti->qform_code : nifti->sform_code) == 0) {
        return {std::nan(""), 0, 0};
    }
    double peak = 0;
    for (std::int64_t i = 0; i < nifti->nvox; ++i) {
        peak = std::max(peak, valueAt(*nifti, i));
    }
    std::array<double, 4> voxel{};
    for (std::int64_t i = 0; i < nifti->nvox; ++i) {
        const std::array index{i % nifti->nx, i / nifti->nx % nifti->ny, i / nifti->nx / nifti->ny, std::int64_t{1}};
        const double weight = std::pow(std::max(0.0, valueAt(*nifti, i) - 0.1 * peak), 2);
        std::ranges::transform(voxel, index, voxel.begin(),
                               [&](double sum, std::int64_t at) { return sum + weight * static_cast<double>(at); });
    }
    const nifti_dmat44& toRas = byQform ? nifti->qto_xyz : nifti->sto_xyz;
    Point lps{};
    for (std::size_t i = 0; i < 12; ++i) {
        lps[i / 4] += (i < 8 ? -1 : 1) * toRas.m[i / 4][i % 4] * voxel[i % 4] / voxel[3];
    }
    return lps;
}

} // namespace volute::test
