// SPDX-License-Identifier: MIT
// What the lines above a text file's edges say of its graph, as the public collections write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

struct Preamble {
    enum class Format { plain, matrix_market, dimacs };
    enum class Directions {
        as_listed,
        both,       // unless the file lists every edge both ways already
        both_always // in a graph with repeated edges, "1 2" and "2 1" are two of them
    };

    Format format = Format::plain;
    Directions directions = Directions::as_listed;
    // The lines at the top that are no edges, and no comments or heading either.
    uint64_t skipped_lines = 0;

    bool from_one = false;
    // The counts that it states, and their line. Only a plain file may have more than that.
    uint64_t vertices = 0, counts_line = 0;
    std::optional<uint64_t> edges;

    // Then the file is known to be a list of edges, and its first row to be one.
    bool says_anything() const { return from_one || edges || directions != Directions::as_listed; }
};

// Refuses a graph that is declared to be of a kind which cannot be stored.
Preamble read_preamble(const std::string &path);
