/* Checks /etc/hardshim.conf with the guards' own reader. */
#include "common/config/file.h"
#include "common/sys/scratch.h"
#include "hardshim/status/subjects.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* `line` is 0 for what concerns the whole file. */
static void add_error(struct report *report, unsigned line, const char *cause)
{
    json_array_append_new(json_object_get(report->root, "config_errors"),
                          json_pack("{so so}", "line", line ? json_integer(line) : json_null(),
                                    "cause", json_text(cause)));
    report_problem(report, VERDICT_FAIL,
                   format(CONFIG_PATH "%s: %s", line ? format(":%u", line) : "", cause));
}

static void check_status(struct report *report, const struct stat *status)
{
    if (!S_ISREG(status->st_mode)) {
        add_error(report, 0, "ignored, as it is not a regular file; replace it with one");
        return;
    }
    if (status->st_uid != 0)
        add_error(report, 0, "ignored, as root does not own it; use 'chown root'");
    if (status->st_mode & (S_IWGRP | S_IWOTH))
        add_error(report, 0, "ignored, as its group or others can write it; use 'chmod 644'");
    if (!(status->st_mode & S_IROTH))
        add_error(report, 0,
                  "other users cannot read it, so their programs ignore it; use 'chmod 644'");
}

static void check_lines(struct report *report, int fd)
{
    struct config_reader reader = config_reader_on(fd, keep(malloc(SCRATCH_SIZE)), SCRATCH_SIZE);
    struct config_line line;
    struct config_value value;
    while (config_read_setting(&reader, &line, &value)) {
        if (line.kind == CONFIG_BAD_FILE)
            add_error(report, 0, format("ignored, as %s", line.cause));
        else if (line.cause)
            add_error(report, line.number,
                      line.name ? format("%s: %s", quoted(line.name), line.cause) : line.cause);
    }
}

void status_of_config(struct report *report)
{
    struct stat status;
    report_field(report, "config_errors", json_array());
    bool exists = stat(CONFIG_PATH, &status) == 0;
    if (!exists && errno == ENOENT) {
        report_line(report, "config: none, so the defaults apply");
        return;
    }
    report_line(report, "config: " CONFIG_PATH);
    if (exists)
        check_status(report, &status);
    if (exists && !S_ISREG(status.st_mode))
        return;
    int fd = open(CONFIG_PATH, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        report_problem(report, VERDICT_UNKNOWN,
                       format("cannot read " CONFIG_PATH ": %s; try as root", strerror(errno)));
        return;
    }
    check_lines(report, fd);
    close(fd);
}
