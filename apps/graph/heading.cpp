// SPDX-License-Identifier: MIT
#include "heading.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace {

using Fields = std::vector<std::string>;
using Words = std::span<const std::string_view>;

constexpr std::string_view source_words[] = {"source", "src", "from", "origin", "sender"};
constexpr std::string_view destination_words[] = {
    "target", "tgt", "trg", "destination", "dest", "dst", "to", "receiver", "recipient"};
// These may be times too, so they count only if nothing else settles it.
constexpr std::string_view start_words[] = {"start", "s"}, end_words[] = {"end", "t"};
// As in FromNodeId, src_vertex and id_to.
constexpr std::string_view vertex_words[] = {"node", "vertex", "index", "idx", "id"};
// Columns that are no vertex. pandas calls its row numbers nothing, or "Unnamed: 0".
constexpr std::string_view other_words[] = {
    "",     "unnamed0", "unnamed01", "index",  "idx",   "id",     "row",  "rowid", "rownumber",
    "edge", "edgeid",   "eid",       "weight", "w",     "value",  "cost", "count", "rating",
    "time", "t",        "ts",        "date",   "year",  "label",  "type", "score", "timestamp",
    "sign", "length",   "distance",  "amount", "datetime"};
// Of just two columns, an "id" or a "w" is a vertex after all.
constexpr std::string_view never_vertices[] = {"", "unnamed0", "weight", "time", "timestamp", "date"};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_among(const std::string &name, Words words) {
    return std::ranges::find(words, name) != words.end();
}

// In lower case, and without punctuation.
std::string simplify(const std::string &field) {
    std::string name;
    for (unsigned char letter : field)
        if (isalnum(letter) || letter > 127)
            name += tolower(letter);
    return name;
}

std::string without_vertex_words(std::string name) {
    for (std::string_view word : vertex_words)
        if (size_t place = name.find(word); place != std::string::npos)
            name.erase(place, word.size());
    return name;
}

std::vector<size_t> columns_called(const Fields &names, Words words) {
    std::vector<size_t> found;
    for (size_t column = 0; column < names.size(); column++)
        if (is_among(without_vertex_words(names[column]), words))
            found.push_back(column);
    return found;
}

std::optional<Columns> named_pair(const Fields &names, Words for_source, Words for_destination) {
    auto sources = columns_called(names, for_source);
    auto destinations = columns_called(names, for_destination);
    if (sources.size() != 1 || destinations.size() != 1)
        return std::nullopt;
    return Columns{sources[0], destinations[0]};
}

// As node1 and node2, or a and b.
bool are_twins(const std::string &one, const std::string &other) {
    auto [first, second] = std::ranges::mismatch(one, other);
    return one.size() == other.size() && first != one.end() && *second == *first + 1 &&
           std::equal(first + 1, one.end(), second + 1);
}

// The two that are left once the columns that are no vertex have been set aside.
std::optional<Columns> remaining_pair(const Fields &names) {
    Words set_aside = names.size() == 2 ? Words(never_vertices) : Words(other_words);
    std::vector<size_t> left;
    for (size_t column = 0; column < names.size(); column++)
        if (!is_among(names[column], set_aside))
            left.push_back(column);
    if (left.size() < 2 || (left.size() > 2 && !are_twins(names[left[0]], names[left[1]])))
        return std::nullopt;
    if (is_among(without_vertex_words(names[left[0]]), destination_words) ||
        is_among(without_vertex_words(names[left[1]]), source_words))
        return Columns{left[1], left[0]};
    return Columns{left[0], left[1]};
}

std::optional<Columns> columns_by_names(const Fields &names) {
    if (auto columns = named_pair(names, source_words, destination_words))
        return columns;
    if (auto columns = remaining_pair(names))
        return columns;
    return named_pair(names, start_words, end_words);
}

char find_delimiter(const std::string &line) {
    // The comma comes last, as it may be a decimal one.
    for (char delimiter : {';', '|', '\t', ','})
        if (split_fields(line, delimiter).size() > 1)
            return delimiter;
    return ' ';
}

Fields names_in(const std::string &heading) {
    Fields names = split_fields(heading, find_delimiter(heading));
    std::ranges::transform(names, names.begin(), simplify);
    while (!names.empty() && names.back().empty())
        names.pop_back();
    return names;
}

bool is_whole(const std::string &value) {
    return !value.empty() && value.find_first_not_of("0123456789\"") == std::string::npos;
}

} // namespace

char row_delimiter(const std::string &heading, const std::string &row) {
    char delimiter = find_delimiter(heading);
    return delimiter != ' ' && row.find(delimiter) != std::string::npos ? delimiter : find_delimiter(row);
}

std::vector<std::string> split_fields(const std::string &line, char delimiter) {
    Fields fields(1);
    bool quoted = false;
    for (char letter : line) {
        quoted ^= letter == '"';
        if (!quoted && (letter == delimiter || (letter == '\t' && delimiter == ' ')))
            fields.emplace_back();
        else
            fields.back() += letter;
    }
    for (std::string &field : fields) {
        field.erase(field.find_last_not_of(" \t") + 1);
        field.erase(0, field.find_first_not_of(" \t"));
    }
    if (delimiter == ' ')
        std::erase(fields, "");
    return fields;
}

bool is_heading(const std::string &line, const std::vector<std::string> &above) {
    Fields names = names_in(line);
    // pandas numbers the columns that have no names. Below names, the same is a row with an empty cell.
    if (names.size() > 2 && names[0].empty() && names[1] == "0" && names[2] == "1")
        return std::ranges::none_of(above, [&](const std::string &other) {
            return find_delimiter(other) != ' ' && names_in(other).size() == names.size();
        });
    if (named_pair(names, source_words, destination_words))
        return true;
    // A text column may hold any delimiter, so a row's own is not known yet.
    std::string commas = line;
    std::ranges::replace_if(commas, [](char letter) { return strchr(";|\t", letter); }, ',');
    return std::ranges::none_of(names_in(commas),
                                [](const std::string &name) { return is_digit(name.c_str()[0]); });
}

std::string pick_heading(const std::vector<std::string> &lines, const std::string &row) {
    for (const std::string &line : lines)
        if (named_pair(names_in(line), source_words, destination_words))
            return line;
    for (const std::string &line : lines) {
        char delimiter = row_delimiter(line, row);
        if (split_fields(line, delimiter).size() == split_fields(row, delimiter).size())
            return line;
    }
    return lines.empty() ? "" : lines.back();
}

std::optional<Columns> columns_by_heading(const std::string &heading, const std::string &row) {
    Fields names = names_in(heading), values = split_fields(row, row_delimiter(heading, row));
    // Tabs that only line the names up.
    if (names.size() > values.size())
        names.erase(std::remove(names.begin() + 1, names.end(), ""), names.end());
    // A title, or names with spaces in them.
    if (names.size() < 2 || (names.size() > values.size() && find_delimiter(heading) == ' '))
        return names.size() < 2 || values.size() == 2 ? std::optional(Columns{}) : std::nullopt;

    auto columns = columns_by_names(names);
    bool ends_unnamed = split_fields(heading, find_delimiter(heading)).size() == values.size();
    if (!columns || values.size() != names.size() + 1 || ends_unnamed)
        return columns;
    // One column has no name. It is the last, unless it is R's or pandas' row numbers.
    Columns shifted = {columns->source + 1, columns->destination + 1};
    if (!is_whole(values[shifted.source]) || !is_whole(values[shifted.destination]))
        return columns;
    if (heading.starts_with(' ') || (values[0].starts_with('"') && !values[1].starts_with('"')))
        return shifted;
    return std::nullopt;
}

std::optional<Columns> columns_by_comment(const std::string &comment, const std::string &row) {
    Fields names = names_in(comment.substr(std::min(comment.find_first_not_of("#% \t"), comment.size())));
    if (names.size() != split_fields(row, find_delimiter(row)).size())
        return std::nullopt;
    return named_pair(names, source_words, destination_words);
}
