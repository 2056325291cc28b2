#include "names.h"

bool look(int dirfd, const char *path, int flags, struct stat *file)
{
    struct statx found;
    if (RAW(statx, dirfd, path, flags | AT_EMPTY_PATH, STATX_BASIC_STATS, &found) != 0)
        return false;
    *file = (struct stat){.st_mode = found.stx_mode,
                          .st_uid = found.stx_uid,
                          .st_nlink = found.stx_nlink,
                          .st_size = (off_t)found.stx_size,
                          .st_ino = (ino_t)found.stx_ino + found.stx_dev_minor * (ino_t)0x1000001};
    return true;
}

ino_t inode_at(int dirfd, const char *path, int flags)
{
    struct stat file;
    return look(dirfd, path, flags, &file) ? file.st_ino : 0;
}

static bool directory_path(int dirfd, char *path)
{
    char link[32];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", dirfd);
    long length =
        dirfd == AT_FDCWD ? RAW(getcwd, path, PATH_SIZE) - 1 : readlink(link, path, PATH_SIZE - 1);
    path[length > 1 ? length : 0] = '\0';
    return length > 0;
}

void real_name(int dirfd, const char *path, char *name)
{
    int fd = (int)RAW(openat, dirfd, path, O_PATH | O_NOFOLLOW);
    require(fd >= 0 && directory_path(fd, name), path);
    close(fd);
    if (!name[0])
        strcpy(name, "/");
}

void spell(struct spelling *spelling, int dirfd, const char *path, bool climb)
{
    char copy[PATH_SIZE], *rest = strcpy(copy, path);
    size_t parent_length = 0;
    spelling->absolute[0] = spelling->relative[0] = spelling->last[0] = '\0';
    bool has_path = path[0] == '/' || directory_path(dirfd, spelling->absolute);
    for (char *part; (part = strsep(&rest, "/"));) {
        if (!part[0])
            continue;
        strcpy(spelling->last, part);
        parent_length = (size_t)(part - copy);
        if (strcmp(part, ".") == 0)
            continue;
        strcat(strcat(spelling->relative, "/"), part);
        climb = climb && strcmp(part, "..") == 0;
        if (!climb)
            strcat(strcat(spelling->absolute, "/"), part);
        else if (spelling->absolute[0])
            *strrchr(spelling->absolute, '/') = '\0';
    }
    if (!has_path)
        spelling->absolute[0] = '\0';
    strcpy(copy, path)[parent_length] = '\0';
    spelling->parent = inode_at(dirfd, copy, 0);
    spelling->start = path[0] == '/' ? 0 : copy[0] ? inode_at(dirfd, "", 0) : spelling->parent;
}

bool spelled_alike(const struct spelling *one, const struct spelling *other)
{
    return (one->absolute[0] && strcmp(one->absolute, other->absolute) == 0) ||
           (one->start && one->start == other->start &&
            strcmp(one->relative, other->relative) == 0);
}

bool same_entry(const struct spelling *one, const struct spelling *other)
{
    return one->parent && one->parent == other->parent && strcmp(one->last, other->last) == 0;
}
