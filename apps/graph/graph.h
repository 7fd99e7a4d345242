// SPDX-License-Identifier: MIT
// An open graph: its index in memory, and its edges in pages striped over files.
#pragma once

#include <algorithm>

#include "index.h"
#include "layout.h"

struct alignas(page_bytes) Page {
    Vertex edges[page_edges];
};

// Throws if one of the first `edges` leads outside the graph. `place` counts the stripe's pages.
void check_page(const File &stripe, uint64_t place, const Page &page, uint64_t edges, Vertex vertices);

class Graph {
public:
    enum class Access { direct, cached };

    Graph(const Layout &layout, Access access, bool any_stripes = false);

    const Index &index() const { return index_; }
    Vertex vertices() const { return index_.vertices(); }
    const std::vector<File> &stripes() const { return stripes_; }

    // The vertex that has the page's first edge. After the last page, the number of vertices.
    Vertex owner(uint64_t page) const { return owners_[page]; }
    uint64_t edges_in(uint64_t page) const { return index_.edges_in(page); }

    // One ordinary read, for work that is not measured. Checks the destinations.
    void read(uint64_t page, Page &buffer) const;
    [[noreturn]] void fail_destination(uint64_t edge, Vertex destination) const;

    // Fails if the counts differ, or if one of a sample of edges is not reversed in `other`.
    void check_transpose(const Graph &other) const;

private:
    [[noreturn]] void fail_edge(uint64_t edge, const std::string &cause) const;
    bool has_edge(Vertex source, Vertex destination) const;

    std::string path_;
    Index index_;
    std::vector<File> stripes_;
    std::vector<Vertex> owners_;
};
