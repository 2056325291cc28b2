/* A file that was moved into a transaction may exist nowhere else. So a file is deleted only if
 *
 * 1. we made it as a copy, and nothing has touched it since; or
 * 2. the real directory has a file with the same contents.
 *
 * Files are looked up by inode, so renaming them within the tree keeps nothing extra. After an
 * error the rest of the tree stays, and after a crash the next run starts again.
 */
#include "libtxn/prune.h"

#include "libtxn/compare.h"
#include "libtxn/contents.h"
#include "libtxn/descriptors.h"
#include "libtxn/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An inode that existed when the copy was finished, in the copy or in the original. */
struct known_file {
    uint64_t inode; /* first, so that it is the key */
    int64_t modified;
    bool is_copy;
    char *path;
};

struct pruning {
    struct visitor visitor;
    struct known_file *known;
    size_t count, room;
    int original, trash;
    uint64_t trashed;
    int64_t copied_at;
    bool ctime_can_miss_writes;
};

static int by_inode(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static bool remember(struct pruning *pruning, const struct manifest *manifest, bool is_copy)
{
    const struct record *record = &manifest->record;
    if (pruning->count == pruning->room) {
        pruning->room = 2 * pruning->room + 256;
        struct known_file *larger = reallocarray(pruning->known, pruning->room, sizeof *larger);
        if (!larger)
            return false;
        pruning->known = larger;
    }
    char *path = strdup(manifest->path);
    if (path)
        pruning->known[pruning->count++] = (struct known_file){
            is_copy ? record->copy : record->inode, record->modified, is_copy, path};
    return path != NULL;
}

static void read_manifest(struct pruning *pruning, int slot)
{
    struct manifest manifest;
    struct statx status;
    if (statx(slot, BEFORE, 0, STATX_MTIME, &status) == 0)
        pruning->copied_at = nanoseconds(status.stx_mtime);
    manifest_open(&manifest, slot, BEFORE);
    while (manifest.record.mode && remember(pruning, &manifest, true) &&
           remember(pruning, &manifest, false))
        manifest_advance(&manifest);
    manifest_close(&manifest);
    if (pruning->known)
        qsort(pruning->known, pruning->count, sizeof *pruning->known, by_inode);
}

static bool is_redundant(const struct pruning *pruning, const struct entry *entry)
{
    const struct known_file *known = NULL;
    uint64_t inode = entry->status.stx_ino;
    if (pruning->known)
        known = bsearch(&inode, pruning->known, pruning->count, sizeof *known, by_inode);
    bool is_untouched = known && known->is_copy && !pruning->ctime_can_miss_writes &&
                        ctime_upper_bound(entry->changed) < pruning->copied_at &&
                        nanoseconds(entry->status.stx_mtime) == known->modified;
    return is_untouched || (known && has_same_contents(entry, pruning->original, known->path)) ||
           has_same_contents(entry, pruning->original, entry->path);
}

static bool prune_file(struct visitor *visitor, const struct entry *entry)
{
    struct pruning *pruning = (struct pruning *)visitor;
    char name[24];
    if (S_ISDIR(entry->status.stx_mode) || !is_redundant(pruning, entry))
        return true;
    snprintf(name, sizeof name, "%" PRIu64, pruning->trashed++);
    if (pruning->trash < 0 ||
        renameat(entry->node.parent, entry->node.name, pruning->trash, name) != 0)
        unlinkat(entry->node.parent, entry->node.name, 0);
    return true;
}

/* This fails for a directory in which something is kept. */
static bool prune_directory(struct visitor *visitor, const struct entry *entry)
{
    if (is_redundant((struct pruning *)visitor, entry))
        unlinkat(entry->node.parent, entry->node.name, AT_REMOVEDIR);
    return true;
}

bool prune_copy(const struct store *store, int slot, int trash)
{
    struct pruning pruning = {.visitor = {.label = store->target_path,
                                          .makes_directories_writable = true,
                                          .enter = prune_file,
                                          .leave = prune_directory},
                              .original = openat(store->parent, store->target, OPEN_DIRECTORY),
                              .trash = trash,
                              .ctime_can_miss_writes = ctime_can_miss_writes(slot)};
    read_manifest(&pruning, slot);
    tree_visit_quietly(slot, TREE, &pruning.visitor);
    close_fd(pruning.original);
    for (size_t i = 0; i < pruning.count; i++)
        free(pruning.known[i].path);
    free(pruning.known);
    return unlinkat(slot, TREE, AT_REMOVEDIR) != 0 && errno != ENOENT;
}
