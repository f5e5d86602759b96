#pragma once

#include "ui/image/pane.hpp"
#include "ui/model/document.hpp"

namespace volute::ui {

/// Scores and subtracts panes, of which the first is the lead. Scores are worked out off the GUI thread, and kept.
class Comparer : public QObject {
    Q_OBJECT

public:
    explicit Comparer(Document& document) : document_(document) {}

    /// Writes the footers: against the first reference among them, or else against the lead.
    void score(std::vector<Pane>& panes);
    /// Each that can be compared becomes the lead minus itself.
    void subtract(std::vector<Pane>& panes, ViewState& view);
    void forgetAllBut(const std::vector<Pane>& panes);
    [[nodiscard]] bool isWaiting() const { return awaitsAgreement_; }

signals:
    /// A score that was missing.
    void learned();

private:
    using AgreementKey = std::tuple<Shown, Shown, std::size_t, std::size_t>;

    /// With the second as the reference. Nothing until it is known, or if the two cannot be compared.
    std::optional<Agreement> agreementOf(const Pane& one, const Pane& other);

    Document& document_;
    std::map<AgreementKey, std::optional<Agreement>> agreements_;
    bool awaitsAgreement_ = false;
};

} // namespace volute::ui
