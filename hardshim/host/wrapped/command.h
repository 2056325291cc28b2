/* What wrap and unwrap share as commands. */
#pragma once

#include <stdbool.h>

extern bool wrap_dry_run;

/* Returns the program that was named, or NULL if the option called `every` was given instead. */
const char *wrap_parse(int argc, char **argv, const char *every, const char *help);

/* Runs `action` in a child, so that its dying does not stop work on other programs. */
bool wrap_attempt(void (*action)(const char *path), const char *path);
