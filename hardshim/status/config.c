/* Reports bad lines in the config files, and files that the guards ignore. */
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/status/status.h"

#include <errno.h>

static void report_bad_line(const char *path, unsigned line, const char *cause)
{
    report_config_error(path, line, cause, NULL);
}

/* Returns false, with errno, if it cannot read the file. */
static bool check_lines(const char *path, struct setting **settings)
{
    if (!config_read_file(path, settings, report_bad_line))
        return false;
    for (const struct setting *at = *settings; at; at = at->next)
        if (at->value.key == KEY_LOG && at->value.number == LOG_TO_FILE)
            report_finding(WARNING,
                           "only root's processes can write %s; the events of others go to syslog",
                           quoted(at->value.text));
    return true;
}

/* Returns whether the guards read this file or directory, whose right mode is `usual`. */
static bool check_access(const char *path, mode_t usual)
{
    struct stat status = {0};
    const char *cause = config_refusal(path);
    if (stat(path, &status) != 0 && !cause)
        return errno == EACCES;
    const char *command = NULL, *word = shell_word(path);
    if ((status.st_mode & S_IFMT) != (usual & S_IFMT))
        command = format("mv %s %s.old", word, word);
    else if (status.st_uid != 0)
        command = format("chown root %s", word);
    else if (status.st_mode != usual)
        command = format("chmod %o %s", usual & ALLPERMS, word);
    if (cause)
        report_config_error(path, 0, format("ignored, as %s", cause), command);
    else if (~status.st_mode & usual & S_IRWXO)
        report_config_error(path, 0, "other users cannot read it, so their programs ignore it",
                            command);
    return !cause;
}

/* A drop-in overrides the config, so the machine's mode does not speak for such a unit. */
static void report_modes_of_units(void)
{
    const struct setting *all = config_settings("");
    for (const char **unit = drop_in_units(); *unit; unit++) {
        struct drop_in drop_in = drop_in_of(*unit);
        if (!mode_is_set(drop_in.mode) || !(drop_in.guards & 1U << LIBRARY_RACEGUARD))
            continue;
        struct modes modes = settings_for(all, ANY_PROGRAM, drop_in.mode).modes;
        report_line("race guard in %s: mode %s, level %s", quoted(*unit),
                    mode_name(LIBRARY_RACEGUARD, &modes), level_name(&modes));
    }
}

void status_of_installed_config(bool has_guards)
{
    check_access(CONFIG_DIRECTORY, S_IFDIR | 0755);
    for (const char **path = config_paths(""); *path; path++) {
        struct setting *settings;
        if (!check_access(*path, S_IFREG | 0644))
            continue;
        report_line("config: %s", quoted(*path));
        if (!check_lines(*path, &settings))
            report_finding(UNKNOWN, "cannot read %s: %m; try as root", quoted(*path));
    }
    if (!config_settings(""))
        report_line("config: no settings, so the defaults apply");

    struct modes modes = judge_settings(ANY_PROGRAM, (struct mode){0}, guards_system_wide());
    /* With --all --enforcing every section counts, since its program may run at any time. */
    bool sections_count = status_options.all && status_options.enforcing && has_guards;
    judge_sections(config_settings(""), sections_count ? ALL_GUARDS : 0);
    const char *mode = mode_name(LIBRARY_RACEGUARD, &modes), *level = level_name(&modes);
    report_field("mode", json_text(mode));
    report_field("level", json_text(level));
    report_line("race guard: mode %s, level %s", mode, level);
    report_modes_of_units();
}

/* The file is not installed yet, so its owner and mode do not matter. */
void status_of_config_file(const char *path)
{
    struct setting *settings;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        die("%s is not a regular file; save the settings in one", quoted(path));
    report_begin("config", path);
    if (!check_lines(path, &settings))
        die("cannot read %s: %m", quoted(path));
    judge_sections(settings, status_options.enforcing ? ALL_GUARDS : 0);
}
