// SPDX-License-Identifier: MIT
// An out-of-core graph engine on libhitchhike. docs/graph.md is its manual.
#include <cstring>

#include "run.h"
#include "writer.h"

namespace {

Source open_source(const Options &options) {
    const std::string &input = options.operands[0];
    if (options.command == "generate")
        return generator(input, options.degree, options.seed);
    if (!input.ends_with(".index") && !is_galois(input))
        return edge_list(input, options);
    if (options.columns)
        throw InputError(input + " has no columns", "Leave out --columns.");
    if (options.vertices)
        throw InputError(input + " says how many vertices it has", "Leave out --vertices.");
    return input.ends_with(".gr") ? galois_file(input) : stored_graph(input);
}

void print(const Json &report) {
    if (puts(report.str().c_str()) < 0 || fflush(stdout))
        throw Error(text("cannot print the report: %s", strerror(errno)), "Check where it goes.");
}

void perform(const Options &options) {
    const AlgorithmKind *algorithm = find_algorithm(options.command);
    bool writes = options.command == "generate" || options.command == "convert";
    if (!algorithm && !writes && options.command != "stripe")
        throw InputError("unknown command '" + options.command + "'",
                         "Choose from: bfs, pagerank, wcc, bc, generate, convert, stripe.");
    Layout layout(options.operands.back(), options.stripes, options.folders);
    if (algorithm) {
        print(run_algorithm(*algorithm, layout, options));
    } else if (writes) {
        Index index = write_graph(open_source(options), layout, options);
        Json report;
        report.count("vertices", index.vertices());
        report.count("edges", index.edges());
        print(report);
    } else if (options.stripes || !options.folders.empty()) {
        add_stripes(layout, options.overwrite);
    } else {
        throw InputError("stripe was not told which stripes to make", "Add --stripes or --folder.");
    }
}

} // namespace

int main(int argc, char **argv) {
    try {
        perform(parse_options(argc, argv));
        return 0;
    } catch (const Error &error) {
        fprintf(stderr, "graph: %s\n", error.what());
        return error.status;
    } catch (const std::bad_alloc &) {
        fputs("graph: out of memory\n  Lower --budget, or use a machine with room for the vertex data.\n",
              stderr);
        return 1;
    }
}
