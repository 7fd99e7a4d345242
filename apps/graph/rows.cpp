// SPDX-License-Identifier: MIT
#include "rows.h"

#include <charconv>
#include <cmath>
#include <cstring>

#include "error.h"

namespace {

constexpr size_t most_headings = 100;

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
bool is_delimiter(char letter) { return letter == ',' || letter == ';' || letter == '|'; }

const char *skip_blanks(const char *place) {
    while (is_blank(*place))
        place++;
    return place;
}

// Reads a column and moves to the next.
bool parse_id(const char *&place, const char *line_end, uint64_t &id) {
    bool quoted = *place == '"';
    auto [end, error] = std::from_chars(place + quoted, line_end, id);
    if (error != std::errc())
        return false;
    if (*end == '.' || *end == 'e' || *end == 'E') {
        // As NumPy writes whole numbers by default. From 2^53 on, two ids may have become one.
        char *after;
        double value = strtod(place + quoted, &after);
        if (value != std::floor(value) || value >= 0x1p53)
            return false;
        // A spreadsheet saves an id of twelve digits or more as 1.23457E+11.
        if (value >= 1e11 && strspn(place + quoted, "0123456789.") < std::log10(value) + 1)
            return false;
        id = value;
        end = after;
    }
    if (quoted && *end++ != '"')
        return false;
    if (*end && !is_blank(*end) && !is_delimiter(*end) && *end != '#')
        return false;
    end = skip_blanks(end);
    place = skip_blanks(end + is_delimiter(*end));
    return true;
}

std::optional<uint64_t> parse_field(const std::vector<std::string> &fields, size_t column) {
    if (column >= fields.size())
        return std::nullopt;
    const char *place = fields[column].c_str(), *end = place + fields[column].size();
    if (uint64_t id; parse_id(place, end, id) && place == end)
        return id;
    return std::nullopt;
}

// The first two columns, with any delimiter between them.
std::optional<IdPair> parse_front(const std::string &line) {
    const char *place = skip_blanks(line.c_str()), *end = line.c_str() + line.size();
    if (IdPair ids; parse_id(place, end, ids.source) && parse_id(place, end, ids.destination))
        return ids;
    return std::nullopt;
}

// Moves past a number such as 12 or 1,200, and returns how many marks it has. Negative if it is none.
int skip_grouped(const char *&place, char mark) {
    auto digits = [&](size_t from) { return strspn(place + from, "0123456789"); };
    size_t first = digits(0);
    int marks = 0;
    for (place += first; first <= 3 && *place == mark && digits(1) == 3; place += 4)
        marks++;
    return first ? marks : -1;
}

// Whether the first two columns are as in "1,001 1,200", which begins like the edge from 1 to 1.
bool has_thousands(const std::string &line, char mark, const char *delimiters) {
    const char *place = skip_blanks(line.c_str());
    int first = skip_grouped(place, mark);
    if (first < 0 || !*place || !strchr(delimiters, *place))
        return false;
    place = skip_blanks(place + 1);
    int second = skip_grouped(place, mark);
    return second >= 0 && first + second && strchr(delimiters, *place);
}

} // namespace

Rows::Rows(const std::string &path, const Preamble &preamble, std::optional<Columns> columns)
    : lines_(path), format_(preamble.format), columns_(columns) {
    while (lines_.number() < preamble.skipped_lines && lines_.next(line_)) {
    }
    if (format_ != Preamble::Format::plain)
        columns_ = columns.value_or(Columns{});
}

std::optional<IdPair> Rows::next() {
    bool plain = format_ == Preamble::Format::plain;
    while (lines_.next(line_)) {
        if (is_empty(line_) || (format_ == Preamble::Format::dimacs && !drop_dimacs_tag()))
            continue;
        if (is_comment(line_))
            comment_ = line_;
        else if (plain && !delimiter_ && headings_.size() < most_headings && !passes_for_edge() &&
                 is_heading(line_, headings_))
            headings_.push_back(line_);
        else
            return parse_row();
    }
    return std::nullopt;
}

void Rows::fail(const std::string &cause, const std::string &remedy) const {
    lines_.fail(excerpt(line_) + " " + cause, remedy);
}

// pandas' heading over nameless columns is an indented "0 1" above rows that are not indented.
bool Rows::passes_for_edge() const {
    return parse_front(line_) && !(line_.starts_with("\t0\t1") && isdigit(lines_.peek()));
}

// False for a comment, or a line about a node.
bool Rows::drop_dimacs_tag() {
    size_t place = line_.find_first_not_of(" \t\"");
    char tag = tolower(static_cast<unsigned char>(line_[place]));
    if (tag == 'a' || tag == 'e')
        line_.erase(0, line_.find_first_not_of(" \t,;", place + 1 + (line_[place + 1] == '"')));
    return tag != 'c' && tag != 'n';
}

void Rows::settle_columns() {
    std::string heading = pick_heading(headings_, line_);
    delimiter_ = row_delimiter(heading, line_);
    if (!columns_)
        columns_ = heading.empty() ? columns_by_comment(comment_, line_) : columns_by_heading(heading, line_);
    if (!columns_ && !heading.empty())
        lines_.fail("the heading " + excerpt(heading) +
                        " leaves open which columns are the source and the destination",
                    "Give their places, as in --columns 2,3, or call them source and target.");
    // A title has not one word for each column.
    named_ = columns_ && (heading.empty() || words_of(heading).size() == words_of(line_).size() ||
                          split_fields(heading, delimiter_).size() == split_fields(line_, delimiter_).size() ||
                          *columns_ != Columns{});
    columns_ = columns_.value_or(Columns{});
}

IdPair Rows::parse_row() {
    if (!delimiter_)
        settle_columns();
    if (*columns_ == Columns{}) {
        if ((line_.find(',') != std::string::npos && has_thousands(line_, ',', ";|\t ")) ||
            (delimiter_ == ';' && has_thousands(line_, ' ', ";")))
            fail("has numbers with thousands separators", "Save the ids as plain digits.");
        if (auto ids = parse_front(line_))
            return *ids;
    } else {
        auto fields = split_fields(line_, delimiter_);
        auto source = parse_field(fields, columns_->source);
        auto destination = parse_field(fields, columns_->destination);
        if (source && destination)
            return {*source, *destination};
    }
    if (std::vector<uint64_t> numbers; !named_ && whole_numbers(line_, numbers) && numbers.size() == 1)
        fail("is not an edge, but one number",
             "Write two ids a line, and a # before a count. Adjacency lists, such as METIS's, are not read.");
    fail("is not an edge",
         text("Columns %zu and %zu must be whole numbers below 2^64, with spaces, a tab or a comma between.\n"
              "  Write every digit, without thousands separators.",
              columns_->source + 1, columns_->destination + 1));
}
