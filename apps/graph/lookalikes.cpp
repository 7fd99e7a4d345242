// SPDX-License-Identifier: MIT
#include "lookalikes.h"

#include <algorithm>

#include "error.h"

namespace {

constexpr char or_columns[] = "If each line does begin with an edge, add --columns 1,2.";

// "VERTICES EDGES [FORMAT [WEIGHTS]]", and then each vertex's neighbours on a line of their own.
bool is_metis(Lines &lines) {
    std::string line;
    std::vector<uint64_t> head, numbers;
    while (lines.next(line) && (is_empty(line) || is_comment(line))) {
    }
    if (!whole_numbers(line, head) || head.size() < 2 || head.size() > 4)
        return false;
    head.resize(4);
    uint64_t vertices = head[0], format = head[2], vertex = 0, neighbours = 0;
    // Its digits say whether there are sizes of vertices, weights of vertices and weights of edges.
    uint64_t before = (format / 100 != 0) + (format / 10 % 10 ? std::max<uint64_t>(head[3], 1) : 0);
    uint64_t step = format % 10 ? 2 : 1;

    Balance balance;
    while (lines.next(line)) {
        if (is_comment(line))
            continue;
        if (!whole_numbers(line, numbers) || (++vertex > vertices && !numbers.empty()))
            return false;
        for (size_t i = before; i < numbers.size(); i += step, neighbours++) {
            if (numbers[i] > vertices || !numbers[i] || numbers[i] == vertex)
                return false;
            balance.add({vertex, numbers[i]});
        }
    }
    return neighbours && balance.even() && (neighbours == 2 * head[1] || neighbours == head[1]);
}

} // namespace

void refuse_metis(const std::string &path) {
    if (Lines lines(path); is_metis(lines))
        throw InputError(path + ": this is a METIS graph, whose lines are the neighbours of each vertex",
                         std::string("Write one edge a line. ") + or_columns);
}

void Lookalikes::add(const Rows &rows, IdPair edge) {
    if (!first_number_) {
        first_line_ = rows.line();
        first_number_ = rows.number();
        if (!whole_numbers(first_line_, first_))
            first_.clear();
        return;
    }
    rows_++;
    lowest_ = std::min({lowest_, edge.source, edge.destination});
    highest_source_ = std::max(highest_source_, edge.source);
    highest_destination_ = std::max(highest_destination_, edge.destination);
    balance_.add(edge);
    if ((all_whole_ = all_whole_ && whole_numbers(rows.line(), numbers_))) {
        narrowest_ = std::min(narrowest_, numbers_.size());
        widest_ = std::max(widest_, numbers_.size());
    }
}

void Lookalikes::refuse_other_shapes(const std::string &path) const {
    if (!all_whole_ || first_.empty() || !rows_)
        return;
    size_t narrowest = std::min(narrowest_, first_.size()), widest = std::max(widest_, first_.size());
    // An edge may lack its weight, and a line of counts is shorter than a row with many columns.
    if ((widest > narrowest + 1 && widest_ > narrowest_) || first_.size() > widest_ + 1)
        throw InputError(text("%s: its lines have from %zu to %zu numbers, like the adjacency lists of "
                              "METIS or NetworkX",
                              path.c_str(), narrowest, widest),
                         std::string("Write one edge a line. ") + or_columns);
    if (narrowest == widest && widest == rows_ + 1 && widest > 2 && !first_[0] && !lowest_ &&
        std::max({highest_source_, highest_destination_, first_[1]}) <= 1)
        throw InputError(path + ": it has as many columns as lines, like an adjacency matrix",
                         std::string("Write one edge a line. ") + or_columns);
}

std::optional<Preamble> Lookalikes::judge(const std::string &path) const {
    refuse_other_shapes(path);
    if (first_.size() < 2 || rows_ < 2)
        return std::nullopt;
    auto refuse = [&](const char *what, const char *remedy) {
        fail_line(path, first_number_, excerpt(first_line_) + " passes for an edge, but fits as " + what,
                  std::string(remedy) + " If it is an edge, add --columns 1,2.");
    };
    uint64_t highest = std::max(highest_source_, highest_destination_);
    auto fits_vertices = [&](uint64_t count) { return lowest_ ? count >= highest : count > highest; };
    // An undirected edge may be listed both ways and counted once.
    auto fits_edges = [&](uint64_t count) { return count == rows_ || (balance_.even() && 2 * count == rows_); };

    if (first_.size() == 3 && first_[2] == rows_ &&
        first_[0] >= highest_source_ && first_[1] >= highest_destination_)
        refuse("the counts of a matrix's rows, columns and entries",
               "Put the Matrix Market banner above it, which says whether the matrix is symmetric.");
    // No edge looks like this: its destination would be far beyond all other vertices.
    if (first_.size() == 2 && fits_vertices(first_[0]) && fits_edges(first_[1]) &&
        first_[1] > first_[0] + 1)
        return Preamble{.skipped_lines = first_number_, .from_one = lowest_ > 0,
                        .vertices = first_[0], .counts_line = first_number_, .edges = rows_};
    bool counted_twice = first_[1] == 2 * rows_ && first_[1] > first_[0] + 1;
    if ((fits_vertices(first_[0]) && (fits_edges(first_[1]) || counted_twice)) ||
        (first_[0] > first_[1] && fits_edges(first_[0]) && fits_vertices(first_[1])))
        refuse("the counts of the vertices and the edges", "Put a # before it, if that is what it is.");
    return std::nullopt;
}
