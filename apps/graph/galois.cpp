// SPDX-License-Identifier: MIT
// Galois .gr files, version 1. Edge data is left out.
#include "error.h"
#include "source.h"

namespace {

struct GaloisHeader {
    uint64_t version, edge_data_bytes, vertices, edges;
};

// An array in a file, read from front to back.
template <class Item> class Cursor {
public:
    Cursor(const File &file, uint64_t offset, uint64_t count)
        : file_(file), offset_(offset), end_(offset + count * sizeof(Item)) {}

    Item next() {
        if (used_ == items_.size()) {
            items_.resize(std::min<uint64_t>((end_ - offset_) / sizeof(Item), 1 << 16));
            file_.read(offset_, items_.data(), items_.size() * sizeof(Item));
            used_ = 0;
        }
        offset_ += sizeof(Item);
        return items_[used_++];
    }

    // Blames the item that was read last.
    [[noreturn]] void fail(const std::string &cause) const {
        throw Damaged(file_.path(), offset_ - sizeof(Item), cause);
    }

private:
    const File &file_;
    uint64_t offset_, end_;
    std::vector<Item> items_;
    size_t used_ = 0;
};

void scan_galois(const File &file, const GaloisHeader &header, EdgeSink &sink) {
    Cursor<uint64_t> ends(file, sizeof(header), header.vertices);
    Cursor<Vertex> destinations(file, sizeof(header) + header.vertices * 8, header.edges);
    uint64_t edge = 0;
    for (Vertex source = 0; source < header.vertices; source++) {
        uint64_t end = ends.next(), least = source + 1 == header.vertices ? header.edges : edge;
        if (end < least || end > header.edges)
            ends.fail(text("the edges of vertex %u end at %" PRIu64 ", outside %" PRIu64
                           " to %" PRIu64,
                           source, end, least, header.edges));
        for (; edge < end; edge++) {
            Vertex destination = destinations.next();
            if (destination >= header.vertices)
                destinations.fail(text("an edge leads to vertex %u, in a graph of %" PRIu64
                                       " vertices",
                                       destination, header.vertices));
            sink.add(source, destination);
        }
    }
}

} // namespace

bool is_galois(const std::string &path) {
    if (!path.ends_with(".gr"))
        return false;
    File file(path);
    uint64_t version = 0;
    if (file.size() >= sizeof(version))
        file.read(0, &version, sizeof(version));
    return version < 256;
}

Source galois_file(const std::string &path) {
    auto file = std::make_shared<File>(path);
    GaloisHeader header;
    file->expect_size(sizeof(header), UINT64_MAX);
    file->read(0, &header, sizeof(header));
    if (header.version != 1)
        throw InputError(at_offset(path, 0, "not a Galois graph of version 1"),
                         "Save it in that version, or as an edge list.");
    check_counts(*file, header.vertices, header.edges);
    uint64_t size = sizeof(header) + header.vertices * 8 + header.edges * sizeof(Vertex);
    // An odd number of edges is padded to 8 bytes.
    file->expect_size(size, header.edge_data_bytes ? UINT64_MAX : size + sizeof(Vertex));
    return {path, [=] { return Vertices(header.vertices); },
            [=](const Vertices &, EdgeSink &sink) { scan_galois(*file, header, sink); }};
}
