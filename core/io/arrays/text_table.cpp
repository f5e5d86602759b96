#include "core/base/text.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/formats.hpp"

#include <algorithm>
#include <charconv>
#include <memory>
#include <numeric>

namespace volute {
namespace {

constexpr std::string_view blanks = " \t";

void replaceAll(std::string& contents, std::string_view from, std::string_view to) {
    std::string result;
    std::size_t done = 0;
    for (std::size_t at = 0; (at = contents.find(from, done)) != std::string::npos; done = at + from.size()) {
        result.append(contents, done, at - done).append(to);
    }
    if (done > 0) {
        contents = result.append(contents, done);
    }
}

/// Spreadsheets save "Unicode text" as UTF-16, and word processors bring their own minus and space.
std::string plainText(std::string contents) {
    const bool little = contents.starts_with("\xFF\xFE");
    if (little || contents.starts_with("\xFE\xFF")) {
        std::string narrow;
        for (std::size_t i = 2; i + 1 < contents.size(); i += 2) {
            const char low = contents[i + (little ? 0 : 1)];
            const char high = contents[i + (little ? 1 : 0)];
            narrow += high == 0 ? low : '?';
        }
        return narrow;
    }
    for (const auto& [from, to] : {std::pair("\xEF\xBB\xBF", ""), {"\xE2\x88\x92", "-"}, {"\xC2\xA0", " "}}) {
        replaceAll(contents, from, to);
    }
    return contents;
}

/// Calls visit(line, its number) for each line that is not empty. Lines end in LF, CRLF or CR.
template <class Visit> void forEachLine(std::string_view contents, const Visit& visit) {
    for (std::size_t number = 1; !contents.empty(); ++number) {
        const std::size_t end = std::min(contents.find_first_of("\r\n"), contents.size());
        if (const std::string_view line = trim(contents.substr(0, end)); !line.empty()) {
            visit(line, number);
        }
        contents.remove_prefix(std::min(contents.size(), end + (contents.substr(end).starts_with("\r\n") ? 2 : 1)));
    }
}

bool isComment(std::string_view line) { return line.starts_with('#') || line.starts_with('%'); }

/// ';', ',' or ' ' for any blanks. A comma separates only where nothing else does; otherwise it is a decimal mark.
char separatorOf(std::string_view row) {
    if (row.find(';') != std::string_view::npos) {
        return ';';
    }
    for (std::size_t gap = row.find_first_of(blanks); gap != std::string_view::npos;) {
        const std::size_t next = row.find_first_not_of(blanks, gap);
        if (row[gap - 1] != ',' && row[next] != ',') {
            return ' ';
        }
        gap = row.find_first_of(blanks, next);
    }
    return ',';
}

std::vector<std::string> fieldsOf(std::string_view line, char separator) {
    std::vector<std::string> fields(1);
    bool quoted = false;
    for (const char letter : line) {
        const bool blank = blanks.find(letter) != std::string_view::npos;
        if (letter == '"') {
            quoted = !quoted;
        } else if (!quoted && (separator == ' ' ? blank && !fields.back().empty() : letter == separator)) {
            fields.emplace_back();
        } else if (!blank || !fields.back().empty()) {
            fields.back() += letter;
        }
    }
    while (fields.size() > 1 && fields.back().empty()) {
        fields.pop_back();
    }
    return fields;
}

/// NaN and infinity are numbers here: the range check locates them.
std::optional<double> numberIn(std::string field) {
    std::ranges::replace(field, ',', '.');
    std::string_view digits = trim(field);
    digits.remove_prefix(digits.starts_with('+') ? 1 : 0);
    double value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return error == std::errc() && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

/// A row of nothing but separators or rules.
bool isFiller(std::string_view line) { return line.find_first_not_of(" \t,;\"-=") == std::string_view::npos; }

/// Only the first line of titles may have numbers in it: a later one that does is a row with a mistake.
bool isTitle(std::string_view line, bool first) {
    std::vector<std::string> fields = fieldsOf(line, separatorOf(line));
    std::erase(fields, "");
    fields.resize(std::min<std::size_t>(fields.size(), first ? 1 : fields.size()));
    return std::ranges::none_of(fields, [](const std::string& field) { return numberIn(field).has_value(); });
}

/// The columns that the titles call kx, ky and kz or weights; empty if they do not.
std::vector<std::size_t> namedColumns(std::string_view title, std::size_t columns) {
    // Units in brackets go, so that only the names are left to count.
    std::string bare;
    int depth = 0;
    for (const char letter : lowercase(title)) {
        depth += letter == '(' || letter == '[' ? 1 : 0;
        bare +=
            depth > 0 || std::string_view("#%_\"").find(letter) != std::string_view::npos ? "" : std::string(1, letter);
        depth -= letter == ')' || letter == ']' ? 1 : 0;
    }
    const bool delimited = bare.find_first_of(",;\t") != std::string::npos;
    std::vector<std::string> names = split(delimited ? bare : trim(bare), delimited ? ",;\t" : " ");
    if (names.size() != columns) {
        std::erase(names, "");
    }
    std::vector<std::size_t> chosen;
    for (const auto& spellings : std::vector<std::vector<std::string>>{
             {"kx", "x"}, {"ky", "y"}, {"kz", "z", "w", "weight", "weights", "dcf"}}) {
        const auto name = std::ranges::find_first_of(spellings, names);
        if (name == spellings.end()) {
            break;
        }
        chosen.push_back(static_cast<std::size_t>(std::ranges::find(names, *name) - names.begin()));
    }
    return chosen.size() >= 2 && names.size() == columns ? chosen : std::vector<std::size_t>{};
}

class Table {
public:
    Table(std::string_view contents, std::string path) : path_(std::move(path)) {
        bool firstTitle = true;
        forEachLine(contents, [&](std::string_view line, std::size_t number) {
            if (isFiller(line) || (separator_ != 0 && isComment(line))) {
                return;
            }
            if (separator_ == 0 && (isComment(line) || isTitle(line, firstTitle))) {
                titles_.emplace_back(line);
                firstTitle = firstTitle && isComment(line);
            } else {
                addRow(line, number);
            }
        });
        if (values_.empty()) {
            throw refusal(path_ + ": is text without a table of numbers", remedy);
        }
    }

    [[nodiscard]] std::size_t columns() const { return chosen_.size(); }
    [[nodiscard]] const Array<double>& values() const { return values_; }

private:
    static constexpr const char* remedy =
        "Give every row the same number of numbers, separated by commas, semicolons or spaces.";

    void takeLayoutFrom(std::string_view row) {
        separator_ = separatorOf(row);
        fields_ = fieldsOf(row, separator_).size();
        for (auto title = titles_.rbegin(); title != titles_.rend() && chosen_.empty(); ++title) {
            chosen_ = namedColumns(*title, fields_);
        }
        if (chosen_.empty()) {
            chosen_.resize(fields_);
            std::iota(chosen_.begin(), chosen_.end(), 0);
        }
    }

    void addRow(std::string_view line, std::size_t number) {
        if (separator_ == 0) {
            takeLayoutFrom(line);
        }
        const std::vector<std::string> fields = fieldsOf(line, separator_);
        if (fields.size() != fields_) {
            throw refusal(text("{}, line {}: has {}, and the rows before have {}", path_, number,
                               counted(fields.size(), "value"), fields_),
                          remedy);
        }
        for (const std::size_t column : chosen_) {
            const auto value = numberIn(fields[column]);
            if (!value) {
                throw refusal(text("{}, line {}: '{}' is not a number", path_, number, fields[column].substr(0, 40)),
                              remedy);
            }
            values_.push_back(*value);
        }
    }

    std::string path_;
    std::vector<std::string> titles_;
    char separator_ = 0; ///< until the first row
    std::size_t fields_ = 0;
    std::vector<std::size_t> chosen_;
    Array<double> values_;
};

/// Whether the file begins as text with numbers in it.
bool looksLikeText(const InputFile& file) {
    const std::string lead = plainText(file.readText(0, 4096));
    const auto isControl = [](char letter) { return letter >= 0 && letter < ' ' && (letter < '\t' || letter > '\r'); };
    return lead.find_first_of("0123456789") != std::string::npos && std::ranges::none_of(lead, isControl);
}

/// A table of numbers as a real array of (rows, columns). If its titles include kx and ky, it has just those
/// columns and any for kz or weights, in that order.
StoredArray openTextTable(const std::string& path) {
    const InputFile file(path);
    // The text, and at worst a double for every two bytes in a list that doubles as it grows.
    requireMemory(10 * static_cast<double>(file.size()), path + ": reading it", "Save the array as NPY.");
    const std::string contents = plainText(file.readText(0, file.size()));
    const auto table = std::make_shared<const Table>(contents, path);
    const auto load = [table] {
        const auto bytes = std::as_bytes(std::span(table->values()));
        return StoredValues{{bytes.begin(), bytes.end()},
                            {NumberType::Kind::Float, sizeof(double)},
                            StoredValues::Parts::Real,
                            table->values().size()};
    };
    return {StoredArray::Format::Text,
            {path},
            {},
            {table->values().size() / table->columns(), table->columns()},
            false,
            false,
            load};
}

} // namespace

const FileFormat textFormat{.label = "text",
                            .endings = "",
                            .recognises =
                                [](const ArrayName& name) {
                                    const InputFile file(name.path);
                                    return looksLikeText(file) && file.readText(0, 5) != "yardl";
                                },
                            .openArrays = [](const std::string& path) { return std::vector{openTextTable(path)}; }};

} // namespace volute
