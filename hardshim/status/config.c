/* Checks /etc/hardshim.conf and its directory with the guards' own reader. */
#include "common/config/directory.h"
#include "common/config/file.h"
#include "common/sys/scratch.h"
#include "hardshim/status/subjects.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* `line` is 0 for what concerns the whole file. */
static void add_error(struct report *report, const char *path, unsigned line, const char *cause)
{
    json_array_append_new(json_object_get(report->root, "config_errors"),
                          json_pack("{so so so}", "file", json_text(path), "line",
                                    line ? json_integer(line) : json_null(), "cause",
                                    json_text(cause)));
    report_problem(report, VERDICT_FAIL,
                   format("%s%s: %s", quoted(path), line ? format(":%u", line) : "", cause));
}

static void check_status(struct report *report, const char *path, const struct stat *status)
{
    if (!S_ISREG(status->st_mode)) {
        add_error(report, path, 0, "ignored, as it is not a regular file; replace it with one");
        return;
    }
    if (status->st_uid != 0)
        add_error(report, path, 0, "ignored, as root does not own it; use 'chown root'");
    if (status->st_mode & (S_IWGRP | S_IWOTH))
        add_error(report, path, 0, "ignored, as its group or others can write it; use 'chmod 644'");
    if (!(status->st_mode & S_IROTH))
        add_error(report, path, 0,
                  "other users cannot read it, so their programs ignore it; use 'chmod 644'");
}

static void check_lines(struct report *report, const char *path, int fd)
{
    struct config_reader reader = config_reader_on(fd, keep(malloc(SCRATCH_SIZE)), SCRATCH_SIZE);
    struct config_line line;
    struct config_value value;
    while (config_read_setting(&reader, &line, &value)) {
        if (line.kind == CONFIG_PAIR && value.key == KEY_LOG && value.number == LOG_TO_FILE)
            report_warning(report, format("only root's processes can write %s; the events of "
                                          "others go to syslog",
                                          quoted(value.text)));
        if (line.kind == CONFIG_BAD_FILE)
            add_error(report, path, 0, format("ignored, as %s", line.cause));
        else if (line.cause)
            add_error(report, path, line.number,
                      line.name ? format("%s: %s", quoted(line.name), line.cause) : line.cause);
    }
}

static void check_file(const char *path, void *context)
{
    struct report *report = context;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    report_line(report, format("config: %s", quoted(path)));
    if (exists)
        check_status(report, path, &status);
    if (exists && !S_ISREG(status.st_mode))
        return;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        report_problem(report, VERDICT_UNKNOWN,
                       format("cannot read %s: %s; try as root", quoted(path), strerror(errno)));
        return;
    }
    check_lines(report, path, fd);
    close(fd);
}

void status_of_config(struct report *report)
{
    struct stat status;
    report_field(report, "config_errors", json_array());
    bool has_file = stat(CONFIG_PATH, &status) == 0 || errno != ENOENT;
    bool has_directory = stat(CONFIG_DIRECTORY, &status) == 0;
    if (has_file)
        check_file(CONFIG_PATH, report);
    else if (!has_directory)
        report_line(report, "config: none, so the defaults apply");
    const char *refusal = config_directory_each(check_file, report);
    if (refusal)
        add_error(report, CONFIG_DIRECTORY, 0, format("ignored, as %s", refusal));
    else if (has_directory && (~status.st_mode & (S_IROTH | S_IXOTH)))
        add_error(report, CONFIG_DIRECTORY, 0,
                  "other users cannot read it, so their programs ignore it; use 'chmod 755'");
}
