#include "hardshim/host/config.h"

#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static json_t *refusals;

static void note_refusal(const struct config_error *error)
{
    if (error->ignored == IGNORED_FILE)
        json_object_set_new_nocheck(refusals, error->path, json_string(error->cause));
}

const char *config_refusal(const char *path)
{
    if (!refusals) {
        refusals = allocated(json_object());
        config_files_each_error(note_refusal);
    }
    return json_string_value(json_object_get(refusals, path));
}

const char **config_paths(const char *root)
{
    glob_t found = {0};
    if (*root || !config_refusal(CONFIG_DIRECTORY))
        glob(format("%s" CONFIG_DIRECTORY "/*.conf", root), 0, NULL, &found);
    const char **paths = (const char **)keep(calloc(found.gl_pathc + 2, sizeof *paths));
    paths[0] = format("%s" CONFIG_PATH, root);
    for (size_t i = 0; i < found.gl_pathc; i++)
        paths[i + 1] = format("%s", found.gl_pathv[i]);
    globfree(&found);
    return paths;
}

/* After a bad header, no setting counts until the next good one. */
bool config_read_file(const char *path, struct setting **settings,
                      void (*on_error)(const char *path, unsigned line, const char *cause))
{
    static char buffer[CONFIG_BUFFER_SIZE];
    *settings = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, buffer, sizeof buffer - 1);
    close(fd);
    if (length < 0)
        return false;
    /* The settings point into this copy. */
    char *text = memcpy(keep(malloc((size_t)length + 1)), buffer, (size_t)length);
    struct config_reader reader = config_reader_on(text, (size_t)length);
    struct config_line line;
    struct config_value value = {0};
    const char *section = NULL;
    for (bool skipping = false; config_read_setting(&reader, &line, &value);) {
        if (line.cause && on_error)
            on_error(path, line.number,
                     joined_with(line.name ? quoted(line.name) : "", ": ", line.cause));
        if (line.kind == CONFIG_SECTION || line.kind == CONFIG_BAD_SECTION)
            skipping = line.kind == CONFIG_BAD_SECTION;
        if (line.kind == CONFIG_SECTION)
            section = line.name;
        if (line.kind == CONFIG_PAIR && !skipping) {
            *settings = keep(malloc(sizeof **settings));
            **settings = (struct setting){path, line.number, section, line.name, value, NULL};
            settings = &(*settings)->next;
        }
    }
    return true;
}

/* The guards' own checks know no other root, and who is root there is not known here. */
static bool is_obeyed(const char *root, const char *path)
{
    struct stat status;
    if (!*root)
        return !config_refusal(path);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && status.st_size <= CONFIG_SIZE_LIMIT;
}

const struct setting *config_settings(const char *root)
{
    static struct setting *installed;
    if (!*root && installed)
        return installed;
    struct setting *first = NULL, **end = &first;
    for (const char **path = config_paths(root); *path; path++) {
        if (is_obeyed(root, *path))
            config_read_file(*path, end, NULL);
        while (*end)
            end = &(*end)->next;
    }
    if (!*root)
        installed = first;
    return first;
}
