/* Findings that an earlier report had. */
#pragma once

/* Reads a report of --json or --sarif, or dies. */
void baseline_load(const char *path);

/* Marks those of `findings` that it has. */
void baseline_apply(void);
