/* The config files as the guards read them, with the file and line of every setting. */
#pragma once

#include "common/config/config.h"

struct setting {
    const char *path;
    unsigned line;
    const char *section; /* NULL at the top of a file */
    const char *name;
    struct config_value value;
    struct setting *next;
};

/* The main file and the files of the directory, in the guards' order, and then NULL. `root` is "",
 * or a directory such as /proc/PID/root. */
const char **config_paths(const char *root);

/* Why the guards ignore this file or directory of the machine's; or NULL. The answers are
 * those of the first call's time, as are config_settings()'s. */
const char *config_refusal(const char *path);

/* Sets `settings` to one file's valid ones, and passes each bad line to `on_error` unless that is
 * NULL. Returns false, with errno, if it cannot read the file. */
bool config_read_file(const char *path, struct setting **settings,
                      void (*on_error)(const char *path, unsigned line, const char *cause));

/* The valid settings of all the files that the guards obey. */
const struct setting *config_settings(const char *root);
