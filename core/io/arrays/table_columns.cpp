#include "core/io/arrays/table_columns.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <algorithm>
#include <numeric>

namespace volute {
namespace {

using Words = std::vector<std::string>;

/// A title for each column, without units in brackets. Empty if the line has not as many.
Words titlesIn(const std::string& line, std::size_t count) {
    std::string bare;
    int depth = 0;
    for (const char letter : line) {
        depth += letter == '(' || letter == '[' ? 1 : 0;
        bare.append(depth > 0 || std::string_view("#%\"").find(letter) != std::string_view::npos ? 0 : 1, letter);
        depth -= letter == ')' || letter == ']' ? 1 : 0;
    }
    const bool delimited = bare.find_first_of(",;\t") != std::string::npos;
    Words titles = split(delimited ? bare : trim(bare), delimited ? ",;\t" : " ");
    if (titles.size() != count) {
        std::erase(titles, "");
    }
    // The column of row numbers from pandas or R has no title.
    if (titles.size() + 1 == count && !line.starts_with('#') && !line.starts_with('%')) {
        titles.insert(titles.begin(), "");
    }
    return titles.size() == count ? titles : Words();
}

/// "k_x [1/m]", "kxNominal" and "traj.KX" all have the word kx.
Words wordsOf(const std::string& title) {
    std::string spaced;
    for (std::size_t at = 0; at < title.size(); ++at) {
        const auto letter = static_cast<unsigned char>(title[at]);
        const bool hump =
            at > 0 && std::isupper(letter) != 0 && std::islower(static_cast<unsigned char>(title[at - 1])) != 0;
        spaced.append(hump ? 1 : 0, ' ').append(1, std::isalnum(letter) != 0 ? title[at] : ' ');
    }
    Words words = split(lowercase(spaced), " ");
    std::erase(words, "");
    for (std::size_t at = 0; at + 1 < words.size(); ++at) {
        words[at] += words[at] == "k" ? words[at + 1] : "";
    }
    return words;
}

/// The column that has the earliest of these words; or none. A title that is the word alone comes first.
std::vector<std::size_t> columnCalled(const Words& titles, const Words& spellings, const std::string& path) {
    for (const std::string& word : spellings) {
        std::vector<std::size_t> found;
        for (std::size_t column = 0; column < titles.size(); ++column) {
            if (std::ranges::count(wordsOf(titles[column]), word) > 0) {
                found.push_back(column);
            }
        }
        const auto saysMore = [&](std::size_t column) { return wordsOf(titles[column]).size() > 1; };
        if (!std::ranges::all_of(found, saysMore)) {
            std::erase_if(found, saysMore);
        }
        if (found.size() > 1) {
            throw refusal(text("{}: the columns '{}' and '{}' could both be {}", path, titles[found[0]],
                               titles[found[1]], spellings.front()),
                          "Remove or rename one of them.");
        }
        if (!found.empty()) {
            return found;
        }
    }
    return {};
}

bool isBookkeeping(const std::string& title) {
    const Words words = wordsOf(title);
    const Words known{"index", "idx",  "unnamed", "row",        "sample", "point", "readout",
                      "spoke", "shot", "arm",     "interleave", "time",   "t"};
    return !words.empty() && std::ranges::count(known, words.front()) > 0;
}

TableColumns chooseByTitles(const Words& titles, const std::string& path) {
    TableColumns columns;
    for (const Words& spellings : {Words{"kx", "x", "real"}, Words{"ky", "y", "imag"}, Words{"kz", "z"}}) {
        const std::vector<std::size_t> found = columnCalled(titles, spellings, path);
        if (found.empty() || std::ranges::count(columns.values, found.front()) > 0) {
            break;
        }
        columns.values.push_back(found.front());
    }
    const auto weights = columnCalled(titles, {"weights", "weight", "dcf", "dcw", "density", "w"}, path);
    columns.byName = columns.values.size() >= 2;
    if (columns.byName) {
        std::ranges::copy(weights, std::back_inserter(columns.values.size() == 2 ? columns.values : columns.weights));
    } else {
        columns.values.resize(titles.size());
        std::iota(columns.values.begin(), columns.values.end(), 0);
        // In a wider table the columns are the readouts or samples themselves.
        if (constexpr std::size_t widest = 7; titles.size() <= widest && !std::ranges::all_of(titles, isBookkeeping)) {
            std::erase_if(columns.values, [&](std::size_t column) { return isBookkeeping(titles[column]); });
        }
    }
    // Bins have the heart first.
    const auto isCalled = [&](std::size_t column, const Words& names) {
        const Words words = wordsOf(titles[column]);
        return std::ranges::find_first_of(words, names) != words.end();
    };
    if (!columns.byName && columns.values.size() == 2 &&
        (isCalled(columns.values[0], {"breathing", "resp", "respiratory", "respiration"}) ||
         isCalled(columns.values[1], {"heart", "cardiac"}))) {
        std::swap(columns.values[0], columns.values[1]);
    }
    for (std::size_t column = 0; column < titles.size(); ++column) {
        if (std::ranges::count(columns.values, column) + std::ranges::count(columns.weights, column) == 0) {
            columns.leftOut.push_back(titles[column].empty() ? "the one without a title" : "'" + titles[column] + "'");
        }
    }
    return columns;
}

} // namespace

TableColumns chooseColumns(const std::vector<std::string>& titleLines, std::size_t count, const std::string& path) {
    // In a wide table, titles such as kx_0 and kx_1 number the readouts or samples.
    constexpr std::size_t mostTitled = 32;
    TableColumns columns = chooseByTitles(Words(count), path);
    for (const std::string& line : titleLines) {
        const Words titles = count <= mostTitled ? titlesIn(line, count) : Words();
        // A comment is more often prose than titles, so there only single words count.
        const bool isProse = line.starts_with('#') || line.starts_with('%');
        if (isProse && std::ranges::any_of(
                           titles, [](const std::string& title) { return title.find(' ') != std::string::npos; })) {
            continue;
        }
        if (TableColumns chosen = chooseByTitles(titles, path);
            chosen.byName || (!titles.empty() && !isProse && !columns.byName)) {
            columns = std::move(chosen);
        }
    }
    return columns;
}

} // namespace volute
