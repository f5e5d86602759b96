#include "ui/model/workspace.hpp"

#include "core/io/formats.hpp"
#include "core/io/images/reference.hpp"
#include "ui/model/memory.hpp"

#include <filesystem>

namespace volute::ui {
namespace {

std::string wholePath(const std::string& path) { return std::filesystem::absolute(path).lexically_normal().string(); }

std::optional<Error> whyNoScan(const std::string& input) {
    try {
        recogniseFormat(ArrayName(input));
        return std::nullopt;
    } catch (...) {
        return currentError(input);
    }
}

std::shared_ptr<const Outcome> outcomeOf(const std::string& input, const Result& result, Session& session,
                                         Observer& observer) {
    Outcome outcome{input, result.recipe};
    if (result.reference.empty()) {
        // Its iterates are not the document's.
        PartObserver aside(observer, 0, 1);
        reconstructInto(outcome, session, aside);
    } else {
        outcome.input = result.reference;
        try {
            outcome.picture = Picture::of(readReferenceImage(result.reference));
        } catch (...) {
            outcome.report.error = currentError(result.reference);
        }
    }
    return std::make_shared<const Outcome>(std::move(outcome));
}

} // namespace

Workspace::Workspace(QObject* parent) : QObject(parent) {
    connect(&document_, &Document::opened, this, &Workspace::changed);
    connect(&document_.worker(), &Worker::dropped, this, [this] { asked_.clear(); });
    connect(&document_, &Document::busyChanged, this, &Workspace::resultsEdited);
    connect(&document_, &Document::outcomeChanged, this, &Workspace::judgeNewScan, Qt::QueuedConnection);
    connect(&watch_, &QTimer::timeout, this, [this] {
        if (std::ranges::count_if(scans_, [](const ScanPointer& scan) { return scan->markOutdated(); }) > 0) {
            emit changed();
        }
    });
    watch_.start(2000);
}

Workspace::ScanPointer Workspace::scanOf(const Result& result) const {
    const auto found = std::ranges::find_if(scans_, [&](const ScanPointer& scan) {
        return std::ranges::count(scan->results, &result, &ResultPointer::get) > 0;
    });
    return found == scans_.end() ? document_.scan() : *found;
}

QString Workspace::titleOf(const Result& result) const {
    const ScanPointer scan = scanOf(result);
    return (scan == document_.scan() || !result.reference.empty() ? QString() : scan->fileName() + ": ") +
           scan->nameOf(result);
}

std::vector<Workspace::ResultPointer> Workspace::results() const {
    std::vector<ResultPointer> all;
    std::ranges::for_each(scans_,
                          [&](const ScanPointer& scan) { std::ranges::copy(scan->results, std::back_inserter(all)); });
    return all;
}

std::vector<std::string> Workspace::inputs() const {
    std::vector<std::string> files;
    for (const ScanPointer& scan : scans_) {
        std::ranges::copy(scan->outcome ? scan->outcome->report.inputs : std::vector<std::string>(),
                          std::back_inserter(files));
        files.push_back(ArrayName(scan->input).path);
        std::ranges::transform(scan->results, std::back_inserter(files), &Result::reference);
    }
    std::erase(files, "");
    return files;
}

void Workspace::open(const std::string& input, const std::optional<Recipe>& recipe) {
    ++opening_;
    document_.worker().aside(
        this, [input] { return whyNoScan(input); },
        [this, input, recipe](const std::optional<Error>& error) {
            --opening_;
            if (error) {
                emit document_.problem(*error);
            } else {
                add(wholePath(input), recipe ? std::optional(withPaths(*recipe, wholePath)) : std::nullopt);
            }
        });
}

void Workspace::add(const std::string& input, const std::optional<Recipe>& recipe) {
    if (const auto known = std::ranges::find(scans_, input, &OpenScan::input); known != scans_.end()) {
        show(*known);
        document_.change(recipe.value_or(document_.recipe()), tr("Open"));
        emit scanOpened(input, {});
        return;
    }
    ScanWork work{input, recipe.value_or(firstRecipe())};
    QString remark;
    if (!recipe && carriesOptions && !document_.input().empty()) {
        work.recipe = carriedOver(document_.recipe());
        remark = tr("Carried over from %1").arg(document_.scan()->fileName());
    } else if (const std::optional<Recipe> remembered = recipe ? std::nullopt : rememberedOptions(input)) {
        work.recipe = *remembered;
        remark = tr("As you last had it");
    }
    const QStringList changes = describeChanges(work.recipe, firstRecipe());
    if (const auto closed = std::ranges::find(closed_, input, &ScanWork::input); closed != closed_.end()) {
        work.results = std::move(closed->results);
        work.view = std::move(closed->view);
        closed_.erase(closed);
    }
    before_ = document_.scan();
    new_ = scans_.emplace_back(std::make_shared<OpenScan>(std::move(work)));
    document_.show(scans_.back());
    emit scanOpened(input, remark.isEmpty() || changes.empty() ? QString() : remark + ": " + changes.join(", ") + ".");
}

void Workspace::judgeNewScan() {
    const ScanPointer scan = new_.lock();
    if (scan != document_.scan() || !document_.isCurrent()) {
        return;
    }
    new_.reset();
    const std::shared_ptr<const Outcome> outcome = scan->outcome;
    const std::optional<Error>& error = outcome->report.error;
    const bool optionsMayHelp = outcome->report.scan || outcome->lack != Lack::Nothing || scan->recipe != firstRecipe();
    if (error && !optionsMayHelp && !mentionsOption(error->remedy().text)) {
        if (const ScanPointer before = before_.lock()) {
            show(before);
        }
        close(scan);
        emit document_.problem(*error);
    }
}

void Workspace::show(const ScanPointer& scan) {
    if (scan != document_.scan()) {
        document_.show(scan);
    }
}

void Workspace::close(const ScanPointer& scan) {
    const bool isOnShow = scan == document_.scan();
    constexpr std::size_t mostClosed = 20;
    closed_.insert(closed_.begin(), *scan);
    std::erase(scans_, ScanPointer(scan)); // the argument may be the list's own
    closed_.resize(std::min(closed_.size(), mostClosed));
    std::erase_if(closed_.front().results,
                  [](const ResultPointer& result) { return !result->kept || result->outdated; });
    std::ranges::for_each(closed_.front().results, [](ResultPointer& result) {
        result = std::make_shared<Result>(*result);
        result->outcome.reset();
    });
    if (isOnShow) {
        document_.show(scans_.empty() ? std::make_shared<OpenScan>() : scans_.back());
    }
    emit changed();
}

void Workspace::relocate(const ScanPointer& scan, const std::string& input) {
    const std::filesystem::path from = std::filesystem::path(scan->input).parent_path();
    scan->input = wholePath(input);
    // What lay beside it is looked for beside it again.
    const auto moved = [&](const std::string& file) {
        const std::string beside = wholePath(std::filesystem::path(scan->input).parent_path() /
                                             std::filesystem::path(file).lexically_relative(from));
        return !std::filesystem::exists(ArrayName(file).path) && std::filesystem::exists(ArrayName(beside).path)
                   ? beside
                   : file;
    };
    scan->recipe = withPaths(scan->recipe, moved);
    scan->history.clear();
    scan->outcome.reset();
    for (const ResultPointer& result : scan->results) {
        result->recipe = withPaths(result->recipe, moved);
        result->reference = result->reference.empty() ? "" : moved(result->reference);
        result->outcome.reset();
    }
    document_.show(scan);
}

void Workspace::use(const ResultPointer& result) {
    const ScanPointer scan = scanOf(*result);
    // Its options now give another image, and it can only stand beside that.
    scan->markOutdated();
    result->compared = result->compared || result->outdated;
    if (std::exchange(result->swept, false)) {
        result->compared = false;

        std::ranges::for_each(scan->results, [](const ResultPointer& other) {
            other->compared = !std::exchange(other->swept, false) && other->compared;
        });
    }
    // The two change places, so that both stay in view.
    if (const ResultPointer present = document_.scan()->resultOf(document_.recipe());
        present && result->compared && !result->outdated) {
        present->compared = true;
    }
    show(scan);
    document_.change(result->recipe, scan->nameOf(*result));
    resultsEdited();
}

void Workspace::remove(const ResultPointer& result) {
    std::erase(scanOf(*result)->results, ResultPointer(result));
    emit changed();
}

void Workspace::compareWith(const Recipe& recipe) {
    const ResultPointer shown =
        recipe == document_.recipe() ? document_.scan()->holderOf(document_.outcome()) : nullptr;
    const ResultPointer result = shown ? shown : document_.scan()->resultFor(recipe);
    result->kept = result->compared = true;
    resultsEdited();
}

void Workspace::sweepLambda() {
    OpenScan& scan = *document_.scan();
    const Report& report = scan.outcome->report;
    const double present =
        report.solver && !report.solver->lambdas.empty() ? std::ranges::max(report.solver->lambdas) : 0;
    std::erase_if(scan.results, [](const ResultPointer& result) { return result->swept && !result->kept; });
    std::ranges::for_each(results(), [](const ResultPointer& result) {
        result->compared = result->compared && !result->reference.empty();
    });
    for (const double factor : {0.1, 0.3, 1.0, 3.0, 10.0}) {
        Recipe recipe = scan.recipe;
        if (factor != 1) {
            recipe.lambda = QString::number(factor * (present > 0 ? present : 1e-3), 'g', 2).toDouble();
        }
        const ResultPointer result = scan.resultFor(recipe);
        result->compared = result->swept = true;
    }
    scan.view.source = Source::Image;
    scan.view.comparison = Comparison::SideBySide;
    resultsEdited();
}

void Workspace::addReference(const std::string& path) {
    document_.scan()->results.push_back(
        std::make_shared<Result>(Result{.reference = wholePath(path), .kept = true, .compared = true}));
    resultsEdited();
}

void Workspace::resultsEdited() {
    makeResults();
    emit changed();
}

void Workspace::makeResults() {
    for (const ResultPointer& result : document_.isCurrent() ? results() : std::vector<ResultPointer>()) {
        if (!result->isShown() || result->outcome ||
            std::ranges::count(asked_, result, &std::weak_ptr<Result>::lock) > 0) {
            continue;
        }
        document_.worker().ask(
            this,
            [input = scanOf(*result)->input, wanted = *result](Session& session, Observer& observer) {
                return outcomeOf(input, wanted, session, observer);
            },
            [this, awaited = asked_.emplace_back(result)](const std::shared_ptr<const Outcome>& outcome) {
                if (const ResultPointer made = awaited.lock()) {
                    made->take(outcome);
                    emit changed();
                }
            });
    }
}

StoredWorkspace Workspace::stored() const {
    StoredWorkspace workspace;
    for (const ScanPointer& scan : scans_) {
        workspace.shown = scan == document_.scan() ? workspace.scans.size() : workspace.shown;
        std::erase_if(workspace.scans.emplace_back(*scan).results,
                      [](const ResultPointer& result) { return result->outdated; });
    }
    return workspace;
}

void Workspace::resume(const StoredWorkspace& workspace) {
    for (const ScanWork& work : workspace.scans) {
        std::erase_if(scans_, [&](const ScanPointer& scan) { return scan->input == work.input; });
    }
    const std::size_t first = scans_.size();
    std::ranges::for_each(workspace.scans,
                          [this](const ScanWork& work) { scans_.push_back(std::make_shared<OpenScan>(work)); });
    document_.show(scans_.at(first + workspace.shown));
}

} // namespace volute::ui
