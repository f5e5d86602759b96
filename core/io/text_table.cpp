#include "core/io/text_table.hpp"

#include "core/base/text.hpp"

#include <algorithm>
#include <charconv>
#include <memory>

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

bool isTitle(std::string_view line) {
    std::vector<std::string> fields = fieldsOf(line, separatorOf(line));
    std::erase(fields, "");
    return isComment(line) || fields.empty() || !numberIn(fields.front());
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

struct Table {
    std::string_view title; ///< the last line before the numbers
    std::size_t columns = 0;
    Array<double> values;
};

Table parseTable(std::string_view contents, const std::string& path) {
    constexpr const char* remedy =
        "Give every row the same number of numbers, separated by commas, semicolons or spaces.";
    Table table;
    char separator = 0;
    forEachLine(contents, [&](std::string_view line, std::size_t number) {
        if (separator == 0 && isTitle(line)) {
            table.title = line;
            return;
        }
        if (isComment(line)) {
            return;
        }
        separator = separator == 0 ? separatorOf(line) : separator;
        const std::vector<std::string> fields = fieldsOf(line, separator);
        table.columns = table.columns == 0 ? fields.size() : table.columns;
        if (fields.size() != table.columns) {
            throw refusal(text(path, ", line ", number, ": has ", counted(fields.size(), "value"),
                               ", and the rows before have ", table.columns),
                          remedy);
        }
        for (const std::string& field : fields) {
            const auto value = numberIn(field);
            if (!value) {
                throw refusal(text(path, ", line ", number, ": '", field.substr(0, 40), "' is not a number"), remedy);
            }
            table.values.push_back(*value);
        }
    });
    if (table.values.empty()) {
        throw refusal(path + ": is text without a table of numbers", remedy);
    }
    return table;
}

} // namespace

bool looksLikeText(const InputFile& file) {
    const std::string lead = plainText(file.readText(0, 4096));
    const auto isControl = [](char letter) { return letter >= 0 && letter < ' ' && (letter < '\t' || letter > '\r'); };
    return lead.find_first_of("0123456789") != std::string::npos && std::ranges::none_of(lead, isControl);
}

StoredArray openTextTable(const std::string& path) {
    const InputFile file(path);
    // The text, and at worst a double for every two bytes in a list that doubles as it grows.
    requireMemory(10 * static_cast<double>(file.size()), path + ": reading it", "Save the array as NPY.");
    const std::string contents = plainText(file.readText(0, file.size()));
    const Table table = parseTable(contents, path);
    const std::size_t rows = table.values.size() / table.columns;
    const std::vector<std::size_t> named = namedColumns(table.title, table.columns);
    const std::size_t columns = named.empty() ? table.columns : named.size();
    auto values = std::make_shared<StoredValues>(StoredValues{Array<std::byte>(rows * columns * sizeof(double)),
                                                              {NumberType::Kind::Float, sizeof(double)},
                                                              StoredValues::Parts::Real,
                                                              rows * columns});
    for (std::size_t i = 0; i < values->count; ++i) {
        const std::size_t column = named.empty() ? i % columns : named[i % columns];
        std::memcpy(&values->bytes[i * sizeof(double)], &table.values[i / columns * table.columns + column],
                    sizeof(double));
    }
    return {StoredArray::Format::Text, {path}, {}, {rows, columns}, false, false, [values] { return *values; }};
}

} // namespace volute
