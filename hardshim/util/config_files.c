/* The text files that 'enable' and 'disable' change. They lie in /etc and /var/lib, whose
 * directories are taken to be root's. files.c says why a replacement survives a crash. */
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"
#include "hardshim/util/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Only root can open the lock, so no other user can hold up a change. */
#define LOCK "/run/hardshim-enable.lock"
#define SIZE_LIMIT (1 << 20)

void begin_changes(void)
{
    if (dry_run)
        return;
    if (geteuid() != 0)
        die("only root can change what is enabled; run this as root, or add --dry-run");
    umask(022);
    int fd = open(LOCK, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) != 0)
        die("cannot lock " LOCK ": %m");
}

/* Returns -1 if there is no such file. */
static int open_if_present(const char *path, struct stat *status)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 ? errno != ENOENT && errno != ENOTDIR : fstat(fd, status) != 0)
        die("cannot read %s: %m", quoted(path));
    return fd;
}

char *file_read(const char *path)
{
    struct stat status = {0};
    int fd = open_if_present(path, &status);
    if (fd < 0)
        return NULL;
    /* systemd's way to blank a file is a link to /dev/null. */
    if (!(S_ISREG(status.st_mode) || S_ISCHR(status.st_mode)) || status.st_size > SIZE_LIMIT)
        die("%s is not a regular file of at most 1 MiB; repair or remove it", quoted(path));
    struct bytes text = read_all(fd, path);
    if (strlen(text.data) != text.size)
        die("%s holds a NUL byte; repair it and try again", quoted(path));
    close(fd);
    return text.data;
}

void file_replace(const char *path, const char *text)
{
    struct stat link, status = {.st_mode = 0644};
    int old = open_if_present(path, &status);
    if (lstat(path, &link) == 0 && !S_ISREG(status.st_mode))
        die("%s does not lead to a regular file; repair or remove it", quoted(path));
    if (old >= 0)
        path = keep(realpath(path, NULL));
    if (!dry_run) {
        struct bytes contents = {(char *)text, strlen(text)};
        status.st_mtim.tv_nsec = UTIME_NOW; /* systemd notices a change by this time */
        make_directory(directory_of(path), 0755);
        draft_commit(draft_write(path, contents, old, &status), path);
    }
    if (old >= 0)
        close(old);
}

bool file_update(const char *path, const char *text)
{
    const char *old = file_read(path);
    bool differs = !old || strcmp(old, text) != 0;
    if (differs)
        file_replace(path, text);
    else if (!dry_run)
        drafts_remove(directory_of(path_real(path)));
    return differs;
}

void file_remove(const char *path)
{
    if (dry_run)
        return;
    drafts_remove(directory_of(path));
    if (unlink(path) != 0 && errno != ENOENT && errno != ENOTDIR)
        die("cannot remove %s: %m", quoted(path));
}

enum origin own_file_origin(const char *text, const char *mark, long newest, const char *expected)
{
    const char *found = text ? strstr(text, mark) : NULL;
    if (!found)
        return text ? FOREIGN : ABSENT;
    long number = strtol(found + strlen(mark), NULL, 10);
    if (number < 1 || number > newest)
        return OTHER_FORMAT;
    return strcmp(text, expected) == 0 ? OURS : EDITED;
}

void own_file_require(const char *path, enum origin origin)
{
    if (origin == OTHER_FORMAT)
        die("%s has a format that this version does not know; move it away first", path);
    if (origin != ABSENT && origin != OURS)
        die("%s was written or edited by someone else; move it away first", path);
}

/* systemd and the guards read only names that end in ".conf". */
static void set_aside(const char *path)
{
    const char *saved = format("%s.saved", path);
    for (int number = 2; access(saved, F_OK) == 0; number++)
        saved = format("%s.saved%d", path, number);
    if (!dry_run && rename(path, saved) != 0)
        die("cannot rename %s: %m", quoted(path));
    report_change("%s was edited, and is kept as %s", quoted(path), quoted(saved));
}

bool own_file_remove(const char *path, enum origin origin)
{
    if (origin == FOREIGN || origin == OTHER_FORMAT) {
        say("%s is left alone: %s; remove it by hand if it is not wanted", quoted(path),
            origin == FOREIGN ? "hardshim did not write it"
                              : "this version does not know its format");
        return false;
    }
    if (origin == EDITED)
        set_aside(path);
    file_remove(path);
    if (!dry_run && origin != ABSENT)
        rmdir(directory_of(path));
    return true;
}
