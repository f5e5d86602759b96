#include "core/compute/cpu/cpu_filter.hpp"

#include "core/compute/cpu/host_storage.hpp"
#include "core/compute/cpu/padded_fft.hpp"

namespace volute::cpu {
namespace {

/// Each plane is transformed, multiplied and transformed back while it is in cache.
class CpuFilter final : public GridFilter {
public:
    CpuFilter(GridPlan plan, const Buffer<Complex>& response, ThreadPool& pool, const Observer& observer)
        : plan_(std::move(plan)), pool_(pool), observer_(observer),
          rows_(plan_.dimensions == 3 ? plan_.axes[1].gridSize : 1), gains_(hostBuffer<float>(volumeOf(plan_.grid()))),
          fft_(plan_, pool, observer) {
        Backend::requireSize(response.size(), gains_.size());
        for (std::size_t worker = 0; worker < pool.size(); ++worker) {
            planes_.push_back(hostBuffer<Complex>(rows_ * plan_.rowPitch() * plan_.lanes));
        }
        const GridPlan whole = plan_.ofWholeGrid();
        PaddedFft spectrum(whole, pool, observer);
        spectrum.imageToSlices(valuesOf(response));
        pool.run(plan_.planeAxis().gridSize, [&](std::size_t plane, std::size_t worker) {
            spectrum.sliceToPlane(plane, valuesOf(planes_[worker]), worker);
            forEachCell(plane, worker, 1, [](float& gain, const Complex* cell) { gain = cell->real(); });
        });
    }

    void apply(Buffer<Complex>& image) override {
        Backend::requireSize(image.size(), plan_.voxels() * plan_.lanes);
        fft_.imageToSlices(valuesOf(image));
        pool_.run(plan_.planeAxis().gridSize, [this](std::size_t plane, std::size_t worker) {
            observer_.throwIfStopped();
            fft_.sliceToPlane(plane, valuesOf(planes_[worker]), worker);
            plan_.lanes == 1 ? multiply<1>(plane, worker) : multiply<wideLanes>(plane, worker);
            fft_.planeToSlice(plane, valuesOf(planes_[worker]), worker);
        });
        fft_.slicesToImage(valuesOf(image));
    }

private:
    template <std::size_t Lanes> void multiply(std::size_t plane, std::size_t worker) {
        forEachCell(plane, worker, Lanes, [](float gain, Complex* cell) {
            for (std::size_t part = 0; part < 2 * Lanes; ++part) {
                reinterpret_cast<float*>(cell)[part] *= gain;
            }
        });
    }

    template <class Visit>
    void forEachCell(std::size_t plane, std::size_t worker, std::size_t lanes, const Visit& visit) {
        const std::size_t columns = plan_.axes[0].gridSize;
        float* gains = valuesOf(gains_) + plane * rows_ * columns;
        Complex* cells = valuesOf(planes_[worker]);
        for (std::size_t y = 0; y < rows_; ++y, gains += columns, cells += plan_.rowPitch() * lanes) {
            for (std::size_t x = 0; x < columns; ++x) {
                visit(gains[x], cells + x * lanes);
            }
        }
    }

    GridPlan plan_;
    ThreadPool& pool_;
    const Observer& observer_;
    std::size_t rows_;
    Buffer<float> gains_;
    PaddedFft fft_;
    std::vector<Buffer<Complex>> planes_;
};

} // namespace

std::unique_ptr<GridFilter> makeFilter(GridPlan plan, const Buffer<Complex>& response, ThreadPool& pool,
                                       const Observer& observer) {
    return std::make_unique<CpuFilter>(std::move(plan), response, pool, observer);
}

} // namespace volute::cpu
