/* Reads log files, and the output of helper programs. */
#pragma once

#include "hardshim/events/summary.h"

#include <stdio.h>
#include <sys/types.h>

/* Our caller's PATH is not used: the first word of each command is this, which searches a fixed
 * one. */
#define ENV "/usr/bin/env"

struct tool {
    pid_t pid;
    FILE *output;
};

struct tool tool_start(const char *const argv[], int input);

/* Returns the exit status, as a shell reports it. */
int tool_finish(struct tool tool);

/* "-" is stdin. */
void source_read_file(struct summary *summary, const char *path);
