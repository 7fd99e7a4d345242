// SPDX-License-Identifier: MIT
// An out-of-core graph engine on libhitchhike. docs/graph.md is its manual.
#include "error.h"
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

void perform(const Options &options) {
    Layout layout(options.operands.back(), options.stripes, options.folders);
    if (const AlgorithmKind *algorithm = find_algorithm(options.command)) {
        run_algorithm(*algorithm, layout, options);
    } else if (options.command != "stripe") {
        Index index = write_graph(open_source(options), layout, options);
        json_begin();
        json_count("vertices", index.vertices());
        json_count("edges", index.edges());
        json_end();
    } else if (options.stripes || !options.folders.empty()) {
        add_stripes(layout, options.overwrite);
    } else {
        throw InputError("stripe was not told which stripes to make", "Add --stripes or --folder.");
    }
}

} // namespace

int main(int argc, char **argv) {
    std::set_new_handler([] {
        die(STATUS_FAILED, "Lower --budget, or use a machine with room for the vertex data.",
            "out of memory");
    });
    try {
        perform(parse_options(argc, argv));
    } catch (const InputError &error) {
        die(STATUS_REFUSED, error.remedy.c_str(), "%s", error.what());
    }
}
