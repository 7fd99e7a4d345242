// SPDX-License-Identifier: MIT
// Which columns of an edge list hold the source and the destination.
#pragma once

#include <optional>
#include <string>
#include <vector>

// Counted from 0.
struct Columns {
    size_t source = 0, destination = 1;

    bool operator==(const Columns &) const = default;
};

// What stands between the row's fields. A space means any run of blanks. The heading may be empty.
char row_delimiter(const std::string &heading, const std::string &row);
// Quotes hold a field together. They stay on it, and the blanks around it go.
std::vector<std::string> split_fields(const std::string &line, char delimiter);

// Column names, as against a first edge with a mistake in it. `above` are such lines before it.
bool is_heading(const std::string &line, const std::vector<std::string> &above);
// Of several such lines above the first row, the one that is no title and no row of units.
std::string pick_heading(const std::vector<std::string> &lines, const std::string &row);

// By the heading, given the first row below it. Nothing, if that leaves them in doubt.
std::optional<Columns> columns_by_heading(const std::string &heading, const std::string &row);
// Nothing, unless the comment has a name for each of the row's columns and calls two of them such.
std::optional<Columns> columns_by_comment(const std::string &comment, const std::string &row);
