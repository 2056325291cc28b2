/* Copies the older files that a replay empties, replaces, moves or removes, and puts them back.
 * They may lie in another account's folder, we may be root, and other processes may use them.
 *
 * 1. Each is read and restored with the ids and groups of the process that destroyed it.
 * 2. No link is followed: the directory is held open, and must still have its recorded name.
 * 3. A restore replaces only what the replay made, or what has a copy of its own, and nothing that
 *    another process has open for writing.
 * 4. Appends, edits in place and renames of folders are not undone: that could take back the work
 *    of other processes. So a database and its journal are restored together or not at all.
 * 5. If a file is not restored, its copy stays, and a warning names it.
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
    struct backup *next;
} * backups;

/* Where the backup of an inode is noted. It holds NULL if there is none. */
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
    return !call_is_exclusive(call) &&
           ((call->flags & O_TRUNC) || strstr(call->function, "truncate"));
}

static bool destroys(const struct file_call *call)
{
    mode_t type = call->inode.mode;
    if (call->use == USE_REMOVE || call->use == USE_REPLACE)
        return S_ISREG(type) || S_ISLNK(type) || S_ISDIR(type);
    if (call->use == USE_MOVE)
        return S_ISREG(type) || S_ISLNK(type);
    return S_ISREG(type) && empties(call);
}

static bool save(struct backup *backup, int parent)
{
    const char *base = backup->call.name->base;
    if (S_ISDIR(backup->status.st_mode))
        return true;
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
    if ((call->creates && call->use != USE_MKDIR) || empties(call))
        call->name->written_in_run = run_count;
    if (!destroys(call) || made_in_this_run(call->name))
        return true;
    struct backup *backup = keep(malloc(sizeof *backup));
    *backup = (struct backup){*call, .next = backups};
    call_act_as(call);
    int parent = open_parent(call);
    bool is_needed = /* otherwise the call will fail too, or there is a copy already */
        fstatat(parent, call->name->base, &backup->status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !*backup_of(&backup->status);
    bool is_saved = is_needed && save(backup, parent);
    call_act_as(NULL);
    close_and_forget(&parent);
    if (is_saved)
        *backup_of(&backup->status) = backups = backup;
    if (is_saved && !call->name->as_saved)
        call->name->as_saved = &backup->status;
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

/* Whether the replay has written one of a database's files in a way that no copy undoes. Another of
 * them must then not be put back: SQLite would apply a journal to pages of a different age. */
static bool is_in_changed_database(const struct name *name, int parent)
{
    static const char *const suffixes[] = {"", "-wal", "-journal", ".wal"};
    const char *suffix = strrchr(name->base, matches("*.wal", name->base) ? '.' : '-');
    bool is_journal = matches("?*@(-wal|-shm|-journal|.wal)", name->base);
    int length = (int)(is_journal ? (size_t)(suffix - name->text) : strlen(name->text));
    bool has_others = false, has_changed = false;
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        const struct name *part = name_of(format("%.*s%s", length, name->text, suffixes[i]));
        struct stat status;
        if (part->as_saved)
            status = *part->as_saved;
        else if (fstatat(parent, part->base, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (S_ISREG(status.st_mode) && status.st_size > 0) {
            has_others |= part != name;
            has_changed |= is_in_this_run(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
        }
    }
    return has_others && has_changed;
}

/* The kernel refuses a read lease on such a file. It tells only root and the file's owner. */
static bool is_open_for_writing(int parent, const char *base)
{
    int fd = openat(parent, base, READ_FLAGS);
    fcntl(fd, F_SETSIG, SIGURG); /* unlike SIGIO, it is ignored if the lease is broken */
    bool is_busy = fcntl(fd, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close_and_forget(&fd);
    return is_busy;
}

/* A new entry may also be another process's. It is the replay's if that has written the name, or
 * has renamed a folder to a name above it. */
static bool is_written_by_replay(const struct name *name)
{
    for (; name; name = name->parent)
        if (name->written_in_run == run_count)
            return true;
    return false;
}

static bool restore(const struct backup *backup, int parent, int copy)
{
    const struct name *name = backup->call.name;
    const char *base = name->base;
    const struct stat *old = &backup->status;
    struct stat now;
    bool exists = fstatat(parent, base, &now, AT_SYMLINK_NOFOLLOW) == 0;
    if (S_ISDIR(old->st_mode))
        return exists || (mkdirat(parent, base, S_IRWXU) == 0 &&
                          refill(backup, openat(parent, base, O_DIRECTORY | O_NOFOLLOW), -1));
    const struct backup *there = exists ? *backup_of(&now) : NULL;
    bool is_new = exists && made_in_this_run(name);
    bool is_same_file = there == backup && !is_new;
    if (is_same_file && now.st_size == old->st_size &&
        memcmp(&now.st_mtim, &old->st_mtim, sizeof now.st_mtim) == 0)
        return true;
    if (is_in_changed_database(name, parent) ||
        (exists && S_ISREG(now.st_mode) && is_open_for_writing(parent, base))) {
        errno = EBUSY;
        return false;
    }
    bool may_replace = is_new ? is_written_by_replay(name) : there != NULL;
    errno = EEXIST;
    if (exists && !is_same_file && (!may_replace || unlinkat(parent, base, 0) != 0))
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
            const char *cause =
                errno == EBUSY
                    ? "another process is writing it, or it belongs to a database that has changed"
                    : strerror(errno);
            say("warning: cannot restore %s after a replay: %s%s%s",
                quoted(backup->call.name->text), cause, copy < 0 ? "" : "; its data is in ",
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
        backups->call.name->as_saved = NULL;
        if (S_ISREG(backups->status.st_mode) && backups->copy)
            unlink(backups->copy);
    }
}
