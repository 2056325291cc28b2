/* The weakness these programs share: they create a file by name without O_EXCL. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define CONTENTS "overwritten\n"

static inline void overwrite_with_open(const char *name)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    if (fd < 0 || dprintf(fd, CONTENTS) < 0 || close(fd) != 0)
        err(1, "%s", name);
}

static inline void overwrite_with_fopen(const char *name)
{
    FILE *file = fopen(name, "w");

    if (!file || fputs(CONTENTS, file) == EOF || fclose(file) != 0)
        err(1, "%s", name);
}
