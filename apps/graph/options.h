// SPDX-License-Identifier: MIT
// The command line.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "heading.h"

struct Options {
    std::string command;
    std::vector<std::string> operands;

    uint64_t stripes = 0;
    std::vector<std::string> folders;

    const char *engine = "auto";
    uint64_t budget = 64 << 20;
    uint64_t workers = 1, depth = 256, merge = 64, batch = 64, reap = 1;
    std::optional<uint64_t> start;
    double tolerance = 1e-3;
    const char *output = nullptr;

    uint64_t edge_budget = 0, vertices = 0, degree = 16, seed = 1;
    std::optional<Columns> columns;
    bool undirected = false, overwrite = false;
};

// Prints the help and exits, if that is what was asked for.
Options parse_options(int argc, char **argv);
