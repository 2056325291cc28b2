/* What the command shows. */
#pragma once

#include "libtxn/engine.h"

/* Prints and clears the engine's messages. Keeps errno. */
void print_messages(void);

/* A progress_hook. It is silent for the first second, and stops the copy at a signal. */
bool show_progress(uint64_t files, uint64_t bytes);
void end_progress(void);

/* Lists the changes on stdout. Returns false if it cannot. */
bool show_changes(const struct txn *txn);
