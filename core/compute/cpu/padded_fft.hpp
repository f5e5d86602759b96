#pragma once

#include "core/compute/cpu/column_fft.hpp"
#include "core/compute/cpu/row_fft.hpp"
#include "core/compute/cpu/workspace.hpp"
#include "core/compute/strided.hpp"

namespace volute::cpu {

/// The step between an image block and its grid. The last axis is transformed into slices, and the other axes plane
/// by plane and in cache, so only the last axis is ever oversampled in memory.
class PaddedFft {
public:
    /// All three must outlive this object.
    PaddedFft(const GridPlan& plan, Workspace& workspace, const Observer& observer);

    static double workspaceBytes(const GridPlan& plan, std::size_t threads);

    // Of all the channels.
    void imageToSlices(const Complex* image);
    void slicesToImage(Complex* image);
    // Of one channel in any layout. A task's columns pass through a tile that stays in cache.
    void imageToSlices(const StridedInput& images);
    void slicesToImage(const StridedOutput& images);
    /// `cells` are rows of GridPlan::rowPitch(). The planes of the channels are numbered one after the other.
    void sliceToPlane(std::size_t plane, Complex* cells, std::size_t worker);
    /// Overwrites the cells too.
    void planeToSlice(std::size_t plane, Complex* cells, std::size_t worker);

private:
    template <class Work> void forColumns(const Work& work);
    template <class T> void reserveTiles(const Strided<T>& images);
    template <class T, class Move>
    void forTile(const Strided<T>& images, std::size_t first, std::size_t columns, Complex* tile,
                 const Move& move) const;
    void rowToGrid(const Complex* image, Complex* grid, Complex* scratch) const;
    void rowToImage(const Complex* grid, Complex* image, Complex* scratch) const;

    const GridPlan& plan_;
    Workspace& workspace_;
    const Observer& observer_;
    // Of the first two, the lanes choose one. In 2D, y is the axis across the planes.
    std::unique_ptr<RowFft> oneLaneAlongX_;
    std::unique_ptr<ColumnFft> alongX_;
    std::unique_ptr<ColumnFft> alongY_;
    ColumnFft acrossPlanes_;
    std::size_t sliceValues_;
    std::size_t slicePitch_;
    std::size_t imageRow_;
    std::size_t gridRow_;
};

} // namespace volute::cpu
