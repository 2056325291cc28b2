#include "hardshim/events/source.h"

#include "hardshim/events/formats.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Looks a tool up on the PATH that it is given, not on our caller's. */
#define ENV "/usr/bin/env"

/* Closes `fd`. */
static bool read_descriptor(struct summary *summary, int fd, bool only_root_writes)
{
    FILE *stream = allocated(fdopen(fd, "r"));
    formats_read(summary, stream, only_root_writes);
    bool failed = ferror(stream);
    int error = errno;
    fclose(stream);
    errno = error;
    return !failed;
}

static bool read_tool(struct summary *summary, const char *const argv[], int input,
                      bool only_root_writes)
{
    static const char *const environment[] = {"PATH=/usr/local/bin:/usr/bin:/bin", "LC_ALL=C",
                                              NULL};
    int ends[2], status;
    if (pipe2(ends, O_CLOEXEC) != 0)
        die("cannot make a pipe: %m");
    pid_t pid;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    signal(SIGCHLD, SIG_DFL);
    errno = posix_spawn(&pid, ENV, &actions, NULL, (char *const *)argv, (char *const *)environment);
    if (errno)
        die("cannot start %s: %m", argv[1]);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    bool was_read = read_descriptor(summary, ends[0], only_root_writes);
    return waitpid(pid, &status, 0) == pid && status == 0 && was_read;
}

void source_read_journal(struct summary *summary)
{
    const char *since = summary->since > 0 ? format("--since=@%" PRId64, summary->since) : NULL;
    const char *const argv[] = {ENV,
                                "journalctl",
                                "--identifier=hardshim",
                                "--output=export",
                                "--output-fields=MESSAGE,_UID,_PID,_EXE,_TRANSPORT",
                                "--all",
                                "--no-pager",
                                since,
                                NULL};
    if (read_tool(summary, argv, STDIN_FILENO, true))
        return;
    say("journalctl failed; run as root, or name a log file such as /var/log/auth.log");
    summary->incomplete = true;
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

static bool only_root_writes(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_uid == 0 &&
           !(file.st_mode & (S_IWGRP | S_IWOTH));
}

void source_read_file(struct summary *summary, const char *path)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    const char *tool = fd < 0 ? NULL : unpacker_of(fd);
    const char *name = quoted(path);
    if (tool) {
        if (!read_tool(summary, (const char *[]){ENV, tool, "-dc", NULL}, fd,
                       only_root_writes(fd))) {
            say("%s could not unpack all of %s", tool, name);
            summary->incomplete = true;
        }
        close(fd);
    } else if (fd < 0 || !read_descriptor(summary, fd, only_root_writes(fd))) {
        say("cannot read %s: %m", name);
        summary->incomplete = true;
    }
}
