// SPDX-License-Identifier: MIT
// One measured run of an algorithm.
#pragma once

#include "algorithms.h"

// Prints the report.
void run_algorithm(const AlgorithmKind &kind, const Layout &layout, const Options &options);
