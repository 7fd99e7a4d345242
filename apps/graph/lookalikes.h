// SPDX-License-Identifier: MIT
// Files of bare numbers whose lines would pass for edges, and are not all edges.
#pragma once

#include "rows.h"

// Reads no further than the file looks like one: for an edge list, usually a line or two.
void refuse_metis(const std::string &path);

// Watches the rows of a file that does not say what they are.
class Lookalikes {
public:
    void add(const Rows &rows, IdPair edge);

    // After the last row. Refuses adjacency lists, a matrix, and a first row that may or may not be
    // the counts of the others. Returns the preamble that such a row makes, if it clearly is.
    std::optional<Preamble> judge(const std::string &path) const;

private:
    void refuse_other_shapes(const std::string &path) const;

    std::string first_line_;
    uint64_t first_number_ = 0;
    std::vector<uint64_t> first_, numbers_;

    // Of the rows after the first.
    uint64_t rows_ = 0, lowest_ = UINT64_MAX, highest_source_ = 0, highest_destination_ = 0;
    size_t narrowest_ = SIZE_MAX, widest_ = 0;
    bool all_whole_ = true;
    Balance balance_;
};
