// SPDX-License-Identifier: MIT
#include "algorithms.h"

#include <cmath>

#include "engine.h"
#include "error.h"

namespace {

constexpr auto everyone = [](Vertex) { return true; };

// The fixed-point value of 1, such that the number of vertices stays below 2 to the `bits`.
uint64_t fixed_one(const Graph &graph, unsigned bits) {
    return uint64_t{1} << (bits - std::bit_width(graph.vertices()));
}

std::string decimal(double value) { return text("%.12g", value); }

Vertex first_with_edges(const Index &index) {
    for (Vertex vertex = 0; vertex < index.vertices(); vertex++)
        if (index.degree(vertex))
            return vertex;
    return 0;
}

Vertex find_start(const Index &index, std::optional<uint64_t> start) {
    if (!start)
        return first_with_edges(index);
    const Vertices &ids = index.ids();
    uint64_t id = *start;
    // Zero is the lowest vertex, whatever its id.
    if (auto vertex = id ? ids.find(id) : 0)
        return *vertex;
    throw InputError(text("there is no vertex %" PRIu64 " to start from", id),
                     text("This graph's vertices are %s%" PRIu64 " to %" PRIu64 ".",
                          ids.renumbered() ? "those of its edges, from " : "", ids.id(0),
                          ids.id(ids.count() - 1)));
}

// The answer is each vertex's distance from the start.
class Bfs : public Algorithm {
public:
    Bfs(const Graph &graph, const Graph *, const Options &options)
        : graph_(graph), start_(find_start(graph.index(), options.start)),
          depths_(graph.vertices(), unreached), visited_(graph.vertices()),
          frontier_(graph.vertices()), next_(graph.vertices()) {}

    void run(Engine &engine) override {
        struct Nothing {};
        search(engine, [](Vertex) { return Nothing{}; }, [](Vertex, Nothing) {});
    }

    uint64_t exact(Vertex vertex) const override { return depths_[vertex]; }
    std::string value(Vertex vertex) const override {
        return depths_[vertex] == unreached ? "-1" : std::to_string(depths_[vertex]);
    }

    void summarize() override {
        uint64_t reached = 0;
        for (uint64_t size : levels_)
            reached += size;
        json_count("start", graph_.index().ids().id(start_));
        json_count("reached", reached);
        json_counts("levels", levels_.data(), levels_.size());
    }

protected:
    static constexpr uint32_t unreached = UINT32_MAX;

    // Passes a value along every edge that leads from one level to the next.
    template <class Send, class Receive> void search(Engine &engine, Send send, Receive receive) {
        frontier_.add(start_);
        for (uint32_t depth = 0; !frontier_.empty(); depth++) {
            levels_.push_back(engine.vertex_map(frontier_, [&](Vertex vertex) {
                visited_.add(vertex);
                depths_[vertex] = depth;
            }));
            engine.edge_map(
                graph_, frontier_, send, [this](Vertex vertex) { return !visited_.contains(vertex); },
                [this, receive](Vertex vertex, auto value) {
                    receive(vertex, value);
                    next_.add(vertex);
                });
            std::swap(frontier_, next_);
            next_.clear();
        }
    }

    const Graph &graph_;
    Vertex start_;
    std::vector<uint32_t> depths_;
    std::vector<uint64_t> levels_;
    VertexSet visited_, frontier_, next_;
};

// Brandes's dependencies of one source: for each vertex, its share of the shortest paths from the
// start to every other.
class Betweenness : public Bfs {
public:
    Betweenness(const Graph &graph, const Graph *transpose, const Options &options)
        : Bfs(graph, transpose, options), transpose_(*transpose), one_(fixed_one(graph, 62)),
          paths_(graph.vertices()), dependencies_(graph.vertices()), by_depth_(graph.vertices()) {}

    void run(Engine &engine) override {
        double *paths = paths_.data();
        paths[start_] = 1;
        search(
            engine, [paths](Vertex vertex) { return paths[vertex]; },
            [paths](Vertex vertex, double count) { paths[vertex] += count; });

        std::vector<uint64_t> ends = sort_by_depth();
        // Level 1 would only add to the start, which is on no path's inside.
        for (uint32_t depth = levels_.size() - 1; depth > 1; depth--) {
            for (uint64_t i = ends[depth - 1]; i < ends[depth]; i++)
                frontier_.add(by_depth_[i]);
            engine.edge_map(
                transpose_, frontier_,
                [this](Vertex vertex) { return (one_ + dependencies_[vertex]) / paths_[vertex]; },
                [this, depth](Vertex vertex) { return depths_[vertex] == depth - 1; },
                [this](Vertex vertex, double share) {
                    dependencies_[vertex] += static_cast<int64_t>(paths_[vertex] * share + 0.5);
                });
            frontier_.clear();
        }
    }

    uint64_t exact(Vertex vertex) const override { return dependencies_[vertex]; }
    std::string value(Vertex vertex) const override {
        return decimal(double(dependencies_[vertex]) / one_);
    }

private:
    // Returns where each level ends in by_depth_.
    std::vector<uint64_t> sort_by_depth() {
        std::vector<uint64_t> ends(levels_.size());
        for (size_t depth = 1; depth < ends.size(); depth++)
            ends[depth] = ends[depth - 1] + levels_[depth - 1];
        for (Vertex vertex = 0; vertex < graph_.vertices(); vertex++) {
            if (std::isinf(paths_[vertex]))
                die(STATUS_FAILED, "Betweenness cannot be computed from this start.",
                    "more than 1e308 shortest paths lead to vertex %" PRIu64,
                    graph_.index().ids().id(vertex));
            if (depths_[vertex] != unreached)
                by_depth_[ends[depths_[vertex]]++] = vertex;
        }
        return ends;
    }

    const Graph &transpose_;
    uint64_t one_;
    std::vector<double> paths_;
    std::vector<uint64_t> dependencies_;
    std::vector<Vertex> by_depth_;
};

// Every vertex starts with one unit of rank to pass on, and is in the frontier while it holds more
// than `tolerance` of a unit. Scaling the result to add up to 1 has the same effect as letting
// vertices without edges give to all.
class PageRank : public Algorithm {
public:
    // With a damping of 0.85, the ranks add up to less than 8 units a vertex.
    PageRank(const Graph &graph, const Graph *, const Options &options)
        : graph_(graph), threshold_(options.tolerance * fixed_one(graph, 61)),
          ranks_(graph.vertices()), residues_(graph.vertices(), fixed_one(graph, 61)),
          shares_(graph.vertices()), all_(graph.vertices()), frontier_(graph.vertices()) {
        all_.fill();
    }

    void run(Engine &engine) override {
        uint64_t *residues = residues_.data();
        for (;; frontier_.clear()) {
            engine.vertex_map(all_, [&](Vertex vertex) {
                uint32_t degree = graph_.index().degree(vertex);
                if (residues[vertex] <= threshold_ || !degree)
                    return;
                ranks_[vertex] += residues[vertex];
                shares_[vertex] = residues[vertex] / 20 * 17 / degree;
                residues[vertex] = 0;
                frontier_.add(vertex);
            });
            if (frontier_.empty())
                break;
            engine.edge_map(
                graph_, frontier_, [this](Vertex vertex) { return shares_[vertex]; }, everyone,
                [residues](Vertex vertex, uint64_t share) { residues[vertex] += share; });
        }
        for (Vertex vertex = 0; vertex < graph_.vertices(); vertex++)
            total_ += ranks_[vertex] += residues[vertex];
    }

    uint64_t exact(Vertex vertex) const override { return ranks_[vertex]; }
    std::string value(Vertex vertex) const override { return decimal(double(ranks_[vertex]) / total_); }

    void summarize() override {
        Vertex top = std::max_element(ranks_.begin(), ranks_.end()) - ranks_.begin();
        json_count("top_vertex", graph_.index().ids().id(top));
    }

private:
    const Graph &graph_;
    uint64_t threshold_, total_ = 0;
    std::vector<uint64_t> ranks_, residues_, shares_;
    VertexSet all_, frontier_;
};

// Labels spread along edges in both directions, until each vertex has the lowest number in its
// component.
class Components : public Algorithm {
public:
    Components(const Graph &graph, const Graph *transpose, const Options &)
        : graph_(graph), transpose_(*transpose), labels_(graph.vertices()), sent_(graph.vertices()),
          frontier_(graph.vertices()), next_(graph.vertices()) {}

    void run(Engine &engine) override {
        Vertex *labels = labels_.data(), *sent = sent_.data();
        frontier_.fill();
        engine.vertex_map(frontier_, [=](Vertex vertex) { labels[vertex] = sent[vertex] = vertex; });
        while (!frontier_.empty()) {
            for (const Graph *direction : {&graph_, &transpose_})
                engine.edge_map(
                    *direction, frontier_, [sent](Vertex vertex) { return sent[vertex]; }, everyone,
                    [this, labels](Vertex vertex, Vertex label) {
                        if (label < labels[vertex]) {
                            labels[vertex] = label;
                            next_.add(vertex);
                        }
                    });
            std::swap(frontier_, next_);
            next_.clear();
            // Taking the label's own label shortens long chains.
            engine.vertex_map(frontier_, [=](Vertex vertex) { sent[vertex] = labels[labels[vertex]]; });
            engine.vertex_map(frontier_, [=](Vertex vertex) { labels[vertex] = sent[vertex]; });
        }
    }

    uint64_t exact(Vertex vertex) const override { return labels_[vertex]; }
    std::string value(Vertex vertex) const override {
        return std::to_string(graph_.index().ids().id(labels_[vertex]));
    }

    void summarize() override {
        std::vector<uint32_t> sizes = std::move(sent_);
        std::fill(sizes.begin(), sizes.end(), 0);
        for (Vertex label : labels_)
            sizes[label]++;
        json_count("components", sizes.size() - std::count(sizes.begin(), sizes.end(), 0));
        json_count("largest_component", *std::max_element(sizes.begin(), sizes.end()));
    }

private:
    const Graph &graph_, &transpose_;
    std::vector<Vertex> labels_, sent_;
    VertexSet frontier_, next_;
};

template <class Kind>
std::unique_ptr<Algorithm> make(const Graph &graph, const Graph *transpose, const Options &options) {
    return std::make_unique<Kind>(graph, transpose, options);
}

constexpr AlgorithmKind kinds[] = {
    {"bfs", false, make<Bfs>},
    {"pagerank", false, make<PageRank>},
    {"wcc", true, make<Components>},
    {"bc", true, make<Betweenness>},
};

} // namespace

const AlgorithmKind *find_algorithm(const std::string &name) {
    for (const AlgorithmKind &kind : kinds)
        if (name == kind.name)
            return &kind;
    return nullptr;
}
