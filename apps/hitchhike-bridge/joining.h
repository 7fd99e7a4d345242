/* SPDX-License-Identifier: MIT */
#pragma once

void forget_parents_parties(void);
