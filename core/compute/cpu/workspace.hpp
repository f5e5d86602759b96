#pragma once

#include "core/base/observer.hpp"
#include "core/base/thread_pool.hpp"
#include "core/compute/cpu/host_storage.hpp"
#include "core/compute/grid_plan.hpp"

#include <memory>
#include <span>

namespace volute::cpu {

/// Memory that holds nothing from one call to the next. It grows when a plan is made, and never when one runs.
class Scratch {
public:
    /// Room for `copies` arrays of this many values, each aligned to a cache line.
    void reserve(std::size_t values, std::size_t copies = 1) {
        if (values > pitch_) {
            constexpr std::size_t lineValues = 8;
            const std::size_t pitch = divideUp(values, lineValues) * lineValues;
            pitch_ = 0;
            storage_.reset();
            storage_ = std::make_unique<HostStorage>(pitch * copies * sizeof(Complex));
            first_ = HostStorage::addressOf<Complex>(*storage_);
            pitch_ = pitch;
        }
    }

    [[nodiscard]] Complex* operator[](std::size_t copy) const { return first_ + copy * pitch_; }

private:
    std::unique_ptr<HostStorage> storage_;
    Complex* first_ = nullptr;
    std::size_t pitch_ = 0;
};

/// Neighbouring planes of the grid, each with rows of GridPlan::rowPitch().
struct PlaneGroup {
    /// In 2D a plane is one row, and the FFT along it needs several to fill its vectors.
    static std::size_t mostFor(const GridPlan& plan) { return plan.dimensions == 2 ? wideLanes / plan.lanes : 1; }

    std::size_t first = 0;
    std::size_t count = 0;
    std::array<Complex*, wideLanes> planes{};
    /// In 3D, 0 for each row that no sample reaches. Empty if all count.
    std::span<const std::uint8_t> usedRows;

    [[nodiscard]] std::span<Complex* const> cells() const { return std::span(planes).first(count); }
};

/// A backend runs one plan at a time, so all that are alive share this. A series of 100 frames then needs it once.
struct Workspace {
    explicit Workspace(ThreadPool& threads) : pool(threads) {}

    ThreadPool& pool;
    Scratch slices;
    // For each worker.
    Scratch lines;
    Scratch planes;

    Scratch tiles;
};

} // namespace volute::cpu
