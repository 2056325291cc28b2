/* The files may lie in another account's folder, and we may be root.
 *
 * 1. Each is read and restored with the rights of the process that destroyed it.
 * 2. No link is followed: the directory is held open, and must still have its recorded name.
 * 3. A restore replaces only what the replay made, or what has a copy of its own. If it fails, the
 *    copy stays, and a warning names it.
 */
#include "hardshim/host/proc.h"
#include "hardshim/race/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define READ_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

/* Newest first, so that a folder is restored before its files. */
static struct backup {
    struct file_call call;
    struct stat status;
    char *copy; /* of a file's data; for a symlink, its text */
    int folder; /* pins a folder that is renamed; otherwise -1 */
    struct backup *next;
} * backups;

/* The first backup of an inode, or NULL. */
static struct backup **backup_of(const struct stat *status)
{
    static void *inodes;
    return table_at(&inodes,
                    format("%ju %ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino),
                    sizeof(struct backup *));
}

static int open_parent(const struct file_call *call)
{
    int fd = open(call->directory->text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || strcmp(proc_link(getpid(), format("fd/%d", fd)), call->directory->text) == 0)
        return fd;
    close(fd);
    errno = ELOOP;
    return -1;
}

static bool copy_data(int from, int to)
{
    ssize_t count = 1;
    while (count > 0)
        count = sendfile(to, from, NULL, INT_MAX);
    return count == 0;
}

static bool empties(const struct file_call *call)
{
    return (call->flags & O_TRUNC) || strstr(call->function, "truncate");
}

/* An append destroys nothing, and undoing it could cost a log the lines of other writers. */
static bool destroys(const struct file_call *call)
{
    mode_t type = call->inode.mode;
    if (call->use == USE_REMOVE || call->use == USE_REPLACE || call->use == USE_MOVE)
        return S_ISREG(type) || S_ISLNK(type) || S_ISDIR(type);
    bool edits = (call->flags & O_ACCMODE) != O_RDONLY && !(call->flags & O_APPEND);
    return S_ISREG(type) && !call_is_exclusive(call) && (edits || empties(call));
}

/* A file that someone else has open for writing, such as a live database, must not be rolled back
 * only because the command opened it too. The kernel refuses a read lease on such a file. */
static bool joins_other_writers(const struct file_call *call, int parent)
{
    if (call->use != USE_OPEN || empties(call))
        return false;
    int fd = openat(parent, call->name->base, READ_FLAGS);
    fcntl(fd, F_SETSIG, SIGURG); /* unlike SIGIO, it is ignored if the lease is broken */
    bool is_busy = fcntl(fd, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close_and_forget(&fd);
    return is_busy;
}

static bool save(struct backup *backup, int parent)
{
    const char *base = backup->call.name->base;
    if (S_ISDIR(backup->status.st_mode))
        return backup->call.use != USE_MOVE || (backup->folder = pin_entry(parent, base)) >= 0;
    if (S_ISLNK(backup->status.st_mode)) {
        backup->copy = keep(calloc(1, PATH_MAX));
        return readlinkat(parent, base, backup->copy, PATH_MAX - 1) > 0;
    }
    int from = openat(parent, base, READ_FLAGS);
    if (from < 0)
        return false;
    call_act_as(NULL);
    backup->copy = format("/tmp/hardshim-race.XXXXXX");
    int to = mkostemp(backup->copy, O_CLOEXEC);
    bool is_saved = to >= 0 && fstat(from, &backup->status) == 0 && copy_data(from, to);
    if (!is_saved && to >= 0)
        unlink(backup->copy);
    close_and_forget(&to);
    close(from);
    return is_saved;
}

bool backup_before(const struct file_call *call)
{
    if (!destroys(call) || made_in_this_run(call->name))
        return true;
    struct backup *backup = keep(malloc(sizeof *backup));
    *backup = (struct backup){*call, .folder = -1, .next = backups};
    call_act_as(call);
    int parent = open_parent(call);
    bool is_needed = /* otherwise the call will fail too, or there is a copy already */
        fstatat(parent, call->name->base, &backup->status, AT_SYMLINK_NOFOLLOW) == 0 &&
        (S_ISDIR(backup->status.st_mode) || !*backup_of(&backup->status)) &&
        !joins_other_writers(call, parent);
    bool is_saved = is_needed && save(backup, parent);
    call_act_as(NULL);
    close_and_forget(&parent);
    if (is_saved)
        backups = backup;
    if (is_saved && !*backup_of(&backup->status))
        *backup_of(&backup->status) = backup;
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
    close_and_forget(&fd);
    return is_done;
}

/* The name is free. A folder that was renamed and then removed is made again at its second name,
 * and pinned for the backup of the first. */
static bool restore_folder(const struct backup *backup, int parent)
{
    const char *base = backup->call.name->base;
    const struct name *now;
    int directory = locate_pinned(backup->folder, &now);
    if (directory >= 0) {
        bool is_moved = renameat(directory, now->base, parent, base) == 0;
        close(directory);
        return is_moved;
    }
    if (mkdirat(parent, base, S_IRWXU) != 0)
        return false;
    struct backup *first = *backup_of(&backup->status);
    if (first->folder >= 0) {
        close(first->folder);
        first->folder = pin_entry(parent, base);
    }
    return refill(backup, openat(parent, base, O_DIRECTORY | O_NOFOLLOW), -1);
}

static bool restore(const struct backup *backup, int parent, int copy)
{
    const char *base = backup->call.name->base;
    const struct stat *old = &backup->status;
    struct stat now;
    bool exists = fstatat(parent, base, &now, AT_SYMLINK_NOFOLLOW) == 0;
    if (S_ISDIR(old->st_mode))
        return exists || restore_folder(backup, parent);
    const struct backup *there = exists ? *backup_of(&now) : NULL;
    bool is_new = exists && made_in_this_run(backup->call.name);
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
    /* In place, to keep hard links and ACLs. The name may have been swapped since the stat. */
    int fd = openat(parent, base, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd >= 0 && fstat(fd, &now) == 0 && now.st_ino == old->st_ino)
        return refill(backup, fd, copy);
    close_and_forget(&fd);
    return false;
}

void backup_restore(void)
{
    for (struct backup *backup = backups; backup; backup = backup->next) {
        int copy = S_ISREG(backup->status.st_mode) ? open(backup->copy, O_RDONLY | O_CLOEXEC) : -1;
        call_act_as(&backup->call);
        int parent = open_parent(&backup->call);
        if (parent < 0 || !restore(backup, parent, copy)) {
            say("warning: cannot restore %s after a replay: %m%s%s",
                quoted(backup->call.name->text), copy < 0 ? "" : "; its data is in ",
                copy < 0 ? "" : backup->copy);
            backup->copy = NULL;
        }
        call_act_as(NULL);
        close_and_forget(&parent);
        close_and_forget(&copy);
    }
    backup_discard();
}

void backup_discard(void)
{
    for (; backups; backups = backups->next) {
        *backup_of(&backups->status) = NULL;
        close_and_forget(&backups->folder);
        if (S_ISREG(backups->status.st_mode) && backups->copy)
            unlink(backups->copy);
    }
}
