// SPDX-License-Identifier: MIT
#include "options.h"

#include <getopt.h>
#include <hitchhike.h>
#include <sched.h>
#include <unistd.h>

#include <cstring>

#include "error.h"
#include "index.h"
#include "layout.h"

namespace {

constexpr char usage[] = R"(Usage: graph bfs|pagerank|wcc|bc NAME.gr.index   run an algorithm; print a JSON report
       graph generate rmatN|uranN NAME.gr.index  write a graph of 2^N vertices
       graph convert INPUT NAME.gr.index         write one from an edge list, .mtx, .gr or .gr.index
       graph stripe NAME.gr.index                add another set of stripes to a graph

All commands:
  --stripes N      files that the edges are spread over
  --folder DIR     where they are; repeat it for several drives (beside the index)
Algorithms:
  --engine NAME    a libhitchhike backend (auto)
  --workers N      compute threads (the CPUs, up to 16)
  --budget SIZE    all memory but the vertex data (64M)
  --depth N        reads in flight, for each stripe (256)
  --merge N        reads in a Hitchhike request (64)
  --batch N        reads in a submission, for other engines, at most (64)
  --reap N         completions to wait for before reading on (1)
  --start N        the first vertex of bfs and bc (the first with an edge)
  --tolerance X    the relative error of pagerank (0.001)
  --output FILE    write each vertex and its answer, one a line; replaces only an earlier answer
generate and convert:
  --budget SIZE    memory for edges; less means more passes (a quarter of the machine's)
  --undirected     add each edge in both directions (as the file's head says)
  --overwrite      replace a graph of that name
  --degree N       generate: edges a vertex (16)
  --seed N         generate: picks the graph (1)
  --vertices N     convert: of an edge list (its highest number, plus 1)
  --columns S,D    convert: those of the source and the destination, from 1 (by the heading)
stripe:
  --overwrite      replace stripes that hold other edges
)";

constexpr char see_help[] = "See 'graph --help'.";

uint64_t parse_number(const char *name, const char *word, uint64_t least, uint64_t most) {
    char *end;
    errno = 0;
    uint64_t value = strtoull(word, &end, 10);
    if (!isdigit(static_cast<unsigned char>(*word)) || *end || errno || value < least || value > most)
        throw InputError(text("--%s cannot be '%s'", name, word),
                         text("Give a whole number from %" PRIu64 " to %" PRIu64 ".", least, most));
    return value;
}

uint64_t parse_size(const char *name, const char *word) {
    char *unit;
    double value = strtod(word, &unit);
    unit += strspn(unit, " ");
    static constexpr char prefixes[] = "kmgt";
    if (const char *prefix = *unit ? strchr(prefixes, *unit | 0x20) : nullptr) {
        value *= uint64_t{1} << 10 * (prefix - prefixes + 1);
        unit += unit[1] == 'i' ? 2 : 1;
    }
    if ((*unit && strcasecmp(unit, "b")) || !(value >= 1 && value < 0x1p62))
        throw InputError(text("--%s cannot be '%s'", name, word), "Give a size such as 64M or 2G.");
    return value;
}

double parse_tolerance(const char *word) {
    char *end;
    double value = strtod(word, &end);
    if (*end || !(value > 0 && value < 1))
        throw InputError(text("--tolerance cannot be '%s'", word), "Give a number between 0 and 1.");
    return value;
}

Columns parse_columns(const std::string &word) {
    size_t comma = word.find(',');
    auto column = [](const std::string &part) { return parse_number("columns", part.c_str(), 1, 4096) - 1; };
    if (comma != std::string::npos) {
        Columns columns = {column(word.substr(0, comma)), column(word.substr(comma + 1))};
        if (columns.source != columns.destination)
            return columns;
    }
    throw InputError("--columns cannot be '" + word + "'", "Give two different columns, such as 2,3.");
}

unsigned default_workers() {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof(cpus), &cpus) ? 16 : std::min(CPU_COUNT(&cpus), 16);
}

void set_option(Options &options, std::string_view name, const char *word) {
    auto number = [&](uint64_t least, uint64_t most) {
        return parse_number(name.data(), word, least, most);
    };
    if (name == "stripes") options.stripes = number(1, max_stripes);
    else if (name == "folder") options.folders.push_back(word);
    else if (name == "budget") options.budget = parse_size(name.data(), word);
    else if (name == "engine") options.engine = word;
    else if (name == "workers") options.workers = number(1, 256);
    else if (name == "depth") options.depth = number(1, 4096);
    else if (name == "merge") options.merge = number(1, HITCHHIKE_MAX_MERGE);
    else if (name == "batch") options.batch = number(1, HITCHHIKE_MAX_DEPTH);
    else if (name == "reap") options.reap = number(1, HITCHHIKE_MAX_DEPTH);
    else if (name == "start") options.start = number(0, UINT64_MAX);
    else if (name == "tolerance") options.tolerance = parse_tolerance(word);
    else if (name == "output") options.output = word;
    else if (name == "vertices") options.vertices = number(1, max_vertices);
    else if (name == "columns") options.columns = parse_columns(word);
    else if (name == "degree") options.degree = number(1, 1 << 20);
    else if (name == "seed") options.seed = number(0, UINT64_MAX);
    else if (name == "undirected") options.undirected = true;
    else if (name == "overwrite") options.overwrite = true;
}

// Sets of commands.
enum : int { algorithms = 1 << 8, generate = 1 << 9, convert = 1 << 10, stripe = 1 << 11 };
constexpr int writers = generate | convert, all_commands = algorithms | writers | stripe;

// getopt_long() returns the last column: the commands that take the option.
constexpr option known[] = {
    {"stripes", required_argument, nullptr, all_commands},
    {"folder", required_argument, nullptr, all_commands},
    {"budget", required_argument, nullptr, algorithms | writers},
    {"engine", required_argument, nullptr, algorithms},
    {"workers", required_argument, nullptr, algorithms},
    {"depth", required_argument, nullptr, algorithms},
    {"merge", required_argument, nullptr, algorithms},
    {"batch", required_argument, nullptr, algorithms},
    {"reap", required_argument, nullptr, algorithms},
    {"start", required_argument, nullptr, algorithms},
    {"tolerance", required_argument, nullptr, algorithms},
    {"output", required_argument, nullptr, algorithms},
    {"vertices", required_argument, nullptr, convert},
    {"columns", required_argument, nullptr, convert},
    {"degree", required_argument, nullptr, generate},
    {"seed", required_argument, nullptr, generate},
    {"undirected", no_argument, nullptr, writers},
    {"overwrite", no_argument, nullptr, writers | stripe},
    {"help", no_argument, nullptr, 'h'},
    {},
};

} // namespace

Options parse_options(int argc, char **argv) {
    Options options;
    options.workers = default_workers();
    std::vector<const option *> given;
    for (int found, row = 0; (found = getopt_long(argc, argv, ":h", known, &row)) != -1;) {
        if (found == 'h') {
            fputs(usage, stdout);
            exit(0);
        }
        if (found == ':' || found == '?')
            throw InputError(text(found == ':' ? "%s needs a value" : "unknown option '%s'",
                                  argv[optind - 1]),
                             see_help);
        set_option(options, known[row].name, optarg);
        given.push_back(&known[row]);
    }
    if (optind == argc)
        throw InputError("no command was given", see_help);
    options.command = argv[optind];
    options.operands.assign(argv + optind + 1, argv + argc);

    const char *name = options.command.c_str();
    int command = options.command == "generate"  ? generate
                  : options.command == "convert" ? convert
                  : options.command == "stripe"  ? stripe
                                                 : algorithms;
    for (const option *entry : given)
        if (!(entry->val & command))
            throw InputError(text("%s takes no --%s", name, entry->name), see_help);
    if (size_t wanted = command & writers ? 2 : 1; options.operands.size() != wanted)
        throw InputError(text("'%s' is followed by %zu operands, not %zu", name,
                              options.operands.size(), wanted),
                         see_help);
    if (!options.budget)
        options.budget =
            command & writers ? sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE) : 64 << 20;
    return options;
}
