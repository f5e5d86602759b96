#pragma once

#include "core/compute/backend.hpp"

#include <memory>
#include <optional>
#include <vector>

namespace volute {

/// A linear map A between arrays on one backend, which must outlive it. Input and output never overlap.
class LinearOperator {
public:
    LinearOperator(Backend& backend, const Shape& domain, const Shape& range)
        : backend_(&backend), domain_(domain), range_(range) {}
    LinearOperator(LinearOperator&&) = default;
    virtual ~LinearOperator() = default;

    [[nodiscard]] Backend& backend() const { return *backend_; }
    [[nodiscard]] const Shape& domain() const { return domain_; }
    [[nodiscard]] const Shape& range() const { return range_; }

    /// y = A x
    virtual void forward(Input x, Output y) = 0;
    /// x = Aᴴ y
    virtual void adjoint(Input y, Output x) = 0;
    /// out = Aᴴ A x. Only the first call may allocate.
    virtual void normal(Input x, Output out);
    /// The same for one frame's image, of an operator that keeps its frames apart.
    virtual void normalOfFrame(std::size_t /*frame*/, Input /*image*/, Output /*out*/) {
        throw std::logic_error("this operator mixes its frames");
    }
    Buffer<Complex> applied(Input x);

private:
    Backend* backend_;
    Shape domain_;
    Shape range_;
    std::optional<Buffer<Complex>> mapped_;
};

/// All that least squares needs of the data y.
struct BackProjection {
    Buffer<Complex> image; ///< Aᴴ y
    double energy = 0;     ///< yᴴ y
};

/// An operator that knows the samples which it models.
class ScanOperator : public LinearOperator {
public:
    using LinearOperator::LinearOperator;
    /// Of the measured samples times W^½. They do not stay on the device.
    virtual BackProjection backProject() = 0;
};

/// Operators that are applied one after the other, from the first in the list.
class Chain final : public LinearOperator {
public:
    explicit Chain(std::vector<std::unique_ptr<LinearOperator>> links);

    void forward(Input x, Output y) override;
    void adjoint(Input y, Output x) override;

private:
    std::vector<std::unique_ptr<LinearOperator>> links_;
    std::vector<Buffer<Complex>> between_;
};

} // namespace volute
