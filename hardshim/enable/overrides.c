#include "hardshim/enable/overrides.h"

#include "common/config/file.h"
#include "common/sys/scratch.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct findings {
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
    if (value->key == KEY_SYSCALLS && asked.classic && value->number != SYSCALLS_CLASSIC)
        return "will use openat2, for which services are killed";
    bool is_loud = (value->key == KEY_QUIET && !value->number) ||
                   (value->key == KEY_LOG && value->number == LOG_TO_STDERR);
    if (asked.audit && is_loud)
        return "may write to programs' stderr";
    return NULL;
}

static bool only_root_can_write(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == 0 &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* `section` is NULL at the top of a file. */
static void note(struct findings *findings, const char *place, const char *section,
                 const struct config_value *value)
{
    char **warnings = &findings->warnings[value->key];
    const char *effect = effect_of(value, findings->asked);
    if (!section)
        *warnings = NULL;
    if (effect)
        *warnings = format("%sthe race guard %s%s, because of %s; remove that line\n",
                           *warnings ? *warnings : "", effect, section ? section : "", place);
}

/* A file that the guards would ignore counts for nothing. So do sections for a unit, whose programs
 * are not known. */
static void read_file(struct findings *findings, const char *path)
{
    int fd =
        only_root_can_write(path) ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    struct config_reader reader = config_reader_on(fd, keep(malloc(SCRATCH_SIZE)), SCRATCH_SIZE);
    struct findings before = *findings;
    struct config_line line;
    struct config_value value;
    const char *section = NULL;
    bool skipping = false;
    while (config_read_setting(&reader, &line, &value)) {
        if (line.kind == CONFIG_BAD_FILE) {
            *findings = before;
        } else if (line.kind == CONFIG_BAD_SECTION) {
            skipping = true;
        } else if (line.kind == CONFIG_SECTION) {
            section = format(" for %s", quoted(line.name));
            skipping = !findings->for_system;
        } else if (line.kind == CONFIG_PAIR && !skipping) {
            note(findings, format("%s:%u", quoted(path), line.number), section, &value);
        }
    }
    close(fd);
}

/* What we write ourselves overrides all that was read before it. */
static void apply_asked(struct findings *findings)
{
    if (findings->is_applied)
        return;
    findings->is_applied = true;
    if (findings->asked.audit)
        findings->warnings[KEY_MODE] = findings->warnings[KEY_QUIET] = NULL;
    if (findings->asked.hardened)
        findings->warnings[KEY_LEVEL] = NULL;
    if (findings->asked.classic)
        findings->warnings[KEY_SYSCALLS] = NULL;
}

/* For the system, what was asked stands in for MODE_FILE, which in a dry run has its old text. For
 * a unit it comes last, as variables override every file. */
static void visit(const char *path, void *context)
{
    struct findings *findings = context;
    if (findings->for_system && strcmp(path, MODE_FILE) >= 0)
        apply_asked(findings);
    if (!findings->for_system || strcmp(path, MODE_FILE) != 0)
        read_file(findings, path);
}

static bool warn(struct findings findings)
{
    read_file(&findings, CONFIG_PATH);
    config_directory_each(visit, &findings);
    apply_asked(&findings);
    bool differs = findings.warnings[KEY_MODE] || findings.warnings[KEY_LEVEL];
    for (enum config_key key = 0; key < KEY_COUNT; key++)
        for (const char *line; (line = strsep(&findings.warnings[key], "\n")) && *line;)
            say("warning: %s", line);
    return differs;
}

bool overrides_of_system(struct mode asked)
{
    return warn((struct findings){.asked = asked, .for_system = true});
}

bool overrides_of_units(struct mode asked)
{
    return warn((struct findings){.asked = asked});
}
