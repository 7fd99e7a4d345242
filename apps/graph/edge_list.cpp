// SPDX-License-Identifier: MIT
// Graphs as text. A first pass finds the vertices, and holds the file against what it says of itself.
#include "error.h"
#include "lookalikes.h"
#include "source.h"

namespace {

struct Census {
    IdSet ids;
    uint64_t rows = 0, loops = 0;
    Balance balance;
};

class EdgeList {
public:
    EdgeList(const std::string &path, const Options &options) : path_(path), options_(options) {}

    Vertices survey() {
        preamble_ = read_preamble(path_);
        bool in_doubt = !preamble_.says_anything() && !options_.columns;
        if (in_doubt)
            refuse_metis(path_);
        Lookalikes lookalikes;
        Census census = count(in_doubt ? &lookalikes : nullptr);
        if (auto counts = lookalikes.judge(path_)) {
            preamble_ = *counts;
            census = count(nullptr);
        }
        check_edges(census);

        using enum Preamble::Directions;
        // With --undirected, the writer does it.
        mirrored_ = !options_.undirected && (preamble_.directions == both_always ||
                                             (preamble_.directions == both && !census.balance.even()));
        if (options_.vertices)
            return Vertices(options_.vertices);
        if (census.ids.count() > max_vertices)
            throw InputError(path_ + ": it has 2^32 vertices or more", "The format cannot hold this graph.");
        return census.ids.vertices(preamble_.vertices, preamble_.from_one);
    }

    void scan(const Vertices &vertices, EdgeSink &sink) const {
        for (Rows rows(path_, preamble_, options_.columns); auto edge = rows.next();) {
            auto source = vertices.find(edge->source), destination = vertices.find(edge->destination);
            if (!source || !destination) {
                if (!options_.vertices)
                    fail_changed(path_);
                rows.fail(text("has a vertex above %" PRIu64, options_.vertices - 1),
                          "Raise --vertices, or leave it out.");
            }
            sink.add(*source, *destination);
            if (mirrored_ && source != destination)
                sink.add(*destination, *source);
        }
    }

private:
    Census count(Lookalikes *lookalikes) const {
        Census census;
        bool bounded = preamble_.format != Preamble::Format::plain;
        for (Rows rows(path_, preamble_, options_.columns); auto edge = rows.next(); census.rows++) {
            for (uint64_t id : {edge->source, edge->destination}) {
                if (bounded && (!id || id > preamble_.vertices))
                    rows.fail(text("has a vertex outside the 1 to %" PRIu64 " of line %" PRIu64,
                                   preamble_.vertices, preamble_.counts_line),
                              "Fetch the file again, or correct that line.");
                census.ids.add(id);
            }
            census.loops += edge->source == edge->destination;
            census.balance.add(*edge);
            if (lookalikes && !rows.named())
                lookalikes->add(rows, *edge);
        }
        return census;
    }

    // A download that broke off, or a spreadsheet that ran out of rows, leaves a graph that looks whole.
    void check_edges(const Census &census) const {
        uint64_t stated = preamble_.edges.value_or(census.rows);
        bool exact = preamble_.format == Preamble::Format::matrix_market;
        // The others may count an undirected edge twice, or list it twice.
        bool counted_twice = preamble_.directions != Preamble::Directions::as_listed &&
                             stated == 2 * census.rows - census.loops;
        if (exact ? stated != census.rows : stated > census.rows && !counted_twice)
            fail_line(path_, preamble_.counts_line,
                      text("this line counts %" PRIu64 " %s, but the file has %" PRIu64, stated,
                           exact ? "entries" : "edges", census.rows),
                      "It may have been cut short: fetch it again. If you changed it, correct the count.");
        if (!census.rows && !options_.vertices)
            throw InputError(path_ + ": there are no edges in it", "Write one a line, as two vertex numbers.");
    }

    std::string path_;
    Options options_;
    Preamble preamble_;
    bool mirrored_ = false;
};

} // namespace

Source edge_list(const std::string &path, const Options &options) {
    File regular(path); // A pipe could not be read twice.
    auto list = std::make_shared<EdgeList>(path, options);
    return {path, [list] { return list->survey(); },
            [list](const Vertices &vertices, EdgeSink &sink) { list->scan(vertices, sink); }};
}
