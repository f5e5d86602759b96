#include "core/io/raw/pulseq/sequence_text.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/text_file.hpp"

#include <numeric>

namespace volute::pulseq {
namespace {

/// The differences are run-length coded: two equal numbers are followed by a count of further repeats.
std::optional<Array<double>> unpacked(const Array<double>& numbers, std::size_t samples) {
    Array<double> values;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        double count = 1;
        const double value = numbers[i];
        if (i + 2 < numbers.size() && numbers[i + 1] == value) {
            count = 2 + numbers[i + 2];
            i += 2;
        }
        if (count < 1 || count != std::round(count) || count > static_cast<double>(samples - values.size())) {
            return std::nullopt;
        }
        values.insert(values.end(), static_cast<std::size_t>(count), value);
    }
    std::partial_sum(values.begin(), values.end(), values.begin());
    return values.size() == samples ? std::optional(std::move(values)) : std::nullopt;
}

} // namespace

SequenceText::SequenceText(std::string path)
    : path_(std::move(path)), contents_(readTextFile(path_, limits::textBytes)) {
    const std::string_view all = contents_;
    std::string name;
    std::size_t begin = 0;
    for (std::size_t at = all.find('['); at != std::string_view::npos; at = all.find('[', at)) {
        const std::size_t start = all.find_last_of("\r\n", at) + 1;
        at = std::min(all.find_first_of("\r\n", at), all.size());
        if (const std::string_view line = trim(all.substr(start, at - start));
            line.starts_with('[') && line.ends_with(']')) {
            sections_[name].push_back(all.substr(begin, start - begin));
            name = line.substr(1, line.size() - 2);
            begin = at;
        }
    }
    sections_[name].push_back(all.substr(begin));
}

void SequenceText::forEachRow(const std::string& section, std::size_t words,
                              const std::function<void(Row)>& visit) const {
    if (!sections_.contains(section)) {
        return;
    }
    for (const std::string_view part : sections_.at(section)) {
        forEachLineOfWords(part, [&](Row row) {
            if (row[0].starts_with('#')) {
                return;
            }
            if (words != 0 && row.size() != words) {
                throw wrong(row[0], text("a row of [{}] has {} fields in this version, and this one has {}", section,
                                         words, row.size()));
            }
            visit(row);
        });
    }
}

double SequenceText::real(std::string_view word) const {
    const std::optional<double> value = parseReal(word);
    if (!value || std::abs(*value) > 1e15) {
        throw wrong(word, text("'{}' is not a usable number", word.substr(0, 40)));
    }
    return *value;
}

double SequenceText::seconds(std::string_view word, double unit) const {
    const double value = real(word);
    if (value < 0) {
        throw wrong(word, text("the time {} is negative", value));
    }
    return value * unit;
}

std::size_t SequenceText::whole(std::string_view word) const {
    if (const std::optional<std::size_t> count = parseCount(word)) {
        return *count;
    }
    const double value = real(word);
    if (value < 0 || value != std::floor(value)) {
        throw wrong(word, text("{} is not a whole number", value));
    }
    return static_cast<std::size_t>(value);
}

Error SequenceText::wrong(std::string_view word, const std::string& cause) const {
    return refusal(text("{}: line {}: {}", path_, lineOf(word, contents_), cause),
                   "Check that the Pulseq file is whole, or write it again.");
}

void SequenceText::readShapes(bool mayBePlain) {
    std::string_view id;
    std::size_t samples = 0;
    double total = 0;
    Array<double> numbers;
    const auto finish = [&] {
        if (id.empty()) {
            return;
        }
        auto values = mayBePlain && numbers.size() == samples ? std::optional(numbers) : unpacked(numbers, samples);
        if (!values || samples == 0) {
            throw wrong(id, text("shape {} does not have the {} that it states", id, counted(samples, "sample")));
        }
        shapes_[whole(id)] = std::move(*values);
    };
    forEachRow("SHAPES", 0, [&](Row row) {
        if (row.size() == 1) {
            numbers.push_back(real(row[0]));
        } else if (lowercase(row[0]) == "shape_id") {
            finish();
            id = row[1];
            samples = 0;
            numbers.clear();
        } else if (row[0] == "num_samples") {
            samples = whole(row[1]);
            limits::require(total += static_cast<double>(samples), limits::shapeSamples, path_, "samples of shapes");
        } else {
            throw wrong(row[0], "a shape has one number on each line");
        }
    });
    finish();
}

const Array<double>& SequenceText::shape(std::string_view id) const {
    const auto found = shapes_.find(whole(id));
    if (found == shapes_.end()) {
        throw wrong(id, text("shape {} is not in the file", id));
    }
    return found->second;
}

} // namespace volute::pulseq
