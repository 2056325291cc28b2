#include "hardshim/txn/saved.h"

#include "hardshim/txn/output.h"
#include "hardshim/util/children.h"
#include "hardshim/util/cli.h"
#include "libtxn/descriptors.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"
#include "libtxn/placeholder.h"

#include <string.h>
#include <sysexits.h>
#include <time.h>

enum kind { FOREIGN, RUNNING, FOR_UNDO, OLD, KEPT_TREE };

/* A name is not enough to make a slot ours: whoever can write the parent could have given the
 * store's name to another of our private directories. */
static enum kind kind_of(const struct slot *slot)
{
    struct manifest manifest;
    if (slot_is(slot, WORK))
        return RUNNING;
    manifest_open(&manifest, slot->fd, BEFORE);
    manifest_close(&manifest);
    if (manifest.damaged)
        return FOREIGN;
    if (slot_is(slot, KEPT) || slot_is(slot, ABORTED))
        return KEPT_TREE;
    if (strcmp(slot->name, PREVIOUS) == 0)
        return slot_tree_is(slot, BEFORE) ? FOR_UNDO : OLD;
    return slot_is(slot, HELD) ? OLD : FOREIGN;
}

/* Exits if the directory has no store. */
static void open_store(struct store *store, const char *directory)
{
    if (store_open(store, directory, ANY_TARGET))
        return;
    int status = *message_text() ? CANNOT_START : 0;
    print_messages();
    exit(status);
}

static void close_store(struct store *store)
{
    placeholder_remove(store);
    store_close(store);
    print_messages();
}

/* A transaction that was killed must not be listed as running. */
static void tidy_if_work(const struct store *store, struct slot *slot, void *unused)
{
    if (slot_is(slot, WORK))
        slot_tidy(store, slot, unused);
    else
        close_fd(slot->fd);
}

static void list(const struct store *store, struct slot *slot, void *out)
{
    static const char *const names[] = {
        [RUNNING] = "running", [FOR_UNDO] = "undo", [OLD] = "old", [KEPT_TREE] = "kept"};
    const char *kind = names[kind_of(slot)];
    struct stat status;
    struct tm time;
    char date[32];
    if (kind && fstat(slot->fd, &status) == 0 && localtime_r(&status.st_ctime, &time) &&
        strftime(date, sizeof date, "%F %T", &time))
        fprintf(out, "%-7s %s %s\n", kind, date, quoted(slot_tree_path(store, slot).text));
    close_fd(slot->fd);
}

int saved_list(const char *directory)
{
    struct store store;
    open_store(&store, directory);
    slots_each(&store, tidy_if_work, NULL);
    slots_each(&store, list, stdout);
    close_store(&store);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    say("cannot write the list: %m");
    return EX_IOERR;
}

static void delete_kept(const struct store *store, struct slot *slot, void *unused)
{
    (void)unused;
    enum kind kind = kind_of(slot);
    bool cannot_be_checked =
        kind == OLD && !slot_tree_is(slot, BEFORE) && !slot_tree_is(slot, AFTER);
    if ((kind == KEPT_TREE || cannot_be_checked) && !slot_report_if_in_use(store, slot))
        slot_delete(store, slot);
    else
        close_fd(slot->fd);
    print_messages();
}

static void retire(const struct store *store, struct slot *slot, void *unused)
{
    (void)unused;
    enum kind kind = kind_of(slot);
    if (kind == FOR_UNDO || kind == OLD)
        slot_retire(store, slot);
    else
        close_fd(slot->fd);
    print_messages();
}

static void report_leftover(const struct store *store, struct slot *slot, void *context)
{
    int *status = context;
    if (slot_is(slot, TRASH))
        *status = EX_IOERR;
    else if (kind_of(slot) == FOREIGN)
        say("%s/%s was not written by this version, and stays", quoted(store->path),
            quoted(slot->name));
    else if (!slot_is(slot, WORK) && !*status)
        *status = EX_TEMPFAIL;
    close_fd(slot->fd);
}

/* Kept trees are deleted first, so that one which this run finds written to, and keeps, survives.
 */
int saved_clean(const char *directory)
{
    struct store store;
    int status = 0;
    open_store(&store, directory);
    store.is_being_cleaned = true;
    slots_each(&store, delete_kept, NULL);
    slots_each(&store, slot_tidy, NULL);
    slots_each(&store, retire, NULL);
    slots_each(&store, report_leftover, &status);
    close_store(&store);
    return status;
}
