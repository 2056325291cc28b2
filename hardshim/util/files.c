#include "hardshim/util/files.h"

#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "libtxn/xattrs.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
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

char *file_read(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return NULL;
    if (fd < 0 || fstat(fd, &status) != 0)
        die("cannot read %s: %m", quoted(path));
    /* systemd's way to blank a file is a link to /dev/null. */
    if (!(S_ISREG(status.st_mode) || S_ISCHR(status.st_mode)) || status.st_size > SIZE_LIMIT)
        die("%s is not a regular file of at most 1 MiB; repair or remove it", quoted(path));
    char *text = keep(calloc((size_t)status.st_size + 1, 1));
    ssize_t length = read(fd, text, (size_t)status.st_size);
    if (length < 0)
        die("cannot read %s: %m", quoted(path));
    if (length != status.st_size || strlen(text) != (size_t)length)
        die("%s holds a NUL byte or is being written; repair it and try again", quoted(path));
    close(fd);
    return text;
}

static const char *draft_of(const char *path)
{
    return format("%s" DRAFT_SUFFIX, path);
}

/* Gives `draft` the owner, mode and extended attributes of the file at `path`, if there is one. */
static bool copy_attributes(const char *path, int draft)
{
    struct stat status;
    int old = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (old < 0)
        return errno == ENOENT && fchmod(draft, 0644) == 0;
    bool copied = fstat(old, &status) == 0 && fchown(draft, status.st_uid, status.st_gid) == 0 &&
                  xattrs_copy((struct node){.fd = old}, (struct node){.fd = draft}, NULL, NULL) &&
                  fchmod(draft, status.st_mode & ALLPERMS) == 0;
    close(old);
    return copied;
}

static const char *behind_links(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return path;
    char *target = realpath(path, NULL);
    if (!target || stat(keep(target), &status) != 0 || !S_ISREG(status.st_mode))
        die("%s does not lead to a regular file; repair or remove it", quoted(path));
    return target;
}

void file_replace(const char *path, const char *text)
{
    path = behind_links(path);
    if (dry_run)
        return;
    const char *directory = dirname(format("%s", path)), *draft = draft_of(path);
    if (mkdir(directory, 0755) != 0 && errno != EEXIST)
        die("cannot create %s: %m", quoted(directory));
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || dprintf(fd, "%s", text) < 0 || !copy_attributes(path, fd) || fsync(fd) != 0 ||
        close(fd) != 0 || rename(draft, path) != 0) {
        const char *cause = strerror(errno);
        unlink(draft);
        die("cannot write %s: %s; it is unchanged", quoted(path), cause);
    }
    fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fsync(fd) != 0 || close(fd) != 0)
        say("warning: a power cut could undo the change to %s: %m", quoted(path));
}

void file_remove(const char *path)
{
    if (dry_run)
        return;
    unlink(draft_of(path));
    if (unlink(path) != 0 && errno != ENOENT && errno != ENOTDIR)
        die("cannot remove %s: %m", quoted(path));
}
