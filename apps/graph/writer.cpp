// SPDX-License-Identifier: MIT
#include "writer.h"

#include <signal.h>
#include <unistd.h>

#include <filesystem>

#include "error.h"
#include "seal.h"

namespace {

// Deals pages out to the stripes in turn.
class StripeWriter {
public:
    StripeWriter(const Layout &layout, const Index &index, bool replace) : index_(index) {
        auto paths = layout.stripes();
        digests_.resize(paths.size());
        for (size_t number = 0; number < paths.size(); number++)
            files_.emplace_back(paths[number], replace)
                .reserve(index.pages_in_stripe(number, paths.size()) * page_bytes);
    }

    void append(const Vertex *page) {
        size_t number = pages_ % files_.size();
        files_[number].append(page, page_bytes);
        digests_[number] += page_digest(index_, pages_++, page);
    }

    // Returns the digest of the edges.
    uint64_t sync() {
        uint64_t digest = 0;
        for (size_t number = 0; number < files_.size(); number++) {
            files_[number].sync();
            note_stripe_digest(files_[number], index_, number, files_.size(), digests_[number]);
            digest += digests_[number];
        }
        return digest;
    }

    // What is left of an earlier copy of the set may be replaced, and nothing else.
    void refuse_other_files() const {
        for (size_t number = 0; number < files_.size(); number++) {
            const std::string &path = files_[number].path();
            if (!exists(path))
                continue;
            File old(path);
            if (old.size() != index_.pages_in_stripe(number, files_.size()) * page_bytes ||
                stripe_digest(old, index_, number, files_.size()) != digests_[number])
                throw InputError(path + " exists, and does not hold this graph's edges",
                                 "Choose another folder, or add --overwrite.");
        }
    }

    void publish() {
        for (NewFile &file : files_)
            file.publish();
    }

private:
    const Index &index_;
    std::vector<NewFile> files_;
    std::vector<uint64_t> digests_;
    uint64_t pages_ = 0;
};

// The new index and seal of a graph or its transpose. They are opened first, so that a second writer
// is refused before it has done any work.
struct Claim {
    Claim(const Layout &layout, bool replace)
        : index(layout.index(), replace), seal(layout.seal(), replace) {}

    NewFile index, seal;
};

// A graph or its transpose in the making. Each pass over the edges fills one window of its pages.
class Direction {
public:
    Direction(const Layout &layout, Claim &claim, Index index, const Options &options)
        : index_(std::move(index)), claim_(claim), stripes_(layout, index_, options.overwrite),
          places_(index_.vertices()),
          window_(std::min(window_pages(options), index_.pages()) * page_edges) {
        index_.write(claim_.index);
    }

    bool done() const { return first_ >= index_.edges(); }

    void begin_pass() {
        uint64_t edge = 0;
        for (Vertex vertex = 0; vertex < index_.vertices(); edge += index_.degree(vertex++))
            places_[vertex] = edge - first_;
    }

    // Places before the window have wrapped around, and fail the test as those after it do.
    void add(Vertex source, Vertex destination) {
        if (uint64_t place = places_[source]++; place < window_.size())
            window_[place] = destination;
    }

    // Returns whether each vertex had as many edges as when they were counted.
    bool end_pass() {
        uint64_t edge = 0;
        for (Vertex vertex = 0; vertex < index_.vertices(); vertex++)
            if (places_[vertex] != (edge += index_.degree(vertex)) - first_)
                return false;
        uint64_t count = std::min<uint64_t>(window_.size(), index_.edges() - first_);
        std::fill(window_.begin() + count, window_.end(), 0);
        for (uint64_t place = 0; place < count; place += page_edges)
            stripes_.append(&window_[place]);
        first_ += count;
        return true;
    }

    void sync() { write_seal(claim_.seal, index_, stripes_.sync()); }

    // The seal comes first, so that a mixture of old and new files is refused.
    void publish_edges() {
        claim_.seal.publish();
        stripes_.publish();
    }

    Index publish_index() {
        claim_.index.publish();
        return std::move(index_);
    }

private:
    static uint64_t window_pages(const Options &options) {
        return std::max<uint64_t>(options.edge_budget / 2 / page_bytes, 1);
    }

    Index index_;
    Claim &claim_;
    StripeWriter stripes_;
    std::vector<uint64_t> places_; // of each vertex's next edge, from the window's first
    std::vector<Vertex> window_;
    uint64_t first_ = 0;
};

template <class Visit>
void for_each_edge(const Source &source, const Vertices &vertices, bool undirected, Visit visit) {
    EdgeSink sink([&](std::span<const Edge> edges) {
        for (const Edge edge : edges) {
            visit(edge.source, edge.destination);
            if (undirected && edge.source != edge.destination)
                visit(edge.destination, edge.source);
        }
    });
    source.scan(vertices, sink);
    sink.flush();
}

std::vector<std::string> existing_stripes(const Layout &layout) {
    std::vector<std::string> paths = layout.all_stripes();
    std::ranges::copy(layout.transpose().all_stripes(), std::back_inserter(paths));
    return paths;
}

// Or another set might be picked in place of the new one.
void remove_other_sets(const Layout &layout) {
    for (const Layout &part : {layout, layout.transpose()}) {
        for (const auto &path : part.all_stripes()) {
            auto is_same = [&](const std::string &stripe) {
                std::error_code ignored;
                return std::filesystem::equivalent(path, stripe, ignored);
            };
            if (std::ranges::none_of(part.stripes(), is_same))
                unlink(path.c_str());
        }
    }
}

// For the rest of the program, which is about to end.
void hold_signals() {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
}

// Whether the stripes that were asked for are all there, and hold the graph's edges.
bool has_stripes(const Layout &layout, bool overwrite) {
    if (!exists(layout.index()) || !layout.complete())
        return false;
    try {
        check_seal(layout, Graph(layout, Graph::Access::cached));
        return true;
    } catch (const InputError &) {
        if (!overwrite)
            throw;
        return false;
    }
}

} // namespace

Source stored_graph(const std::string &index) {
    auto graph = std::make_shared<Graph>(Layout(index), Graph::Access::cached);
    check_seal(Layout(index), *graph);
    auto scan = [graph](const Vertices &, EdgeSink &sink) {
        Page page;
        uint64_t edge = 0;
        for (Vertex source = 0; source < graph->vertices(); source++) {
            for (uint32_t left = graph->index().degree(source); left; left--, edge++) {
                if (edge % page_edges == 0)
                    graph->read(edge / page_edges, page);
                sink.add(source, page.edges[edge % page_edges]);
            }
        }
    };
    return {index, [graph] { return graph->index().ids(); }, scan};
}

Index write_graph(const Source &source, const Layout &layout, const Options &options) {
    Claim graph_claim(layout, options.overwrite), transpose_claim(layout.transpose(), options.overwrite);
    if (auto old = existing_stripes(layout); !old.empty() && !options.overwrite)
        throw InputError(old[0] + " exists", "Choose another name, or add --overwrite.");

    Vertices vertices = source.vertices();
    std::vector<uint32_t> out(vertices.count()), in(vertices.count());
    for_each_edge(source, vertices, options.undirected, [&](Vertex from, Vertex to) {
        if (!++out[from] || !++in[to])
            throw InputError(text("%s: vertex %" PRIu64 " has 2^32 edges or more", source.name.c_str(),
                                  vertices.id(out[from] ? to : from)),
                             "The format cannot hold this graph.");
    });

    Direction graph(layout, graph_claim, {vertices, std::move(out)}, options);
    Direction transpose(layout.transpose(), transpose_claim, {vertices, std::move(in)}, options);
    while (!graph.done()) {
        graph.begin_pass();
        transpose.begin_pass();
        for_each_edge(source, vertices, options.undirected, [&](Vertex from, Vertex to) {
            graph.add(from, to);
            transpose.add(to, from);
        });
        if (!graph.end_pass() || !transpose.end_pass())
            fail_changed(source.name);
    }

    graph.sync();
    transpose.sync();
    hold_signals();
    transpose.publish_edges();
    graph.publish_edges();
    remove_other_sets(layout);
    // Last, as this lets the next writer in.
    transpose.publish_index();
    return graph.publish_index();
}

void add_stripes(const Layout &layout, bool overwrite) {
    std::vector<Layout> parts = {layout};
    if (exists(layout.transpose().index()))
        parts.push_back(layout.transpose());
    for (const Layout &part : parts) {
        if (has_stripes(part, overwrite))
            continue;
        Layout beside(part.index());
        Graph graph(beside, Graph::Access::cached);
        check_seal(beside, graph);
        StripeWriter stripes(part, graph.index(), true);
        for (uint64_t number = 0; number < graph.index().pages(); number++) {
            Page page = {};
            graph.read(number, page);
            stripes.append(page.edges);
        }
        stripes.sync();
        if (!overwrite)
            stripes.refuse_other_files();
        stripes.publish();
    }
}
