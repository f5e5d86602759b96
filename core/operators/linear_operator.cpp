#include "core/operators/linear_operator.hpp"

namespace volute {

void LinearOperator::normal(Input x, Output out) {
    if (!mapped_) {
        mapped_ = backend().allocate<Complex>(range_.values());
    }
    forward(x, *mapped_);
    adjoint(*mapped_, out);
}

Buffer<Complex> LinearOperator::applied(Input x) {
    Buffer<Complex> y = backend().allocate<Complex>(range_.values());
    forward(x, y);
    return y;
}

Chain::Chain(std::vector<std::unique_ptr<LinearOperator>> links)
    : LinearOperator(links.at(0)->backend(), links.front()->domain(), links.back()->range()), links_(std::move(links)) {
    for (std::size_t link = 1; link < links_.size(); ++link) {
        between_.push_back(backend().allocate<Complex>(links_[link]->domain().values()));
    }
}

void Chain::forward(Input x, Output y) {
    for (std::size_t link = 0; link < links_.size(); ++link) {
        links_[link]->forward(link == 0 ? x : between_[link - 1], link < between_.size() ? between_[link] : y);
    }
}

void Chain::adjoint(Input y, Output x) {
    for (std::size_t link = links_.size(); link-- > 0;) {
        links_[link]->adjoint(link < between_.size() ? between_[link] : y, link == 0 ? x : between_[link - 1]);
    }
}

} // namespace volute
