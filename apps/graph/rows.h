// SPDX-License-Identifier: MIT
// The rows of an edge list: two vertex ids a line, and perhaps more columns.
#pragma once

#include "common.h"
#include "heading.h"
#include "lines.h"
#include "preamble.h"

struct IdPair {
    uint64_t source, destination;
};

class Rows {
public:
    Rows(const std::string &path, const Preamble &preamble, std::optional<Columns> columns);

    std::optional<IdPair> next();

    // These are of the row that was read last.
    const std::string &line() const { return line_; }
    uint64_t number() const { return lines_.number(); }
    [[noreturn]] void fail(const std::string &cause, const std::string &remedy) const;

    // Whether a heading or a comment has said what the columns are. Known from the first row on.
    bool named() const { return named_; }

private:
    bool passes_for_edge() const;
    bool drop_dimacs_tag();
    void settle_columns();
    IdPair parse_row();

    Lines lines_;
    Preamble::Format format_;
    std::string line_, comment_;
    std::vector<std::string> headings_;
    std::optional<Columns> columns_;
    char delimiter_ = 0; // known from the first row on
    bool named_ = false;
};

// Tells whether every edge that was added has its reverse among them, as often.
class Balance {
public:
    void add(IdPair edge) { sum_ += hash(edge.source, edge.destination) - hash(edge.destination, edge.source); }
    bool even() const { return !sum_; }

private:
    static uint64_t hash(uint64_t first, uint64_t second) {
        return random_mix(random_mix(first + 1) + second);
    }

    uint64_t sum_ = 0;
};
