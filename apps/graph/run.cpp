// SPDX-License-Identifier: MIT
#include "run.h"

#include <optional>

#include "engine.h"
#include "error.h"
#include "output.h"
#include "seal.h"

namespace {

window_ios count_reads(void *engine) {
    return {static_cast<Engine *>(engine)->reader().totals().reads, 0};
}

// 32 bits, so that it survives tables of floating-point numbers.
uint32_t checksum(const Algorithm &algorithm, Vertex vertices) {
    uint64_t hash = 0;
    for (Vertex vertex = 0; vertex < vertices; vertex++) {
        hash = (hash + algorithm.exact(vertex) + 1) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    return hash >> 32;
}

void write_answer(const Algorithm &algorithm, const Vertices &ids, Output &output) {
    for (Vertex vertex = 0; vertex < ids.count(); vertex++)
        output.append(std::to_string(ids.id(vertex)) + '\t' + algorithm.value(vertex) + '\n');
    output.finish();
}

} // namespace

void run_algorithm(const AlgorithmKind &kind, const Layout &layout, const Options &options) {
    Graph graph(layout, Graph::Access::direct);
    check_seal(layout, graph);
    std::vector<const Graph *> graphs = {&graph};
    std::optional<Graph> transpose;
    if (kind.needs_transpose) {
        if (std::string path = layout.transpose().index(); !exists(path))
            throw InputError(text("%s: %s needs this transpose, which is missing", path.c_str(),
                                  kind.name),
                             "Copy it there, or let 'graph convert' write the graph anew with one.");
        graphs.push_back(&transpose.emplace(layout.transpose(), Graph::Access::direct, true));
        graph.check_transpose(*transpose);
        check_seal(layout.transpose(), *transpose);
    }
    auto algorithm = kind.make(graph, transpose ? &*transpose : nullptr, options);
    Engine engine(graphs, options);
    // Before the run, which may be long.
    std::optional<Output> output;
    if (options.output && *options.output)
        output.emplace(options.output);

    window measured;
    window_init(&measured, 1);
    window_enter(&measured, count_reads, &engine);
    uint64_t compute_ns = engine.compute_ns();
    algorithm->run(engine);
    compute_ns = engine.compute_ns() - compute_ns;
    window_leave(&measured, count_reads, &engine);

    if (output)
        write_answer(*algorithm, graph.index().ids(), *output);

    Reader::Description reader = engine.reader().describe();
    Reader::Totals totals = engine.reader().totals();
    json_begin();
    json_count("version", 1);
    json_text("algorithm", kind.name);
    json_count("vertices", graph.vertices());
    json_count("edges", graph.index().edges());
    json_count("stripes", graph.stripes().size());
    json_text("engine", reader.engine);
    json_count("depth", reader.depth);
    json_count_or_null("merge", reader.merge);
    json_count_or_null("batch", reader.batch);
    json_count("reap", reader.reap);
    json_count("workers", engine.workers());
    algorithm->summarize();
    json_count("checksum", checksum(*algorithm, graph.vertices()));
    json_real("seconds", window_seconds(&measured));
    json_real("io_seconds", totals.active_ns / 1e9);
    json_real("compute_seconds", compute_ns / 1e9);
    json_count("rounds", engine.rounds());
    json_count("edges_visited", engine.edges_visited());
    json_count("reads", totals.reads);
    json_count("pages", totals.pages);
    json_count("budget", options.budget);
    json_count_or_null("peak_memory", peak_memory());
    json_window(&measured);
    json_end();
}
