// SPDX-License-Identifier: MIT
// Where the edges of a new graph come from.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "index.h"
#include "options.h"

struct Edge {
    Vertex source, destination;
};

// Collects edges, and hands them on a few thousand at a time.
class EdgeSink {
public:
    using Consume = std::function<void(std::span<const Edge>)>;

    explicit EdgeSink(Consume consume) : consume_(std::move(consume)) {}

    void add(Vertex source, Vertex destination) {
        edges_[count_] = {source, destination};
        if (++count_ == std::size(edges_))
            flush();
    }

    void flush() {
        consume_({edges_, count_});
        count_ = 0;
    }

private:
    Consume consume_;
    size_t count_ = 0;
    Edge edges_[4096];
};

struct Source {
    std::string name;
    // May have to read all the edges to tell.
    std::function<Vertices()> vertices;
    // Takes what vertices() gave. Gives the same edges in the same order each time, all among those.
    std::function<void(const Vertices &, EdgeSink &)> scan;
};

Source generator(const std::string &name, uint64_t degree, uint64_t seed);
// By its name and its first bytes: DIMACS's text files end in .gr too.
bool is_galois(const std::string &path);
Source galois_file(const std::string &path);
Source edge_list(const std::string &path, const Options &options);
