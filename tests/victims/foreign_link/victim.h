/* These programs work by name in a directory that someone else can write. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Holds the race open: says which name is about to be used, and waits for stdin to end. */
static inline void hold(const char *name)
{
    char byte;

    if (dprintf(STDOUT_FILENO, "%s\n", name) < 0 || read(STDIN_FILENO, &byte, 1) < 0)
        err(2, "handshake");
}

static inline void overwrite(const char *name)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    if (fd < 0 || dprintf(fd, "overwritten\n") < 0 || close(fd) != 0)
        err(1, "%s", name);
}

static inline void require_plain_file(const char *name)
{
    struct stat st;

    if (lstat(name, &st) != 0 || !S_ISREG(st.st_mode))
        errx(2, "%s is no plain file", name);
}
