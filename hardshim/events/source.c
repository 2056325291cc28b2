/* Reads log files, and the output of helper programs. */
#include "hardshim/events/events.h"
#include "hardshim/util/children.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct tool tool_start(const char *const argv[], int input)
{
    static const char *const environment[] = {"PATH=/usr/local/bin:/usr/bin:/bin", "LC_ALL=C",
                                              NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        die("cannot make a pipe: %m");
    pid_t pid;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    errno = posix_spawn(&pid, ENV, &actions, NULL, (char *const *)argv, (char *const *)environment);
    if (errno)
        die("cannot start %s: %m", argv[1]);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return (struct tool){pid, allocated(fdopen(ends[0], "r"))};
}

int tool_finish(struct tool tool)
{
    int status;
    fclose(tool.output);
    if (waitpid(tool.pid, &status, 0) != tool.pid)
        die("cannot wait for a helper program: %m");
    return exit_status(status);
}

/* The tool that unpacks the file, or NULL. */
static const char *unpacker_of(int fd)
{
    static const struct {
        const char *magic, *tool;
    } kinds[] = {
        {"\x1f\x8b", "gzip"}, {"\3757zXZ", "xz"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"BZh", "bzip2"}};
    char start[8] = {0};
    if (pread(fd, start, sizeof start, 0) < 0)
        return NULL;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (memcmp(start, kinds[i].magic, strlen(kinds[i].magic)) == 0)
            return kinds[i].tool;
    return NULL;
}

void read_log_file(const char *path)
{
    struct stat status;
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file) {
        add_failure(format("cannot read %s: %m", quoted(path)));
        return;
    }
    bool only_root_writes = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
                            status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH));
    const char *unpacker = unpacker_of(fileno(file));
    struct tool tool = {.output = file};
    if (unpacker)
        tool = tool_start((const char *[]){ENV, unpacker, "-dc", NULL}, fileno(file));
    read_log(tool.output, only_root_writes);
    if (unpacker && tool_finish(tool) != 0)
        add_failure(format("%s could not unpack all of %s", unpacker, quoted(path)));
    if (ferror(file))
        add_failure(format("cannot read %s: %m", quoted(path)));
    if (file != stdin)
        fclose(file);
}
