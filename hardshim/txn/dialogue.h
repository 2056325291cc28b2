/* What the command shows. */
#pragma once

#include "libtxn/engine.h"

/* Says what the engine has had to tell since the last time. Keeps errno. */
void pass_on_messages(void);

/* A progress_hook. It is silent for the first second, and stops the copy at a signal. */
bool show_progress(uint64_t files, uint64_t bytes);
void end_progress(void);

/* Lists the changes on stdout. Returns false if it cannot. */
bool show_changes(const struct txn *txn);

/* Names the processes whose working directory is in the tree at `path`; or returns NULL. */
const char *processes_working_in(const char *path);
