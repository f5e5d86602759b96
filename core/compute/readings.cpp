#include "core/compute/readings.hpp"
#include "core/base/scope_exit.hpp"

namespace volute {

Readings::Readings(Backend& backend)
    : backend_(backend), defers_(backend.preferences(2).defersReadings),
      places_(backend.allocate<Reading>(defers_ ? capacity : 0)) {
    pending_.reserve(places_.size());
}

void Readings::addProduct(Input a, Input b, double& sum) { ask({a, b, &sum, std::nullopt}); }

void Readings::addProduct(Input a, Input b, double& sum, const Layout& layout) { ask({a, b, &sum, layout}); }

void Readings::ask(const Product& product) {
    if (defers_) {
        backend_.productInto(product.a, product.b, nextPlace());
        pending_.emplace_back(product);
    } else {
        settle(product, backend_.innerProduct(product.a, product.b).real());
    }
}

void Readings::watch(Input values, const Layout& layout, ValueScan* found) {
    if (defers_) {
        backend_.scanInto(values, nextPlace());
        pending_.emplace_back(Watched{values, layout, found});
    } else if (const ValueScan scan = volute::watch(backend_, values, layout); found != nullptr) {
        *found = scan;
    }
}

BufferView<Reading> Readings::nextPlace() {
    if (pending_.size() == capacity) {
        fetch();
    }
    return BufferView(places_).subview(pending_.size(), 1);
}

void Readings::settle(const Product& product, double value) {
    if (product.layout && !std::isfinite(value)) {
        volute::watch(backend_, product.a, *product.layout);
        volute::watch(backend_, product.b, *product.layout);
        throw ValueFault({.layout = {"an inner product"}, .found = ValueScan::of(0, static_cast<float>(value), 0)});
    }
    *product.sum += value;
}

void Readings::fetch() {
    if (pending_.empty()) {
        return;
    }
    // Also after a fault, when the results' variables are gone.
    const ScopeExit ending([this] { pending_.clear(); });
    std::array<Reading, capacity> values;
    backend_.download<Reading>(BufferView(places_).subview(0, pending_.size()),
                               std::span(values).first(pending_.size()));
    for (std::size_t index = 0; index < pending_.size(); ++index) {
        if (const auto* product = std::get_if<Product>(&pending_[index])) {
            settle(*product, values[index].product[0]);
            continue;
        }
        const Watched& watched = std::get<Watched>(pending_[index]);
        requireFinite(backend_, watched.values, watched.layout, values[index].scan);
        if (watched.found != nullptr) {
            *watched.found = values[index].scan;
        }
    }
}

} // namespace volute
