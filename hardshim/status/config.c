#include "hardshim/status/config.h"

#include <errno.h>
#include <sys/stat.h>

void config_report_error(struct report *report, const char *path, unsigned line, const char *cause,
                         const char *command)
{
    if (!command)
        command = format("vi +%u %s", line ? line : 1, shell_word(path));
    const char *message =
        format("%s%s: %s; run: %s", quoted(path), line ? format(":%u", line) : "", cause, command);
    if (!json_object_get(report->said, message))
        json_array_append_new(json_object_get(report->root, "config_errors"),
                              json_pack("{so so so}", "file", json_text(path), "line",
                                        line ? json_integer(line) : json_null(), "cause",
                                        json_text(cause)));
    report_problem(report, VERDICT_FAIL, message);
}

static void check_lines(struct report *report, const struct setting *lines)
{
    for (const struct setting *at = lines; at; at = at->next) {
        if (at->error)
            config_report_error(report, at->path, at->line, at->error, NULL);
        else if (at->value.key == KEY_LOG && at->value.number == LOG_TO_FILE)
            report_warning(report, format("only root's processes can write %s; the events of "
                                          "others go to syslog",
                                          quoted(at->value.text)));
    }
}

/* Returns whether the guards read this file or directory, whose right mode is `usual`. */
static bool check_access(struct report *report, const char *path, mode_t usual)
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
        config_report_error(report, path, 0, format("ignored, as %s", cause), command);
    else if (~status.st_mode & usual & S_IRWXO)
        config_report_error(report, path, 0,
                            "other users cannot read it, so their programs ignore it", command);
    return !cause;
}

void config_check_installed(struct report *report)
{
    check_access(report, CONFIG_DIRECTORY, S_IFDIR | 0755);
    for (const char **path = config_paths(""); *path; path++) {
        struct setting *lines;
        if (!check_access(report, *path, S_IFREG | 0644))
            continue;
        report_line(report, format("config: %s", quoted(*path)));
        if (!config_read_file(*path, &lines))
            report_problem(report, VERDICT_UNKNOWN,
                           format("cannot read %s: %m; try as root", quoted(*path)));
        check_lines(report, lines);
    }
    if (!config_settings(""))
        report_line(report, "config: no settings, so the defaults apply");
}

const struct setting *config_check_file(struct report *report, const char *path)
{
    struct setting *lines;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        die("%s is not a regular file; save the settings in one", quoted(path));
    if (!config_read_file(path, &lines))
        die("cannot read %s: %m", quoted(path));
    check_lines(report, lines);
    return lines;
}
