// SPDX-License-Identifier: MIT
// NAME.gr.index: where each vertex's edges lie. docs/graph.md has the format.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "file.h"
#include "vertices.h"

static_assert(std::endian::native == std::endian::little, "the files are read as they are");

constexpr uint64_t max_edges = uint64_t{1} << 56;
constexpr uint64_t page_bytes = 4096;
constexpr uint64_t page_edges = page_bytes / sizeof(Vertex);

class Index {
public:
    // The vertices that share one stored offset.
    static constexpr unsigned group = 16;

    explicit Index(const File &file);
    Index(Vertices ids, std::vector<uint32_t> degrees);

    void write(NewFile &file) const;

    Vertex vertices() const { return vertices_; }
    const Vertices &ids() const { return ids_; }
    uint64_t edges() const { return edges_; }
    uint64_t pages() const { return divide_up(edges_, page_edges); }
    uint32_t degree(Vertex vertex) const { return degrees_[vertex]; }
    std::span<const uint32_t> degrees() const { return degrees_; }

    // The last page has fewer than the rest, and what follows them there is arbitrary.
    uint64_t edges_in(uint64_t page) const { return std::min(page_edges, edges_ - page * page_edges); }
    uint64_t pages_in_stripe(unsigned number, unsigned count) const {
        return (pages() + count - 1 - number) / count;
    }

    // The number of the vertex's first edge.
    uint64_t offset(Vertex vertex) const {
        return offset(vertex, vertex - vertex % group, offsets_[vertex / group]);
    }

    // The same, given the offset of a vertex at or before it.
    uint64_t offset(Vertex vertex, Vertex known, uint64_t edge) const {
        if (vertex / group != known / group) {
            known = vertex - vertex % group;
            edge = offsets_[vertex / group];
        }
        while (known < vertex)
            edge += degrees_[known++];
        return edge;
    }

private:
    Vertices ids_;
    Vertex vertices_ = 0;
    uint64_t edges_ = 0;
    std::vector<uint64_t> offsets_;
    std::vector<uint32_t> degrees_;
};

// Checks the counts that an index and a Galois file both have at offsets 16 and 24.
void check_counts(const File &file, uint64_t vertices, uint64_t edges);
