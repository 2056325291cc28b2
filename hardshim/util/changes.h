/* How enable, disable, wrap and unwrap say what they did: in lines of text, or as one JSON object
 * when they exit. */
#pragma once

#include <getopt.h>
#include <stdbool.h>

/* With --dry-run, nothing is written, and the reports say what would be done. */
extern bool dry_run;

/* getopt_long() for these subcommands. It handles --dry-run, --json and --help itself. `options`
 * must end with COMMON_OPTIONS. */
int next_option(int argc, char **argv, const struct option *options, const char *help);
#define COMMON_OPTIONS                                                                             \
    {"dry-run", no_argument, NULL, 'n'}, {"json", no_argument, NULL, 'j'},                         \
        {"help", no_argument, NULL, 'h'},                                                          \
    {                                                                                              \
        0                                                                                          \
    }

/* The reports, warnings and errors that follow are about this unit or program; or, with NULL, about
 * the command as a whole. */
void report_about(const char *name);

__attribute__((format(printf, 1, 2))) void report(const char *message, ...);
__attribute__((format(printf, 1, 2))) void report_change(const char *message, ...);

/* In a dry run, prints what a file would hold. */
void report_file_text(const char *text);

/* Runs `action` in a child, so that its die() does not stop the work on other names. `name`
 * may be NULL. Returns whether it succeeded. */
bool attempt(void (*action)(const char *name), const char *name);

/* Runs `action` on each name, whether or not it fails on others. Returns the exit status. */
int attempt_each(void (*action)(const char *name), char *const *names);
