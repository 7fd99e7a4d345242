/* SPDX-License-Identifier: MIT */
#pragma once

/* Why a preloaded library would not see the calls of the program with this name, or NULL. */
const char *why_out_of_reach(const char *name);
