// SPDX-License-Identifier: MIT
#include "run.h"

#include <map>
#include <optional>

extern "C" {
#include <window.h>
}

#include "engine.h"
#include "output.h"
#include "seal.h"

namespace {

struct CloseStream {
    void operator()(FILE *stream) const { fclose(stream); }
};
using Stream = std::unique_ptr<FILE, CloseStream>;

window_ios count_reads(void *engine) {
    return {static_cast<Engine *>(engine)->reader().totals().reads, 0};
}

Json describe(const window &measured) {
    using Groups = std::map<std::string, Json>;
    Groups groups;
    window_report(
        &measured,
        [](void *context, const char *group, const char *name, uint64_t value) {
            (*static_cast<Groups *>(context))[group ? group : ""].count(name, value);
        },
        &groups);
    Json top = groups.extract("").mapped();
    for (const auto &[name, group] : groups)
        top.object(name.c_str(), group);
    return top;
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

// Not getrusage(), whose figure includes what the parent held before the exec.
uint64_t peak_memory() {
    Stream status(fopen("/proc/self/status", "re"));
    uint64_t kib = 0;
    for (char line[256]; !kib && status && fgets(line, sizeof(line), status.get());)
        sscanf(line, "VmHWM: %" SCNu64, &kib);
    return kib << 10;
}

void write_answer(const Algorithm &algorithm, const Vertices &ids, Output &output) {
    for (Vertex vertex = 0; vertex < ids.count(); vertex++)
        output.append(std::to_string(ids.id(vertex)) + '\t' + algorithm.value(vertex) + '\n');
    output.finish();
}

} // namespace

Json run_algorithm(const AlgorithmKind &kind, const Layout &layout, const Options &options) {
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
    if (!options.output.empty())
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
    Json report;
    report.count("version", 1);
    report.word("algorithm", kind.name);
    report.count("vertices", graph.vertices());
    report.count("edges", graph.index().edges());
    report.count("stripes", graph.stripes().size());
    report.word("engine", reader.engine);
    report.count("depth", reader.depth);
    report.count_or_null("merge", reader.merge);
    report.count_or_null("batch", reader.batch);
    report.count("reap", reader.reap);
    report.count("workers", engine.workers());
    algorithm->summarize(report);
    report.count("checksum", checksum(*algorithm, graph.vertices()));
    report.seconds("seconds", measured.end.clock_ns - measured.start.clock_ns);
    report.seconds("io_seconds", totals.active_ns);
    report.seconds("compute_seconds", compute_ns);
    report.count("rounds", engine.rounds());
    report.count("edges_visited", engine.edges_visited());
    report.count("reads", totals.reads);
    report.count("pages", totals.pages);
    report.count("budget", options.budget);
    report.count_or_null("peak_memory", peak_memory());
    report.object("window", describe(measured));
    return report;
}
