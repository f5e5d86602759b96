#pragma once

#include "ui/model/document.hpp"
#include "ui/model/workspace_file.hpp"

namespace volute::ui {

/// All scans that are open, with their results. The document shows one of them.
class Workspace : public QObject {
    Q_OBJECT

public:
    using ScanPointer = std::shared_ptr<OpenScan>;
    using ResultPointer = std::shared_ptr<Result>;

    explicit Workspace(QObject* parent = nullptr);

    Document& document() { return document_; }
    [[nodiscard]] const std::vector<ScanPointer>& scans() const { return scans_; }
    /// While a file is being looked at, before the document turns to it.
    [[nodiscard]] bool isOpening() const { return opening_ > 0; }
    /// With its scan's name in front, unless that is the one on show.
    [[nodiscard]] QString titleOf(const Result& result) const;
    /// Of all scans, in the order of the list.
    [[nodiscard]] std::vector<ResultPointer> results() const;

    /// The files of all scans, their options and their references, which nothing may be written over.
    [[nodiscard]] std::vector<std::string> inputs() const;

    /// Without options, a scan that is open keeps its own. Any other takes those that are carried over, those that it
    /// last had, or the defaults with the method left to Volute. A file that is no scan changes nothing.
    void open(const std::string& input, const std::optional<Recipe>& recipe);
    void show(const ScanPointer& scan);
    /// If it is opened again in this run, it has its kept results and its view back.
    void close(const ScanPointer& scan);
    /// For one whose file has been moved.
    void relocate(const ScanPointer& scan, const std::string& input);
    /// Makes a result's options the present ones.
    void use(const ResultPointer& result);
    void remove(const ResultPointer& result);
    /// Shows the result of these options beside the image.
    void compareWith(const Recipe& recipe);
    /// The present lambda, and two on each side of it.
    void sweepLambda();
    void addReference(const std::string& path);
    /// After a change to a result's name or flags.
    void resultsEdited();

    [[nodiscard]] StoredWorkspace stored() const;
    /// Its scans join the open ones, or replace those with the same input.
    void resume(const StoredWorkspace& workspace);

    /// Whether a new scan takes the options of the one on show.
    bool carriesOptions = false;

signals:
    /// The scans, or their results.
    void changed();
    /// With where its options came from, if the user did not just give them.
    void scanOpened(const std::string& input, const QString& remark);

private:
    [[nodiscard]] ScanPointer scanOf(const Result& result) const;
    void add(const std::string& input, const std::optional<Recipe>& recipe);
    /// Closes a new scan that turns out to be unreadable.
    void judgeNewScan();
    /// Starts on the results that are on show and not yet made.
    void makeResults();

    std::vector<ScanPointer> scans_;
    /// The last few, without their images.
    std::vector<ScanWork> closed_;
    /// Until the first job of a new scan has ended: that scan, and the one that was on show.
    std::weak_ptr<OpenScan> new_;
    std::weak_ptr<OpenScan> before_;
    /// Those that the worker has been asked for since it last dropped everything.
    std::vector<std::weak_ptr<Result>> asked_;
    int opening_ = 0;
    /// Looks whether files have been rewritten.
    QTimer watch_;
    Document document_;
};

} // namespace volute::ui
