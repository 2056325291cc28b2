/* The trees that are saved beside a directory: listing and deleting them. */
#include "hardshim/txn/command.h"

#include <signal.h>
#include <sysexits.h>
#include <time.h>
#include <unistd.h>

/* A name is not enough to make a slot ours: whoever can write the parent could have given the
 * store's name to another of our private directories. */
static enum slot_kind checked_kind(const struct slot *slot)
{
    struct manifest manifest = manifest_open(slot->fd, BEFORE);
    bool is_ours = slot->kind == WORK || slot->kind == TRASH || manifest_read(&manifest);
    manifest_close(&manifest);
    return is_ours ? slot->kind : FOREIGN;
}

/* A transaction that was killed is tidied first, so that it is not listed as running. */
static int list(const struct store *store)
{
    static const char *const names[TRASH + 1] = {[WORK] = "running",
                                                 [PREVIOUS] = "undo",
                                                 [HELD] = "old",
                                                 [KEPT] = "kept",
                                                 [ABORTED] = "kept"};
    for (struct slot slot = slots_in(store); slot_next(&slot);)
        if (slot.kind == WORK)
            slot_tidy(&slot);
    for (struct slot slot = slots_in(store); slot_next(&slot);) {
        enum slot_kind kind = checked_kind(&slot);
        const char *name = names[kind == PREVIOUS && !slot_tree_is(&slot, BEFORE) ? HELD : kind];
        struct stat status;
        struct tm time;
        char date[32];
        if (name && fstat(slot.fd, &status) == 0 && localtime_r(&status.st_ctime, &time) &&
            strftime(date, sizeof date, "%F %T", &time))
            printf("%-7s %s %s\n", name, date, quoted(slot_tree_path(&slot).text));
    }
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    say("cannot write the list: %m");
    return EX_IOERR;
}

static bool was_replaced(const struct slot *slot)
{
    enum slot_kind kind = checked_kind(slot);
    return kind == PREVIOUS || kind == HELD;
}

/* Whether nothing is left to check before it is deleted. */
static bool needs_no_validation(const struct slot *slot)
{
    if (was_replaced(slot))
        return !slot_tree_is(slot, BEFORE) && !slot_tree_is(slot, AFTER);
    return checked_kind(slot) == KEPT || checked_kind(slot) == ABORTED;
}

/* Kept trees are deleted first, so that one which this run finds written to, and keeps, survives.
 */
static int delete_all(const struct store *store)
{
    int status = 0;
    for (struct slot slot = slots_in(store); slot_next(&slot); print_messages())
        if (needs_no_validation(&slot) && !slot_report_users(&slot))
            slot_delete(&slot);
    store_tidy(store);
    for (struct slot slot = slots_in(store); slot_next(&slot); print_messages())
        if (was_replaced(&slot))
            slot_retire(&slot);
    for (struct slot slot = slots_in(store); slot_next(&slot);) {
        if (slot.kind == TRASH)
            status = EX_IOERR;
        else if (checked_kind(&slot) == FOREIGN)
            say("%s/%s was not written by this version, and stays", quoted(store->path),
                quoted(slot.name));
        else if (slot.kind != WORK && !status)
            status = EX_TEMPFAIL;
    }
    return status;
}

int list_or_clean(const char *directory, bool clean)
{
    struct store store;
    int status;
    if (store_open(&store, directory, clean ? NO_SWAP | CLEAN : NO_SWAP)) {
        status = clean ? delete_all(&store) : list(&store);
        placeholder_remove(&store);
        store_close(&store);
    } else {
        status = *message_text() ? CANNOT_START : 0;
    }
    print_messages();
    return status;
}

/* If the process fails or is killed, the next run deletes the rest and reports any error. */
bool start_deleting(const struct slot *slot)
{
    pid_t child = fork();
    if (child != 0)
        return child > 0;
    sigset_t none;
    sigemptyset(&none);
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors || setsid() < 0 || sigprocmask(SIG_SETMASK, &none, NULL) != 0 ||
        fchdir(slot->store->fd) != 0)
        _exit(1);
    /* Our caller may be waiting for a pipe to close, or for a lock that we have inherited. */
    for (const struct dirent *entry; (entry = next_entry(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd != slot->fd && fd != dirfd(descriptors))
            close(fd);
    }
    remove_tree(AT_FDCWD, slot->name);
    close(slot->fd);
    /* Closing the store removes it, if this was all that it held. */
    struct store reopened;
    if (store_open(&reopened, slot->store->target_path, NO_SWAP))
        store_close(&reopened);
    _exit(0);
}
