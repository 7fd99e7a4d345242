// SPDX-License-Identifier: MIT
#include "graph.h"

#include "error.h"

namespace {

std::string leads_outside(Vertex destination, Vertex vertices) {
    return text("an edge leads to vertex %u, in a graph of %u vertices", destination, vertices);
}

} // namespace

void check_page(const File &stripe, uint64_t place, const Page &page, uint64_t edges, Vertex vertices) {
    for (uint64_t i = 0; i < edges; i++)
        if (page.edges[i] >= vertices)
            throw Damaged(stripe.path(), place * page_bytes + i * sizeof(Vertex),
                          leads_outside(page.edges[i], vertices));
}

Graph::Graph(const Layout &layout, Access access, bool any_stripes)
    : path_(layout.index()), index_(File(path_)) {
    auto paths = layout.find_stripes(any_stripes);
    uint64_t count = paths.size(), pages = index_.pages();
    for (uint64_t number = 0; number < count; number++) {
        if (!exists(paths[number]))
            throw InputError(paths[number] + ": this stripe of the graph's edges is missing",
                             "Copy it there, or make it from other stripes with 'graph stripe'.");
        uint64_t whole = index_.pages_in_stripe(number, count) * page_bytes, padding = 0;
        if (pages && (pages - 1) % count == number)
            padding = page_bytes - edges_in(pages - 1) * sizeof(Vertex);
        // Writers differ in how they pad: not at all, or by as much as a page more.
        stripes_.emplace_back(paths[number], access == Access::direct)
            .expect_size(whole - padding, whole + page_bytes);
    }

    owners_.reserve(pages + 1);
    uint64_t end = 0;
    for (Vertex vertex = 0; vertex < vertices(); vertex++)
        for (end += index_.degree(vertex); owners_.size() * page_edges < end;)
            owners_.push_back(vertex);
    owners_.push_back(vertices());
}

void Graph::read(uint64_t page, Page &buffer) const {
    const File &stripe = stripes_[page % stripes_.size()];
    uint64_t place = page / stripes_.size(), count = edges_in(page);
    stripe.read(place * page_bytes, &buffer, page_bytes, page_bytes - count * sizeof(Vertex));
    check_page(stripe, place, buffer, count, vertices());
}

// It dies in place of throwing, since a worker may call it.
void Graph::fail_edge(uint64_t edge, const std::string &cause) const {
    uint64_t page = edge / page_edges;
    Damaged error(stripes_[page % stripes_.size()].path(),
                  page / stripes_.size() * page_bytes + edge % page_edges * sizeof(Vertex), cause);
    die(STATUS_REFUSED, error.remedy.c_str(), "%s", error.what());
}

void Graph::fail_destination(uint64_t edge, Vertex destination) const {
    fail_edge(edge, leads_outside(destination, vertices()));
}

bool Graph::has_edge(Vertex source, Vertex destination) const {
    Page buffer;
    uint64_t first = index_.offset(source);
    for (uint64_t edge = first; edge < first + index_.degree(source); edge++) {
        if (edge == first || edge % page_edges == 0)
            read(edge / page_edges, buffer);
        if (buffer.edges[edge % page_edges] == destination)
            return true;
    }
    return false;
}

void Graph::check_transpose(const Graph &other) const {
    if (other.vertices() != vertices() || other.index_.edges() != index_.edges())
        throw Damaged(other.path_, other.vertices() != vertices() ? 16 : 24,
                      text("the transpose has %u vertices and %" PRIu64
                           " edges, but %s has %u and %" PRIu64,
                           other.vertices(), other.index_.edges(), path_.c_str(), vertices(),
                           index_.edges()));
    constexpr uint64_t samples = 16;
    Page buffer;
    for (uint64_t page = 0; page < index_.pages(); page += divide_up(index_.pages(), samples)) {
        read(page, buffer);
        if (!other.has_edge(buffer.edges[0], owner(page)))
            fail_edge(page * page_edges,
                      text("the edge from %" PRIu64 " to %" PRIu64 " is not in the transpose, %s",
                           index_.ids().id(owner(page)), index_.ids().id(buffer.edges[0]),
                           other.path_.c_str()));
    }
}
