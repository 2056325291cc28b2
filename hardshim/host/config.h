/* The config files as the guards read them, with the file and line of every setting. */
#pragma once

#include "common/config/file.h"

struct setting {
    const char *path;
    unsigned line;
    const char *section; /* NULL at the top of a file */
    const char *name;
    struct config_value value;
    const char *error; /* what is wrong with the line, or NULL */
    struct setting *next;
};

/* The main file and the files of the directory, in the guards' order, and then NULL. `root` is "",
 * or a directory such as /proc/PID/root. */
const char **config_paths(const char *root);

/* Why the guards ignore this file or directory of the machine's; or NULL. The answers are
 * those of the first call's time, as are config_settings()'s. */
const char *config_refusal(const char *path);

/* Sets `lines` to one file's settings and bad lines. Returns false, with errno, if it cannot. */
bool config_read_file(const char *path, struct setting **lines);

/* The valid settings of all the files that the guards obey. */
const struct setting *config_settings(const char *root);
