#pragma once

#include "core/compute/watch.hpp"

#include <variant>

namespace volute {

/// Inner products and watches whose results come back together, since each wait leaves a GPU idle. The CPU works each
/// out at once. A result's variable must last, and its arrays must keep their bad values, until `fetch`.
class Readings {
public:
    explicit Readings(Backend& backend);

    /// sum += Re Σ conj(a) · b
    void addProduct(Input a, Input b, double& sum);
    /// The same, with a ValueFault unless that is finite. It is so exactly if both are, which watches them at no cost.
    void addProduct(Input a, Input b, double& sum, const Layout& layout);
    /// A ValueFault unless all values are finite.
    void watch(Input values, const Layout& layout, ValueScan* found = nullptr);
    /// Waits once, and throws the first fault. Allocates nothing if there is none.
    void fetch();

private:
    struct Product {
        Input a;
        Input b;
        double* sum;
        std::optional<Layout> layout;
    };
    struct Watched {
        Input values;
        Layout layout;
        ValueScan* found;
    };
    static constexpr std::size_t capacity = 32;

    void ask(const Product& product);
    void settle(const Product& product, double value);
    BufferView<Reading> nextPlace();

    Backend& backend_;
    bool defers_;
    Buffer<Reading> places_;
    std::vector<std::variant<Product, Watched>> pending_;
};

} // namespace volute
