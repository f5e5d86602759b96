#include "core/pipeline/stages/tables.hpp"

#include "core/io/arrays/array_file.hpp"

#include <numeric>
#include <ranges>

namespace volute {
namespace {

std::vector<std::size_t> longSides(const StoredArray& array) {
    std::vector<std::size_t> sides = array.shape;
    std::erase(sides, 1);
    return sides;
}

/// An array with a row for each readout of the file, each imaging readout or each sweep.
class ReadoutTable {
public:
    ReadoutTable(const std::string& name, const PreparedScan& prepared) : name_(name) {
        const std::vector<StoredArray> arrays = openArrays(ArrayName(name));
        if (arrays.size() > 1) {
            throw refusal(text("{}: holds several arrays: {}", name, describeArrays(arrays)), "Name one as FILE:NAME.");
        }
        array_ = arrays.front();
        findRows(prepared);
        values_ = array_.load();
        for (std::size_t i = 0; i < values_.count; ++i) {
            if (values_.at(i).imag() != 0 || std::isinf(values_.at(i).real())) {
                throw refusal(text("{}: has a value that is complex or infinite", name), "Save real numbers.");
            }
            isWhole_ = isWhole_ && !(std::abs(values_.at(i).real() - std::round(values_.at(i).real())) > 0);
        }
    }

    /// Of its other axes.
    [[nodiscard]] const std::vector<std::size_t>& sides() const { return sides_; }
    [[nodiscard]] std::size_t columns() const { return values_.count / array_.shape[rowAxis_]; }
    [[nodiscard]] bool isWhole() const { return isWhole_; }
    /// Whether it says yes or no for each bin. Two columns of bins' numbers would not always add up to 1.
    [[nodiscard]] bool isMask() const {
        return array_.isLogical ||
               std::ranges::all_of(std::views::iota(std::size_t{0}, rows_.size()), [this](std::size_t row) {
                   return at(row, 0) * at(row, 1) == 0 && at(row, 0) + at(row, 1) == 1;
               });
    }
    /// The first of the other axes is fastest among the columns.
    [[nodiscard]] double at(std::size_t readout, std::size_t column) const {
        std::size_t index = 0;
        std::size_t stride = 1;
        for (std::size_t axis = 0; axis < array_.shape.size(); ++axis) {
            const std::size_t side = array_.shape[axis];
            const std::size_t place = axis == rowAxis_ ? rows_[readout] : column % side;
            column /= axis == rowAxis_ ? 1 : side;
            index = array_.firstAxisFastest ? index + place * stride : index * side + place;
            stride *= side;
        }
        return values_.at(index).real();
    }
    /// With a state for each column.
    [[nodiscard]] std::vector<std::vector<States::Share>> asWeights() const {
        std::vector<std::vector<States::Share>> shares(rows_.size());
        double largest = 0;
        for (std::size_t i = 0; i < values_.count; ++i) {
            if (const bool isWeight = values_.at(i).real() >= 0; !isWeight) {
                throw refusal(text("{}: has a weight that is negative or not a number", name_),
                              "Give 0 to a readout that is not to count.");
            }
            largest = std::max(largest, values_.at(i).real());
        }
        for (std::size_t i = 0; i < shares.size() * columns(); ++i) {
            const double weight = at(i / columns(), i % columns());
            if (weight > 1e-12 * largest) {
                shares[i / columns()].push_back(
                    {static_cast<std::uint32_t>(i % columns()), static_cast<float>(weight / largest)});
            }
        }
        return shares;
    }

private:
    void findRows(const PreparedScan& prepared) {
        const Scan& scan = prepared.scan;
        const std::vector<Readout>& imaging = scan.beforeSelection.empty() ? scan.readouts : scan.beforeSelection;
        const auto inFile = mapped<std::vector<std::size_t>>(scan.readouts, &Readout::fileIndex);
        const auto amongImaging = mapped<std::vector<std::size_t>>(inFile, [&](std::size_t index) {
            return std::ranges::lower_bound(imaging, index, {}, &Readout::fileIndex) - imaging.begin();
        });
        const std::array counts{std::max(scan.readoutsInFile, inFile.back() + 1), imaging.size(),
                                prepared.clock.sweepCount()};
        const std::array rows{&inFile, &amongImaging, &prepared.clock.sweeps};
        for (std::size_t way = 0; way < counts.size(); ++way) {
            if (const auto axis = std::ranges::find(array_.shape, counts[way]); axis != array_.shape.end()) {
                rowAxis_ = static_cast<std::size_t>(axis - array_.shape.begin());
                rows_ = *rows[way];
                sides_ = array_.shape;
                sides_.erase(sides_.begin() + static_cast<std::ptrdiff_t>(rowAxis_));
                // Other programs pad with axes of size 1.
                if (sides_.size() != 2 || array_.format == StoredArray::Format::Cfl) {
                    std::erase(sides_, 1);
                }
                return;
            }
        }
        std::vector<std::size_t> wanted(counts.begin(), counts.end());
        wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
        throw refusal(text("{} has no axis that counts the readouts", array_.describe()),
                      text("Give it {} rows, in the order of the file.", join(wanted, " or ")));
    }

    std::string name_;
    StoredArray array_;
    StoredValues values_;
    std::size_t rowAxis_ = 0;
    std::vector<std::size_t> rows_;
    std::vector<std::size_t> sides_;
    bool isWhole_ = true;
};

/// Returns the number of bins on each axis. A negative bin or NaN leaves its readout out.
std::vector<std::size_t> readNumbers(const ReadoutTable& table, const std::string& name,
                                     const std::vector<std::size_t>& stated, States& states, Findings& findings) {
    constexpr double mostFrames = 65536;
    std::vector<double> most(table.columns());
    double least = mostFrames;
    for (std::size_t i = 0; i < states.shares.size() * most.size(); ++i) {
        const double bin = table.at(i / most.size(), i % most.size());
        most[i % most.size()] = std::max(most[i % most.size()], bin);
        least = bin >= 0 ? std::min(least, bin) : least;
    }
    const double first = least == 1 ? 1 : 0;
    if (first == 1) {
        findings.note("own-bins", text("The bins in {} are taken to count from 1.", name));
    }
    std::vector<std::size_t> sizes(most.size());
    for (std::size_t column = 0; column < sizes.size(); ++column) {
        const double limit = stated.size() == sizes.size() ? static_cast<double>(stated[column]) : mostFrames;
        if (most[column] - first >= limit) {
            throw refusal(text("{}: names bin {}, and there are at most {}", name, most[column], limit),
                          "Count the bins from 0, and check [[gating]].");
        }
        sizes[column] =
            stated.size() == sizes.size() ? stated[column] : static_cast<std::size_t>(most[column] - first) + 1;
    }
    for (std::size_t readout = 0; readout < states.shares.size(); ++readout) {
        const double fast = table.at(readout, 0) - first;
        const double slow = sizes.size() > 1 ? table.at(readout, 1) - first : 0;
        if (fast >= 0 && slow >= 0) {
            states.shares[readout] = {{static_cast<std::uint32_t>(fast + slow * static_cast<double>(sizes[0])), 1}};
        }
    }
    return sizes;
}

std::size_t countUsed(const States& states, const std::string& name) {
    const auto used =
        static_cast<std::size_t>(std::ranges::count_if(states.shares, [](const auto& own) { return !own.empty(); }));
    if (used == 0) {
        throw refusal(name + ": leaves every readout out", "Give some a bin from 0 on, or a weight above 0.");
    }
    return used;
}

} // namespace

States readBins(const std::string& name, const PreparedScan& prepared, const GatingChoice& named, Findings& findings) {
    const ReadoutTable table(name, prepared);
    std::vector<std::size_t> stated{named.heart, named.breathing};
    std::erase(stated, 0);
    States states{.shares = std::vector<std::vector<States::Share>>(prepared.scan.readouts.size())};
    std::vector<std::size_t> sizes = table.sides();
    const bool areNumbers = sizes.empty() || (sizes == std::vector<std::size_t>{2} && table.isWhole() &&
                                              stated != sizes && !table.isMask());
    if (sizes.size() > 2 || (areNumbers && !table.isWhole())) {
        throw refusal(
            name + ": is neither bins nor weights in bins",
            "Give each readout one whole number, two for heart and breathing, or a weight in each bin. A single "
            "weight goes in [[readout-weights]].");
    }
    if (areNumbers) {
        sizes = readNumbers(table, name, stated, states, findings);
    } else {
        states.shares = table.asWeights();
    }
    if (sizes.size() == 2) {
        states.axes = GatingChoice{sizes[0], sizes[1]}.axes();
    } else {
        states.axes = named.isOn() ? named.axes() : std::vector<TimeAxis>{{TimeKind::Time, sizes[0]}};
    }
    const std::size_t first = sizes.size() == 2 ? named.axes()[0].size : named.bins();
    if (named.isOn() && (sizes[0] != first || states.count() != named.bins())) {
        throw refusal(
            text("{}: has {} bins, and [[gating]] asks for {}", name, join(sizes, " by "), join(stated, " by ")),
            "Make them agree, or leave [[gating]] out.");
    }
    findings.note("own-bins", text("{} puts {} of the {} readouts into {} {}.", name, countUsed(states, name),
                                   states.shares.size(), join(sizes, " by "), areNumbers ? "bins" : "weighted bins"));
    return states;
}

States readReadoutWeights(const std::string& name, const PreparedScan& prepared, Findings& findings) {
    const ReadoutTable table(name, prepared);
    if (table.columns() > 1) {
        throw refusal(text("{}: has {} values for each readout", name, table.columns()),
                      "Give one, or give weights in several bins with [[bins]].");
    }
    States states{.shares = table.asWeights()};
    findings.note("readouts-weighted", text("{} weighs the readouts, and {} of the {} count.", name,
                                            countUsed(states, name), states.shares.size()));
    return states;
}

CurveFile::CurveFile(const std::string& name) : name_(name), arrays_(openArrays(ArrayName(name))) {
    array_ = *std::ranges::max_element(arrays_, {}, &StoredArray::count);
    const std::vector<std::size_t> sides = longSides(array_);
    const auto asLarge = std::ranges::count(arrays_, array_.count(), &StoredArray::count);
    if (sides.empty() || sides.size() > 2 || asLarge > 1) {
        throw refusal(text("{}: does not hold one array of curves, but {}", name, describeArrays(arrays_)),
                      "Save the curves with one axis for time and one that counts them.");
    }
    std::ranges::copy(sides, sides_.begin());
}

void CurveFile::load(const TimeCourse& course) {
    const std::size_t points = std::max(course.wholePoints, course.firstPoint + course.points);
    firstPoint_ = course.firstPoint;
    points_ = course.points;
    if (sides_[0] != points && sides_[1] != points) {
        throw refusal(
            text("{} has no axis for the scan's {}", array_.describe(), counted(points, "time point")),
            "Give it a value for each readout of a train, each frame or each echo, and check [[train-length]].");
    }
    timeSide_ = sides_[0] == points ? 0 : 1;
    values_ = array_.load();
    for (std::size_t i = 0; i < values_.count; ++i) {
        if (!isFinite(values_.singleAt(i))) {
            throw refusal(text("{}: has a value that is not finite", name_), "Leave that curve out.");
        }
    }
}

Matrix CurveFile::curves(std::size_t first, std::size_t number, std::size_t step) const {
    Matrix some{points_, number};
    const bool timeIsFastest = array_.firstAxisFastest == (timeSide_ == 0);
    for (std::size_t i = 0; i < some.entries.size(); ++i) {
        const std::size_t curve = first + i % number * step;
        const std::size_t point = firstPoint_ + i / number;
        some.entries[i] = values_.at(timeIsFastest ? curve * sides_[timeSide_] + point : point * count() + curve);
    }
    return some;
}

std::pair<std::string, std::vector<double>> CurveFile::parameter(const std::string& wanted) const {
    std::vector<StoredArray> lists =
        ArrayName(name_).name.empty() ? arrays_ : openArrays(ArrayName(ArrayName(name_).path));
    std::erase_if(lists,
                  [&](const StoredArray& list) { return longSides(list) != std::vector{count()} || list.isComplex; });
    const auto found = std::ranges::find_if(lists, [&](const StoredArray& list) {
        return wanted.empty() ? lists.size() == 1 : lowercase(list.name) == lowercase(wanted);
    });
    std::vector<double> values(count());
    if (found == lists.end() && (wanted == "index" || (wanted.empty() && lists.empty()))) {
        std::iota(values.begin(), values.end(), 0);
        return {"index", values};
    }
    if (found == lists.end()) {
        Remedy remedy(text("Name one of these, as in [[fit dictionary:NAME]]: {}{}index.",
                           join(lists, ", ", &StoredArray::name), lists.empty() ? "" : ", "));
        std::ranges::transform(lists, std::back_inserter(remedy.fixes),
                               [](const StoredArray& list) { return setting("fit", "dictionary:" + list.name); });
        throw refusal(wanted.empty() ? name_ + ": has several parameters"
                                     : text("{}: has no parameter '{}' with a value for each of its {} atoms", name_,
                                            wanted, count()),
                      remedy);
    }
    const StoredValues stored = found->load();
    for (std::size_t atom = 0; atom < values.size(); ++atom) {
        values[atom] = stored.at(atom).real();
        if (!isFinite(stored.singleAt(atom))) {
            throw refusal(text("{}: has a value that is not finite", found->label()), "Give each atom a finite one.");
        }
    }
    return {found->name, values};
}

} // namespace volute
