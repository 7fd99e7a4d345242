// SPDX-License-Identifier: MIT
#include "preamble.h"

#include <algorithm>

#include "error.h"
#include "lines.h"

namespace {

using Words = std::vector<std::string>;
using Numbers = std::vector<uint64_t>;
using Directions = Preamble::Directions;

constexpr char two_sides[] =
    "Add the first side's count of vertices to the second column, and convert the edges without the head.";

bool is_among(const std::string &word, std::initializer_list<const char *> words) {
    return std::ranges::find(words, word) != words.end();
}

bool has_any(const Words &words, std::initializer_list<const char *> wanted) {
    return std::ranges::any_of(words, [&](const auto &word) { return is_among(word, wanted); });
}

// Empty unless the words from `first` on are all numbers.
Numbers numbers_from(const Words &words, size_t first) {
    Numbers all, one;
    for (size_t i = first; i < words.size(); i++) {
        if (!whole_numbers(words[i], one))
            return {};
        all.push_back(one[0]);
    }
    return all;
}

// The number that follows a word, as in "Nodes: 14 Edges: 18".
std::optional<uint64_t> number_after(const Words &words, size_t place, const char *name) {
    if (Numbers one; place + 1 < words.size() && words[place] == name && whole_numbers(words[place + 1], one))
        return one[0];
    return std::nullopt;
}

class PreambleReader {
public:
    explicit PreambleReader(const std::string &path) : lines_(path) {}

    Preamble read() {
        // Past titles and a heading, but not through a whole file that is no graph.
        for (unsigned titles = 0; titles < 100 && next();) {
            if (is_matrix_banner())
                return read_matrix_market();
            if (is_comment(line_))
                read_comment();
            else if (words_[0] == "p" && words_.size() == 4 && numbers_from(words_, 2).size() == 2)
                return read_dimacs();
            else if (!numbers_from({words_[0]}, 0).empty())
                break;
            else
                titles += words_[0] != "c";
        }
        return found_;
    }

private:
    // Moves to the next line that has a word.
    bool next() {
        while (lines_.next(line_))
            if (!(words_ = words_of(line_)).empty())
                return true;
        return false;
    }

    void set_counts(uint64_t vertices, uint64_t edges) {
        found_.vertices = vertices;
        found_.edges = edges;
        found_.counts_line = lines_.number();
    }

    // Collections differ in its percent signs, letter case and blanks.
    bool is_matrix_banner() const {
        bool parted = words_.size() > 2 && words_[0] == "matrix" && words_[1] == "market";
        if (!parted && !words_[0].starts_with("matrixmarket"))
            return false;
        return (!parted && line_.find("%%") != std::string::npos) || has_any(words_, {"coordinate", "array"});
    }

    Preamble read_matrix_market() {
        if (has_any(words_, {"array", "vector"}))
            lines_.fail("this Matrix Market file is a dense array or a vector, and lists no edges",
                        "Save it as a sparse matrix, in the coordinate format.");
        bool mirrored = has_any(words_, {"symmetric", "skew-symmetric", "hermitian"});
        if (!has_any(words_, {"coordinate"}) || mirrored == has_any(words_, {"general"}))
            lines_.fail("the Matrix Market banner does not say how the entries are listed",
                        "It needs 'coordinate', and one of general, symmetric, skew-symmetric and hermitian.");
        while (next() && is_comment(line_)) {
        }
        Numbers sizes = numbers_from(words_, 0);
        if (sizes.size() != 3)
            lines_.fail(excerpt(line_) + " is not a Matrix Market file's line of sizes",
                        "Below the banner, it needs the numbers of rows, columns and entries.");
        if (sizes[0] != sizes[1])
            lines_.fail(text("the matrix is not square but %" PRIu64 " by %" PRIu64
                             ": a rectangular one is a bipartite graph, with each side numbered from 1",
                             sizes[0], sizes[1]),
                        two_sides);
        set_counts(sizes[0], sizes[2]);
        found_.format = Preamble::Format::matrix_market;
        found_.directions = mirrored ? Directions::both : Directions::as_listed;
        found_.skipped_lines = lines_.number();
        found_.from_one = true;
        return found_;
    }

    // "p sp 4 5" above arcs, "a 1 2 7". Or "p edge 4 5" above undirected edges, "e 1 2" or "1 2".
    Preamble read_dimacs() {
        Numbers counts = numbers_from(words_, 2);
        set_counts(counts[0], counts[1]);
        found_.format = Preamble::Format::dimacs;
        found_.skipped_lines = lines_.number();
        found_.from_one = true;
        while (next() && (is_comment(line_) || is_among(words_[0], {"c", "n"}))) {
        }
        found_.directions = !words_.empty() && words_[0] == "a" ? Directions::as_listed : Directions::both;
        return found_;
    }

    void read_comment() {
        bool konect = line_.find('%') != std::string::npos && words_.size() <= 3;
        if (konect && is_among(words_[0], {"sym", "asym", "bip"}))
            return read_konect_banner();
        // KONECT's next line has the edges, the rows and the columns.
        Numbers counts = numbers_from(words_, 0);
        if (konect && found_.from_one && !found_.edges && counts.size() == 3)
            return set_counts(std::max(counts[1], counts[2]), counts[0]);

        // SNAP's. Its ids have gaps, so its count of nodes says nothing about them.
        if (words_[0] == "undirected" && !(words_.size() == 2 && is_among(words_[1], {"false", "no", "0"})))
            found_.directions = Directions::both;
        if (auto edges = number_after(words_, 2, "edges"); edges && number_after(words_, 0, "nodes"))
            set_counts(0, *edges);
    }

    void read_konect_banner() {
        if (words_[0] == "bip")
            lines_.fail("this KONECT graph is bipartite, and each of its sides is numbered from 1", two_sides);
        if (has_any(words_, {"dynamic"}))
            lines_.fail("this KONECT graph is dynamic: some of its lines remove an edge",
                        "Convert a list of the edges that exist at one time.");
        bool repeats = words_.size() > 1 && (words_[1] == "positive" || words_[1].starts_with("multi"));
        if (words_[0] == "sym")
            found_.directions = repeats ? Directions::both_always : Directions::both;
        found_.from_one = true;
    }

    Lines lines_;
    std::string line_;
    Words words_;
    Preamble found_;
};

} // namespace

Preamble read_preamble(const std::string &path) { return PreambleReader(path).read(); }
