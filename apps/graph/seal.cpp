// SPDX-License-Identifier: MIT
#include "seal.h"

#include <zlib.h>

#include <filesystem>

#include "error.h"

namespace {

constexpr uint64_t pages_a_read = 64;

struct Seal {
    uint64_t index, edges;
};

template <class Item> uint64_t crc(std::span<const Item> items) {
    return crc32_z(0, reinterpret_cast<const Bytef *>(items.data()), items.size_bytes());
}

uint64_t index_digest(const Index &index) {
    return crc(index.ids().ids()) << 32 | crc(index.degrees());
}

std::string note_head(const Index &index, unsigned number, unsigned count) {
    return text("stripe %u of %u of %" PRIu64 " edges: ", number, count, index.edges());
}

uint64_t read_digest(const File &stripe, const Index &index, unsigned number, unsigned count) {
    uint64_t pages = index.pages_in_stripe(number, count), digest = 0;
    std::vector<Page> buffer(pages_a_read);
    for (uint64_t first = 0; first < pages; first += pages_a_read) {
        uint64_t end = std::min(first + pages_a_read, pages);
        uint64_t padding = page_edges - index.edges_in((end - 1) * count + number);
        stripe.read(first * page_bytes, buffer.data(), (end - first) * page_bytes,
                    padding * sizeof(Vertex));
        for (uint64_t place = first; place < end; place++) {
            uint64_t page = place * count + number;
            check_page(stripe, place, buffer[place - first], index.edges_in(page), index.vertices());
            digest += page_digest(index, page, buffer[place - first].edges);
        }
    }
    return digest;
}

uint64_t edges_digest(const Graph &graph) {
    uint64_t digest = 0;
    unsigned count = graph.stripes().size();
    for (unsigned number = 0; number < count; number++)
        digest += stripe_digest(graph.stripes()[number], graph.index(), number, count);
    return digest;
}

Seal read_seal(const File &file) {
    std::string contents(std::min<uint64_t>(file.size(), 256), 0);
    file.read(0, contents.data(), contents.size());
    Seal seal;
    if (sscanf(contents.c_str(), "version 1 index %" SCNx64 " edges %" SCNx64, &seal.index,
               &seal.edges) != 2)
        throw Damaged(file.path(), 0, "not a graph's seal, or that of a later version");
    return seal;
}

// A graph without a seal may have been replaced since its stripes in other folders were made. Those
// beside its index were replaced with it.
bool agrees_with_own_folder(const Layout &layout, const Graph &graph) {
    Layout beside(layout.index());
    auto is_beside = [&](const File &stripe) {
        std::error_code ignored;
        return std::filesystem::equivalent(folder_of(stripe.path()), folder_of(layout.index()), ignored);
    };
    return std::ranges::all_of(graph.stripes(), is_beside) || !beside.complete() ||
           edges_digest(graph) == edges_digest(Graph(beside, Graph::Access::cached));
}

} // namespace

uint64_t page_digest(const Index &index, uint64_t page, const Vertex *edges) {
    uint64_t mixed = (page << 32 | crc(std::span(edges, index.edges_in(page)))) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9;
}

uint64_t stripe_digest(const File &stripe, const Index &index, unsigned number, unsigned count) {
    std::string head = note_head(index, number, count);
    if (std::string note = stripe.note(); note.starts_with(head))
        return strtoull(note.c_str() + head.size(), nullptr, 10);
    uint64_t digest = read_digest(stripe, index, number, count);
    stripe.set_note(head + std::to_string(digest));
    return digest;
}

void note_stripe_digest(NewFile &stripe, const Index &index, unsigned number, unsigned count,
                        uint64_t digest) {
    stripe.set_note(note_head(index, number, count) + std::to_string(digest));
}

void write_seal(NewFile &file, const Index &index, uint64_t edges_digest) {
    std::string contents = text("version 1\nindex %016" PRIx64 "\nedges %016" PRIx64 "\n",
                                index_digest(index), edges_digest);
    file.append(contents.data(), contents.size());
    file.sync();
}

void check_seal(const Layout &layout, const Graph &graph) {
    if (exists(layout.seal())) {
        Seal seal = read_seal(File(layout.seal()));
        if (seal.index != index_digest(graph.index()))
            throw InputError(layout.index() + ": not the index that " + layout.seal() + " was made for",
                             "Copy or convert the graph again. If another program has written it "
                             "anew, remove the seal.");
        if (seal.edges == edges_digest(graph))
            return;
    } else if (agrees_with_own_folder(layout, graph)) {
        return;
    }
    throw InputError(graph.stripes()[0].path() + ": this set of stripes does not hold the edges of " +
                         layout.index(),
                     "It is damaged, or left from another graph of that name. "
                     "Make it anew from the set beside the index with 'graph stripe --overwrite', "
                     "or convert the graph again.");
}
