#include "hardshim/enable/overrides.h"

#include "common/config/file.h"
#include "common/sys/scratch.h"
#include "hardshim/cli.h"
#include "hardshim/enable/system_mode.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct survey {
    struct mode asked;
    bool for_system;
    char *warnings[KEY_COUNT]; /* of the lines that no later one overrides; one on each line */
};

/* What a setting does against what was asked, or NULL. */
static const char *effect_of(const struct config_value *value, struct mode asked)
{
    bool refuses = value->number == RACEGUARD_DENY || value->number == RACEGUARD_KILL;
    if (value->key == KEY_MODE && value->number == RACEGUARD_OFF)
        return "is off";
    if (value->key == KEY_MODE && asked.audit && refuses)
        return "will refuse, not only audit";
    if (value->key == KEY_MODE && !asked.audit && !refuses)
        return "will only audit";
    if (value->key == KEY_LEVEL && asked.hardened && value->number != LEVEL_HARDENED)
        return "is not hardened";
    return NULL;
}

static bool is_roots_alone(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == 0 &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* `section` is NULL at the top of a file. */
static void note(struct survey *survey, const char *place, const char *section,
                 const struct config_value *value)
{
    char **warnings = &survey->warnings[value->key];
    const char *effect = effect_of(value, survey->asked);
    if (!section)
        *warnings = NULL;
    if (effect)
        *warnings = format("%sthe race guard %s%s, because of %s\n", *warnings ? *warnings : "",
                           effect, section ? section : "", place);
}

/* A file that the guards would ignore counts for nothing. So do sections for a unit, whose programs
 * are not known. */
static void read_file(struct survey *survey, const char *path)
{
    int fd = is_roots_alone(path) ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    struct config_reader reader = config_reader_on(fd, keep(malloc(SCRATCH_SIZE)), SCRATCH_SIZE);
    struct survey before = *survey;
    struct config_line line;
    struct config_value value;
    const char *section = NULL;
    bool skipping = false;
    while (config_read_setting(&reader, &line, &value)) {
        if (line.kind == CONFIG_BAD_FILE) {
            *survey = before;
        } else if (line.kind == CONFIG_BAD_SECTION) {
            skipping = true;
        } else if (line.kind == CONFIG_SECTION) {
            section = format(" for %s", quoted(line.name));
            skipping = !survey->for_system;
        } else if (line.kind == CONFIG_PAIR && !skipping) {
            note(survey, format("%s:%u", quoted(path), line.number), section, &value);
        }
    }
    close(fd);
}

/* Reads the directory's files whose paths sort before MODE_FILE (-1), with it (0) or after (1). */
static void read_directory(struct survey *survey, int side)
{
    glob_t files = {0};
    if (is_roots_alone(MODE_DIRECTORY))
        glob(MODE_DIRECTORY "/*.conf", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        int order = strcmp(files.gl_pathv[i], MODE_FILE);
        if ((order > 0) - (order < 0) == side)
            read_file(survey, files.gl_pathv[i]);
    }
    globfree(&files);
}

/* What we write ourselves overrides all that was read before it. */
static void apply_asked(struct survey *survey)
{
    if (survey->asked.audit)
        survey->warnings[KEY_MODE] = NULL;
    if (survey->asked.hardened)
        survey->warnings[KEY_LEVEL] = NULL;
}

static bool warn(struct survey *survey)
{
    bool warned = false;
    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        for (const char *line; (line = strsep(&survey->warnings[key], "\n")) && *line;) {
            say("warning: %s", line);
            warned = true;
        }
    }
    return warned;
}

/* MODE_FILE is not read, as in a dry run it still has its old text. */
bool overrides_of_system(struct mode asked)
{
    struct survey survey = {.asked = asked, .for_system = true};
    read_file(&survey, CONFIG_PATH);
    read_directory(&survey, -1);
    apply_asked(&survey);
    read_directory(&survey, 1);
    return warn(&survey);
}

/* A drop-in's variables override every file. */
bool overrides_of_units(struct mode asked)
{
    struct survey survey = {.asked = asked};
    read_file(&survey, CONFIG_PATH);
    for (int side = -1; side <= 1; side++)
        read_directory(&survey, side);
    apply_asked(&survey);
    return warn(&survey);
}
