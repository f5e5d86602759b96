#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/arrays/table_columns.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/file/text_file.hpp"
#include "core/io/formats.hpp"

#include <algorithm>
#include <memory>

namespace volute {
namespace {

constexpr std::string_view blanks = " \t";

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

/// A spreadsheet writes a failed cell as #DIV/0!, #NAME? or #N/A, in any language; that is a row with a mistake.
bool isComment(std::string_view line) {
    const std::string_view word = line.substr(0, line.find_first_of(" \t,;"));
    const bool failedCell =
        word.size() > 2 && (word.ends_with('!') || word.ends_with('?') || word == "#N/A" || word == "#NV");
    return (line.starts_with('#') && !failedCell) || line.starts_with('%');
}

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
    return parseNumber(field);
}

/// A row of nothing but separators or rules.
bool isFiller(std::string_view line) { return line.find_first_not_of(" \t,;\"-=") == std::string_view::npos; }

/// Only the first line of titles may have numbers in it: a later one that does is a row with a mistake.
bool isTitle(std::string_view line, bool first) {
    std::vector<std::string> fields = first ? fieldsOf(line, separatorOf(line)) : split(line, ",; \t\"");
    std::erase(fields, "");
    fields.resize(std::min<std::size_t>(fields.size(), first ? 1 : fields.size()));
    return !line.starts_with('#') &&
           std::ranges::none_of(fields, [](const std::string& field) { return numberIn(field).has_value(); });
}

/// pandas calls columns without a name 0, 1, 2. They are no row if the next has one more value, or has fractions.
bool countsColumns(std::string_view line, std::string_view next) {
    std::vector<std::string> fields = fieldsOf(line, separatorOf(line));
    std::erase(fields, "");
    for (std::size_t column = 0; column < fields.size(); ++column) {
        if (fields[column] != toText(column)) {
            return false;
        }
    }
    return fieldsOf(next, separatorOf(next)).size() == fields.size() + 1 ||
           (fields.size() > 1 && next.find('.') != std::string_view::npos);
}

class Table {
public:
    Table(std::string_view contents, std::string path) : path_(std::move(path)) {
        bool firstTitle = true;
        std::optional<std::pair<std::string_view, std::size_t>> firstRow;
        forEachLine(contents, [&](std::string_view line, std::size_t number) {
            if (isFiller(line) || (firstRow && isComment(line))) {
                return;
            }
            if (firstRow) {
                if (separator_ == 0 && !countsColumns(firstRow->first, line)) {
                    addRow(firstRow->first, firstRow->second);
                }
                addRow(line, number);
            } else if (isComment(line) || isTitle(line, firstTitle)) {
                titles_.emplace_back(line);
                firstTitle = firstTitle && isComment(line);
            } else {
                firstRow.emplace(line, number);
            }
        });
        if (!firstRow) {
            throw refusal(path_ + ": is text without a table of numbers, or the start of a truncated file", remedy);
        }
        if (separator_ == 0) {
            addRow(firstRow->first, firstRow->second);
        }
        dropRowNumbers();
    }

    [[nodiscard]] std::size_t rows() const { return values_.size() / read_.size(); }
    [[nodiscard]] const TableColumns& columns() const { return columns_; }

    [[nodiscard]] StoredValues valuesOf(const std::vector<std::size_t>& wanted) const {
        StoredValues stored{Array<std::byte>(rows() * wanted.size() * sizeof(double)),
                            {NumberType::Kind::Float, sizeof(double)},
                            StoredValues::Parts::Real,
                            rows() * wanted.size()};
        for (std::size_t place = 0; place < wanted.size(); ++place) {
            const auto column = static_cast<std::size_t>(std::ranges::find(read_, wanted[place]) - read_.begin());
            for (std::size_t row = 0; row < rows(); ++row) {
                std::memcpy(&stored.bytes[(row * wanted.size() + place) * sizeof(double)],
                            &values_[row * read_.size() + column], sizeof(double));
            }
        }
        return stored;
    }

private:
    static constexpr const char* remedy =
        "Give every row the same number of numbers, separated by commas, semicolons or spaces.";

    void addRow(std::string_view line, std::size_t number) {
        if (separator_ == 0) {
            separator_ = separatorOf(line);
            fields_ = fieldsOf(line, separator_).size();
            columns_ = chooseColumns(titles_, fields_, path_);
            read_ = columns_.values;
            read_.insert(read_.end(), columns_.weights.begin(), columns_.weights.end());
        }
        const std::vector<std::string> fields = fieldsOf(line, separator_);
        if (fields.size() != fields_) {
            throw refusal(text("{}, line {}: has {}, and the rows before have {}", path_, number,
                               counted(fields.size(), "value"), fields_),
                          remedy);
        }
        for (const std::size_t column : read_) {
            const auto value = numberIn(fields[column]);
            if (!value) {
                throw refusal(text("{}, line {}: '{}' is not a number", path_, number, fields[column].substr(0, 40)),
                              remedy);
            }
            values_.push_back(*value);
        }
    }

    /// No coordinate or weight counts up from 0 or 1 through a whole table.
    void dropRowNumbers() {
        bool counts = !columns_.byName && columns_.values.size() > 1 &&
                      static_cast<double>(rows()) >= limits::fewestValues && (values_[0] == 0 || values_[0] == 1);
        for (std::size_t row = 0; row < rows() && counts; ++row) {
            counts = values_[row * read_.size()] == values_[0] + static_cast<double>(row);
        }
        if (counts) {
            columns_.values.erase(columns_.values.begin());
            columns_.leftOut.emplace_back("the one that numbers the rows");
        }
    }

    std::string path_;
    std::vector<std::string> titles_;
    char separator_ = 0; ///< until the first row
    std::size_t fields_ = 0;
    TableColumns columns_;
    std::vector<std::size_t> read_;
    Array<double> values_;
};

/// Whether the file begins as text with numbers in it.
bool looksLikeText(const InputFile& file) {
    const std::string lead = decodeText(file.readText(0, 4096));
    const auto isControl = [](char letter) { return letter >= 0 && letter < ' ' && (letter < '\t' || letter > '\r'); };
    return lead.find_first_of("0123456789") != std::string::npos && std::ranges::none_of(lead, isControl);
}

/// A table of numbers as a real array of (rows, columns), and any weights beside three coordinates as a second.
std::vector<StoredArray> openTextTable(const std::string& path) {
    const InputFile file(path);
    limits::require(static_cast<double>(file.size()), limits::textBytes, path, "bytes of text");
    // The text, and at worst a double for every two bytes in a list that doubles as it grows.
    requireMemory(10 * static_cast<double>(file.size()), path + ": reading it", "Save the array as NPY.");
    std::string contents = decodeText(file.readText(0, file.size()));
    // Word processors bring a space of their own, U+00A0.
    for (std::size_t at = 0; (at = contents.find("\u00A0", at)) != std::string::npos;) {
        contents.replace(at, 2, "  ");
    }
    const auto table = std::make_shared<const Table>(contents, path);
    const auto arrayOf = [&](const std::vector<std::size_t>& columns, const std::string& name) {
        return StoredArray{.format = StoredArray::Format::Text,
                           .files = {path},
                           .name = name,
                           .shape = {table->rows(), columns.size()},
                           .firstAxisFastest = false,
                           .load = [table, columns] { return table->valuesOf(columns); }};
    };
    std::vector arrays{arrayOf(table->columns().values, "")};
    arrays.front().leftOut = join(table->columns().leftOut, ", ");
    if (!table->columns().weights.empty()) {
        arrays.push_back(arrayOf(table->columns().weights, "weights"));
    }
    return arrays;
}

} // namespace

const FileFormat textFormat{.label = "text",
                            .endings = "",
                            .recognises = [](const ArrayName& name) { return looksLikeText(InputFile(name.path)); },
                            .openArrays = openTextTable};

} // namespace volute
