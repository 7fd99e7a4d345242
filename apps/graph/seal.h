// SPDX-License-Identifier: MIT
// NAME.gr.seal: the digests that tie a graph's edges to its index, however they are striped.
//
// It is a file of its own, so that the index and the stripes stay in Blaze's format.
#pragma once

#include "graph.h"

// The digest of a graph's edges is the sum over its pages, and so over its stripes.
uint64_t page_digest(const Index &index, uint64_t page, const Vertex *edges);
// Reads the whole stripe, unless it has a note with the answer. Leaves such a note if it can.
uint64_t stripe_digest(const File &stripe, const Index &index, unsigned number, unsigned count);
void note_stripe_digest(NewFile &stripe, const Index &index, unsigned number, unsigned count,
                        uint64_t digest);

void write_seal(NewFile &file, const Index &index, uint64_t edges_digest);

// Throws if the graph, which was opened by `layout`, has stripes that are not those of its index.
void check_seal(const Layout &layout, const Graph &graph);
