// SPDX-License-Identifier: MIT
#include "options.h"

#include <hitchhike.h>
#include <sched.h>

#include <cstring>

#include "index.h"
#include "layout.h"

namespace {

constexpr char usage[] = R"(Usage: graph COMMAND [OPTION]... OPERAND...
Run an algorithm on a graph whose edges stay on the drive, and print a JSON report.
)";

constexpr cli_command commands[] = {
    {"bfs", "NAME.gr.index", "breadth-first search"},
    {"pagerank", "NAME.gr.index", "PageRank"},
    {"wcc", "NAME.gr.index", "weakly connected components"},
    {"bc", "NAME.gr.index", "betweenness centrality from one vertex"},
    {"generate", "KIND NAME.gr.index", "write a graph of 2^N vertices: rmatN or uranN"},
    {"convert", "INPUT NAME.gr.index", "write one from an edge list, .mtx, .gr or .gr.index"},
    {"stripe", "NAME.gr.index", "add another set of stripes to a graph"},
    {},
};

void add_folder(void *options, const char *word) {
    static_cast<Options *>(options)->folders.push_back(word);
}

void set_start(void *options, const char *word) {
    static_cast<Options *>(options)->start = parse_quantity(QUANTITY_COUNT, "start", word, 0, UINT64_MAX);
}

void set_tolerance(void *options, const char *word) {
    char *end;
    double value = strtod(word, &end);
    if (*end || !(value > 0 && value < 1))
        die(STATUS_REFUSED, "Give a number between 0 and 1.", "--tolerance cannot be '%s'", word);
    static_cast<Options *>(options)->tolerance = value;
}

void set_columns(void *options, const char *word) {
    auto column = [](const std::string &part) {
        return parse_quantity(QUANTITY_COUNT, "columns", part.c_str(), 1, 4096) - 1;
    };
    const char *comma = strchr(word, ',');
    if (!comma || column({word, comma}) == column(comma + 1))
        die(STATUS_REFUSED, "Give two different columns, such as 2,3.", "--columns cannot be '%s'", word);
    static_cast<Options *>(options)->columns = {column({word, comma}), column(comma + 1)};
}

unsigned default_workers() {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof(cpus), &cpus) ? 16 : std::min(CPU_COUNT(&cpus), 16);
}

} // namespace

Options parse_options(int argc, char **argv) {
    constexpr uint64_t mib = 1 << 20, huge = uint64_t{1} << 62;
    Options o;
    o.workers = default_workers();
    o.edge_budget = machine_memory() / (4 * mib) * mib;
    const cli_option options[] = {
        CLI_FOR("bfs pagerank wcc bc generate convert stripe"),
        CLI_COUNT("stripes", &o.stripes, 1, max_stripes, "files that the edges are spread over"),
        CLI_CALL("folder", "DIR", add_folder,
                 "where they are; repeat it for several drives (beside the index)"),
        CLI_FOR("bfs pagerank wcc bc"),
        CLI_TEXT("engine", "NAME", &o.engine, "a libhitchhike backend"),
        CLI_COUNT("workers", &o.workers, 1, 256, "compute threads; by default the CPUs, up to 16"),
        CLI_SIZE("budget", &o.budget, 1, huge, "all memory but the vertex data"),
        CLI_COUNT("depth", &o.depth, 1, 4096, "reads in flight, for each stripe"),
        CLI_COUNT("merge", &o.merge, 1, HITCHHIKE_MAX_MERGE, "reads in a Hitchhike request"),
        CLI_COUNT("batch", &o.batch, 1, HITCHHIKE_MAX_DEPTH,
                  "most reads in a submission, for the other engines"),
        CLI_COUNT("reap", &o.reap, 1, HITCHHIKE_MAX_DEPTH,
                  "completions to wait for before reading on"),
        CLI_CALL("start", "N", set_start,
                 "the first vertex of bfs and bc (the first with an edge)"),
        CLI_CALL("tolerance", "X", set_tolerance, "the relative error of pagerank (0.001)"),
        CLI_TEXT("output", "FILE", &o.output,
                 "write each vertex and its answer; replaces only an earlier answer"),
        CLI_FOR("generate convert"),
        CLI_SIZE("budget", &o.edge_budget, 1, huge,
                 "memory for edges; less means more passes." CLI_NEW_LINE
                 "By default a quarter of the machine's"),
        CLI_FLAG("undirected", &o.undirected,
                 "add each edge in both directions (as the file's head says)"),
        CLI_FLAG("overwrite", &o.overwrite, "replace a graph of that name"),
        CLI_FOR("generate"),
        CLI_COUNT("degree", &o.degree, 1, 1 << 20, "edges per vertex"),
        CLI_COUNT("seed", &o.seed, 0, UINT64_MAX, "picks the graph"),
        CLI_FOR("convert"),
        CLI_COUNT("vertices", &o.vertices, 1, max_vertices,
                  "of an edge list (its highest number, plus 1)"),
        CLI_CALL("columns", "S,D", set_columns,
                 "those of the source and the destination, from 1 (by the heading)"),
        CLI_FOR("stripe"),
        CLI_FLAG("overwrite", &o.overwrite, "replace stripes that hold other edges"),
        {},
    };
    const cli_program program = {"graph", usage, commands, options, &o};
    cli_call call = cli_parse(&program, argc, argv);
    o.command = call.command;
    o.operands.assign(call.operands, call.operands + call.operand_count);
    return o;
}
