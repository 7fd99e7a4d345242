// SPDX-License-Identifier: MIT
// BFS, PageRank, weakly connected components and betweenness centrality.
//
// Each works in rounds that read only what earlier rounds wrote, and adds up in fixed point. So
// its reads and its answer do not depend on the engine, the workers or the order of completions.
#pragma once

#include <memory>

#include "graph.h"
#include "options.h"

class Engine;

class Algorithm {
public:
    virtual ~Algorithm() = default;

    virtual void run(Engine &engine) = 0;

    // The answer for a vertex: exactly, for the checksum, and as people read it.
    virtual uint64_t exact(Vertex vertex) const = 0;
    virtual std::string value(Vertex vertex) const = 0;
    // Adds its own members to the report.
    virtual void summarize() = 0;
};

struct AlgorithmKind {
    const char *name;
    bool needs_transpose;
    std::unique_ptr<Algorithm> (*make)(const Graph &graph, const Graph *transpose,
                                       const Options &options);
};

// Null if there is none of that name.
const AlgorithmKind *find_algorithm(const std::string &name);
