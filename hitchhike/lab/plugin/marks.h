/* SPDX-License-Identifier: MIT */
/*
 * The guest shows the edges of its window with "nopl MARK(%rax)", which costs
 * one instruction and needs no privilege.
 */
#ifndef MARKS_H
#define MARKS_H

/* From our tools. apps/common/window.c has the same two numbers. */
#define MARK_TOOL_OPEN 0x48495701
#define MARK_TOOL_CLOSE 0x48495702

/* From mark.c, around any other program. Between these two a tool's are ignored. */
#define MARK_OUTER_OPEN 0x48495703
#define MARK_OUTER_CLOSE 0x48495704

#endif
