#pragma once

#include "core/compute/backend.hpp"
#include "core/compute/cpu/map_kernels.hpp"
#include "core/compute/cpu/row_fft.hpp"
#include "core/compute/cpu/workspace.hpp"

namespace volute::cpu {

/// The step between an image block and its grid. The last axis is transformed into slices, and the other axes plane
/// by plane and in cache, so only the last axis is ever oversampled in memory.
class PaddedFft {
public:
    /// All three must outlive this object.
    PaddedFft(const GridPlan& plan, Workspace& workspace, const Observer& observer);

    static double workspaceBytes(const GridPlan& plan, std::size_t threads);

    // Of all the channels.
    void imageToSlices(Input image);
    void slicesToImage(Output image);
    // Of one channel, in any layout or through coil maps. Some columns at a time pass through a tile in cache.
    void imageToSlices(const StridedInput& images);
    void slicesToImage(const StridedOutput& images);
    void imageToSlices(const MappedImage& from);
    void slicesToImage(const CombinedImage& to);

    /// The planes of the channels are numbered one after the other.
    void slicesToPlanes(const PlaneGroup& group, std::size_t worker);
    /// Overwrites the cells too.
    void planesToSlices(const PlaneGroup& group, std::size_t worker);

private:
    /// Values that lie at one place in every plane of the image.
    struct Columns {
        std::size_t channel;
        std::size_t first;
        std::size_t count;
        Complex* slices;
        Complex* tile;
        Complex* scratch;
    };

    template <class Work> void forColumns(const Work& work);
    /// Whether the FFT reads and writes a block itself, and not through a tile.
    [[nodiscard]] bool reachesBlocks() const;
    /// In a block.
    [[nodiscard]] std::size_t offsetOf(const Columns& columns) const;
    /// fill() writes their tile.
    template <class Fill> void tileToSlices(const Columns& columns, const Fill& fill) const;
    void slicesToTile(const Columns& columns) const;
    template <class T, class Move>
    void forTile(const Strided<T>& images, const Columns& columns, const Move& move) const;
    [[nodiscard]] MapTile mapTileOf(const Complex* maps, const Columns& columns) const;
    template <class Visit> void forEachRowGroup(const PlaneGroup& group, const Visit& visit) const;
    [[nodiscard]] PlaneGroup slicesOf(PlaneGroup group) const;

    const GridPlan& plan_;
    Workspace& workspace_;
    const Observer& observer_;
    /// Values in a plane of the image, and from one slice to the next.
    std::size_t imagePlane_;
    std::size_t slicePitch_;
    /// Values in a row of the image, and from one row of the grid to the next.
    std::size_t imageRow_;
    std::size_t gridRow_;
    RowFft alongX_;
    /// In 2D, y is the axis across the planes.
    std::optional<ColumnFft> alongY_;
    ColumnFft acrossPlanes_;
    ColumnFft acrossTile_;
};

} // namespace volute::cpu
