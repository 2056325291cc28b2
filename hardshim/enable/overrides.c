#include "hardshim/enable/overrides.h"

#include "common/config/file.h"
#include "common/sys/scratch.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct survey {
    struct mode asked;
    bool for_system;
    bool is_applied;           /* whether `asked` has had its turn among the files */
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
    bool is_loud = (value->key == KEY_QUIET && !value->number) ||
                   (value->key == KEY_LOG && value->number == LOG_TO_STDERR);
    if (asked.audit && is_loud)
        return "may write to programs' stderr";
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

/* What we write ourselves overrides all that was read before it. */
static void apply_asked(struct survey *survey)
{
    if (survey->is_applied)
        return;
    survey->is_applied = true;
    if (survey->asked.audit)
        survey->warnings[KEY_MODE] = survey->warnings[KEY_QUIET] = NULL;
    if (survey->asked.hardened)
        survey->warnings[KEY_LEVEL] = NULL;
}

/* For the system, what was asked stands in for MODE_FILE, which in a dry run has its old text. For
 * a unit it comes last, as variables override every file. */
static void visit(const char *path, void *context)
{
    struct survey *survey = context;
    if (survey->for_system && strcmp(path, MODE_FILE) >= 0)
        apply_asked(survey);
    if (!survey->for_system || strcmp(path, MODE_FILE) != 0)
        read_file(survey, path);
}

static bool warn(struct survey survey)
{
    read_file(&survey, CONFIG_PATH);
    config_directory_each(visit, &survey);
    apply_asked(&survey);
    bool differs = survey.warnings[KEY_MODE] || survey.warnings[KEY_LEVEL];
    for (enum config_key key = 0; key < KEY_COUNT; key++)
        for (const char *line; (line = strsep(&survey.warnings[key], "\n")) && *line;)
            say("warning: %s", line);
    return differs;
}

bool overrides_of_system(struct mode asked)
{
    return warn((struct survey){.asked = asked, .for_system = true});
}

bool overrides_of_units(struct mode asked)
{
    return warn((struct survey){.asked = asked});
}
