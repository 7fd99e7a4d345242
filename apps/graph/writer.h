// SPDX-License-Identifier: MIT
// Writing graphs.
#pragma once

#include "layout.h"
#include "options.h"
#include "source.h"

// The edges of a graph that is already in our format.
Source stored_graph(const std::string &index);

// Writes a graph and its transpose, and returns its index. A vertex's edges keep their order.
Index write_graph(const Source &source, const Layout &layout, const Options &options);

// Gives a graph and its transpose the stripes of `layout`, from those beside the index. Files in the
// way that hold other edges are refused, or with `overwrite` replaced.
void add_stripes(const Layout &layout, bool overwrite);
