/* Reads log files, and the output of helper programs. */
#include "hardshim/events/events.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct tool open_tool(const char *const argv[], int input)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        die("cannot make a pipe: %m");
    pid_t pid = start_tool(argv, NULL, (const int[]){input, ends[1], -1});
    if (pid < 0)
        say("cannot start %s: %m", argv[0]);
    close(ends[1]);
    return (struct tool){pid, allocated(fdopen(ends[0], "r"))};
}

int close_tool(struct tool tool)
{
    fclose(tool.output);
    return wait_for_tool(tool.pid);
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
        tool = open_tool((const char *[]){unpacker, "-dc", NULL}, fileno(file));
    read_log(tool.output, only_root_writes);
    if (unpacker && close_tool(tool) != 0)
        add_failure(format("%s could not unpack all of %s", unpacker, quoted(path)));
    if (ferror(file))
        add_failure(format("cannot read %s: %m", quoted(path)));
    if (file != stdin)
        fclose(file);
}
