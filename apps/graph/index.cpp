// SPDX-License-Identifier: MIT
#include "index.h"

#include "error.h"

namespace {

struct IndexHeader {
    uint64_t kind, zero, vertices, edges;
};

// The kind is zero, or "HHGRIDS1": the vertices' ids follow the degrees. Or "HHGRONE1": they are 1 to V.
constexpr uint64_t with_ids = 0x3153444952474848, from_one = 0x31454e4f52474848;

constexpr uint64_t degrees_at(uint64_t groups) {
    return divide_up(sizeof(IndexHeader) + groups * sizeof(uint64_t), 64) * 64;
}

constexpr uint64_t index_size(uint64_t groups) {
    return degrees_at(groups) + groups * Index::group * sizeof(uint32_t);
}

Vertices read_ids(const File &file, uint64_t offset, uint64_t count) {
    std::vector<uint64_t> ids(count);
    file.read(offset, ids.data(), count * sizeof(uint64_t));
    if (auto wrong = std::ranges::adjacent_find(ids, std::greater_equal()); wrong != ids.end())
        throw Damaged(file.path(), offset + (wrong - ids.begin()) * sizeof(uint64_t),
                      "the vertices' ids are out of order");
    return Vertices(std::move(ids));
}

} // namespace

void check_counts(const File &file, uint64_t vertices, uint64_t edges) {
    if (!vertices || vertices > max_vertices)
        throw Damaged(file.path(), 16, text("a graph cannot have %" PRIu64 " vertices", vertices));
    if (edges > max_edges)
        throw Damaged(file.path(), 24, text("a graph cannot have %" PRIu64 " edges", edges));
}

Index::Index(const File &file) {
    IndexHeader header;
    file.expect_size(sizeof(header), UINT64_MAX);
    file.read(0, &header, sizeof(header));
    bool known = !header.kind || header.kind == with_ids || header.kind == from_one;
    if (!known || header.zero)
        throw InputError(at_offset(file.path(), known ? 8 : 0, "not a graph's index"),
                         "'graph convert' makes one from a Galois file or an edge list.");
    check_counts(file, header.vertices, header.edges);
    uint64_t groups = divide_up(header.vertices, group);
    bool has_ids = header.kind == with_ids;
    uint64_t size = index_size(groups) + (has_ids ? header.vertices * sizeof(uint64_t) : 0);
    file.expect_size(size, size);

    ids_ = has_ids ? read_ids(file, index_size(groups), header.vertices)
                   : Vertices(header.vertices, header.kind == from_one);
    vertices_ = header.vertices;
    offsets_.resize(groups);
    degrees_.resize(vertices_);
    file.read(sizeof(header), offsets_.data(), groups * sizeof(uint64_t));
    file.read(degrees_at(groups), degrees_.data(), vertices_ * sizeof(uint32_t));
    for (Vertex vertex = 0; vertex < vertices_; edges_ += degrees_[vertex++])
        if (vertex % group == 0 && offsets_[vertex / group] != edges_)
            throw Damaged(file.path(), sizeof(header) + vertex / group * sizeof(uint64_t),
                          text("vertex %u starts at edge %" PRIu64
                               ", but the degrees before it add up to %" PRIu64,
                               vertex, offsets_[vertex / group], edges_));
    if (edges_ != header.edges)
        throw Damaged(file.path(), 24,
                      text("the graph has %" PRIu64 " edges, but its degrees add up to %" PRIu64,
                           header.edges, edges_));
}

Index::Index(Vertices ids, std::vector<uint32_t> degrees)
    : ids_(std::move(ids)), vertices_(degrees.size()), offsets_(divide_up(vertices_, group)),
      degrees_(std::move(degrees)) {
    for (Vertex vertex = 0; vertex < vertices_; edges_ += degrees_[vertex++])
        if (vertex % group == 0)
            offsets_[vertex / group] = edges_;
}

void Index::write(NewFile &file) const {
    static constexpr char padding[64] = {};
    uint64_t groups = offsets_.size();
    IndexHeader header = {ids_.renumbered() ? with_ids : ids_.from_one() ? from_one : 0, 0, vertices_, edges_};
    file.reserve(index_size(groups) + ids_.ids().size_bytes());
    file.append(&header, sizeof(header));
    file.append(offsets_.data(), groups * sizeof(uint64_t));
    file.append(padding, degrees_at(groups) - sizeof(header) - groups * sizeof(uint64_t));
    file.append(degrees_.data(), vertices_ * sizeof(uint32_t));
    file.append(padding, (groups * group - vertices_) * sizeof(uint32_t));
    if (ids_.renumbered())
        file.append(ids_.ids().data(), ids_.ids().size_bytes());
    file.sync();
}
