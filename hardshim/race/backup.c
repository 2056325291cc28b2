/* The files may lie in another account's folder, and we may be root.
 *
 * 1. Each is read and restored with the rights of the process that destroyed it.
 * 2. No link is followed: the directory is held open, and must still have its recorded name.
 * 3. A restore replaces only what the replay made, or what has a copy of its own. If it fails, the
 *    copy stays, and a warning names it.
 */
#include "hardshim/race/backup.h"

#include "hardshim/host/proc.h"
#include "hardshim/race/inputs.h"
#include "hardshim/race/name.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* Newest first, so that a folder is restored before its files. */
static struct backup {
    const char *name;
    char *copy; /* of a file's data; for a symlink, its text */
    struct stat status;
    struct file_call call;
    struct backup *next;
} * backups;

static struct table by_inode;

static const char *inode_key(const struct stat *status)
{
    return format("%ju %ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

static int open_parent(const char *name)
{
    char *parent = format("%s", name);
    cut_last_component(parent);
    int fd = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || strcmp(proc_link(getpid(), format("fd/%d", fd)), parent) == 0)
        return fd;
    close(fd);
    errno = ELOOP;
    return -1;
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

static bool copy_data(int from, int to)
{
    ssize_t count = 1;
    while (count > 0)
        count = sendfile(to, from, NULL, INT_MAX);
    return count == 0;
}

static bool destroys(const struct file_call *call, mode_t type)
{
    if (call->use == USE_REMOVE || call->use == USE_REPLACE)
        return S_ISREG(type) || S_ISLNK(type) || S_ISDIR(type);
    if (call->use == USE_MOVE)
        return S_ISREG(type) || S_ISLNK(type);
    return S_ISREG(type) && !call_is_exclusive(call) &&
           ((call->flags & O_TRUNC) || strstr(call->function, "truncate"));
}

static bool save(struct backup *backup, int parent)
{
    const char *base = basename(backup->name);
    if (S_ISDIR(backup->status.st_mode))
        return true;
    if (S_ISLNK(backup->status.st_mode)) {
        backup->copy = keep(calloc(1, PATH_MAX));
        return readlinkat(parent, base, backup->copy, PATH_MAX - 1) > 0;
    }
    int from = openat(parent, base, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (from < 0)
        return false;
    call_act_as(NULL);
    backup->copy = format("/tmp/hardshim-race.XXXXXX");
    int to = mkostemp(backup->copy, O_CLOEXEC);
    bool is_saved = to >= 0 && fstat(from, &backup->status) == 0 && copy_data(from, to);
    if (!is_saved && to >= 0)
        unlink(backup->copy);
    close_if_open(to);
    close(from);
    return is_saved;
}

bool backup_before(const struct file_call *call, const struct target *target)
{
    if (!target->exists || !destroys(call, target->inode.mode) || made_in_this_run(target->name))
        return true;
    struct backup *backup = keep(malloc(sizeof *backup));
    *backup = (struct backup){interned(target->name), .call = *call, .next = backups};
    call_act_as(call);
    int parent = open_parent(backup->name);
    bool is_needed = /* otherwise the call will fail too, or there is a copy already */
        fstatat(parent, basename(backup->name), &backup->status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !table_get(&by_inode, inode_key(&backup->status));
    bool is_saved = is_needed && save(backup, parent);
    call_act_as(NULL);
    close_if_open(parent);
    if (is_saved)
        table_set(&by_inode, inode_key(&backup->status), backups = backup);
    return is_saved || !is_needed;
}

/* `fd` is the entry at the backup's name, and `copy` is -1 for a directory. Closes `fd`. */
static bool refill(const struct backup *backup, int fd, int copy)
{
    const struct stat *old = &backup->status;
    bool is_done = fd >= 0 && (copy < 0 || (ftruncate(fd, 0) == 0 && copy_data(copy, fd)));
    if (is_done) {
        bool has_owner = fchown(fd, old->st_uid, old->st_gid) == 0;
        fchmod(fd, old->st_mode & (has_owner ? ALLPERMS : ACCESSPERMS));
        futimens(fd, (struct timespec[]){old->st_atim, old->st_mtim});
    }
    close_if_open(fd);
    return is_done;
}

static bool restore(const struct backup *backup, int parent, int copy)
{
    const char *base = basename(backup->name);
    const struct stat *old = &backup->status;
    struct stat now;
    bool exists = fstatat(parent, base, &now, AT_SYMLINK_NOFOLLOW) == 0;
    if (S_ISDIR(old->st_mode))
        return exists || (mkdirat(parent, base, S_IRWXU) == 0 &&
                          refill(backup, openat(parent, base, O_DIRECTORY | O_NOFOLLOW), -1));
    const struct backup *there = exists ? table_get(&by_inode, inode_key(&now)) : NULL;
    bool is_new = exists && made_in_this_run(backup->name);
    bool is_same_file = there == backup && !is_new;
    if (is_same_file && now.st_size == old->st_size &&
        memcmp(&now.st_mtim, &old->st_mtim, sizeof now.st_mtim) == 0)
        return true;
    errno = EEXIST;
    if (exists && !is_same_file && (!(there || is_new) || unlinkat(parent, base, 0) != 0))
        return false;
    if (S_ISLNK(old->st_mode))
        return symlinkat(backup->copy, parent, base) == 0;
    if (copy < 0)
        return false;
    if (!is_same_file)
        return refill(backup, openat(parent, base, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR), copy);
    /* In place, for the sake of hard links and ACLs. The name may have been swapped since the stat.
     */
    int fd = openat(parent, base, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd >= 0 && fstat(fd, &now) == 0 && now.st_ino == old->st_ino)
        return refill(backup, fd, copy);
    close_if_open(fd);
    return false;
}

void backup_restore(void)
{
    for (struct backup *backup = backups; backup; backup = backup->next) {
        int copy = S_ISREG(backup->status.st_mode) ? open(backup->copy, O_RDONLY | O_CLOEXEC) : -1;
        call_act_as(&backup->call);
        int parent = open_parent(backup->name);
        if (parent < 0 || !restore(backup, parent, copy)) {
            say("warning: cannot restore %s after a replay: %m%s%s", quoted(backup->name),
                copy < 0 ? "" : "; its data is in ", copy < 0 ? "" : backup->copy);
            backup->copy = NULL;
        }
        call_act_as(NULL);
        close_if_open(parent);
        close_if_open(copy);
    }
    backup_discard();
}

void backup_discard(void)
{
    for (; backups; backups = backups->next) {
        table_set(&by_inode, inode_key(&backups->status), NULL);
        if (S_ISREG(backups->status.st_mode) && backups->copy)
            unlink(backups->copy);
    }
}
