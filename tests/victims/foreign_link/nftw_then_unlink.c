/* Empties logs/sub with nftw, which enters each directory by calls inside libc. */
#include "victim.h"

#include <ftw.h>

static int remove_file(const char *path, const struct stat *st, int type, struct FTW *at)
{
    (void)st;
    return type == FTW_F ? unlink(path + at->base) : 0;
}

int main(void)
{
    hold("logs");
    if (nftw("logs/sub", remove_file, 4, FTW_CHDIR | FTW_PHYS) != 0)
        err(1, "logs/sub");
    return 0;
}
